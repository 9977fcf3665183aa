//! What the controller carries across a restart.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use headgate_site::{InputId, OutputId, SequenceId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::lease::Contact;
use super::mode::{Mode, ModeStatus, RainDelay, Taken};
use super::pass::RecordedPass;
use super::{Alarm, AlarmKind, AlarmNumber, Controller, Ending, OFF_HOLD, Occurrence, Run, Stop, Voucher};

/// Stored as JSON: a changed field needs a migration.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    pub(super) stop: Option<Stop>,
    pub(super) passes: Vec<RecordedPass>,
    pub(super) runs: Vec<Run>,
    /// And the alarms on readings.
    pub(super) incidents: Vec<Alarm>,
    pub(super) last_alarm: AlarmNumber,
    /// Found before there was a controller to raise it.
    pub(super) unannounced: Option<(AlarmKind, String)>,
    pub(super) lost_sensors: Arc<BTreeSet<InputId>>,
    pub(super) held_back: BTreeMap<OutputId, Timestamp>,
    pub(super) modes: BTreeMap<OutputId, ModeStatus>,
    pub(super) rain_delay: Option<RainDelay>,
    pub(super) irrigation: Arc<super::irrigation::Ledger>,
    pub(super) watched: BTreeMap<SequenceId, Timestamp>,
    /// Until when each function may not act again.
    pub(super) refractory: BTreeMap<SequenceId, Timestamp>,
    pub(super) latest_time: Option<Timestamp>,
    pub(super) boot_id: Option<String>,
    pub(super) voucher: Option<Voucher>,
}

/// What is known when the daemon starts.
#[derive(Clone, Debug, Default)]
pub struct Boot {
    pub memory: Memory,
    pub starts: Vec<Occurrence>,
    /// Tells one boot of the machine from another.
    pub id: Option<String>,
    /// How long the machine has been up.
    pub uptime: Duration,
    pub voucher: Option<Voucher>,
}

impl Memory {
    /// A fresh start under `stop`. Of `earlier` it keeps only a wider stop, the locks and the latest time.
    pub fn halted(stop: Stop, incident: Option<(AlarmKind, String)>, earlier: &[Self]) -> Self {
        let modes = earlier.iter().flat_map(|memory| memory.modes.clone());
        let held = earlier.iter().filter_map(|memory| memory.stop.clone());
        Self {
            stop: held.chain([stop]).max_by_key(|stop| stop.scope),
            unannounced: incident,
            last_alarm: AlarmNumber(earlier.iter().map(|memory| memory.last_alarm.0).max().unwrap_or(0)),
            modes: modes.filter(|(_, taken)| taken.mode == Mode::Off).collect(),
            latest_time: earlier.iter().filter_map(|memory| memory.latest_time).max(),
            ..Self::default()
        }
    }

    /// With a person's word for the clock, which lasts as long as this boot of the machine.
    pub fn vouched_for(self, boot_id: Option<String>) -> Self {
        Self { boot_id, voucher: Some(Voucher::Person), ..self }
    }

    /// The outputs that were on when this was saved.
    pub fn running(&self) -> impl Iterator<Item = OutputId> {
        self.runs.iter().map(|run| run.output)
    }
}

impl Controller {
    /// As of the last event.
    pub fn memory(&self) -> Memory {
        let held_back = self
            .site
            .outputs
            .iter()
            .zip(self.outputs.iter())
            .filter_map(|(output, state)| Some((output.id, self.now.wall_at(state.held_back_until?))));
        let modes = self.site.outputs.iter().zip(self.outputs.iter());
        let modes =
            modes.filter_map(|(output, state)| Some((output.id, state.taken.as_ref()?.status(self.now))));
        Memory {
            stop: self.stop.clone(),
            passes: if self.shutting_down { self.interrupted.clone() } else { self.record_passes() },
            runs: self
                .outputs
                .awake_states()
                .filter_map(|(_, output)| output.run_until(self.now.mono))
                .collect(),
            incidents: self.alarms.iter().filter(|alarm| alarm.kind.outlasts_restart()).cloned().collect(),
            last_alarm: self.last_alarm,
            unannounced: None,
            lost_sensors: self.silence.lost.clone(),
            held_back: held_back.collect(),
            modes: modes.collect(),
            rain_delay: self.rain_delay.clone(),
            irrigation: self.irrigation.ledger.clone(),
            watched: self.calendar.watched(&self.site).into_iter().chain(self.functions.watched()).collect(),
            refractory: self.functions.refractory(self.now),
            latest_time: self.clock.latest_time(self.now),
            boot_id: self.clock.boot_id.clone(),
            voucher: self.clock.voucher(),
        }
    }

    pub(super) fn recall(&mut self, memory: Memory) {
        (self.stop, self.interrupted, self.alarms) = (memory.stop, memory.passes, memory.incidents);
        (self.last_alarm, self.silence.lost) = (memory.last_alarm, memory.lost_sensors);
        // An output that still does not obey raises its alarm again.
        for incident in self.alarms.iter_mut().filter(|alarm| alarm.kind.is_incident()) {
            (incident.over, incident.acknowledged_by) = (true, None);
        }
        memory.unannounced.into_iter().for_each(|(kind, message)| self.raise(kind, message));
        for (output, until) in memory.held_back {
            if let Some(index) = self.plumbing.index(output) {
                // The clock may have booted in the past.
                self.outputs[index].held_back_until =
                    Some(self.now.mono_at(until).min(self.now.mono + OFF_HOLD));
            }
        }
        self.rain_delay = memory.rain_delay;
        self.irrigation.ledger = memory.irrigation;
        for (output, saved) in memory.modes {
            if let Some(index) = self.plumbing.index(output) {
                self.outputs[index].taken = Some(Taken::recalled(saved, self.now));
            }
        }
        for run in memory.runs {
            if let Some(index) = self.plumbing.index(run.output) {
                // Which way a motor ran is not saved.
                for contact in [Contact::Active, Contact::Idle] {
                    self.outputs[index].contact(contact).inherit_run();
                }
            }
            self.log_run(run, Ending::Interrupted);
        }
    }
}

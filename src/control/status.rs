//! What the controller knows, for those who only look.

use std::time::Duration;

use headgate_hal::{Fault, Reported};
use headgate_site::{Name, OutputId, Percent, SequenceId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::lease::Lease;
use super::pass::Origin;
use super::relay::{Relay, Target};
use super::{Cause, Controller, Ending, ModeStatus, Mono, MotorStatus, Start, Stop};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Commanded {
    On,
    Off,
}

#[derive(Clone, Debug, PartialEq)]
pub struct OutputStatus {
    /// `None` just after a start, while a valve waits for its pump to stop.
    pub commanded: Option<Commanded>,
    pub reported: Reported,
    /// The device has answered the current command, and agrees with it.
    pub confirmed: bool,
    /// The current command has gone unconfirmed for too long.
    pub overdue: bool,
    /// Whether any "on" of the latest run can have reached the device.
    pub on_may_have_arrived: bool,
    pub fault: Option<Fault>,
    pub on_since: Option<Timestamp>,
    pub on_for: Option<Duration>,
    /// When its leases end; for a pump, those of its valves, less the lag.
    pub ends_in: Option<Duration>,
    /// Who has it on now.
    pub causes: Vec<Cause>,
    /// Nobody wants it any more, and it stays as it is until its pump's lag is over.
    pub waits_for_pump: bool,
    pub held_back_for: Option<Duration>,
    pub stopped: bool,
    /// The level that it was told, while it is told to be on.
    pub level: Option<Percent>,
    pub motor: Option<MotorStatus>,
    /// `None` in auto.
    pub mode: Option<ModeStatus>,
    /// Why automation could not have it now.
    pub blocked: Option<Ending>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct PassStatus {
    pub running_for: Duration,
    pub ends_in: Duration,
    /// `None` for a scheduled pass.
    pub started_by: Option<Name>,
    /// While this is set, the pass stands still.
    pub waiting_for: Option<super::Hold>,
}

impl Controller {
    pub fn stop(&self) -> Option<&Stop> {
        self.stop.as_ref()
    }

    pub fn is_anything_on(&self) -> bool {
        self.outputs.iter().any(|output| output.run.is_some())
    }

    pub fn output_status(&self, output: OutputId, now: Mono) -> Option<OutputStatus> {
        let index = self.plumbing.index(output)?;
        let (state, relay) = (&self.outputs[index], &self.outputs[index].relay);
        let running = state.leases.iter().filter(|lease| lease.from <= self.now.mono);
        let mut causes: Vec<_> = running.map(|lease| lease.cause.clone()).collect();
        let mut ends_at = (!causes.is_empty()).then(|| self.deadline(index, self.now.mono));
        if causes.is_empty() && relay.is_told_on() && !self.plumbing.valves(index).is_empty() {
            causes.push(Cause::Valves);
            ends_at = Some(
                self.open_path_until(index, &[], &mut self.timer.clone()) - self.plumbing.timing(index).lag,
            );
        }
        let said = |word| state.relays().any(|relay| relay.reported == word);
        let now_lease =
            Lease { from: now, until: now, level: Percent::FULL, cause: Cause::Valves, step: None };
        // A supply is not held back by the rain, only its valves are.
        let blocked = self
            .withheld(&(index, now_lease))
            .filter(|why| !matches!(why, Ending::RainDelay { .. }) || self.plumbing.valves(index).is_empty());
        Some(OutputStatus {
            commanded: relay
                .target
                .map(|target| if target == Target::Off { Commanded::Off } else { Commanded::On }),
            reported: [Reported::On, Reported::Unknown]
                .into_iter()
                .find(|word| said(*word))
                .unwrap_or(Reported::Off),
            confirmed: state.relays().all(Relay::is_confirmed),
            overdue: state.relays().any(|relay| relay.is_overdue(now)),
            on_may_have_arrived: state.relays().any(Relay::on_may_have_arrived),
            fault: state.relays().find_map(|relay| relay.fault.clone()),
            on_since: state.run.as_ref().map(|run| run.started),
            on_for: relay.is_told_on().then(|| now.since(relay.switched_at)),
            ends_in: ends_at.map(|at| at.since(now)),
            causes,
            waits_for_pump: state.released_at.is_some(),
            held_back_for: state.held_back_until.filter(|&until| until > now).map(|until| until.since(now)),
            stopped: self.stop.as_ref().is_some_and(|stop| stop.scope.covers(self.site.outputs[index].kind)),
            level: relay.level(),
            motor: state.motor.as_ref().map(|motor| motor.status(relay, state.wanted(self.now.mono), now)),
            mode: state.taken.as_ref().map(|taken| taken.status(self.now.at(now))),
            blocked,
        })
    }

    /// The first run that is booked and has not begun. What is in the queue has no time.
    pub fn next_booking(&self, output: OutputId) -> Option<(Mono, &Cause)> {
        let waits = |id| self.passes.iter().any(|pass| pass.sequence == id && pass.waiting_for().is_some());
        let leases = self.outputs[self.plumbing.index(output)?].leases.iter();
        let coming = leases.filter(|lease| {
            lease.from > self.now.mono
                && lease.queued_since(self.now.mono).is_none()
                && !lease.step.is_some_and(|(of, _)| waits(of))
        });
        coming.map(|lease| (lease.from, &lease.cause)).min_by_key(|(from, _)| *from)
    }

    pub fn pass_status(&self, sequence: SequenceId, now: Mono) -> Option<PassStatus> {
        let pass = self.passes.iter().find(|pass| pass.sequence == sequence)?;
        let now = pass.cursor(now);
        Some(PassStatus {
            waiting_for: pass.waiting_for().cloned(),
            running_for: now.since(pass.started),
            ends_in: self.pass_end(sequence)?.since(now),
            started_by: match &pass.origin {
                Origin::Hand(by) => Some(by.clone()),
                Origin::Calendar | Origin::Rejoined => None,
            },
        })
    }

    /// `None` for an inactive sequence, and for one that never runs.
    pub fn next_start(&self, sequence: SequenceId, after: Timestamp) -> Option<Start> {
        let position = self.site.sequences.iter().position(|candidate| candidate.id == sequence)?;
        self.calendar.first_after(&self.site, position, after)
    }
}

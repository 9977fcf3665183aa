//! Irrigation: what holds a pass up, how much it gives, and the watch on the water itself.
//!
//! None of this switches anything. It ends, moves and grants leases before `drive` reads them.

mod balance;
mod course;
mod dosing;
mod flow;
mod flush;
mod interlock;
mod pipework;
mod queue;
mod reasons;
mod short_runs;
mod starts;
mod weather;
mod windows;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

pub use course::PassAction;
pub(super) use course::{Course, RecordedCourse};
use headgate_site::{InputId, MeasurementRef, OutputId, Quantity, SequenceId, Site};
pub(super) use pipework::Pipework;
pub use reasons::{Adjustment, FlowFault, Hold, WaterEvent, Wetness};
use serde::{Deserialize, Serialize};
pub(super) use starts::anchored_start;

use super::{AlarmKind, Controller, Happening, Mono};

#[derive(Clone, Default)]
pub(super) struct Irrigation {
    pub ledger: Arc<Ledger>,
    lines: BTreeMap<InputId, flow::LineState>,
    dry: BTreeMap<OutputId, interlock::Dryness>,
    /// The last good value of each weather sensor.
    previous: Arc<HashMap<MeasurementRef, (Mono, f64)>>,
    radiation_starts: BTreeMap<SequenceId, Mono>,
    saved_at: Option<Mono>,
    windows: Vec<windows::Answer>,
    /// For each open valve that has had fertiliser in this run: when the last of it goes in.
    fed_until: BTreeMap<OutputId, Mono>,
}

/// What is carried across a restart.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Ledger {
    /// Litres a minute.
    learned: BTreeMap<OutputId, f64>,
    /// The plain water that each valve is owed.
    unflushed: BTreeMap<OutputId, Duration>,
    rain: Vec<weather::Shower>,
    sunlight: BTreeMap<SequenceId, starts::Sunlight>,
    soils: BTreeMap<SequenceId, balance::Soil>,
}

impl Controller {
    pub(super) fn review_water(&mut self) {
        self.review_levels();
        self.start_by_radiation();
        self.hold_passes();
        self.enforce_interlocks();
        self.serve_queue();
        self.end_doses_without_water();
        self.end_idle_injection();
    }

    pub(super) fn follow_sample(&mut self, input: InputId) {
        self.follow_meter(input);
        self.follow_weather(input);
    }

    /// Forgets what an edit has left without a meaning.
    pub(super) fn follow_water_edits(&mut self, old: &Site) {
        let site = self.site.clone();
        let is_guarded = |id: OutputId| site.output(id).is_some_and(|output| output.water.dry_run.is_some());
        self.irrigation.windows.clear();
        self.irrigation.dry.retain(|id, _| is_guarded(*id));
        self.clear(|kind| matches!(kind, AlarmKind::DryRun(id) if !is_guarded(id)), None);
        let is_kept = |id: InputId| site.input(id).is_some_and(|input| old.input(id) == Some(input));
        self.irrigation.lines.retain(|id, _| is_kept(*id));
        Arc::make_mut(&mut self.irrigation.previous).retain(|of, _| is_kept(of.input));
        let starts_by_sun = |id: &SequenceId| {
            site.sequence(*id)
                .is_some_and(|sequence| sequence.active && sequence.watering.radiation.is_some())
        };
        self.irrigation.radiation_starts.retain(|id, _| starts_by_sun(id));
        let ledger = self.ledger();
        ledger.sunlight.retain(|id, _| starts_by_sun(id));
        ledger.soils.retain(|id, _| site.sequence(*id).is_some_and(|own| own.watering.balance.is_some()));
        ledger.unflushed.retain(|id, _| site.output(*id).is_some());
        ledger.learned.retain(|id, _| site.output(*id).is_some_and(|output| output.water.flow.is_none()));
    }

    fn ledger(&mut self) -> &mut Ledger {
        Arc::make_mut(&mut self.irrigation.ledger)
    }

    /// In the quantity's first unit.
    fn measured(&self, of: &MeasurementRef, quantity: Quantity) -> Option<f64> {
        let reading = self.reading(of, self.now.mono)?;
        Some(reading.value? * quantity.factor(&reading.measurement.unit)?)
    }

    fn log_water(&mut self, event: WaterEvent) {
        self.log(Happening::Water(event));
    }
}

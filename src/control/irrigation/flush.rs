//! The flush that a run was cut off from. Whatever ended the run meant the water to stop, so none is added to it.
//! The plain water is owed, and the valve's next run begins with it.

use std::time::Duration;

use headgate_site::OutputId;

use super::{FlowFault, WaterEvent};
use crate::{Controller, Ending, Mono, Run};

/// A run that ends by its litres comes this near to its flush, and no nearer.
const NEAR_ENOUGH: Duration = Duration::from_secs(5);

impl Controller {
    /// The plain water that this valve must pass before its line is free of fertiliser, as of its last run.
    pub fn flush_owed(&self, valve: OutputId) -> Option<Duration> {
        let owed = self.irrigation.ledger.unflushed.get(&valve).copied();
        owed.filter(|_| !self.irrigation.fed_until.contains_key(&valve))
    }

    pub(super) fn is_being_flushed(&self, zone: usize) -> bool {
        self.flush_owed(self.site.outputs[zone].id) > Some(self.outputs[zone].delivered_until(self.now.mono))
    }

    /// The whole flush is saved as owed, so that a crash cannot lose it.
    pub(super) fn note_feeding(&mut self, zone: usize, until: Mono, flush: Duration) {
        let valve = self.site.outputs[zone].id;
        if self.irrigation.fed_until.insert(valve, until).is_none() {
            self.ledger().unflushed.insert(valve, flush);
            self.memory_changed = true;
        }
    }

    /// Whoever ran it.
    pub(crate) fn credit_flush(&mut self, run: &Run, ending: &Ending) {
        let fed_until = self.irrigation.fed_until.remove(&run.output);
        let Some(owed) = self.flush_owed(run.output) else { return };
        let plain = match (ending, fed_until) {
            (Ending::Flow(FlowFault::Low { .. }), _) => Duration::ZERO,
            (_, Some(until)) => self.now.mono.since(until),
            // After a crash, nobody knows how much of it was plain.
            (Ending::Interrupted, None) => Duration::ZERO,
            (_, None) => run.delivered,
        };
        let left = owed.saturating_sub(plain);
        if left <= NEAR_ENOUGH.min(owed / 10) {
            self.ledger().unflushed.remove(&run.output);
        } else {
            self.ledger().unflushed.insert(run.output, left);
            self.log_water(WaterEvent::NotFlushed { output: run.output, name: run.name.clone(), left });
        }
    }
}

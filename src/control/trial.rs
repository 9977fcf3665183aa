//! A trial of a device's own timer: the one "on" whose timer is shorter than its lease. The device
//! should end it. If it does not, the lease does.

use std::time::Duration;

use headgate_site::{Name, OutputId, Percent};

use super::{Cause, Controller, Mono, Refusal};

/// What the device is told.
pub const TRIAL_TIMER: Duration = Duration::from_secs(5);
pub const TRIAL_LEASE: Duration = Duration::from_secs(20);

impl Controller {
    pub(super) fn try_timer(&mut self, output: OutputId, by: Name) -> Result<(), Refusal> {
        let index = self.index(output)?;
        self.barred(index).map_or(Ok(()), Err)?;
        let own = &self.site.outputs[index];
        if own.motor.is_some() || self.plumbing.longest_timer(index).is_none() {
            return Err(Refusal::NoTimer(own.name.clone()));
        }
        let is_busy = |&other: &usize| {
            !self.outputs[other].leases.is_empty() || !self.outputs[other].relay.is_known_off()
        };
        if let Some(busy) = self.plumbing.with_valves(self.plumbing.pump_of(index)).find(is_busy) {
            return Err(Refusal::NotAtRest(self.site.outputs[busy].name.clone()));
        }
        self.run_by_hand(output, Percent::FULL, TRIAL_LEASE, Cause::TimerTrial { by })?;
        self.outputs[index].timer_ran_out = None;
        Ok(())
    }

    /// Such a valve closes unannounced, so no pump follows it, not even for a handover after its lease.
    pub(super) fn was_opened_on_trial(&self, index: usize) -> bool {
        let run = self.outputs[index].run.as_ref();
        run.is_some_and(|run| matches!(run.causes[..], [Cause::TimerTrial { .. }]))
    }

    /// When the device is to switch off. Once anything else has joined the run, it is a run like any other.
    pub(super) fn trial_limit(&self, index: usize) -> Option<Mono> {
        let state = &self.outputs[index];
        let running = state.leases.iter().filter(|lease| lease.from <= self.now.mono);
        let began = running.clone().next()?.from;
        let mut causes =
            running.map(|lease| &lease.cause).chain(state.run.iter().flat_map(|run| &run.causes));
        causes.all(|cause| matches!(cause, Cause::TimerTrial { .. })).then(|| began + TRIAL_TIMER)
    }

    /// When the device was found to have ended its latest trial by itself.
    pub fn timer_ran_out(&self, output: OutputId) -> Option<Mono> {
        self.outputs[self.plumbing.index(output)?].timer_ran_out
    }
}

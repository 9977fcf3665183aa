//! The one queue for water, of passes and of functions' runs. Whichever has waited longest goes first.
//!
//! What waits keeps its leases, moved beyond any horizon, so an off, a lock, a stop or an edit ends the wait too.

use std::time::Duration;

use headgate_site::OutputKind;

use super::{Hold, WaterEvent};
use crate::lease::Lease;
use crate::{Cause, Controller, Ending, Mono, Role};

pub(super) const PARKED: Duration = Duration::from_hours(10 * 365 * 24);
/// How long a function's run waits at most; and a pass with no window to end it, after its planned end.
pub(super) const PATIENCE: Duration = Duration::from_hours(12);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Waiter {
    /// In `passes`.
    Pass(usize),
    /// On this output.
    Run(usize),
}

impl Lease {
    /// Since when this lease of a function has been in the queue.
    pub(crate) fn queued_since(&self, now: Mono) -> Option<Mono> {
        (self.step.is_none() && self.from > now + PARKED / 2).then(|| self.from - PARKED)
    }

    /// It keeps its length.
    pub(crate) fn queued(self, since: Mono) -> Self {
        let from = since + PARKED;
        Self { from, until: self.until.shifted(self.from, from), ..self }
    }
}

impl Controller {
    /// Water is as good a little later. Heat or light for a time that has gone by is not.
    pub(crate) fn is_worth_waiting(&self, index: usize, why: &Hold) -> bool {
        matches!(why, Hold::Clash(_)) && self.site.outputs[index].kind.moves_water()
    }

    /// Functions' runs that are due on this output wait, with the time that they have left.
    pub(super) fn queue_runs(&mut self, index: usize, why: &Hold) {
        let now = self.now.mono;
        let is_due = |lease: &mut Lease| lease.from <= now && lease.is_action();
        for lease in self.outputs[index].leases.extract_if(.., is_due).collect::<Vec<_>>() {
            if let Cause::Function { name: function, .. } = lease.cause.clone() {
                let (output, name) = (self.site.outputs[index].id, self.site.outputs[index].name.clone());
                self.log_water(WaterEvent::RunWaits { function, output, name, why: why.clone() });
            }
            self.note_ending(index, &Ending::Held(why.clone()));
            self.outputs[index].leases.push(Lease { from: now, ..lease }.queued(now));
        }
    }

    pub(super) fn serve_queue(&mut self) {
        self.give_up_passes();
        let passes = self.passes.iter().enumerate();
        let passes =
            passes.filter_map(|(position, pass)| Some((pass.waiting_since()?, Waiter::Pass(position))));
        let runs = self.outputs.leases();
        let runs =
            runs.filter_map(|(index, lease)| Some((lease.queued_since(self.now.mono)?, Waiter::Run(index))));
        let mut waiting: Vec<_> = passes.chain(runs).collect();
        waiting.sort_unstable();
        for (since, waiter) in waiting {
            match waiter {
                Waiter::Pass(position) => self.release_pass(position, since),
                Waiter::Run(index) => self.release_run(index, since),
            }
        }
    }

    /// A function's dose would go into a shut line while its valve waits.
    pub(super) fn end_doses_without_water(&mut self) {
        if self.plumbing.pipework.dosers.is_empty() {
            return;
        }
        let now = self.now.mono;
        let function_of = |lease: &Lease| match lease.cause {
            Cause::Function { id, role: Role::Action, .. } => Some(id),
            _ => None,
        };
        let waiting = self.outputs.leases().filter(|(index, lease)| {
            lease.queued_since(now).is_some() && self.site.outputs[*index].kind == OutputKind::Valve
        });
        let dry: Vec<_> = waiting.filter_map(|(_, lease)| function_of(lease)).collect();
        if dry.is_empty() {
            return;
        }
        for &doser in &self.plumbing.clone().pipework.dosers {
            self.end_leases(doser, &Ending::NoWaterToFeed, |lease| {
                function_of(lease).is_some_and(|function| dry.contains(&function))
            });
        }
    }

    fn release_run(&mut self, index: usize, since: Mono) {
        let now = self.now.mono;
        let is_meant = |lease: &Lease| lease.queued_since(now) == Some(since);
        if self.timer.reached(since + PATIENCE) {
            return self.end_leases(index, &Ending::OutOfTime, is_meant);
        } else if self.shared_hold(&[index]).is_some() {
            return;
        }
        let Some(lease) = self.outputs[index].leases.extract_if(.., |lease| is_meant(lease)).next() else {
            return;
        };
        let Cause::Function { name: function, role, .. } = lease.cause.clone() else { return };
        let booking = (index, Lease { from: now, until: lease.until.shifted(lease.from, now), ..lease });
        if let Some(why) = self.kept_from_function(&booking, role) {
            return self.log_skipped(index, &booking.1.cause, &why);
        } else if role == Role::Action {
            let (output, name) = (self.site.outputs[index].id, self.site.outputs[index].name.clone());
            self.log_water(WaterEvent::RunGoesOn { function, output, name, after: now.since(since) });
        }
        self.timer.wake_by(booking.1.until);
        self.book_where_allowed(vec![booking]);
    }

    /// What keeps these outputs from coming on together, now.
    pub(super) fn shared_hold(&mut self, outputs: &[usize]) -> Option<Hold> {
        let mut running = self.guarded_and_leased();
        for &index in outputs {
            let pump = self.plumbing.pump_of(index);
            if let Some(why) = self.obstacle(index, &running) {
                return Some(why);
            } else if !self.outputs[pump].relay.is_told_on() && !self.timer.reached(self.rested_at(pump)) {
                return Some(Hold::Resting { pump: self.site.outputs[pump].name.clone() });
            }
            running.extend((!running.contains(&index)).then_some(index));
        }
        None
    }
}

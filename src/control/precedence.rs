//! Who may have an output: stop, interlock, off, hand, automation, in that order.
//!
//! A person's bookings go through `admit`, whole or not at all. Automation's go through
//! `book_where_allowed`. Nothing else grants a lease.

use headgate_site::Percent;

use super::lease::{Lease, OutputState};
use super::orders::Booking;
use super::reconfigure::Drain;
use super::{Cause, Controller, Ending, Mono, Refusal, Role};

/// Of an output's running leases, the highest source sets the level; within one source, the highest level.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Source {
    SafePosition,
    Automation,
    Protection,
    Hand,
}

impl Lease {
    pub fn source(&self) -> Source {
        match self.cause {
            Cause::Hand { .. } | Cause::Jog { .. } | Cause::TimerTrial { .. } => Source::Hand,
            Cause::Sequence { .. } | Cause::Valves => Source::Automation,
            Cause::Function { role: Role::Protection, .. } => Source::Protection,
            Cause::Function { .. } => Source::Automation,
            Cause::SafePosition => Source::SafePosition,
        }
    }

    pub fn is_action(&self) -> bool {
        matches!(self.cause, Cause::Function { role: Role::Action, .. })
    }

    pub fn is_by_hand(&self) -> bool {
        self.source() == Source::Hand
    }
}

impl OutputState {
    /// The level or position that its leases ask for.
    pub fn wanted(&self, now: Mono) -> Option<Percent> {
        let running = self.leases.iter().filter(|lease| lease.from <= now);
        running.map(|lease| (lease.source(), lease.level)).max().map(|(_, level)| level)
    }
}

impl Controller {
    /// What bars every lease on this output at the moment.
    pub(super) fn barred(&self, index: usize) -> Option<Refusal> {
        let output = &self.site.outputs[index];
        if let Some(stop) = self.stop.as_ref().filter(|stop| stop.scope.covers(output.kind)) {
            return Some(Refusal::Stopped(stop.clone()));
        }
        let holds =
            |drain: &Drain| drain.holds(output.id) || output.supply.is_some_and(|pump| drain.holds(pump));
        if self.shutting_down || self.drain.as_ref().is_some_and(holds) {
            return Some(Refusal::Draining(output.name.clone()));
        }
        let (pump, name) = (self.plumbing.pump_of(index), |at: usize| self.site.outputs[at].name.clone());
        if let Some(valve) = self.stuck_valve(pump) {
            return Some(Refusal::SupplyShut { supply: name(pump), valve: name(valve) });
        }
        [index, pump].into_iter().find_map(|at| {
            let lock = self.outputs[at].taken.as_ref().filter(|taken| taken.is_lock())?;
            Some(match lock.fault {
                Some(fault) => Refusal::FlowLocked { output: name(at), fault },
                None => Refusal::Locked { output: name(at), by: lock.by.clone() },
            })
        })
    }

    /// Why automation may not have this lease.
    pub(super) fn withheld(&self, (index, lease): &Booking) -> Option<Ending> {
        let begins = lease.from.max(self.now.mono);
        match self.barred(*index) {
            Some(Refusal::Stopped(stop)) => return Some(Ending::Stopped { scope: stop.scope }),
            Some(Refusal::SupplyShut { valve, .. }) => return Some(Ending::SupplyShut { valve }),
            Some(Refusal::Locked { by, .. }) => return Some(Ending::Locked { by }),
            Some(Refusal::FlowLocked { fault, .. }) => return Some(Ending::Flow(fault)),
            Some(_) => return Some(Ending::Reconfigured),
            None => {}
        }
        // A step, or a function's run of water, is booked all the same, and waits.
        if lease.step.is_none()
            && begins == self.now.mono
            && let Some(why) = self.interlocked(*index)
            && !(lease.is_action() && self.is_worth_waiting(*index, &why))
        {
            return Some(Ending::Held(why));
        }
        let in_hand = [*index, self.plumbing.pump_of(*index)]
            .into_iter()
            .find_map(|at| self.outputs[at].taken.as_ref().filter(|taken| taken.until > Some(begins)));
        if let Some(taken) = in_hand {
            return Some(Ending::InHand { by: taken.by.clone() });
        } else if self.outputs[*index].held_back_until > Some(begins) {
            return Some(Ending::HeldBack);
        }
        let delay = self.rain_delay(self.now.wall_at(begins))?;
        self.site.outputs[*index].waits_for_rain().then(|| Ending::RainDelay { by: delay.by.clone() })
    }

    /// Automation gets what it may have, and the rest is logged.
    pub(super) fn book_where_allowed(&mut self, bookings: Vec<Booking>) {
        for booking in bookings {
            match (self.withheld(&booking), booking) {
                (Some(why), (index, lease)) => self.log_skipped(index, &lease.cause, &why),
                (None, (index, lease)) => self.outputs[index].leases.push(lease),
            }
        }
    }
}

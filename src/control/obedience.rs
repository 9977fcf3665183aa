//! Outputs that do not do as they are told.

use std::time::Duration;

use headgate_hal::Reported;

use super::relay::{Agreement, CONFIRM_WITHIN, Relay, Target};
use super::{AlarmKind, Controller, Ending, Happening};

/// A device whose outputs were off may be away this long, as for a reboot, before anyone is told.
const BRIEF_ABSENCE: Duration = Duration::from_mins(1);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Conduct {
    #[default]
    Good,
    /// Silent, with no reason to think that it is on or should be.
    Absent,
    Disobedient,
}

impl Controller {
    pub(super) fn watch_obedience(&mut self, index: usize) {
        let state = &self.outputs[index];
        if state.conduct == Conduct::Good && state.relays().all(Relay::is_confirmed) {
            return;
        }
        let conduct = |relay: &Relay| {
            // The moment at which `stuck_valve` changes its answer.
            if let Agreement::Unconfirmed(since) = relay.agreement {
                self.timer.wake_by(since + CONFIRM_WITHIN);
            }
            let (patience, conduct) = if relay.was_idle {
                (BRIEF_ABSENCE, Conduct::Absent)
            } else {
                (CONFIRM_WITHIN, Conduct::Disobedient)
            };
            let overdue = relay.doubted_since.is_some_and(|since| self.timer.reached(since + patience));
            if overdue { conduct } else { Conduct::Good }
        };
        let worst = state.relays().map(conduct).zip(state.relays()).max_by_key(|(conduct, _)| *conduct);
        let Some((conduct, relay)) = worst.filter(|(conduct, _)| *conduct != state.conduct) else { return };

        let output = &self.site.outputs[index];
        let (id, name) = (output.id, output.name.clone());
        let told = if relay.is_told_on() { "on" } else { "off" };
        let found = match (&relay.fault, relay.reported) {
            (Some(fault), _) => fault.to_string(),
            (None, Reported::On) if !relay.is_told_on() => "reports on".to_owned(),
            (None, Reported::Off) if relay.is_told_on() => "reports off".to_owned(),
            (None, _) => "does not answer".to_owned(),
        };
        let message = format!("{name} should be {told}, but its device {found}.");
        let before = std::mem::replace(&mut self.outputs[index].conduct, conduct);
        self.set_condition(
            AlarmKind::NotAnswering(id),
            (conduct == Conduct::Absent).then(|| message.clone()),
        );
        match (before, conduct) {
            (_, Conduct::Disobedient) => self.raise(AlarmKind::NotObeying(id), message),
            (Conduct::Disobedient, Conduct::Good) => self.log(Happening::ObeysAgain { name }),
            _ => {}
        }
        if conduct != Conduct::Disobedient {
            self.end_incident(AlarmKind::NotObeying(id));
        }
    }

    /// Whether this is the alarm of an output that has yet to obey, which no acknowledgement clears.
    pub(super) fn is_still_disobeying(&self, kind: AlarmKind) -> bool {
        let AlarmKind::NotObeying(output) = kind else { return false };
        let state = self.plumbing.index(output).map(|index| &self.outputs[index]);
        state.is_some_and(|state| !state.relays().all(Relay::is_confirmed))
    }

    /// A valve of this supply that was open and will not close. A person who has locked it off has seen to it.
    pub(super) fn stuck_valve(&self, supply: usize) -> Option<usize> {
        let stuck = self.awake_valves(supply).find(|(_, state)| {
            state.relay.seen_on
                && state.relay.target == Some(Target::Off)
                && state.relay.is_overdue(self.now.mono)
                && !state.taken.as_ref().is_some_and(|taken| taken.is_a_persons_lock())
        });
        stuck.map(|(valve, _)| valve)
    }

    /// Water for any of its neighbours would also run through the stuck valve.
    pub(super) fn shut_supplies(&mut self) {
        let now = self.now.mono;
        for &supply in self.plumbing.clone().pumps() {
            if let Some(valve) = self.stuck_valve(supply) {
                let valve = self.site.outputs[valve].name.clone();
                self.end_with_valves(supply, &Ending::SupplyShut { valve }, |lease| lease.from <= now);
            }
        }
    }
}

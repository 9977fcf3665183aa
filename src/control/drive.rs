//! Turns leases into commands: opens first, then decides the pumps, then closes.

use std::time::Duration;

use headgate_hal::{Command, CommandId, Switch};
use headgate_site::Percent;

use super::lease::Contact;
use super::pump::LONGEST_WAIT;
use super::relay::Target;
use super::{Cause, Controller, Effect, Ending, Mono, Run};

/// A device's own timer runs this much longer than its lease, so that it acts only when we have failed to.
pub(super) const TIMER_MARGIN: Duration = Duration::from_secs(2);

impl Controller {
    pub(super) fn drive(&mut self) {
        let now = self.now.mono;
        let plumbing = self.plumbing.clone();
        for index in self.outputs.awake().filter(|&index| plumbing.is_plain(index)) {
            let output = &mut self.outputs[index];
            if output.is_leased(now) {
                output.released_at = None;
                self.hold_on(index, self.timer_limit(index), self.level(index));
            } else if output.relay.target != Some(Target::Off) {
                output.released_at.get_or_insert(now);
            }
        }
        for &pump in plumbing.pumps() {
            match self.pump_limit(pump) {
                Some(limit) => self.hold_on(pump, limit, self.level(pump)),
                None => self.hold_off(pump),
            }
        }
        for index in self.outputs.awake().filter(|&index| plumbing.is_plain(index)) {
            let output = &self.outputs[index];
            if !output.is_leased(now) && !output.is_shut() && self.may_close(index) {
                self.hold_off(index);
            }
        }
        plumbing.motors().iter().for_each(|&motor| self.drive_motor(motor));
        for index in self.outputs.awake() {
            self.watch_obedience(index);
        }
    }

    /// When the device's own timer is to end this output's leases. A valve's allows for its wait for the pump.
    pub(super) fn timer_limit(&self, index: usize) -> Mono {
        let for_pump = self.plumbing.supply(index).map(|pump| LONGEST_WAIT + self.plumbing.timing(pump).lag);
        let usual = self.deadline(index, self.now.mono) + for_pump.unwrap_or(TIMER_MARGIN);
        self.trial_limit(index).unwrap_or(usual)
    }

    /// A pump that follows its valves has no lease of its own, and runs at full.
    fn level(&self, index: usize) -> Percent {
        self.outputs[index].wanted(self.now.mono).unwrap_or(Percent::FULL)
    }

    pub(super) fn hold_on(&mut self, index: usize, limit: Mono, level: Percent) {
        if self.button.is_awaited() && !self.outputs[index].relay.is_told_on() {
            return self.hold_off(index);
        }
        let limit = self.within_its_timer(index, limit);
        self.note_causes(index);
        let state = &mut self.outputs[index];
        match state.relay.level() {
            // It is not known to be on again until it confirms the new level.
            Some(told) if told != level => state.run = state.run_until(self.now.mono),
            Some(_) if self.plumbing.longest_timer(index).is_none() => state.relay.extend(limit, level),
            _ => {}
        }
        self.hold(index, Contact::Active, Target::On { limit, level });
    }

    /// A timer that is too short for the run gets all that it holds, and again when half is used up.
    fn within_its_timer(&mut self, index: usize, limit: Mono) -> Mono {
        let now = self.now.mono;
        let Some(longest) = self.plumbing.longest_timer(index) else { return limit };
        let given = match self.outputs[index].relay.target {
            Some(Target::On { limit: given, .. }) if given - longest / 2 > now && limit > now + longest => {
                given
            }
            _ => limit.min(now + longest),
        };
        if given < limit {
            self.timer.wake_by(given - longest / 2);
            self.timer.wake_by(limit - longest);
        }
        given
    }

    pub(super) fn hold_off(&mut self, index: usize) {
        let output = &mut self.outputs[index];
        if let Some(run) = output.run_until(self.now.mono) {
            let ending = std::mem::take(&mut output.ending);
            let ending = if output.relay.obeyed_at.is_some() || ending != Ending::Completed {
                ending
            } else {
                Ending::Unconfirmed
            };
            output.run = None;
            self.log_run(run, ending);
            self.memory_changed = true;
        }
        self.outputs[index].released_at = None;
        self.hold(index, Contact::Active, Target::Off);
    }

    pub(super) fn hold_idle_off(&mut self, index: usize) {
        self.hold(index, Contact::Idle, Target::Off);
    }

    /// Sends the command if it is new, or if the last one is due to be repeated.
    fn hold(&mut self, index: usize, contact: Contact, target: Target) {
        let now = self.now.mono;
        let relay = self.outputs[index].contact(contact);
        if relay.target == Some(target) && !relay.retry_at().is_some_and(|at| self.timer.reached(at)) {
            return;
        }
        self.last_command = CommandId(self.last_command.0 + 1);
        relay.sent(self.last_command, target, now);
        if let Some(at) = relay.retry_at() {
            self.timer.wake_by(at);
        }
        if let Some(cap) = self.cap(index) {
            self.timer.wake_by(cap);
        }
        let switch = match target {
            Target::On { limit, level: Percent::FULL } => Switch::On { limit: limit.since(now) },
            Target::On { limit, level } => Switch::Level { percent: level.into(), limit: limit.since(now) },
            Target::Off => Switch::Off,
        };
        let relay = self.point(index, contact).into();
        self.effects.push(Effect::Switch(Command { id: self.last_command, relay, switch }));
    }

    /// Opens the run's record, and adds whoever has joined it.
    fn note_causes(&mut self, index: usize) {
        if self.outputs[index].run.is_none() {
            self.note_resting_pump(index);
        }
        let (state, output) = (&mut self.outputs[index], &self.site.outputs[index]);
        let following = (!state.is_leased(self.now.mono)).then_some(&Cause::Valves);
        if output.kind.may_supply_valves() || state.run.is_none() {
            state.ending = Ending::Completed;
        }
        let run = state.run.get_or_insert_with(|| Run {
            output: output.id,
            name: output.name.clone(),
            started: self.now.wall,
            causes: Vec::new(),
            delivered: Duration::ZERO,
            litres: None,
        });
        let running = state.leases.iter().filter(|lease| lease.from <= self.now.mono);
        for cause in running.map(|lease| &lease.cause).chain(following) {
            if !run.causes.contains(cause) {
                run.causes.push(cause.clone());
                self.memory_changed = true;
            }
        }
    }
}

//! Turns leases into commands: opens first, then decides the pumps, then closes.

use std::time::Duration;

use headgate_hal::{Command, CommandId, Reported, Switch};

use super::pump::LONGEST_WAIT;
use super::relay::{CONFIRM_WITHIN, Target};
use super::{AlarmKind, Cause, Controller, Effect, Ending, Happening, Mono, Run};
use crate::site::OutputKind;

/// A device's own timer runs this much longer than its lease, so that it acts only when we have failed to.
pub(super) const TIMER_MARGIN: Duration = Duration::from_secs(2);

impl Controller {
    pub(super) fn drive(&mut self) {
        let now = self.now.mono;
        let plumbing = self.plumbing.clone();
        for &index in plumbing.others() {
            let output = &mut self.outputs[index];
            if output.is_leased(now) {
                output.released_at = None;
                self.hold_on(index, self.timer_limit(index));
            } else if output.relay.target != Some(Target::Off) {
                output.released_at.get_or_insert(now);
            }
        }
        for &pump in plumbing.pumps() {
            match self.pump_limit(pump) {
                Some(limit) => self.hold_on(pump, limit),
                None => self.hold_off(pump),
            }
        }
        for &index in plumbing.others() {
            if !self.outputs[index].is_leased(now) && self.may_close(index) {
                self.hold_off(index);
            }
        }
        for index in 0..self.outputs.len() {
            self.watch_obedience(index);
        }
    }

    /// When the device's own timer is to end this output's leases. A valve's allows for its wait for the pump.
    pub(super) fn timer_limit(&self, index: usize) -> Mono {
        let for_pump = self.plumbing.supply(index).map(|pump| LONGEST_WAIT + self.plumbing.timing(pump).lag);
        self.deadline(index, self.now.mono) + for_pump.unwrap_or(TIMER_MARGIN)
    }

    fn hold_on(&mut self, index: usize, limit: Mono) {
        let target = Target::On { limit };
        let relay = &mut self.outputs[index].relay;
        if relay.is_told_on() && !self.plumbing.has_timer(index) {
            relay.extend(limit);
        }
        self.note_causes(index);
        self.hold(index, target);
    }

    fn hold_off(&mut self, index: usize) {
        let output = &mut self.outputs[index];
        if let Some(run) = output.run_until(self.now.mono) {
            let ending = std::mem::take(&mut output.ending);
            let ending = if output.relay.obeyed_at.is_some() || ending != Ending::Completed {
                ending
            } else {
                Ending::Unconfirmed
            };
            output.run = None;
            self.log(Happening::Ran { run, ending });
            self.memory_changed = true;
        }
        self.outputs[index].released_at = None;
        self.hold(index, Target::Off);
    }

    /// Sends the command if it is new, or if the last one is due to be repeated.
    fn hold(&mut self, index: usize, target: Target) {
        let now = self.now.mono;
        let relay = &mut self.outputs[index].relay;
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
            Target::On { limit } => Switch::On { limit: limit.since(now) },
            Target::Off => Switch::Off,
        };
        let relay = self.site.outputs[index].id.into();
        self.effects.push(Effect::Switch(Command { id: self.last_command, relay, switch }));
    }

    /// Opens the run's record, and adds whoever has joined it.
    fn note_causes(&mut self, index: usize) {
        let (state, output) = (&mut self.outputs[index], &self.site.outputs[index]);
        let following = (!state.is_leased(self.now.mono)).then_some(&Cause::Valves);
        if output.kind == OutputKind::Pump || state.run.is_none() {
            state.ending = Ending::Completed;
        }
        let run = state.run.get_or_insert_with(|| Run {
            output: output.id,
            name: output.name.clone(),
            started: self.now.wall,
            causes: Vec::new(),
            delivered: Duration::ZERO,
        });
        let running = state.leases.iter().filter(|lease| lease.from <= self.now.mono);
        for cause in running.map(|lease| &lease.cause).chain(following) {
            if !run.causes.contains(cause) {
                run.causes.push(cause.clone());
                self.memory_changed = true;
            }
        }
    }

    fn watch_obedience(&mut self, index: usize) {
        let state = &mut self.outputs[index];
        let relay = &state.relay;
        let overdue = relay.doubted_since.is_some_and(|since| self.timer.reached(since + CONFIRM_WITHIN));
        if std::mem::replace(&mut state.alarmed, overdue) == overdue {
            return;
        }
        let output = &self.site.outputs[index];
        let told = if relay.is_told_on() { "on" } else { "off" };
        let found = match (&relay.fault, relay.reported) {
            (Some(fault), _) => fault.to_string(),
            (None, Reported::On) if !relay.is_told_on() => "reports on".to_owned(),
            (None, Reported::Off) if relay.is_told_on() => "reports off".to_owned(),
            (None, _) => "does not answer".to_owned(),
        };
        let message = overdue.then(|| format!("{} should be {told}, but its device {found}.", output.name));
        self.set_condition(AlarmKind::NotObeying(output.id), message);
    }
}

//! Leases. An output is on only under one, and each has a deadline.

use std::time::Duration;

use headgate_hal::{CommandId, Reported};
use headgate_site::duration::format;
use headgate_site::{Output, OutputId, Percent, SequenceId, StepId};

use super::mode::Taken;
use super::motor::{Direction, MotorState};
use super::obedience::Conduct;
use super::precedence::Source;
use super::relay::{CONFIRM_WITHIN, Relay};
use super::{AlarmKind, Cause, Controller, Ending, Happening, Mono, Role, Run, Skip};

#[derive(Clone, Debug)]
pub(super) struct Lease {
    /// In the future for a step that a pass has booked.
    pub from: Mono,
    pub until: Mono,
    /// For a motor, the position to hold.
    pub level: Percent,
    pub cause: Cause,
    pub step: Option<(SequenceId, StepId)>,
}

#[derive(Clone, Debug)]
pub(super) struct OutputState {
    pub leases: Vec<Lease>,
    pub relay: Relay,
    /// When its last lease ended, while it waits for its pump to let it close.
    pub released_at: Option<Mono>,
    /// Automation leaves it alone until then.
    pub held_back_until: Option<Mono>,
    pub run: Option<Run>,
    /// Why the current run's latest lease ended.
    pub ending: Ending,
    pub conduct: Conduct,
    /// In hand, or locked off.
    pub taken: Option<Taken>,
    pub motor: Option<MotorState>,
    /// When its device ended the latest trial of its timer.
    pub timer_ran_out: Option<Mono>,
}

/// Which of an output's relays. Only a motor has an idle one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Contact {
    Active,
    Idle,
}

impl OutputState {
    pub fn new(output: &Output, now: Mono) -> Self {
        Self {
            leases: Vec::new(),
            relay: Relay::new(now),
            released_at: None,
            held_back_until: None,
            run: None,
            ending: Ending::Completed,
            conduct: Conduct::Good,
            taken: None,
            timer_ran_out: None,
            motor: output.motor.map(|motor| MotorState::new(motor, now)),
        }
    }

    /// A person's hold stays with the output, whatever it is wired to.
    pub fn rewired(&self, output: &Output, now: Mono) -> Self {
        Self { held_back_until: self.held_back_until, taken: self.taken.clone(), ..Self::new(output, now) }
    }

    pub fn relays(&self) -> impl Iterator<Item = &Relay> {
        std::iter::once(&self.relay).chain(self.motor.iter().map(|motor| &motor.idle))
    }

    pub fn contact(&mut self, contact: Contact) -> &mut Relay {
        match (contact, &mut self.motor) {
            (Contact::Idle, Some(motor)) => &mut motor.idle,
            _ => &mut self.relay,
        }
    }

    pub fn is_leased(&self, now: Mono) -> bool {
        self.leases.iter().any(|lease| lease.from <= now)
    }

    /// Its last run is over, and its device has confirmed that.
    pub fn is_shut(&self) -> bool {
        self.relay.is_at_rest() && self.run.is_none() && self.released_at.is_none()
    }

    /// The run so far, with the time that the device has been on since its last report.
    pub fn run_until(&self, now: Mono) -> Option<Run> {
        self.run.as_ref().map(|run| Run { delivered: self.delivered_until(now), ..run.clone() })
    }

    pub fn delivered_until(&self, now: Mono) -> Duration {
        let open_for = self.relay.open_since().map_or(Duration::ZERO, |since| now.since(since));
        self.run.as_ref().map_or(Duration::ZERO, |run| run.delivered + open_for)
    }
}

/// How far these periods reach from `start` without a gap.
pub(super) fn unbroken_until(start: Mono, mut periods: Vec<(Mono, Mono)>) -> Mono {
    periods.sort_unstable();
    periods.iter().fold(start, |end, &(from, until)| if from <= end { end.max(until) } else { end })
}

impl Controller {
    /// The id by which a driver knows this relay.
    pub(super) fn point(&self, index: usize, contact: Contact) -> OutputId {
        let id = self.site.outputs[index].id;
        let direction = self.outputs[index].motor.as_ref().map(|motor| motor.direction);
        if (direction == Some(Direction::Closing)) == (contact == Contact::Active) { id.twin() } else { id }
    }

    pub(super) fn contact(&self, point: OutputId) -> Option<(usize, Contact)> {
        let motor = || self.plumbing.index(point.twin()).filter(|&index| self.outputs[index].motor.is_some());
        let index = self.plumbing.index(point).or_else(motor)?;
        Some((
            index,
            if self.point(index, Contact::Active) == point { Contact::Active } else { Contact::Idle },
        ))
    }

    /// When this output reaches its `max_on`, if it stays on.
    pub(super) fn cap(&self, index: usize) -> Option<Mono> {
        Some(self.outputs[index].relay.on_since? + self.site.outputs[index].max_on.limit()?)
    }

    /// No later than its `max_on` allows, also if it is only now to be switched on.
    pub(super) fn capped(&self, index: usize, end: Mono) -> Mono {
        let since = self.outputs[index].relay.on_since.unwrap_or(self.now.mono);
        self.site.outputs[index].max_on.limit().map_or(end, |limit| end.min(since + limit))
    }

    /// When this output's own leases run out.
    pub(super) fn deadline(&self, index: usize, now: Mono) -> Mono {
        let periods = self.outputs[index].leases.iter().map(|lease| (lease.from, lease.until));
        self.capped(index, unbroken_until(now, periods.collect()))
    }

    pub(super) fn expire_leases(&mut self) {
        let now = self.now.mono;
        for index in self.outputs.awake() {
            self.expire_hand(index);
            let output = &mut self.outputs[index];
            if !output.leases.is_empty() {
                if let Some(motor) = &mut output.motor
                    && output
                        .leases
                        .iter()
                        .any(|lease| lease.until <= now && lease.source() != Source::SafePosition)
                {
                    motor.safe_due = Some(now);
                }
                let before = output.leases.len();
                output.leases.retain(|lease| !self.timer.reached(lease.until));
                output.leases.iter().for_each(|lease| self.timer.wake_by(lease.from));
                if output.leases.len() < before {
                    output.ending = Ending::Completed;
                    self.memory_changed = true;
                }
            }
            if output.held_back_until.take_if(|until| self.timer.reached(*until)).is_some() {
                self.memory_changed = true;
            }
            // A person has been told of the failure by now, so their run must not begin later.
            let relay = &output.relay;
            if relay.is_told_on()
                && relay.obeyed_at.is_none()
                && self.timer.reached(relay.switched_at + CONFIRM_WITHIN)
            {
                self.end_leases(index, &Ending::Unconfirmed, Lease::is_by_hand);
            }
        }
        for index in self.outputs.awake() {
            if self.cap(index).is_some_and(|cap| self.timer.reached(cap)) && self.is_wanted(index, now) {
                self.enforce_max_on(index);
            }
        }
    }

    fn is_wanted(&self, index: usize, now: Mono) -> bool {
        self.outputs[index].is_leased(now) || self.awake_valves(index).any(|(_, valve)| valve.is_leased(now))
    }

    /// The pump's other valves are shut, and have no lease.
    pub(super) fn awake_valves(&self, pump: usize) -> impl Iterator<Item = (usize, &OutputState)> {
        let valves = self.plumbing.valves(pump);
        let span = valves.first().zip(valves.last()).map_or(0..0, |(&first, &last)| first..last + 1);
        self.outputs.awake_within(span).filter(move |(index, _)| self.plumbing.supply(*index) == Some(pump))
    }

    fn enforce_max_on(&mut self, index: usize) {
        let output = &self.site.outputs[index];
        let limit = format(output.max_on.longest_run());
        let message = format!("{} reached its max_on of {limit} and was switched off.", output.name);
        self.raise(AlarmKind::MaxOn(output.id), message);
        self.end_with_valves(index, &Ending::MaxOn, |_| true);
    }

    pub(super) fn take_report(&mut self, point: OutputId, state: Reported, after: CommandId) {
        let Some((index, contact)) = self.contact(point) else { return };
        let (output, now) = (self.site.outputs[index].id, self.now.mono);
        let current = &mut self.outputs[index];
        if contact == Contact::Idle {
            return current.contact(contact).report(state, after, now);
        }
        let was_open_since = current.relay.open_since();
        current.relay.report(state, after, now);
        let Some(since) = was_open_since.filter(|_| current.relay.open_since().is_none()) else { return };
        if let Some(run) = &mut current.run {
            run.delivered += now.since(since);
        }
        // Also if it is lost: an "on" repeated after the trial's limit would carry no timer.
        if self.trial_limit(index).is_some() {
            let ran_out = state == Reported::Off;
            self.outputs[index].timer_ran_out = ran_out.then_some(now);
            let ending = if ran_out { Ending::TimerRanOut } else { Ending::Unconfirmed };
            return self.end_leases(index, &ending, |lease| lease.from <= now);
        }
        // A switch on the device or its own protection did this, and neither is to be fought.
        if state == Reported::Off && self.is_wanted(index, now) {
            let message =
                format!("{} went off by itself, so its run was cut short.", self.site.outputs[index].name);
            self.raise(AlarmKind::WentOffByItself(output), message);
            self.end_with_valves(index, &Ending::WentOffByItself, |lease| lease.from <= now);
        }
    }

    /// Steps that a restart has cut and a move that is still to come are ended too.
    pub(super) fn end_everything_on(&mut self, index: usize, why: &Ending) {
        self.end_with_valves(index, why, |_| true);
        if let Some(motor) = &mut self.outputs[index].motor {
            motor.safe_due = None;
        }
        let outputs: Vec<_> =
            self.plumbing.with_valves(index).map(|index| self.site.outputs[index].id).collect();
        self.cancel_interrupted(&outputs);
    }

    /// Without their pump, its valves would stand open for nothing.
    pub(super) fn end_with_valves(&mut self, index: usize, why: &Ending, ends: impl Fn(&Lease) -> bool) {
        self.outputs[index].ending = why.clone();
        for index in self.plumbing.clone().with_valves(index) {
            self.end_leases(index, why, &ends);
        }
    }

    pub(super) fn end_leases(&mut self, index: usize, why: &Ending, ends: impl Fn(&Lease) -> bool) {
        let ended: Vec<_> = self.outputs[index].leases.extract_if(.., |lease| ends(lease)).collect();
        for lease in ended {
            self.note_lost_lease(index, &lease.cause, why);
            self.memory_changed = true;
            if lease.from <= self.now.mono && self.outputs[index].run.is_some() {
                self.note_ending(index, why);
            } else if *why != Ending::Interrupted {
                self.log_skipped(index, &lease.cause, why);
            }
        }
    }

    pub(super) fn note_ending(&mut self, index: usize, why: &Ending) {
        if self.outputs[index].run.is_some() {
            self.outputs[index].ending = why.clone();
            self.outputs[self.plumbing.pump_of(index)].ending = why.clone();
        }
    }

    pub(super) fn log_skipped(&mut self, index: usize, cause: &Cause, why: &Ending) {
        if let Cause::Sequence { name: sequence } = cause {
            let output = &self.site.outputs[index];
            let (output, name) = (output.id, output.name.clone());
            self.log(Happening::StepSkipped { sequence: sequence.clone(), output, name, why: why.clone() });
        } else if let Cause::Function { name: function, role: Role::Action, .. } = cause {
            let output = &self.site.outputs[index];
            let why = Skip::Blocked { output: output.id, name: output.name.clone(), why: why.clone() };
            self.log(Happening::FunctionSkipped { function: function.clone(), why });
        }
    }
}

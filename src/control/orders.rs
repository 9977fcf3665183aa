//! What people order, and the interlocks that bind them.

use std::time::Duration;

use headgate_site::{Name, OutputId, Percent};

use super::lease::{Lease, unbroken_until};
use super::precedence::Source;
use super::{Cause, Controller, Ending, Happening, Mono, Order, Refusal, STOP_REMINDER, Stop, StopScope};

pub const LONGEST_JOG: Duration = Duration::from_secs(5);
/// How long automation leaves an output alone after a person has taken it away.
pub const OFF_HOLD: Duration = Duration::from_mins(10);

/// A lease that has been asked for, and the index of its output.
pub(super) type Booking = (usize, Lease);

impl Controller {
    pub(super) fn obey(&mut self, order: Order) -> Result<(), Refusal> {
        match order {
            Order::Run { output, duration, by } => {
                self.run_by_hand(output, Percent::FULL, duration, Cause::Hand { by })?
            }
            Order::Set { output, level, duration, by } => {
                self.run_by_hand(output, level, duration, Cause::Hand { by })?
            }
            Order::Mode { output, mode, by } => self.set_mode(output, mode, by)?,
            Order::RainDelay { until, by } => self.set_rain_delay(until, by)?,
            Order::Jog { pump, duration, by } => {
                self.run_by_hand(pump, Percent::FULL, duration, Cause::Jog { by })?
            }
            Order::TryTimer { output, by } => self.try_timer(output, by)?,
            Order::Off { output, by } => self.switch_off(self.index(output)?, by),
            Order::RunSequence { sequence, day, by } => self.start_pass_by_hand(sequence, day, by)?,
            Order::Pass { sequence, action, by } => self.steer(sequence, action, by)?,
            Order::Stop { scope, by } => self.stop_now(scope, by),
            Order::Resume { by } => {
                self.button.permit_resume()?;
                if self.stop.take().is_some() {
                    self.log(Happening::Resumed { by });
                    self.memory_changed = true;
                }
            }
            Order::Acknowledge { only, by } => self.acknowledge(only, &by)?,
        }
        Ok(())
    }

    pub(super) fn index(&self, output: OutputId) -> Result<usize, Refusal> {
        self.plumbing.index(output).ok_or(Refusal::Gone)
    }

    /// A new run by hand replaces the last one, so it can also shorten it.
    pub(super) fn run_by_hand(
        &mut self,
        output: OutputId,
        level: Percent,
        duration: Duration,
        cause: Cause,
    ) -> Result<(), Refusal> {
        let (index, now) = (self.index(output)?, self.now.mono);
        let booking = (index, Lease { from: now, until: now + duration, level, cause, step: None });
        self.admit(std::slice::from_ref(&booking))?;
        let state = &mut self.outputs[index];
        state.leases.retain(|lease| !lease.is_by_hand());
        state.leases.push(booking.1);
        self.memory_changed |= state.held_back_until.take().is_some();
        Ok(())
    }

    fn switch_off(&mut self, index: usize, by: Name) {
        for index in self.plumbing.with_valves(index) {
            let state = &mut self.outputs[index];
            if state
                .leases
                .iter()
                .any(|lease| matches!(lease.source(), Source::Automation | Source::Protection))
            {
                state.held_back_until = Some(self.now.mono + OFF_HOLD);
            }
        }
        self.end_everything_on(index, &Ending::Off { by });
    }

    /// A second stop can widen the first, never narrow it.
    pub(super) fn stop_now(&mut self, scope: StopScope, by: Name) {
        if self.stop.as_ref().is_none_or(|held| held.scope < scope) {
            let stop = Stop { scope, by, since: self.now.wall };
            self.log(Happening::Stopped(stop.clone()));
            self.stop = Some(stop);
            self.remind_at = self.now.mono + STOP_REMINDER;
        }
        let mut covered = Vec::new();
        for (index, output) in self.site.clone().outputs.iter().enumerate() {
            if scope.covers(output.kind) {
                self.end_leases(index, &Ending::Stopped { scope }, |_| true);
                self.outputs[index].motor.iter_mut().for_each(|motor| motor.safe_due = None);
                covered.push(output.id);
            }
        }
        self.cancel_interrupted(&covered);
        // Also for a repeated stop: the first may not have reached the disk.
        self.memory_changed = true;
    }

    /// Checks a person's bookings as a whole, so that either all of them are granted or none.
    pub(super) fn admit(&self, bookings: &[Booking]) -> Result<(), Refusal> {
        for (index, lease) in bookings {
            self.barred(*index).map_or(Ok(()), Err)?;
            self.check_duration(*index, lease)?;
            self.check_level(*index, lease)?;
            self.check_max_on(*index, lease, bookings)?;
            if let Some(pump) = self.plumbing.supply(*index) {
                self.check_max_on(pump, lease, bookings)?;
            }
            self.check_rest(*index, lease)?;
            if lease.from <= self.now.mono
                && let Some(why) = self.interlocked(*index)
            {
                return Err(Refusal::Interlocked { output: self.site.outputs[*index].name.clone(), why });
            }
        }
        Ok(())
    }

    fn check_level(&self, index: usize, lease: &Lease) -> Result<(), Refusal> {
        let output = &self.site.outputs[index];
        match output.motor.map(|motor| motor.longest_move()) {
            Some(needed) if lease.is_by_hand() && lease.until.since(lease.from) < needed => {
                Err(Refusal::TooShortToMove { output: output.name.clone(), needed })
            }
            Some(_) => Ok(()),
            None if lease.level == Percent::FULL => Ok(()),
            None if !self.site.takes_level(output) => Err(Refusal::NoLevels(output.name.clone())),
            None if lease.level == Percent::ZERO => Err(Refusal::ZeroLevel),
            None => Ok(()),
        }
    }

    fn check_duration(&self, index: usize, lease: &Lease) -> Result<(), Refusal> {
        let output = &self.site.outputs[index];
        let (name, wanted) = (output.name.clone(), lease.until.since(lease.from));
        let is_jog = matches!(lease.cause, Cause::Jog { .. });
        let limit = if is_jog { LONGEST_JOG } else { output.max_on.longest_run() };
        if is_jog && !output.kind.may_supply_valves() {
            return Err(Refusal::NotAPump(name));
        } else if !is_jog && !self.plumbing.valves(index).is_empty() {
            return Err(Refusal::FollowsValves(name));
        } else if wanted.is_zero() {
            return Err(Refusal::NoDuration);
        } else if wanted > limit {
            return Err(Refusal::TooLong { output: name, wanted, limit });
        }
        let Some(pump) = self.plumbing.supply(index) else { return Ok(()) };
        let timing = self.plumbing.timing(pump);
        let needed = timing.lead + timing.lag;
        if wanted <= needed && !matches!(lease.cause, Cause::TimerTrial { .. }) {
            return Err(Refusal::TooShort {
                valve: name,
                pump: self.site.outputs[pump].name.clone(),
                needed,
            });
        }
        Ok(())
    }

    /// `max_on` counts across renewals: from when the output came on, through every lease that touches this one.
    fn check_max_on(&self, index: usize, lease: &Lease, bookings: &[Booking]) -> Result<(), Refusal> {
        let output = &self.site.outputs[index];
        let Some(limit) = output.max_on.limit() else { return Ok(()) };
        let mut periods: Vec<(Mono, Mono)> = Vec::new();
        for member in self.plumbing.with_valves(index) {
            let new = bookings.iter().filter(|(booked, _)| *booked == member).map(|(_, lease)| lease);
            let replaced = new.clone().any(Lease::is_by_hand);
            let kept = self.outputs[member].leases.iter().filter(|lease| !replaced || !lease.is_by_hand());
            periods.extend(kept.chain(new).map(|lease| (lease.from.max(self.now.mono), lease.until)));
        }
        periods.extend(self.outputs[index].relay.on_since.map(|since| (since, self.now.mono)));
        periods.sort_unstable();
        let end = unbroken_until(lease.from, periods.clone());
        let joins =
            |start: Mono, &(from, until): &(Mono, Mono)| if until >= start { start.min(from) } else { start };
        periods.sort_unstable_by_key(|&(_, until)| until);
        let wanted = end.since(periods.iter().rev().fold(lease.from, joins));
        if wanted > limit {
            let wanted = Duration::from_secs(wanted.as_secs_f64().ceil() as u64);
            return Err(Refusal::TooLong { output: output.name.clone(), wanted, limit });
        }
        Ok(())
    }

    fn check_rest(&self, index: usize, lease: &Lease) -> Result<(), Refusal> {
        let pump = self.plumbing.pump_of(index);
        let rested_at = self.rested_at(pump);
        let needed_at =
            lease.from + if pump == index { Duration::ZERO } else { self.plumbing.timing(pump).lead };
        if !self.outputs[pump].relay.is_told_on() && rested_at > needed_at {
            let remaining = Duration::from_secs(rested_at.since(self.now.mono).as_secs_f64().ceil() as u64);
            return Err(Refusal::Resting { pump: self.site.outputs[pump].name.clone(), remaining });
        }
        Ok(())
    }
}

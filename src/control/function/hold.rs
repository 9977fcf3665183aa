//! Keeps outputs where a function wants them: a motor at a position, a dimmer at a level, and a relay
//! on for a share of the time.

use std::sync::Arc;
use std::time::Duration;

use headgate_site::{OutputId, Percent};

use super::{Role, Skip, Turn};
use crate::lease::Lease;
use crate::orders::Booking;
use crate::{AlarmKind, Cause, Controller, Ending, Mono, OFF_HOLD};

/// A loop's lease. It is renewed when half is left, which costs a device with a timer one command.
pub(super) const LEASE: Duration = Duration::from_mins(2);
/// How soon a function asks again for an output that it was refused or has lost.
const RETRY: Duration = Duration::from_secs(30);
/// Smaller changes are not passed on, to spare motors, the bus and the log.
const MOTOR_STEP: u8 = 5;
const LEVEL_STEP: u8 = 2;

#[derive(Clone, Debug, PartialEq)]
pub struct Demand {
    pub output: OutputId,
    pub wanted: Percent,
    /// What that comes to at the moment: for a relay, 0 or 100.
    pub level: Percent,
    pub blocked: Option<Ending>,
}

#[derive(Clone, Copy)]
pub(super) struct Pace {
    pub cycle: Duration,
    pub min_on: Duration,
    pub min_off: Duration,
    pub motor_step: u8,
}

impl Pace {
    pub fn new(cycle: Duration, min_on: Duration, min_off: Duration) -> Self {
        Self { cycle, min_on, min_off, motor_step: MOTOR_STEP }
    }
}

#[derive(Clone)]
pub(super) struct Drive {
    pub output: OutputId,
    /// From 0 to 1.
    pub share: f64,
    pub level: Percent,
    pub role: Role,
    blocked: Option<Ending>,
    switched_at: Mono,
    counted_at: Mono,
    /// Seconds of on-time that a relay is behind its share.
    owed: f64,
}

impl Drive {
    pub fn demand(&self) -> Demand {
        let (output, level, blocked) = (self.output, self.level, self.blocked.clone());
        Demand { output, wanted: Percent::of_share(self.share), level, blocked }
    }

    pub fn is_on(&self) -> bool {
        self.level > Percent::ZERO
    }

    pub fn is_blocked(&self) -> bool {
        self.blocked.is_some()
    }

    /// A relay switches when what it owes passes a bound, so it follows a new share at once, and what
    /// its shortest times add is paid back. Returns when it is next to switch.
    fn proportion(&mut self, share: f64, pace: Pace, now: Mono) -> Option<Mono> {
        let given = |drive: &Self| drive.level.share();
        let most = (pace.cycle + pace.min_on + pace.min_off).as_secs_f64();
        let owed = self.owed + (self.share - given(self)) * now.since(self.counted_at).as_secs_f64();
        let is_steady = share <= 0.0 || share >= 1.0;
        (self.owed, self.counted_at) = (if is_steady { 0.0 } else { owed.clamp(-most, most) }, now);
        let bound = pace.cycle.as_secs_f64() * share * (1.0 - share) / 2.0;
        let switches_at = |drive: &Self| {
            let (rate, shortest) =
                (share - given(drive), if drive.is_on() { pace.min_on } else { pace.min_off });
            let seconds = (bound.copysign(rate) - drive.owed) / rate;
            let wait = || Duration::from_millis((seconds.clamp(0.0, 86_400.0) * 1000.0).round() as u64);
            // Whatever the settings, a share is not made of blinks.
            let shortest = if is_steady { shortest } else { shortest.max(Duration::from_secs(1)) };
            (rate != 0.0).then(|| (now + wait()).max(drive.switched_at + shortest))
        };
        if switches_at(self)? <= now {
            (self.level, self.switched_at) = (if self.is_on() { Percent::ZERO } else { Percent::FULL }, now);
        }
        switches_at(self)
    }
}

impl Controller {
    /// Why a function may not have this lease.
    pub(crate) fn kept_from_function(&self, booking: &Booking, role: Role) -> Option<Ending> {
        let output = &self.site.outputs[booking.0];
        let is_capped = |id| self.is_raised(AlarmKind::MaxOn(id));
        // Water that ran to its max_on would otherwise come straight back for as long again.
        let flooded =
            output.kind.moves_water() && (is_capped(output.id) || output.supply.is_some_and(is_capped));
        let resting = self.functions.resting.get(&output.id).filter(|(until, why)| {
            *until > self.now.mono && (role == Role::Hold || !matches!(why, Ending::OffByFunction { .. }))
        });
        if !self.plumbing.valves(booking.0).is_empty() {
            return Some(Ending::NoOpenValve);
        }
        self.withheld(booking).or(flooded.then_some(Ending::MaxOn)).or(resting.map(|(_, why)| why.clone()))
    }

    /// A lease has been ended before its time.
    pub(crate) fn note_lost_lease(&mut self, index: usize, cause: &Cause, why: &Ending) {
        let Cause::Function { id, role, .. } = cause else { return };
        let rest = match why {
            // A vent that could not be reached must not stay open in a storm for long.
            Ending::Unconfirmed => Some(2 * RETRY),
            Ending::MaxOn | Ending::WentOffByItself | Ending::OffByFunction { .. } => Some(OFF_HOLD),
            _ => None,
        };
        if let Some(rest) = rest {
            self.functions.resting.insert(self.site.outputs[index].id, (self.now.mono + rest, why.clone()));
        }
        if let Some(position) = self.functions.position(*id).filter(|_| *role != Role::Action) {
            let state = Arc::make_mut(&mut self.functions.states[position]);
            state.due = state.due.min(self.now.mono + RETRY);
            self.timer.wake_by(state.due);
        }
    }
}

impl Turn<'_> {
    pub(super) fn drive_of(&self, output: OutputId) -> Option<&Drive> {
        self.state.drives.iter().find(|drive| drive.output == output)
    }

    pub(super) fn is_on(&self, output: OutputId) -> bool {
        self.drive_of(output).is_some_and(Drive::is_on)
    }

    pub(super) fn drive(&mut self, output: OutputId) -> &mut Drive {
        let (drives, now) = (&mut self.state.drives, self.now);
        let at = drives.iter().position(|drive| drive.output == output).unwrap_or(drives.len());
        if at == drives.len() {
            // Nobody knows how long it has been off, so its shortest time off begins now.
            let (level, role) = (Percent::ZERO, Role::Hold);
            drives.push(Drive {
                output,
                share: 0.0,
                level,
                role,
                blocked: None,
                switched_at: now,
                counted_at: now,
                owed: 0.0,
            });
        }
        &mut drives[at]
    }

    /// Wants this level, as it is.
    pub(super) fn want_level(&mut self, output: OutputId, level: Percent) {
        let now = self.now;
        let drive = self.drive(output);
        if drive.is_on() != (level > Percent::ZERO) {
            drive.switched_at = now;
        }
        (drive.share, drive.level, drive.owed, drive.counted_at) = (level.share(), level, 0.0, now);
    }

    /// Wants this share of what the output can do.
    pub(super) fn want(&mut self, id: OutputId, share: f64, pace: Pace) {
        let Some(output) = self.controller.plumbing.index(id).map(|index| &self.site.outputs[index]) else {
            return;
        };
        let (share, now) = (share.clamp(0.0, 1.0), self.now);
        let step =
            output.motor.map(|_| pace.motor_step).or(self.site.takes_level(output).then_some(LEVEL_STEP));
        // A valve's run must outlast its pump's start and stop.
        let for_pump =
            self.site.supply_timing(output).map(|pump| pump.lead + pump.lag + Duration::from_secs(1));
        let pace = Pace { min_on: pace.min_on.max(for_pump.unwrap_or_default()), ..pace };
        let drive = self.drive(id);
        let next = match (step, Percent::of_share(share)) {
            (None, _) => drive.proportion(share, pace, now),
            (Some(step), level) => {
                let is_end = level == Percent::ZERO || level == Percent::FULL;
                if is_end || u8::from(level).abs_diff(drive.level.into()) >= step {
                    drive.level = level;
                }
                None
            }
        };
        drive.share = share;
        next.into_iter().for_each(|at| self.again_by(at));
    }

    /// Every output to what the function states for a stale sensor, or else off. No shortest time on delays that.
    pub(super) fn fall_back(&mut self, pace: Pace) {
        self.fall_back_on(&self.function.rule.held(), pace);
        self.state.why = vec!["A sensor is stale, so its outputs are at their fallback.".to_owned()];
    }

    pub(super) fn fall_back_on(&mut self, outputs: &[OutputId], pace: Pace) {
        let rule = &self.function.rule;
        for &output in outputs {
            match rule.fallback().iter().find(|entry| entry.output == output).map(|entry| entry.level) {
                Some(level) if level > Percent::ZERO && !self.has_motor(output) => {
                    self.want(output, level.share(), pace)
                }
                level => self.want_level(output, level.unwrap_or(Percent::ZERO)),
            }
        }
    }

    fn has_motor(&self, output: OutputId) -> bool {
        self.site.output(output).is_some_and(|output| output.motor.is_some())
    }

    /// With no reading yet to go by, every output goes on with the share that it has.
    pub(super) fn carry_on(&mut self, pace: Pace) {
        let shares: Vec<_> = self.state.drives.iter().map(|drive| (drive.output, drive.share)).collect();
        shares.into_iter().for_each(|(output, share)| self.want(output, share, pace));
        self.state.why = vec!["It is waiting for a reading.".to_owned()];
    }

    /// Gives up every output, motors too.
    pub(super) fn let_go(&mut self) {
        self.state.drives.clear();
        for output in self.function.rule.held() {
            if let Some(index) = self.controller.plumbing.index(output) {
                self.release(index, Ending::Completed);
            }
        }
    }

    fn release(&mut self, index: usize, why: Ending) {
        let id = self.function.id;
        self.controller
            .release(index, why, |lease| lease.role_for(id).is_some_and(|role| role != Role::Action));
    }

    /// Makes the leases match what is wanted: until `end`, or else for a short while.
    pub(super) fn hold(&mut self, end: Option<Mono>) {
        for at in 0..self.state.drives.len() {
            let Drive { output, level, role, .. } = self.state.drives[at];
            let Some(index) = self.controller.plumbing.index(output) else { continue };
            let output = &self.site.outputs[index];
            let blocked = if level == Percent::ZERO && output.motor.is_none() {
                let is_blind = !self.state.senses.stale.is_empty();
                self.release(index, if is_blind { Ending::StaleSensor } else { Ending::Completed });
                // What blocked it is remembered while it lasts, so that each cycle does not log it again.
                self.state.drives[at].blocked.as_ref().and_then(|_| self.barrier(index, role))
            } else {
                self.renew(index, level, role, end)
            };
            let before = std::mem::replace(&mut self.state.drives[at].blocked, blocked.clone());
            if let Some(why) = blocked {
                self.again_by(self.now + RETRY);
                if before.as_ref() != Some(&why) {
                    self.log(Skip::Blocked { output: output.id, name: output.name.clone(), why });
                }
            }
        }
    }

    fn barrier(&self, index: usize, role: Role) -> Option<Ending> {
        let (from, cause) = (self.now, self.cause(role));
        let lease = Lease { from, until: from + LEASE, level: Percent::FULL, cause, step: None };
        self.controller.kept_from_function(&(index, lease), role)
    }

    /// Returns why the output cannot be had.
    fn renew(&mut self, index: usize, level: Percent, role: Role, end: Option<Mono>) -> Option<Ending> {
        let (id, now, cause, plumbing) =
            (self.function.id, self.now, self.cause(role), &self.controller.plumbing);
        // A pump stops its lag before the valve's lease ends.
        let lag = plumbing.supply(index).map_or(Duration::ZERO, |pump| plumbing.timing(pump).lag);
        let mut until = end.unwrap_or(now + LEASE + lag);
        let barrier = self.barrier(index, role);
        let is_ticket =
            |lease: &mut Lease| lease.queued_since(now).is_some() && lease.role_for(id) == Some(role);
        let ticket = self.controller.outputs[index].leases.extract_if(.., is_ticket).next();
        if let Some(why) = barrier {
            self.release(index, why.clone());
            // It keeps its place in the queue, for a lease that lasts until it has decided anew.
            if matches!(&why, Ending::Held(hold) if self.controller.is_worth_waiting(index, hold)) {
                let since = ticket.and_then(|ticket| ticket.queued_since(now)).unwrap_or(now);
                let lease =
                    Lease { from: now, until: until.min(now + 2 * RETRY + lag), level, cause, step: None };
                self.controller.outputs[index].leases.push(lease.queued(since));
            }
            return Some(why);
        }
        let mut leases = self.controller.outputs[index].leases.iter_mut();
        match leases.find(|lease| lease.role_for(id).is_some_and(|role| role != Role::Action)) {
            Some(lease) => {
                if end.is_none() && lease.level == level && lease.until > until - LEASE / 2 {
                    until = lease.until;
                }
                (lease.until, lease.level, lease.cause) = (until, level, cause);
            }
            None => self
                .controller
                .book_where_allowed(vec![(index, Lease { from: now, until, level, cause, step: None })]),
        }
        if end.is_none() {
            self.again_by(until - lag - LEASE / 2);
        }
        None
    }
}

//! Vents and curtains. A lease holds a position, and strokes of a fixed length get the motor there.
//!
//! ```text
//! still ── both relays confirmed off for the pause ──► running ── time up, or no longer wanted ──┐
//!   ▲                                                                                            ▼
//!   └──────────────── confirmed off: the estimate moves on ───────────────────────────────── halting
//! ```
//!
//! The output's own `relay` is that of the latest direction, so runs, retries and timers work as for
//! any output. The other is `idle`, and is never told anything but "off".

use std::time::Duration;

use headgate_site::{Motor, Percent};
use serde::{Deserialize, Serialize};

use super::lease::Lease;
use super::precedence::Source;
use super::relay::{Agreement, CONFIRM_WITHIN, Relay};
use super::{Cause, Controller, Ending, Mono};

/// After a start, so that neither a crash loop nor `safe-off` moves anything.
const SETTLE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Direction {
    Opening,
    Closing,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct MotorStatus {
    /// Worked out from running time. `None` until it has been run to an end stop.
    pub estimated_position: Option<Percent>,
    pub wanted_position: Option<Percent>,
    pub moving: Option<Direction>,
    /// It stands where it is wanted.
    pub arrived: bool,
}

#[derive(Clone, Debug)]
pub(super) struct MotorState {
    settings: Motor,
    pub idle: Relay,
    pub direction: Direction,
    /// From 0 to 1, as it was before the stroke.
    position: Option<f64>,
    /// Where the last full stroke went. It counts as being there, so that an overshoot starts no hunting.
    reached: Option<Percent>,
    stroke: Option<Stroke>,
    /// When to go to the safe position.
    pub safe_due: Option<Mono>,
}

#[derive(Clone, Copy, Debug)]
struct Stroke {
    to: Percent,
    length: Duration,
    /// When the relay confirmed. Its time counts from then.
    began: Option<Mono>,
    complete: bool,
    /// A command failed, so nobody knows just how long it ran.
    doubtful: bool,
}

impl Direction {
    pub fn word(self) -> &'static str {
        match self {
            Self::Opening => "opening",
            Self::Closing => "closing",
        }
    }
}

fn is_end_stop(position: Percent) -> bool {
    position == Percent::ZERO || position == Percent::FULL
}

impl MotorState {
    pub fn new(settings: Motor, now: Mono) -> Self {
        Self {
            settings,
            idle: Relay::new(now),
            direction: Direction::Opening,
            position: None,
            reached: None,
            stroke: None,
            safe_due: Some(now + SETTLE),
        }
    }

    fn estimate(&self, at: Mono) -> Option<f64> {
        let began = self.stroke.and_then(|stroke| stroke.began);
        let moved = began.map_or(0.0, |began| at.since(began).div_duration_f64(self.settings.travel));
        let moved = if self.direction == Direction::Opening { moved } else { -moved };
        Some((self.position? + moved).clamp(0.0, 1.0))
    }

    fn is_at(&self, wanted: Percent) -> bool {
        self.stroke.is_none()
            && (self.reached == Some(wanted) || self.position.map(Percent::of_share) == Some(wanted))
    }

    /// From an unknown position, the first stroke is to the end stop nearer to `wanted`.
    fn plan(&self, wanted: Percent) -> (Direction, Stroke) {
        let (from, to) = match self.position {
            Some(position) => (position, wanted),
            None if wanted.share() > 0.5 => (0.0, Percent::FULL),
            None => (1.0, Percent::ZERO),
        };
        let overrun = if is_end_stop(to) { self.settings.overrun() } else { Duration::ZERO };
        let travel = self.settings.travel.as_millis() as f64;
        let length = Duration::from_millis((travel * (to.share() - from).abs()).round() as u64) + overrun;
        let direction = if to.share() > from { Direction::Opening } else { Direction::Closing };
        (direction, Stroke { to, length, began: None, complete: false, doubtful: false })
    }

    /// The search for an end stop goes on while the wanted position shifts, or it might never end.
    fn serves(&self, stroke: Stroke, wanted: Percent) -> bool {
        stroke.to == wanted || (self.position.is_none() && !is_end_stop(wanted))
    }

    /// Brings the estimate up to date with what the relays said. Returns whether a stroke has failed.
    fn follow(&mut self, relay: &Relay, now: Mono) -> bool {
        let sound = self.idle.is_known_off()
            && match self.stroke {
                None => relay.is_known_off(),
                Some(stroke) if stroke.began.is_some() && relay.is_told_on() => relay.is_confirmed(),
                Some(_) => !relay.is_overdue(now),
            };
        if !sound {
            (self.position, self.reached) = (None, None);
            return self.stroke.take().is_some();
        }
        let Some(stroke) = &mut self.stroke else { return false };
        stroke.began = stroke.began.or(relay.open_since());
        stroke.doubtful |= relay.fault.is_some();
        if let (Agreement::Confirmed(halted), false) = (relay.agreement, relay.is_told_on()) {
            self.position = match *stroke {
                Stroke { to, complete: true, .. } if is_end_stop(to) => Some(to.share()),
                Stroke { began: Some(_), doubtful: false, .. } => self.estimate(halted),
                _ => None,
            };
            self.reached = self.stroke.take().filter(|stroke| stroke.complete).map(|stroke| stroke.to);
        }
        false
    }

    pub fn status(&self, relay: &Relay, wanted: Option<Percent>, now: Mono) -> MotorStatus {
        MotorStatus {
            estimated_position: self.estimate(now).map(Percent::of_share),
            wanted_position: wanted,
            moving: relay.is_told_on().then_some(self.direction),
            arrived: wanted.is_some_and(|wanted| self.is_at(wanted)),
        }
    }
}

impl Controller {
    pub(super) fn review_motors(&mut self) {
        let now = self.now.mono;
        for &index in self.plumbing.clone().motors() {
            let state = &mut self.outputs[index];
            let Some(motor) = &mut state.motor else { continue };
            // A motor that has failed is not tried again and again, and a person's order never begins late.
            if motor.follow(&state.relay, now) {
                self.end_leases(index, &Ending::Unconfirmed, |lease| lease.from <= now);
            } else if state.relays().any(|relay| relay.is_overdue(now)) {
                self.end_leases(index, &Ending::Unconfirmed, Lease::is_by_hand);
            }
            self.seek_safe_position(index);
        }
    }

    fn seek_safe_position(&mut self, index: usize) {
        let now = self.now.mono;
        let state = &mut self.outputs[index];
        let is_ready = state.relays().all(Relay::is_known_off);
        let is_safe_move = |lease: &Lease| lease.source() == Source::SafePosition;
        let is_claimed = state.leases.iter().any(|lease| lease.from <= now && !is_safe_move(lease));
        let Some(motor) = &mut state.motor else { return };
        let Some(level) = motor.settings.safe_position else { return };
        if is_claimed || motor.is_at(level) {
            motor.safe_due = None;
            state.leases.retain(|lease| !is_safe_move(lease));
        } else if motor.safe_due.take_if(|due| self.timer.reached(*due) && is_ready).is_some() {
            let until = now + motor.settings.longest_move();
            let lease = Lease { from: now, until, level, cause: Cause::SafePosition, step: None };
            self.timer.wake_by(until);
            self.book_where_allowed(vec![(index, lease)]);
        }
    }

    pub(super) fn drive_motor(&mut self, index: usize) {
        match self.stroke_limit(index) {
            Some(limit) => self.hold_on(index, limit, Percent::FULL),
            None => self.hold_off(index),
        }
        self.hold_idle_off(index);
    }

    /// The limit for the device's timer if the motor is to run now. It may begin a stroke.
    fn stroke_limit(&mut self, index: usize) -> Option<Mono> {
        let now = self.now.mono;
        let state = &mut self.outputs[index];
        let wanted = state.wanted(now)?;
        let (relay, motor) = (&mut state.relay, state.motor.as_mut()?);
        if let Some(mut stroke) = motor.stroke {
            if !relay.is_told_on() || !motor.serves(stroke, wanted) {
                return None;
            }
            stroke.complete = stroke.began.is_some_and(|began| self.timer.reached(began + stroke.length));
            motor.stroke = Some(stroke);
            return (!stroke.complete).then(|| relay.switched_at + CONFIRM_WITHIN + stroke.length);
        }
        if self.button.is_awaited() {
            return None;
        }
        let still_since = relay.off_since()?.max(motor.idle.off_since()?);
        if motor.is_at(wanted) || !self.timer.reached(still_since + motor.settings.reverse_pause) {
            return None;
        }
        let (direction, stroke) = motor.plan(wanted);
        if std::mem::replace(&mut motor.direction, direction) != direction {
            std::mem::swap(relay, &mut motor.idle);
        }
        (motor.stroke, motor.reached) = (Some(stroke), None);
        Some(now + CONFIRM_WITHIN + stroke.length)
    }
}

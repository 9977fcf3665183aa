//! Bang-bang and PID.

use std::ops::RangeInclusive;

use headgate_site::{BangBang, MeasurementRef, OutputId, Pid, value_on};

use super::Turn;
use super::hold::{Drive, Pace};
use super::sense::Sensed;

/// The time over which the derivative is smoothed, since a sensor moves in steps.
const SMOOTHING_MINUTES: f64 = 1.0;

#[derive(Clone, Copy, Default)]
pub(super) struct Integral(f64);

impl Integral {
    /// Adds `step`, but only as far as the output can follow within `range`, and gives the output.
    pub fn advance(&mut self, step: f64, others: f64, range: RangeInclusive<f64>, limit: f64) -> f64 {
        let (least, most) = range.into_inner();
        let room = (least - others).min(self.0)..=(most - others).max(self.0);
        self.0 = (self.0 + step).clamp(*room.start(), *room.end()).clamp(least.max(-limit), most.min(limit));
        (others + self.0).clamp(least, most)
    }
}

#[derive(Clone, Copy, Default)]
pub(super) struct PidState {
    integral: Integral,
    smoothed: Option<f64>,
}

impl PidState {
    /// After an edit or a gap in the readings, which must give the derivative no kick.
    pub fn resumed(self) -> Self {
        Self { smoothed: None, ..self }
    }
}

impl Turn<'_> {
    /// With no value, it has done what there is to do.
    fn measure(
        &mut self,
        sensor: &MeasurementRef,
        max_age: Option<std::time::Duration>,
        pace: Pace,
    ) -> Option<f64> {
        let sensed = self.sense(sensor, max_age);
        self.review_senses();
        match sensed {
            Sensed::Value(value) => return Some(value),
            Sensed::Awaited => self.carry_on(pace),
            Sensed::Stale => self.fall_back(pace),
        }
        self.hold(None);
        None
    }

    /// From -1 to 1. Neither output comes on until the other is off.
    fn push(&mut self, [raise, lower]: [Option<OutputId>; 2], effort: f64, pace: Pace) {
        let (idle, working) = if effort > 0.0 { (lower, raise) } else { (raise, lower) };
        idle.into_iter().for_each(|output| self.want(output, 0.0, pace));
        let share = if idle.is_some_and(|output| self.is_on(output)) { 0.0 } else { effort.abs() };
        working.into_iter().for_each(|output| self.want(output, share, pace));
        self.hold(None);
    }

    pub(super) fn bang_bang(&mut self, own: &BangBang) {
        self.again_by(self.now + own.period);
        let pace = Pace::new(own.cycle, own.min_on, own.min_off);
        let Some(value) = self.measure(&own.sensor, own.max_age, pace) else { return };
        // One output works across the whole band. With two, each stops at the setpoint.
        let overshoot = if own.raise.and(own.lower).is_some() { 0.0 } else { own.hysteresis };
        let works = |output: Option<OutputId>, error: f64| {
            let was_working =
                output.and_then(|output| self.drive_of(output)).is_some_and(|drive| drive.share >= 1.0);
            output.is_some() && error > if was_working { -overshoot } else { own.hysteresis }
        };
        let error = own.setpoint - value;
        let effort = f64::from(i8::from(works(own.raise, error)) - i8::from(works(own.lower, -error)));
        self.state.why = vec![format!("It reads {value}, for {} ± {}.", own.setpoint, own.hysteresis)];
        self.push([own.raise, own.lower], effort, pace);
    }

    pub(super) fn pid(&mut self, own: &Pid) {
        self.again_by(self.now + own.period);
        let pace = Pace::new(own.cycle, own.min_on, own.min_off);
        let Some(value) = self.measure(&own.sensor, own.max_age, pace) else {
            self.state.pid = self.state.pid.resumed();
            return;
        };
        let scheduled = self.time_of_day(self.now).and_then(|time| value_on(&own.schedule, time));
        let setpoint = scheduled.unwrap_or(own.setpoint);
        let error = (setpoint - value) - (setpoint - value).clamp(-own.band, own.band);
        let minutes = self.elapsed().as_secs_f64() / 60.0;
        // An error that nothing is allowed to work on must not pile up.
        let working = if error > 0.0 { own.raise } else { own.lower };
        let is_blocked = working.and_then(|output| self.drive_of(output)).is_some_and(Drive::is_blocked);
        let state = &mut self.state.pid;
        let smoothed = state.smoothed.unwrap_or(value);
        let rate = (value - smoothed) / (SMOOTHING_MINUTES + minutes);
        state.smoothed = Some(smoothed + rate * minutes);
        let step = if is_blocked { 0.0 } else { own.i * error * minutes };
        let range = own.lower.map_or(0.0, |_| -100.0)..=own.raise.map_or(0.0, |_| 100.0);
        let limit = u8::from(own.integral_limit).into();
        let effort = state.integral.advance(step, own.p * error - own.d * rate, range, limit);
        self.state.why = vec![format!("It reads {value}, for {setpoint:.2}, and asks for {effort:.0}%.")];
        self.push([own.raise, own.lower], effort / 100.0, pace);
    }
}

//! The controller against a model of the physical world. Every test runs under the [`judge`], so
//! each of them also holds the promises.

mod farm;
mod function_judge;
mod judge;
mod motor_judge;
mod permits;
mod random;
mod rig;
mod sites;
mod water_judge;
mod witness;
mod world;

mod ages;
mod alarms;
mod button;
mod calendar;
mod clock;
mod edits;
mod flow;
mod functions;
mod irrigation;
mod levels;
mod meetings;
mod modes;
mod motors;
mod obedience;
mod orders;
mod properties;
mod pumps;
mod restart;
mod sequences;
mod trials;
mod year;

use std::time::Duration;

/// Milliseconds since the test began. No restart or clock step affects them.
type Ms = i64;

const SECOND: Ms = 1000;

fn ms(duration: Duration) -> Ms {
    duration.as_millis() as Ms
}

fn from_ms(ms: Ms) -> Duration {
    Duration::from_millis(ms.try_into().unwrap())
}

fn time(text: &str) -> Duration {
    headgate_site::duration::parse(text).unwrap()
}

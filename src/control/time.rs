//! The two clocks. Durations use the monotonic one; wall time only picks starts.

use std::ops::{Add, Sub};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

/// A point on the monotonic clock, in microseconds from any origin.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Mono(i64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Now {
    pub mono: Mono,
    pub wall: Timestamp,
}

impl Mono {
    /// As far from `to` as it was from `from`.
    pub(super) fn shifted(self, from: Mono, to: Mono) -> Mono {
        Mono(self.0.saturating_add(to.0.saturating_sub(from.0)))
    }

    /// Zero if `earlier` is in fact later.
    pub fn since(self, earlier: Mono) -> Duration {
        Duration::from_micros(u64::try_from(self.0.saturating_sub(earlier.0)).unwrap_or(0))
    }
}

/// Rounded up, so that a wake-up never comes before its wall time.
fn micros(duration: Duration) -> i64 {
    let whole = i64::try_from(duration.as_secs()).unwrap_or(i64::MAX).saturating_mul(1_000_000);
    whole.saturating_add(duration.subsec_nanos().div_ceil(1000).into())
}

impl Add<Duration> for Mono {
    type Output = Mono;

    fn add(self, duration: Duration) -> Mono {
        Mono(self.0.saturating_add(micros(duration)))
    }
}

impl Sub<Duration> for Mono {
    type Output = Mono;

    fn sub(self, duration: Duration) -> Mono {
        Mono(self.0.saturating_sub(micros(duration)))
    }
}

impl Now {
    /// What the wall clock shows at `mono`, if nobody sets it.
    pub fn wall_at(self, mono: Mono) -> Timestamp {
        let ahead = SignedDuration::from_micros(mono.0.saturating_sub(self.mono.0));
        self.wall.checked_add(ahead).unwrap_or(self.wall)
    }

    pub fn mono_at(self, wall: Timestamp) -> Mono {
        let ahead = wall.duration_since(self.wall);
        if ahead.is_negative() { self.mono - ahead.unsigned_abs() } else { self.mono + ahead.unsigned_abs() }
    }

    /// Whether the wall clock has been stepped, rather than slewed or read a little late.
    pub fn was_set_since(self, earlier: Now) -> bool {
        let elapsed = SignedDuration::from_micros(self.mono.0.saturating_sub(earlier.mono.0));
        self != earlier
            && (self.wall.duration_since(earlier.wall) - elapsed).abs() > SignedDuration::from_secs(1)
    }

    pub fn at(self, mono: Mono) -> Now {
        Now { mono, wall: self.wall_at(mono) }
    }
}

/// Every comparison with the present goes through here, so the next wake-up is always the earliest
/// moment at which some decision would come out differently.
#[derive(Clone, Debug)]
pub(super) struct Timer {
    now: Mono,
    wake: Option<Mono>,
}

impl Timer {
    pub fn new(now: Mono) -> Self {
        Self { now, wake: None }
    }

    pub fn reached(&mut self, at: Mono) -> bool {
        self.wake_by(at);
        at <= self.now
    }

    pub fn wake_by(&mut self, at: Mono) {
        if at > self.now {
            self.wake = Some(self.wake.map_or(at, |wake| wake.min(at)));
        }
    }

    pub fn wake(&self) -> Option<Mono> {
        self.wake
    }
}

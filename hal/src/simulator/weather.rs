//! The simulated sky: a function of local time alone.

use std::f64::consts::{PI, TAU};

const SUNRISE_HOUR: f64 = 6.0;
const DAYLIGHT_HOURS: f64 = 14.0;

pub(super) struct Weather {
    /// Local days since 1970, with their fraction.
    day: f64,
}

impl Weather {
    pub fn at(local_seconds: f64) -> Self {
        Self { day: local_seconds / 86_400.0 }
    }

    /// From 0 at night to 1 at noon under a clear sky.
    pub fn sunshine(&self) -> f64 {
        let through_day = (self.day.rem_euclid(1.0) * 24.0 - SUNRISE_HOUR) / DAYLIGHT_HOURS;
        (through_day.clamp(0.0, 1.0) * PI).sin() * self.clearness()
    }

    pub fn air_temperature(&self) -> f64 {
        let gusts = 0.3 * drift(self.day * 48.0, 3);
        self.mean_temperature() + (2.0 + 5.0 * self.clearness()) * self.wave(14.5) + gusts
    }

    pub fn air_humidity(&self) -> f64 {
        let warmth = self.air_temperature() - self.mean_temperature();
        82.0 - 18.0 * self.clearness() - 3.0 * warmth + drift(self.day * 24.0, 4)
    }

    /// Soil follows the air late, and less far.
    pub fn soil_temperature(&self) -> f64 {
        self.mean_temperature() - 2.0 + 2.5 * self.clearness() * self.wave(17.5)
    }

    /// In mm: showers, on dull days alone.
    pub fn rain_per_hour(&self) -> f64 {
        30.0 * (0.6 - self.clearness()).max(0.0) * drift(self.day * 8.0, 5).max(0.0)
    }

    fn clearness(&self) -> f64 {
        0.7 + 0.3 * drift(self.day, 1)
    }

    fn mean_temperature(&self) -> f64 {
        20.0 + 3.0 * drift(self.day / 2.0, 2)
    }

    fn wave(&self, peak_hour: f64) -> f64 {
        ((self.day - peak_hour / 24.0) * TAU).cos()
    }
}

/// Wanders smoothly between -1 and 1, with a new goal at each whole `x`.
fn drift(x: f64, series: u64) -> f64 {
    let goal = |x: f64| scatter((x as i64).cast_unsigned() ^ (series << 56));
    let blend = (1.0 - (x.rem_euclid(1.0) * PI).cos()) / 2.0;
    goal(x.floor()) * (1.0 - blend) + goal(x.floor() + 1.0) * blend
}

/// A number between -1 and 1 that looks random and depends on `seed` alone.
pub(super) fn scatter(seed: u64) -> f64 {
    fastrand::Rng::with_seed(seed).f64() * 2.0 - 1.0
}

//! What readings add up to over time: light, warmth, a flow, a counter. A gap adds nothing, and is told.

use std::ops::Range;
use std::time::Duration;

use headgate_site::DAY;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    /// Since 1970.
    pub second: i64,
    pub value: f64,
}

/// The sum over the time that readings cover.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Accumulated {
    /// `None` if they cover none of it.
    pub amount: Option<f64>,
    /// From 0 to 1.
    pub coverage: f64,
}

/// Degrees Celsius. Warmth counts from `base` up to `upper`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct GrowthRange {
    pub base: f64,
    pub upper: Option<f64>,
}

/// Readings in the order of time, joined by straight lines unless they are over `longest_gap` apart.
#[derive(Clone, Copy)]
pub struct Curve<'a> {
    pub samples: &'a [Sample],
    pub longest_gap: Duration,
}

impl Accumulated {
    pub fn times(self, factor: f64) -> Self {
        Self { amount: self.amount.map(|amount| amount * factor), ..self }
    }
}

impl Curve<'_> {
    /// Of `rate(value)`, in its unit times seconds.
    pub fn integral(self, period: Range<i64>, rate: impl Fn(f64) -> f64) -> Accumulated {
        let first = self.samples.partition_point(|sample| sample.second <= period.start).saturating_sub(1);
        let (mut sum, mut covered) = (0.0, 0);
        for pair in self.samples[first..].windows(2).take_while(|pair| pair[0].second < period.end) {
            let (earlier, later) = (pair[0], pair[1]);
            let (from, to) = (earlier.second.max(period.start), later.second.min(period.end));
            let apart = later.second - earlier.second;
            if from < to && apart.unsigned_abs() <= self.longest_gap.as_secs() {
                let slope = (later.value - earlier.value) / apart as f64;
                let rate_at = |second: i64| rate(earlier.value + slope * (second - earlier.second) as f64);
                sum += (rate_at(from) + rate_at(to)) / 2.0 * (to - from) as f64;
                covered += to - from;
            }
        }
        Accumulated { amount: (covered > 0).then_some(sum), coverage: share(covered, &period) }
    }

    /// In mol/m²; over one day, the daily light integral. `photons` turns a reading into µmol/m²/s.
    pub fn light_integral(self, period: Range<i64>, photons: f64) -> Accumulated {
        // Sensors read a little under zero in the dark.
        self.integral(period, |light| light.max(0.0)).times(photons / 1e6)
    }

    /// In °C·d, from the whole course of the temperature and not just from its extremes.
    pub fn degree_days(self, period: Range<i64>, GrowthRange { base, upper }: GrowthRange) -> Accumulated {
        let warmth = |celsius: f64| (celsius.min(upper.unwrap_or(f64::MAX)) - base).max(0.0);
        self.integral(period, warmth).times(1.0 / DAY.as_secs_f64())
    }
}

fn share(seconds: i64, period: &Range<i64>) -> f64 {
    (seconds as f64 / (period.end - period.start).max(1) as f64).min(1.0)
}

/// From a unit of light to µmol/m²/s of PAR. Only the first is exact; the others hold for daylight.
pub fn photons_per(unit: &str) -> Option<f64> {
    let plain: String = unit.to_lowercase().replace(['µ', 'μ'], "u").replace('²', "2");
    match plain.replace(|c: char| !c.is_ascii_alphanumeric(), "").as_str() {
        "umolm2s" | "umolm2s1" | "umolms" | "umolsm2" => Some(1.0),
        // 45 % of sunlight is PAR, at 4.57 µmol a joule.
        "wm2" => Some(0.45 * 4.57),
        "lx" | "lux" => Some(1.0 / 54.0),
        "klx" | "klux" => Some(1000.0 / 54.0),
        _ => None,
    }
}

/// Whether a counter that goes from one value to the other has begun again at zero.
pub fn is_reset(from: f64, to: f64) -> bool {
    to < from / 2.0
}

/// How far a counter rose from its first reading to its last, and how often it began again. It counts
/// through gaps. What it counted between its last reading and a reset is lost.
pub fn counted(samples: &[Sample], period: Range<i64>) -> (Accumulated, u32) {
    let (mut sum, mut resets) = (0.0, 0);
    let mut runs = samples.chunk_by(|a, b| a.value == b.value).map(|run| run[0].value).peekable();
    let mut level = runs.next().unwrap_or_default();
    while let Some(value) = runs.next() {
        if !is_reset(level, value) {
            sum += (value - level).max(0.0);
        } else if runs.peek().is_some_and(|next| *next >= level) {
            // Some meters say zero while they boot, and then go on from where they were.
            continue;
        } else {
            (sum, resets) = (sum + value.max(0.0), resets + 1);
        }
        level = value;
    }
    let covered = samples.first().zip(samples.last()).map_or(0, |(first, last)| last.second - first.second);
    (Accumulated { amount: (covered > 0).then_some(sum), coverage: share(covered, &period) }, resets)
}

#[cfg(test)]
mod tests {
    use std::f64::consts::PI;

    use super::*;

    const ONE_DAY: Range<i64> = 0..86_400;

    fn sampled(seconds: impl Iterator<Item = i64>, value: impl Fn(f64) -> f64) -> Vec<Sample> {
        seconds.map(|second| Sample { second, value: value(second as f64 / 3600.0) }).collect()
    }

    fn curve(samples: &[Sample]) -> Curve<'_> {
        Curve { samples, longest_gap: Duration::from_mins(15) }
    }

    #[test]
    fn light_is_weighted_by_time_and_not_by_readings() {
        let sun = |hour: f64| 1000.0 * (((hour - 6.0) / 12.0).clamp(0.0, 1.0) * PI).sin();
        let crowded_at_noon =
            (0..=86_400).filter(|second| second % 600 == 0 || (40_000..46_000).contains(second));
        let light = curve(&sampled(crowded_at_noon, sun)).light_integral(ONE_DAY, 1.0);
        let exact = 1000.0 * 43_200.0 * 2.0 / PI / 1e6;
        assert!((light.amount.unwrap() - exact).abs() < 0.01 && light.coverage == 1.0, "{light:?}");
    }

    #[test]
    fn a_gap_is_neither_bridged_nor_zero() {
        let samples =
            sampled((0..=21_600).chain(64_800..=86_400).filter(|second| second % 60 == 0), |_| 500.0);
        let light = curve(&samples).light_integral(ONE_DAY, 1.0);
        assert!((light.amount.unwrap() - 21.6).abs() < 1e-9 && light.coverage == 0.5, "{light:?}");
        assert_eq!(curve(&samples).light_integral(30_000..40_000, 1.0).amount, None);
        assert_eq!(curve(&[]).light_integral(ONE_DAY, 1.0).amount, None);
    }

    #[test]
    fn degree_days_count_only_between_the_thresholds() {
        // It rises steadily from 0 to 40 °C.
        let samples = sampled((0..=86_400).step_by(600), |hour| hour / 24.0 * 40.0);
        for (upper, expected) in [(None, 11.25), (Some(30.0), 10.0)] {
            let warmth = curve(&samples).degree_days(ONE_DAY, GrowthRange { base: 10.0, upper });
            assert!((warmth.amount.unwrap() - expected).abs() < 1e-6, "{warmth:?}");
        }
    }

    #[test]
    fn a_counter_is_followed_through_resets_and_false_zeros() {
        for (values, expected) in [
            (&[100.0, 105.0, 2.0, 6.0][..], (Some(11.0), 1)),
            (&[100.0, 0.0, 0.0, 101.0], (Some(1.0), 0)),
            (&[100.0, 99.0, 103.0], (Some(4.0), 0)),
            (&[100.0, 100.0], (Some(0.0), 0)),
            (&[100.0], (None, 0)),
        ] {
            let samples: Vec<_> =
                (0..).zip(values).map(|(second, &value)| Sample { second, value }).collect();
            let (risen, resets) = counted(&samples, ONE_DAY);
            assert_eq!((risen.amount, resets), expected, "{values:?}");
        }
    }

    #[test]
    fn units_of_light_are_known_however_they_are_written() {
        for unit in ["µmol/m²/s", "umol m-2 s-1", "μmol·m⁻²·s⁻¹", "umol/s/m2"] {
            assert_eq!(photons_per(unit), Some(1.0), "{unit}");
        }
        assert_eq!((photons_per("W"), photons_per("Lux")), (None, Some(1.0 / 54.0)));
    }
}

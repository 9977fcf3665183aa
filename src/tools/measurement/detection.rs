//! Finding what looks wrong in one series.

use std::time::Duration;

use headgate_agronomy::accumulation::Sample;
use headgate_site::Site;
use headgate_site::duration::format;
use serde::Serialize;

use super::filter::is_in_soil;
use super::scope::Channel;

/// Fewer equal readings are no sign of anything.
const FEWEST_STUCK: usize = 10;
/// Readings that are further apart may differ by any amount.
const JUMP_WITHIN_SECONDS: i64 = 15 * 60;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum AnomalyKind {
    NoReading,
    OutOfRange,
    Stuck,
    Jump,
    Gap,
}

pub(super) struct Finding {
    pub kind: AnomalyKind,
    /// Of the latest case.
    pub second: i64,
    pub detail: String,
}

/// What is expected of a series.
#[derive(Clone)]
pub(super) struct Norms {
    unit: String,
    longest_gap: Duration,
    /// The tightest thresholds of its alarms.
    limits: (f64, f64),
    stuck_after: Option<Duration>,
    /// A value from here on may rightly stay, as saturated air's does.
    ceiling: f64,
    /// The largest believable fall and rise from one reading to the next.
    steps: (f64, f64),
}

impl Norms {
    pub fn of(site: &Site, channel: Channel) -> Self {
        const ANY: f64 = f64::MAX;
        let Channel { input, measurement } = channel;
        let hours = if is_in_soil(site.measurements(input)) { 20 } else { 6 };
        let (varies, steps) = match (measurement.name.as_str(), measurement.unit.as_str()) {
            ("temperature", "°C") => (true, (8.0, 8.0)),
            ("humidity", "%") => (true, (30.0, 30.0)),
            ("co2", "ppm") => (true, (1000.0, 1000.0)),
            // Watering raises it at any speed.
            ("volumetric_water_content", "%") => (true, (15.0, ANY)),
            ("ph", _) => (false, (1.5, 1.5)),
            _ => (false, (ANY, ANY)),
        };
        let reading = channel.reference();
        let limits = site.alarms.iter().filter(|rule| rule.reading == reading).fold(
            (-ANY, ANY),
            |(low, high), rule| {
                (rule.below.map_or(low, |own| own.max(low)), rule.above.map_or(high, |own| own.min(high)))
            },
        );
        Self {
            unit: measurement.unit.clone(),
            longest_gap: channel.longest_gap(),
            limits,
            stuck_after: varies.then_some(Duration::from_hours(hours)),
            ceiling: if measurement.name == "humidity" { 99.0 } else { ANY },
            steps,
        }
    }

    /// At most one finding of each kind.
    pub fn judge(&self, samples: &[Sample]) -> Vec<Finding> {
        [self.out_of_range(samples), self.stuck(samples), self.jumps(samples), self.gaps(samples)]
            .into_iter()
            .flatten()
            .collect()
    }

    fn out_of_range(&self, samples: &[Sample]) -> Option<Finding> {
        let (low, high) = self.limits;
        let excess = |sample: &Sample| (low - sample.value).max(sample.value - high);
        let beyond: Vec<_> = samples.iter().filter(|sample| excess(sample) > 0.0).collect();
        let worst = beyond.iter().max_by(|a, b| excess(a).total_cmp(&excess(b)))?.value;
        let (limit, unit) = (if worst < low { low } else { high }, &self.unit);
        let detail = format!(
            "reached {worst} {unit}, past its alarm's {limit} {unit}; {} readings were outside",
            beyond.len()
        );
        Some(Finding { kind: AnomalyKind::OutOfRange, second: beyond.last()?.second, detail })
    }

    fn stuck(&self, samples: &[Sample]) -> Option<Finding> {
        let is_same = |a: &Sample, b: &Sample| a.value == b.value && !self.is_gap(a, b);
        let run = samples.chunk_by(is_same).next_back()?;
        let (first, length) = (run.first()?, apart(run.first()?, run.last()?));
        (length >= self.stuck_after? && run.len() >= FEWEST_STUCK && first.value < self.ceiling).then(|| {
            Finding {
                kind: AnomalyKind::Stuck,
                second: first.second,
                detail: format!("has read exactly {} {} for {}", first.value, self.unit, format(length)),
            }
        })
    }

    fn jumps(&self, samples: &[Sample]) -> Option<Finding> {
        let is_jump = |pair: &&[Sample]| {
            let rise = pair[1].value - pair[0].value;
            (-rise > self.steps.0 || rise > self.steps.1)
                && pair[1].second - pair[0].second <= JUMP_WITHIN_SECONDS
        };
        let (earlier, pair) = samples.windows(2).filter(is_jump).enumerate().last()?;
        let (from, to, time) = (pair[0].value, pair[1].value, format(apart(&pair[0], &pair[1])));
        let detail = format!("went from {from} to {to} {} in {time}{}", self.unit, and_earlier(earlier));
        Some(Finding { kind: AnomalyKind::Jump, second: pair[1].second, detail })
    }

    fn gaps(&self, samples: &[Sample]) -> Option<Finding> {
        let (earlier, pair) =
            samples.windows(2).filter(|pair| self.is_gap(&pair[0], &pair[1])).enumerate().last()?;
        let detail =
            format!("gave no reading for {}{}", format(apart(&pair[0], &pair[1])), and_earlier(earlier));
        Some(Finding { kind: AnomalyKind::Gap, second: pair[0].second, detail })
    }

    fn is_gap(&self, earlier: &Sample, later: &Sample) -> bool {
        later.second.abs_diff(earlier.second) > self.longest_gap.as_secs()
    }
}

fn apart(earlier: &Sample, later: &Sample) -> Duration {
    Duration::from_secs(later.second.abs_diff(earlier.second))
}

fn and_earlier(cases: usize) -> String {
    if cases == 0 { String::new() } else { format!(", the latest of {} such cases", cases + 1) }
}

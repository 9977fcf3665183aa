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
        // One plain loop, since this sees every sample and the crate is built for size.
        let (mut beyond, mut jumps, mut gaps) = (Cases::default(), Cases::default(), Cases::default());
        let ((low, high), mut worst, mut unchanged_from, mut place) = (self.limits, (0.0, 0.0), 0, 0);
        let longest_gap = self.longest_gap.as_secs() as i64;
        while place < samples.len() {
            let Sample { second, value } = samples[place];
            if value < low || value > high {
                beyond.add(place);
                let excess = (low - value).max(value - high);
                worst = if excess >= worst.0 { (excess, value) } else { worst };
            }
            if place > 0 {
                let (rise, later_by) = (value - samples[place - 1].value, second - samples[place - 1].second);
                if (-rise > self.steps.0 || rise > self.steps.1) && later_by <= JUMP_WITHIN_SECONDS {
                    jumps.add(place);
                }
                if later_by > longest_gap {
                    gaps.add(place);
                }
                unchanged_from = if rise == 0.0 && later_by <= longest_gap { unchanged_from } else { place };
            }
            place += 1;
        }
        let findings = [
            beyond.latest.map(|place| self.out_of_range(&samples[place], worst.1, beyond.count)),
            self.stuck(&samples[unchanged_from..]),
            jumps.latest.map(|place| self.jump(&samples[place - 1], &samples[place], jumps.count)),
            gaps.latest.map(|place| gap(&samples[place - 1], &samples[place], gaps.count)),
        ];
        findings.into_iter().flatten().collect()
    }

    fn out_of_range(&self, latest: &Sample, worst: f64, cases: usize) -> Finding {
        let (low, high) = self.limits;
        let (limit, unit) = (if worst < low { low } else { high }, &self.unit);
        let detail =
            format!("reached {worst} {unit}, past its alarm's {limit} {unit}; {cases} readings were outside");
        Finding { kind: AnomalyKind::OutOfRange, second: latest.second, detail }
    }

    /// `run` is the last readings, as far as they are the same.
    fn stuck(&self, run: &[Sample]) -> Option<Finding> {
        let (first, length) = (run.first()?, apart(run.first()?, run.last()?));
        (length >= self.stuck_after? && run.len() >= FEWEST_STUCK && first.value < self.ceiling).then(|| {
            Finding {
                kind: AnomalyKind::Stuck,
                second: first.second,
                detail: format!("has read exactly {} {} for {}", first.value, self.unit, format(length)),
            }
        })
    }

    fn jump(&self, earlier: &Sample, later: &Sample, cases: usize) -> Finding {
        let (from, to, time) = (earlier.value, later.value, format(apart(earlier, later)));
        let detail = format!("went from {from} to {to} {} in {time}{}", self.unit, latest_of(cases));
        Finding { kind: AnomalyKind::Jump, second: later.second, detail }
    }
}

/// The samples at which something is wrong.
#[derive(Default)]
struct Cases {
    count: usize,
    latest: Option<usize>,
}

impl Cases {
    fn add(&mut self, place: usize) {
        *self = Self { count: self.count + 1, latest: Some(place) };
    }
}

fn gap(earlier: &Sample, later: &Sample, cases: usize) -> Finding {
    let detail = format!("gave no reading for {}{}", format(apart(earlier, later)), latest_of(cases));
    Finding { kind: AnomalyKind::Gap, second: earlier.second, detail }
}

fn apart(earlier: &Sample, later: &Sample) -> Duration {
    Duration::from_secs(later.second.abs_diff(earlier.second))
}

fn latest_of(cases: usize) -> String {
    if cases == 1 { String::new() } else { format!(", the latest of {cases} such cases") }
}

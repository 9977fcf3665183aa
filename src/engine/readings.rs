//! The latest sample of each input, with its age and quality.

use std::collections::HashMap;
use std::time::Duration;

use headgate_hal::{Fault, Measurement};
use jiff::Timestamp;
use parking_lot::RwLock;
use serde::{Deserialize, Serialize};

use crate::control::{Mono, Now};
use crate::site::{Input, InputId, Site};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Quality {
    Good,
    /// Older than the input's maximum age.
    Stale,
    /// The latest attempt failed.
    Fault,
    /// There has been no attempt yet.
    Unknown,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reading<'a> {
    pub measurement: &'a Measurement,
    pub quality: Quality,
    /// Set only while the quality is good: an error never becomes the last value.
    pub value: Option<f64>,
    /// The time and age of the latest attempt.
    pub taken: Option<(Timestamp, Duration)>,
    pub fault: Option<Fault>,
}

struct Sample {
    at: Now,
    values: Vec<Result<f64, Fault>>,
}

#[derive(Default)]
pub(super) struct Readings(RwLock<HashMap<InputId, Sample>>);

impl Readings {
    pub fn put(&self, input: InputId, at: Now, values: Vec<Result<f64, Fault>>) {
        self.0.write().insert(input, Sample { at, values });
    }

    /// Forgets what came from hardware that an input no longer names.
    pub fn follow_edits(&self, old: &Site, new: &Site) {
        let source =
            |site: &Site, id| site.sensor(site.input(id)?).map(|sensor| (sensor.profile, sensor.address));
        let moved: Vec<_> = old
            .inputs
            .iter()
            .map(|input| input.id)
            .filter(|&id| source(old, id) != source(new, id))
            .collect();
        self.0.write().retain(|id, _| !moved.contains(id));
    }

    pub fn of<'a>(&self, site: &'a Site, input: &Input, now: Mono) -> Vec<Reading<'a>> {
        let measurements = site.measurements(input);
        let samples = self.0.read();
        let sample = samples.get(&input.id);
        let taken = sample.map(|sample| (sample.at.wall, now.since(sample.at.mono)));
        let stale = taken.is_some_and(|(_, age)| age > input.max_age());
        let reading = |(index, measurement)| {
            let (quality, value, fault) = match sample.and_then(|sample| sample.values.get::<usize>(index)) {
                None => (Quality::Unknown, None, None),
                Some(Err(fault)) => (Quality::Fault, None, Some(fault.clone())),
                Some(Ok(_)) if stale => (Quality::Stale, None, None),
                Some(Ok(value)) => (Quality::Good, Some(*value), None),
            };
            Reading { measurement, quality, value, taken, fault }
        };
        measurements.iter().enumerate().map(reading).collect()
    }
}

//! The latest sample of each input, with its age and quality.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use headgate_hal::{Fault, Measurement, Profile};
use headgate_site::{Input, InputId, MeasurementRef, Site};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::time::Timer;
use super::{Controller, Mono, Now};

/// Copies of a controller share their samples, and a new sample copies only its own page of them.
const PAGE: usize = 32;

#[derive(Clone, Debug, PartialEq)]
pub struct Sample {
    pub input: InputId,
    /// One value or fault for each of the input's measurements, in their order.
    pub values: Vec<Result<f64, Fault>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Quality {
    Good,
    /// It has reached the input's maximum age.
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

/// A device may send its measurements apart, so each has its own age.
struct Taken {
    values: Vec<Option<(Now, Result<f64, Fault>)>>,
    /// Of the last sample that was fit for use.
    sound_at: Mono,
    is_sound: bool,
}

pub(super) struct Soundness {
    pub input: InputId,
    /// When it will have gone for its maximum age with no sample that is fit for use.
    pub sound_until: Mono,
    pub is_failing: bool,
}

impl Taken {
    fn stale_at(&self, source: &Source) -> impl Iterator<Item = Mono> {
        self.values.iter().flatten().map(|(at, _)| at.mono + source.max_age)
    }
}

struct Source {
    /// In `site.inputs`.
    index: usize,
    profile: Arc<Profile>,
    max_age: Duration,
    added: Mono,
}

#[derive(Clone)]
pub(super) struct Readings {
    sources: Arc<HashMap<InputId, Source>>,
    pages: Vec<Arc<[Option<Arc<Taken>>; PAGE]>>,
    /// No sample turns stale before this.
    next_stale: Option<Mono>,
}

impl Readings {
    pub fn new(site: &Site, now: Mono) -> Self {
        Self::added_at(site, |_| now)
    }

    fn added_at(site: &Site, added: impl Fn(&Input) -> Mono) -> Self {
        let source = |(index, input): (usize, &Input)| {
            let profile = site.profile(&input.board)?.clone();
            Some((input.id, Source { index, profile, max_age: input.max_age(), added: added(input) }))
        };
        Self {
            sources: Arc::new(site.inputs.iter().enumerate().filter_map(source).collect()),
            pages: vec![Arc::default(); site.inputs.len().div_ceil(PAGE)],
            next_stale: None,
        }
    }

    pub fn take(&mut self, Sample { input, values }: Sample, is_sound: bool, at: Now) {
        let Some(source) = self.sources.get(&input) else { return };
        let sound_at = if is_sound { at.mono } else { self.sound_at(source) };
        let value = |(position, value): (usize, _)| match value {
            Err(Fault::Absent) => self.latest(input)?.1.values.get(position)?.clone(),
            value => Some((at, value)),
        };
        let values = values.into_iter().enumerate().map(value).collect();
        self.put(input, Arc::new(Taken { values, sound_at, is_sound }));
    }

    pub fn soundness(&self) -> impl Iterator<Item = Soundness> {
        self.sources.iter().map(|(&input, source)| Soundness {
            input,
            sound_until: self.sound_at(source) + source.max_age,
            is_failing: self.slot(source).is_some_and(|taken| !taken.is_sound),
        })
    }

    /// Forgets what came from hardware that an input no longer names.
    pub fn follow_edits(&mut self, old: &Site, new: &Site, now: Mono) {
        let hardware =
            |site: &Site, input: &Input| site.sensor(input).map(|sensor| (sensor.profile, sensor.address));
        let kept = |input: &Input| {
            let source = self.sources.get(&input.id)?;
            (hardware(old, &old.inputs[source.index]) == hardware(new, input)).then_some((input.id, source))
        };
        let kept: HashMap<_, _> = new.inputs.iter().filter_map(kept).collect();
        let mut next = Self::added_at(new, |input| kept.get(&input.id).map_or(now, |source| source.added));
        for (input, source) in kept {
            self.slot(source).into_iter().for_each(|taken| next.put(input, taken.clone()));
        }
        *self = next;
    }

    /// Asks for a tick at the moment when the next sample turns stale.
    pub fn watch_ages(&mut self, timer: &mut Timer) {
        if self.next_stale.is_some_and(|at| timer.reached(at)) {
            let latest = self.sources.keys().filter_map(|&input| self.latest(input));
            let stale_at = latest.flat_map(|(source, taken)| taken.stale_at(source));
            self.next_stale = stale_at.filter(|&at| !timer.reached(at)).min();
        }
    }

    fn put(&mut self, input: InputId, taken: Arc<Taken>) {
        let Some(source) = self.sources.get(&input) else { return };
        self.next_stale = taken.stale_at(source).chain(self.next_stale).min();
        Arc::make_mut(&mut self.pages[source.index / PAGE])[source.index % PAGE] = Some(taken);
    }

    fn latest(&self, input: InputId) -> Option<(&Source, &Arc<Taken>)> {
        let source = self.sources.get(&input)?;
        Some((source, self.slot(source)?))
    }

    fn slot(&self, source: &Source) -> Option<&Arc<Taken>> {
        self.pages[source.index / PAGE][source.index % PAGE].as_ref()
    }

    fn sound_at(&self, source: &Source) -> Mono {
        self.slot(source).map_or(source.added, |taken| taken.sound_at)
    }

    fn read<'a>(
        &self,
        input: InputId,
        position: usize,
        measurement: &'a Measurement,
        now: Mono,
    ) -> Reading<'a> {
        let latest = self
            .latest(input)
            .and_then(|(source, taken)| Some((source, taken.values.get(position)?.as_ref()?)));
        let stale = latest.is_some_and(|(source, (at, _))| now.since(at.mono) >= source.max_age);
        let (quality, value, fault) = match latest.map(|(_, (_, value))| value) {
            None => (Quality::Unknown, None, None),
            Some(Err(fault)) => (Quality::Fault, None, Some(fault.clone())),
            Some(Ok(_)) if stale => (Quality::Stale, None, None),
            Some(Ok(value)) => (Quality::Good, Some(*value), None),
        };
        let taken = latest.map(|(_, (at, _))| (at.wall, now.since(at.mono)));
        Reading { measurement, quality, value, taken, fault }
    }
}

impl Controller {
    /// Empty for an input that the site does not have. Unlike the site, this needs no search.
    pub fn measurements(&self, input: InputId) -> &[Measurement] {
        self.readings.sources.get(&input).map_or(&[], |source| &source.profile.measurements)
    }

    /// One for each of `measurements`, which are the input's own.
    pub fn readings<'a>(
        &self,
        input: InputId,
        measurements: &'a [Measurement],
        now: Mono,
    ) -> impl Iterator<Item = Reading<'a>> {
        let read = move |(position, measurement)| self.readings.read(input, position, measurement, now);
        measurements.iter().enumerate().map(read)
    }

    /// `None` if the site has no such measurement.
    pub fn reading(&self, of: &MeasurementRef, now: Mono) -> Option<Reading<'_>> {
        let mut measurements = self.measurements(of.input).iter().enumerate();
        let (position, measurement) = measurements.find(|(_, own)| own.name == of.measurement)?;
        Some(self.readings.read(of.input, position, measurement, now))
    }

    /// For a rule with a maximum age of its own: the latest value and when it came, unless the latest
    /// attempt failed, and the input's maximum age.
    pub(super) fn last_value(&self, of: &MeasurementRef) -> (Option<(f64, Mono)>, Duration) {
        let position = self.measurements(of.input).iter().position(|own| own.name == of.measurement);
        let latest =
            self.readings.latest(of.input).and_then(|(_, taken)| taken.values.get(position?)?.as_ref());
        let max_age = self.readings.sources.get(&of.input).map(|source| source.max_age);
        (latest.and_then(|(at, value)| Some((*value.as_ref().ok()?, at.mono))), max_age.unwrap_or_default())
    }

    /// As of the latest event, and only while it is good. A tick comes when it turns stale.
    pub fn value(&self, of: &MeasurementRef) -> Option<f64> {
        self.reading(of, self.now.mono)?.value
    }
}

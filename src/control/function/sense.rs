//! Readings as a function takes them: by its own maximum age.

use std::time::Duration;

use headgate_site::MeasurementRef;

use super::{Skip, Turn};
use crate::{AlarmKind, Mono};

/// The longest that a function waits for a first reading, or for the next after a failed one.
pub(super) const PATIENCE: Duration = Duration::from_mins(2);

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Sensed {
    Value(f64),
    /// No value to decide by, but too soon to give up on the sensor.
    Awaited,
    Stale,
}

#[derive(Clone, Default)]
pub(super) struct Senses {
    /// For each sensor: when it will be given up on, if no good reading comes first.
    deadlines: Vec<(MeasurementRef, Mono)>,
    found_stale: Vec<MeasurementRef>,
    pub stale: Vec<MeasurementRef>,
}

impl Sensed {
    pub fn value(self) -> Option<f64> {
        match self {
            Self::Value(value) => Some(value),
            _ => None,
        }
    }
}

impl Turn<'_> {
    pub(super) fn sense(&mut self, of: &MeasurementRef, max_age: Option<Duration>) -> Sensed {
        let (latest, own_age) = self.controller.last_value(of);
        let (max_age, now) = (max_age.unwrap_or(own_age), self.now);
        let deadlines = &mut self.state.senses.deadlines;
        let known =
            deadlines.iter().position(|(sensor, _)| sensor == of).map(|at| deadlines.swap_remove(at).1);
        let deadline = match latest {
            Some((_, taken)) => taken + max_age,
            None => known.unwrap_or(now + max_age).min(now + PATIENCE),
        };
        deadlines.push((of.clone(), deadline));
        self.again_by(deadline);
        if deadline > now {
            return latest.map_or(Sensed::Awaited, |(value, _)| Sensed::Value(value));
        }
        if !self.state.senses.found_stale.contains(of) {
            self.state.senses.found_stale.push(of.clone());
        }
        Sensed::Stale
    }

    /// Once in a turn, after its sensors have been read. Returns whether one has just turned stale, with none before.
    pub(super) fn review_senses(&mut self) -> bool {
        let stale = std::mem::take(&mut self.state.senses.found_stale);
        let before = std::mem::replace(&mut self.state.senses.stale, stale.clone());
        if stale == before {
            return false;
        }
        let kind = AlarmKind::StaleSensor(self.function.id);
        if stale.is_empty() {
            self.controller.set_condition(kind, None);
        } else if stale.iter().any(|sensor| !before.contains(sensor)) {
            let why = Skip::StaleSensor {
                sensors: stale.iter().map(|of| self.site.measurement_name(of)).collect(),
            };
            let severity = self.controller.severity_without(|input| stale.iter().any(|of| of.input == input));
            self.controller.announce(kind, format!("{} {why}.", self.function.name), severity, false);
            self.log(why);
        }
        before.is_empty()
    }
}

impl super::Functions {
    /// Whether a function's own alarm already tells of this input.
    pub fn have_lost(&self, input: headgate_site::InputId) -> bool {
        self.states.iter().flat_map(|state| &state.senses.stale).any(|of| of.input == input)
    }
}

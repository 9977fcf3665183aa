//! Adding up the weather, and the skips for rain and wet soil.

use std::sync::Arc;
use std::time::Duration;

use headgate_site::{InputId, MeasurementRef, Quantity, RainSkip, Sequence};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{WaterEvent, Wetness};
use crate::orders::Booking;
use crate::{Controller, Ending};

/// Sums are saved this often, to spare the card.
const SAVE_EVERY: Duration = Duration::from_mins(10);
const SHOWER: Duration = Duration::from_hours(1);

/// The rain of an hour at most.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Shower {
    gauge: MeasurementRef,
    began: Timestamp,
    latest: Timestamp,
    mm: f64,
}

impl Controller {
    pub(super) fn follow_weather(&mut self, input: InputId) {
        let (plumbing, now) = (self.plumbing.clone(), self.now.mono);
        for sensor in plumbing.pipework.weather.iter().filter(|sensor| sensor.input == input) {
            let Some(value) = self.value(sensor) else { continue };
            let Some((source, measurement)) = self.site.measurement(sensor) else { continue };
            let (max_age, unit) = (source.max_age(), measurement.unit.clone());
            let previous = Arc::make_mut(&mut self.irrigation.previous).insert(sensor.clone(), (now, value));
            let Some((read_at, before)) = previous else { continue };
            match Quantity::Rain.factor(&unit) {
                // A total that has gone down was reset.
                Some(factor) if value > before => self.add_rain(sensor, (value - before) * factor),
                None if now.since(read_at) <= max_age => {
                    self.add_sunlight(sensor, before, &unit, now.since(read_at));
                    self.add_to_day(sensor, before, &unit, now.since(read_at));
                }
                _ => continue,
            }
            if self.irrigation.saved_at.is_none_or(|at| now >= at + SAVE_EVERY) {
                (self.irrigation.saved_at, self.memory_changed) = (Some(now), true);
            }
        }
    }

    fn add_rain(&mut self, gauge: &MeasurementRef, mm: f64) {
        let now = self.now.wall;
        let age = |at: Timestamp| now.duration_since(at).unsigned_abs();
        let showers = &mut self.ledger().rain;
        showers.retain(|shower| age(shower.latest) <= RainSkip::LONGEST_MEMORY);
        match showers.iter_mut().find(|shower| shower.gauge == *gauge && age(shower.began) < SHOWER) {
            Some(shower) => (shower.mm, shower.latest) = (shower.mm + mm, now),
            None => showers.push(Shower { gauge: gauge.clone(), began: now, latest: now, mm }),
        }
        self.rain_on_soils(gauge, mm);
        // The last of a shower has no later sample to be saved with.
        self.memory_changed = true;
    }

    /// A sensor that cannot be read skips nothing: a dry crop is the greater loss.
    fn reading_for_skip(&mut self, sequence: &Sequence, sensor: &MeasurementRef) -> Option<f64> {
        let value = self.value(sensor);
        if let Some(input) = self.site.input(sensor.input).filter(|_| value.is_none() && !self.is_forecast) {
            self.log_water(WaterEvent::SensorUnknown {
                sequence: sequence.name.clone(),
                sensor: input.name.clone(),
            });
        }
        value
    }

    fn rain_for(&mut self, sequence: &Sequence) -> Option<Wetness> {
        let skip = sequence.watering.rain_skip.as_ref()?;
        if let Some((enough, within)) = skip.amount {
            let is_recent = |shower: &&Shower| {
                shower.gauge == skip.sensor
                    && self.now.wall.duration_since(shower.latest).unsigned_abs() <= within
            };
            let mm: f64 = self.irrigation.ledger.rain.iter().filter(is_recent).map(|shower| shower.mm).sum();
            if mm >= enough - 1e-9 {
                return Some(Wetness::Rain { mm });
            }
        }
        (self.reading_for_skip(sequence, &skip.sensor)? > 0.0 && skip.amount.is_none())
            .then_some(Wetness::Raining)
    }

    /// What is left of a scheduled pass's bookings after its rain and soil skips.
    pub(crate) fn unless_wet(&mut self, sequence: &Sequence, mut bookings: Vec<Booking>) -> Vec<Booking> {
        let rain = self.rain_for(sequence);
        let soil = sequence.watering.soil_skip.as_ref().and_then(|skip| {
            let reading = self.reading_for_skip(sequence, &skip.sensor)?;
            skip.wet.is_passed_by(reading).then_some(Wetness::Soil { reading })
        });
        bookings.retain(|(index, lease)| {
            let output = &self.site.outputs[*index];
            let wet = rain.filter(|_| output.waits_for_rain()).or(soil.filter(|_| output.kind.moves_water()));
            wet.inspect(|wet| self.log_skipped(*index, &lease.cause, &Ending::Wet(*wet))).is_none()
        });
        bookings
    }
}

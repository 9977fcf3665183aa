//! Starts that go by the sun or by a time to finish.

use std::time::Duration;

use headgate_agronomy::sun::SunDay;
use headgate_site::{DayMark, MeasurementRef, Quantity, Sequence, Site, SunEvent, TimeOfDay, Weekday};
use jiff::civil::{Date, DateTime};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::WaterEvent;
use super::windows::{Span, Window};
use crate::calendar::instant;
use crate::pass::SETTLE;
use crate::{Controller, Start};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Sunlight {
    /// Joules a square centimetre, since the last start or since the window opened.
    sum: f64,
    last_start: Option<Timestamp>,
}

/// The start is `lead` before the mark, and is known by the mark, so that a change of length cannot make it twice.
/// On a day when the sun does not rise or set, the window's own `start` is the mark.
pub(crate) fn anchored_start(site: &Site, sequence: &Sequence, date: Date, lead: Duration) -> Option<Start> {
    let (zone, day) = (&site.timezone, Weekday::of(date));
    let by_clock =
        |time: TimeOfDay| instant(zone, DateTime::from(date).checked_add(time.since_midnight()).ok()?);
    let by_sun = |event: SunEvent, offset: i64| {
        let event = site.position.and_then(|position| SunDay::event(event, date, position, zone));
        let mark = event.and_then(|at| at.checked_add(SignedDuration::from_secs(offset)).ok());
        mark.or_else(|| by_clock(sequence.day(day).window.start))
    };
    let mark = match sequence.watering.anchor?.mark() {
        DayMark::Clock(time) => by_clock(time),
        DayMark::Sunrise(offset) => by_sun(SunEvent::Sunrise, offset),
        DayMark::Sunset(offset) => by_sun(SunEvent::Sunset, offset),
    }?;
    Some(Start { at: mark.checked_sub(lead).ok()?, local: zone.to_datetime(mark), day })
}

impl Controller {
    pub(super) fn add_sunlight(
        &mut self,
        sensor: &MeasurementRef,
        value: f64,
        unit: &str,
        stood_for: Duration,
    ) {
        let (site, plumbing) = (self.site.clone(), self.plumbing.clone());
        for sequence in plumbing.pipework.by_radiation.iter().map(|&position| &site.sequences[position]) {
            let own = sequence.watering.radiation.as_ref().filter(|own| own.sensor == *sensor);
            if let Some(factor) = own.and_then(|_| Quantity::Radiation.factor(unit)) {
                let joules = value.max(0.0) * factor * stood_for.as_secs_f64() / 10_000.0;
                self.ledger().sunlight.entry(sequence.id).or_default().sum += joules;
            }
        }
    }

    pub(super) fn start_by_radiation(&mut self) {
        if self.plumbing.pipework.by_radiation.is_empty() || !self.clock.allows_starts() || self.shutting_down
        {
            return;
        }
        let (site, plumbing) = (self.site.clone(), self.plumbing.clone());
        plumbing
            .pipework
            .by_radiation
            .iter()
            .for_each(|&position| self.start_if_lit(&site.sequences[position]));
    }

    fn start_if_lit(&mut self, sequence: &Sequence) {
        let (Some(rule), id, now) = (&sequence.watering.radiation, sequence.id, self.now) else { return };
        let light = self.irrigation.ledger.sunlight.get(&id).copied().unwrap_or_default();
        let saved = || light.last_start.map_or(now.mono, |at| now.mono_at(at).min(now.mono));
        let last = *self.irrigation.radiation_starts.entry(id).or_insert_with(saved);
        let span = self.open_span(Window::Radiation(id), |date| {
            let day = sequence.day(Weekday::of(date));
            let runs = day.enabled && sequence.watering.dates.include(date);
            (day.window.start, if runs { day.window.length() } else { Duration::ZERO })
        });
        let Some(Span { date, opens, closes }) = span else {
            if light.sum > 0.0 {
                self.ledger().sunlight.insert(id, Sunlight { sum: 0.0, ..light });
            }
            return;
        };
        let (opened, closes) = (now.mono_at(opens), now.mono_at(closes));
        let is_due = self.timer.reached(last.max(opened) + rule.max_gap)
            || (light.sum >= rule.sum - 1e-6 && self.timer.reached(last + rule.min_gap));
        let day = Weekday::of(date);
        if is_due
            && self.timer.reached(self.clock.started_at() + SETTLE)
            && self.pass_end(id).is_none()
            && !self
                .interrupted
                .iter()
                .any(|recorded| recorded.sequence == id && self.clock.allows_rejoining())
            && now.mono + sequence.layout(day).length <= closes
        {
            self.ledger().sunlight.insert(id, Sunlight { sum: 0.0, last_start: Some(now.wall) });
            self.irrigation.radiation_starts.insert(id, now.mono);
            self.log_water(WaterEvent::RadiationStart { sequence: sequence.name.clone(), sum: light.sum });
            self.begin_pass(sequence, day, now.mono, Some(closes));
            self.expire_leases();
            self.timer.wake_by(now.mono + rule.max_gap);
            self.memory_changed = true;
        }
    }
}

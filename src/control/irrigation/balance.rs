//! The soil water balance, and the time that each step gets from it and from the budget.

use std::collections::BTreeMap;
use std::time::Duration;

use headgate_agronomy::et0::{DayWeather, Station};
use headgate_site::{
    Balance, Layout, MeasurementRef, OutputId, Quantity, Sequence, SequenceId, StepId, Weekday, grouped,
};
use jiff::ToSpan;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::{Adjustment, WaterEvent, Wetness};
use crate::{Cause, Controller, Ending, Run};

/// Of days that passed unseen, or that a wrong clock made up.
const MOST_DAYS_CAUGHT_UP: usize = 7;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Soil {
    /// The day that `weather` is of.
    date: Date,
    weather: DayWeather,
    /// Millimetres that each zone lacks.
    deficits: BTreeMap<OutputId, f64>,
}

impl Controller {
    /// Millimetres, as of last midnight and the rain and watering since. `None` with no balance.
    pub fn deficit(&self, sequence: SequenceId, output: OutputId) -> Option<f64> {
        Some(self.irrigation.ledger.soils.get(&sequence)?.deficits.get(&output).copied().unwrap_or(0.0))
    }

    fn for_each_soil(&mut self, mut change: impl FnMut(&Balance, &mut Soil)) {
        let (site, plumbing) = (self.site.clone(), self.plumbing.clone());
        for sequence in plumbing.pipework.balanced.iter().map(|&position| &site.sequences[position]) {
            if let Some((balance, soil)) =
                sequence.watering.balance.as_ref().zip(self.ledger().soils.get_mut(&sequence.id))
            {
                change(balance, soil);
            }
        }
    }

    pub(super) fn add_to_day(
        &mut self,
        sensor: &MeasurementRef,
        value: f64,
        unit: &str,
        stood_for: Duration,
    ) {
        self.for_each_soil(|balance, Soil { weather, .. }| {
            for (own, quantity, tally) in [
                (&balance.temperature, Quantity::Temperature, &mut weather.temperature),
                (&balance.humidity, Quantity::Humidity, &mut weather.humidity),
                (&balance.wind, Quantity::Wind, &mut weather.wind),
                (&balance.radiation, Quantity::Radiation, &mut weather.radiation),
            ] {
                if let Some(factor) =
                    own.as_ref().filter(|own| *own == sensor).and_then(|_| quantity.factor(unit))
                {
                    tally.add(value * factor, stood_for);
                }
            }
        });
    }

    pub(super) fn rain_on_soils(&mut self, gauge: &MeasurementRef, mm: f64) {
        let site = self.site.clone();
        self.for_each_soil(|balance, soil| {
            for (output, deficit) in soil.deficits.iter_mut().filter(|_| balance.rain.as_ref() == Some(gauge))
            {
                if site.output(*output).is_some_and(|output| !output.sheltered) {
                    *deficit = (*deficit - mm).max(0.0);
                }
            }
        });
    }

    /// Whoever ran it, and for as long as it was known to be on.
    pub(crate) fn credit_run(&mut self, run: &Run) {
        self.for_each_soil(|balance, soil| {
            if let Some(deficit) = soil.deficits.get_mut(&run.output) {
                *deficit = (*deficit - balance.mm_per_hour * run.delivered.as_secs_f64() / 3600.0).max(0.0);
            }
        });
    }

    pub(crate) fn close_days(&mut self) {
        if self.plumbing.pipework.balanced.is_empty() || !self.clock.allows_starts() {
            return;
        }
        let (site, plumbing) = (self.site.clone(), self.plumbing.clone());
        let Some(today) = self.today() else { return };
        for sequence in plumbing.pipework.balanced.iter().map(|&position| &site.sequences[position]) {
            let old = self.irrigation.ledger.soils.get(&sequence.id);
            // A clock that is set back over midnight must not close a day twice.
            if old.is_some_and(|soil| {
                soil.date == today || today.tomorrow().is_ok_and(|next| soil.date == next)
            }) {
                continue;
            }
            let fresh = |deficits| Soil { date: today, weather: DayWeather::default(), deficits };
            let mut soil = old.cloned().unwrap_or_else(|| fresh(BTreeMap::new()));
            let unclosed = soil.date.series(1.day()).take_while(|date| *date < today);
            unclosed.take(MOST_DAYS_CAUGHT_UP).for_each(|date| self.close_day(sequence, &mut soil, date));
            self.ledger().soils.insert(sequence.id, fresh(soil.deficits));
            self.memory_changed = true;
        }
    }

    fn close_day(&mut self, sequence: &Sequence, soil: &mut Soil, date: Date) {
        let Some(balance) = &sequence.watering.balance else { return };
        let weather = std::mem::take(&mut soil.weather);
        let found = self.site.position.and_then(|position| {
            let Balance { elevation, wind_height, .. } = *balance;
            weather.et0(Station { latitude: position.latitude, elevation, wind_height }, date.day_of_year())
        });
        let (et0_mm, method) =
            (found.map_or(balance.fallback_mm, |found| found.0), found.map(|found| found.1));
        let zones = sequence.steps.iter().filter_map(|step| self.site.output(step.output));
        let dried = zones.filter(|zone| zone.kind.moves_water()).map(|zone| {
            let before = soil.deficits.get(&zone.id).copied().unwrap_or(0.0);
            (zone.id, (before + et0_mm * balance.crop_factor).min(balance.capacity_mm))
        });
        soil.deficits = dried.collect();
        if !self.is_forecast {
            self.log_water(WaterEvent::DayClosed { sequence: sequence.name.clone(), date, et0_mm, method });
        }
    }

    /// How long each step needs to make up its deficit. A group goes by its driest zone.
    pub(crate) fn balance_caps(&mut self, sequence: &Sequence, day: Weekday) -> BTreeMap<StepId, Duration> {
        let mut caps = BTreeMap::new();
        let Some(balance) = &sequence.watering.balance else { return caps };
        let (steps, site) = (sequence.steps_on(day), self.site.clone());
        let mut planned: BTreeMap<OutputId, f64> = BTreeMap::new();
        for group in grouped(steps.iter().filter(|step| step.enabled)) {
            let zones = || group.iter().map(|step| step.output);
            if !zones().any(|zone| site.output(zone).is_some_and(|zone| zone.kind.moves_water())) {
                continue;
            }
            let left =
                |zone| self.deficit(sequence.id, zone).unwrap_or(0.0) - planned.get(&zone).unwrap_or(&0.0);
            let mm = zones().map(left).fold(0.0, f64::max);
            let seconds = if mm >= balance.start_at_mm { mm / balance.mm_per_hour * 3600.0 } else { 0.0 };
            let cap = Duration::from_secs(seconds.round() as u64);
            caps.extend(group.iter().map(|step| (step.id, cap)));
            for zone in zones() {
                *planned.entry(zone).or_default() +=
                    cap.min(group[0].run).as_secs_f64() / 3600.0 * balance.mm_per_hour;
                if cap.is_zero() {
                    self.log_left_out(sequence, zone, &Ending::Wet(Wetness::SmallDeficit { mm }));
                }
            }
        }
        caps
    }

    /// Says why a step gets less than its own time.
    pub(crate) fn log_cuts(&mut self, sequence: &Sequence, day: Weekday, caps: &BTreeMap<StepId, Duration>) {
        let watering = &sequence.watering;
        if watering.budget.is_none() && watering.shortest_run.is_zero() && caps.is_empty() {
            return;
        }
        let Layout { too_short, .. } = sequence.layout_within(day, caps);
        for (member, run) in &too_short {
            self.log_left_out(sequence, member.output, &Ending::TooShort { run: *run });
        }
        let steps = sequence.steps_on(day);
        for group in grouped(steps.iter().filter(|step| step.enabled)) {
            let (usual, first) = (group[0].run, group[0].id);
            let cap = caps.get(&first).copied().filter(|cap| *cap < usual);
            let run = watering.budgeted(cap.unwrap_or(usual));
            if run >= usual || run.is_zero() || too_short.iter().any(|(member, _)| member.step == first) {
                continue;
            }
            for output in group.iter().map(|step| step.output) {
                let why = match cap.and(self.deficit(sequence.id, output)) {
                    Some(mm) => Adjustment::Deficit { mm },
                    None => Adjustment::Budget { percent: watering.budget.unwrap_or(100) },
                };
                let Some(name) = self.site.output(output).map(|output| output.name.clone()) else { continue };
                self.log_water(WaterEvent::Shortened {
                    sequence: sequence.name.clone(),
                    output,
                    name,
                    run,
                    why,
                });
            }
        }
    }

    fn log_left_out(&mut self, sequence: &Sequence, output: OutputId, why: &Ending) {
        if let Some(index) = self.plumbing.index(output) {
            self.log_skipped(index, &Cause::Sequence { name: sequence.name.clone() }, why);
        }
    }
}

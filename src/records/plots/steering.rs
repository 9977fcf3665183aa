//! Which plot gives a coordinator its targets, and what they are.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use headgate_agronomy::sun::{Polar, SunDay};
use headgate_control::ClimateTargets;
use headgate_site::{FunctionId, LONGEST_NAME, Name, PlaceId, Site};
use jiff::Timestamp;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::{Course, Crops, Plot};
use crate::programs::Recipe;

/// A stage's figures are the middles of the coordinator's guide ranges, which reach this far either way.
const TEMPERATURE_REACH: f64 = 5.0;
const HUMIDITY_REACH: f64 = 10.0;

/// The part of a stage's targets that a coordinator can follow.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Aim {
    /// The plot and its stage.
    pub source: Name,
    pub temp_day: Option<f64>,
    pub temp_night: Option<f64>,
    pub rh: Option<f64>,
    pub vpd: Option<f64>,
}

/// Each aim with the day on which it begins. `None` is the coordinator's own ranges.
type Timeline = Vec<(Date, Option<Aim>)>;

/// What a change does to one active coordinator, now or later.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shift {
    pub coordinator: FunctionId,
    pub name: Name,
    pub before: Timeline,
    pub after: Timeline,
}

impl Aim {
    pub fn targets(&self, is_day: bool, valid_for: Duration) -> ClimateTargets {
        let temperature = if is_day { self.temp_day } else { self.temp_night };
        ClimateTargets {
            source: self.source.clone(),
            vpd: self.vpd,
            temperature: temperature.map(|middle| [middle - TEMPERATURE_REACH, middle + TEMPERATURE_REACH]),
            humidity: self.rh.map(|middle| [middle - HUMIDITY_REACH, (middle + HUMIDITY_REACH).min(100.0)]),
            valid_for,
        }
    }
}

impl fmt::Display for Aim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            self.temp_day.map(|degrees| format!("{degrees} °C by day")),
            self.temp_night.map(|degrees| format!("{degrees} °C at night")),
            self.rh.map(|percent| format!("{percent} % humidity")),
            self.vpd.map(|deficit| format!("VPD {deficit} kPa")),
        ];
        write!(f, "{} ({})", parts.into_iter().flatten().collect::<Vec<_>>().join(", "), self.source)
    }
}

impl Shift {
    /// Before, and after.
    pub fn lines(&self) -> [Vec<String>; 2] {
        let line = |(from, aim): &(Date, Option<Aim>)| {
            format!(
                "{} from {from}: {}",
                self.name,
                aim.as_ref().map_or("its own ranges".to_owned(), Aim::to_string)
            )
        };
        [&self.before, &self.after].map(|timeline| timeline.iter().map(line).collect())
    }
}

/// A plot that may steer.
struct Candidate<'a> {
    plot: &'a Plot,
    recipe: &'a Recipe,
    course: Course,
}

impl Candidate<'_> {
    fn aim(&self, on: Date) -> Option<Aim> {
        let stage = &self.course.wanted_on(on).filter(|_| self.plot.is_active(on))?;
        let targets = ["temp_day", "temp_night", "rh", "vpd"].map(|key| self.recipe.target(stage, key));
        let [temp_day, temp_night, rh, vpd] = targets;
        let source = format!("{}: {}", self.plot.name, stage.name);
        let source =
            Name::new(&format!("{source:.LONGEST_NAME$}")).unwrap_or_else(|_| self.plot.name.clone());
        targets.iter().any(Option::is_some).then_some(Aim { source, temp_day, temp_night, rh, vpd })
    }
}

impl Plot {
    /// How far inside or around a coordinator's place it is. `None` for one that cannot steer there.
    pub fn levels_from(&self, site: &Site, place: Option<PlaceId>) -> Option<usize> {
        let levels = |inner, outer| site.ancestry(Some(inner)).position(|around| around.id == outer);
        let place = place?;
        levels(self.place, place).or_else(|| levels(place, self.place))
    }
}

impl Crops {
    /// Those in the place, inside it or around it: the nearest first, and then the one that started first.
    fn candidates(&self, site: &Site, place: Option<PlaceId>, from: Date) -> Vec<Candidate<'_>> {
        let plots = self.plots.iter().map(|row| &row.record).filter(|plot| !plot.is_over(from));
        let mut found: Vec<_> = plots
            .filter_map(|plot| {
                let distance = plot.levels_from(site, place)?;
                let recipe = self.recipe_of(plot)?;
                Some((distance, Candidate { plot, recipe, course: Course::of(plot, Some(recipe)) }))
            })
            .collect();
        found.sort_by_key(|(distance, candidate)| (*distance, candidate.plot.started_on));
        found.into_iter().map(|(_, candidate)| candidate).collect()
    }

    /// For a coordinator of this place, with the plot that it comes from.
    pub fn aim(&self, site: &Site, place: Option<PlaceId>, on: Date) -> Option<(&Plot, Aim)> {
        self.candidates(site, place, on)
            .iter()
            .find_map(|candidate| Some((candidate.plot, candidate.aim(on)?)))
    }

    fn timeline(&self, site: &Site, place: Option<PlaceId>, from: Date) -> Timeline {
        let candidates = self.candidates(site, place, from);
        let turns = candidates
            .iter()
            .flat_map(|Candidate { plot, course, .. }| course.turns().chain(plot.ended_on()));
        let mut days: Vec<_> = turns.filter(|day| *day > from).chain([from]).collect();
        days.sort();
        days.dedup();
        let aims =
            days.into_iter().map(|day| (day, candidates.iter().find_map(|candidate| candidate.aim(day))));
        let mut timeline: Timeline = aims.collect();
        timeline.dedup_by(|later, earlier| later.1 == earlier.1);
        timeline
    }

    /// The plots that may steer differently in `after`, as they are on either side.
    fn differing<'a>(&'a self, after: &'a Self) -> Vec<&'a Plot> {
        let (old, new) =
            (self.plots.iter().map(|row| &row.record), after.plots.iter().map(|row| &row.record));
        let is_same = |(old, new): &(&Plot, &Plot)| {
            old == new
                && (Arc::ptr_eq(&self.programs, &after.programs)
                    || self.recipe_of(old) == after.recipe_of(new))
        };
        let head = old.clone().zip(new.clone()).take_while(is_same).count();
        let (old, new) = (old.skip(head), new.skip(head));
        let tail = old.clone().rev().zip(new.clone().rev()).take_while(is_same).count();
        old.rev().skip(tail).chain(new.rev().skip(tail)).collect()
    }

    fn recipe_of(&self, plot: &Plot) -> Option<&Recipe> {
        Some(&self.program_of(plot)?.reviewed.as_ref()?.recipe)
    }

    pub fn shifts_to(&self, after: &Self, site: &Site, from: Date) -> Vec<Shift> {
        let mut differing = self.differing(after);
        differing.retain(|plot| !plot.is_over(from));
        let active = site.coordinators().filter(|(function, place)| {
            function.active && differing.iter().any(|plot| plot.levels_from(site, *place).is_some())
        });
        let shifts = active.map(|(function, place)| Shift {
            coordinator: function.id,
            name: function.name.clone(),
            before: self.timeline(site, place, from),
            after: after.timeline(site, place, from),
        });
        shifts.filter(|shift| shift.before != shift.after).collect()
    }
}

/// From sunrise to sunset; from 06:00 to 18:00 on a site that has no position.
pub fn is_daytime(site: &Site, at: Timestamp) -> bool {
    let local = site.timezone.to_datetime(at);
    let sun = |date: Date| SunDay::new(date, site.position?, &site.timezone).ok();
    let is_up = |sun: SunDay| match sun.polar {
        Some(polar) => polar == Polar::Day && site.timezone.to_datetime(sun.noon).date() == local.date(),
        None => {
            let half_a_day = jiff::SignedDuration::from_hours(12);
            (sun.sunrise.unwrap_or(sun.noon - half_a_day)..sun.sunset.unwrap_or(sun.noon + half_a_day))
                .contains(&at)
        }
    };
    // Far north, the sun may set after midnight.
    let yesterday = local.date().yesterday().ok().and_then(sun);
    sun(local.date())
        .map_or((6..18).contains(&local.hour()), |today| is_up(today) || yesterday.is_some_and(is_up))
}

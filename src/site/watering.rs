//! A sequence's irrigation options: on which dates, when, how much, and what holds it back.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::{InputId, MeasurementRef, OutputId, Sequence, TimeOfDay, duration};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Watering {
    pub dates: Dates,
    /// Takes the place of the window's start.
    pub anchor: Option<Anchor>,
    pub no_water: Vec<(TimeOfDay, TimeOfDay)>,
    /// Percent of each step's time and litres. `None` is 100.
    pub budget: Option<u16>,
    pub shortest_run: Duration,
    pub cycle: Option<Cycle>,
    /// For each pass. The steps' time is then the cap.
    pub litres: Vec<(OutputId, f64)>,
    pub rain_skip: Option<RainSkip>,
    pub soil_skip: Option<SoilSkip>,
    pub injection: Option<Injection>,
    pub radiation: Option<RadiationStart>,
    pub balance: Option<Balance>,
}

/// A date must pass all of these, and be one of the sequence's weekdays.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Dates {
    /// Odd or even days of the month.
    pub odd: Option<bool>,
    /// Every so many days, from that one on.
    pub interval: Option<(u16, Date)>,
    /// First and last day, of every year.
    pub seasons: Vec<(MonthDay, MonthDay)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct MonthDay(i8, i8);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Anchor {
    StartAt(DayMark),
    FinishBy(DayMark),
}

/// A time of day, by the clock or by the sun. Offsets are in seconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum DayMark {
    Clock(TimeOfDay),
    Sunrise(i64),
    Sunset(i64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Cycle {
    pub longest: Duration,
    pub soak: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RainSkip {
    pub sensor: MeasurementRef,
    /// Millimetres within a time, for a gauge. A switch skips while it is active.
    pub amount: Option<(f64, Duration)>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SoilSkip {
    pub sensor: MeasurementRef,
    pub wet: super::Threshold,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Injection {
    pub doser: OutputId,
    pub ml_per_litre: f64,
    /// Each run of a valve ends with this much plain water.
    pub flush: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RadiationStart {
    pub sensor: MeasurementRef,
    /// Joules a square centimetre.
    pub sum: f64,
    pub min_gap: Duration,
    pub max_gap: Duration,
}

/// Depths are in millimetres, and heights in metres.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Balance {
    pub mm_per_hour: f64,
    pub crop_factor: f64,
    pub start_at_mm: f64,
    pub capacity_mm: f64,
    /// A day's ET0 when the weather is not known.
    pub fallback_mm: f64,
    pub elevation: f64,
    pub wind_height: f64,
    pub temperature: Option<MeasurementRef>,
    pub humidity: Option<MeasurementRef>,
    pub wind: Option<MeasurementRef>,
    pub radiation: Option<MeasurementRef>,
    pub rain: Option<MeasurementRef>,
}

impl Cycle {
    pub const MOST: u32 = 24;

    pub fn count(self, run: Duration) -> u128 {
        run.as_millis().div_ceil(self.longest.as_millis().max(1))
    }
}

impl RainSkip {
    pub const LONGEST_MEMORY: Duration = Duration::from_hours(7 * 24);
}

impl Watering {
    pub fn share(&self) -> f64 {
        f64::from(self.budget.unwrap_or(100)) / 100.0
    }

    pub fn budgeted(&self, run: Duration) -> Duration {
        self.budget
            .map_or(run, |budget| Duration::from_millis(run.as_millis() as u64 * u64::from(budget) / 100))
    }

    /// With the budget applied.
    pub fn litres_of(&self, output: OutputId) -> Option<f64> {
        self.litres.iter().find(|(of, _)| *of == output).map(|(_, litres)| litres * self.share())
    }

    /// The sensors whose samples are added up.
    pub fn weather(&self) -> impl Iterator<Item = &MeasurementRef> {
        let weather = self.balance.iter().flat_map(|own| {
            [&own.temperature, &own.humidity, &own.wind, &own.radiation, &own.rain].into_iter().flatten()
        });
        weather
            .chain(self.rain_skip.iter().filter(|own| own.amount.is_some()).map(|own| &own.sensor))
            .chain(self.radiation.iter().map(|own| &own.sensor))
    }

    pub fn inputs(&self) -> impl Iterator<Item = InputId> {
        let skips =
            self.rain_skip.iter().map(|own| &own.sensor).chain(self.soil_skip.iter().map(|own| &own.sensor));
        self.weather().chain(skips).map(|sensor| sensor.input)
    }
}

impl Sequence {
    /// All that it can switch, but for pumps that follow.
    pub fn outputs(&self) -> impl Iterator<Item = OutputId> {
        let doser = self.watering.injection.map(|injection| injection.doser);
        self.steps.iter().map(|step| step.output).chain(doser)
    }
}

impl Dates {
    pub fn include(&self, date: Date) -> bool {
        let today = MonthDay(date.month(), date.day());
        let in_season = |&(first, last): &(MonthDay, MonthDay)| {
            if first <= last { (first..=last).contains(&today) } else { today >= first || today <= last }
        };
        self.odd.is_none_or(|odd| odd == (date.day() % 2 == 1))
            && self.interval.is_none_or(|(days, first)| {
                date >= first && (date - first).get_days() % i32::from(days.max(1)) == 0
            })
            && (self.seasons.is_empty() || self.seasons.iter().any(in_season))
    }
}

impl FromStr for MonthDay {
    type Err = jiff::Error;

    /// `Apr 1` or `1 April`. Digits alone could be read either way round.
    fn from_str(text: &str) -> Result<Self, jiff::Error> {
        let in_a_leap_year = format!("2028 {}", text.trim());
        let read = |format| Date::strptime(format, &in_a_leap_year);
        let date = ["%Y %B %d", "%Y %d %b", "%Y %d %B"]
            .into_iter()
            .fold(read("%Y %b %d"), |date, format| date.or_else(|_| read(format)))?;
        Ok(Self(date.month(), date.day()))
    }
}

impl fmt::Display for MonthDay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        Date::new(2028, self.0, self.1).map_err(|_| fmt::Error)?.strftime("%b %-d").fmt(f)
    }
}

impl Anchor {
    pub fn mark(self) -> DayMark {
        let (Self::StartAt(mark) | Self::FinishBy(mark)) = self;
        mark
    }
}

impl DayMark {
    const LONGEST_OFFSET: Duration = Duration::from_hours(6);

    /// `06:00`, `sunset` or `sunrise - 30m`.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim().to_lowercase().replace(['–', '−'], "-");
        let offset = |rest: &str| {
            let (sign, length) = match rest.trim().split_at_checked(1) {
                _ if rest.is_empty() => return Some(0),
                Some(("+", length)) => (1, length),
                Some(("-", length)) => (-1, length),
                _ => return None,
            };
            let length = duration::parse(length).ok().filter(|length| *length <= Self::LONGEST_OFFSET)?;
            Some(sign * length.as_secs() as i64)
        };
        match (text.strip_prefix("sunrise"), text.strip_prefix("sunset")) {
            (Some(rest), _) => offset(rest).map(Self::Sunrise),
            (_, Some(rest)) => offset(rest).map(Self::Sunset),
            _ => text.parse().ok().map(Self::Clock),
        }
    }
}

impl fmt::Display for DayMark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (event, offset) = match *self {
            Self::Clock(time) => return time.fmt(f),
            Self::Sunrise(offset) => ("sunrise", offset),
            Self::Sunset(offset) => ("sunset", offset),
        };
        let length = duration::format(Duration::from_secs(offset.unsigned_abs()));
        match offset {
            0 => f.write_str(event),
            1.. => write!(f, "{event} + {length}"),
            _ => write!(f, "{event} - {length}"),
        }
    }
}

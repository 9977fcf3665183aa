//! When a job is due: once or again and again, by the clock or by the sun. Every series ends.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use headgate_agronomy::sun::SunDay;
use headgate_site::{DAY, Site, TimeOfDay, Weekday, duration};
use headgate_store::column::word_enum;
use jiff::civil::{Date, Time};
use jiff::{SignedDuration, Timestamp, ToSpan};
use serde::{Deserialize, Serialize};

const LONGEST_SERIES_DAYS: i32 = 366;
const FURTHEST_START_DAYS: i32 = 5 * 366;
const SHORTEST_INTERVAL: Duration = Duration::from_mins(5);
const LARGEST_SOLAR_OFFSET_MINUTES: u32 = 12 * 60;

word_enum!(SolarEvent, "a solar event" {
    Sunrise = "sunrise",
    Sunset = "sunset",
    SolarNoon = "solar_noon",
    CivilDawn = "civil_dawn",
    CivilDusk = "civil_dusk",
});

/// In the site's time zone.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Timing {
    pub date: Date,
    pub at: At,
    pub repeat: Option<Repeat>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum At {
    /// A time that the clocks skip comes as much later as they jump. One that they show twice counts
    /// once: the first time, unless `is_second`.
    Clock { time: Time, is_second: bool },
    /// A day without the event is left out.
    Sun { event: SolarEvent, offset_minutes: i32 },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Repeat {
    pub every: Every,
    /// The last day, included.
    pub until: Date,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Every {
    /// Calendar days, so the time of day holds across daylight saving.
    Days(u16),
    Weekdays(Vec<Weekday>),
    /// Elapsed time, under a day.
    Interval(Duration),
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum TimingError {
    #[error("repeat is daily, weekly, weekdays like \"mon,thu\", whole days like 3d, or 5m to 23h.")]
    Repeat,
    #[error("until must be from the first day to {LONGEST_SERIES_DAYS} days after it.")]
    Until,
    #[error("The first day must be within five years of today.")]
    TooFar,
    #[error("For the sun's times, the site file needs a latitude and a longitude.")]
    NoPosition,
    #[error("A time by the sun repeats by days, and lies within 12 hours of its event.")]
    Solar,
    #[error("It would never be due: no day in its range has that weekday or that solar event.")]
    Never,
}

impl At {
    pub fn clock(time: TimeOfDay) -> Self {
        Self::Clock { time: Time::midnight().wrapping_add(time.since_midnight()), is_second: false }
    }
}

impl Timing {
    /// Once, at this very moment, to the second.
    pub fn once_at(site: &Site, at: Timestamp) -> Self {
        let at = Timestamp::from_second(at.as_second()).unwrap_or(at);
        let local = site.timezone.to_datetime(at);
        let is_second = site.timezone.to_timestamp(local).is_ok_and(|first| first != at);
        Self { date: local.date(), at: At::Clock { time: local.time(), is_second }, repeat: None }
    }

    /// Returns its first time.
    pub fn check(&self, site: &Site, now: Timestamp) -> Result<Timestamp, TimingError> {
        if (self.date - site.timezone.to_datetime(now).date()).get_days().abs() > FURTHEST_START_DAYS {
            return Err(TimingError::TooFar);
        }
        if !(0..=LONGEST_SERIES_DAYS).contains(&(self.last_day() - self.date).get_days()) {
            return Err(TimingError::Until);
        }
        if let At::Sun { offset_minutes, .. } = self.at {
            site.position.ok_or(TimingError::NoPosition)?;
            if self.interval().is_some() || offset_minutes.unsigned_abs() > LARGEST_SOLAR_OFFSET_MINUTES {
                return Err(TimingError::Solar);
            }
        }
        self.first(site).ok_or(TimingError::Never)
    }

    pub fn last_day(&self) -> Date {
        self.repeat.as_ref().map_or(self.date, |repeat| repeat.until)
    }

    pub fn interval(&self) -> Option<Duration> {
        match self.repeat.as_ref()?.every {
            Every::Interval(interval) => Some(interval),
            _ => None,
        }
    }

    pub fn first(&self, site: &Site) -> Option<Timestamp> {
        self.after(site, Timestamp::UNIX_EPOCH).next()
    }

    /// Its times that are later than `after`, in order.
    pub fn after<'a>(&'a self, site: &'a Site, after: Timestamp) -> Box<dyn Iterator<Item = Timestamp> + 'a> {
        if let Some((interval, first)) =
            self.interval().and_then(|each| Some((each, self.on(site, self.date)?)))
        {
            let step = (interval.as_secs() as i64).max(1);
            let passed = ((after.as_second() - first.as_second()).div_euclid(step) + 1).max(0);
            let times =
                (passed..).map_while(move |n| Timestamp::from_second(first.as_second() + n * step).ok());
            return Box::new(times.take_while(|at| site.timezone.to_datetime(*at).date() <= self.last_day()));
        }
        // An evening's event, with its offset, can fall on the next day.
        let earliest = site.timezone.to_datetime(after).date().saturating_sub(2.days());
        let days = self.days().filter(move |day| *day >= earliest);
        Box::new(days.filter_map(|day| self.on(site, day)).filter(move |at| *at > after))
    }

    /// How many times are later than `after`. By the sun, days without the event count too.
    pub fn count_after(&self, site: &Site, after: Timestamp) -> usize {
        match self.at {
            At::Clock { .. } => self.after(site, after).count(),
            At::Sun { .. } => {
                let near = site.timezone.to_datetime(after).date().saturating_add(2.days());
                let is_later = |day: &Date| *day > near || self.on(site, *day).is_some_and(|at| at > after);
                self.days().filter(is_later).count()
            }
        }
    }

    fn days(&self) -> impl Iterator<Item = Date> {
        let all = self.date.series(1.day()).take_while(|day| *day <= self.last_day()).enumerate();
        let is_due = |(number, day): &(usize, Date)| match self.repeat.as_ref().map(|repeat| &repeat.every) {
            Some(Every::Days(days)) => number.is_multiple_of(usize::from(*days)),
            Some(Every::Weekdays(weekdays)) => weekdays.contains(&Weekday::of(*day)),
            Some(Every::Interval(_)) | None => true,
        };
        all.filter(is_due).map(|(_, day)| day)
    }

    fn on(&self, site: &Site, day: Date) -> Option<Timestamp> {
        match self.at {
            At::Clock { time, is_second } => {
                let moments = site.timezone.to_ambiguous_timestamp(day.to_datetime(time));
                if is_second { moments.later().ok() } else { moments.compatible().ok() }
            }
            At::Sun { event, offset_minutes } => {
                let sun = SunDay::new(day, site.position?, &site.timezone).ok()?;
                let at = match event {
                    SolarEvent::Sunrise => sun.sunrise?,
                    SolarEvent::Sunset => sun.sunset?,
                    SolarEvent::SolarNoon => sun.noon,
                    SolarEvent::CivilDawn => sun.dawn?,
                    SolarEvent::CivilDusk => sun.dusk?,
                };
                at.checked_add(SignedDuration::from_mins(offset_minutes.into())).ok()
            }
        }
    }
}

impl FromStr for Every {
    type Err = TimingError;

    fn from_str(typed: &str) -> Result<Self, TimingError> {
        let typed = typed.trim().to_lowercase();
        let text = match typed.strip_prefix("every").unwrap_or(&typed).trim() {
            "daily" | "day" => "1d",
            "weekly" | "week" => "7d",
            "hourly" | "hour" => "1h",
            "weekdays" => "mon,tue,wed,thu,fri",
            other => other,
        };
        let weekday = |word: &str| {
            let is_meant = |day: &Weekday| word.len() >= 3 && day.name().to_lowercase().starts_with(word);
            Weekday::ALL.into_iter().find(is_meant)
        };
        let words = text.split([',', ' ']).filter(|word| !matches!(*word, "" | "and"));
        if let Some(days) = words.map(weekday).collect::<Option<Vec<_>>>().filter(|days| !days.is_empty()) {
            return Ok(Self::Weekdays(Weekday::ALL.into_iter().filter(|day| days.contains(day)).collect()));
        }
        match duration::parse(text).map_err(|_| TimingError::Repeat)? {
            time if time < SHORTEST_INTERVAL || time.subsec_nanos() != 0 => Err(TimingError::Repeat),
            time if time < DAY => Ok(Self::Interval(time)),
            time if time.as_secs().is_multiple_of(DAY.as_secs()) => {
                (time.as_secs() / DAY.as_secs()).try_into().map(Self::Days).map_err(|_| TimingError::Repeat)
            }
            _ => Err(TimingError::Repeat),
        }
    }
}

/// Such as `at 06:00` or `30m before sunset`.
impl fmt::Display for At {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Clock { time, .. } => {
                write!(f, "at {}", time.strftime(if time.second() == 0 { "%H:%M" } else { "%H:%M:%S" }))
            }
            Self::Sun { event, offset_minutes } => {
                let event = event.as_str().replace('_', " ");
                let offset = duration::format(Duration::from_mins(offset_minutes.unsigned_abs().into()));
                match offset_minutes {
                    0 => write!(f, "at {event}"),
                    ..0 => write!(f, "{offset} before {event}"),
                    _ => write!(f, "{offset} after {event}"),
                }
            }
        }
    }
}

/// The end of a sentence, such as `every day at 06:00, from Mon 2027-03-01 to Wed 2027-03-31`.
impl fmt::Display for Timing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (at, [first, last]) =
            (self.at, [self.date, self.last_day()].map(|day| day.strftime("%a %Y-%m-%d")));
        let every = match self.repeat.as_ref().map(|repeat| &repeat.every) {
            None => return write!(f, "on {first} {at}"),
            Some(Every::Interval(interval)) => {
                let interval = duration::format(*interval);
                return write!(f, "every {interval}, day and night, from {first} {at} to the end of {last}");
            }
            Some(Every::Days(1)) => "day".to_owned(),
            Some(Every::Days(7)) => Weekday::of(self.date).name().to_owned(),
            Some(Every::Days(days)) => format!("{days} days"),
            Some(Every::Weekdays(days)) => days.iter().map(|day| day.name()).collect::<Vec<_>>().join(", "),
        };
        write!(f, "every {every} {at}, from {first} to {last}")
    }
}

//! The sun's day at a place, at sea level and with a free horizon.

use headgate_site::{Position, SunEvent};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;
use solar_positioning::{Horizon, Location, SolarEvents, delta_t};

use super::SECONDS_A_DAY;

const JULIAN_DAY_OF_1970: f64 = 2_440_587.5;
/// In these, Grena's formula is within seconds of NREL's SPA, which takes milliseconds for a day; within the polar
/// circles, within a minute. A clock that has not been set is outside them.
const GRENA_YEARS: std::ops::Range<i16> = 2011..2110;

/// The events around one solar noon. Far north or south, any but the noon can be missing, and an
/// evening's can fall after midnight.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SunDay {
    /// The start of civil twilight: the sun is 6° below the horizon.
    pub dawn: Option<Timestamp>,
    pub sunrise: Option<Timestamp>,
    pub noon: Timestamp,
    pub sunset: Option<Timestamp>,
    pub dusk: Option<Timestamp>,
    /// Present if the sun neither rises nor sets.
    pub polar: Option<Polar>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Polar {
    Day,
    Night,
}

#[derive(Debug, thiserror::Error)]
pub enum SunError {
    #[error("the sun's course cannot be computed: {0}")]
    Course(#[from] solar_positioning::Error),
    #[error("the date is out of range: {0}")]
    Date(#[from] jiff::Error),
}

/// The sun at one place, from half a day before one solar noon until half a day after.
struct Course {
    sun: SolarEvents,
    location: Location,
    delta_t: f64,
    noon: f64,
}

impl Course {
    fn new(
        date: Date,
        Position { latitude, longitude }: Position,
        zone: &TimeZone,
    ) -> Result<Self, SunError> {
        let midday = zone.to_timestamp(date.at(12, 0, 0, 0))?.as_second() as f64 / SECONDS_A_DAY;
        let midday = midday + JULIAN_DAY_OF_1970;
        let delta_t = delta_t::estimate(date.year().into())?;
        let sun = if GRENA_YEARS.contains(&date.year()) { SolarEvents::grena3() } else { SolarEvents::new() };

        // Julian days begin at Greenwich's mean noon, and the true noon is within 17 min of the mean.
        let meridian = longitude / 360.0;
        let mean_noon = (midday + meridian).round() - meridian;
        let noon = sun.next_transit_from_julian(mean_noon - 0.02, mean_noon + 0.02, longitude, delta_t)?;
        Ok(Self { sun, location: Location { latitude, longitude }, delta_t, noon: noon.unwrap_or(mean_noon) })
    }

    fn crossings(&self, horizon: Horizon) -> Result<Crossings, SunError> {
        let (from, to) = (self.noon - 0.5, self.noon + 0.5);
        let found = self.sun.for_interval_from_julian(from, to, self.location, self.delta_t, horizon)?;
        let time = |days: Option<&f64>| days.copied().map(timestamp).transpose();
        Ok(Crossings {
            up: time(found.rises.first())?,
            down: time(found.sets.last())?,
            polar: found
                .always_above()
                .then_some(Polar::Day)
                .or(found.always_below().then_some(Polar::Night)),
        })
    }
}

struct Crossings {
    up: Option<Timestamp>,
    down: Option<Timestamp>,
    polar: Option<Polar>,
}

impl SunDay {
    /// The day whose solar noon is nearest to 12:00 on `date` in `zone`.
    pub fn new(date: Date, position: Position, zone: &TimeZone) -> Result<Self, SunError> {
        let course = Course::new(date, position, zone)?;
        let Crossings { up: sunrise, down: sunset, polar } = course.crossings(Horizon::SunriseSunset)?;
        let Crossings { up: dawn, down: dusk, .. } = course.crossings(Horizon::CivilTwilight)?;
        Ok(Self { dawn, sunrise, noon: timestamp(course.noon)?, sunset, dusk, polar })
    }

    /// One event of that day, for half the work.
    pub fn event(event: SunEvent, date: Date, position: Position, zone: &TimeZone) -> Option<Timestamp> {
        let course = Course::new(date, position, zone).ok()?;
        match event {
            SunEvent::Dawn => course.crossings(Horizon::CivilTwilight).ok()?.up,
            SunEvent::Sunrise => course.crossings(Horizon::SunriseSunset).ok()?.up,
            SunEvent::Sunset => course.crossings(Horizon::SunriseSunset).ok()?.down,
            SunEvent::Dusk => course.crossings(Horizon::CivilTwilight).ok()?.down,
        }
    }
}

fn timestamp(julian_day: f64) -> Result<Timestamp, jiff::Error> {
    Timestamp::from_second(((julian_day - JULIAN_DAY_OF_1970) * SECONDS_A_DAY).round() as i64)
}

#[cfg(test)]
mod tests {
    use jiff::civil::Time;

    use super::*;

    /// Dawn, sunrise, noon, sunset and dusk in local time, computed with PyEphem 4.2.1.
    const EPHEMERIS: &[(&str, f64, f64, &str, &str)] = &[
        ("Asia/Seoul", 37.57, 126.98, "2026-06-21", "04:39:44 05:10:57 12:33:49 19:56:40 20:27:53"),
        ("Australia/Sydney", -33.87, 151.21, "2026-12-21", "05:11:28 05:40:38 12:53:00 20:05:24 20:34:34"),
        ("America/Los_Angeles", 36.74, -119.79, "2026-03-08", "06:54:04 07:19:53 13:09:48 19:00:17 19:26:08"),
        ("Pacific/Kiritimati", 1.87, -157.43, "2026-11-03", "05:50:26 06:11:49 12:13:16 18:14:42 18:36:06"),
        ("Asia/Shanghai", 39.47, 75.99, "2026-02-11", "09:25:33 09:53:18 15:10:12 20:27:37 20:55:24"),
        ("Pacific/Apia", -13.83, -171.77, "2026-07-01", "06:28:06 06:51:14 12:30:52 18:10:32 18:33:39"),
        ("Atlantic/Reykjavik", 64.15, -21.94, "2026-06-21", "- 02:55:06 13:29:35 00:04:02 -"),
        ("Europe/Oslo", 69.65, 18.96, "2026-12-21", "09:31:15 - 11:42:11 - 13:53:07"),
        ("Europe/Oslo", 69.65, 18.96, "2026-06-21", "- - 12:45:57 - -"),
        ("Europe/Oslo", 69.65, 18.96, "2026-05-18", "- 00:51:55 12:40:34 - -"),
        ("Europe/Oslo", 69.65, 18.96, "2026-07-25", "- - 12:50:43 00:37:12 -"),
    ];

    fn day(zone: &str, latitude: f64, longitude: f64, date: &str) -> Result<SunDay, SunError> {
        SunDay::new(date.parse().unwrap(), Position { latitude, longitude }, &TimeZone::get(zone).unwrap())
    }

    #[test]
    fn times_agree_with_an_ephemeris_in_any_zone() {
        for &(zone, latitude, longitude, date, times) in EPHEMERIS {
            let day = day(zone, latitude, longitude, date).unwrap();
            assert_eq!(day.noon.in_tz(zone).unwrap().date().to_string(), date, "{zone}");
            let (position, tz) = (Position { latitude, longitude }, TimeZone::get(zone).unwrap());
            let events = [SunEvent::Dawn, SunEvent::Sunrise, SunEvent::Sunset, SunEvent::Dusk];
            let singly = events.map(|event| SunDay::event(event, date.parse().unwrap(), position, &tz));
            assert_eq!(singly, [day.dawn, day.sunrise, day.sunset, day.dusk]);
            // Where the sun only grazes the horizon, the least error in its height is a long time.
            let slack = if latitude > 66.5 { 60 } else { 10 };
            let found = [day.dawn, day.sunrise, Some(day.noon), day.sunset, day.dusk];
            for (found, expected) in found.into_iter().zip(times.split(' ')) {
                let found = found.map(|at| at.in_tz(zone).unwrap().time());
                let agrees = match (found, expected.parse::<Time>().ok()) {
                    (Some(found), Some(expected)) => found.duration_since(expected).as_secs().abs() <= slack,
                    (found, expected) => found == expected,
                };
                assert!(agrees, "{zone} {date}: {found:?} for {expected}");
            }
        }
    }

    #[test]
    fn polar_day_and_night_are_told_apart() {
        let polar = |latitude, date| day("Europe/Oslo", latitude, 18.96, date).unwrap().polar;
        assert_eq!(polar(69.65, "2026-06-21"), Some(Polar::Day));
        assert_eq!(polar(69.65, "2026-12-21"), Some(Polar::Night));
        assert_eq!(polar(69.65, "2026-05-18"), None);
        assert_eq!(polar(-90.0, "2026-06-21"), Some(Polar::Night));
    }

    #[test]
    fn sunrise_does_not_jump_where_the_formula_changes() {
        let rise = |date| day("UTC", 52.5, 13.4, date).unwrap().sunrise.unwrap();
        for (before, after) in [("2010-12-31", "2011-01-01"), ("2109-12-31", "2110-01-01")] {
            assert!((86_380..86_405).contains(&rise(after).duration_since(rise(before)).as_secs()));
        }
        assert!(day("UTC", 52.5, 13.4, "1970-01-01").is_ok());
    }

    #[test]
    fn an_impossible_place_or_date_is_an_error() {
        assert!(day("UTC", 91.0, 0.0, "2026-06-21").is_err());
        assert!(day("UTC", 0.0, f64::NAN, "2026-06-21").is_err());
        assert!(day("UTC", 0.0, 0.0, "9999-12-31").is_err());
    }
}

//! The site's clock and its sun.

use headgate_agronomy::sun::{Polar, SunDay, SunError};
use headgate_records::map::rounded;
use headgate_site::{Name, NameKey, Position, Site, Weekday};
use jiff::{SignedDuration, Timestamp};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::target::ANYTHING;
use crate::resolve::Named;
use crate::several::given;
use crate::thing::Thing;
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool};

#[derive(Deserialize, JsonSchema)]
pub struct GetLocalTime {
    pub target_name: Option<String>,
    pub target_id: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct LocalTime {
    pub location: Name,
    pub timezone: Option<String>,
    pub local_time: String,
    pub weekday: &'static str,
    pub utc_offset: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sun: Option<Sun>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<&'static str>,
}

/// Far north or south, any event but the noon can be missing.
#[derive(Debug, Serialize)]
pub struct Sun {
    pub civil_dawn: Option<String>,
    pub sunrise: Option<String>,
    pub solar_noon: String,
    pub sunset: Option<String>,
    pub civil_dusk: Option<String>,
    pub is_daytime: bool,
    pub day_length_hours: f64,
    /// Today's or tomorrow's.
    pub next_event: Option<SunEvent>,
}

#[derive(Debug, Serialize)]
pub struct SunEvent {
    pub kind: Crossing,
    pub local_time: String,
    pub in_minutes: i64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Crossing {
    Sunrise,
    Sunset,
}

impl Tool for GetLocalTime {
    const SPEC: Spec = Spec::new(
        "get_local_time",
        "Local time and sun",
        Drawer::System,
        Class::Read,
        "The site's time, weekday, sunrise and sunset. No target is needed.",
    )
    .working_offline();
    type Output = LocalTime;
}

impl ReadTool for GetLocalTime {
    async fn read(self, context: &Context, _: &Caller) -> Result<LocalTime, Failure> {
        let (site, now) = (context.engine.site(), context.engine.now().wall);
        let location = match given(self.target_id).or(given(self.target_name)) {
            Some(typed) if NameKey::new(&typed) != *site.name.key() => {
                let found = Thing::find(&site, ANYTHING, &typed, Thing::all(&site));
                Thing::or_function(&site, ANYTHING, &typed, found)?.name().clone()
            }
            _ => site.name.clone(),
        };
        let local = now.to_zoned_datetime(site.timezone.clone());
        let sun = site
            .position
            .map(|position| Sun::at(&site, position, now))
            .transpose()
            .map_err(Failure::failed)?;
        Ok(LocalTime {
            location,
            timezone: site.timezone.iana_name().map(str::to_owned),
            local_time: site.local_time(now),
            weekday: Weekday::of(local.date()).name(),
            utc_offset: local.strftime("%:z").to_string(),
            note: sun
                .is_none()
                .then_some("For the sun's times, the site file needs a latitude and a longitude."),
            sun,
        })
    }
}

impl Sun {
    fn at(site: &Site, position: Position, now: Timestamp) -> Result<Self, SunError> {
        let date = site.timezone.to_datetime(now).date();
        let day = |date| SunDay::new(date, position, &site.timezone);
        // Yesterday's sun can set after midnight.
        let days @ [_, today, _] = [day(date.yesterday()?)?, day(date)?, day(date.tomorrow()?)?];
        let crossings =
            days.iter().flat_map(|day| [(Crossing::Sunrise, day.sunrise), (Crossing::Sunset, day.sunset)]);
        let crossings = crossings.filter_map(|(kind, at)| Some((kind, at?)));
        let next = crossings.clone().filter(|(_, at)| *at > now).min_by_key(|(_, at)| *at);
        let is_daytime = match (next, crossings.max_by_key(|(_, at)| *at)) {
            (Some((next, _)), _) => next == Crossing::Sunset,
            (None, Some((last, _))) => last == Crossing::Sunrise,
            (None, None) => today.polar == Some(Polar::Day),
        };
        let local = |at: Option<Timestamp>| at.map(|at| site.local_time(at));
        Ok(Self {
            civil_dawn: local(today.dawn),
            sunrise: local(today.sunrise),
            solar_noon: site.local_time(today.noon),
            sunset: local(today.sunset),
            civil_dusk: local(today.dusk),
            is_daytime,
            day_length_hours: rounded(daylight(&today).as_secs_f64() / 3600.0, 2),
            next_event: next.map(|(kind, at)| SunEvent {
                kind,
                local_time: site.local_time(at),
                in_minutes: at.duration_since(now).as_mins(),
            }),
        })
    }
}

fn daylight(day: &SunDay) -> SignedDuration {
    if day.polar == Some(Polar::Night) {
        return SignedDuration::ZERO;
    }
    let from_noon = |at: Option<Timestamp>| {
        at.map_or(SignedDuration::from_hours(12), |at| at.duration_since(day.noon).abs())
    };
    from_noon(day.sunrise) + from_noon(day.sunset)
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::*;

    #[test]
    fn day_and_night_are_right_around_midnight_and_the_poles() {
        use Crossing::{Sunrise, Sunset};
        let seoul = ("Asia/Seoul", 37.57, 126.98);
        let reykjavik = ("Atlantic/Reykjavik", 64.15, -21.94);
        let tromso = ("Europe/Oslo", 69.65, 18.96);
        for ((zone, latitude, longitude), now, is_daytime, hours, next) in [
            (seoul, "2026-06-21T04:00:30+09:00", false, 14.8, Some((Sunrise, 70))),
            (seoul, "2026-06-21T19:00:10+09:00", true, 14.8, Some((Sunset, 56))),
            (seoul, "2026-06-21T23:00:40+09:00", false, 14.8, Some((Sunrise, 370))),
            (reykjavik, "2026-06-22T00:00:30+00:00", true, 21.1, Some((Sunset, 3))),
            (tromso, "2026-06-21T00:30:00+02:00", true, 24.0, None),
            (tromso, "2026-12-21T12:00:00+01:00", false, 0.0, None),
        ] {
            let site = Site { timezone: TimeZone::get(zone).unwrap(), ..Site::default() };
            let sun = Sun::at(&site, Position { latitude, longitude }, now.parse().unwrap()).unwrap();
            assert_eq!(sun.is_daytime, is_daytime, "{now}");
            assert!((sun.day_length_hours - hours).abs() < 0.06, "{now}: {}", sun.day_length_hours);
            assert_eq!(sun.next_event.map(|event| (event.kind, event.in_minutes)), next, "{now}");
        }
    }
}

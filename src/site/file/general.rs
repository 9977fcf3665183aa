//! The keys at the top of the file.

use http::Uri;
use jiff::tz::TimeZone;

use super::buses::host_and_port;
use super::source::did_you_mean;
use super::table::{Field, Table};
use super::values::same_word;
use crate::{Megabytes, Position, Site};

pub fn read(file: &Table, current: &Site) -> Site {
    let blank = Site::default();
    let zone = file.need("timezone", "\"Europe/Berlin\"").and_then(|field| time_zone(field, current));
    let history_limit = file.get("history_mb").and_then(|field| field.whole(10..=100_000, "Write"));
    let audit_days = file.get("audit_days").and_then(|field| field.whole(1..=3650, "Write"));
    Site {
        name: file.name().unwrap_or(blank.name),
        timezone: zone.unwrap_or(blank.timezone),
        position: position(file),
        public_url: file.get("public_url").and_then(public_url),
        oauth: super::issuer::read(file),
        history_limit: history_limit.map_or(blank.history_limit, Megabytes),
        audit_days: audit_days.unwrap_or(blank.audit_days),
        ..blank
    }
}

fn time_zone(field: Field, current: &Site) -> Option<TimeZone> {
    let text = field.text()?;
    let Some(zone) = TimeZone::get(&text.replace(' ', "_")).ok().filter(|zone| zone.iana_name().is_some())
    else {
        let zones: Vec<_> = jiff::tz::db().available().map(|zone| zone.to_string()).collect();
        let has_city = |zone: &&String| zone.rsplit('/').next().is_some_and(|city| same_word(city, text));
        let typed = zones.iter().find(has_city).map_or(text, String::as_str);
        // "UTC+1" looks most like "Etc/GMT+1", whose sign is the other way round.
        let cities =
            zones.iter().map(String::as_str).filter(|zone| zone.contains('/') && !zone.starts_with("Etc"));
        return field.cannot_be(text, did_you_mean(typed, cities, NAME_A_CITY));
    };
    let name = zone.iana_name()?;
    if ["EST", "MST", "GMT"].contains(&name) || name.starts_with("Etc/GMT") {
        field.at.warn(format_args!("{name} is a fixed offset, with no daylight saving"), NAME_A_CITY);
    }
    Some(if current.timezone.iana_name() == Some(name) { current.timezone.clone() } else { zone })
}

const NAME_A_CITY: &str = "Name the zone by its city, like \"Europe/Berlin\" or \"America/New_York\".";

fn position(file: &Table) -> Option<Position> {
    file.get("latitude").or(file.get("longitude"))?;
    let degrees = |key, other, most: f64| match file.get(key) {
        Some(field) => field.number(-most..=most),
        None => file.at_key(other).refuse(
            format_args!("there is a `{other}` but no `{key}`"),
            "Give both, in degrees north and east, or neither.",
        ),
    };
    let (latitude, longitude) =
        (degrees("latitude", "longitude", 90.0), degrees("longitude", "latitude", 180.0));
    Some(Position { latitude: latitude?, longitude: longitude? })
}

fn public_url(field: Field) -> Option<String> {
    let text = field.text()?;
    let plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-._~:/[]%".contains(c));
    let tidy = text.parse::<Uri>().ok().filter(|_| plain).and_then(|uri| {
        let scheme = uri.scheme_str().filter(|scheme| matches!(*scheme, "http" | "https"))?;
        let authority = uri.authority().filter(|authority| host_and_port(authority, 0).is_some())?;
        Some(format!("{scheme}://{authority}{}", uri.path().trim_end_matches('/')))
    });
    tidy.or_else(|| {
        field.at.refuse(
            "`public_url` is not a plain http or https address",
            "Write it like \"https://farm.example.org\", with no login, ? or #.",
        )
    })
}

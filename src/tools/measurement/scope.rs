//! What the drawer's reports share: the part of the site, the time, and the series.

use std::time::Duration;

use headgate_hal::Measurement;
pub(super) use headgate_records::map::rounded;
use headgate_site::{Input, LONGEST_NAME, MeasurementRef, NameKey, Place, PlaceId, Site, duration};

use crate::Failure;
use crate::resolve;
use crate::several::given;

/// Readings that are closer than this are never taken to have a gap between them.
pub(super) const SHORTEST_GAP: Duration = Duration::from_mins(15);

/// One measurement of one sensor.
#[derive(Clone, Copy)]
pub(crate) struct Channel<'a> {
    pub input: &'a Input,
    pub measurement: &'a Measurement,
}

impl<'a> Channel<'a> {
    pub fn all(site: &'a Site, input: &'a Input) -> impl Iterator<Item = Self> {
        site.measurements(input).iter().map(move |measurement| Self { input, measurement })
    }

    pub fn reference(self) -> MeasurementRef {
        MeasurementRef { input: self.input.id, measurement: self.measurement.name.clone() }
    }

    pub fn longest_gap(self) -> Duration {
        self.input.max_age().max(SHORTEST_GAP)
    }
}

/// `None` for the whole site.
pub(super) fn place(site: &Site, typed: Option<String>) -> Result<Option<&Place>, Failure> {
    let Some(typed) = given(typed) else { return Ok(None) };
    match resolve::one("place", &typed, site.places.iter()) {
        Err(_) if NameKey::new(&typed) == *site.name.key() => Ok(None),
        found => found.map(Some),
    }
}

pub(super) fn covers(site: &Site, scope: Option<&Place>, place: Option<PlaceId>) -> bool {
    scope.is_none_or(|scope| site.is_within(place, scope.id))
}

/// Never zero.
pub(super) fn time_range(typed: Option<String>, usual: Duration) -> Result<Duration, Failure> {
    let range = match given(typed) {
        None => usual,
        Some(text) if text.len() > LONGEST_NAME => return Err(Failure::invalid("time_range is too long.")),
        Some(text) => {
            duration::parse(&text).map_err(|error| Failure::invalid(format!("time_range: {error}")))?
        }
    };
    if range.is_zero() {
        return Err(Failure::invalid("time_range cannot be zero. For the present, use get_sensor_reading."));
    }
    Ok(range)
}

pub(super) fn percent(share: f64) -> f64 {
    rounded(share * 100.0, 1)
}

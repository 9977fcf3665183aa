//! Arguments that several function tools share.

use std::time::Duration;

use headgate_site::{DAY, Name, Sequence, Site, TimeOfDay, Window, closest, duration};
use serde::de::DeserializeOwned;

use crate::{Failure, Object, arguments, resolve};

pub fn sequence<'a>(site: &'a Site, typed: &str) -> Result<&'a Sequence, Failure> {
    if let Some(function) = super::rules::find(site, typed)? {
        let name = super::wording::quoted(&function.name);
        return Err(Failure::invalid(format!(
            "{name} is not a sequence. Change it with modify_function_options."
        )));
    }
    resolve::one("function", typed, site.sequences.iter())
}

pub fn seconds(argument: &str, seconds: f64) -> Result<Duration, Failure> {
    duration::from_seconds(seconds).map_err(|error| Failure::invalid(format!("{argument}: {error}.")))
}

/// A step's time. Zero would skip the step without saying so.
pub fn run(argument: &str, given: f64) -> Result<Duration, Failure> {
    Some(seconds(argument, given)?)
        .filter(|run| !run.is_zero())
        .ok_or_else(|| Failure::invalid(format!("{argument} must be above zero.")))
}

/// An empty text is no name.
pub fn optional_name(argument: &str, text: &str) -> Result<Option<Name>, Failure> {
    let name = (!text.trim().is_empty()).then(|| Name::new(text));
    name.transpose().map_err(|error| Failure::invalid(format!("{argument}: {error}.")))
}

/// `elsewhere` says where other settings are made.
pub fn params<T: DeserializeOwned>(given: &Object, keys: &[&str], elsewhere: &str) -> Result<T, Failure> {
    let Some(unknown) = given.keys().find(|key| !keys.contains(&key.as_str())) else {
        return arguments::parse(given);
    };
    let unknown: String = unknown.chars().take(64).collect();
    let message = format!("params has no key {unknown:?}; it takes {}. {elsewhere}", keys.join(", "));
    let mut failure = Failure::invalid(message).with("valid_keys", keys);
    if let Some(meant) = closest(&unknown, keys.iter().copied()) {
        failure = failure.with("did_you_mean", meant);
    }
    Err(failure)
}

/// The parts of a window that a call names. An inner `None` takes that part away.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct WindowEdit {
    pub start: Option<TimeOfDay>,
    pub end: Option<Option<TimeOfDay>>,
    pub every: Option<Option<Duration>>,
}

impl WindowEdit {
    pub fn read(start: Option<&str>, end: Option<&str>, period: Option<f64>) -> Result<Self, Failure> {
        let time = |argument: &str, text: &str| {
            let text: String = text.chars().take(64).collect();
            text.parse().map_err(|error| Failure::invalid(format!("{argument}: {error}.")))
        };
        let end = end.map(|text| match text.trim().to_lowercase().as_str() {
            "" | "none" => Ok(None),
            _ => time("end", text).map(Some),
        });
        let every = period.map(|period| match seconds("period_seconds", period)? {
            _ if period == 0.0 => Ok(None),
            every if every >= Window::SHORTEST_EVERY => Ok(Some(every)),
            _ => Err(Failure::invalid(format!(
                "period_seconds must be {} or more, or 0 for one pass a day.",
                Window::SHORTEST_EVERY.as_secs()
            ))),
        });
        Ok(Self {
            start: start.map(|text| time("start", text)).transpose()?,
            end: end.transpose()?,
            every: every.transpose()?,
        })
    }

    /// Moving one edge past the other would water all night, so that takes both.
    pub fn applied_to(self, old: Window) -> Result<Window, Failure> {
        let new = Window {
            start: self.start.unwrap_or(old.start),
            end: self.end.unwrap_or(old.end),
            every: self.every.unwrap_or(old.every),
        };
        let next_day_end =
            |window: Window| window.end.filter(|_| window.start.since_midnight() + window.length() > DAY);
        match next_day_end(new) {
            Some(end) if next_day_end(old).is_none() && (self.start.is_none() || self.end.is_none()) => {
                Err(Failure::invalid(format!(
                    "The window would run from {} until {end} on the next day. If that is meant, give both start \
                     and end.",
                    new.start
                )))
            }
            _ => Ok(new),
        }
    }
}

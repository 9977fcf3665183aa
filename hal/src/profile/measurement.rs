//! One quantity that a device measures.

use serde::Deserialize;

use super::{Flaw, require};
use crate::Fault;

#[derive(Clone, Debug, PartialEq)]
pub struct Measurement {
    pub name: String,
    pub unit: String,
    /// Digits after the point that the device resolves.
    pub decimals: u8,
    /// The lowest and highest value that a working device gives.
    range: [f64; 2],
    scale: f64,
    offset: f64,
}

/// A `[[measurement]]` as it is written.
#[derive(Deserialize)]
#[serde(deny_unknown_fields, expecting = "a table")]
pub(super) struct Row<Source> {
    pub name: String,
    unit: String,
    decimals: u8,
    range: [f64; 2],
    scale: Option<f64>,
    #[serde(default)]
    offset: f64,
    source: Source,
}

impl<Source> Row<Source> {
    pub fn check(&self) -> Result<(), Flaw> {
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '_';
        let is_name = (1..=64).contains(&self.name.len()) && self.name.chars().all(is_plain);
        require(is_name, "name", "a measurement's name is up to 64 small letters, digits and _")?;
        require(self.unit.chars().count() <= 32, "unit", "a unit has at most 32 characters")?;
        require(self.decimals <= 6, "decimals", "a measurement has at most 6 decimals")?;
        let [lowest, highest] = self.range;
        let is_range = lowest < highest && lowest.is_finite() && highest.is_finite();
        require(is_range, "range", "a range goes from the lowest value to the highest")?;
        require(self.scale.is_none_or(f64::is_normal), "scale", "a scale is a number other than zero")?;
        require(self.offset.is_finite(), "offset", "an offset is a number")
    }

    pub fn split(self) -> (Measurement, Source) {
        let Self { name, unit, decimals, range, scale, offset, source } = self;
        (Measurement { name, unit, decimals, range, scale: scale.unwrap_or(1.0), offset }, source)
    }
}

impl Measurement {
    pub fn range(&self) -> [f64; 2] {
        self.range
    }

    /// Scales a device's number, rounds it to what the device resolves, and refuses a value that the
    /// device cannot have measured.
    pub(crate) fn accept(&self, raw: f64) -> Result<f64, Fault> {
        let steps = 10f64.powi(self.decimals.into());
        // Adding zero turns -0 into 0.
        let value = ((raw * self.scale + self.offset) * steps).round() / steps + 0.0;
        let [lowest, highest] = self.range;
        if (lowest..=highest).contains(&value) { Ok(value) } else { Err(Fault::OutOfRange(value)) }
    }
}

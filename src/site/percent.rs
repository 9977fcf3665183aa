//! A level, or how far a vent is open.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "u8")]
pub struct Percent(u8);

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("{0} is not a whole percentage from 0 to 100. For a half, write 50.")]
pub struct NotAPercent(f64);

impl Percent {
    pub const ZERO: Self = Self(0);
    pub const FULL: Self = Self(100);

    /// The nearest to a share from 0 to 1.
    pub fn of_share(share: f64) -> Self {
        Self((share.clamp(0.0, 1.0) * 100.0).round() as u8)
    }

    pub fn share(self) -> f64 {
        f64::from(self.0) / 100.0
    }
}

impl TryFrom<f64> for Percent {
    type Error = NotAPercent;

    /// A fraction is refused, not rounded: 0.5 more likely means a half than nothing.
    fn try_from(number: f64) -> Result<Self, NotAPercent> {
        let fits = (0.0..=100.0).contains(&number) && number.fract() == 0.0;
        fits.then_some(Self(number as u8)).ok_or(NotAPercent(number))
    }
}

impl From<Percent> for u8 {
    fn from(percent: Percent) -> u8 {
        percent.0
    }
}

impl fmt::Display for Percent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}%", self.0)
    }
}

//! Profiles of simulated devices.

use std::num::NonZeroU32;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::Deserialize;

use super::{Abilities, Dialect, Flaw};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Simulated {
    /// Without it, a relay stays on until it is told otherwise.
    longest_timer_seconds: Option<NonZeroU32>,
    #[serde(default)]
    levels: bool,
    #[serde(skip)]
    pub quantities: Vec<Quantity>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Quantity {
    SoilMoisture,
    SoilTemperature,
    AirTemperature,
    AirHumidity,
    Light,
    Flow,
    Raining,
    Rain,
    RainRate,
}

impl Dialect for Simulated {
    type Source = Quantity;

    fn complete(
        &mut self,
        _: Option<&RangeInclusive<u16>>,
        sources: Vec<Quantity>,
    ) -> Result<Abilities, Flaw> {
        self.quantities = sources;
        let longest_timer =
            self.longest_timer_seconds.map(|seconds| Duration::from_secs(seconds.get().into()));
        Ok(Abilities { longest_timer, has_levels: self.levels })
    }
}

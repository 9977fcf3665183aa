//! Profiles of devices on GPIO lines.

use std::ops::RangeInclusive;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Abilities, Dialect, Flaw, require};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Gpio {}

impl Dialect for Gpio {
    type Source = IgnoredAny;

    fn complete(
        &mut self,
        _: Option<&RangeInclusive<u16>>,
        sources: Vec<IgnoredAny>,
    ) -> Result<Abilities, Flaw> {
        require(sources.is_empty(), "measurement", "a GPIO board measures nothing")?;
        Ok(Abilities::default())
    }
}

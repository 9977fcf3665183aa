//! Profiles of relays on GPIO lines.

use std::collections::HashSet;
use std::ops::RangeInclusive;

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::{Abilities, Dialect, Flaw, Profile, Protocol, require};
use crate::Polarity;

/// With neither key, a channel is a line's number and each output states its polarity.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Gpio {
    #[serde(default)]
    lines: Vec<u16>,
    polarity: Option<Polarity>,
}

/// A relay board whose lines and polarity are fixed by its maker.
pub struct Hat<'a> {
    /// For each channel from 1.
    pub lines: &'a [u16],
    pub polarity: Polarity,
}

impl Hat<'_> {
    pub fn line(&self, channel: u16) -> Option<u16> {
        self.lines.get(usize::from(channel).checked_sub(1)?).copied()
    }
}

impl Profile {
    pub fn hat(&self) -> Option<Hat<'_>> {
        let Protocol::Gpio(gpio) = &self.protocol else { return None };
        Some(Hat { lines: &gpio.lines, polarity: gpio.polarity? })
    }
}

impl Dialect for Gpio {
    type Source = IgnoredAny;

    fn complete(
        &mut self,
        channels: Option<&RangeInclusive<u16>>,
        sources: Vec<IgnoredAny>,
    ) -> Result<Abilities, Flaw> {
        require(sources.is_empty(), "measurement", "a GPIO board measures nothing")?;
        let is_whole = self.lines.is_empty() == self.polarity.is_none();
        require(is_whole, "protocol", "`lines` and `polarity` go together")?;
        let fits =
            |channels: &RangeInclusive<u16>| *channels.start() == 1 && channels.len() == self.lines.len();
        let rule = "channels start at 1, and each has one of the `lines`";
        require(self.lines.is_empty() || channels.is_some_and(fits), "channels", rule)?;
        let is_unique = self.lines.iter().collect::<HashSet<_>>().len() == self.lines.len();
        require(is_unique, "protocol.lines", "each channel needs a line of its own")?;
        Ok(Abilities::default())
    }
}

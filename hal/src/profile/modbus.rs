//! Profiles of Modbus devices.

use std::ops::RangeInclusive;

use serde::Deserialize;

use super::{Abilities, Dialect, Flaw, require};

// The most that Modbus allows in one read.
const MAX_COILS: usize = 2000;
const MAX_REGISTERS: usize = 125;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Modbus {
    /// The coil of the first channel.
    first_coil: Option<u16>,
    registers: Option<Table>,
    #[serde(skip)]
    first_channel: u16,
    #[serde(skip)]
    pub sources: Vec<Register>,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Register {
    pub address: u16,
    #[serde(rename = "type")]
    pub encoding: Encoding,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Encoding {
    U16,
    I16,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Table {
    Input,
    Holding,
}

impl Dialect for Modbus {
    type Source = Register;

    fn complete(
        &mut self,
        channels: Option<&RangeInclusive<u16>>,
        sources: Vec<Register>,
    ) -> Result<Abilities, Flaw> {
        if let Some(channels) = channels {
            self.first_channel = *channels.start();
            let has_coils = self.coil(*channels.end()).is_some();
            require(has_coils, "protocol.first_coil", "first_coil must give each channel a coil")?;
            require(channels.len() <= MAX_COILS, "channels", "a board has at most 2000 coils")?;
        }
        require(sources.is_empty() || self.registers.is_some(), "protocol", "measurements need `registers`")?;
        self.sources = sources;
        let span = self.register_span().map_or(0, |(_, span)| span.len());
        require(span <= MAX_REGISTERS, "measurement", "the measurements must lie within 125 registers")?;
        Ok(Abilities::default())
    }
}

impl Modbus {
    pub fn coil(&self, channel: u16) -> Option<u16> {
        self.first_coil?.checked_add(channel.checked_sub(self.first_channel)?)
    }

    /// The one read that holds every measurement.
    pub fn register_span(&self) -> Option<(Table, RangeInclusive<u16>)> {
        let addresses = self.sources.iter().map(|register| register.address);
        Some((self.registers?, addresses.clone().min()?..=addresses.max()?))
    }
}

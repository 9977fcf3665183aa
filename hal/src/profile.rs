//! Device profiles: the TOML files under `boards/`.

use std::ops::RangeInclusive;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    Modbus,
    Mqtt,
    Gpio,
    Simulated,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Measurement {
    pub name: String,
    pub unit: String,
    /// Digits after the point that the device resolves.
    pub decimals: u8,
}

#[derive(Clone, Debug)]
pub struct Profile {
    pub name: String,
    pub description: String,
    pub transport: Transport,
    /// The channel numbers of its relays, if it has any.
    pub channels: Option<RangeInclusive<u16>>,
    /// Whether the device can switch a relay off by itself.
    pub has_timer: bool,
    pub measurements: Vec<Measurement>,
}

impl Profile {
    pub fn builtin() -> &'static [Profile] {
        &[]
    }

    pub fn named(name: &str) -> Option<&'static Profile> {
        Self::builtin().iter().find(|profile| profile.name == name)
    }
}

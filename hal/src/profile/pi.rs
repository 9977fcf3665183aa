//! Profiles of the other devices on the Pi itself.

use std::ops::RangeInclusive;

use serde::Deserialize;

use super::{Abilities, Dialect, Flaw, Measurement, Profile, Protocol, require};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Pi {
    device: Device,
    #[serde(skip)]
    sources: Vec<Source>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Device {
    Contact,
    Counter,
    Latching,
    Pwm,
    Sht3x,
    Sht4x,
    Ads1115,
    Sequent8,
    Ds18b20,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Source {
    State,
    Total,
    PerMinute,
    PerHour,
    Temperature,
    Humidity,
    /// Of this input, against ground.
    Volts(u8),
    Loop(CurrentLoop),
}

/// A 4-20 mA transmitter, read across a shunt.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CurrentLoop {
    pub input: u8,
    pub shunt_ohms: f64,
    pub at_4ma: f64,
    pub at_20ma: f64,
}

impl Profile {
    pub fn pi_device(&self) -> Option<Device> {
        let Protocol::Pi(pi) = &self.protocol else { return None };
        Some(pi.device)
    }

    /// If not, an output's reported state is only the last command that went out whole.
    pub fn reads_back(&self) -> bool {
        self.pi_device() != Some(Device::Latching)
    }
}

pub(crate) fn sources(profile: &Profile) -> impl Iterator<Item = (&Measurement, &Source)> {
    let sources: &[Source] = if let Protocol::Pi(pi) = &profile.protocol { &pi.sources } else { &[] };
    profile.measurements.iter().zip(sources)
}

impl Dialect for Pi {
    type Source = Source;

    fn complete(
        &mut self,
        channels: Option<&RangeInclusive<u16>>,
        sources: Vec<Source>,
    ) -> Result<Abilities, Flaw> {
        let possible = match self.device {
            Device::Latching => Some(1..=32),
            Device::Pwm => Some(0..=3),
            Device::Sequent8 => Some(1..=8),
            _ => None,
        };
        let exists = |channel| possible.as_ref().is_some_and(|possible| possible.contains(channel));
        let fits = channels.is_none_or(|channels| exists(channels.start()) && exists(channels.end()));
        require(fits, "channels", "this device has no such channels")?;
        for (index, source) in sources.iter().enumerate() {
            source.check(self.device, &format!("measurement.{index}.source"))?;
        }
        self.sources = sources;
        Ok(Abilities { has_levels: self.device == Device::Pwm, ..Abilities::default() })
    }
}

impl Source {
    fn check(&self, device: Device, path: &str) -> Result<(), Flaw> {
        let fits = match self {
            Self::State => device == Device::Contact,
            Self::Total | Self::PerMinute | Self::PerHour => device == Device::Counter,
            Self::Temperature => matches!(device, Device::Sht3x | Device::Sht4x | Device::Ds18b20),
            Self::Humidity => matches!(device, Device::Sht3x | Device::Sht4x),
            Self::Volts(_) | Self::Loop(_) => device == Device::Ads1115,
        };
        require(fits, path, "this device has no such source")?;
        if let Self::Volts(input) | Self::Loop(CurrentLoop { input, .. }) = self {
            require(*input <= 3, path, "an ADS1115 has the inputs 0 to 3")?;
        }
        let Self::Loop(wired) = self else { return Ok(()) };
        let rule = "a shunt has 10 to 190 ohms, so that a shorted loop is within the converter's range";
        require((10.0..=190.0).contains(&wired.shunt_ohms), path, rule)?;
        require(
            (wired.at_20ma - wired.at_4ma).is_normal(),
            path,
            "`at_4ma` and `at_20ma` are two numbers that differ",
        )
    }
}

//! Hardware on the Raspberry Pi itself: input lines, latching solenoids, PWM, I2C and 1-Wire.

mod address;
mod ads1115;
pub(crate) mod direct;
mod i2c;
mod one_wire;
mod pwm;
mod sampler;
mod sequent;
mod sht;
#[cfg(test)]
mod tests;

pub use address::*;

pub use crate::gpio::HEADER_LABELS;
pub use crate::profile::gpio::Hat;
pub use crate::profile::pi::Device;

use crate::driver::{Handle, Retired};
use crate::gpio::{Kernel, Solenoids, Watcher};
use crate::{Profile, ReportSender};
use direct::Direct;
use sampler::Sampler;

/// Such as `Raspberry Pi 4 B`. `None` on another machine, or on a model newer than the Pi 5 family.
pub fn model() -> Option<String> {
    Some(rppal::system::DeviceInfo::new().ok()?.model().to_string())
}

/// What gets a driver to itself, so that nothing slow shares one with a valve.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Bus {
    Line(InputLine, Option<PulsesPerUnit>),
    Latching(LatchingBoard),
    Pwm,
    I2cSensors(u8),
    I2cRelays(u8),
    OneWire,
}

impl Bus {
    /// `None` if the profile is for another kind of device.
    pub fn of(address: &PiAddress, profile: &Profile) -> Option<Self> {
        Some(match (profile.pi_device()?, address.clone()) {
            (Device::Contact, PiAddress::Contact(line)) => Self::Line(line, None),
            (Device::Counter, PiAddress::Counter(line, scale)) => Self::Line(line, Some(scale)),
            (Device::Latching, PiAddress::Latching(board)) => Self::Latching(board),
            (Device::Pwm, PiAddress::Pwm { .. }) => Self::Pwm,
            (Device::Sht3x | Device::Sht4x | Device::Ads1115, PiAddress::I2c { bus, .. }) => {
                Self::I2cSensors(bus)
            }
            (Device::Sequent8, PiAddress::I2c { bus, .. }) => Self::I2cRelays(bus),
            (Device::Ds18b20, PiAddress::OneWire { .. }) => Self::OneWire,
            _ => return None,
        })
    }

    /// The same lines with other settings make another bus.
    pub fn shares_lines_with(&self, other: &Self) -> bool {
        let lines = |bus: &Self| match bus {
            Self::Line(input, _) => vec![input.line],
            Self::Latching(board) => board.lines.concat(),
            _ => Vec::new(),
        };
        lines(self).iter().any(|line| lines(other).contains(line))
    }

    pub fn start(&self, reports: ReportSender, rivals: Vec<Retired>) -> Handle {
        match self.clone() {
            Self::Line(line, scale) => Handle::spawn(Watcher::new(Kernel, line, scale, reports), rivals),
            Self::Latching(board) => {
                Handle::spawn(Direct::new(Solenoids::new(Kernel, board), reports), rivals)
            }
            Self::Pwm => Handle::spawn(Direct::new(pwm::Levels(pwm::Kernel), reports), rivals),
            Self::I2cSensors(_) => Handle::spawn(Sampler::new(i2c::Sensors(i2c::Kernel), reports), rivals),
            Self::I2cRelays(_) => Handle::spawn(Direct::new(sequent::Relays(i2c::Kernel), reports), rivals),
            Self::OneWire => Handle::spawn(Sampler::new(one_wire::Probes::of_kernel(), reports), rivals),
        }
    }
}

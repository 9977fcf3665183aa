//! Where a device on the Pi is, and how it is wired.

use std::hash::{Hash, Hasher};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Polarity;

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PiAddress {
    Contact(InputLine),
    Counter(InputLine, PulsesPerUnit),
    Latching(LatchingBoard),
    /// Without a chip's number, the usual one for the model.
    Pwm {
        chip: Option<u8>,
        hertz: u32,
    },
    I2c {
        bus: u8,
        address: u8,
    },
    /// The probe's folder in the kernel, such as `28-0316a2794bff`.
    OneWire {
        id: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct InputLine {
    /// The chip's label; without one, the Pi's header.
    pub chip: Option<String>,
    pub line: u16,
    pub pull: Pull,
    /// The level that reads as 1, or that begins a pulse.
    pub polarity: Polarity,
    /// How long a level must last to count.
    pub debounce: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pull {
    Up,
    Down,
    None,
}

/// A finite number above zero.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct PulsesPerUnit(f64);

impl PulsesPerUnit {
    pub fn new(pulses: f64) -> Option<Self> {
        (pulses.is_normal() && pulses > 0.0).then_some(Self(pulses))
    }

    pub fn get(self) -> f64 {
        self.0
    }
}

impl Eq for PulsesPerUnit {}

impl Hash for PulsesPerUnit {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.to_bits().hash(state);
    }
}

/// Latching solenoids that draw on one capacitor.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct LatchingBoard {
    pub chip: Option<String>,
    /// For each channel from 1, the line that opens and the line that closes.
    pub lines: Vec<[u16; 2]>,
    pub polarity: Polarity,
    pub pulse: Duration,
    /// The least time from the end of one pulse to the start of the next.
    pub recharge: Duration,
}

impl LatchingBoard {
    /// From an order to close every valve to the end of the last pulse, with an opening under way.
    pub fn longest_closing(&self) -> Duration {
        (self.pulse + self.recharge) * (self.lines.len() as u32 + 1)
    }
}

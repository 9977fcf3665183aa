//! Sensirion's SHT3x and SHT4x air sensors.

use std::time::Duration;

use crc::{CRC_8_NRSC_5, Crc};

use super::i2c::Chip;
use crate::Fault;
use crate::profile::pi::Source;

/// Polynomial 0x31, starting from 0xFF.
const CRC: Crc<u8> = Crc::<u8>::new(&CRC_8_NRSC_5);

pub(super) struct Model {
    /// One measurement at the highest repeatability, with no clock stretching, which a Pi gets wrong.
    command: &'static [u8],
    takes: Duration,
    /// What the lowest and the highest word stand for.
    humidity: [f64; 2],
}

pub(super) const SHT3X: Model =
    Model { command: &[0x24, 0x00], takes: Duration::from_millis(50), humidity: [0.0, 100.0] };
pub(super) const SHT4X: Model =
    Model { command: &[0xFD], takes: Duration::from_millis(10), humidity: [-6.0, 119.0] };

pub(super) struct Air {
    temperature: f64,
    humidity: f64,
}

impl Air {
    pub fn get(&self, source: &Source) -> f64 {
        if matches!(source, Source::Humidity) { self.humidity } else { self.temperature }
    }
}

impl Model {
    pub fn measure(&self, chip: &mut impl Chip) -> Result<Air, Fault> {
        chip.send(self.command)?;
        std::thread::sleep(self.takes);
        let reply: [u8; 6] = chip.receive()?;
        let value = |word: &[u8], [lowest, highest]: [f64; 2]| {
            if CRC.checksum(&word[..2]) != word[2] {
                return Err(Fault::Garbled("its checksum is wrong".to_owned()));
            }
            Ok(lowest + (highest - lowest) * f64::from(u16::from_be_bytes([word[0], word[1]])) / 65535.0)
        };
        Ok(Air {
            temperature: value(&reply[..3], [-45.0, 130.0])?,
            humidity: value(&reply[3..], self.humidity)?.clamp(0.0, 100.0),
        })
    }
}

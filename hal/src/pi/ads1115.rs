//! The ADS1115 converter, and 4-20 mA loops read across a shunt.

use std::time::Duration;

use super::i2c::Chip;
use crate::Fault;
use crate::profile::pi::{CurrentLoop, Source};

const RESULT: u8 = 0;
const CONFIGURATION: u8 = 1;
/// Starts a conversion when written, and is set again when it has finished.
const READY: u16 = 0x8000;
/// Input 0 against ground, 4.096 V, one conversion, 860 a second, no comparator.
const SETTINGS: u16 = 0x43E3;
const FULL_SCALE_VOLTS: f64 = 4.096;

/// Transmitters signal their own failure with these currents (NAMUR NE 43).
const BROKEN_UP_TO_MA: f64 = 3.6;
const SHORTED_FROM_MA: f64 = 21.0;

/// The outer fault is the chip's, the inner one this input's alone.
pub(super) fn read(chip: &mut impl Chip, source: &Source) -> Result<Result<f64, Fault>, Fault> {
    Ok(match source {
        Source::Volts(input) => volts(convert(chip, *input)?),
        Source::Loop(wired) => volts(convert(chip, wired.input)?).and_then(|volts| scale(wired, volts)),
        _ => Err(Fault::not_wired()),
    })
}

fn convert(chip: &mut impl Chip, input: u8) -> Result<i16, Fault> {
    let wanted = READY | SETTINGS | u16::from(input) << 12;
    let [high, low] = wanted.to_be_bytes();
    chip.send(&[CONFIGURATION, high, low])?;
    for _ in 0..10 {
        std::thread::sleep(Duration::from_millis(2));
        // A chip that was reset meanwhile is ready too, but with other settings.
        if u16::from_be_bytes(chip.register(CONFIGURATION)?) == wanted {
            return chip.register(RESULT).map(i16::from_be_bytes);
        }
    }
    Err(Fault::Timeout)
}

fn volts(raw: i16) -> Result<f64, Fault> {
    if raw == i16::MAX {
        return Err(Fault::Garbled(format!("the input is at {FULL_SCALE_VOLTS} V or above")));
    }
    Ok(f64::from(raw) * FULL_SCALE_VOLTS / 32768.0)
}

fn scale(wired: &CurrentLoop, volts: f64) -> Result<f64, Fault> {
    let milliamps = volts / wired.shunt_ohms * 1000.0;
    let failed =
        |how| Fault::Garbled(format!("{milliamps:.1} mA, so the loop is {how} or its sensor has failed"));
    if milliamps <= BROKEN_UP_TO_MA {
        return Err(failed("broken"));
    } else if milliamps >= SHORTED_FROM_MA {
        return Err(failed("shorted"));
    }
    Ok(wired.at_4ma + (wired.at_20ma - wired.at_4ma) * ((milliamps - 4.0) / 16.0).clamp(0.0, 1.0))
}

//! Which profiles a Modbus unit's registers would suit. Modbus has no way to ask a device what it is.

use super::ModbusUnits;
use crate::profile::Protocol;
use crate::profile::modbus::Modbus;
use crate::{Fault, Profile, RegisterTable};

/// Why a unit may be what a profile describes.
#[derive(Clone, Debug, PartialEq)]
pub struct Likeness {
    /// Its own address is in the register where the profile expects it, which few other devices have.
    pub holds_its_address: bool,
    /// One for each of the profile's measurements, all within their ranges.
    pub values: Vec<f64>,
}

impl ModbusUnits {
    /// Only reads. `None` if anything speaks against the profile, or nothing for it.
    pub async fn likeness(&self, profile: &Profile, unit: u8) -> Option<Likeness> {
        let Protocol::Modbus(modbus) = &profile.protocol else { return None };
        if let Some(channels) = &profile.channels {
            self.channel(modbus, unit, *channels.start()).await.ok()?;
        }
        let mut values = vec![0.0; profile.measurements.len()];
        let mut is_blank = !values.is_empty();
        for block in &modbus.blocks {
            let words = self.read(unit, block.table, block.first, block.count).await.ok()?;
            for &index in &block.measurements {
                let raw = modbus.sources[index].decode(block.first, &words)?;
                is_blank &= raw == 0.0;
                values[index] = profile.measurements[index].accept(raw).ok()?;
            }
        }
        let mut holds_its_address = false;
        if let Some(register) = &modbus.unit_address {
            let held = self.read(unit, RegisterTable::Holding, register.address, register.words()).await;
            holds_its_address =
                held.is_ok_and(|held| register.decode(register.address, &held) == Some(unit.into()));
        }
        // Many devices answer zero for every register, and any relay board has coils.
        let is_vague = is_blank || values.is_empty() && modbus.unit_address.is_some();
        (holds_its_address || !is_vague).then_some(Likeness { holds_its_address, values })
    }

    /// Reads one relay now, without waiting for the next poll.
    pub async fn is_on(&self, profile: &Profile, unit: u8, channel: u16) -> Result<bool, Fault> {
        match &profile.protocol {
            Protocol::Modbus(modbus) if modbus.levels.is_none() => {
                Ok(self.channel(modbus, unit, channel).await? != 0)
            }
            _ => Err(Fault::not_wired()),
        }
    }

    async fn channel(&self, modbus: &Modbus, unit: u8, channel: u16) -> Result<u16, Fault> {
        let table = if modbus.levels.is_some() { RegisterTable::Holding } else { RegisterTable::Coil };
        let address = modbus.address(channel).ok_or_else(Fault::not_wired)?;
        let words = self.read(unit, table, address, 1).await?;
        words.first().copied().ok_or_else(|| Fault::Garbled("a register is missing".to_owned()))
    }
}

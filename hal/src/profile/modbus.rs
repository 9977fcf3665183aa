//! Profiles of Modbus devices.

use std::num::NonZeroU16;
use std::ops::RangeInclusive;
use std::time::Duration;

use serde::Deserialize;

use super::register::{Order, Register, RegisterTable};
use super::{Abilities, Dialect, Flaw, require};

// The most that Modbus allows in one read.
const MAX_COILS: usize = 2000;
const MAX_REGISTERS: u16 = 125;

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Modbus {
    /// The coil of the first channel.
    first_coil: Option<u16>,
    pub timed_on: Option<TimedOn>,
    /// Instead of coils.
    pub levels: Option<Levels>,
    registers: Option<RegisterTable>,
    order: Option<Order>,
    /// How many unwanted registers a read may span to save another.
    #[serde(default)]
    widest_gap: u16,
    longest_read: Option<u16>,
    /// The holding register that holds the device's own address.
    pub unit_address: Option<Register>,
    #[serde(default, rename = "check")]
    pub checks: Vec<Check>,
    #[serde(skip)]
    first_channel: u16,
    #[serde(skip)]
    pub sources: Vec<Register>,
    /// The reads that between them hold every measurement.
    #[serde(skip)]
    pub blocks: Vec<Block>,
}

/// A coil write whose value is a time.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TimedOn {
    pub first_coil: u16,
    step_milliseconds: NonZeroU16,
    most_steps: NonZeroU16,
}

/// A holding register for each channel.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Levels {
    first_register: u16,
    #[serde(default)]
    off: u16,
    full: u16,
}

/// A holding register that can hold an unsafe setting.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Check {
    pub name: String,
    pub address: u16,
    /// The address is the first channel's, and the others' follow.
    #[serde(default)]
    pub each_channel: bool,
    pub safe: Vec<u16>,
    pub mend: String,
}

#[derive(Debug, PartialEq)]
pub(crate) struct Block {
    pub table: RegisterTable,
    pub first: u16,
    pub count: u16,
    /// The indices of the measurements in it.
    pub measurements: Vec<usize>,
}

impl Dialect for Modbus {
    type Source = Register;

    fn complete(
        &mut self,
        channels: Option<&RangeInclusive<u16>>,
        sources: Vec<Register>,
    ) -> Result<Abilities, Flaw> {
        let fits = (4..=MAX_REGISTERS).contains(&self.longest_read());
        require(fits, "protocol.longest_read", "longest_read is from 4 to 125")?;
        if let Some(register) = &mut self.unit_address {
            register.order = register.order.or(self.order);
            check_register(register, "protocol.unit_address")?;
        }
        self.sources = sources;
        self.plan_reads()?;
        channels.map_or(Ok(Abilities::default()), |channels| self.check_channels(channels))
    }
}

impl Modbus {
    /// How far a channel's address is from the first channel's.
    pub fn offset(&self, channel: u16) -> u16 {
        channel.saturating_sub(self.first_channel)
    }

    /// Its coil, or the register of its level.
    pub fn address(&self, channel: u16) -> Option<u16> {
        self.first_coil.or(self.levels.map(|levels| levels.first_register))?.checked_add(self.offset(channel))
    }

    fn longest_read(&self) -> u16 {
        self.longest_read.unwrap_or(MAX_REGISTERS)
    }

    fn check_channels(&mut self, channels: &RangeInclusive<u16>) -> Result<Abilities, Flaw> {
        self.first_channel = *channels.start();
        let last = self.offset(*channels.end());
        if let Some(levels) = self.levels {
            let path = "protocol.levels";
            let is_alone = self.first_coil.is_none() && self.timed_on.is_none();
            require(is_alone, path, "channels have either coils or levels")?;
            require(levels.off < levels.full, path, "`full` must be more than `off`")?;
            let fits = last < self.longest_read() && self.address(*channels.end()).is_some();
            require(fits, "channels", "the channels' registers must fit in one read")?;
        }
        let has_coils = self.address(*channels.end()).is_some();
        require(has_coils, "protocol.first_coil", "first_coil must give each channel a coil")?;
        require(channels.len() <= MAX_COILS, "channels", "a board has at most 2000 coils")?;
        if let Some(timer) = self.timed_on {
            let path = "protocol.timed_on";
            require(timer.first_coil.checked_add(last).is_some(), path, "each channel needs a timed coil")?;
            // 0xFF00 is a plain "on".
            require(timer.most_steps.get() < 0xFF00, path, "most_steps is less than 0xFF00")?;
        }
        Ok(Abilities {
            longest_timer: self.timed_on.map(|timer| timer.step() * timer.most_steps.get().into()),
            has_levels: self.levels.is_some_and(|levels| levels.full - levels.off > 1),
        })
    }

    fn plan_reads(&mut self) -> Result<(), Flaw> {
        let mut wanted = Vec::new();
        for (index, register) in self.sources.iter_mut().enumerate() {
            let path = format!("measurement.{index}.source");
            let Some(table) = register.table.or(self.registers) else {
                return require(false, &path, "a source needs a `table`, unless `protocol` has `registers`");
            };
            let is_plain = register.words() == 1 && register.bit.is_none();
            require(is_plain || !table.holds_bits(), &path, "a coil or discrete input is a single bit")?;
            register.order = register.order.or(self.order).filter(|_| !table.holds_bits());
            check_register(register, &path)?;
            wanted.push((table, register.address, register.words(), index));
        }
        wanted.sort();
        let (longest, gap) = (u32::from(self.longest_read()), u32::from(self.widest_gap));
        for (table, first, count, index) in wanted {
            let offset = |block: &Block| u32::from(first - block.first);
            let is_near = |block: &&mut Block| {
                block.table == table
                    && offset(block) <= u32::from(block.count) + gap
                    && offset(block) + u32::from(count) <= longest
            };
            match self.blocks.last_mut().filter(is_near) {
                Some(block) => {
                    block.count = block.count.max(first - block.first + count);
                    block.measurements.push(index);
                }
                None => self.blocks.push(Block { table, first, count, measurements: vec![index] }),
            }
        }
        Ok(())
    }
}

fn check_register(register: &Register, path: &str) -> Result<(), Flaw> {
    let words = register.words();
    require(register.address.checked_add(words - 1).is_some(), path, "it runs past the last register")?;
    require(register.bit.is_none_or(|bit| u16::from(bit) < 16 * words), path, "its type has no such bit")
}

impl TimedOn {
    fn step(self) -> Duration {
        Duration::from_millis(self.step_milliseconds.get().into())
    }

    /// Rounds up, so that the device never cuts a run short.
    pub fn steps(self, limit: Duration) -> u16 {
        limit.as_nanos().div_ceil(self.step().as_nanos()).clamp(1, self.most_steps.get().into()) as u16
    }
}

impl Levels {
    /// The device's resolution, in percent.
    pub fn step(self) -> f64 {
        100.0 / f64::from(self.full - self.off)
    }

    pub fn word(self, percent: u8) -> u16 {
        self.off + ((f64::from(percent) / self.step()).round() as u16).max(u16::from(percent > 0))
    }

    pub fn percent(self, word: u16) -> f64 {
        f64::from(word.saturating_sub(self.off)) * self.step()
    }
}

//! The reads that a bus repeats, and what their replies mean.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use tokio::time::Instant;
use tokio_modbus::Request;

use super::request;
use crate::driver::{Backoff, Ledger, next_sample};
use crate::profile::Protocol;
use crate::profile::modbus::Modbus;
use crate::{Address, Command, Fault, PointId, RegisterTable, Relay, Sensor};

/// Relays whose coils or levels come in one read.
pub(super) struct Channels {
    pub unit: u8,
    modbus: Arc<Modbus>,
    /// In order of address, and never empty.
    channels: Vec<Channel>,
    pub due: Instant,
    /// When the oldest write that has not been read back was made.
    pub written: Option<Instant>,
    pub backoff: Backoff,
}

struct Channel {
    address: u16,
    number: u16,
    relay: PointId,
}

impl Channels {
    /// One read for each board.
    pub fn plan(relays: &[Relay], bus: &impl Display) -> Vec<Self> {
        let mut boards = BTreeMap::new();
        for relay in relays {
            let Protocol::Modbus(modbus) = &relay.profile.protocol else { continue };
            if let (Address::Modbus { unit, .. }, Some(address)) =
                (&relay.address, modbus.address(relay.channel))
            {
                let (_, channels) =
                    boards.entry((*unit, &relay.profile.name)).or_insert((modbus, Vec::new()));
                channels.push(Channel { address, number: relay.channel, relay: relay.id });
            }
        }
        boards
            .into_iter()
            .map(|((unit, _), (modbus, channels))| Self::new(unit, modbus, channels, bus))
            .collect()
    }

    fn new(unit: u8, modbus: &Arc<Modbus>, mut channels: Vec<Channel>, bus: &impl Display) -> Self {
        channels.sort_by_key(|channel| channel.address);
        let backoff = Backoff::new(format!("the relay board at unit {unit} of {bus}"));
        Self { unit, modbus: modbus.clone(), channels, due: Instant::now(), written: None, backoff }
    }

    /// Halves a read of two or more channels, so that one that does not exist cannot hide its neighbours.
    pub fn split(&mut self, bus: &impl Display) -> Self {
        Self::new(self.unit, &self.modbus, self.channels.split_off(self.channels.len() / 2), bus)
    }

    pub fn relays(&self) -> impl Iterator<Item = PointId> {
        self.channels.iter().map(|channel| channel.relay)
    }

    /// `None` if the relay is not one of these.
    pub fn write(&self, command: Command) -> Option<Request<'static>> {
        let Channel { address, number, .. } =
            *self.channels.iter().find(|channel| channel.relay == command.relay)?;
        Some(match (self.modbus.levels, self.modbus.timed_on, command.switch.limit()) {
            (Some(levels), ..) => {
                Request::WriteSingleRegister(address, levels.word(command.switch.percent()))
            }
            (_, Some(timer), Some(limit)) => {
                request::timed_on(timer.first_coil + self.modbus.offset(number), timer.steps(limit))
            }
            (.., limit) => Request::WriteSingleCoil(address, limit.is_some()),
        })
    }

    pub fn request(&self) -> Request<'static> {
        let (first, last) = (self.channels[0].address, self.channels[self.channels.len() - 1].address);
        let table = if self.modbus.levels.is_some() { RegisterTable::Holding } else { RegisterTable::Coil };
        request::read(table, first, last - first + 1)
    }

    pub fn observe(&self, words: &[u16], ledger: &mut Ledger) {
        for Channel { address, relay, .. } in &self.channels {
            match (words.get(usize::from(address - self.channels[0].address)), self.modbus.levels) {
                (Some(&word), Some(levels)) => {
                    ledger.observed_level(*relay, levels.percent(word), levels.step())
                }
                (Some(&bit), None) => ledger.observed(*relay, bit != 0),
                (None, _) => {}
            }
        }
    }
}

/// A sensor. Its reads are made one at a time, so that a command can go between them.
pub(super) struct Probe {
    pub sensor: Sensor,
    pub unit: u8,
    modbus: Arc<Modbus>,
    next_block: usize,
    /// The sample so far, by the measurements' indices.
    values: BTreeMap<usize, Result<f64, Fault>>,
    pub due: Instant,
    pub backoff: Backoff,
}

impl Probe {
    pub fn new(sensor: &Sensor, bus: &impl Display) -> Option<Self> {
        let Address::Modbus { unit, .. } = sensor.address else { return None };
        let Protocol::Modbus(modbus) = &sensor.profile.protocol else { return None };
        (!modbus.blocks.is_empty()).then(|| Self {
            sensor: sensor.clone(),
            unit,
            modbus: modbus.clone(),
            next_block: 0,
            values: BTreeMap::new(),
            due: Instant::now(),
            backoff: Backoff::new(format!("the {} at unit {unit} of {bus}", sensor.profile.name)),
        })
    }

    pub fn request(&self) -> Request<'static> {
        let block = &self.modbus.blocks[self.next_block];
        request::read(block.table, block.first, block.count)
    }

    /// Takes what came of [`Probe::request`], and reports the sample once it is whole.
    pub fn take(&mut self, words: Result<&[u16], &Fault>, ledger: &Ledger) {
        let block = &self.modbus.blocks[self.next_block];
        for &index in &block.measurements {
            let value = words.map_err(Fault::clone).and_then(|words| {
                let raw = self.modbus.sources[index].decode(block.first, words);
                let raw = raw.ok_or_else(|| Fault::Garbled("a register is missing".to_owned()))?;
                self.sensor.profile.measurements[index].accept(raw)
            });
            self.values.insert(index, value);
        }
        self.next_block = (self.next_block + 1) % self.modbus.blocks.len();
        if self.next_block == 0 {
            ledger.sampled(self.sensor.id, std::mem::take(&mut self.values).into_values().collect());
            self.due = next_sample(self.due, self.sensor.every);
        }
    }

    /// Gives up on what is left of the sample that is due.
    pub fn miss(&mut self, fault: &Fault, ledger: &Ledger) {
        for _ in self.next_block..self.modbus.blocks.len() {
            self.take(Err(fault), ledger);
        }
    }
}

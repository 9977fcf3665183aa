//! The reads that a bus repeats, and what their replies mean.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use tokio::time::Instant;
use tokio_modbus::{Request, Response};

use crate::driver::{Backoff, Ledger, next_sample};
use crate::profile::Protocol;
use crate::profile::modbus::{Encoding, Modbus, Register, Table};
use crate::{Address, Fault, Measurement, PointId, Relay, Sensor};

/// Relays whose coils come in one read.
pub(super) struct Coils {
    pub unit: u8,
    /// In order of address, and never empty.
    coils: Vec<(u16, PointId)>,
    pub due: Instant,
    /// When the oldest write that has not been read back was made.
    pub written: Option<Instant>,
    pub backoff: Backoff,
}

impl Coils {
    /// One read for each board.
    pub fn plan(relays: &[Relay], bus: &impl Display) -> Vec<Self> {
        let mut boards = BTreeMap::<_, Vec<_>>::new();
        for relay in relays {
            let Protocol::Modbus(modbus) = &relay.profile.protocol else { continue };
            let coil = modbus.coil(relay.channel);
            if let (Address::Modbus { unit, .. }, Some(coil)) = (&relay.address, coil) {
                boards.entry((*unit, &relay.profile.name)).or_default().push((coil, relay.id));
            }
        }
        boards.into_iter().map(|((unit, _), coils)| Self::new(unit, coils, bus)).collect()
    }

    fn new(unit: u8, mut coils: Vec<(u16, PointId)>, bus: &impl Display) -> Self {
        coils.sort();
        let backoff = Backoff::new(format!("the relay board at unit {unit} of {bus}"));
        Self { unit, coils, due: Instant::now(), written: None, backoff }
    }

    /// Halves a read of two or more coils, so that one that does not exist cannot hide its neighbours.
    pub fn split(&mut self, bus: &impl Display) -> Self {
        Self::new(self.unit, self.coils.split_off(self.coils.len() / 2), bus)
    }

    pub fn relays(&self) -> impl Iterator<Item = PointId> {
        self.coils.iter().map(|&(_, relay)| relay)
    }

    pub fn coil(&self, relay: PointId) -> Option<u16> {
        self.coils.iter().find(|coil| coil.1 == relay).map(|coil| coil.0)
    }

    pub fn request(&self) -> Request<'static> {
        let (first, last) = (self.coils[0].0, self.coils[self.coils.len() - 1].0);
        Request::ReadCoils(first, last - first + 1)
    }

    pub fn states(&self, response: &Response) -> impl Iterator<Item = (PointId, bool)> {
        self.coils.iter().filter_map(move |&(coil, relay)| match response {
            Response::ReadCoils(bits) => Some((relay, *bits.get(usize::from(coil - self.coils[0].0))?)),
            _ => None,
        })
    }
}

/// A sensor, whose registers come in one read.
pub(super) struct Probe {
    pub sensor: Sensor,
    pub unit: u8,
    modbus: Arc<Modbus>,
    table: Table,
    first: u16,
    count: u16,
    pub due: Instant,
    pub backoff: Backoff,
}

impl Probe {
    pub fn new(sensor: &Sensor, bus: &impl Display) -> Option<Self> {
        let Address::Modbus { unit, .. } = sensor.address else { return None };
        let Protocol::Modbus(modbus) = &sensor.profile.protocol else { return None };
        let (table, span) = modbus.register_span()?;
        Some(Self {
            sensor: sensor.clone(),
            unit,
            modbus: modbus.clone(),
            table,
            first: *span.start(),
            count: span.end() - span.start() + 1,
            due: Instant::now(),
            backoff: Backoff::new(format!("the {} at unit {unit} of {bus}", sensor.profile.name)),
        })
    }

    pub fn request(&self) -> Request<'static> {
        match self.table {
            Table::Input => Request::ReadInputRegisters(self.first, self.count),
            Table::Holding => Request::ReadHoldingRegisters(self.first, self.count),
        }
    }

    pub fn values(&self, response: &Response) -> Vec<Result<f64, Fault>> {
        let value = |(measurement, register): (&Measurement, &Register)| {
            let raw = self.decode(*register, response);
            measurement.accept(raw.ok_or_else(|| Fault::Garbled("a register is missing".to_owned()))?)
        };
        self.sensor.profile.measurements.iter().zip(&self.modbus.sources).map(value).collect()
    }

    fn decode(&self, register: Register, response: &Response) -> Option<f64> {
        let (Response::ReadInputRegisters(words) | Response::ReadHoldingRegisters(words)) = response else {
            return None;
        };
        let word = *words.get(usize::from(register.address - self.first))?;
        Some(match register.encoding {
            Encoding::U16 => f64::from(word),
            Encoding::I16 => f64::from(word.cast_signed()),
        })
    }

    /// Gives up on the sample that is due.
    pub fn miss(&mut self, fault: &Fault, ledger: &Ledger) {
        ledger.sampled(self.sensor.id, vec![Err(fault.clone()); self.modbus.sources.len()]);
        self.due = next_sample(self.due, self.sensor.every);
    }
}

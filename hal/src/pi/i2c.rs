//! The I2C buses, through rppal.

use super::sampler::{Probe, Raw};
use super::{Device, PiAddress, ads1115, sht};
use crate::profile::pi::sources;
use crate::{Address, Fault, Sensor};

/// The machine's I2C buses. Calls block.
pub(super) trait Buses: Clone + Send + Sync + 'static {
    type Chip: Chip;

    fn open(&self, bus: u8, address: u8) -> Result<Self::Chip, Fault>;

    fn open_at(&self, address: &Address) -> Result<Self::Chip, Fault> {
        let Address::Pi(PiAddress::I2c { bus, address }) = *address else { return Err(Fault::not_wired()) };
        self.open(bus, address)
    }
}

pub(super) trait Chip {
    fn send(&mut self, bytes: &[u8]) -> Result<(), Fault>;
    fn receive<const N: usize>(&mut self) -> Result<[u8; N], Fault>;

    fn register<const N: usize>(&mut self, register: u8) -> Result<[u8; N], Fault> {
        self.send(&[register])?;
        self.receive()
    }
}

#[derive(Clone)]
pub(super) struct Kernel;

impl Buses for Kernel {
    type Chip = rppal::i2c::I2c;

    fn open(&self, bus: u8, address: u8) -> Result<Self::Chip, Fault> {
        let mut chip = rppal::i2c::I2c::with_bus(bus)
            .map_err(|error| Fault::Unreachable(format!("/dev/i2c-{bus}: {error}. Is I2C turned on?")))?;
        chip.set_slave_address(address.into()).map_err(Fault::unreachable)?;
        Ok(chip)
    }
}

impl Chip for rppal::i2c::I2c {
    fn send(&mut self, bytes: &[u8]) -> Result<(), Fault> {
        whole(self.write(bytes), bytes.len())
    }

    fn receive<const N: usize>(&mut self) -> Result<[u8; N], Fault> {
        let mut bytes = [0; N];
        whole(self.read(&mut bytes), N).map(|()| bytes)
    }
}

fn whole(transferred: rppal::i2c::Result<usize>, wanted: usize) -> Result<(), Fault> {
    match transferred.map_err(Fault::unreachable)? {
        count if count == wanted => Ok(()),
        count => Err(Fault::Garbled(format!("{count} of {wanted} bytes went over the bus"))),
    }
}

#[derive(Clone)]
pub(super) struct Sensors<B>(pub B);

impl<B: Buses> Probe for Sensors<B> {
    fn read(&self, sensor: &Sensor) -> Result<Raw, Fault> {
        let chip = &mut self.0.open_at(&sensor.address)?;
        let sources = sources(&sensor.profile).map(|(_, source)| source);
        let model = match sensor.profile.pi_device() {
            Some(Device::Sht3x) => &sht::SHT3X,
            Some(Device::Sht4x) => &sht::SHT4X,
            _ => return sources.map(|source| ads1115::read(chip, source)).collect(),
        };
        let air = model.measure(chip)?;
        Ok(sources.map(|source| Ok(air.get(source))).collect())
    }
}

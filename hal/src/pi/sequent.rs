//! Sequent Microsystems' 8-relay HAT, whose relays hang on an I2C expander.

use super::direct::{Output, Outputs, level_of};
use super::i2c::{Buses, Chip};
use crate::{Address, Fault, Relay};

const OUTPUT: u8 = 1;
/// A set bit makes its pin an input, as all are at power-up.
const DIRECTION: u8 = 3;
const MASKS: [u8; 8] = [0x01, 0x04, 0x40, 0x10, 0x20, 0x80, 0x08, 0x02];

#[derive(Clone)]
pub(super) struct Relays<B>(pub B);

pub(super) struct Coil<B> {
    buses: B,
    address: Address,
    mask: u8,
}

impl<B: Buses> Outputs for Relays<B> {
    type Output = Coil<B>;

    fn claim(&self, relay: &Relay) -> Result<Coil<B>, Fault> {
        let mask = usize::from(relay.channel).checked_sub(1).and_then(|index| MASKS.get(index));
        let mask = *mask.ok_or_else(Fault::not_wired)?;
        Ok(Coil { buses: self.0.clone(), address: relay.address.clone(), mask })
    }
}

/// The relays that are on.
fn driven(chip: &mut impl Chip) -> Result<u8, Fault> {
    let ([inputs], [high]) = (chip.register(DIRECTION)?, chip.register(OUTPUT)?);
    Ok(high & !inputs)
}

impl<B: Buses> Output for Coil<B> {
    /// Levels go before directions, because the chip powers up with every level high.
    fn set_level(&self, percent: u8) -> Result<(), Fault> {
        let chip = &mut self.buses.open_at(&self.address)?;
        let others = driven(chip)? & !self.mask;
        chip.send(&[OUTPUT, if percent > 0 { others | self.mask } else { others }])?;
        chip.send(&[DIRECTION, 0])
    }

    fn level(&self) -> Result<Option<f64>, Fault> {
        Ok(Some(level_of(driven(&mut self.buses.open_at(&self.address)?)? & self.mask != 0)))
    }
}

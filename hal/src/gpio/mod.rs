//! GPIO lines: relays, latching solenoids, contacts and pulse counters.

mod input;
mod kernel;
mod kernel_input;
mod latching;
#[cfg(test)]
mod tests;

pub(crate) use input::Watcher;
pub use kernel::HEADER_LABELS;
pub(crate) use kernel::Kernel;
pub(crate) use latching::Solenoids;

use crate::pi::direct::{Output, Outputs, level_of};
use crate::{Address, Fault, Polarity, Relay};

/// The machine's GPIO chips. Calls may block, since a chip can sit behind I2C or USB.
pub(crate) trait Chips: Clone + Send + Sync + 'static {
    type Line: Line;

    /// Makes the line an output that is off, in one step.
    fn request(&self, label: Option<&str>, line: u16, polarity: Polarity) -> Result<Self::Line, Fault>;
}

/// A line that is ours until this is dropped.
pub(crate) trait Line: Send + Sync + 'static {
    fn set(&self, on: bool) -> Result<(), Fault>;
    fn is_on(&self) -> Result<bool, Fault>;
}

/// Relays with a line each.
#[derive(Clone)]
pub(crate) struct Relays<C>(pub C);

pub(crate) struct Coil<L>(L);

impl<C: Chips> Outputs for Relays<C> {
    type Output = Coil<C::Line>;

    fn claim(&self, relay: &Relay) -> Result<Self::Output, Fault> {
        let wired = relay.profile.hat().and_then(|hat| Some((hat.line(relay.channel)?, hat.polarity)));
        let (Address::Gpio { chip }, Some((line, polarity))) =
            (&relay.address, wired.or(relay.polarity.map(|polarity| (relay.channel, polarity))))
        else {
            return Err(Fault::Refused("a GPIO line needs a polarity".to_owned()));
        };
        self.0.request(chip.as_deref(), line, polarity).map(Coil)
    }
}

impl<L: Line> Output for Coil<L> {
    fn set_level(&self, percent: u8) -> Result<(), Fault> {
        self.0.set(percent > 0)
    }

    fn level(&self) -> Result<Option<f64>, Fault> {
        Ok(Some(level_of(self.0.is_on()?)))
    }
}

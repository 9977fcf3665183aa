//! Hardware PWM as a level, through rppal.

use rppal::pwm::{Channel, Polarity, Pwm};

use super::PiAddress;
use super::direct::{Output, Outputs};
use crate::{Address, Fault, Relay};

/// The machine's PWM channels. Calls block.
pub(super) trait Channels: Clone + Send + 'static {
    type Channel: Output;

    /// Leaves the channel running at a duty of zero.
    fn open(&self, chip: Option<u8>, channel: u8, hertz: u32) -> Result<Self::Channel, Fault>;
}

#[derive(Clone)]
pub(super) struct Levels<C>(pub C);

impl<C: Channels> Outputs for Levels<C> {
    type Output = C::Channel;

    fn claim(&self, relay: &Relay) -> Result<C::Channel, Fault> {
        match (&relay.address, u8::try_from(relay.channel)) {
            (Address::Pi(PiAddress::Pwm { chip, hertz }), Ok(channel)) => self.0.open(*chip, channel, *hertz),
            _ => Err(Fault::not_wired()),
        }
    }
}

#[derive(Clone)]
pub(super) struct Kernel;

impl Channels for Kernel {
    type Channel = Pwm;

    fn open(&self, chip: Option<u8>, channel: u8, hertz: u32) -> Result<Pwm, Fault> {
        let open = || -> rppal::pwm::Result<Pwm> {
            let mut pwm = match chip {
                Some(chip) => Pwm::with_pwmchip(chip, channel)?,
                None => Pwm::new(Channel::try_from(channel)?)?,
            };
            // The kernel promises no level for a channel that is disabled.
            pwm.set_reset_on_drop(false);
            pwm.set_frequency(hertz.into(), 0.0)?;
            pwm.set_polarity(Polarity::Normal)?;
            pwm.enable()?;
            Ok(pwm)
        };
        open().map_err(|error| Fault::Unreachable(format!("{error}. Does config.txt have a pwm overlay?")))
    }
}

impl Output for Pwm {
    fn set_level(&self, percent: u8) -> Result<(), Fault> {
        self.set_duty_cycle(f64::from(percent) / 100.0)
            .and_then(|()| self.enable())
            .map_err(Fault::unreachable)
    }

    fn level(&self) -> Result<Option<f64>, Fault> {
        let duty = if self.is_enabled().map_err(Fault::unreachable)? { self.duty_cycle() } else { Ok(0.0) };
        Ok(Some(duty.map_err(Fault::unreachable)? * 100.0))
    }
}

//! The GPIO driver. Each relay has a request of its own, so that changing one cannot disturb another.

mod kernel;
#[cfg(test)]
mod tests;

use std::sync::Arc;

use tokio::time::Instant;

pub(crate) use kernel::Kernel;

use crate::driver::{Backoff, Driver, Failure, Ledger, next_poll, release, unblock, wait_until};
use crate::{Address, Command, Fault, Polarity, Relay, ReportSender, Switch, Wiring};

/// The machine's GPIO chips. Calls may block, since a chip can sit behind I2C or USB.
pub(crate) trait Chips: Clone + Send + 'static {
    type Line: Line;

    /// Makes the line an output that is off, in one step.
    fn request(&self, label: Option<&str>, line: u16, polarity: Polarity) -> Result<Self::Line, Fault>;
}

/// A line that is ours until this is dropped.
pub(crate) trait Line: Send + Sync + 'static {
    fn set(&self, on: bool) -> Result<(), Fault>;
    fn is_on(&self) -> Result<bool, Fault>;
}

/// Switches off before letting go, because a Raspberry Pi keeps driving a released line.
struct Held<L: Line>(L);

impl<L: Line> Drop for Held<L> {
    fn drop(&mut self) {
        let _ = self.0.set(false);
    }
}

struct Pin<L: Line> {
    relay: Relay,
    line: Option<Arc<Held<L>>>,
    backoff: Backoff,
    due: Instant,
}

pub(crate) struct Gpio<C: Chips> {
    chips: C,
    pins: Vec<Pin<C::Line>>,
    ledger: Ledger,
}

impl<C: Chips> Gpio<C> {
    pub fn new(chips: C, reports: ReportSender) -> Self {
        Self { chips, pins: Vec::new(), ledger: Ledger::new(reports) }
    }

    async fn line(&mut self, index: usize) -> Result<Arc<Held<C::Line>>, Fault> {
        let Pin { relay, line, .. } = &mut self.pins[index];
        if let Some(line) = line {
            return Ok(Arc::clone(line));
        }
        let (Address::Gpio { chip }, Some(polarity)) = (relay.address.clone(), relay.polarity) else {
            return Err(Fault::Refused("a GPIO line needs a polarity".to_owned()));
        };
        let (chips, channel) = (self.chips.clone(), relay.channel);
        let held = unblock(move || chips.request(chip.as_deref(), channel, polarity).map(Held)).await?;
        Ok(Arc::clone(line.insert(Arc::new(held))))
    }

    async fn poll(&mut self, index: usize) {
        let state = match self.line(index).await {
            Ok(line) => unblock(move || line.0.is_on()).await,
            Err(fault) => Err(fault),
        };
        self.record(index, state).await;
    }

    async fn record(&mut self, index: usize, state: Result<bool, Fault>) {
        let pin = &mut self.pins[index];
        match state {
            Ok(on) => {
                pin.backoff.recover();
                pin.due = next_poll(on);
                self.ledger.observed(pin.relay.id, on);
            }
            Err(fault) => {
                pin.backoff.fail(&fault);
                pin.due = pin.backoff.retry_at();
                if pin.backoff.lost().is_some() {
                    self.ledger.lost(pin.relay.id, &fault);
                    release(pin.line.take()).await;
                }
            }
        }
    }
}

impl<C: Chips> Driver for Gpio<C> {
    fn ledger(&mut self) -> &mut Ledger {
        &mut self.ledger
    }

    async fn configure(&mut self, wiring: &Wiring) {
        let removed: Vec<_> = self.pins.extract_if(.., |pin| !wiring.relays.contains(&pin.relay)).collect();
        release(removed).await;
        for relay in &wiring.relays {
            if self.pins.iter().all(|pin| pin.relay != *relay) {
                let backoff = Backoff::new(format!("GPIO line {}", relay.channel));
                self.pins.push(Pin { relay: relay.clone(), line: None, backoff, due: Instant::now() });
            }
        }
    }

    async fn switch(&mut self, command: Command) -> Result<(), Failure> {
        let index = self.pins.iter().position(|pin| pin.relay.id == command.relay);
        let index = index.ok_or_else(|| Fault::not_wired().not_sent())?;
        let line = self.line(index).await.map_err(Fault::not_sent)?;
        let on = command.switch != Switch::Off;
        let state = unblock(move || line.0.set(on).and_then(|()| line.0.is_on())).await;
        if state.is_ok() {
            self.ledger.sent(command.relay, command.id);
        }
        self.record(index, state.clone()).await;
        state.map(drop).map_err(Fault::maybe_sent)
    }

    async fn due(&mut self) {
        wait_until(self.pins.iter().map(|pin| pin.due).min()).await;
    }

    async fn tend(&mut self) {
        if let Some(index) = self.pins.iter().position(|pin| pin.due <= Instant::now()) {
            self.poll(index).await;
        }
    }

    async fn close(&mut self) {
        release(std::mem::take(&mut self.pins)).await;
    }
}

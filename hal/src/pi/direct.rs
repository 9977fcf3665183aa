//! The driver of outputs that are set by a system call. Each is claimed by itself, so that changing
//! one cannot disturb another.

use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;

use crate::driver::{Backoff, Driver, Failure, Ledger, next_poll, release, unblock, wait_until};
use crate::{Command, Fault, Relay, ReportSender, Wiring};

/// Claiming a line switches it off, so a valve that a crash left open waits for its first command, which comes
/// once its pump has stopped and the lag is over.
const CLAIM_UNTOLD_VALVE_AFTER: Duration = Duration::from_mins(6);

/// One kind of output. Calls may block: none is made on the engine's thread.
pub(crate) trait Outputs: Clone + Send + 'static {
    type Output: Output;

    /// Takes the output, without ever switching it on.
    fn claim(&self, relay: &Relay) -> Result<Self::Output, Fault>;
}

/// An output that is ours until this is dropped.
pub(crate) trait Output: Send + Sync + 'static {
    fn set_level(&self, percent: u8) -> Result<(), Fault>;
    /// In percent. `None` while there is no way to tell.
    fn level(&self) -> Result<Option<f64>, Fault>;
}

pub(crate) fn level_of(on: bool) -> f64 {
    if on { 100.0 } else { 0.0 }
}

/// Switches off before letting go, because a Raspberry Pi keeps driving what was released.
struct Held<O: Output>(O);

impl<O: Output> Drop for Held<O> {
    fn drop(&mut self) {
        let _ = self.0.set_level(0);
    }
}

struct Point<O: Output> {
    relay: Relay,
    output: Option<Arc<Held<O>>>,
    backoff: Backoff,
    due: Instant,
}

pub(crate) struct Direct<O: Outputs> {
    outputs: O,
    points: Vec<Point<O::Output>>,
    ledger: Ledger,
}

impl<O: Outputs> Direct<O> {
    pub fn new(outputs: O, reports: ReportSender) -> Self {
        Self { outputs, points: Vec::new(), ledger: Ledger::new(reports) }
    }

    async fn output(&mut self, index: usize) -> Result<Arc<Held<O::Output>>, Fault> {
        let Point { relay, output, .. } = &mut self.points[index];
        if let Some(output) = output {
            return Ok(Arc::clone(output));
        }
        let (outputs, relay) = (self.outputs.clone(), relay.clone());
        let held = unblock(move || outputs.claim(&relay).map(Held)).await?;
        Ok(Arc::clone(output.insert(Arc::new(held))))
    }

    async fn poll(&mut self, index: usize) {
        let level = match self.output(index).await {
            Ok(output) => unblock(move || output.0.level()).await,
            Err(fault) => Err(fault),
        };
        self.record(index, level).await;
    }

    async fn record(&mut self, index: usize, level: Result<Option<f64>, Fault>) {
        let point = &mut self.points[index];
        match level {
            Ok(level) => {
                point.backoff.recover();
                point.due = next_poll(level > Some(0.0));
                if let Some(percent) = level {
                    self.ledger.observed_level(point.relay.id, percent, 0.5);
                }
            }
            Err(fault) => {
                point.backoff.fail(&fault);
                point.due = point.backoff.retry_at();
                if point.backoff.lost().is_some() {
                    self.ledger.lost(point.relay.id, &fault);
                    release(point.output.take()).await;
                }
            }
        }
    }
}

impl<O: Outputs> Driver for Direct<O> {
    fn ledger(&mut self) -> &mut Ledger {
        &mut self.ledger
    }

    async fn configure(&mut self, wiring: &Wiring) {
        let is_removed = |point: &mut Point<_>| !wiring.relays.contains(&point.relay);
        release(self.points.extract_if(.., is_removed).collect::<Vec<_>>()).await;
        for relay in &wiring.relays {
            if self.points.iter().all(|point| point.relay != *relay) {
                let backoff = Backoff::new(format!("channel {} of {}", relay.channel, relay.profile.name));
                let has_pump = wiring.outlets.iter().any(|out| out.valve == relay.id && out.pump.is_some());
                let due = Instant::now() + if has_pump { CLAIM_UNTOLD_VALVE_AFTER } else { Duration::ZERO };
                self.points.push(Point { relay: relay.clone(), output: None, backoff, due });
            }
        }
    }

    async fn switch(&mut self, command: Command) -> Result<(), Failure> {
        let index = self.points.iter().position(|point| point.relay.id == command.relay);
        let index = index.ok_or_else(|| Fault::not_wired().not_sent())?;
        let output = self.output(index).await.map_err(Fault::not_sent)?;
        let percent = command.switch.percent();
        let level = unblock(move || output.0.set_level(percent).and_then(|()| output.0.level())).await;
        self.ledger.aim(command.relay, percent);
        if level.is_ok() {
            self.ledger.sent(command.relay, command.id);
        }
        self.record(index, level.clone()).await;
        level.map(drop).map_err(Fault::maybe_sent)
    }

    async fn due(&mut self) {
        wait_until(self.points.iter().map(|point| point.due).min()).await;
    }

    async fn tend(&mut self) {
        if let Some(index) = self.points.iter().position(|point| point.due <= Instant::now()) {
            self.poll(index).await;
        }
    }

    async fn close(&mut self) {
        release(std::mem::take(&mut self.points)).await;
    }
}

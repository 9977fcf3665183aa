//! What every bus has in common: the [`Driver`] trait, and the task that feeds it.

mod backoff;
#[cfg(test)]
pub(crate) mod bench;
mod ledger;
mod queue;
mod task;

use std::fmt::Display;
use std::time::Duration;

use tokio::net::{TcpStream, ToSocketAddrs};
use tokio::time::{Instant, sleep_until, timeout};

pub(crate) use backoff::Backoff;
pub(crate) use ledger::Ledger;
pub(crate) use task::{Handle, Retired};

use crate::{Command, Delivery, Fault, Wiring};

/// An "on" that has waited this long is no longer what anybody asked for.
pub(crate) const ON_EXPIRES: Duration = Duration::from_secs(2);
pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);

/// One bus. Its task calls one method at a time, and looks for commands between calls.
pub(crate) trait Driver: Send + 'static {
    fn ledger(&mut self) -> &mut Ledger;

    /// Takes this bus's share of the wiring, keeping whatever is unchanged.
    fn configure(&mut self, wiring: &Wiring) -> impl Future<Output = ()> + Send;

    /// Does any waiting that must come before a command, such as connecting, so that the command can
    /// be chosen at the last moment.
    fn prepare(&mut self) -> impl Future<Output = Result<(), Fault>> + Send {
        async { Ok(()) }
    }

    /// The same, for what only an "on" needs. A command cancels it.
    fn prepare_for_on(&mut self) -> impl Future<Output = Result<(), Fault>> + Send {
        async { Ok(()) }
    }

    /// Sends one command, and sees to it that the ledger learns the outcome.
    fn switch(&mut self, command: Command) -> impl Future<Output = Result<(), Failure>> + Send;

    /// Returns when there is work for [`Driver::tend`]. A command cancels it.
    fn due(&mut self) -> impl Future<Output = ()> + Send;

    /// Does one piece of background work: no more than an "off" can wait for.
    fn tend(&mut self) -> impl Future<Output = ()> + Send;

    /// Sees through the commands already sent, because relays are about to be removed.
    fn settle(&mut self) -> impl Future<Output = ()> + Send {
        async {}
    }

    /// Returns once the hardware is free for another driver.
    fn close(&mut self) -> impl Future<Output = ()> + Send {
        async {}
    }
}

pub(crate) struct Failure {
    pub delivery: Delivery,
    pub fault: Fault,
}

impl Fault {
    pub(crate) fn not_wired() -> Self {
        Self::Refused("no such relay is wired".to_owned())
    }

    pub fn unreachable(cause: impl Display) -> Self {
        Self::Unreachable(cause.to_string())
    }

    pub(crate) fn not_sent(self) -> Failure {
        Failure { delivery: Delivery::NotSent, fault: self }
    }

    pub(crate) fn maybe_sent(self) -> Failure {
        Failure { delivery: Delivery::MaybeSent, fault: self }
    }
}

/// Unlike a bare sleep, spends no timer tick on a moment that has passed.
pub(crate) async fn wait_until(moment: Option<Instant>) {
    match moment {
        Some(moment) if moment > Instant::now() => sleep_until(moment).await,
        Some(_) => tokio::task::coop::consume_budget().await,
        None => std::future::pending().await,
    }
}

/// When to read a wired board's relays again.
pub(crate) fn next_poll(any_on: bool) -> Instant {
    Instant::now() + Duration::from_secs(if any_on { 2 } else { 10 })
}

/// Keeps a sensor's rhythm, but makes up no samples that were missed.
pub(crate) fn next_sample(due: Instant, every: Duration) -> Instant {
    let every = every.clamp(Duration::from_millis(10), Duration::from_hours(24 * 365));
    let now = Instant::now();
    if due + every > now { due + every } else { now + every }
}

/// Runs a system call that can stall off the engine's thread.
pub(crate) async fn unblock<T: Send + 'static>(
    call: impl FnOnce() -> Result<T, Fault> + Send + 'static,
) -> Result<T, Fault> {
    tokio::task::spawn_blocking(call).await.map_err(Fault::unreachable)?
}

/// Closing a device can stall too.
pub(crate) async fn release(device: impl Send + 'static) {
    let _ = tokio::task::spawn_blocking(|| drop(device)).await;
}

pub(crate) async fn connect(address: impl ToSocketAddrs) -> Result<TcpStream, Fault> {
    let connected = timeout(CONNECT_TIMEOUT, TcpStream::connect(address)).await;
    let stream = connected.map_err(|_| Fault::Timeout)?.map_err(Fault::unreachable)?;
    stream.set_nodelay(true).map_err(Fault::unreachable)?;
    Ok(stream)
}

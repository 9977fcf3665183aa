//! The task that runs one driver, and the `Hal`'s end of it.

use std::sync::Arc;

use tokio::sync::{mpsc, watch};
use tokio::time::Instant;

use super::Driver;
use super::queue::{Queue, Queued};
use crate::inspect::Charts;
use crate::{Command, Fault, Wiring};

enum Order {
    Configure(Wiring, Arc<Charts>),
    Switch(Queued),
}

/// When this is dropped, the driver sends what is queued and lets go of its hardware.
pub(crate) struct Handle {
    orders: mpsc::UnboundedSender<Order>,
    wiring: Wiring,
    /// Where the health of the next wiring's boards is noted.
    pub charts: Arc<Charts>,
    end: Retired,
}

/// A driver that may still be holding its hardware.
#[derive(Clone)]
pub(crate) struct Retired(watch::Receiver<()>);

impl Retired {
    pub fn is_running(&self) -> bool {
        self.0.has_changed().is_ok()
    }

    pub async fn ended(mut self) {
        let _closed = self.0.changed().await;
    }
}

impl Handle {
    /// The driver starts once its `rivals` for the same hardware have ended.
    pub fn spawn(driver: impl Driver, rivals: Vec<Retired>) -> Self {
        let (orders, inbox) = mpsc::unbounded_channel();
        let (running, end) = watch::channel(());
        tokio::spawn(async move {
            for rival in rivals {
                rival.ended().await;
            }
            Task { driver, inbox, queue: Queue::default(), next_wiring: None }.run().await;
            drop(running);
        });
        Self { orders, wiring: Wiring::default(), charts: Arc::default(), end: Retired(end) }
    }

    pub fn configure(&mut self, wiring: Wiring) {
        if wiring != self.wiring {
            self.wiring.clone_from(&wiring);
            self.send(Order::Configure(wiring, self.charts.clone()));
        }
    }

    pub fn switch(&self, command: Command) {
        self.send(Order::Switch(Queued { command, given: Instant::now() }));
    }

    pub fn retire(self) -> Retired {
        self.end
    }

    /// The task outlives its handle, unless the runtime itself is shutting down.
    fn send(&self, order: Order) {
        let _ = self.orders.send(order);
    }
}

struct Task<D> {
    driver: D,
    inbox: mpsc::UnboundedReceiver<Order>,
    queue: Queue,
    /// Later orders stay in the inbox until this is applied.
    next_wiring: Option<(Wiring, Arc<Charts>)>,
}

impl<D: Driver> Task<D> {
    async fn run(mut self) {
        loop {
            self.catch_up().await;
            if !self.queue.is_empty() {
                self.send_next().await;
                continue;
            }
            tokio::select! {
                biased;
                order = self.inbox.recv() => match order {
                    Some(order) => self.accept(order),
                    None => break,
                },
                () = self.driver.due() => self.driver.tend().await,
            }
        }
        self.driver.settle().await;
        self.driver.close().await;
    }

    fn accept(&mut self, order: Order) {
        match order {
            Order::Configure(wiring, charts) => self.next_wiring = Some((wiring, charts)),
            Order::Switch(queued) => self.queue.push(queued),
        }
    }

    fn read_inbox(&mut self) {
        while self.next_wiring.is_none()
            && let Ok(order) = self.inbox.try_recv()
        {
            self.accept(order);
        }
    }

    /// Takes in orders, up to a wiring that would remove relays while commands are queued.
    async fn catch_up(&mut self) {
        loop {
            self.read_inbox();
            let Some((wiring, charts)) = &self.next_wiring else { return };
            if !self.driver.ledger().is_kept_by(&wiring.relays) {
                if !self.queue.is_empty() {
                    return;
                }
                self.driver.settle().await;
            }
            self.driver.ledger().configure(&wiring.relays);
            self.driver.ledger().charts = charts.clone();
            self.driver.configure(wiring).await;
            self.next_wiring = None;
        }
    }

    async fn send_next(&mut self) {
        let mut prepared = self.driver.prepare().await;
        self.read_inbox();
        if prepared.is_ok() && self.queue.is_on_next() {
            prepared = tokio::select! {
                biased;
                prepared = self.driver.prepare_for_on() => prepared,
                // It may be an "off", which waits for none of that.
                Some(order) = self.inbox.recv(), if self.next_wiring.is_none() => return self.accept(order),
            };
            self.read_inbox();
        }
        while let Some(queued) = self.queue.pop() {
            let Command { id, relay, .. } = queued.command;
            let failure = match &prepared {
                Err(fault) => fault.clone().not_sent(),
                Ok(()) if queued.is_late() => Fault::unreachable("the bus was busy for too long").not_sent(),
                Ok(()) => {
                    if let Err(failure) = self.driver.switch(queued.command).await {
                        self.driver.ledger().failed(relay, id, failure);
                    }
                    return;
                }
            };
            self.driver.ledger().failed(relay, id, failure);
        }
    }
}

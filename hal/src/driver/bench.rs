//! For tests: one driver, and what it reports.

use std::time::Duration;

use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::{Driver, Handle};
use crate::*;

pub const ON: Switch = Switch::On { limit: Duration::from_secs(60) };
pub const EVERY: Duration = Duration::from_secs(60);

pub struct Bench {
    pub driver: Handle,
    pub reports: UnboundedReceiver<Report>,
}

impl Bench {
    pub fn new<D: Driver>(driver: impl FnOnce(ReportSender) -> D) -> Self {
        let (sender, reports) = unbounded_channel();
        Self { driver: Handle::spawn(driver(sender), Vec::new()), reports }
    }

    pub fn wire(&mut self, relays: impl IntoIterator<Item = Relay>) {
        self.driver.configure(Wiring { relays: relays.into_iter().collect(), ..Wiring::default() });
    }

    pub fn wire_with_pump(&mut self, valve: Relay, pump: Relay) {
        let outlets = vec![crate::Outlet { valve: valve.id, pump: Some(pump.id), sensors: Vec::new() }];
        self.driver.configure(Wiring { relays: vec![valve, pump], outlets, ..Wiring::default() });
    }

    pub fn wire_sensor(&mut self, sensor: Sensor) {
        self.driver.configure(Wiring { sensors: vec![sensor], ..Wiring::default() });
    }

    pub fn switch(&self, relay: u128, switch: Switch) {
        self.driver.switch(Command { id: CommandId(1), relay: PointId(relay), switch });
    }

    pub async fn expect(&mut self, relay: u128, state: Reported, after: u64) {
        let report = Report::Relay { relay: PointId(relay), state, after: CommandId(after) };
        assert_eq!(self.reports.recv().await, Some(report));
    }

    pub async fn expect_not_sent(&mut self) {
        let report = self.reports.recv().await;
        assert!(matches!(report, Some(Report::Failed { delivery: Delivery::NotSent, .. })), "{report:?}");
    }

    pub async fn sample(&mut self) -> Vec<Result<f64, Fault>> {
        match self.reports.recv().await {
            Some(Report::Sample { values, .. }) => values,
            other => panic!("{other:?}"),
        }
    }

    /// Returns once the driver has let go of its hardware.
    pub async fn close(mut self) {
        drop(self.driver);
        while self.reports.recv().await.is_some() {}
    }
}

/// Its id is its channel.
pub fn relay(profile: &str, address: &Address, channel: u16) -> Relay {
    let profile = Profile::named(profile).unwrap().clone();
    Relay { id: PointId(channel.into()), profile, address: address.clone(), channel, polarity: None }
}

pub fn sensor(profile: &str, address: pi::PiAddress) -> Sensor {
    let profile = Profile::named(profile).unwrap().clone();
    Sensor { id: PointId(1), profile, address: Address::Pi(address), every: EVERY }
}

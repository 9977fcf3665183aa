//! The driver that runs the [`Simulator`] in real time.

use std::time::SystemTime;

use tokio::time::Instant;

use super::Simulator;
use crate::driver::{Driver, Failure, Ledger, next_sample, wait_until};
use crate::{Command, ReportSender, Sensor, Wiring};

pub(crate) struct LiveSimulator {
    model: Simulator,
    /// One moment on both clocks. Only the monotonic one counts after it, as in a real relay's timer.
    origin: (Instant, SystemTime),
    samples: Vec<(Sensor, Instant)>,
    ledger: Ledger,
}

impl LiveSimulator {
    pub fn new(model: Simulator, reports: ReportSender) -> Self {
        let origin = (Instant::now(), SystemTime::now().max(model.now()));
        Self { model, origin, samples: Vec::new(), ledger: Ledger::new(reports) }
    }

    fn advance(&mut self) {
        self.model.advance_to(self.origin.1 + self.origin.0.elapsed());
    }

    fn report_relays(&mut self) {
        for &relay in self.model.relays.keys() {
            self.ledger.observed_level(relay, self.model.level(relay).into(), 1.0);
        }
    }
}

impl Driver for LiveSimulator {
    fn ledger(&mut self) -> &mut Ledger {
        &mut self.ledger
    }

    async fn configure(&mut self, wiring: &Wiring) {
        self.advance();
        self.model.configure(wiring);
        let due = |sensor| {
            self.samples.iter().find(|(old, _)| old == sensor).map_or_else(Instant::now, |old| old.1)
        };
        self.samples = wiring.sensors.iter().map(|sensor| (sensor.clone(), due(sensor))).collect();
        self.report_relays();
    }

    async fn switch(&mut self, command: Command) -> Result<(), Failure> {
        self.advance();
        self.model.switch(command.relay, command.switch);
        self.ledger.aim(command.relay, command.switch.percent());
        self.ledger.sent(command.relay, command.id);
        self.report_relays();
        Ok(())
    }

    async fn due(&mut self) {
        let (instant, wall) = self.origin;
        let timer =
            self.model.next_timer().map(|until| instant + until.duration_since(wall).unwrap_or_default());
        wait_until(self.samples.iter().map(|(_, due)| *due).chain(timer).min()).await;
    }

    async fn tend(&mut self) {
        self.advance();
        self.report_relays();
        for (sensor, due) in self.samples.iter_mut().filter(|(_, due)| *due <= Instant::now()) {
            self.ledger.sampled(sensor.id, self.model.sample(sensor.id));
            *due = next_sample(*due, sensor.every);
        }
    }
}

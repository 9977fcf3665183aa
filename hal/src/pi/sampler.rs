//! The driver of a bus whose sensors are read by calls that block, perhaps for ever.

use std::time::Duration;

use tokio::task::{JoinHandle, spawn_blocking};
use tokio::time::{Instant, timeout};

use crate::driver::{Driver, Failure, Ledger, next_sample, wait_until};
use crate::profile::pi::sources;
use crate::{Command, Fault, ReportSender, Sensor, Wiring};

const READ_WITHIN: Duration = Duration::from_secs(5);

/// One unscaled value or fault for each measurement.
pub(super) type Raw = Vec<Result<f64, Fault>>;

pub(super) trait Probe: Clone + Send + 'static {
    fn read(&self, sensor: &Sensor) -> Result<Raw, Fault>;
}

pub(super) struct Sampler<P> {
    probe: P,
    sensors: Vec<(Sensor, Instant)>,
    /// A read that has not returned. No other is begun, so a stuck bus costs one thread.
    stuck: Option<JoinHandle<Result<Raw, Fault>>>,
    ledger: Ledger,
}

impl<P: Probe> Sampler<P> {
    pub fn new(probe: P, reports: ReportSender) -> Self {
        Self { probe, sensors: Vec::new(), stuck: None, ledger: Ledger::new(reports) }
    }

    async fn read(&mut self, sensor: Sensor) -> Result<Raw, Fault> {
        self.stuck.take_if(|read| read.is_finished());
        if self.stuck.is_some() {
            return Err(Fault::Timeout);
        }
        let probe = self.probe.clone();
        // A long wire garbles a reply now and then.
        let read =
            self.stuck.insert(spawn_blocking(move || probe.read(&sensor).or_else(|_| probe.read(&sensor))));
        let raw = timeout(READ_WITHIN, read).await.map_err(|_| Fault::Timeout)?;
        self.stuck = None;
        raw.map_err(Fault::unreachable)?
    }
}

impl<P: Probe> Driver for Sampler<P> {
    fn ledger(&mut self) -> &mut Ledger {
        &mut self.ledger
    }

    async fn configure(&mut self, wiring: &Wiring) {
        self.sensors.retain(|(sensor, _)| wiring.sensors.contains(sensor));
        for sensor in &wiring.sensors {
            if self.sensors.iter().all(|(old, _)| old != sensor) {
                self.sensors.push((sensor.clone(), Instant::now()));
            }
        }
    }

    async fn switch(&mut self, _: Command) -> Result<(), Failure> {
        Err(Fault::not_wired().not_sent())
    }

    async fn due(&mut self) {
        wait_until(self.sensors.iter().map(|(_, due)| *due).min()).await;
    }

    async fn tend(&mut self) {
        let Some((sensor, due)) = self.sensors.iter_mut().min_by_key(|(_, due)| *due) else { return };
        *due = next_sample(*due, sensor.every);
        let sensor = sensor.clone();
        let count = sensor.profile.measurements.len();
        let raw = self.read(sensor.clone()).await.unwrap_or_else(|fault| vec![Err(fault); count]);
        let values =
            sources(&sensor.profile).zip(raw).map(|((measurement, _), raw)| measurement.accept(raw?));
        self.ledger.sampled(sensor.id, values.collect());
    }
}

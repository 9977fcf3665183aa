//! The driver of one input line: a contact or a pulse counter.

use std::sync::Arc;

use tokio::time::Instant;

use crate::driver::{Backoff, Driver, Failure, Ledger, next_sample, release, unblock, wait_until};
use crate::pi::{InputLine, PulsesPerUnit};
use crate::profile::pi::{Source, sources};
use crate::{Command, Fault, ReportSender, Sensor, Wiring};

/// The machine's GPIO chips, for inputs. Calls may block.
pub(crate) trait Inputs: Clone + Send + 'static {
    type Input: Input;

    fn watch(&self, line: &InputLine, edges: Edges) -> Result<Self::Input, Fault>;
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Edges {
    Both,
    ToActive,
}

pub(crate) trait Input: Send + Sync + 'static {
    fn is_active(&self) -> Result<bool, Fault>;
    /// Oldest first. When more came than the kernel holds, it has dropped the oldest.
    fn take_edges(&self) -> Result<Vec<Edge>, Fault>;
    /// Returns when there may be edges to take.
    fn stirred(&self) -> impl Future<Output = ()> + Send;
}

#[derive(Clone, Copy)]
pub(crate) struct Edge {
    pub is_active: bool,
    /// Counts from 1 with each request of the line, dropped edges too, and wraps.
    pub number: u32,
}

pub(crate) struct Watcher<I: Inputs> {
    inputs: I,
    line: InputLine,
    /// Set for a counter.
    scale: Option<PulsesPerUnit>,
    input: Option<Arc<I::Input>>,
    backoff: Backoff,
    /// Since this driver started.
    pulses: u64,
    last_number: u32,
    was_active: Option<bool>,
    readers: Vec<Reader>,
    ledger: Ledger,
}

struct Reader {
    sensor: Sensor,
    due: Instant,
    /// The count at its last sample.
    mark: Option<(u64, Instant)>,
}

impl<I: Inputs> Watcher<I> {
    pub fn new(inputs: I, line: InputLine, scale: Option<PulsesPerUnit>, reports: ReportSender) -> Self {
        Self {
            backoff: Backoff::new(format!("GPIO line {}", line.line)),
            inputs,
            line,
            scale,
            input: None,
            pulses: 0,
            last_number: 0,
            was_active: None,
            readers: Vec::new(),
            ledger: Ledger::new(reports),
        }
    }

    /// The edges since the last look, and the state after them.
    async fn look(&mut self) -> Result<(Vec<Edge>, bool), Fault> {
        let input = match &self.input {
            Some(input) => Arc::clone(input),
            None => {
                let (inputs, line) = (self.inputs.clone(), self.line.clone());
                let edges = if self.scale.is_some() { Edges::ToActive } else { Edges::Both };
                let input = unblock(move || inputs.watch(&line, edges)).await?;
                self.last_number = 0;
                Arc::clone(self.input.insert(Arc::new(input)))
            }
        };
        unblock(move || Ok((input.take_edges()?, input.is_active()?))).await
    }

    /// Every change is told, so that a press that is already over still counts.
    fn tell_contact(&mut self, edges: &[Edge], is_active: bool) {
        let mut states: Vec<_> = edges.iter().map(|edge| edge.is_active).chain([is_active]).collect();
        states.dedup();
        for state in states {
            let is_news = self.was_active.replace(state) != Some(state);
            for reader in self.readers.iter_mut().filter(|reader| is_news || reader.is_due()) {
                reader.tell(&self.ledger, |_| Ok(f64::from(u8::from(state))));
            }
        }
    }

    fn tell_count(&mut self, edges: &[Edge], scale: PulsesPerUnit) {
        if let Some(latest) = edges.last() {
            self.pulses += u64::from(latest.number.wrapping_sub(self.last_number));
            self.last_number = latest.number;
        }
        let (pulses, now) = (self.pulses, Instant::now());
        let units = |pulses: u64| pulses as f64 / scale.get();
        for reader in self.readers.iter_mut().filter(|reader| reader.is_due()) {
            let mark = reader.mark.replace((pulses, now));
            let per_second = mark.map(|(before, at)| units(pulses - before) / (now - at).as_secs_f64());
            let rate = |seconds| per_second.map(|rate| rate * seconds).ok_or(Fault::Absent);
            reader.tell(&self.ledger, |source| match source {
                Source::PerMinute => rate(60.0),
                Source::PerHour => rate(3600.0),
                _ => Ok(units(pulses)),
            });
        }
    }

    async fn lose(&mut self, fault: Fault) {
        release(self.input.take()).await;
        self.backoff.fail(&fault);
        self.was_active = None;
        let is_lost = self.backoff.lost().is_some();
        for reader in &mut self.readers {
            if is_lost {
                reader.tell(&self.ledger, |_| Err(fault.clone()));
            }
            // Pulses go uncounted from here, so no rate may span the gap.
            (reader.mark, reader.due) = (None, self.backoff.retry_at());
        }
    }
}

impl Reader {
    fn is_due(&self) -> bool {
        self.due <= Instant::now()
    }

    fn tell(&mut self, ledger: &Ledger, raw: impl Fn(&Source) -> Result<f64, Fault>) {
        let values =
            sources(&self.sensor.profile).map(|(measurement, source)| measurement.accept(raw(source)?));
        ledger.sampled(self.sensor.id, values.collect());
        self.due = next_sample(Instant::now(), self.sensor.every);
    }
}

impl<I: Inputs> Driver for Watcher<I> {
    fn ledger(&mut self) -> &mut Ledger {
        &mut self.ledger
    }

    async fn configure(&mut self, wiring: &Wiring) {
        self.readers.retain(|reader| wiring.sensors.contains(&reader.sensor));
        for sensor in &wiring.sensors {
            if self.readers.iter().all(|reader| reader.sensor != *sensor) {
                self.readers.push(Reader { sensor: sensor.clone(), due: Instant::now(), mark: None });
            }
        }
    }

    async fn switch(&mut self, _: Command) -> Result<(), Failure> {
        Err(Fault::not_wired().not_sent())
    }

    /// A counter does not wake for a pulse: the number of the latest edge has them all.
    async fn due(&mut self) {
        let sample = wait_until(self.readers.iter().map(|reader| reader.due).min());
        match self.input.as_ref().filter(|_| self.scale.is_none()) {
            Some(contact) => tokio::select! { () = sample => {}, () = contact.stirred() => {} },
            None => sample.await,
        }
    }

    async fn tend(&mut self) {
        match self.look().await {
            Ok((edges, is_active)) => {
                self.backoff.recover();
                match self.scale {
                    Some(scale) => self.tell_count(&edges, scale),
                    None => self.tell_contact(&edges, is_active),
                }
            }
            Err(fault) => self.lose(fault).await,
        }
    }

    async fn close(&mut self) {
        release(self.input.take()).await;
    }
}

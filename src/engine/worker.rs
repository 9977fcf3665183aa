//! The engine's loop.

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use headgate_control::{
    ClockTrust, Controller, Effect, Event, Happening, Mono, Now, Refusal, Sample, Voucher,
};
use headgate_hal::{Hal, Report, ReportSender};
use headgate_site::StopButton;
use headgate_store::history::History;
use headgate_store::outbox::{Notice, Outbox};
use tokio::sync::{mpsc, oneshot};

use super::confirmation::{Confirmation, Unconfirmed};
use super::saver::{self, Batch, Saved};
use super::{Shared, Storage, machine};

/// Nothing announces a step of the wall clock, so it is looked at this often.
const LONGEST_SLEEP: Duration = Duration::from_secs(1);
/// How long an order's command has the processor to itself, unless its device answers sooner. A broker on
/// this machine would otherwise wait behind the log and the database.
const HEAD_START: Duration = Duration::from_millis(1);
/// After a crash, a run is logged with the time that it had delivered at the last save.
const SAVE_WHILE_RUNNING: Duration = Duration::from_mins(1);
/// Keeps the last saved time recent, against which the clock is judged after a boot.
const SAVE_WHILE_IDLE: Duration = Duration::from_mins(30);

type Reply = oneshot::Sender<Result<(Vec<Unconfirmed>, Saved), Refusal>>;

pub(super) struct Request {
    pub event: Event,
    pub reply: Reply,
}

/// What came of an event, unless it was refused.
#[derive(PartialEq)]
enum Handled {
    Switched,
    Quietly,
}

pub(super) struct Worker {
    hal: Hal,
    shared: Arc<Shared>,
    history: Option<History>,
    outbox: Option<Outbox>,
    saver: mpsc::UnboundedSender<Batch>,
    samples: Vec<Sample>,
    batch: Batch,
    memory_changed: bool,
    /// What this turn has to announce.
    site_changed: bool,
    state_changed: bool,
    sampled: bool,
    saved_at: Mono,
    /// Both clocks, as they stood at the latest change of the wall clock.
    clock_anchor: Now,
    clock_trust: ClockTrust,
    drained: bool,
    waiting: Vec<(Confirmation, Reply)>,
}

impl Worker {
    pub async fn run(
        shared: Arc<Shared>,
        storage: Option<Storage>,
        hal: impl FnOnce(ReportSender) -> Hal,
        mut requests: mpsc::UnboundedReceiver<Request>,
    ) {
        let (report_sender, mut reports) = mpsc::unbounded_channel();
        let (storage_sender, mut storage_events) = mpsc::unbounded_channel();
        let (saver, batches) = mpsc::unbounded_channel();
        let outbox = storage.as_ref().map(|storage| storage.outbox.clone());
        let history = storage.map(|storage| {
            tokio::spawn(saver::run(storage.store, batches, storage_sender));
            storage.history
        });
        let (site, clock_trust) = (shared.controller().site().clone(), shared.controller().clock_trust());
        let mut worker = Self {
            clock_trust,
            clock_anchor: shared.clocks.now(),
            hal: hal(report_sender).inspected_by(shared.inspector.clone()),
            shared,
            history,
            outbox,
            saver,
            samples: Vec::new(),
            batch: Batch::default(),
            memory_changed: false,
            site_changed: false,
            state_changed: false,
            sampled: false,
            saved_at: Mono::default(),
            drained: false,
            waiting: Vec::new(),
        };
        worker.hal.configure(&site.wiring(worker.shared.clocks.now().wall));
        drop(site);
        worker.tick();
        let mut next_look = worker.shared.clocks.now().mono + LONGEST_SLEEP;
        let mut has_ordered = false;
        loop {
            let is_head_start = std::mem::take(&mut has_ordered);
            let latest = if is_head_start {
                worker.shared.clocks.now().mono + HEAD_START
            } else {
                worker.finish_turn();
                next_look
            };
            worker.shared.turns.fetch_add(1, Ordering::Relaxed);
            let wake = worker.shared.controller().wake_at().map_or(latest, |wake| wake.min(latest));
            tokio::select! {
                biased;
                request = requests.recv() => match request {
                    Some(request) => has_ordered = worker.take_request(request) && !is_head_start,
                    None => return worker.finish_turn(),
                },
                () = tokio::time::sleep_until(worker.shared.clocks.instant(wake)) => {
                    worker.tick();
                    next_look = worker.shared.clocks.now().mono + LONGEST_SLEEP;
                }
                Some(report) = reports.recv() => {
                    worker.take_report(report);
                    for _ in 0..reports.len() {
                        reports.try_recv().into_iter().for_each(|report| worker.take_report(report));
                    }
                    worker.take_samples();
                }
                Some(event) = storage_events.recv() => drop(worker.handle(event)),
            }
            // The drivers share this thread: their bytes go out before any bookkeeping.
            tokio::task::yield_now().await;
        }
    }

    fn tick(&mut self) {
        let vouched = matches!(self.clock_trust, ClockTrust::Vouched(_));
        let is_news = !vouched && machine::is_synchronised();
        self.handle(if is_news { Event::ClockVouched(Voucher::Ntp) } else { Event::Tick }).ok();
    }

    /// Returns whether it switched anything.
    fn take_request(&mut self, Request { event, reply }: Request) -> bool {
        match self.handle(event.clone()) {
            Err(refusal) => {
                reply.send(Err(refusal)).ok();
                false
            }
            Ok(handled) => {
                let now = self.shared.clocks.now().mono;
                self.waiting.push((Confirmation::of(&event, &self.shared.controller(), now), reply));
                handled == Handled::Switched
            }
        }
    }

    fn take_report(&mut self, report: Report) {
        let event = match report {
            Report::Relay { relay, state, after } => Event::Relay { output: relay.into(), state, after },
            Report::Failed { relay, command, delivery, fault } => {
                Event::CommandFailed { output: relay.into(), command, delivery, fault }
            }
            Report::Sample { sensor: StopButton::POINT, mut values } => {
                let Some(state) = values.pop() else { return };
                Event::StopButton(state.map(|state| state > 0.0))
            }
            Report::Sample { sensor, values } => {
                return self.samples.push(Sample { input: sensor.into(), values });
            }
        };
        // Boards repeat their relays' states all the time.
        let watched = match &event {
            Event::Relay { output, .. } | Event::CommandFailed { output, .. } => Some(*output),
            _ => None,
        };
        let watched = watched.filter(|_| self.shared.state_changes.receiver_count() > 0);
        let now = self.shared.clocks.now().mono;
        let look = |shared: &Shared| {
            let output = watched?;
            let status = shared.controller().output_status(output, now)?;
            Some((status.reported, status.confirmed, status.fault))
        };
        let before = look(&self.shared);
        self.handle(event).ok();
        self.state_changed |= before != look(&self.shared);
    }

    /// One event for all, so that a burst of them costs one round of decisions.
    fn take_samples(&mut self) {
        if self.samples.is_empty() {
            return;
        }
        let (samples, now) = (std::mem::take(&mut self.samples), self.shared.clocks.now());
        for Sample { input, values } in &samples {
            for (measurement, value) in self.shared.controller().measurements(*input).iter().zip(values) {
                if let (Some(history), Ok(value)) = (&self.history, value) {
                    history.record(*input, measurement, now.wall, *value);
                }
            }
        }
        self.handle(Event::Samples(samples)).ok();
        self.sampled = true;
    }

    fn handle(&mut self, event: Event) -> Result<Handled, Refusal> {
        let (now, old_site) = (self.shared.clocks.now(), self.shared.controller().site().clone());
        let response = Arc::make_mut(&mut self.shared.controller.write()).handle(event, now);
        let site = self.shared.controller().site().clone();
        if !Arc::ptr_eq(&old_site, &site) {
            self.hal.configure(&site.wiring(now.wall));
            (self.site_changed, self.state_changed) = (true, true);
        }
        // A command by itself may be a renewal. One that moves something is announced with its report.
        self.state_changed |= response.effects.iter().any(|effect| !matches!(effect, Effect::Switch(_)));
        let mut handled = Handled::Quietly;
        for effect in response.effects {
            match effect {
                Effect::Switch(command) => {
                    self.hal.switch(command);
                    handled = Handled::Switched;
                }
                Effect::Log(entry) => self.batch.entries.push(entry),
                Effect::Started(occurrence) => self.batch.starts.push(occurrence),
                Effect::Save => self.memory_changed = true,
                Effect::Drained { .. } => self.drained = true,
            }
        }
        response.refusal.map_or(Ok(handled), Err)
    }

    /// Announces, answers and saves.
    fn finish_turn(&mut self) {
        let (now, controller) = (self.shared.clocks.now(), self.shared.controller());
        if std::mem::take(&mut self.site_changed) {
            self.shared.site_edits.send_replace(());
        }
        if now.was_set_since(self.clock_anchor) || self.clock_trust != controller.clock_trust() {
            (self.clock_anchor, self.clock_trust) = (now, controller.clock_trust());
            self.shared.clock_changes.send_replace(());
        }
        if std::mem::take(&mut self.state_changed) {
            self.shared.state_changes.send_replace(());
        }
        if std::mem::take(&mut self.sampled) {
            self.shared.samples.send_replace(());
        }

        let drained = std::mem::take(&mut self.drained);
        for (mut confirmation, reply) in std::mem::take(&mut self.waiting) {
            match confirmation.check(&controller, drained, now.mono) {
                Some(unconfirmed) => {
                    let (waiter, saved) = oneshot::channel();
                    self.batch.waiters.push(waiter);
                    reply.send(Ok((unconfirmed, saved))).ok();
                }
                None => self.waiting.push((confirmation, reply)),
            }
        }
        self.save(&controller, now);
    }

    fn save(&mut self, controller: &Controller, now: Now) {
        let interval = if controller.is_anything_on() { SAVE_WHILE_RUNNING } else { SAVE_WHILE_IDLE };
        if std::mem::take(&mut self.memory_changed) || now.mono.since(self.saved_at) >= interval {
            self.batch.memory = Some(controller.memory());
            self.saved_at = now.mono;
        }
        for entry in &self.batch.entries {
            // Ahead of the memory, so that a power cut between the two repeats a notice and loses none.
            let site = controller.site();
            if let Some((outbox, notice)) = self.outbox.as_ref().zip(Notice::of_entry(site, entry)) {
                outbox.post(site, notice);
            }
            match &entry.what {
                Happening::AlarmRaised(_) | Happening::StillStopped(_) => tracing::warn!("{}", entry.what),
                what => tracing::info!("{what}"),
            }
        }
        if !self.batch.is_empty() {
            self.saver.send(std::mem::take(&mut self.batch)).ok();
        }
    }
}

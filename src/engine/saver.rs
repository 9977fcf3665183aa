//! Saves the controller's memory and run log, one commit at a time. What comes in meanwhile is
//! merged, and what could not be saved is kept for the next try.

use std::time::Duration;

use headgate_control::{AlarmKind, Entry, Event, Memory, Occurrence, Stop, StopScope};
use headgate_site::Name;
use headgate_store::{self as store, Pending, Store, StoreError};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::{mpsc, oneshot};
use tokio::time::sleep;

const FIRST_RETRY: Duration = Duration::from_secs(1);
const LONGEST_RETRY: Duration = Duration::from_secs(10);
const LOOK_EVERY: Duration = Duration::from_secs(1);
/// Past this, the oldest unsaved entries are dropped rather than run out of memory.
const MOST_UNSAVED: usize = 10_000;

pub(super) type Saved = oneshot::Receiver<Result<(), String>>;

#[derive(Default)]
pub(super) struct Batch {
    pub memory: Option<Memory>,
    pub entries: Vec<Entry>,
    pub starts: Vec<Occurrence>,
    pub waiters: Vec<oneshot::Sender<Result<(), String>>>,
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.memory.is_none() && self.entries.is_empty() && self.starts.is_empty() && self.waiters.is_empty()
    }

    fn absorb(&mut self, later: Batch) {
        self.memory = later.memory.or(self.memory.take());
        append_bounded(&mut self.entries, later.entries);
        append_bounded(&mut self.starts, later.starts);
        self.waiters.retain(|waiter| !waiter.is_closed());
        self.waiters.extend(later.waiters);
    }

    /// Answers the waiters, and returns what was not saved, with the reason.
    async fn save(mut self, store: &Store) -> (Self, Result<(), StoreError>) {
        let result = write(store, self.memory.as_ref(), &self.starts, &self.entries).await;
        let mut remembered = result.clone();
        match result {
            Ok(()) => (self.memory, self.starts, self.entries) = Default::default(),
            // Damage to the run log must not cost a stop, or the record of a start.
            Err(StoreError::Damaged(_)) => {
                remembered = write(store, self.memory.as_ref(), &[], &[]).await;
                self.memory.take_if(|_| remembered.is_ok());
                if write(store, None, &self.starts, &[]).await.is_ok() {
                    self.starts.clear();
                }
            }
            Err(_) => {}
        }
        for waiter in self.waiters.drain(..) {
            waiter.send(remembered.clone().map_err(|error| error.to_string())).ok();
        }
        (self, result)
    }
}

fn write(store: &Store, memory: Option<&Memory>, starts: &[Occurrence], entries: &[Entry]) -> Pending<()> {
    let (memory, starts, entries) = (memory.cloned(), starts.to_vec(), entries.to_vec());
    store.write(move |db| {
        memory.iter().try_for_each(|memory| store::memory::save(db, memory))?;
        starts.iter().try_for_each(|start| store::memory::add_start(db, start))?;
        entries.iter().try_for_each(|entry| store::journal::append(db, entry))
    })
}

fn append_bounded<T>(list: &mut Vec<T>, more: Vec<T>) {
    list.extend(more);
    list.drain(..list.len().saturating_sub(MOST_UNSAVED));
}

/// What the controller saved before. If that cannot be read, or the store is sealed, a stop may have
/// been lost, so control starts with water stopped.
pub(super) fn recall(store: &Store) -> (Memory, Vec<Occurrence>) {
    let (memory, starts) =
        (store.read_blocking(store::memory::load), store.read_blocking(store::memory::starts));
    let Some(cause) = memory.as_ref().err().or(starts.as_ref().err()).or(store.damage()) else {
        return (memory.unwrap_or_default(), starts.unwrap_or_default());
    };
    let since = Timestamp::now();
    let message = "What the controller saved before the restart could not be read, so water is stopped. \
                   Check the site, then run `headgate resume`.";
    tracing::error!("{message} The cause: {cause}");
    store.write(|db| store::memory::set_aside(db));
    let stop = Stop { scope: StopScope::Water, by: Name::literal("Headgate"), since };
    (
        Memory::halted(stop, Some((AlarmKind::MemoryLost, message.to_owned())), memory.ok().as_slice()),
        starts.unwrap_or_default(),
    )
}

/// Tells `events` each time the disk starts or stops working, for this or for any other write.
pub(super) async fn run(
    store: Store,
    batches: mpsc::UnboundedReceiver<Batch>,
    events: mpsc::UnboundedSender<Event>,
) {
    let unsaved = Mutex::new(None);
    let watch = async {
        let mut alarm = Damper::default();
        loop {
            sleep(LOOK_EVERY).await;
            let fault = unsaved.lock().clone().or_else(|| store.fault());
            if alarm.changes(fault.is_some()) {
                events.send(Event::Storage { fault: fault.map(|fault| fault.to_string()) }).ok();
            }
        }
    };
    tokio::select! {
        () = keep_saving(&store, batches, &unsaved) => {}
        () = watch => {}
    }
}

async fn keep_saving(
    store: &Store,
    mut batches: mpsc::UnboundedReceiver<Batch>,
    unsaved: &Mutex<Option<StoreError>>,
) {
    let mut next = Batch::default();
    let mut retry_after: Option<Duration> = None;
    loop {
        if next.is_empty() || (retry_after.is_some() && next.waiters.is_empty()) {
            tokio::select! {
                batch = batches.recv() => match batch {
                    Some(batch) => next.absorb(batch),
                    None => return,
                },
                () = sleep(retry_after.unwrap_or_default()), if retry_after.is_some() => {}
            }
        }
        let mut saving = std::pin::pin!(std::mem::take(&mut next).save(store));
        let (mut left, result) = loop {
            tokio::select! {
                outcome = &mut saving => break outcome,
                Some(later) = batches.recv() => next.absorb(later),
            }
        };
        left.absorb(next);
        next = left;
        retry_after =
            result.is_err().then(|| retry_after.map_or(FIRST_RETRY, |last| LONGEST_RETRY.min(last * 2)));
        *unsaved.lock() = result.err();
    }
}

/// Keeps a disk that fails now and then from filling the log with alarms: each time that the fault
/// comes back within the hour, it must stay away twice as long before it counts as over. Counts looks.
#[derive(Default)]
struct Damper {
    raised: bool,
    quiet_for: u32,
    clears_after: u32,
}

impl Damper {
    const FORGETS_AFTER: u32 = 3600;
    const LONGEST_HOLD: u32 = 600;

    /// Whether the alarm is raised or cleared by this look.
    fn changes(&mut self, failing: bool) -> bool {
        if failing && !self.raised {
            let again = self.quiet_for < Self::FORGETS_AFTER;
            self.clears_after = if again { (self.clears_after * 2).clamp(1, Self::LONGEST_HOLD) } else { 1 };
        }
        self.quiet_for = if failing { 0 } else { self.quiet_for.saturating_add(1) };
        let raised = failing || (self.raised && self.quiet_for < self.clears_after);
        std::mem::replace(&mut self.raised, raised) != raised
    }
}

#[cfg(test)]
mod tests;

//! Saves the controller's memory and run log, one commit at a time. What comes in meanwhile is
//! merged, and what could not be saved is kept for the next try.

use std::time::Duration;

use tokio::sync::{mpsc, oneshot};

use crate::control::{Entry, Event, Memory, Occurrence};
use crate::store::{self, Store};

const RETRY: Duration = Duration::from_secs(10);
const STALLED_AFTER: Duration = Duration::from_secs(30);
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
}

fn append_bounded<T>(list: &mut Vec<T>, more: Vec<T>) {
    list.extend(more);
    list.drain(..list.len().saturating_sub(MOST_UNSAVED));
}

/// Tells `events` each time the disk starts or stops working.
pub(super) async fn run(
    store: Store,
    mut batches: mpsc::UnboundedReceiver<Batch>,
    events: mpsc::UnboundedSender<Event>,
) {
    let mut failing = false;
    let mut report = |fault: Option<String>| {
        if std::mem::replace(&mut failing, fault.is_some()) != fault.is_some() {
            events.send(Event::Storage { fault }).ok();
        }
    };
    let mut next = Batch::default();
    let mut retrying = false;
    loop {
        if next.is_empty() || (retrying && next.waiters.is_empty()) {
            tokio::select! {
                batch = batches.recv() => match batch {
                    Some(batch) => next.absorb(batch),
                    None => return,
                },
                () = tokio::time::sleep(RETRY), if retrying => {}
            }
        }
        let mut batch = std::mem::take(&mut next);
        let (memory, entries, starts) = (batch.memory.clone(), batch.entries.clone(), batch.starts.clone());
        let mut commit = std::pin::pin!(store.write(move |db| {
            memory.iter().try_for_each(|memory| store::memory::save(db, memory))?;
            starts.iter().try_for_each(|start| store::memory::add_start(db, start))?;
            entries.iter().try_for_each(|entry| store::journal::append(db, entry))
        }));
        let stalled_at = tokio::time::Instant::now() + STALLED_AFTER;
        let mut stalled = false;
        let result = loop {
            tokio::select! {
                result = &mut commit => break result.map_err(|error| error.to_string()),
                Some(later) = batches.recv() => next.absorb(later),
                () = tokio::time::sleep_until(stalled_at), if !stalled => {
                    stalled = true;
                    report(Some("the disk does not answer".to_owned()));
                }
            }
        };
        for waiter in batch.waiters.drain(..) {
            waiter.send(result.clone()).ok();
        }
        retrying = result.is_err();
        if retrying {
            batch.absorb(next);
            next = batch;
        }
        report(result.err());
    }
}

//! A small pool of read-only connections, opened when first needed.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::activity::{Activity, Thread};
use super::health::Health;
use super::{StoreError, database};

pub const MOST_READERS: usize = 4;
/// How long a read may wait for one answer of a disk that is stalled for writes.
const PATIENCE: Duration = Duration::from_millis(500);
/// How often a read that lasts asks after the writer.
const GLANCE: Duration = Duration::from_millis(100);
/// A read may rightly be long. One that stands still, while a write has hung for this long, hangs on the disk too.
pub const WRITER_HUNG_AFTER: Duration = Duration::from_secs(5);

pub struct Readers {
    database: PathBuf,
    idle: Mutex<Vec<Connection>>,
    /// The threads that are reading.
    busy: Mutex<Vec<Thread>>,
    turns: Arc<Semaphore>,
    health: Arc<Health>,
}

impl Readers {
    pub fn new(database: PathBuf, health: Arc<Health>) -> Self {
        let turns = Arc::new(Semaphore::new(MOST_READERS));
        Self { database, idle: Mutex::default(), busy: Mutex::default(), turns, health }
    }

    /// Keeps a crowd of async callers from taking a thread and a connection each.
    pub async fn turn(&self) -> Result<OwnedSemaphorePermit, StoreError> {
        self.turns.clone().acquire_owned().await.map_err(|_| StoreError::Closed)
    }

    /// Resolves when a read should be given up. Until it has a thread of its `own`, it waits for all the others.
    pub async fn stalled(&self, own: &OnceLock<Thread>) {
        let activities = || {
            let threads = own.get().map_or_else(|| self.busy.lock().clone(), |own| vec![own.clone()]);
            Vec::from_iter(threads.into_iter().map(|thread| (thread.activity(), thread)))
        };
        let is_writer_hung = || self.health.busy_for(Instant::now()) >= WRITER_HUNG_AFTER;
        loop {
            tokio::time::sleep(GLANCE).await;
            if !is_writer_hung() {
                continue;
            }
            let before = activities();
            tokio::time::sleep(PATIENCE).await;
            let all_wait = before.iter().all(|(activity, _)| *activity != Activity::Running);
            if !before.is_empty() && all_wait && activities() == before && is_writer_hung() {
                return;
            }
        }
    }

    pub fn read<T>(&self, query: impl FnOnce(&Connection) -> Result<T, StoreError>) -> Result<T, StoreError> {
        let _busy = Busy::new(&self.busy);
        let idle = self.idle.lock().pop();
        let mut connection = idle.map_or_else(|| database::open_for_reading(&self.database), Ok)?;
        let outcome = query(&*connection.transaction()?);
        let mut idle = self.idle.lock();
        // Connections share the log's index, so one kept from a read-only disk would keep the writer out.
        if idle.len() < MOST_READERS && self.health.is_connected() {
            idle.push(connection);
        }
        outcome
    }
}

/// Keeps the present thread in a list.
struct Busy<'a>(&'a Mutex<Vec<Thread>>, Thread);

impl<'a> Busy<'a> {
    fn new(list: &'a Mutex<Vec<Thread>>) -> Self {
        let thread = Thread::current();
        list.lock().push(thread.clone());
        Self(list, thread)
    }
}

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        self.0.lock().retain(|thread| *thread != self.1);
    }
}

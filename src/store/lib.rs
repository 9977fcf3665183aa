//! The data folder and its SQLite database. Queries are free functions over a connection, in a module
//! per table; [`Store`] decides on which thread and in which transaction they run.

mod activity;
mod aside;
pub mod audit;
pub mod backup;
pub mod column;
mod database;
pub mod document;
mod error;
mod folder;
mod health;
pub mod history;
mod inspection;
pub mod journal;
pub mod memory;
pub mod outbox;
mod pending;
pub mod published;
mod readers;
pub mod requests;
pub mod restore;
mod restore_access;
pub mod rows;
mod salvage;
pub mod site;
mod space;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;
mod throttle;
mod writer;

use std::sync::{Arc, OnceLock};
use std::time::Instant;

pub use error::StoreError;
pub use folder::{Folder, FolderLock};
use health::Health;
pub use history::History;
pub use inspection::{Inspection, inspect};
pub use pending::Pending;
use readers::Readers;
use rusqlite::{Connection, Transaction};
pub use space::Space;
use writer::{Link, Writer};

/// An open database. Dropping the last clone waits for what is queued or batched to be written.
#[derive(Clone)]
pub struct Store(Arc<Shared>);

struct Shared {
    readers: Readers,
    writer: Writer,
    health: Arc<Health>,
    read_audits: Arc<audit::Waiting>,
    samples: Arc<history::Buffer>,
}

impl Store {
    /// Makes the database, with an empty site. One that exists is never replaced.
    pub fn create(folder: &Folder) -> Result<Self, StoreError> {
        database::create(folder)?;
        Self::open(folder)
    }

    /// Also opens on a full or read-only disk. Writes then fail until the disk takes them again.
    pub fn open(folder: &Folder) -> Result<Self, StoreError> {
        let health = Arc::new(Health::default());
        Self::start(folder, Link::open(folder, health.clone())?, health)
    }

    /// For a database that is too damaged to open. Every write fails with `damage` and touches no
    /// file. Reads get what they can.
    pub fn sealed(folder: &Folder, damage: StoreError) -> Result<Self, StoreError> {
        let health = Arc::new(Health::sealed(damage));
        Self::start(folder, Link::unopened(folder, health.clone()), health)
    }

    /// Why the store is [`Self::sealed`], if it is.
    pub fn damage(&self) -> Option<&StoreError> {
        self.0.health.damage()
    }

    fn start(folder: &Folder, link: Link, health: Arc<Health>) -> Result<Self, StoreError> {
        let read_audits = Arc::new(audit::Waiting::default());
        let retention = Arc::new(history::Retention::new(folder.clone()));
        let compaction = Arc::new(history::Compaction::new(retention.clone()));
        let samples = Arc::new(history::Buffer::new(compaction.clone()));
        let writer = Writer::start(link, vec![read_audits.clone(), samples.clone(), compaction, retention])
            .map_err(StoreError::file("start the writer of", &folder.database()))?;
        let readers = Readers::new(folder.database(), health.clone());
        Ok(Self(Arc::new(Shared { readers, writer, health, read_audits, samples })))
    }

    /// Why writes, of any kind, are not reaching the disk. Never blocks.
    pub fn fault(&self) -> Option<StoreError> {
        self.0.health.fault(Instant::now())
    }

    /// Queues `work` at once, behind every earlier write, and never blocks. The result comes after the
    /// durable commit; dropping it cancels nothing. If `work` fails, none of it is kept.
    pub fn write<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Transaction) -> Result<T, StoreError> + Send + 'static,
    ) -> Pending<T> {
        self.write_then(work, |value| value)
    }

    /// Like [`Self::write`], and runs `committed` on the writer's thread once the work is durable: in
    /// the order of the writes, and also when nobody waits. For keeping a copy in memory in step.
    pub fn write_then<T: 'static, U: Send + 'static>(
        &self,
        work: impl FnOnce(&Transaction) -> Result<T, StoreError> + Send + 'static,
        committed: impl FnOnce(T) -> U + Send + 'static,
    ) -> Pending<U> {
        self.0.writer.write(work, committed)
    }

    /// Resolves once everything queued or batched before the call is on disk.
    pub fn flush(&self) -> Pending<()> {
        self.0.writer.flush()
    }

    /// Runs `query` on one snapshot of what is committed, without waiting for the writer. Fails if the disk stalls.
    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&Connection) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let thread = Arc::new(OnceLock::new());
        let read = async {
            let (turn, store, thread) = (self.0.readers.turn().await?, self.clone(), thread.clone());
            let task = tokio::task::spawn_blocking(move || {
                let _turn = turn;
                thread.get_or_init(activity::Thread::current);
                store.read_blocking(query)
            });
            task.await.map_err(|_| StoreError::Closed)?
        };
        tokio::select! {
            biased;
            outcome = read => outcome,
            () = self.0.readers.stalled(&thread) => Err(StoreError::Stalled),
        }
    }

    pub fn read_blocking<T>(
        &self,
        query: impl FnOnce(&Connection) -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        self.0.readers.read(query)
    }

    /// Notes a call in memory, to be written with others within a minute. Never blocks.
    pub fn audit_read(&self, row: audit::Row) {
        if self.0.read_audits.push(row) {
            self.0.writer.wake();
        }
    }
}

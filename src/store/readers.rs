//! A small pool of read-only connections, opened when first needed.

use std::path::PathBuf;
use std::sync::Arc;

use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::health::Health;
use super::{StoreError, database};

const MOST_READERS: usize = 4;

pub struct Readers {
    database: PathBuf,
    idle: Mutex<Vec<Connection>>,
    turns: Arc<Semaphore>,
    health: Arc<Health>,
}

impl Readers {
    pub fn new(database: PathBuf, health: Arc<Health>) -> Self {
        Self { database, idle: Mutex::default(), turns: Arc::new(Semaphore::new(MOST_READERS)), health }
    }

    /// Keeps a crowd of async callers from taking a thread and a connection each.
    pub async fn turn(&self) -> Result<OwnedSemaphorePermit, StoreError> {
        self.turns.clone().acquire_owned().await.map_err(|_| StoreError::Closed)
    }

    pub fn read<T>(&self, query: impl FnOnce(&Connection) -> Result<T, StoreError>) -> Result<T, StoreError> {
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

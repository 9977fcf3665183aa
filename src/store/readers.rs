//! A small pool of read-only connections, opened when first needed.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rusqlite::Connection;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::health::Health;
use super::{StoreError, database};

const MOST_READERS: usize = 4;
/// What a read gets on a stalled disk, since it may need only pages that are in memory.
const PATIENCE: Duration = Duration::from_millis(500);
/// A read may rightly be long. One that is, while a write has hung for this long, hangs on the disk too.
pub const WRITER_HUNG_AFTER: Duration = Duration::from_secs(5);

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

    /// Resolves when a read that began with this call should be given up.
    pub async fn stalled(&self) {
        loop {
            tokio::time::sleep(PATIENCE).await;
            if self.health.busy_for(Instant::now()) >= WRITER_HUNG_AFTER {
                return;
            }
        }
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

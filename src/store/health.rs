//! Whether writes are reaching the disk.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::StoreError;

/// A worn card can pause for seconds and then go on.
pub const STALLED_AFTER: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Health {
    /// Known from the start, and for good.
    damage: Option<StoreError>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    connected: bool,
    busy_since: Option<Instant>,
    /// Nobody tries a queued write again, so any later success clears this.
    write: Option<StoreError>,
    /// Each stands until that chore succeeds.
    chores: BTreeMap<usize, StoreError>,
}

impl Health {
    pub fn sealed(damage: StoreError) -> Self {
        Self { damage: Some(damage), ..Self::default() }
    }

    pub fn damage(&self) -> Option<&StoreError> {
        self.damage.as_ref()
    }

    pub fn fault(&self, now: Instant) -> Option<StoreError> {
        if self.busy_for(now) >= STALLED_AFTER {
            return Some(StoreError::Stalled);
        }
        let state = self.state.lock();
        self.damage().or(state.write.as_ref()).or(state.chores.values().next()).cloned()
    }

    /// How long the writer has been at its present job.
    pub fn busy_for(&self, now: Instant) -> Duration {
        self.state.lock().busy_since.map_or(Duration::ZERO, |since| now.duration_since(since))
    }

    /// Whether the database has been opened for writing.
    pub fn is_connected(&self) -> bool {
        self.state.lock().connected
    }

    pub fn note_connected(&self) {
        self.state.lock().connected = true;
    }

    pub fn note_busy(&self, busy: bool) {
        self.state.lock().busy_since = busy.then(Instant::now);
    }

    pub fn note_write(&self, fault: Option<StoreError>) {
        self.state.lock().write = fault;
    }

    pub fn note_chore(&self, chore: usize, fault: Option<StoreError>) {
        let mut state = self.state.lock();
        match fault {
            Some(fault) => drop(state.chores.insert(chore, fault)),
            None => {
                state.chores.remove(&chore);
                state.write = None;
            }
        }
    }
}

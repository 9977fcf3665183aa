//! Samples that are only in memory, and their flush.
//!
//! Samples are numbered as they are recorded, and a batch's id is the number of its last sample. A
//! query can so tell which of the samples that it saw in memory are also in its snapshot of the disk.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::{Arc, OnceLock};
use std::time::Instant;

use headgate_hal::Measurement;
use headgate_site::InputId;
use parking_lot::Mutex;
use rusqlite::Connection;

use super::codec::{Run, Sample};
use super::series::{self, SeriesKey};
use super::{Compaction, batches};
use crate::StoreError;
use crate::throttle::ThrottledLog;
use crate::writer::{Chore, LONGEST_BATCHED, commit};

pub const BATCH_SAMPLES: usize = 8192;
/// Past this the oldest are lost.
pub const MOST_WAITING: usize = 16 * BATCH_SAMPLES;

pub struct Buffer {
    state: Mutex<State>,
    numbering: Arc<Numbering>,
    pub(super) compaction: Arc<Compaction>,
    log: ThrottledLog,
}

#[derive(Default)]
struct State {
    /// Every series that was recorded since the start, and where each input's are in that list.
    keys: Vec<Arc<SeriesKey>>,
    slots: HashMap<InputId, Vec<usize>>,
    waiting: VecDeque<Entry>,
    /// How many have left `waiting`, flushed or lost.
    gone: i64,
    /// No sample has waited since before this.
    since: Option<Instant>,
}

#[derive(Clone, Copy)]
struct Entry {
    slot: u32,
    decimals: u8,
    sample: Sample,
}

/// The id of the newest batch before this process flushed any; its own numbers count on from there.
#[derive(Default)]
struct Numbering(OnceLock<i64>);

impl Numbering {
    /// The writer asks before its first flush, so whoever asks first sees the right `newest_batch`.
    fn start(&self, newest_batch: i64) -> i64 {
        *self.0.get_or_init(|| newest_batch)
    }
}

/// The samples of one series that were in memory at some moment, with their numbers.
pub struct Unflushed {
    samples: Vec<(i64, Sample)>,
    numbering: Arc<Numbering>,
}

impl Unflushed {
    pub fn missing_from(&self, snapshot: &Connection) -> Result<Vec<Sample>, StoreError> {
        let newest = batches::newest(snapshot)?;
        let flushed = newest - self.numbering.start(newest);
        Ok(self.samples.iter().filter(|(number, _)| *number > flushed).map(|(_, sample)| *sample).collect())
    }
}

impl State {
    fn slot(&self, input: InputId, measurement: &str) -> Option<usize> {
        self.slots.get(&input)?.iter().copied().find(|slot| self.keys[*slot].measurement == measurement)
    }

    fn add_slot(&mut self, input: InputId, measurement: &str) -> usize {
        self.slots.entry(input).or_default().push(self.keys.len());
        self.keys.push(Arc::new(SeriesKey::new(input, measurement)));
        self.keys.len() - 1
    }

    fn forget_through(&mut self, number: i64) {
        let count = (number - self.gone).max(0);
        self.waiting.drain(..count as usize);
        self.gone += count;
    }
}

impl Buffer {
    pub fn new(compaction: Arc<Compaction>) -> Self {
        Self { state: Mutex::default(), numbering: Arc::default(), compaction, log: ThrottledLog::default() }
    }

    /// Whether the writer must be woken, because a batch began or filled.
    pub(super) fn push(&self, input: InputId, measurement: &Measurement, sample: Sample) -> bool {
        let mut state = self.state.lock();
        let slot =
            state.slot(input, &measurement.name).unwrap_or_else(|| state.add_slot(input, &measurement.name));
        let overflows = state.waiting.len() == MOST_WAITING;
        if overflows {
            let batch_end = state.gone + BATCH_SAMPLES as i64;
            state.forget_through(batch_end);
        }
        state.waiting.push_back(Entry { slot: slot as u32, decimals: measurement.decimals, sample });
        state.since.get_or_insert_with(Instant::now);
        let waiting = state.waiting.len();
        drop(state);
        if overflows {
            self.log.error("the disk is not taking writes: the oldest unsaved samples are being lost");
        }
        waiting == 1 || waiting == BATCH_SAMPLES
    }

    /// For each series, which is named once.
    pub(super) fn unflushed(&self, keys: &[SeriesKey]) -> Vec<Unflushed> {
        let none = |_| Unflushed { samples: Vec::new(), numbering: self.numbering.clone() };
        let mut all: Vec<_> = keys.iter().map(none).collect();
        let state = self.state.lock();
        let mut places = vec![None; state.keys.len()];
        for (place, key) in keys.iter().enumerate() {
            if let Some(slot) = state.slot(key.input, &key.measurement) {
                places[slot] = Some(place);
            }
        }
        for (number, entry) in (state.gone + 1..).zip(&state.waiting) {
            if let Some(place) = places[entry.slot as usize] {
                all[place].samples.push((number, entry.sample));
            }
        }
        all
    }
}

impl Chore for Buffer {
    fn due(&self) -> Option<Instant> {
        let state = self.state.lock();
        state
            .since
            .map(|since| if state.waiting.len() < BATCH_SAMPLES { since + LONGEST_BATCHED } else { since })
    }

    fn unsaved_steps(&self) -> usize {
        self.state.lock().waiting.len().div_ceil(BATCH_SAMPLES)
    }

    fn step(&self, connection: &mut Connection) -> Result<(), StoreError> {
        let state = self.state.lock();
        let entries: Vec<_> = state.waiting.iter().take(BATCH_SAMPLES).copied().collect();
        let (keys, last_number) = (state.keys.clone(), state.gone + entries.len() as i64);
        let rest_since =
            if entries.len() == state.waiting.len() { Some(Instant::now()) } else { state.since };
        drop(state);
        if entries.is_empty() {
            return Ok(());
        }

        let mut by_slot = BTreeMap::<u32, Run>::new();
        for entry in entries {
            let run = by_slot.entry(entry.slot).or_default();
            run.decimals = run.decimals.max(entry.decimals);
            run.samples.push(entry.sample);
        }
        commit(connection, |transaction| {
            let runs = by_slot
                .into_iter()
                .map(|(slot, run)| Ok((series::ensure(transaction, &keys[slot as usize])?, run)));
            let runs = runs.collect::<Result<Vec<_>, StoreError>>()?;
            batches::insert(
                transaction,
                self.numbering.start(batches::newest(transaction)?) + last_number,
                &runs,
            )
        })?;

        let mut state = self.state.lock();
        state.forget_through(last_number);
        state.since = rest_since.filter(|_| !state.waiting.is_empty());
        drop(state);
        self.compaction.begin_if_worthwhile(connection)
    }
}

//! Holds history to its size. After each compaction, while there is too much, these make way in turn:
//! the history of removed inputs; the oldest chunks, which become rollups; and, once rollups have half
//! of the room, the oldest of those.

use std::collections::{BTreeMap, HashSet};
use std::time::Instant;

use parking_lot::Mutex;
use rusqlite::Connection;

use super::chunks;
use super::rollups::{self, Hours};
use super::series::{self, SeriesId};
use super::shelf::{self, Shelf};
use crate::throttle::ThrottledLog;
use crate::writer::{Chore, commit};
use crate::{Folder, Space, StoreError, site};

/// Room for the batches, and for the chunks that they become, before the next round.
const BETWEEN_ROUNDS: i64 = 2_000_000;
/// However full the disk, history keeps this much.
const LEAST_ROOM: i64 = 8_000_000;
const ROWS_PER_STEP: u32 = 64;

pub struct Retention {
    folder: Folder,
    due: Mutex<Option<Instant>>,
    round: Mutex<Option<Round>>,
    log: ThrottledLog,
}

struct Round {
    /// For chunks and rollups.
    room: i64,
    removed: Vec<SeriesId>,
}

/// Deleting frees pages of the file and nothing of the disk. So when something else fills the disk,
/// history does not shrink away: it stops growing, and lives on the pages that it has.
pub(super) fn room(limit: i64, held: i64, space: Space) -> i64 {
    let on_disk = held.saturating_add_unsigned(space.spare()) - BETWEEN_ROUNDS;
    on_disk.max(LEAST_ROOM).min(limit - BETWEEN_ROUNDS)
}

fn stored_bytes(connection: &Connection) -> Result<i64, StoreError> {
    Ok(Shelf::Chunks.bytes(connection)? + Shelf::Rollups.bytes(connection)?)
}

impl Retention {
    pub fn new(folder: Folder) -> Self {
        Self { folder, due: Mutex::default(), round: Mutex::default(), log: ThrottledLog::default() }
    }

    pub(super) fn begin(&self) {
        *self.round.lock() = None;
        *self.due.lock() = Some(Instant::now());
    }

    fn plan(&self, connection: &Connection) -> Result<Round, StoreError> {
        let site = site::load(connection)?;
        let held = stored_bytes(connection)? + shelf::reusable_bytes(connection)?;
        let inputs: HashSet<_> = site.inputs.iter().map(|input| input.id.to_string()).collect();
        Ok(Round {
            room: room(site.history_limit.bytes(), held, Space::of(&self.folder)?),
            removed: series::except(connection, &inputs)?,
        })
    }

    /// False when nothing more has to go, or can.
    fn make_way(&self, connection: &Connection, round: &mut Round) -> Result<bool, StoreError> {
        if stored_bytes(connection)? <= round.room {
            return Ok(false);
        }
        while let Some(&series) = round.removed.last() {
            for shelf in Shelf::ALL {
                if discard(connection, shelf, &shelf.oldest(connection, Some(series), ROWS_PER_STEP)?)? {
                    return Ok(true);
                }
            }
            round.removed.pop();
        }
        let oldest = |shelf: Shelf| shelf.oldest(connection, None, ROWS_PER_STEP);
        let chunks = oldest(Shelf::Chunks)?;
        let rollups_give_way = chunks.is_empty() || Shelf::Rollups.bytes(connection)? > round.room / 2;
        if rollups_give_way && discard(connection, Shelf::Rollups, &oldest(Shelf::Rollups)?)? {
            return Ok(true);
        }
        self.roll_up(connection, &chunks)?;
        discard(connection, Shelf::Chunks, &chunks)
    }

    fn roll_up(&self, connection: &Connection, chunks: &[(i64, SeriesId)]) -> Result<(), StoreError> {
        let mut by_series = BTreeMap::<_, Hours>::new();
        for &(id, series) in chunks {
            match chunks::load(connection, id) {
                Err(StoreError::Damaged(_)) => {
                    Shelf::Chunks.set_aside(connection, id)?;
                    self.log.error(format_args!("setting aside the damaged chunk {id} of samples"));
                }
                run => by_series.entry(series).or_default().add_run(&run?),
            }
        }
        by_series.into_iter().try_for_each(|(series, hours)| rollups::append(connection, series, hours))
    }
}

/// Whether there were any rows.
fn discard(connection: &Connection, shelf: Shelf, rows: &[(i64, SeriesId)]) -> Result<bool, StoreError> {
    if rows.is_empty() {
        return Ok(false);
    }
    shelf.metered(connection, || {
        shelf.delete(connection, &Vec::from_iter(rows.iter().map(|(id, _)| *id)))?;
        for &(id, series) in rows {
            // Another series' chunk may get this id.
            if shelf == Shelf::Chunks && series::open_chunk(connection, series)? == Some(id) {
                series::set_open_chunk(connection, series, None)?;
            }
        }
        Ok(true)
    })
}

impl Chore for Retention {
    fn due(&self) -> Option<Instant> {
        *self.due.lock()
    }

    fn unsaved_steps(&self) -> usize {
        0
    }

    fn step(&self, connection: &mut Connection) -> Result<(), StoreError> {
        let under_way = self.round.lock().take();
        let mut round = under_way.map_or_else(|| self.plan(connection), Ok)?;
        if commit(connection, |transaction| self.make_way(transaction, &mut round))? {
            *self.round.lock() = Some(round);
        } else {
            *self.due.lock() = None;
        }
        Ok(())
    }
}

//! Moves samples from batches to chunks, a few series in each transaction. Every series notes how far
//! it has come, so a crash at any point loses and repeats nothing.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use rusqlite::Connection;

use super::codec::Run;
use super::{Retention, batches, chunks, series};
use crate::throttle::ThrottledLog;
use crate::writer::{Chore, commit};
use crate::{StoreError, aside};

/// Compacting seldom spares the card, but every query looks through the batches that wait.
const ENOUGH_BYTES: i64 = 512 * 1024;
pub const ENOUGH_BATCHES: i64 = 360;
const STEPS: u32 = 16;

pub struct Compaction {
    pub(super) retention: Arc<Retention>,
    under_way: Mutex<Option<Round>>,
    log: ThrottledLog,
}

#[derive(Clone, Copy)]
struct Round {
    began: Instant,
    through_batch: i64,
}

impl Compaction {
    pub fn new(retention: Arc<Retention>) -> Self {
        Self { retention, under_way: Mutex::default(), log: ThrottledLog::default() }
    }

    pub(super) fn begin_if_worthwhile(&self, connection: &Connection) -> Result<(), StoreError> {
        if self.due().is_some() {
            return Ok(());
        }
        let (rows, bytes) = batches::rows_and_bytes(connection)?;
        if rows >= ENOUGH_BATCHES || bytes >= ENOUGH_BYTES {
            let round = Round { began: Instant::now(), through_batch: batches::newest(connection)? };
            *self.under_way.lock() = Some(round);
        }
        Ok(())
    }

    /// True when nothing was left but to delete the batches.
    pub(super) fn advance(&self, connection: &Connection, through_batch: i64) -> Result<bool, StoreError> {
        let behind = series::behind(connection, through_batch, STEPS)?;
        if behind.is_empty() {
            return batches::delete_before(connection, through_batch).map(|()| true);
        }
        let mut work: BTreeMap<_, _> =
            behind.iter().map(|series| (series.id, (series.compacted_through, Run::default()))).collect();
        batches::each(connection, 0..=through_batch, &(i64::MIN..=i64::MAX), |batch| {
            match batch.runs(|series| work.get(&series).is_some_and(|(done, _)| batch.id > *done)) {
                Ok(runs) => runs.into_iter().for_each(|(series, run)| {
                    work.entry(series).and_modify(|(_, gathered)| gathered.append(run));
                }),
                // Left in place, it would fail the queries of every series for good.
                Err(_) => {
                    aside::keep(connection, "sample_batches", "samples", batch.id)?;
                    self.log.error(format_args!("setting aside the damaged batch {} of samples", batch.id));
                }
            }
            Ok(())
        })?;
        for (series, (_, run)) in work {
            chunks::append(connection, series, run)?;
            series::set_compacted_through(connection, series, through_batch)?;
        }
        Ok(false)
    }
}

impl Chore for Compaction {
    fn due(&self) -> Option<Instant> {
        self.under_way.lock().map(|round| round.began)
    }

    fn unsaved_steps(&self) -> usize {
        0
    }

    fn step(&self, connection: &mut Connection) -> Result<(), StoreError> {
        let Some(round) = *self.under_way.lock() else { return Ok(()) };
        if commit(connection, |transaction| self.advance(transaction, round.through_batch))? {
            self.retention.begin();
            *self.under_way.lock() = None;
        }
        Ok(())
    }
}

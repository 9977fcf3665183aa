//! The `sample_chunks` table. A blob is one run. Within a series, later ids hold later recordings.

use std::ops::RangeInclusive;

use rusqlite::{Connection, OptionalExtension};

use super::codec::{self, Run};
use super::damaged;
use super::series::{self, SeriesId};
use super::summary::Summary;
use crate::store::StoreError;

/// Four such rows fill a page.
const FULL_BYTES: usize = 930;

/// Carries on in the series' last chunk while that is under half full, so that a slow sensor does not
/// pay for a row every few samples.
pub fn append(connection: &Connection, series: SeriesId, later: Run) -> Result<(), StoreError> {
    if later.samples.is_empty() {
        return Ok(());
    }
    let mut run = take_open_chunk(connection, series)?;
    run.append(later);

    let mut insert =
        connection.prepare_cached("INSERT INTO sample_chunks VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)")?;
    let (mut rest, mut open) = (&run.samples[..], None);
    while !rest.is_empty() {
        let (bytes, taken) = codec::encode(rest, run.decimals, 0, FULL_BYTES);
        let Summary { first, last, count, min, max, scaled_sum } = Summary::of(&rest[..taken]);
        let has_room = bytes.len() < FULL_BYTES / 2;
        let id = insert.insert((series, first, last, count, min, max, scaled_sum, codec::seal(bytes)))?;
        (rest, open) = (&rest[taken..], has_room.then_some(id));
    }
    series::set_open_chunk(connection, series, open)
}

/// A damaged one stays where it is, and the series goes on in a new one.
fn take_open_chunk(connection: &Connection, series: SeriesId) -> Result<Run, StoreError> {
    let Some(id) = series::open_chunk(connection, series)? else { return Ok(Run::default()) };
    match load(connection, id) {
        Err(StoreError::Damaged(_)) => Ok(Run::default()),
        loaded => {
            connection.prepare_cached("DELETE FROM sample_chunks WHERE id = ?")?.execute([id])?;
            loaded
        }
    }
}

pub fn load(connection: &Connection, id: i64) -> Result<Run, StoreError> {
    let mut select = connection.prepare_cached("SELECT samples FROM sample_chunks WHERE id = ?")?;
    let blob: Option<Vec<u8>> = select.query_row([id], |row| row.get(0)).optional()?;
    blob.and_then(|blob| codec::decode(codec::unseal(&blob)?, 0)).ok_or_else(|| damaged("chunk", id))
}

/// Visits the id and summary of each chunk that reaches into `period`, the latest first.
pub fn each(
    connection: &Connection,
    series: SeriesId,
    period: &RangeInclusive<i64>,
    mut visit: impl FnMut(i64, Summary) -> Result<(), StoreError>,
) -> Result<(), StoreError> {
    let mut select = connection.prepare_cached(
        "SELECT id, first_s, last_s, count, min, max, scaled_sum FROM sample_chunks
         WHERE series = ? AND last_s >= ? AND first_s <= ? ORDER BY last_s DESC",
    )?;
    let mut rows = select.query((series, period.start(), period.end()))?;
    while let Some(row) = rows.next()? {
        let (id, first, last, count, min, max, scaled_sum) = row.try_into()?;
        visit(id, Summary { first, last, count, min, max, scaled_sum })?;
    }
    Ok(())
}

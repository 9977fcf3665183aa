//! The `sample_chunks` table. A blob is one run. Within a series, later ids hold later recordings.

use rusqlite::Connection;

use super::codec::{self, Run};
use super::series::{self, SeriesId};
use super::shelf::{FULL_BYTES, Shelf};
use super::summary::Summary;
use crate::StoreError;

/// Carries on in the series' last chunk while that is under half full, so that a slow sensor does not
/// pay for a row every few samples.
pub fn append(connection: &Connection, series: SeriesId, later: Run) -> Result<(), StoreError> {
    if later.samples.is_empty() {
        return Ok(());
    }
    let open = Shelf::Chunks.metered(connection, || {
        let mut run = take_open_chunk(connection, series)?;
        run.append(later);
        let (mut rest, mut open) = (&run.samples[..], None);
        while !rest.is_empty() {
            let (bytes, taken) = codec::encode(rest, run.decimals, 0, FULL_BYTES);
            let has_room = bytes.len() < FULL_BYTES / 2;
            let id = Shelf::Chunks.insert(connection, series, Summary::of(&rest[..taken]), bytes)?;
            (rest, open) = (&rest[taken..], has_room.then_some(id));
        }
        Ok(open)
    })?;
    series::set_open_chunk(connection, series, open)
}

/// A damaged one stays where it is, and the series goes on in a new one.
fn take_open_chunk(connection: &Connection, series: SeriesId) -> Result<Run, StoreError> {
    let Some(id) = series::open_chunk(connection, series)? else { return Ok(Run::default()) };
    match load(connection, id) {
        Err(StoreError::Damaged(_)) => Ok(Run::default()),
        loaded => Shelf::Chunks.delete(connection, &[id]).and(loaded),
    }
}

pub fn load(connection: &Connection, id: i64) -> Result<Run, StoreError> {
    Shelf::Chunks.load(connection, id, |bytes| codec::decode(bytes, 0))
}

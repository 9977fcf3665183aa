//! The `series` table.

use std::collections::HashSet;

use headgate_site::InputId;
use rusqlite::{Connection, OptionalExtension};

use crate::StoreError;

pub type SeriesId = i64;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct SeriesKey {
    pub input: InputId,
    pub measurement: String,
}

pub struct Stored {
    pub id: SeriesId,
    /// Its samples in batches up to this one are in chunks.
    pub compacted_through: i64,
}

impl SeriesKey {
    pub fn new(input: InputId, measurement: &str) -> Self {
        Self { input, measurement: measurement.to_owned() }
    }
}

fn stored(row: &rusqlite::Row) -> rusqlite::Result<Stored> {
    Ok(Stored { id: row.get(0)?, compacted_through: row.get(1)? })
}

pub fn find(connection: &Connection, key: &SeriesKey) -> Result<Option<Stored>, StoreError> {
    let mut select = connection
        .prepare_cached("SELECT id, compacted_through FROM series WHERE input = ? AND measurement = ?")?;
    Ok(select.query_row((key.input.to_string(), &key.measurement), stored).optional()?)
}

pub fn ensure(connection: &Connection, key: &SeriesKey) -> Result<SeriesId, StoreError> {
    if let Some(series) = find(connection, key)? {
        return Ok(series.id);
    }
    let mut insert = connection.prepare_cached("INSERT INTO series (input, measurement) VALUES (?, ?)")?;
    Ok(insert.insert((key.input.to_string(), &key.measurement))?)
}

/// The series of every input but these.
pub fn except(connection: &Connection, inputs: &HashSet<String>) -> Result<Vec<SeriesId>, StoreError> {
    let mut select = connection.prepare_cached("SELECT id, input FROM series")?;
    let all: Vec<(SeriesId, String)> =
        select.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
    Ok(all.into_iter().filter(|(_, input)| !inputs.contains(input)).map(|(id, _)| id).collect())
}

/// One in `share` of all series, from among those that are not yet compacted through `batch`.
pub fn behind(connection: &Connection, batch: i64, share: u32) -> Result<Vec<Stored>, StoreError> {
    let mut select = connection.prepare_cached(
        "SELECT id, compacted_through FROM series WHERE compacted_through < ?
         ORDER BY id LIMIT (SELECT count(*) / ? + 1 FROM series)",
    )?;
    Ok(select.query_map((batch, share), stored)?.collect::<Result<_, _>>()?)
}

pub fn set_compacted_through(
    connection: &Connection,
    series: SeriesId,
    batch: i64,
) -> Result<(), StoreError> {
    connection
        .prepare_cached("UPDATE series SET compacted_through = ? WHERE id = ?")?
        .execute((batch, series))?;
    Ok(())
}

pub fn open_chunk(connection: &Connection, series: SeriesId) -> Result<Option<i64>, StoreError> {
    let mut select = connection.prepare_cached("SELECT open_chunk FROM series WHERE id = ?")?;
    Ok(select.query_row([series], |row| row.get(0))?)
}

pub fn set_open_chunk(
    connection: &Connection,
    series: SeriesId,
    chunk: Option<i64>,
) -> Result<(), StoreError> {
    connection.prepare_cached("UPDATE series SET open_chunk = ? WHERE id = ?")?.execute((chunk, series))?;
    Ok(())
}

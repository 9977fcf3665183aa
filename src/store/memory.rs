//! What the controller carries across a restart.

use headgate_control::{Memory, Occurrence, STARTS_REMEMBERED};
use rusqlite::{Connection, params};

use super::column::Parsed;
use super::{StoreError, aside, document};

const TABLE: &str = "control_memory";

pub fn load(connection: &Connection) -> Result<Memory, StoreError> {
    Ok(document::load(connection, TABLE)?.unwrap_or_default())
}

pub fn save(connection: &Connection, memory: &Memory) -> Result<(), StoreError> {
    document::save(connection, TABLE, memory)
}

/// Keeps a copy of a memory that is about to be saved over, and drops starts that cannot be read.
pub fn set_aside(connection: &Connection) -> Result<(), StoreError> {
    aside::keep(connection, TABLE, "document", 1)?;
    if starts(connection).is_err() {
        connection.execute("DELETE FROM starts", [])?;
    }
    Ok(())
}

/// Oldest first.
pub fn starts(connection: &Connection) -> Result<Vec<Occurrence>, StoreError> {
    let mut select = connection.prepare("SELECT sequence, local FROM starts ORDER BY sequence, number")?;
    let starts = select.query_map([], |row| {
        Ok(Occurrence { sequence: row.get::<_, Parsed<_>>(0)?.0, local: row.get::<_, Parsed<_>>(1)?.0 })
    })?;
    Ok(starts.collect::<Result<_, _>>()?)
}

pub fn add_start(connection: &Connection, start: &Occurrence) -> Result<(), StoreError> {
    let sequence = start.sequence.to_string();
    let mut insert = connection.prepare_cached(
        "INSERT INTO starts SELECT ?1, coalesce(max(number), 0) + 1, ?2 FROM starts WHERE sequence = ?1
         RETURNING number",
    )?;
    let number: i64 = insert.query_one(params![sequence, start.local.to_string()], |row| row.get(0))?;
    let mut trim = connection.prepare_cached("DELETE FROM starts WHERE sequence = ? AND number <= ?")?;
    trim.execute(params![sequence, number - STARTS_REMEMBERED as i64])?;
    Ok(())
}

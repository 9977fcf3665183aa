//! What the controller carries across a restart.

use rusqlite::{Connection, OptionalExtension, params};

use super::StoreError;
use super::column::{Json, Parsed};
use crate::control::{Memory, Occurrence, STARTS_REMEMBERED};

pub fn load(connection: &Connection) -> Result<Memory, StoreError> {
    let found =
        connection.query_one("SELECT document FROM control_memory", [], |row| row.get(0)).optional()?;
    Ok(found.map(|Json(memory)| memory).unwrap_or_default())
}

pub fn save(connection: &Connection, memory: &Memory) -> Result<(), StoreError> {
    connection.prepare_cached("REPLACE INTO control_memory VALUES (1, ?)")?.execute([Json(memory)])?;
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

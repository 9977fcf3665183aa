//! The run log.

use rusqlite::{Connection, params};

use super::StoreError;
use super::column::{Json, Micros};
use crate::control::{Entry, Happening};
use crate::site::OutputId;

/// The oldest go first.
pub const MOST_ENTRIES: i64 = 500_000;

pub fn append(connection: &Connection, entry: &Entry) -> Result<(), StoreError> {
    let output = entry.what.output().map(|id| id.to_string());
    let mut insert = connection.prepare_cached("INSERT INTO journal VALUES (NULL, ?, ?, ?)")?;
    let id = insert.insert(params![Micros(entry.at), output, Json(&entry.what)])?;
    connection.prepare_cached("DELETE FROM journal WHERE id <= ?")?.execute([id - MOST_ENTRIES])?;
    Ok(())
}

/// The output's runs that began from `from` to `to`, both included.
pub fn runs_begun(
    connection: &Connection,
    output: OutputId,
    from: jiff::Timestamp,
    to: jiff::Timestamp,
) -> Result<Vec<crate::control::Run>, StoreError> {
    let mut select = connection.prepare_cached("SELECT what FROM journal WHERE output = ? AND at_us >= ?")?;
    let mut runs = Vec::new();
    for what in select.query_map(params![output.to_string(), Micros(from)], |row| Ok(row.get(0).ok()))? {
        if let Some(Json(Happening::Ran { run, .. })) = what?
            && (from..=to).contains(&run.started)
        {
            runs.push(run);
        }
    }
    Ok(runs)
}

/// Newest first, in the order in which things happened, whatever the wall clock did.
pub fn recent(
    connection: &Connection,
    output: Option<OutputId>,
    limit: u32,
) -> Result<Vec<Entry>, StoreError> {
    let mut select = connection.prepare_cached(match output {
        Some(_) => "SELECT at_us, what FROM journal WHERE output = ?1 ORDER BY id DESC LIMIT ?2",
        None => "SELECT at_us, what FROM journal ORDER BY id DESC LIMIT ?2",
    })?;
    let entries = select.query_map(params![output.map(|id| id.to_string()), limit], |row| {
        let what = row.get(1).map_or(Happening::Unreadable, |Json(what)| what);
        Ok(Entry { at: row.get(0).map(|Micros(at)| at).unwrap_or_default(), what })
    })?;
    Ok(entries.collect::<Result<_, _>>()?)
}

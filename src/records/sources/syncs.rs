//! How each source's last sync went.

use headgate_store::StoreError;
use headgate_store::column::Micros;
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, params};

use super::SourceError;
use crate::knowledge::SourceId;

pub struct LastSync {
    pub tried: Timestamp,
    pub succeeded: Option<Timestamp>,
    pub fault: Option<String>,
}

pub fn note(
    db: &Connection,
    id: SourceId,
    at: Timestamp,
    fault: Option<&SourceError>,
) -> Result<(), StoreError> {
    let mut upsert = db.prepare_cached(
        "INSERT INTO source_syncs VALUES (?1, ?2, iif(?3 IS NULL, ?2, NULL), ?3) ON CONFLICT DO UPDATE
         SET tried_us = ?2, synced_us = coalesce(excluded.synced_us, synced_us), fault = ?3",
    )?;
    Ok(upsert.execute(params![id.to_string(), Micros(at), fault.map(|fault| fault.0.as_str())]).map(drop)?)
}

pub fn last(db: &Connection, id: SourceId) -> Result<Option<LastSync>, StoreError> {
    let mut select =
        db.prepare_cached("SELECT tried_us, synced_us, fault FROM source_syncs WHERE source = ?")?;
    let read = |row: &rusqlite::Row| -> rusqlite::Result<LastSync> {
        let succeeded = row.get::<_, Option<Micros>>(1)?.map(|at| at.0);
        Ok(LastSync { tried: row.get::<_, Micros>(0)?.0, succeeded, fault: row.get(2)? })
    };
    Ok(select.query_one([id.to_string()], read).optional()?)
}

pub fn chunks(db: &Connection, id: SourceId) -> Result<u32, StoreError> {
    let mut count = db.prepare_cached("SELECT count(*) FROM knowledge WHERE source = ?")?;
    Ok(count.query_one([id.to_string()], |row| row.get(0))?)
}

pub(super) fn forget(db: &Connection, id: SourceId) -> Result<(), StoreError> {
    Ok(db.execute("DELETE FROM source_syncs WHERE source = ?", [id.to_string()]).map(drop)?)
}

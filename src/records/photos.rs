//! The photos of notes. Each is kept as [`super::picture::shrink`] made it.

use headgate_site::Name;
use headgate_store::StoreError;
use rusqlite::{Connection, OptionalExtension, params};

use super::notes::NoteId;

/// Of a file as it comes. In base64 this still fits one call on the administrator's socket.
pub const LARGEST: usize = 12_000_000;
pub const MOST_PER_NOTE: usize = 10;
pub const MOST_BYTES_IN_ALL: u64 = 500_000_000;

/// False, with nothing added, if the note is gone.
pub fn add(db: &Connection, note: NoteId, filename: &Name, bytes: &[u8]) -> Result<bool, StoreError> {
    let mut insert = db.prepare_cached(
        "INSERT INTO photos (note, filename, bytes) SELECT id, ?, ? FROM records WHERE id = ?",
    )?;
    Ok(insert.execute(params![filename, bytes, note.to_string()])? > 0)
}

/// In the order in which they were added.
pub fn filenames(db: &Connection, note: NoteId) -> Result<Vec<Name>, StoreError> {
    let mut select = db.prepare_cached("SELECT filename FROM photos WHERE note = ? ORDER BY id")?;
    Ok(select.query_map([note.to_string()], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

pub fn load(db: &Connection, note: NoteId, filename: &Name) -> Result<Option<Vec<u8>>, StoreError> {
    let mut select = db.prepare_cached("SELECT bytes FROM photos WHERE note = ? AND filename = ?")?;
    Ok(select.query_row(params![note.to_string(), filename], |row| row.get(0)).optional()?)
}

pub fn bytes_in_all(db: &Connection) -> Result<u64, StoreError> {
    let sum: i64 =
        db.query_row("SELECT coalesce(sum(length(bytes)), 0) FROM photos", [], |row| row.get(0))?;
    Ok(sum.unsigned_abs())
}

/// A photo stays while its note or the note's archived copy does.
pub(super) fn delete_orphans(db: &Connection) -> Result<(), StoreError> {
    db.execute(
        "DELETE FROM photos WHERE NOT EXISTS (SELECT 1 FROM records WHERE records.id = photos.note)
         AND note NOT IN (SELECT body ->> 'note' FROM records WHERE kind = 'document')",
        [],
    )?;
    Ok(())
}

//! The photos of notes. They are kept and handed on as they came, and never decoded.

use headgate_site::Name;
use headgate_store::StoreError;
use rusqlite::{Connection, OptionalExtension, params};

use super::notes::NoteId;

/// In base64 this still fits one MCP message, and what models take as one image.
pub const LARGEST: usize = 3_000_000;
pub const MOST_PER_NOTE: usize = 10;
pub const MOST_BYTES_IN_ALL: u64 = 500_000_000;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unfit {
    #[error("a photo can have {} MB at most; save it at a smaller size", LARGEST / 1_000_000)]
    TooLarge,
    #[error("this is not a JPEG, PNG or WebP picture; save it as one of those")]
    NoPicture,
}

/// By its first bytes, whatever it is called.
pub fn media_type(bytes: &[u8]) -> Result<&'static str, Unfit> {
    match bytes {
        _ if bytes.len() > LARGEST => Err(Unfit::TooLarge),
        [0xff, 0xd8, 0xff, ..] => Ok("image/jpeg"),
        _ if bytes.starts_with(b"\x89PNG\r\n\x1a\n") => Ok("image/png"),
        _ if bytes.starts_with(b"RIFF") && bytes.get(8..12) == Some(&b"WEBP"[..]) => Ok("image/webp"),
        _ => Err(Unfit::NoPicture),
    }
}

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

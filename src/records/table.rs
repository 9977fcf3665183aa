//! One table of versioned JSON rows for every kind of record, and their words for searching.

use std::fmt::{Debug, Display};

use headgate_site::{Name, NameKey, PlaceId};
use headgate_store::StoreError;
use headgate_store::column::{Json, Micros, Parsed};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Params, params};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Rows, words};

pub const TABLE: &str = "records";
pub(crate) const COLUMNS: &str = "id, version, created_us, created_by, changed_us, changed_by, body";

pub trait RecordId:
    Copy + Debug + Display + PartialEq + From<Uuid> + Into<Uuid> + Serialize + DeserializeOwned + Send + Sync
{
}

/// Declares the id of a kind of record.
#[macro_export]
macro_rules! record_id {
    ($($name:ident),+) => {$(
        headgate_site::id_type!($name);

        impl From<uuid::Uuid> for $name {
            fn from(id: uuid::Uuid) -> Self {
                Self(id)
            }
        }

        impl From<$name> for uuid::Uuid {
            fn from(id: $name) -> Self {
                id.0
            }
        }

        impl $crate::RecordId for $name {}
    )+};
}

pub trait Record: Clone + Serialize + DeserializeOwned + Send + Sync + 'static {
    type Id: RecordId + 'static;
    /// One word, such as `note`. It is stored, shown in messages, and names the id in results: `note_id`.
    const KIND: &'static str;
    /// Fields whose values a preview must not show.
    const SECRET_FIELDS: &'static [&'static str] = &[];

    /// What a person calls it.
    fn label(&self) -> String;

    /// What no two of its kind may share, such as the name by which people pick one.
    fn unique_key(&self) -> Option<NameKey> {
        None
    }

    /// Oldest first. A kind of which there are many keeps them parsed.
    fn all(db: &Connection) -> Result<Rows<Self>, StoreError> {
        list(db).map(Rows::new)
    }

    /// The places that it belongs to, by which groups limit who may write it.
    fn places(&self) -> Vec<PlaceId> {
        Vec::new()
    }

    /// The text by which [`crate::subject::Selection::with_words`] finds it.
    fn searched_text(&self) -> Option<String> {
        None
    }

    /// Runs in the transaction that creates or changes it, to keep other tables in step.
    fn after_save(&self, _db: &Connection, _id: Self::Id) -> Result<(), StoreError> {
        Ok(())
    }

    /// Runs in the transaction that deletes it.
    fn after_delete(_db: &Connection, _id: Self::Id) -> Result<(), StoreError> {
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stamp {
    pub at: Timestamp,
    pub by: Name,
}

impl Stamp {
    pub fn now(by: &Name) -> Self {
        Self { at: Timestamp::now(), by: by.clone() }
    }
}

#[derive(Clone, Debug)]
pub struct Row<R: Record> {
    pub id: R::Id,
    /// 1 when it is created, and one more with each change.
    pub version: u32,
    pub created: Stamp,
    pub changed: Stamp,
    pub record: R,
}

impl<R: Record> Row<R> {
    pub(crate) fn read(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        let stamp = |at: usize| -> rusqlite::Result<Stamp> {
            Ok(Stamp { at: row.get::<_, Micros>(at)?.0, by: row.get(at + 1)? })
        };
        Ok(Self {
            id: row.get::<_, Parsed<Uuid>>(0)?.0.into(),
            version: row.get(1)?,
            created: stamp(2)?,
            changed: stamp(4)?,
            record: row.get::<_, Json<R>>(6)?.0,
        })
    }
}

pub fn create<R: Record>(db: &Connection, id: R::Id, record: &R, stamp: &Stamp) -> Result<(), StoreError> {
    let sql = format!("INSERT INTO records (kind, {COLUMNS}) VALUES (?1, ?2, 1, ?3, ?4, ?3, ?4, ?5)");
    let values = params![R::KIND, id.to_string(), Micros(stamp.at), stamp.by, Json(record)];
    db.prepare_cached(&sql)?.execute(values)?;
    saved(db, db.last_insert_rowid(), id, record)
}

/// False, with nothing changed, if the row is gone or no longer has this `version`.
pub fn change<R: Record>(
    db: &Connection,
    id: R::Id,
    version: u32,
    record: &R,
    stamp: &Stamp,
) -> Result<bool, StoreError> {
    let mut update = db.prepare_cached(
        "UPDATE records SET version = version + 1, changed_us = ?, changed_by = ?, body = ?
         WHERE kind = ? AND id = ? AND version = ? RETURNING number",
    )?;
    let values = params![Micros(stamp.at), stamp.by, Json(record), R::KIND, id.to_string(), version];
    let Some(number) = update.query_one(values, |row| row.get(0)).optional()? else { return Ok(false) };
    saved(db, number, id, record).map(|()| true)
}

/// False, with nothing changed, if the row is gone or no longer has this `version`.
pub fn delete<R: Record>(db: &Connection, id: R::Id, version: u32) -> Result<bool, StoreError> {
    let mut delete = db.prepare_cached("DELETE FROM records WHERE kind = ? AND id = ? AND version = ?")?;
    if delete.execute(params![R::KIND, id.to_string(), version])? == 0 {
        return Ok(false);
    }
    R::after_delete(db, id).map(|()| true)
}

fn saved<R: Record>(db: &Connection, number: i64, id: R::Id, record: &R) -> Result<(), StoreError> {
    db.prepare_cached("DELETE FROM record_words WHERE rowid = ?")?.execute([number])?;
    if let Some(text) = record.searched_text() {
        let mut insert = db.prepare_cached("INSERT INTO record_words (rowid, words) VALUES (?, ?)")?;
        insert.execute(params![number, words::index(&text)])?;
    }
    record.after_save(db, id)
}

pub fn get<R: Record>(db: &Connection, id: R::Id) -> Result<Option<Row<R>>, StoreError> {
    Ok(list_where(db, "id = ?", [id.to_string()])?.pop())
}

/// Whether a record of this kind has that [`Record::unique_key`].
pub fn is_taken<R: Record>(db: &Connection, key: &NameKey) -> Result<bool, StoreError> {
    Ok(R::all(db)?.iter().any(|row| row.record.unique_key().as_ref() == Some(key)))
}

/// Oldest first.
pub fn list<R: Record>(db: &Connection) -> Result<Vec<Row<R>>, StoreError> {
    list_where(db, "true ORDER BY number", [])
}

/// `condition` is SQL from the program, never from a caller, such as
/// `body ->> 'status' = ? ORDER BY number DESC LIMIT ?`. An `OR` in it needs brackets.
pub fn list_where<R: Record>(
    db: &Connection,
    condition: &str,
    values: impl Params,
) -> Result<Vec<Row<R>>, StoreError> {
    let sql = format!("SELECT {COLUMNS} FROM records WHERE kind = '{}' AND {condition}", R::KIND);
    Ok(db.prepare_cached(&sql)?.query_map(values, Row::read)?.collect::<Result<_, _>>()?)
}

//! The rows of a kind as they were last parsed. Reading the map or the plots takes all of them, and
//! parsing costs many times what it costs to ask the database whether any has changed.

use std::collections::HashMap;
use std::sync::Arc;

use headgate_store::StoreError;
use headgate_store::column::{Micros, Parsed};
use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::Connection;
use uuid::Uuid;

use super::table::COLUMNS;
use super::{Record, Row};

/// Oldest first.
pub type Rows<R> = Arc<Vec<Row<R>>>;

/// Every use checks it against the database, so no write has to know of it.
pub(crate) struct Memo<R: Record>(Mutex<Option<Rows<R>>>);

/// With the time, since a write that was rolled back or restored away frees its version for another.
type Edition = (Uuid, u32, Timestamp);

fn edition<R: Record>(row: &Row<R>) -> Edition {
    (row.id.into(), row.version, row.changed.at)
}

fn stored_edition(row: &rusqlite::Row, time_column: usize) -> rusqlite::Result<Edition> {
    Ok((row.get::<_, Parsed<Uuid>>(0)?.0, row.get(1)?, row.get::<_, Micros>(time_column)?.0))
}

fn editions(db: &Connection, kind: &str) -> Result<Vec<Edition>, StoreError> {
    let mut select =
        db.prepare_cached("SELECT id, version, changed_us FROM records WHERE kind = ? ORDER BY number")?;
    Ok(select.query_map([kind], |row| stored_edition(row, 2))?.collect::<Result<_, _>>()?)
}

impl<R: Record> Memo<R> {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(None))
    }

    /// What [`super::list`] gives. Only the rows that have changed are parsed.
    pub(crate) fn list(&self, db: &Connection) -> Result<Rows<R>, StoreError> {
        let known = self.0.lock().clone().unwrap_or_default();
        if known.iter().map(edition).eq(editions(db, R::KIND)?) {
            return Ok(known);
        }
        let positions: HashMap<Edition, usize> = known.iter().map(edition).zip(0..).collect();
        let mut select =
            db.prepare_cached(&format!("SELECT {COLUMNS} FROM records WHERE kind = ? ORDER BY number"))?;
        let rows = select.query_map([R::KIND], |row| match positions.get(&stored_edition(row, 4)?) {
            Some(at) => Ok(known[*at].clone()),
            None => Row::read(row),
        })?;
        let mut rows: Vec<_> = rows.collect::<Result<_, _>>()?;
        rows.shrink_to_fit();
        Ok(self.0.lock().insert(Arc::new(rows)).clone())
    }
}

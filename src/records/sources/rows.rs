//! The rows of reference tables, kept for searching.

use headgate_site::NameKey;
use headgate_store::StoreError;
use headgate_store::column::Json;
use rusqlite::{Connection, params};
use serde_json::Value;

use super::answer::plain;
use crate::knowledge::SourceId;
use crate::words::{self, Query};

pub fn insert(db: &Connection, source: SourceId, rows: &[Vec<Value>]) -> Result<(), StoreError> {
    let mut insert =
        db.prepare_cached("INSERT INTO reference_rows (words, source, cells) VALUES (?, ?, ?)")?;
    for cells in rows {
        let text: Vec<_> = cells.iter().filter(|cell| !cell.is_null()).map(plain).collect();
        insert.execute(params![words::index(&text.join(" ")), source.to_string(), Json(cells)])?;
    }
    Ok(())
}

pub(super) fn delete(db: &Connection, source: SourceId) -> Result<(), StoreError> {
    Ok(db.execute("DELETE FROM reference_rows WHERE source = ?", [source.to_string()]).map(drop)?)
}

/// The rows with every word. Those that have just that name come first, so `tomato` is not `tree tomato`.
pub fn search(db: &Connection, source: SourceId, typed: &str) -> Result<Vec<Vec<Value>>, StoreError> {
    let Some(expression) = Query::new(typed).every_word() else { return Ok(Vec::new()) };
    let mut select = db.prepare_cached(
        "SELECT cells FROM reference_rows WHERE reference_rows MATCH ? AND source = ? ORDER BY rowid",
    )?;
    let rows =
        select.query_map([expression, source.to_string()], |row| Ok(row.get::<_, Json<Vec<Value>>>(0)?.0))?;
    let (mut rows, wanted) = (rows.collect::<Result<Vec<_>, _>>()?, NameKey::new(typed));
    rows.sort_by_cached_key(|cells| {
        let place_in =
            |cell: &Value| plain(cell).split([',', ';']).position(|name| NameKey::new(name) == wanted);
        cells.iter().filter_map(place_in).min().unwrap_or(usize::MAX)
    });
    Ok(rows)
}

//! A model's digest of each passage of a source, by which it is found under other words and in another language.

use headgate_store::StoreError;
use rusqlite::Connection;

use super::{Item, table};

/// Of documents and web pages, oldest first. Figures change too often to be worth one.
pub fn lacking(db: &Connection, most: u32) -> Result<Vec<Item>, StoreError> {
    let condition = "source IS NOT NULL AND state != 'retired' AND item ->> 'kind' = 'prose'
                     AND item ->> 'digest' IS NULL ORDER BY number LIMIT ?";
    table::select(db, condition, [most])
}

/// It is dropped if the passage is no longer the one that was digested.
pub fn save(db: &Connection, digested: &Item, digest: String) -> Result<(), StoreError> {
    match table::select(db, "id = ?", [digested.id.to_string()])?.pop() {
        Some(item) if item.content.text == digested.content.text => {
            table::update(db, &Item { digest: Some(digest), ..item })
        }
        _ => Ok(()),
    }
}

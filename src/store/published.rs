//! The topics that a broker may retain for this site, so that they can be withdrawn after a restart too.

use std::collections::BTreeSet;

use rusqlite::Connection;

use super::{StoreError, document};

pub fn load(connection: &Connection) -> Result<BTreeSet<String>, StoreError> {
    Ok(document::load(connection, "published")?.unwrap_or_default())
}

pub fn save(connection: &Connection, topics: &BTreeSet<String>) -> Result<(), StoreError> {
    document::save(connection, "published", topics)
}

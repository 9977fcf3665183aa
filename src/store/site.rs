//! The site, as one JSON document.

use rusqlite::{Connection, OptionalExtension};

use super::StoreError;
use super::column::Json;
use crate::site::Site;

pub fn load(connection: &Connection) -> Result<Site, StoreError> {
    let found = connection.query_one("SELECT document FROM site", [], |row| row.get(0)).optional()?;
    found.map(|Json(site)| site).ok_or_else(|| StoreError::Damaged("the site is missing".into()))
}

pub fn save(connection: &Connection, site: &Site) -> Result<(), StoreError> {
    connection.prepare_cached("REPLACE INTO site VALUES (1, ?)")?.execute([Json(site)])?;
    Ok(())
}

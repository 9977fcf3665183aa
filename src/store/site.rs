//! The site, as one JSON document.

use headgate_site::Site;
use rusqlite::Connection;

use super::{StoreError, document};

pub fn load(connection: &Connection) -> Result<Site, StoreError> {
    document::load(connection, "site")?.ok_or_else(|| StoreError::Damaged("the site is missing".into()))
}

pub fn save(connection: &Connection, site: &Site) -> Result<(), StoreError> {
    document::save(connection, "site", site)
}

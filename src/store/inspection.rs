//! Whether the stored data is sound, and has room.

use rusqlite::Connection;

use super::{Folder, Space, StoreError, aside, database, memory, site};

#[derive(Debug)]
pub struct Inspection {
    /// The error says what is wrong, and how to mend it.
    pub integrity: Result<(), StoreError>,
    /// The table and row of each damaged value that has had to make way.
    pub set_aside: Vec<String>,
    pub space: Result<Space, StoreError>,
}

/// Reads the whole database, with or without a daemon, and holds up no write. Blocks on the disk.
pub fn inspect(folder: &Folder) -> Inspection {
    let mut set_aside = Vec::new();
    let integrity = database::existing(folder).and_then(|path| {
        let connection = database::open_for_reading(&path)?;
        verify(&connection)?;
        if database::is_current(&connection)? {
            set_aside = aside::list(&connection)?;
            memory::load(&connection)?;
        }
        Ok(())
    });
    Inspection { integrity, set_aside, space: Space::of(folder) }
}

/// Checks every page and index, and that the site loads. An older format's site is checked once migrated.
pub(super) fn verify(connection: &Connection) -> Result<(), StoreError> {
    let verdict: String = connection.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0))?;
    if verdict != "ok" {
        return Err(StoreError::Damaged(verdict.lines().next_back().unwrap_or_default().to_owned()));
    }
    if database::is_current(connection)? { site::load(connection).map(drop) } else { Ok(()) }
}

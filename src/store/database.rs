//! Making, opening and migrating the database file.

use std::path::Path;

use rusqlite::config::DbConfig;
use rusqlite::{Connection, OpenFlags, TransactionBehavior};

use super::{Folder, StoreError, site};
use crate::site::Site;

/// `user_version` counts how many of these a database has had.
const MIGRATIONS: &[&str] = &[include_str!("migrations/0001_start.sql")];
const APPLICATION_ID: i32 = i32::from_be_bytes(*b"HdGt");

/// The database takes its name only once it is whole, so an interrupted `init` can be run again.
pub fn create(folder: &Folder) -> Result<(), StoreError> {
    let path = folder.database();
    if path.try_exists().map_err(StoreError::file("open", &path))? {
        return Err(StoreError::AlreadyInitialised(folder.path().to_owned()));
    }
    // SQLite would replay the log of a deleted database into the new one.
    let log = path.with_extension("db-wal");
    if log.metadata().is_ok_and(|log| log.len() > 0) {
        return Err(StoreError::Damaged(format!("{} is there without its database", log.display())));
    }
    folder.replace(&path, |_, draft| {
        let mut connection = connect(draft, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
        // The draft is synced as a whole.
        connection.execute_batch("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF")?;
        connection.pragma_update(None, "application_id", APPLICATION_ID)?;
        migrate(&mut connection, 0)?;
        site::save(&connection, &Site::default())?;
        Ok(connection.execute_batch("PRAGMA journal_mode = WAL")?)
    })
}

pub fn open_for_writing(folder: &Folder) -> Result<Connection, StoreError> {
    let path = folder.database();
    let damaged = |what| StoreError::Damaged(format!("{} {what}", path.display()));
    // SQLite would take an empty file for a new database, and delete the log beside it.
    if path.metadata().map_err(|error| folder.cannot_open(&path, error))?.len() == 0 {
        return Err(damaged("is empty"));
    }
    let mut connection = connect(&path, OpenFlags::SQLITE_OPEN_READ_WRITE)?;
    if connection.pragma_query_value(None, "application_id", |row| row.get::<_, i32>(0))? != APPLICATION_ID {
        return Err(damaged("is not a Headgate database"));
    }
    let found: u32 = connection.pragma_query_value(None, "user_version", |row| row.get(0))?;
    let supported = MIGRATIONS.len() as u32;
    if found > supported {
        return Err(StoreError::NewerRelease { found, supported });
    }
    // A short log keeps each checkpoint, which the next write waits for, short as well.
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;
         PRAGMA wal_autocheckpoint = 200; PRAGMA journal_size_limit = 2097152",
    )?;
    migrate(&mut connection, found)?;
    Ok(connection)
}

pub fn open_for_reading(path: &Path) -> Result<Connection, StoreError> {
    connect(path, OpenFlags::SQLITE_OPEN_READ_ONLY)
}

fn connect(path: &Path, access: OpenFlags) -> Result<Connection, StoreError> {
    // SQLite reads a relative path that starts with `file:` as a URI.
    let connection =
        Connection::open_with_flags(Path::new(".").join(path), access | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    // Leaves the log's files in place, without which a read-only disk could not be read.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    connection.set_prepared_statement_cache_capacity(64);
    connection.execute_batch("PRAGMA temp_store = MEMORY; PRAGMA cache_size = -512")?;
    Ok(connection)
}

fn migrate(connection: &mut Connection, from: u32) -> Result<(), StoreError> {
    for (version, sql) in (1u32..).zip(MIGRATIONS).skip(from as usize) {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute_batch(sql)?;
        transaction.pragma_update(None, "user_version", version)?;
        transaction.commit()?;
    }
    Ok(())
}

//! Making, opening and migrating the database file.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use headgate_site::Site;
use rusqlite::config::DbConfig;
use rusqlite::{Connection, MAIN_DB, OpenFlags, TransactionBehavior, ffi};

use super::{Folder, StoreError, site};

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
    let [_, log, _] = files(folder);
    if log.metadata().is_ok_and(|log| log.len() > 0) {
        return Err(StoreError::Damaged(format!("{} is there without its database", log.display())));
    }
    folder.replace(&path, |_, draft| {
        let mut connection = open_draft(draft)?;
        migrate(&mut connection)?;
        site::save(&connection, &Site::default())?;
        Ok(connection.execute_batch("PRAGMA journal_mode = WAL")?)
    })
}

/// The database, its log and the log's index.
pub fn files(folder: &Folder) -> [PathBuf; 3] {
    ["db", "db-wal", "db-shm"].map(|extension| folder.database().with_extension(extension))
}

/// For a file that nobody uses yet, and that is synced as a whole afterwards.
pub fn open_draft(path: &Path) -> Result<Connection, StoreError> {
    let connection = connect(path, "mode=rw")?;
    connection.execute_batch("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF")?;
    connection.pragma_update(None, "application_id", APPLICATION_ID)?;
    Ok(connection)
}

pub fn open_for_writing(folder: &Folder) -> Result<Connection, StoreError> {
    let mut connection = open_ours(&existing(folder)?, "mode=rw")?;
    // A short log keeps each checkpoint, which the next write waits for, short as well.
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;
         PRAGMA wal_autocheckpoint = 200; PRAGMA journal_size_limit = 2097152",
    )?;
    // On a read-only disk SQLite opens for reading without a word, and stays so when the disk is mended.
    if connection.is_readonly(MAIN_DB)? {
        let cause = Some("the disk is read-only".to_owned());
        return Err(rusqlite::Error::SqliteFailure(ffi::Error::new(ffi::SQLITE_READONLY), cause).into());
    }
    // The same goes for the log's index.
    connection.execute_batch("BEGIN IMMEDIATE; ROLLBACK")?;
    migrate(&mut connection)?;
    Ok(connection)
}

pub fn open_for_reading(path: &Path) -> Result<Connection, StoreError> {
    match open_ours(path, "mode=ro") {
        // With no room on the disk for the log's index, this builds one in memory.
        Err(error) if error.is_disk_fault() => open_ours(path, "mode=ro&readonly_shm=1").or(Err(error)),
        opened => opened,
    }
}

pub fn existing(folder: &Folder) -> Result<PathBuf, StoreError> {
    let path = folder.database();
    path.metadata().map_err(|error| folder.cannot_open(&path, error))?;
    Ok(path)
}

fn open_ours(path: &Path, options: &str) -> Result<Connection, StoreError> {
    let damaged = |what| StoreError::Damaged(format!("{} {what}", path.display()));
    // SQLite would take an empty file for a new database, and delete the log beside it.
    if path.metadata().map_err(StoreError::file("open", path))?.len() == 0 {
        return Err(damaged("is empty"));
    }
    let connection = connect(path, options)?;
    if connection.pragma_query_value(None, "application_id", |row| row.get::<_, i32>(0))? != APPLICATION_ID {
        return Err(damaged("is not a Headgate database"));
    }
    let (found, supported) = (version(&connection)?, MIGRATIONS.len() as u32);
    if found > supported {
        return Err(StoreError::NewerRelease { found, supported });
    }
    Ok(connection)
}

/// With every byte escaped, so that no part of a path is read as an option.
pub fn uri(path: &Path, options: &str) -> String {
    let path: String = path.as_os_str().as_bytes().iter().map(|byte| format!("%{byte:02x}")).collect();
    format!("file:{path}?{options}")
}

fn connect(path: &Path, options: &str) -> Result<Connection, StoreError> {
    let flags =
        OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_URI | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let connection = Connection::open_with_flags(uri(&Path::new(".").join(path), options), flags).map_err(
        // This message would end in the escaped path.
        |error| match error {
            rusqlite::Error::SqliteFailure(code, _) => {
                rusqlite::Error::SqliteFailure(code, Some(format!("cannot open {}", path.display())))
            }
            other => other,
        },
    )?;
    // Leaves the log's files in place, without which a read-only disk could not be read.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
    connection.set_prepared_statement_cache_capacity(64);
    connection.execute_batch("PRAGMA temp_store = MEMORY; PRAGMA cache_size = -512")?;
    Ok(connection)
}

pub fn version(connection: &Connection) -> Result<u32, StoreError> {
    Ok(connection.pragma_query_value(None, "user_version", |row| row.get(0))?)
}

pub fn is_current(connection: &Connection) -> Result<bool, StoreError> {
    Ok(version(connection)? == MIGRATIONS.len() as u32)
}

pub fn migrate(connection: &mut Connection) -> Result<(), StoreError> {
    migrate_to(connection, u32::MAX)
}

pub fn migrate_to(connection: &mut Connection, last: u32) -> Result<(), StoreError> {
    for (version, sql) in (1..=last).zip(MIGRATIONS).skip(version(connection)? as usize) {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute_batch(sql)?;
        transaction.pragma_update(None, "user_version", version)?;
        transaction.commit()?;
    }
    Ok(())
}

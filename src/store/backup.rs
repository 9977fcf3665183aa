//! A copy of the database in one file. It is made by the caller's process, from one snapshot, so the
//! daemon neither waits for it nor needs to be able to write there.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::path::Path;

use rusqlite::Connection;

use super::inspection::verify;
use super::{Folder, StoreError, database, salvage};

pub fn make(folder: &Folder, to: &Path) -> Result<(), StoreError> {
    publish(folder, to, copy)
}

/// Like [`make`], but goes on past damage to history and logs. Returns the tables that lost rows.
pub fn salvage(folder: &Folder, to: &Path) -> Result<Vec<String>, StoreError> {
    publish(folder, to, salvage::copy)
}

/// `to` is an empty file.
pub(super) fn copy(source: &Connection, to: &Path) -> Result<(), StoreError> {
    source.execute("VACUUM INTO ?", [database::uri(to, "mode=rw")])?;
    Ok(())
}

/// The backup takes its name only once it is synced and verified.
fn publish<T>(
    folder: &Folder,
    to: &Path,
    fill: impl FnOnce(&Connection, &Path) -> Result<T, StoreError>,
) -> Result<T, StoreError> {
    let cannot = |error: io::Error| match error.kind() {
        ErrorKind::AlreadyExists => StoreError::Exists(to.to_owned()),
        _ => StoreError::file("write", to)(error),
    };
    if to.symlink_metadata().is_ok() {
        return Err(StoreError::Exists(to.to_owned()));
    }
    let source = database::open_for_reading(&database::existing(folder)?)?;
    let path = std::path::absolute(to).map_err(cannot)?;
    let directory = path.parent().unwrap_or(&path);
    // A temporary file has mode 0600.
    let draft =
        tempfile::Builder::new().prefix(".headgate-unfinished-").tempfile_in(directory).map_err(cannot)?;
    let value = fill(&source, draft.path()).map_err(|error| match error {
        fault if fault.is_disk_fault() => cannot(io::Error::other(fault)),
        other => other,
    })?;
    draft.as_file().sync_all().map_err(cannot)?;
    // So that what is verified comes from the disk.
    rustix::fs::fadvise(draft.as_file(), 0, None, rustix::fs::Advice::DontNeed).ok();
    verify(&database::open_for_reading(draft.path())?)?;
    draft.persist_noclobber(&path).map_err(|refused| cannot(refused.error))?;
    File::open(directory).and_then(|directory| directory.sync_all()).map_err(cannot)?;
    Ok(value)
}

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::ErrorCode;

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{} holds no Headgate data; run `headgate init` or `headgate restore FILE`, or name the folder with --data", .0.display())]
    NotInitialised(PathBuf),
    #[error("{} already holds Headgate data", .0.display())]
    AlreadyInitialised(PathBuf),
    #[error("another Headgate process is using {}", .0.display())]
    Locked(PathBuf),
    #[error("the database is from a newer Headgate (format {found}; this one reads up to {supported})")]
    NewerRelease { found: u32, supported: u32 },
    #[error(
        "stored data is damaged, and was left as it is: {0}. `headgate restore FILE` puts a backup in its \
         place; with none, `headgate backup --salvage FILE` makes one of what can still be read"
    )]
    Damaged(String),
    #[error("{} is not a sound backup: {why}", path.display())]
    BadBackup { path: PathBuf, why: String },
    #[error("{} already exists, and a backup replaces nothing", .0.display())]
    Exists(PathBuf),
    #[error("the disk does not answer")]
    Stalled,
    #[error("the disk is not keeping up: too many writes are waiting")]
    Backlog,
    #[error("a disk fault undid the transaction")]
    RolledBack,
    #[error("the database is closed")]
    Closed,
    #[error("cannot {action} {}: {cause}", path.display())]
    File { action: &'static str, path: PathBuf, cause: Arc<io::Error> },
    #[error("database error: {0}")]
    Database(Arc<rusqlite::Error>),
}

impl StoreError {
    /// Whether the disk would not do it, whatever the data. Such a fault can pass.
    pub(super) fn is_disk_fault(&self) -> bool {
        use ErrorCode::{CannotOpen, DatabaseBusy, DiskFull, ReadOnly, SystemIoFailure};
        match self {
            Self::Database(error) => matches!(
                error.sqlite_error_code(),
                Some(DiskFull | ReadOnly | SystemIoFailure | CannotOpen | DatabaseBusy)
            ),
            other => matches!(other, Self::RolledBack),
        }
    }

    pub(super) fn file(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::File { action, path: path.to_owned(), cause: Arc::new(cause) }
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        let unreadable = matches!(error, rusqlite::Error::FromSqlConversionFailure(..))
            || matches!(
                error.sqlite_error_code(),
                Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase)
            );
        if unreadable { Self::Damaged(error.to_string()) } else { Self::Database(Arc::new(error)) }
    }
}

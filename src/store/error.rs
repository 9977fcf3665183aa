use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rusqlite::ErrorCode;

#[derive(Clone, Debug, thiserror::Error)]
pub enum StoreError {
    #[error("{} holds no Headgate data; run `headgate init`, or name the folder with --data", .0.display())]
    NotInitialised(PathBuf),
    #[error("{} already holds Headgate data", .0.display())]
    AlreadyInitialised(PathBuf),
    #[error("another Headgate process is using {}", .0.display())]
    Locked(PathBuf),
    #[error("the database is from a newer Headgate (format {found}; this one reads up to {supported})")]
    NewerRelease { found: u32, supported: u32 },
    #[error("stored data is damaged, and was left as it is: {0}")]
    Damaged(String),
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

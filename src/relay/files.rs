//! The small JSON files of both ends. Commands write them, and a running process notices.

use std::io::ErrorKind;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use headgate_store::Folder;
use serde::Serialize;
use serde::de::DeserializeOwned;

pub const LOOK_EVERY: Duration = Duration::from_secs(1);

pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        read => serde_json::from_slice(&read.with_context(|| format!("cannot read {}", path.display()))?)
            // The parser's own message may quote a secret.
            .map_err(|error| anyhow!("{} is damaged at line {}", path.display(), error.line())),
    }
}

pub fn save(folder: &Folder, name: &str, value: &impl Serialize) -> Result<()> {
    Ok(folder.write_durably(&folder.path().join(name), &serde_json::to_vec_pretty(value)?)?)
}

/// Runs work that waits for the disk.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await?
}

/// Differs once one of the files has been written, replaced, removed, or given another owner or mode.
#[derive(Default, PartialEq)]
pub struct Stamp(Vec<Option<(u64, u64, i64, i64)>>);

impl Stamp {
    pub async fn of(paths: &[PathBuf]) -> Self {
        let paths = paths.to_vec();
        let one = |path: &PathBuf| {
            path.metadata().ok().map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()))
        };
        Self(off_thread(move || Ok(paths.iter().map(one).collect())).await.unwrap_or_default())
    }

    pub async fn outdated(&self, paths: &[PathBuf]) {
        while Self::of(paths).await == *self {
            tokio::time::sleep(LOOK_EVERY).await;
        }
    }
}

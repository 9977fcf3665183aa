//! Who has the data folder: a daemon that answers, or this process.

use std::io::ErrorKind;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use headgate_serve::admin::Client;
use headgate_store::{Folder, FolderLock, StoreError};

/// Longer than any call takes, even one that waits out a pump's lag on a failing disk.
const ANSWER_WITHIN: Duration = Duration::from_secs(120);
/// The folder's lock may be with a daemon that is starting, or with another command.
const LOCK_WITHIN: Duration = Duration::from_secs(10);

pub enum Holder {
    Daemon(Client),
    Us(FolderLock),
}

impl Holder {
    /// How often one who waits for the lock tries it.
    pub const TRY_EVERY: Duration = Duration::from_millis(20);

    pub fn of(folder: &Folder) -> Result<Self> {
        Self::within(folder, LOCK_WITHIN)
    }

    /// Fails with [`StoreError::Locked`] if another process has the folder for that long, and does not answer.
    pub fn within(folder: &Folder, patience: Duration) -> Result<Self> {
        let started = Instant::now();
        loop {
            match Client::connect(folder) {
                Ok(client) => {
                    client.set_timeout(ANSWER_WITHIN)?;
                    return Ok(Self::Daemon(client));
                }
                Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::ConnectionRefused) => {}
                Err(error) => {
                    return Err(error).context(format!("cannot reach {}", folder.admin_socket().display()));
                }
            }
            match folder.lock() {
                Err(StoreError::Locked(_)) if started.elapsed() < patience => {
                    std::thread::sleep(Self::TRY_EVERY)
                }
                lock => return Ok(Self::Us(lock?)),
            }
        }
    }
}

/// Waits for a command to finish with the folder, but not for another daemon.
pub(super) fn lock_for_daemon(folder: &Folder) -> Result<FolderLock> {
    match folder.lock() {
        Err(locked @ StoreError::Locked(_)) => match Holder::of(folder)? {
            Holder::Us(lock) => Ok(lock),
            Holder::Daemon(_) => Err(locked.into()),
        },
        lock => Ok(lock?),
    }
}

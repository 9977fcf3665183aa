//! The data folder: where its files are, who owns them, and how one is replaced safely.

use std::fs::{self, DirBuilder, File, Permissions, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt, lchown};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use headgate_site::Site;
use parking_lot::Mutex;

use super::{StoreError, restore};

/// The group may enter, to reach the MCP socket, and can read none of the files.
const FOLDER_MODE: u32 = 0o750;
const FILE_MODE: u32 = 0o600;

#[derive(Clone, Debug)]
pub struct Folder(Arc<Path>);

/// Sole use of a folder, until this is dropped or the process ends.
#[derive(Debug)]
pub struct FolderLock(File);

impl Folder {
    /// Names a folder without touching the disk.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self(path.as_ref().into())
    }

    /// Makes the folder if it is missing. One that exists keeps its mode.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, StoreError> {
        let folder = Self::new(path);
        if !folder.path().is_dir() {
            folder.make_directory().map_err(StoreError::file("create", folder.path()))?;
        }
        Ok(folder)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn database(&self) -> PathBuf {
        self.0.join("headgate.db")
    }

    pub fn admin_socket(&self) -> PathBuf {
        self.0.join("admin.sock")
    }

    pub fn mcp_socket(&self) -> PathBuf {
        self.0.join("mcp.sock")
    }

    pub fn last_good(&self) -> PathBuf {
        self.0.join("last-good.json")
    }

    /// Fails with [`StoreError::Locked`] if another process has the folder. Finishes a restore that
    /// was cut short.
    pub fn lock(&self) -> Result<FolderLock, StoreError> {
        let path = self.0.join("lock");
        // Opened for reading, so that a read-only disk does not keep control from starting.
        let file = match self.create_file(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => File::open(&path),
            created => created,
        };
        let file = file.map_err(|error| self.cannot_open(&path, error))?;
        match file.try_lock() {
            Ok(()) => restore::finish(self).map(|()| FolderLock(file)),
            Err(TryLockError::WouldBlock) => Err(StoreError::Locked(self.path().to_owned())),
            Err(TryLockError::Error(error)) => Err(StoreError::file("lock", &path)(error)),
        }
    }

    /// Replaces a file in the folder, so that a power cut leaves either the old one or the new one.
    /// Blocks on the disk. The caller's process holds the folder's lock.
    pub fn write_durably(&self, path: &Path, bytes: &[u8]) -> Result<(), StoreError> {
        self.replace(path, |mut file, draft| file.write_all(bytes).map_err(StoreError::file("write", draft)))
    }

    /// Keeps the wiring where `safe-off` finds it with no database.
    pub fn save_last_good(&self, site: &Site) -> Result<(), StoreError> {
        self.save_wiring(&self.last_good(), site)
    }

    pub(super) fn save_wiring(&self, path: &Path, site: &Site) -> Result<(), StoreError> {
        let json = serde_json::to_vec(site).map_err(|error| StoreError::file("write", path)(error.into()))?;
        // Saved at every start, and mostly the same: spare the card.
        if fs::read(path).is_ok_and(|saved| saved == json) {
            return Ok(());
        }
        self.write_durably(path, &json)
    }

    pub fn load_last_good(&self) -> Result<Site, StoreError> {
        let path = self.last_good();
        let json = fs::read(&path).map_err(StoreError::file("read", &path))?;
        serde_json::from_slice(&json)
            .map_err(|error| StoreError::Damaged(format!("{}: {error}", path.display())))
    }

    /// Gives what root made to the folder's owner, who would otherwise be locked out of it.
    pub fn hand_over(&self, path: &Path) -> io::Result<()> {
        if !rustix::process::geteuid().is_root() {
            return Ok(());
        }
        let folder = fs::metadata(self.path())?;
        lchown(path, Some(folder.uid()), Some(folder.gid()))
    }

    /// Has `fill` write a draft, which is then synced and renamed to `path`.
    pub(super) fn replace(
        &self,
        path: &Path,
        fill: impl FnOnce(&File, &Path) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        // A draft's name is fixed, so that crashes cannot pile them up; threads therefore take turns.
        static DRAFTING: Mutex<()> = Mutex::new(());
        let _turn = DRAFTING.lock();
        let draft = path.with_added_extension("new");
        fs::remove_file(&draft).ok();
        let file = self.create_file(&draft).map_err(StoreError::file("write", path))?;
        let publish = || {
            file.sync_all()?;
            fs::rename(&draft, path)?;
            File::open(self.path())?.sync_all()
        };
        let outcome = fill(&file, &draft).and_then(|()| publish().map_err(StoreError::file("write", path)));
        if outcome.is_err() {
            fs::remove_file(&draft).ok();
        }
        outcome
    }

    pub(super) fn cannot_open(&self, path: &Path, error: io::Error) -> StoreError {
        match error.kind() {
            ErrorKind::NotFound => StoreError::NotInitialised(self.path().to_owned()),
            _ => StoreError::file("open", path)(error),
        }
    }

    fn make_directory(&self) -> io::Result<()> {
        let path = std::path::absolute(self.path())?;
        let parent = path.parent().unwrap_or(&path);
        fs::create_dir_all(parent)?;
        DirBuilder::new().mode(FOLDER_MODE).create(&path)?;
        // A strict umask would shut the group out.
        fs::set_permissions(&path, Permissions::from_mode(FOLDER_MODE))?;
        File::open(parent)?.sync_all()
    }

    pub(super) fn create_directory(&self, path: &Path) -> io::Result<()> {
        DirBuilder::new().mode(0o700).create(path)?;
        self.hand_over(path)
    }

    pub(super) fn create_file(&self, path: &Path) -> io::Result<File> {
        let file = File::options().write(true).create_new(true).mode(FILE_MODE).open(path)?;
        self.hand_over(path)?;
        Ok(file)
    }
}

impl Drop for FolderLock {
    /// Closing alone is not enough while a child between fork and exec shares the file.
    fn drop(&mut self) {
        self.0.unlock().ok();
    }
}

//! The room on the folder's disk.

use super::{Folder, StoreError};

/// Left to the system, whatever history would like. A small disk keeps a tenth instead.
const RESERVE: u64 = 500_000_000;

/// In bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Space {
    pub free: u64,
    pub total: u64,
}

impl Space {
    pub fn of(folder: &Folder) -> Result<Self, StoreError> {
        let disk = rustix::fs::statvfs(folder.path())
            .map_err(|error| StoreError::file("measure the disk of", folder.path())(error.into()))?;
        let bytes = |blocks: u64| blocks.saturating_mul(disk.f_frsize);
        Ok(Self { free: bytes(disk.f_bavail), total: bytes(disk.f_blocks) })
    }

    /// What is free beyond the reserve. At zero, history stops growing.
    pub fn spare(self) -> u64 {
        self.free.saturating_sub(RESERVE.min(self.total / 10))
    }
}

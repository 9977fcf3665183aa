//! A file system of the soak's own, on a loop device, on which every write can be made to hang.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use anyhow::Result;

use super::schedule::{Period, Schedule, seconds};
use crate::daemon::output;

const BYTES: u64 = 2 << 30;
/// Waits for the end of its input, which comes however the soak ends. `fsfreeze` acts on whatever
/// file system holds its argument, so it is given only a folder that exists inside ours.
const JANITOR: &str = r#"trap '' INT TERM HUP; read _; fsfreeze -u "$0/own" 2>/dev/null; umount -l "$0""#;

pub struct Disk {
    own: PathBuf,
    janitor: Child,
}

impl Disk {
    pub fn mount(folder: &Path) -> Result<Self> {
        let (image, mount) = (folder.join("disk.img"), folder.join("disk"));
        File::create(&image)?.set_len(BYTES)?;
        std::fs::create_dir(&mount)?;
        output(Command::new("mkfs.ext4").arg("-q").arg(&image))?;
        output(Command::new("mount").args(["-o", "loop"]).arg(&image).arg(&mount))?;
        let janitor = Command::new("sh").args(["-c", JANITOR]).arg(&mount).stdin(Stdio::piped()).spawn()?;
        let disk = Self { own: mount.join("own"), janitor };
        std::fs::create_dir(&disk.own)?;
        Ok(disk)
    }

    pub fn path(&self) -> &Path {
        &self.own
    }

    /// Each stall outlasts the 5 s that a call waits for its commit, and the 30 s before the alarm.
    pub fn stall(&self, schedule: &Schedule) -> Result<Vec<Period>> {
        let fsfreeze = |action| output(Command::new("fsfreeze").arg(action).arg(&self.own));
        schedule.repeat(1001, 60..240, |random| {
            fsfreeze("--freeze")?;
            schedule.wait(seconds(random, 40..100));
            fsfreeze("--unfreeze").map(drop)
        })
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        // Waiting closes its input.
        self.janitor.wait().ok();
    }
}

//! A backup for the console to send. `headgate backup` needs no room on the site's own disk; this does.

use std::path::PathBuf;

use headgate_site::Name;
use headgate_store::{Folder, Space, backup};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::account_spec;
use crate::{Change, Class, Context, Failure, Preview, Spec, Tool, WriteTool};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct PrepareBackup {}

#[derive(Debug, Serialize, Deserialize)]
pub struct BackupPrepared {
    /// It stays until the caller, or the next backup, removes it.
    pub path: PathBuf,
}

impl Tool for PrepareBackup {
    /// A record, so that it is audited durably and holds up no order.
    const SPEC: Spec = account_spec(
        "prepare_backup",
        "Prepare a backup",
        Class::Record,
        "Writes a verified backup into the data folder, to be downloaded.",
    );
    type Output = BackupPrepared;
}

impl WriteTool for PrepareBackup {
    type Change = Self;

    fn propose(self, _: &Context) -> Result<Self, Failure> {
        Ok(self)
    }
}

impl Change for PrepareBackup {
    type Output = BackupPrepared;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        Ok(Preview::of("Write a backup into the data folder."))
    }

    async fn apply(self, context: &Context, _: &Name) -> Result<BackupPrepared, Failure> {
        static ONE_AT_A_TIME: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
        let _turn = ONE_AT_A_TIME.lock().await;
        context.store.flush().await.ok();
        context.off_thread(|context| prepare(&context.folder)).await
    }
}

fn prepare(folder: &Folder) -> Result<BackupPrepared, Failure> {
    let downloads = folder.path().join("downloads");
    std::fs::remove_dir_all(&downloads).ok();
    let size = folder.database().metadata().map_err(Failure::failed)?.len();
    if Space::of(folder)?.spare() < size {
        return Err(Failure::failed(format!(
            "The disk has no room for a copy of {} MB. Run `headgate backup FILE` with a file on another disk.",
            size.div_ceil(1_000_000)
        )));
    }
    std::fs::create_dir(&downloads).map_err(Failure::failed)?;
    let path = downloads.join(format!("{}.db", Uuid::new_v4()));
    backup::make(folder, &path)?;
    Ok(BackupPrepared { path })
}

//! Backup and restore. Both work on the files themselves, with this process's rights.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use headgate_engine::Engine;
use headgate_store::restore::{Backup, Staged};
use headgate_store::{Folder, Store, backup};

use super::print;
use super::session::Holder;

pub fn backup(folder: &Folder, file: &Path, salvage: bool) -> Result<()> {
    if salvage {
        let incomplete = backup::salvage(folder, file)?;
        print::warnings(
            incomplete.iter().map(|table| format!("rows of the table {table} could not be read")),
        );
    } else {
        backup::make(folder, file)?;
    }
    let made = file.metadata()?;
    let is_open = made.mode() & 0o077 != 0;
    print::warnings(is_open.then_some("that disk lets other users read the backup, which holds passwords"));
    print::line(format!("Backed up to {} ({:.1} MB), and verified.", file.display(), made.len() as f64 / 1e6))
}

pub fn restore(folder: &Folder, file: &Path, force: bool) -> Result<()> {
    let backup = Backup::check(file)?;
    Folder::create(folder.path())?;
    let Holder::Us(lock) = Holder::of(folder)? else {
        bail!("Headgate is running. Stop it first, with `systemctl stop headgate` on an appliance");
    };
    let staged = backup.stage(folder)?;
    close_old_wiring(folder, &staged, force)?;

    let mut lines = vec![format!("Restored {} from {}.", staged.site.name, file.display())];
    let (voided, revoked) = (staged.voided_requests, staged.revoked_keys);
    let kept = staged.commit()?;
    // Makes the log's files, without which a read-only disk could not be read.
    Store::open(folder)?;
    drop(lock);
    lines.extend(kept.map(|kept| format!("The database that it replaced is kept in {}.", kept.display())));
    lines.extend((voided > 0).then(|| format!("Waiting requests, now void: {voided}.")));
    lines.extend(revoked.filter(|count| *count > 0).map(|count| format!("Keys that stay revoked: {count}.")));
    lines.push("Water is stopped. Start Headgate, check the site, then run `headgate resume`.".to_owned());
    print::warnings(
        revoked
            .is_none()
            .then_some("a key that was revoked since the backup works again, as does any other right taken away since; see `headgate key list` and `headgate user list`"),
    );
    lines.iter().try_for_each(print::line)
}

/// An output that does not confirm is closed at the next start, unless the backup wires it otherwise.
fn close_old_wiring(folder: &Folder, staged: &Staged, force: bool) -> Result<()> {
    let Some(old) = staged.old_site.clone().or_else(|| folder.load_last_good().ok()) else {
        let had_a_site = folder.database().exists() || folder.last_good().exists();
        print::warnings(had_a_site.then_some("the old wiring cannot be read; check that nothing is running"));
        return Ok(());
    };
    let unconfirmed = super::runtime()?.block_on(Engine::safe_off(old.clone()))?;
    print::warnings(&unconfirmed);
    let disturbed = old.disturbed_by(&staged.site);
    let names = disturbed.iter().map(|id| old.output_name(*id));
    let abandoned: Vec<_> =
        names.filter(|name| unconfirmed.iter().any(|output| output.name.as_str() == *name)).collect();
    ensure!(
        force || abandoned.is_empty(),
        "nothing was restored, because the backup's wiring could not switch off {}. Make sure of that by hand, \
         then add --force",
        abandoned.join(", ")
    );
    Ok(())
}

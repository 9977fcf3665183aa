//! Puts a backup in the database's place.
//!
//! The database and its log cannot be swapped in one rename. So all is made ready in `restoring/`, and
//! the restore counts from the moment that `restoring/new.db` has its name. The renames that are left
//! are done by whoever next locks the folder, which is the restore itself unless it was killed.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use headgate_control::{Entry, Happening, Memory, Stop, StopScope};
use headgate_site::{Name, Site};
use jiff::Timestamp;
use rusqlite::Connection;

use super::inspection::verify;
use super::restore_access::revive_no_right;
use super::{Folder, StoreError, backup, database, history, journal, memory, requests, site};

const STAGE: &str = "restoring";
const DRAFT: &str = "draft.db";
const NEW_DATABASE: &str = "new.db";
const NEW_WIRING: &str = "new.json";

/// A backup that has been checked.
pub struct Backup(Connection);

/// A restore that is ready, and has changed nothing yet.
pub struct Staged {
    stage: Stage,
    pub site: Site,
    /// The site that is being replaced, if its database can still tell.
    pub old_site: Option<Site>,
    pub voided_requests: usize,
    /// Of the backup's keys, how many were revoked since. `None` if no database can tell what rights were taken away.
    pub revoked_keys: Option<usize>,
}

/// Tidies up when dropped.
struct Stage(Folder);

impl Backup {
    pub fn check(path: &Path) -> Result<Self, StoreError> {
        let checked =
            database::open_for_reading(path).and_then(|backup| verify(&backup).map(|()| Self(backup)));
        checked.map_err(|error| match error {
            StoreError::Damaged(why) => StoreError::BadBackup { path: path.to_owned(), why },
            other => other,
        })
    }

    /// The caller holds the folder's lock.
    pub fn stage(self, folder: &Folder) -> Result<Staged, StoreError> {
        let stage = Stage(folder.clone());
        let directory = stage.directory();
        let draft = directory.join(DRAFT);
        let made = folder.create_directory(&directory).and_then(|()| folder.create_file(&draft).map(drop));
        made.map_err(StoreError::file("write", &draft))?;
        backup::copy(&self.0, &draft)?;

        let old = database::open_for_reading(&folder.database()).ok();
        let old = old.as_ref();
        let mut new = database::open_draft(&draft)?;
        database::migrate(&mut new)?;
        history::recount(&new)?;
        let staged = Staged {
            site: site::load(&new)?,
            old_site: old.and_then(|old| site::load(old).ok()),
            voided_requests: requests::void_pending(&new)?,
            revoked_keys: revive_no_right(&new, old)?,
            stage,
        };
        // What waited when the backup was made is old news.
        new.execute_batch("DELETE FROM outbox")?;
        replay_no_reservation(&new, old)?;
        stop_water(&new, old)?;
        new.execute_batch("PRAGMA journal_mode = WAL")?;
        folder.save_wiring(&directory.join(NEW_WIRING), &staged.site)?;
        Ok(staged)
    }
}

/// Every time up to now counts as spent, and so does what the replaced database knows to have fired or ended.
fn replay_no_reservation(new: &Connection, old: Option<&Connection>) -> Result<(), StoreError> {
    let now = Timestamp::now().as_microsecond();
    new.execute("UPDATE jobs SET spent_us = max(spent_us, ?) WHERE is_watched", [now])?;
    let known = |old: &Connection| -> rusqlite::Result<Vec<(String, i64, String)>> {
        old.prepare("SELECT id, spent_us, state FROM jobs")?.query_map([], |row| row.try_into())?.collect()
    };
    for job in old.and_then(|old| known(old).ok()).unwrap_or_default() {
        new.execute(
            "UPDATE jobs SET spent_us = max(spent_us, ?2), state = iif(?3 = 'PENDING', state, ?3)
             WHERE id = ?1 AND is_watched",
            job,
        )?;
    }
    Ok(())
}

fn stop_water(new: &Connection, old: Option<&Connection>) -> Result<(), StoreError> {
    let stop = Stop { scope: StopScope::Water, by: Name::literal("a restore"), since: Timestamp::now() };
    let earlier: Vec<_> = old.into_iter().chain([new]).filter_map(|each| memory::load(each).ok()).collect();
    journal::append(new, &Entry { at: stop.since, what: Happening::Stopped(stop.clone()) })?;
    memory::save(new, &Memory::halted(stop, None, &earlier))
}

impl Staged {
    /// Returns where the replaced database is kept, if there was one.
    pub fn commit(self) -> Result<Option<PathBuf>, StoreError> {
        let folder = &self.stage.0;
        let done = self.stage.decide().and_then(|()| swap(folder)).and_then(|()| tidy(folder));
        done.map_err(StoreError::file("restore into", folder.path()))
    }
}

impl Stage {
    fn directory(&self) -> PathBuf {
        self.0.path().join(STAGE)
    }

    fn decide(&self) -> io::Result<()> {
        let directory = self.directory();
        sync(&directory.join(DRAFT))?;
        fs::rename(directory.join(DRAFT), directory.join(NEW_DATABASE))?;
        sync(&directory)?;
        sync(self.0.path())
    }
}

impl Drop for Stage {
    fn drop(&mut self) {
        finish(&self.0).ok();
    }
}

/// Completes a restore that was decided, and clears away one that was not.
pub(super) fn finish(folder: &Folder) -> Result<(), StoreError> {
    if folder.path().join(STAGE).exists() {
        swap(folder).map_err(StoreError::file("finish the restore into", folder.path()))?;
        // What is left over harms nothing, and must not keep control from starting on a read-only disk.
        tidy(folder).ok();
    }
    Ok(())
}

/// Can be cut short anywhere, and run again.
fn swap(folder: &Folder) -> io::Result<()> {
    let stage = folder.path().join(STAGE);
    if !stage.join(NEW_DATABASE).try_exists()? {
        return Ok(());
    }
    let moves = database::files(folder).into_iter().zip(database::files(&Folder::new(&stage)));
    for (from, to) in moves.chain([(stage.join(NEW_WIRING), folder.last_good())]) {
        match fs::rename(from, to) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            renamed => renamed?,
        }
    }
    // The old log must be gone for good before there is a database to replay it into.
    sync(&stage)?;
    sync(folder.path())?;
    fs::rename(stage.join(NEW_DATABASE), folder.database())?;
    sync(folder.path())?;
    sync(&stage)
}

fn tidy(folder: &Folder) -> io::Result<Option<PathBuf>> {
    let stage = folder.path().join(STAGE);
    if !database::files(&Folder::new(&stage)).iter().any(|file| file.exists()) {
        return fs::remove_dir_all(&stage).map(|()| None);
    }
    // Numbered, because the clock may be wrong.
    let mut names = (1..u32::MAX).map(|number| folder.path().join(format!("replaced-{number}")));
    let kept = names.find(|name| !name.exists()).ok_or(ErrorKind::AlreadyExists)?;
    fs::rename(&stage, &kept)?;
    sync(folder.path()).map(|()| Some(kept))
}

fn sync(path: &Path) -> io::Result<()> {
    File::open(path)?.sync_all()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Store;
    use crate::testing::fresh;

    fn rename_site(store: &Store, name: &'static str) {
        let named = Site { name: Name::literal(name), ..Site::default() };
        store.write(move |db| site::save(db, &named)).wait().unwrap();
    }

    fn name_in(folder: &Folder) -> String {
        Store::open(folder).unwrap().read_blocking(site::load).unwrap().name.to_string()
    }

    #[test]
    fn a_restore_that_is_cut_short_at_any_step_is_undone_or_finished() {
        let (directory, live, store) = fresh();
        let file = directory.path().join("backup");
        rename_site(&store, "Backed up");
        backup::make(&live, &file).unwrap();
        rename_site(&store, "Only in the log");

        for steps in 0..=6 {
            let folder = Folder::create(directory.path().join(steps.to_string())).unwrap();
            for (from, to) in database::files(&live).iter().zip(database::files(&folder)) {
                fs::copy(from, to).unwrap();
            }
            std::mem::forget(Backup::check(&file).unwrap().stage(&folder).unwrap());
            let stage = folder.path().join(STAGE);
            let mut moves = vec![(stage.join(DRAFT), stage.join(NEW_DATABASE))];
            moves.extend(database::files(&folder).into_iter().zip(database::files(&Folder::new(&stage))));
            moves.push((stage.join(NEW_WIRING), folder.last_good()));
            moves.push((stage.join(NEW_DATABASE), folder.database()));
            moves[..steps].iter().for_each(|(from, to)| fs::rename(from, to).unwrap());

            let _lock = folder.lock().unwrap();
            assert!(!stage.exists());
            if steps == 0 {
                assert_eq!(name_in(&folder), "Only in the log");
            } else {
                assert_eq!(name_in(&folder), "Backed up");
                assert_eq!(folder.load_last_good().unwrap().name.as_str(), "Backed up");
                assert_eq!(name_in(&Folder::new(folder.path().join("replaced-1"))), "Only in the log");
            }
        }
    }
}

//! What tests that need a database share.

use std::sync::mpsc;

use tempfile::TempDir;

use super::{Folder, Store};

/// A new store, in a folder that lasts as long as the first value.
pub fn fresh() -> (TempDir, Folder, Store) {
    let directory = TempDir::new().unwrap();
    let folder = Folder::create(directory.path().join("data")).unwrap();
    let store = Store::create(&folder).unwrap();
    (directory, folder, store)
}

/// Holds the writer up, as a stalled disk would, until the value is dropped.
pub fn stall(store: &Store) -> impl Sized + use<> {
    let (release, released) = mpsc::channel::<()>();
    let (start, started) = mpsc::channel();
    store.write(move |_| {
        start.send(()).unwrap();
        released.recv().ok();
        Ok(())
    });
    started.recv().unwrap();
    release
}

pub fn execute(store: &Store, sql: &'static str) {
    store.write(move |transaction| Ok(transaction.execute_batch(sql)?)).wait().unwrap();
}

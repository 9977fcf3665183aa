//! What tests that need a database share.

#![allow(clippy::unwrap_used, reason = "only tests call this")]

use std::sync::mpsc;
use std::time::{Duration, Instant};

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

pub fn count(store: &Store, table: &str) -> i64 {
    let sql = format!("SELECT count(*) FROM {table}");
    store.read_blocking(|connection| Ok(connection.query_one(&sql, [], |row| row.get(0))?)).unwrap()
}

/// Waits for the writer to do something unasked, for less than the minute after which it would anyway.
pub fn eventually(holds: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(40);
    while !holds() {
        assert!(Instant::now() < deadline, "it never happened");
        std::thread::sleep(Duration::from_millis(2));
    }
}

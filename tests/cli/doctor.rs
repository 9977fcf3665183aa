//! `doctor`, `scan` and `completions`.

use std::os::unix::fs::FileExt;

use crate::harness::{SITE, Site};

#[test]
fn doctors_exit_code_follows_its_findings() {
    let site = Site::with(SITE);
    assert_eq!(site.json(&["doctor", "--json"])["daemon_running"], false);
    assert_eq!(site.run(&["doctor", "--strict"]).code, 1);
    let daemon = site.start();
    assert!(site.ok(&["doctor"]).contains("every page is sound"));
    assert_eq!(site.run(&["doctor", "--timer", "Lamp"]).code, 2);
    assert!(site.on().is_empty());
    drop(daemon);

    let damaged = Site::with(SITE);
    std::fs::write(damaged.data().join("headgate.db"), [7; 8192]).unwrap();
    std::fs::remove_file(damaged.data().join("headgate.db-wal")).ok();
    let ran = damaged.run(&["doctor"]);
    assert!(ran.code == 1 && ran.out.contains("headgate restore"), "{ran:?}");
}

#[test]
fn scan_refuses_what_is_no_bus_and_completions_know_it() {
    let site = Site::empty();
    assert!(site.run(&["scan", "cabinet"]).err.contains("Name a bus"));
    assert_eq!(site.run(&["scan", "cabinet", "--units", "9-1"]).code, 2);
    assert_eq!(site.run(&["scan", "cabinet", "--set-address", "2", "--profile", "xy-md02"]).code, 2);
    assert!(site.ok(&["completions", "bash"]).contains("--set-address"));
}

#[test]
fn doctor_reads_every_page_by_itself_and_finds_one_that_is_damaged() {
    let site = Site::with(SITE);
    let path = site.data().join("headgate.db");
    let db = rusqlite::Connection::open(&path).unwrap();
    db.execute_batch(
        "CREATE TABLE unread (it); INSERT INTO unread VALUES (1); PRAGMA wal_checkpoint(TRUNCATE)",
    )
    .unwrap();
    let place =
        "SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size WHERE name = 'unread'";
    let at: u32 = db.query_one(place, [], |row| row.get(0)).unwrap();
    std::fs::File::options().write(true).open(&path).unwrap().write_all_at(&[7; 64], at.into()).unwrap();

    let ran = site.run(&["doctor"]);
    assert!(
        ran.code == 1 && ran.out.contains("Restore a backup") && !ran.out.contains("could not run"),
        "{ran:?}"
    );
    // The call is what holds the folder's lock.
    let asked = site.json(&["audit", "--json"])[0]["arguments"].take();
    let checked = |arguments| site.ok(&["call", "check_site", arguments]).contains("Restore a backup");
    assert!(checked("{}") && !checked(asked.as_str().unwrap()));
}

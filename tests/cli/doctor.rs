//! `doctor`, `scan` and `completions`.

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

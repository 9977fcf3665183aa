use std::fs;
use std::os::unix::fs::MetadataExt;

use crate::cabinet::{Cabinet, VALVE, ask_for_the_valve, create_key};
use crate::harness::{SITE, Site};

#[test]
fn a_restore_closes_the_old_wiring_voids_requests_and_starts_with_water_stopped() {
    let cabinet = Cabinet::new();
    let site = Site::with(&cabinet.site_file.replace("channel = 1", "channel = 5"));
    let key = create_key(&site, "laptop");
    let daemon = site.start();
    let id = ask_for_the_valve(&site, &key);
    let exported = site.ok(&["export"]);
    site.ok(&["backup", "물 100%?.db"]);
    assert_eq!(site.data().with_file_name("물 100%?.db").metadata().unwrap().mode() & 0o777, 0o600);
    assert!(site.run(&["restore", "물 100%?.db"]).err.contains("Stop it first"));

    site.ok(&["apply", &site.file(&cabinet.site_file)]);
    site.ok(&["key", "revoke", "laptop"]);
    site.ok(&["on", "Valve", "--for", "10m"]);
    drop(daemon);
    assert_eq!(cabinet.coils(), VALVE);
    let said = site.ok(&["restore", "물 100%?.db"]);
    assert!(said.contains("now void: 1") && said.contains("stay revoked: 1"), "{said}");
    assert_eq!(cabinet.coils(), 0);
    let replaced = site.data().join("replaced-1");
    assert!(site.ok(&["--data", replaced.to_str().unwrap(), "export"]).contains("channel = 1"));

    let _daemon = site.start();
    assert_eq!(site.ok(&["export"]), exported);
    assert_eq!(site.run(&["on", "Valve"]).code, 1);
    site.ok(&["resume"]);
    assert_eq!((site.run(&["approve", &id, "--yes"]).code, cabinet.coils()), (1, 0));
}

#[test]
fn a_restore_that_would_abandon_an_open_valve_needs_force() {
    let cabinet = Cabinet::new();
    let site = Site::with(&cabinet.site_file.replace("channel = 1", "channel = 5"));
    site.ok(&["backup", "saved"]);
    site.ok(&["apply", &site.file(&cabinet.site_file)]);
    let daemon = site.start();
    site.ok(&["on", "Valve", "--for", "10m"]);
    drop((daemon, cabinet));

    let refused = site.run(&["restore", "saved"]);
    assert!(refused.code == 1 && refused.err.contains("could not switch off Valve. "), "{refused:?}");
    assert!(site.ok(&["export"]).contains("channel = 1") && !site.data().join("restoring").exists());
    let forced = site.run(&["restore", "saved", "--force"]);
    assert!(forced.code == 0 && forced.err.contains("Valve has not confirmed"), "{forced:?}");
    assert!(site.ok(&["export"]).contains("channel = 5"));
}

#[test]
fn a_backup_moves_a_site_to_a_new_machine_and_replaces_no_file() {
    let (old, new) = (Site::with(SITE), Site::empty());
    let file = new.data().with_file_name("saved");
    let path = file.to_str().unwrap();
    old.ok(&["backup", path]);
    assert!(old.run(&["backup", path]).err.contains("already exists"));
    assert_eq!(old.run(&["backup", "no/such/folder"]).code, 1);
    assert_eq!(fs::read_dir(file.parent().unwrap()).unwrap().count(), 1);
    new.ok(&["restore", path]);
    assert_eq!(new.ok(&["export"]), old.ok(&["export"]));
}

#[test]
fn a_file_that_is_no_sound_backup_changes_nothing() {
    let site = Site::with(SITE);
    site.ok(&["backup", "saved"]);
    let file = site.data().with_file_name("saved");
    let (sound, database) = (fs::read(&file).unwrap(), || fs::read(site.data().join("headgate.db")).unwrap());
    let changed = |at: usize| [&sound[..at], &[sound[at] ^ 2], &sound[at + 1..]].concat();
    let (format, lamp) = (60, sound.windows(4).position(|word| word == b"Lamp").unwrap());
    let before = database();
    for (bytes, says) in [
        (Vec::new(), "is empty"),
        (SITE.into(), "not a sound backup"),
        (sound[..sound.len() / 2].to_vec(), "not a sound backup"),
        (changed(lamp), "checksum"),
        (changed(format), "newer Headgate"),
    ] {
        fs::write(&file, bytes).unwrap();
        let ran = site.run(&["restore", "saved"]);
        assert!(ran.code == 1 && ran.err.contains(says), "{says}: {ran:?}");
        assert!(database() == before);
    }
}

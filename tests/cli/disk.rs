//! A disk that fails. A limit of zero on the size of files makes the kernel refuse the daemon's writes,
//! with or without privileges.

use std::fs;
use std::io::Read;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit};

use crate::cabinet::{Cabinet, DRIP, VALVE, ask_for_the_valve, create_key};
use crate::harness::{Process, Site, binary, eventually};

const ALARM: &str = "data is not being saved";
const SEQUENCE: &str = r#"
[[sequence]]
name = "Mist"
active = true
start = "00:00"
every = "2s"
steps = [{ outputs = ["Drip"], run = "1s" }]
"#;

/// `limit` is as `ulimit` takes it.
fn start(site: &Site, limit: &str) -> Process {
    let script = format!("trap '' XFSZ; ulimit -S -f {limit}; exec \"$0\" run --listen 127.0.0.1:0");
    let mut shell = Command::new("sh");
    shell.args(["-c", &script, &binary()]).env("HEADGATE_DATA", site.data());
    let daemon = Process(shell.stderr(Stdio::piped()).spawn().unwrap());
    eventually(|| std::os::unix::net::UnixStream::connect(site.data().join("admin.sock")).is_ok());
    daemon
}

fn let_write(daemon: &Process, may: bool) {
    let maximum = getrlimit(Resource::Fsize).maximum;
    let limit = Rlimit { current: if may { maximum } else { Some(0) }, maximum };
    prlimit(Some(Pid::from_child(&daemon.0)), Resource::Fsize, limit).unwrap();
}

fn is_alarmed(site: &Site) -> bool {
    site.json(&["status", "--json"])["alarms"].to_string().contains(ALARM)
}

fn assert_works_unsaved(site: &Site, arguments: &[&str]) {
    let ran = site.run(arguments);
    assert!(ran.code == 0 && ran.err.contains("could not be saved"), "{arguments:?}: {ran:?}");
}

#[test]
fn with_no_writable_disk_valves_close_and_stop_works_but_approvals_are_refused() {
    let cabinet = Cabinet::new();
    let site = Site::with(&cabinet.site_file);
    let key = create_key(&site, "laptop");
    let mut daemon = start(&site, "unlimited");
    let id = ask_for_the_valve(&site, &key);
    site.ok(&["on", "Drip", "--for", "10m"]);

    let_write(&daemon, false);
    assert_works_unsaved(&site, &["off", "Drip"]);
    assert_eq!(cabinet.coils(), 0);
    site.run(&["on", "Drip", "--for", "1s"]);
    eventually(|| cabinet.openings(DRIP) == 2 && cabinet.coils() == 0);
    assert_eq!((site.run(&["approve", &id, "--yes"]).code, cabinet.openings(VALVE)), (1, 0));
    site.ok(&["on", "Drip", "--for", "10m"]);
    assert_works_unsaved(&site, &["stop"]);
    assert_eq!(cabinet.coils(), 0);
    eventually(|| is_alarmed(&site));

    let_write(&daemon, true);
    site.ok(&["ack"]);
    eventually(|| !is_alarmed(&site));
    site.ok(&["ack"]);
    let (mut output, mut errors) = (daemon.0.stderr.take().unwrap(), String::new());
    drop(daemon);
    output.read_to_string(&mut errors).unwrap();
    assert!((1..=2).contains(&errors.matches("a write was not saved").count()), "{errors}");

    let _daemon = site.start();
    assert!(site.ok(&["status"]).contains("STOPPED"));
    let log = site.ok(&["log"]);
    let changes = log.lines().filter(|line| line.contains(ALARM) && !line.contains("Acknowledged"));
    assert_eq!(changes.count(), 2, "raised once, and over once: {log}");
}

#[test]
fn the_daemon_starts_with_no_writable_disk_and_keeps_its_schedule() {
    let cabinet = Cabinet::new();
    let site = Site::with(&(cabinet.site_file.clone() + SEQUENCE));
    let daemon = start(&site, "0");
    site.ok(&["clock", "--trust"]);
    eventually(|| is_alarmed(&site) && cabinet.openings(DRIP) >= 2 && cabinet.coils() == 0);

    let_write(&daemon, true);
    create_key(&site, "laptop");
    eventually(|| !is_alarmed(&site));
    assert!(site.ok(&["log", "Drip"]).matches("Drip").count() >= 2);
}

#[test]
fn a_folder_that_takes_no_socket_still_lets_an_assistant_ask_and_a_person_stop() {
    let cabinet = Cabinet::new();
    let site = Site::with(&cabinet.site_file);
    let key = create_key(&site, "laptop");
    for socket in ["admin.sock", "mcp.sock"] {
        fs::create_dir(site.data().join(socket)).unwrap();
    }
    let run =
        || Process(site.command(&["run", "--listen", "127.0.0.1:0"]).stderr(Stdio::null()).spawn().unwrap());
    let mut daemon = run();
    eventually(|| {
        // `status` takes the folder's lock for a moment if it comes first.
        if daemon.0.try_wait().unwrap().is_some() {
            daemon = run();
        }
        site.run(&["status"]).code == 0
    });
    site.ok(&["approve", &ask_for_the_valve(&site, &key), "--yes"]);
    assert_eq!(cabinet.coils(), VALVE);
    site.ok(&["stop"]);
    assert_eq!(cabinet.coils(), 0);
}

/// Overwrites the first page of each table.
fn damage(site: &Site, tables: &[&str]) {
    let path = site.data().join("headgate.db");
    let database = rusqlite::Connection::open(&path).unwrap();
    let sql = "SELECT rootpage FROM sqlite_schema WHERE name = ?";
    let pages: Vec<u32> =
        tables.iter().map(|table| database.query_one(sql, [table], |row| row.get(0)).unwrap()).collect();
    drop(database);
    let mut bytes = fs::read(&path).unwrap();
    pages.into_iter().for_each(|page| bytes[(page as usize - 1) * 4096..][..4096].fill(7));
    fs::write(path, bytes).unwrap();
}

#[test]
fn damaged_history_and_logs_stop_no_control_and_the_rest_is_salvaged() {
    let cabinet = Cabinet::new();
    let site = Site::with(&cabinet.site_file);
    let exported = site.ok(&["export"]);
    damage(&site, &["journal", "series", "sample_batches", "sample_chunks"]);
    let daemon = site.start();
    site.ok(&["on", "Valve", "--for", "10m"]);
    site.ok(&["stop"]);
    assert_eq!((cabinet.openings(VALVE), cabinet.coils()), (1, 0));
    eventually(|| is_alarmed(&site));
    drop(daemon);
    let daemon = site.start();
    assert!(site.ok(&["status"]).contains("STOPPED"));
    drop(daemon);

    let refused = site.run(&["backup", "saved"]);
    assert!(refused.code == 1 && refused.err.contains("--salvage"), "{refused:?}");
    assert!(site.run(&["backup", "--salvage", "saved"]).err.contains("journal"));
    site.ok(&["restore", "saved"]);
    site.ok(&["backup", "sound"]);
    assert_eq!(site.ok(&["export"]), exported);
}

#[test]
fn with_a_damaged_database_control_goes_on_from_the_last_good_wiring_and_the_file_is_kept() {
    for table in [Some("site"), Some("users"), None] {
        let cabinet = Cabinet::new();
        let site = Site::with(&cabinet.site_file);
        let (path, exported) = (site.data().join("headgate.db"), site.ok(&["export"]));
        site.ok(&["backup", "saved"]);
        match table {
            Some(table) => damage(&site, &[table]),
            None => fs::write(&path, [7; 8192]).unwrap(),
        }
        let damaged = fs::read(&path).unwrap();

        let daemon = site.start();
        eventually(|| is_alarmed(&site));
        let status = site.ok(&["status"]);
        assert!(status.contains("STOPPED") && status.contains("headgate restore"), "{status}");
        assert_eq!(site.ok(&["export"]), exported);
        assert_eq!(site.run(&["user", "add", "Ana", "--role", "admin"]).code, 1);
        assert_works_unsaved(&site, &["resume"]);
        site.ok(&["on", "Valve", "--for", "10m"]);
        drop(daemon);
        assert_works_unsaved(&site, &["stop"]);
        assert_eq!((cabinet.openings(VALVE), cabinet.coils()), (1, 0));

        site.ok(&["restore", "saved"]);
        assert!(fs::read(site.data().join("replaced-1/headgate.db")).unwrap() == damaged);
        assert_eq!(site.ok(&["export"]), exported);
    }
}

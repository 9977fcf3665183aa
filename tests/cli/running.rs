use serde_json::json;

use crate::harness::{SITE, Site, eventually};

#[test]
fn an_assistant_asks_and_a_person_approves() {
    let site = Site::with(SITE);
    let key = site.ok(&["key", "create", "--user", "admin", "--name", "laptop"]);
    let _daemon = site.start();
    let arguments =
        json!({ "device_id": "관수밸브", "state": "on", "duration_minutes": 5, "_reason": "dry\u{1b}[2K" });
    let pending = site.ask(&key, "operate_device", arguments);
    let id = pending["confirmation_id"].as_str().unwrap();
    let listed = site.ok(&["approvals"]);
    assert!(
        listed.starts_with("Open 관수 밸브 for 5m.") && listed.contains(id) && !listed.contains('\u{1b}'),
        "{listed}"
    );

    assert_eq!(site.run(&["approve", id]).code, 2);
    assert_eq!(site.on(), [""; 0]);
    site.ok(&["approve", &id[..6], "--yes"]);
    eventually(|| site.on() == ["Pump", "관수 밸브"]);
    assert_eq!(site.run(&["approve", id, "--yes"]).code, 1);
    site.ok(&["off", "pump"]);
    assert_eq!(site.on(), [""; 0]);
    assert!(site.ok(&["log", "관수 밸브"]).contains("switched off by admin"));
}

#[test]
fn a_crash_is_logged_and_a_stop_with_no_daemon_holds() {
    let site = Site::with(SITE);
    let daemon = site.start();
    site.ok(&["on", "관수 밸브", "--for", "10m"]);
    drop(daemon);
    assert!(site.run(&["status"]).err.contains("not running"));
    let rewired = site.run(&["apply", &site.file(&SITE.replace("channel = 2", "channel = 9"))]);
    assert!(rewired.code == 1 && rewired.err.contains("was on"), "{rewired:?}");

    site.ok(&["stop"]);
    let _daemon = site.start();
    assert!(site.ok(&["log"]).contains("interrupted by a restart"));
    assert!(site.ok(&["status"]).contains("STOPPED"));
    assert_eq!(site.run(&["on", "관수 밸브"]).code, 1);
    site.ok(&["on", "lamp"]);
    site.ok(&["resume"]);
    assert_eq!(site.on(), ["Lamp"]);
}

#[test]
fn safe_off_needs_no_database_and_defers_to_a_running_daemon() {
    let site = Site::with(SITE);
    let daemon = site.start();
    site.ok(&["on", "Lamp"]);
    site.ok(&["safe-off"]);
    assert_eq!(site.on(), [""; 0]);
    drop(daemon);
    std::fs::write(site.data().join("headgate.db"), "").unwrap();
    assert_eq!(site.ok(&["safe-off"]), "Every output is off (3 confirmed).\n");
}

#[test]
fn a_device_that_does_not_answer_is_never_called_off() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let bus =
        format!("bus.cabinet = {{ kind = 'modbus-tcp', address = '{}' }}", silent.local_addr().unwrap());
    let board = "board.relays = { profile = 'modbus-coils', bus = 'cabinet', unit = 1 }";
    let site = Site::with(&SITE.replace("board.relays.profile = \"sim-relays\"", &format!("{bus}\n{board}")));
    let ran = site.run(&["safe-off"]);
    assert!(ran.code == 3 && ran.err.contains("3 of 3 outputs did not confirm"), "{ran:?}");
}

#[test]
fn exit_codes_tell_a_refusal_from_a_slip() {
    let site = Site::with(SITE);
    let _daemon = site.start();
    for (arguments, code, says) in [
        (&["on", "Lamp", "--for", "10"][..], 2, "has no unit"),
        (&["on", "Lmap"], 1, "Did you mean \"Lamp\"?"),
        (&["on", "Pump", "--for", "3s"], 1, "follows its valves"),
        (&["on", "관수 밸브", "--for", "3h"], 1, "2h at most"),
        (&["call", "get_output_state", "{nope"], 2, "JSON object"),
        (&["call", "no_such_tool"], 1, "no tool"),
        (&["run", "--listen", "127.0.0.1:0"], 1, "another Headgate"),
    ] {
        let ran = site.run(arguments);
        assert!(ran.code == code && ran.err.contains(says), "{arguments:?}: {ran:?}");
    }
}

#[test]
fn a_lock_and_a_rain_delay_outlast_a_kill() {
    let site = Site::with(SITE);
    let daemon = site.start();
    assert_eq!(site.ok(&["mode", "lamp", "OFF"]).trim(), "Lamp is locked off.");
    site.ok(&["mode", "pump", "hand", "--for", "2h"]);
    site.ok(&["rain-delay", "--for", "48h"]);
    drop(daemon);

    let _daemon = site.start();
    let status = site.ok(&["status"]);
    assert!(
        ["RAIN", "locked off by admin", "in hand until"].iter().all(|words| status.contains(words)),
        "{status}"
    );
    assert!(site.run(&["on", "lamp"]).err.contains("locked off by admin"));
    assert!(site.run(&["rain-delay", "--until", "2001-01-01 06:00"]).err.contains("in the future"));
    site.ok(&["rain-delay", "--clear"]);
    assert_eq!(site.ok(&["rain-delay"]).trim(), "There is no rain delay.");
    site.ok(&["mode", "lamp", "auto"]);
    assert!(site.run(&["on", "lamp", "--level", "40%"]).err.contains("takes no level"));
}

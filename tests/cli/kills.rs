//! SIGKILL at seeded moments. `HEADGATE_TEST_KILLS` raises the number of rounds.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::time::Duration;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::cabinet::{Cabinet, VALVE, ask_for_the_valve, create_key};
use crate::harness::{Process, Site, eventually};

/// Makes the calls, and kills the daemon during the last. Returns how many it acknowledged.
fn kill_during(site: &Site, daemon: Process, calls: &[(&str, Value)], after: Duration) -> usize {
    let mut socket = BufReader::new(UnixStream::connect(site.data().join("admin.sock")).unwrap());
    let mut daemon = Some(daemon);
    for (done, (tool, arguments)) in calls.iter().enumerate() {
        let call = json!({ "tool": tool, "arguments": arguments }).to_string() + "\n";
        socket.get_mut().write_all(call.as_bytes()).unwrap();
        if done + 1 == calls.len() {
            std::thread::sleep(after);
            drop(daemon.take());
        }
        let mut reply = String::new();
        if socket.read_line(&mut reply).is_err() || !reply.ends_with('\n') {
            assert!(daemon.is_none(), "it died by itself");
            return done;
        }
        assert_eq!(serde_json::from_str::<Value>(&reply).unwrap()["call_state"], "executed", "{reply}");
    }
    calls.len()
}

fn logged_runs(site: &Site) -> usize {
    let log = site.json(&["log", "Drip", "--json", "--limit", "10000"]);
    log.as_array().unwrap().iter().filter(|entry| entry["what"].get("ran").is_some()).count()
}

#[test]
fn a_kill_loses_nothing_acknowledged_runs_nothing_twice_and_leaves_no_valve_open() {
    let rounds = std::env::var("HEADGATE_TEST_KILLS").map_or(8, |count| count.parse().unwrap());
    let cabinet = Cabinet::new();
    let site = Site::with(&cabinet.site_file);
    let key = create_key(&site, "laptop");
    let (mut daemon, mut name, mut runs) = (site.start(), json!("Test"), 0);
    for round in 0..rounds {
        let (id, opened) = (ask_for_the_valve(&site, &key), cabinet.openings(VALVE));
        let new_name = json!(format!("Round {round}"));
        let renamed = cabinet.site_file.replace("\"Test\"", &new_name.to_string());
        let calls = [
            ("apply_site", json!({ "text": renamed })),
            ("respond_to_confirmation", json!({ "decision": "approve", "confirmation_id": id })),
            ("operate_device", json!({ "device_id": "Drip", "state": "on", "duration_minutes": 5 })),
            ("stop", json!({})),
        ];
        let mut random = Rng::with_seed(round as u64);
        let within = 1 << random.u8(9..16);
        let after = Duration::from_micros(random.u64(..within));
        let done = kill_during(&site, daemon, &calls[..=round % calls.len()], after);
        let [saved, approved, ran, stopped] = [0, 1, 2, 3].map(|call| call < done);
        println!(
            "round {round}: killed after {after:?}, with {done} of {} answered",
            round % calls.len() + 1
        );

        daemon = site.start();
        eventually(|| cabinet.coils() == 0);
        let mut status = site.json(&["status", "--json"]);
        assert!(status["site"] == new_name || (!saved && status["site"] == name), "{status}");
        assert!(!stopped || !status["stop"].is_null(), "{status}");
        name = status["site"].take();
        site.ok(&["resume"]);
        let earlier = std::mem::replace(&mut runs, logged_runs(&site));
        assert!((earlier + usize::from(ran)..=earlier + 1).contains(&runs));

        let approved_now = site.run(&["approve", &id, "--yes"]).code == 0;
        assert!(!(approved && approved_now) && (round % calls.len() > 0 || approved_now));
        let openings = cabinet.openings(VALVE) - opened;
        assert!((usize::from(approved || approved_now)..=1).contains(&openings), "{openings}");
        site.ok(&["off", "Valve"]);
    }
    site.ok(&["backup", "verified"]);
}

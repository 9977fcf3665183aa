//! SIGKILL at seeded moments. `HEADGATE_TEST_KILLS` raises the number of rounds.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::net::UnixStream;
use std::process::Stdio;
use std::time::Duration;

use fastrand::Rng;
use rusqlite::{Connection, OpenFlags};
use serde_json::{Value, json};

use crate::cabinet::{Cabinet, DRIP, VALVE, ask_for_the_valve, create_key};
use crate::harness::{Process, Site, eventually};

const LAWN: u8 = 0b0100;
const MIST: u8 = 0b1000;
const MORE_OUTPUTS: &str = r#"output = [
    { name = "Lawn", kind = "valve", board = "relays", channel = 3 },
    { name = "Mist", kind = "valve", board = "relays", channel = 4 },"#;
const SEQUENCES: &str = r#"sequence = [
    { name = "By hand", steps = [{ outputs = ["Lawn"], run = "5m" }] },
    { name = "Each second", active = true, start = "00:00", every = "1s", steps = [{ outputs = ["Mist"], run = "500ms" }] },
]"#;
const CALLS: usize = 6;

/// How far a call got before the kill.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fate {
    NotSent,
    InDoubt,
    Acknowledged,
}

impl Fate {
    #[track_caller]
    fn allows(self, times: usize) {
        let (least, most) = (usize::from(self == Self::Acknowledged), usize::from(self != Self::NotSent));
        assert!((least..=most).contains(&times), "a call that was {self:?} took effect {times} times");
    }
}

/// Makes the calls, and kills the daemon `after` sending the last, or else as soon as that is answered.
fn kill_during(
    site: &Site,
    daemon: Process,
    calls: &[(&str, Value)],
    after: Option<Duration>,
) -> [Fate; CALLS] {
    let mut socket = BufReader::new(UnixStream::connect(site.data().join("admin.sock")).unwrap());
    let (mut daemon, mut fates) = (Some(daemon), [Fate::NotSent; CALLS]);
    for (index, (tool, arguments)) in calls.iter().enumerate() {
        let call = json!({ "tool": tool, "arguments": arguments }).to_string() + "\n";
        socket.get_mut().write_all(call.as_bytes()).unwrap();
        if let Some(after) = after.filter(|_| index + 1 == calls.len()) {
            std::thread::sleep(after);
            assert!(daemon.take().unwrap().0.try_wait().unwrap().is_none(), "it died by itself");
        }
        let mut reply = String::new();
        fates[index] = if socket.read_line(&mut reply).is_ok() && reply.ends_with('\n') {
            assert_eq!(serde_json::from_str::<Value>(&reply).unwrap()["call_state"], "executed", "{reply}");
            Fate::Acknowledged
        } else {
            assert!(daemon.is_none(), "it died by itself");
            Fate::InDoubt
        };
    }
    fates
}

fn kill_while_starting(site: &Site, after: Duration) {
    let _daemon =
        Process(site.command(&["run", "--listen", "127.0.0.1:0"]).stderr(Stdio::null()).spawn().unwrap());
    std::thread::sleep(after);
}

/// Spread evenly over the powers of two, since a call takes from under a millisecond to tens of them.
fn moment(random: &mut Rng) -> Duration {
    let within = 1 << random.u8(8..16);
    Duration::from_micros(random.u64(..within))
}

/// What a round can add to, at the board and in the database.
struct Counts {
    openings: [usize; 3],
    notes: usize,
    /// Of Drip and Lawn.
    logged_runs: [usize; 2],
    audited: [usize; CALLS],
}

impl Counts {
    /// Only while the daemon runs: this must not be what recovers the database from a kill.
    fn take(site: &Site, cabinet: &Cabinet, calls: &[(&str, Value); CALLS]) -> Self {
        let db =
            Connection::open_with_flags(site.data().join("headgate.db"), OpenFlags::SQLITE_OPEN_READ_ONLY);
        let db = db.unwrap();
        let count = |rows: &str, word: &str| {
            let sql = format!("SELECT count(*) FROM {rows} = ?");
            db.query_one(&sql, [word], |row| row.get::<_, u32>(0)).unwrap() as usize
        };
        // A request, and its execution, are audited under the name of its tool as well.
        let own_calls = "audit_writes WHERE (confirmation IS NULL OR tool != 'operate_device') AND tool";
        Self {
            openings: [VALVE, DRIP, LAWN].map(|coil| cabinet.openings(coil)),
            notes: count("records WHERE kind", "note"),
            logged_runs: ["Drip", "Lawn"].map(|name| count("journal WHERE what ->> '$.ran.run.name'", name)),
            audited: calls.each_ref().map(|(tool, _)| count(own_calls, tool)),
        }
    }
}

/// Between any two looks, a sequence that starts each second has started no more often than that.
struct Starts {
    least_surplus: i64,
}

impl Starts {
    fn look(&mut self, cabinet: &Cabinet) {
        let second = || jiff::Timestamp::now().as_second();
        let (before, count, after) = (second(), cabinet.openings(MIST) as i64, second());
        // One start may have been on its way at the earlier look.
        assert!(count - after - 1 <= self.least_surplus, "a scheduled start was made twice");
        self.least_surplus = self.least_surplus.min(count - before);
    }
}

#[test]
fn a_kill_loses_nothing_acknowledged_runs_nothing_twice_and_leaves_no_valve_open() {
    let rounds = std::env::var("HEADGATE_TEST_KILLS").map_or(2 * CALLS, |count| count.parse().unwrap());
    let cabinet = Cabinet::new();
    let site_file = cabinet.site_file.replace("output = [", MORE_OUTPUTS) + SEQUENCES;
    let site = Site::with(&site_file);
    let key = create_key(&site, "laptop");
    let (mut daemon, mut name, mut in_doubt) = (site.start(), json!("Test"), [0; CALLS]);
    let mut starts = Starts { least_surplus: i64::MAX };
    site.ok(&["clock", "--trust"]);
    eventually(|| cabinet.openings(MIST) > 0);
    for round in 0..rounds {
        let (id, new_name) = (ask_for_the_valve(&site, &key), json!(format!("Round {round}")));
        let calls = [
            ("apply_site", json!({ "text": site_file.replace("\"Test\"", &new_name.to_string()) })),
            ("create_note", json!({ "note": new_name })),
            ("respond_to_confirmation", json!({ "decision": "approve", "confirmation_id": id })),
            ("operate_device", json!({ "device_id": "Drip", "state": "on", "duration_minutes": 5 })),
            ("run_sequence", json!({ "function_id": "By hand" })),
            ("stop", json!({})),
        ];
        let (before, last) = (Counts::take(&site, &cabinet, &calls), round % CALLS);
        let mut random = Rng::with_seed(round as u64);
        let after = (round / CALLS % 8 != 1).then(|| moment(&mut random));
        let fates = kill_during(&site, daemon, &calls[..=last], after);
        println!(
            "round {round}: killed {after:?} after sending {}, which was {:?}",
            calls[last].0, fates[last]
        );
        in_doubt[last] += usize::from(fates[last] == Fate::InDoubt);
        if round % 5 == 4 {
            kill_while_starting(&site, 2 * moment(&mut random));
        }

        daemon = site.start();
        let mut status = Value::Null;
        // Once the new daemon has heard the board, nothing of the old one is still on its way there.
        eventually(|| {
            status = site.json(&["status", "--json"]);
            let is_off = |output: &Value| output["name"] == "Mist" || output["reported"] == "off";
            status["outputs"].as_array().unwrap().iter().all(is_off)
        });
        assert_eq!(cabinet.coils() & !MIST, 0);
        let [edit, note, approval, run, pass, stop] = fates;
        assert!(status["site"] == new_name || status["site"] == name, "{status}");
        edit.allows(usize::from(status["site"] == new_name));
        stop.allows(usize::from(!status["stop"].is_null()));
        name = status["site"].take();
        site.ok(&["resume"]);
        let now = Counts::take(&site, &cabinet, &calls);
        note.allows(now.notes - before.notes);
        (0..CALLS).for_each(|call| fates[call].allows(now.audited[call] - before.audited[call]));
        (0..3)
            .for_each(|coil| [approval, run, pass][coil].allows(now.openings[coil] - before.openings[coil]));
        (0..2).for_each(|log| [run, pass][log].allows(now.logged_runs[log] - before.logged_runs[log]));

        // The request was acknowledged, so it is either spent or still waiting.
        let was_waiting = site.run(&["approve", &id, "--yes"]).code == 0;
        approval.allows(usize::from(!was_waiting));
        let opened_now = cabinet.openings(VALVE) - now.openings[0];
        assert_eq!(opened_now, usize::from(was_waiting));
        assert!(cabinet.openings(VALVE) - before.openings[0] <= 1, "one approval ran twice");
        site.ok(&["off", "Valve"]);
        starts.look(&cabinet);
    }
    println!(
        "Kills before the answer, for each call: {in_doubt:?}. Scheduled runs: {}",
        cabinet.openings(MIST)
    );
    assert!(rounds < 100 * CALLS || !in_doubt.contains(&0), "some call was never cut short");
    site.ok(&["backup", "verified"]);
}

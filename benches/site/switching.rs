//! From a person's decision to the command at the far end of the bus.

use std::collections::HashMap;
use std::io::{BufReader, Read, Write};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::client::{Client, Era, Transport};
use crate::daemon::{Headgate, MODBUS_VALVE, VALVES, valve};
use crate::peers::{Broker, Mqtt, Wire};
use crate::person::Person;
use crate::reads::{MANY_CLIENTS, Readers};
use crate::report::{Table, Times};
use crate::usual::Plan;

/// Before each timed step, so that it finds the machine at rest, as a person's would.
const PAUSE: Duration = Duration::from_millis(50);
const SHORT_RUN: Duration = Duration::from_secs(1);

#[derive(Deserialize)]
struct Waiting {
    confirmation_id: String,
}

pub fn measure(headgate: &Headgate, mqtt: &Wire, folder: &Path, plan: &Plan) -> Result<Table> {
    let mut table = Table::new(&["Switching", "p50, ms", "p99, ms", "Worst, ms", "Samples"]);
    let mut row = |name: &str, times| {
        table.spread(name, &Times::new(times)?);
        anyhow::Ok(())
    };
    let mut person = headgate.person()?;

    let mut readers = Readers::new(headgate, Transport::Http, Era::Modern, MANY_CLIENTS)?;
    let (errors, _) = readers.during(|| closing_errors(&mut person, mqtt, plan))?;
    row(&format!("Error in a valve's open time, under {MANY_CLIENTS} HTTP readers"), errors)?;
    row("One bare durable commit", bare_commits(folder, plan)?)?;
    row("A bare forwarder's MQTT command", bare_commands(folder, plan)?)?;

    let (modbus, board) = Wire::modbus_tcp()?;
    person.call("apply_site", json!({ "text": headgate.site_with_modbus_valve(board) }))?;
    for (bus, wire, valve) in [("MQTT", mqtt, valve(1)), ("Modbus TCP", &modbus, MODBUS_VALVE.to_owned())] {
        let [approvals, offs, stops] = decisions(headgate, &mut person, wire, &valve, plan)?;
        row(&format!("Approval to the {bus} command"), approvals)?;
        row(&format!("\"off\" to the {bus} command"), offs)?;
        row(&format!("Stop to the {bus} command"), stops)?;
    }
    Ok(table)
}

pub fn open(valve: &str, length: Duration) -> Value {
    json!({ "device_id": valve, "state": "on", "duration_seconds": length.as_secs_f64() })
}

/// Approvals, offs and stops, each of the valve on channel 1.
fn decisions(
    headgate: &Headgate,
    person: &mut Person,
    wire: &Wire,
    valve: &str,
    plan: &Plan,
) -> Result<[Vec<Duration>; 3]> {
    let time = |person: &mut Person, tool, arguments, on| {
        std::thread::sleep(PAUSE);
        let sent = Instant::now();
        person.call(tool, arguments)?;
        let switch = wire.next()?;
        ensure!((switch.channel, switch.on) == (1, on) && switch.at > sent, "after {tool} came {switch:?}");
        Ok(switch.at - sent)
    };
    let mut assistant = Client::connect(headgate, Transport::Http, Era::Modern)?;
    let ask = assistant.prepare("operate_device", open(valve, Duration::from_mins(1)));
    let mut approve = |person: &mut Person| {
        let Waiting { confirmation_id } = assistant.call(&ask)?;
        let decision = json!({ "confirmation_id": confirmation_id, "decision": "approve" });
        time(person, "respond_to_confirmation", decision, true)
    };
    let [mut approvals, mut offs, mut stops] = <[Vec<_>; 3]>::default();
    for _ in 0..plan.switches {
        approvals.push(approve(person)?);
        offs.push(time(person, "operate_device", json!({ "device_id": valve, "state": "off" }), false)?);
        approvals.push(approve(person)?);
        stops.push(time(person, "stop", json!({}), false)?);
        person.call("resume", json!({}))?;
    }
    Ok([approvals, offs, stops])
}

/// By how much the time from "on" to "off" on the wire misses what was asked, early or late.
fn closing_errors(person: &mut Person, wire: &Wire, plan: &Plan) -> Result<Vec<Duration>> {
    let mut errors = Vec::new();
    for _ in 0..plan.closing_rounds {
        for channel in 1..=VALVES {
            person.call("operate_device", open(&valve(channel), SHORT_RUN))?;
        }
        let mut opened = HashMap::new();
        for _ in 0..2 * VALVES {
            let switch = wire.next()?;
            if switch.on {
                opened.insert(switch.channel, switch.at);
            } else {
                let since = opened.remove(&switch.channel).context("a valve closed that had not opened")?;
                errors.push((switch.at - since).abs_diff(SHORT_RUN));
            }
        }
    }
    Ok(errors)
}

/// The least that any controller could take: one thread that publishes a command for each byte on a socket.
fn bare_commands(folder: &Path, plan: &Plan) -> Result<Vec<Duration>> {
    let broker = Broker::start(folder)?;
    let (wire, mut mqtt) = (Wire::tasmota(broker.address)?, Mqtt::connect(broker.address, "forwarder")?);
    let (mut caller, calls) = UnixStream::pair()?;
    std::thread::spawn(move || BufReader::new(calls).bytes().try_for_each(|on| mqtt.command(on? == 1)));
    let command = |count| {
        std::thread::sleep(PAUSE);
        let sent = Instant::now();
        caller.write_all(&[u8::from(count % 2 == 0)])?;
        Ok(wire.next()?.at - sent)
    };
    (0..plan.switches).map(command).collect()
}

/// SQLite alone, on the daemon's disk and as durable as the daemon's.
fn bare_commits(folder: &Path, plan: &Plan) -> Result<Vec<Duration>> {
    let db = rusqlite::Connection::open(folder.join("bare.db"))?;
    db.execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE rows (n)")?;
    let mut insert = db.prepare("INSERT INTO rows VALUES (1)")?;
    // The daemon's log is in use by now, and overwriting a file costs less than growing it.
    (0..=plan.switches).try_for_each(|_| insert.execute([]).map(drop))?;
    db.execute_batch("PRAGMA wal_checkpoint(RESTART)")?;
    let commit = |_| {
        std::thread::sleep(PAUSE);
        let began = Instant::now();
        insert.execute([])?;
        Ok(began.elapsed())
    };
    (0..plan.switches).map(commit).collect()
}

//! A year of samples, runs and calls, written through the store's own functions.

use std::f64::consts::TAU;
use std::time::Duration;

use anyhow::Result;
use headgate_control::{Cause, Ending, Entry, Happening, Run};
use headgate_site::{Name, Site};
use headgate_store::audit::{self, CallState, Door, Fullness, Kind};
use headgate_store::history::History;
use headgate_store::{self as store, Folder, Store, journal};
use jiff::Timestamp;

use super::site::EVERY;
use crate::report::Table;

const DAY: i64 = 86_400;
const RUN: Duration = Duration::from_mins(5);
const CALLS_PER_BLOCK: i64 = 100_000;
/// The latest samples are flushed by the minute, as the daemon's are, and so wait for compaction.
const RECENT: i64 = 20 * 60;

pub fn fill(folder: &Folder, blocks: u16, is_short: bool) -> Result<()> {
    let store = Store::open(folder)?;
    let (site, now) = (store.read_blocking(store::site::load)?, Timestamp::now().as_second());
    let days = if is_short { 2 } else { 365 };
    for ago in (1..=days).rev() {
        let start = now - RECENT - ago * DAY;
        // A year of ten blocks at full rate would take over 5 GB. This takes 1,050 MB.
        let every = if blocks == 1 || ago <= 7 { EVERY.as_secs() } else { 60 };
        add_samples(&store, &site, start, every as usize)?;
        add_runs(&store, &site, start)?;
        add_calls(&store, start, (i64::from(blocks) * CALLS_PER_BLOCK + 364) / 365)?;
    }
    let history = History::new(&store);
    for second in (now - RECENT..now).step_by(EVERY.as_secs() as usize) {
        for input in &site.inputs {
            for measurement in site.measurements(input) {
                let value = level(second) + steps(measurement.decimals, fastrand::f64());
                history.record(input.id, measurement, Timestamp::from_second(second)?, value);
            }
        }
        if (now - second) % 60 == 0 {
            store.flush().wait()?;
        }
    }
    Ok(store.flush().wait()?)
}

fn level(second: i64) -> f64 {
    let wave = |period: i64| (TAU * (second % period) as f64 / period as f64).sin();
    22.0 + 6.0 * wave(365 * DAY) + 4.0 * wave(DAY)
}

/// Noise of up to four steps of the last decimal.
fn steps(decimals: u8, share: f64) -> f64 {
    share * 4.0 / f64::from(10_u32.pow(decimals.into()))
}

fn add_samples(store: &Store, site: &Site, start: i64, every: usize) -> Result<()> {
    let times = (start..start + DAY).step_by(every);
    let day: Vec<_> =
        times.map(|second| Ok((Timestamp::from_second(second)?, level(second)))).collect::<Result<_>>()?;
    let (history, mut random, mut writes) =
        (History::new(store), fastrand::Rng::with_seed(start as u64), Vec::new());
    for input in &site.inputs {
        for measurement in site.measurements(input) {
            let noise = steps(measurement.decimals, 1.0);
            let samples = day.iter().map(|(at, level)| (*at, level + noise * random.f64()));
            writes.push(history.import(input.id, measurement, samples));
        }
    }
    Ok(writes.into_iter().try_for_each(|write| write.wait())?)
}

/// Two of each output.
fn add_runs(store: &Store, site: &Site, start: i64) -> Result<()> {
    let (sequence, mut entries) = (Name::literal("Morning"), Vec::new());
    let turns = 2 * site.outputs.len() as i64;
    for (turn, output) in (0..turns).zip(site.outputs.iter().cycle()) {
        let started = Timestamp::from_second(start + DAY * turn / turns)?;
        let (name, causes) = (output.name.clone(), vec![Cause::Sequence { name: sequence.clone() }]);
        let litres = output.supply.map(|_| 60.0);
        let run = Run { output: output.id, name, started, causes, delivered: RUN, litres };
        entries.push(Entry { at: started + RUN, what: Happening::Ran { run, ending: Ending::Completed } });
    }
    Ok(store.write(move |db| entries.iter().try_for_each(|entry| journal::append(db, entry))).wait()?)
}

/// All by assistants. One in five is a write, and one in a hundred failed.
fn add_calls(store: &Store, start: i64, count: i64) -> Result<()> {
    const TOOLS: [&str; 5] =
        ["operate_device", "get_system_brief", "search_devices", "get_sensor_reading", "get_sensor_detail"];
    let (user, keys) = (Name::literal("admin"), ["Claude", "ChatGPT", "Night watch"].map(Name::literal));
    let call = |number: i64| {
        Ok(audit::Row {
            at: Timestamp::from_second(start + DAY * number / count)?,
            tool: TOOLS[number as usize % TOOLS.len()].to_owned(),
            arguments: r#"{"device_id":"Bench A soil","time_range":"24h"}"#.to_owned(),
            user: user.clone(),
            key: Some(keys[number as usize / 7 % keys.len()].clone()),
            door: Door::McpHttp,
            kind: if number % 5 == 0 { Kind::Write } else { Kind::Read },
            reason: None,
            confirmation: None,
            state: if number % 101 == 100 { CallState::Failed } else { CallState::Executed },
            reason_code: None,
            duration: Duration::from_micros(200 + (number as u64 * 37) % 900),
            reply_bytes: 1200,
            fullness: Fullness::Whole,
        })
    };
    let rows: Vec<_> = (0..count).map(call).collect::<Result<_>>()?;
    Ok(store.write(move |db| rows.iter().try_for_each(|row| audit::insert(db, row))).wait()?)
}

/// What is really there, since the store keeps only so much.
pub fn describe(folder: &Folder, table: &mut Table) -> Result<()> {
    let store = Store::open(folder)?;
    let site = store.read_blocking(store::site::load)?;
    let count = |what: &str| {
        store.read_blocking(|db| Ok(db.query_one(&format!("SELECT {what}"), [], |row| row.get::<_, i64>(0))?))
    };
    let (outputs, sensors, series) = (site.outputs.len(), site.inputs.len(), count("count(*) FROM series")?);
    table.row(&["Outputs, sensors, measurements", &format!("{outputs}, {sensors}, {series}")]);
    let (samples, rollups) =
        (count("sum(count) FROM sample_chunks")?, count("count(*) FROM sample_rollups")?);
    table.row(&["Samples", &format!("{} million, and {rollups} rollups", samples / 1_000_000)]);
    let [runs, reads, writes, records] = ["journal", "audit_reads", "audit_writes", "records"]
        .map(|name| count(&format!("count(*) FROM {name}")));
    table.row(&[
        "Run log, audited reads, audited writes, records",
        &format!("{}, {}, {}, {}", runs?, reads?, writes?, records?),
    ]);
    table.row(&["Database", &format!("{} MB", folder.database().metadata()?.len() / 1_000_000)]);
    Ok(())
}

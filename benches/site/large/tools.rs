//! Every tool: the reads as a person and as an assistant, and the writes as a person.

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::Bench;
use super::script::{self, Line, Values};
use crate::client::{Client, Era, Transport};
use crate::daemon::output;

const PREPARATION: &str = include_str!("preparation.calls");
const READS: &str = include_str!("reads.calls");
const WRITES: &str = include_str!("writes.calls");
pub const SCRIPTS: [&str; 2] = [READS, WRITES];
/// It is in a sequence, which is hidden with it.
const HIDDEN: &str = "Grow light";

fn parse(line: Line, values: &Values) -> Result<(&'static str, Value)> {
    let (tool, arguments) = line.call.split_once(' ').unwrap_or((line.call, "{}"));
    Ok((tool, serde_json::from_str(&values.fill(arguments)).context(line.call)?))
}

fn assistant(bench: &Bench) -> Result<Client> {
    Client::connect(bench.headgate, Transport::Http, Era::Modern)
}

/// Leaves a request waiting, as `$request`.
pub fn ask(bench: &mut Bench) -> Result<()> {
    let mut assistant = assistant(bench)?;
    let wish = json!({ "device_id": "Mist", "state": "on", "duration_seconds": fastrand::u8(10..=250) });
    let reply: Value = assistant.call(&assistant.prepare("operate_device", wish))?;
    bench.values.set("request", reply["confirmation_id"].as_str().context("no request")?);
    Ok(())
}

/// Picks a new `$word`, and has an assistant write the program `Kale $word`, which waits for a review.
pub fn begin_round(bench: &mut Bench) -> Result<()> {
    bench.values.set("word", script::unique_word());
    let (mut assistant, name) = (assistant(bench)?, bench.values.fill("Kale $word"));
    let stages = json!([{ "name": "Leafing" }]);
    let program = json!({ "name": name, "subject": "Kale", "source_note": "Invented", "stages": stages });
    assistant.call::<Value>(&assistant.prepare("create_program", program)).map(drop)
}

/// Checks that no tool is missed, and makes the records that the reads look up.
pub fn prepare(bench: &mut Bench) -> Result<()> {
    let listing = output(bench.headgate.command().arg("call"))?;
    let names = listing.lines().skip(1).filter_map(|line| Some(line.split_whitespace().next()?.to_owned()));
    script::check_covers(&SCRIPTS, &names.collect::<Vec<_>>())?;
    for line in script::lines(PREPARATION) {
        let (tool, arguments) = parse(line, &bench.values)?;
        bench.values.keep(line, &bench.person.call(tool, arguments)?)?;
    }
    let (journal, began) =
        (json!({ "journal_id": bench.values.fill("$journal") }), std::time::Instant::now());
    while bench.person.call("get_plot_journal", journal.clone())?["status"] != "done" {
        ensure!(began.elapsed() < 10 * crate::process::PATIENCE, "the plot's journal was not built");
        std::thread::sleep(std::time::Duration::from_millis(100));
    }
    ask(bench)
}

pub fn reads(bench: &mut Bench) -> Result<()> {
    let wanted: Vec<_> = script::lines(READS).filter(|line| bench.timings.is_wanted(line.call)).collect();
    for &line in &wanted {
        let (tool, arguments) = parse(line, &bench.values)?;
        bench.timings.repeat("Reads by a person", line.call, || bench.person.call(tool, arguments.clone()));
    }
    let mut assistant = assistant(bench)?;
    for (kind, is_shown) in [("Reads by an assistant", true), ("The same, with a device hidden", false)] {
        bench.person.call("set_device_ai", json!({ "device_id": HIDDEN, "is_ai_enabled": is_shown }))?;
        for &line in &wanted {
            let (tool, arguments) = parse(line, &bench.values)?;
            if !is_for_people_only(tool) {
                let request = assistant.prepare(tool, arguments);
                bench.timings.repeat(kind, line.call, || {
                    let reply: Value = assistant.call(&request)?;
                    ensure!(reply["call_state"] == "executed", "{reply}");
                    Ok(())
                });
            }
        }
    }
    bench.person.call("set_device_ai", json!({ "device_id": HIDDEN, "is_ai_enabled": true })).map(drop)
}

fn is_for_people_only(tool: &str) -> bool {
    let (_, own) = READS.split_once("# For people only").unwrap_or_default();
    script::lines(own).any(|line| line.call.split(' ').next() == Some(tool))
}

pub fn writes(bench: &mut Bench) -> Result<()> {
    for _ in 0..bench.timings.rounds {
        begin_round(bench)?;
        ask(bench)?;
        for line in script::lines(WRITES) {
            let (tool, arguments) = parse(line, &bench.values)?;
            let reply =
                bench.timings.time("Writes by a person", line.call, || bench.person.call(tool, arguments));
            if let Some(Err(error)) = reply.map(|reply| bench.values.keep(line, &reply)) {
                bench.timings.fail(line.call, &error);
            }
        }
    }
    Ok(())
}

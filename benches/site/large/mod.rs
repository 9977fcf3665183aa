//! Every tool, page and command: on the demo, on a site of the usual size with a year behind it, and on ten times that.

mod commands;
mod pages;
mod past;
mod records;
mod script;
mod site;
mod timings;
mod tools;

use std::net::{SocketAddr, TcpListener};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use script::Values;
use serde_json::json;
use timings::Timings;

use crate::client::Server;
use crate::daemon::Headgate;
use crate::peers::{self, Broker, Wire};
use crate::person::Person;
use crate::process::{Process, free_address};
use crate::report::{self, Table, Times};
use crate::usual::Plan;
use crate::{Subject, footprint};

#[derive(Args)]
pub struct Options {
    #[command(flatten)]
    subject: Subject,
    /// Keep the filled data folders here, and use those that are here already
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// Only these sites
    #[arg(long, value_delimiter = ',', default_value = "demo,usual,large")]
    sites: Vec<Size>,
    /// List every call, and not only the slowest
    #[arg(long)]
    all: bool,
    /// Only the reads and pages with this in their name, for a profiler. May be repeated
    #[arg(long, value_name = "TEXT")]
    only: Vec<String>,
    /// How often each call is made [default: 4]
    #[arg(long, value_parser = clap::value_parser!(u16).range(1..))]
    rounds: Option<u16>,
}

#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
enum Size {
    Demo,
    Usual,
    Large,
}

/// A running daemon, and what has been measured of it.
struct Bench<'a> {
    headgate: &'a Headgate,
    person: Person,
    values: Values,
    timings: Timings<'a>,
}

pub fn measure(options: &Options) -> Result<()> {
    println!("{}", report::machine()?);
    let mut failures = Vec::new();
    for &size in &options.sites {
        let scratch = options.subject.folder()?;
        println!("\n### {size:?}\n");
        failures.extend(match size {
            Size::Demo => on_the_demo(options, scratch.path()),
            Size::Usual | Size::Large => on_a_year(options, size, scratch.path()),
        }?);
    }
    println!("\nLeft out:\n");
    for (names, why) in tools::SCRIPTS.into_iter().chain([commands::SCRIPT]).flat_map(script::left_out) {
        println!("- {why}: {}.", names.join(", "));
    }
    ensure!(failures.is_empty(), "{} calls failed:\n{}", failures.len(), failures.join("\n"));
    Ok(())
}

fn on_the_demo(options: &Options, scratch: &Path) -> Result<Vec<String>> {
    let mut headgate = Headgate::at(&options.subject.binary, scratch)?;
    let mut command = headgate.command();
    command.args(["demo", "--listen", &headgate.address().to_string()]).stdout(Stdio::piped());
    let mut daemon = Process::listening(command.stderr(Stdio::null()), headgate.address())?;
    // It prints once it has written its records.
    std::io::Read::read_exact(daemon.0.stdout.as_mut().context("no output")?, &mut [0])?;
    headgate.issue_key(&script::unique_word(), "configuration")?;
    time_everything(options, &headgate, &daemon, scratch, Table::new(&["Site", "Figure"]))
}

fn on_a_year(options: &Options, size: Size, scratch: &Path) -> Result<Vec<String>> {
    let (blocks, name) = if size == Size::Large { (10, "large") } else { (1, "usual") };
    let folder = options.keep.as_deref().unwrap_or(scratch).join(name);
    let mut headgate = Headgate::at(&options.subject.binary, &folder)?;
    let broker = Broker::start_at(scratch, fill_once(options, &headgate, &folder, blocks)?)?;
    let wire = Wire::tasmota(broker.address)?;
    peers::start_many_sensors(broker.address, blocks * site::SENSORS, site::EVERY)?;
    headgate.issue_key(&script::unique_word(), "configuration")?;
    if !folder.join("recorded").exists() {
        let _daemon = headgate.start()?;
        records::write(&mut headgate.person()?, blocks)?;
        std::fs::write(folder.join("recorded"), "")?;
    }

    let mut table = Table::new(&["Site", "Figure"]);
    past::describe(&headgate.folder(), &mut table)?;
    let plan = if options.subject.short || !options.only.is_empty() { &Plan::SHORT } else { &Plan::BRIEF };
    footprint::starts(&headgate, plan, &mut table)?;
    let daemon = headgate.start()?;
    headgate.person()?.call("trust_clock", json!({}))?;
    // Until every sensor has reported.
    std::thread::sleep(site::EVERY);
    footprint::idle(&daemon, plan, &mut table)?;
    let offs = offs(&mut headgate.person()?, &wire, plan)?;
    let figure = format!("{} ms, at worst {} ms", offs.percentile(50), offs.percentile(100));
    table.row(&[&format!("\"off\" to the MQTT command, median of {}", offs.count()), &figure]);
    time_everything(options, &headgate, &daemon, scratch, table)
}

/// Returns the address at which the site expects its broker.
fn fill_once(options: &Options, headgate: &Headgate, folder: &Path, blocks: u16) -> Result<SocketAddr> {
    let note = folder.join("broker");
    if !note.exists() {
        let broker = free_address()?;
        std::fs::create_dir_all(folder)?;
        headgate.create(&site::text(blocks, broker), folder)?;
        past::fill(&headgate.folder(), blocks, options.subject.short)?;
        std::fs::write(&note, broker.to_string())?;
    }
    let broker = std::fs::read_to_string(note)?.parse()?;
    TcpListener::bind(broker).with_context(|| format!("the kept site needs {broker} for its broker"))?;
    Ok(broker)
}

/// The site's own schedules may switch other relays meanwhile.
fn offs(person: &mut Person, wire: &Wire, plan: &Plan) -> Result<Times> {
    let mut switch = |on: bool| {
        std::thread::sleep(Duration::from_millis(50));
        let (state, sent) = (if on { "on" } else { "off" }, Instant::now());
        person.call("operate_device", json!({ "device_id": "Tap", "state": state }))?;
        loop {
            let seen = wire.next()?;
            if (seen.channel, seen.on) == (site::TAP_CHANNEL, on) && seen.at > sent {
                return anyhow::Ok(seen.at - sent);
            }
        }
    };
    Times::new((0..plan.switches).map(|_| switch(true).and_then(|_| switch(false))).collect::<Result<_>>()?)
}

/// Returns what failed.
fn time_everything(
    options: &Options,
    headgate: &Headgate,
    daemon: &Process,
    scratch: &Path,
    mut table: Table,
) -> Result<Vec<String>> {
    let rounds = options.rounds.unwrap_or(if options.subject.short { 1 } else { 4 });
    let (values, timings) = (Values::new(headgate, scratch)?, Timings::new(daemon, rounds, &options.only));
    let mut bench = Bench { headgate, person: headgate.person()?, values, timings };
    let memory = |after: &str, table: &mut Table| {
        let (now, peak) = (daemon.memory_mib("VmRSS")?, daemon.memory_mib("VmHWM")?);
        table.row(&[&format!("Memory after {after}"), &format!("{now:.1} MiB, at the peak {peak:.1} MiB")]);
        anyhow::Ok(())
    };
    tools::prepare(&mut bench)?;
    tools::reads(&mut bench)?;
    memory("every read", &mut table)?;
    pages::visit(&mut bench)?;
    memory("every page, and a sign-in", &mut table)?;
    if options.only.is_empty() {
        tools::writes(&mut bench)?;
        commands::run(&mut bench)?;
        memory("every write and command", &mut table)?;
    }
    println!("{table}\n{}\n{}", bench.timings.summary()?, bench.timings.slowest(options.all));
    Ok(bench.timings.failures)
}

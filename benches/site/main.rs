//! Measures the real binary from outside, and prints the tables of docs/performance.md.

mod client;
mod console;
mod daemon;
mod floor;
mod footprint;
mod peers;
mod process;
mod reads;
mod report;
mod switching;

use std::time::Duration;

use anyhow::Result;
use clap::Parser;
use daemon::Headgate;
use peers::{Broker, Wire};
use report::Table;

#[derive(Parser)]
struct Arguments {
    /// A few seconds, to see that it works. The figures mean little
    #[arg(long)]
    short: bool,
    /// Only the console's pages and charts
    #[arg(long)]
    console: bool,
    /// Given by `cargo bench`, and not by `cargo test --benches`
    #[arg(long, hide = true)]
    bench: bool,
    #[command(subcommand)]
    floor: Option<floor::Serve>,
}

/// How much of everything to do.
struct Plan {
    starts: usize,
    idle: Duration,
    /// Less than `idle`, so that each sensor has reported before it is read.
    sensors_every: Duration,
    reads: Duration,
    switches: usize,
    closing_rounds: usize,
    /// Seconds between the samples of the year that is charted.
    history_every: usize,
    page_loads: usize,
}

impl Plan {
    const FULL: Self = Self {
        starts: 20,
        idle: Duration::from_secs(60),
        sensors_every: Duration::from_secs(10),
        reads: Duration::from_secs(5),
        switches: 200,
        closing_rounds: 10,
        history_every: 10,
        page_loads: 30,
    };
    const SHORT: Self = Self {
        starts: 2,
        idle: Duration::from_secs(1),
        sensors_every: Duration::from_millis(300),
        reads: Duration::from_millis(300),
        switches: 5,
        closing_rounds: 1,
        history_every: 600,
        page_loads: 2,
    };
}

fn main() -> Result<()> {
    match Arguments::parse() {
        Arguments { floor: Some(floor), .. } => floor.run(),
        Arguments { bench: true, short, console, .. } => {
            measure(if short { &Plan::SHORT } else { &Plan::FULL }, console)
        }
        Arguments { .. } => Ok(()),
    }
}

fn measure(plan: &Plan, only_console: bool) -> Result<()> {
    // Not the system's temporary folder, which may be in memory, where a commit costs nothing.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let machine = report::machine()?;
    let broker = Broker::start(folder.path())?;
    let mqtt = Wire::tasmota(broker.address)?;
    peers::start_sensors(broker.address, plan.sensors_every)?;
    let headgate = Headgate::init(folder.path(), broker.address)?;

    if only_console {
        println!("{machine}\n\n{}", console::measure(&headgate, plan)?);
        return Ok(());
    }
    let mut footprint = Table::new(&["Footprint", "Figure"]);
    footprint::starts(&headgate, plan, &mut footprint)?;
    let daemon = headgate.start()?;
    footprint::idle(&daemon, plan, &mut footprint)?;
    let reads = reads::compare(&headgate, &daemon, plan)?;
    let switching = switching::measure(&headgate, &mqtt, folder.path(), plan)?;
    footprint::after_load(&daemon, &mut footprint)?;
    drop(daemon);
    let console = console::measure(&headgate, plan)?;

    println!("{machine}\n\n{footprint}\n{reads}\n{switching}\n{console}");
    Ok(())
}

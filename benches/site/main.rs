//! Measures a Headgate binary from outside, and prints the tables of docs/performance.md.

mod client;
mod daemon;
mod disk;
mod floor;
mod footprint;
mod large;
mod peers;
mod person;
mod plan;
mod process;
mod reads;
mod report;
mod soak;
mod switching;
mod usual;

use std::path::PathBuf;

use anyhow::{Context, Result};
use clap::{Args, Parser};
use tempfile::TempDir;

#[derive(Parser)]
enum Benchmark {
    /// Footprint, reads and switching on a site of 32 valves and 64 sensors
    Usual(Subject),
    /// Bytes written and kept for a sample, over days, by this checkout's store
    Disk(disk::Options),
    /// Every tool, page and command, on the demo and on sites with a year of history
    Large(large::Options),
    /// That site with Modbus, under overlapping faults. Fails if a promise is broken. Needs root
    Soak(soak::Soak),
    /// `headgate plan` on a site of 64 outputs
    Plan(Subject),
    #[command(flatten)]
    Floor(floor::Serve),
}

#[derive(Args)]
struct Subject {
    /// The binary to measure
    binary: PathBuf,
    /// A few seconds, to see that it works. The figures mean little
    #[arg(long)]
    short: bool,
    /// Where the data goes for the time of the run. It must be a real disk, since in memory a commit costs nothing
    #[arg(long, default_value = "target")]
    disk: PathBuf,
}

impl Subject {
    fn folder(&self) -> Result<TempDir> {
        tempfile::tempdir_in(&self.disk).with_context(|| format!("cannot write to {}", self.disk.display()))
    }
}

fn main() -> Result<()> {
    match Benchmark::parse() {
        Benchmark::Usual(subject) => usual::measure(&subject),
        Benchmark::Disk(options) => disk::measure(&options),
        Benchmark::Large(options) => large::measure(&options),
        Benchmark::Soak(soak) => soak::run(&soak),
        Benchmark::Plan(subject) => plan::measure(&subject),
        Benchmark::Floor(floor) => floor.run(),
    }
}

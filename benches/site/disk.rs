//! What history costs the disk in the long run. Days of samples go through the store as the daemon sends them,
//! with no waiting between the minutes.

use std::f64::consts::TAU;
use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;
use fastrand::Rng;
use headgate_control::Memory;
use headgate_hal::Measurement;
use headgate_site::{Megabytes, Site, file};
use headgate_store::{self as store, Folder, History, Store};
use jiff::Timestamp;

use crate::daemon::{SENSORS, sensor};
use crate::process::proc_field;
use crate::report::{self, Table};

const MINUTE: i64 = 60;
const DAY: i64 = 86_400;
/// Enough history that each series has index pages of its own, as it has in the long run.
const IMPORTED: i64 = 8 * DAY;
/// It ends midway between two compactions, and so does each whole day after it.
const WARM_UP: i64 = 27 * 60 * MINUTE;
const EVERY: usize = 10;
const START: i64 = 1_800_000_000;
/// How often the engine saves its memory, while all is off and while anything is on.
const SAVES_IDLE: i64 = 30 * MINUTE;
const SAVES_RUNNING: i64 = MINUTE;

#[derive(Args)]
pub struct Options {
    /// The days to measure. A warm-up comes first, and is not counted
    #[arg(long, default_value_t = 2, value_parser = clap::value_parser!(i64).range(1..=365))]
    days: i64,
    /// Where the data goes for the time of the run. It must be a real disk, since writes to memory are not counted
    #[arg(long, default_value = "target")]
    disk: PathBuf,
}

#[derive(Clone, Copy)]
enum Signal {
    /// A daily swing with noise, in tenths, which arrives up to 0.3 s late.
    Air,
    /// Any of a thousand hundredths, as the peers are given, and up to 1 s late, which upsets most intervals.
    Random,
}

struct Case {
    title: &'static str,
    signal: Signal,
    saves_every: i64,
    /// Unless it is the default, history is at this limit from the first day.
    limit: Option<Megabytes>,
}

const CASES: [Case; 4] = [
    Case { title: "Air temperatures", signal: Signal::Air, saves_every: SAVES_IDLE, limit: None },
    Case { title: "Random steps", signal: Signal::Random, saves_every: SAVES_IDLE, limit: None },
    Case {
        title: "Random steps, and an output always on",
        signal: Signal::Random,
        saves_every: SAVES_RUNNING,
        limit: None,
    },
    Case {
        title: "The same, with history at its limit",
        signal: Signal::Random,
        saves_every: SAVES_RUNNING,
        limit: Some(Megabytes(10)),
    },
];

impl Signal {
    fn decimals(self) -> u8 {
        match self {
            Self::Air => 1,
            Self::Random => 2,
        }
    }

    /// The sensors take turns.
    fn sample(self, round: i64, turn: usize, random: &mut Rng) -> (Timestamp, f64) {
        let due = round as f64 + (turn * EVERY) as f64 / f64::from(SENSORS);
        let (late, value) = match self {
            Self::Air => (0.3, 18.0 + 6.0 * (TAU * due / DAY as f64).sin() + 0.6 * random.f64()),
            Self::Random => (1.0, 20.0 + 10.0 * random.f64()),
        };
        (Timestamp::constant((due + late * random.f64()) as i64, 0), value)
    }
}

pub fn measure(options: &Options) -> Result<()> {
    let machine = report::machine()?;
    let heading = format!("{SENSORS} sensors every {EVERY} s, for {} days", options.days);
    let mut table =
        Table::new(&[&heading, "Written for a sample, bytes", "Kept, bytes", "Written a day, MB"]);
    for case in &CASES {
        let scratch = tempfile::tempdir_in(&options.disk)
            .with_context(|| format!("cannot write to {}", options.disk.display()))?;
        let mut recording = Recording::begin(&Folder::create(scratch.path().join("data"))?, case)?;
        recording.run(WARM_UP)?;
        let (written, size) = (bytes_written()?, recording.database_bytes()?);
        recording.run(options.days * DAY)?;
        let (written, grown) = (bytes_written()? - written, recording.database_bytes()? - size);
        ensure!(written > 0.0, "{} is not on a disk", options.disk.display());
        recording.check()?;

        let days = options.days as f64;
        let samples = days * f64::from(SENSORS) * DAY as f64 / EVERY as f64;
        table.row(&[
            case.title,
            &format!("{:.1}", written / samples),
            &if case.limit.is_none() { format!("{:.2}", grown / samples) } else { String::new() },
            &format!("{:.1}", written / days / 1e6),
        ]);
    }
    println!("{machine}\n\n{table}");
    Ok(())
}

fn bytes_written() -> Result<f64> {
    Ok(proc_field("/proc/self/io", "write_bytes")?.parse()?)
}

struct Recording<'a> {
    case: &'a Case,
    site: Site,
    store: Store,
    random: Rng,
    now: i64,
}

impl<'a> Recording<'a> {
    fn begin(folder: &Folder, case: &'a Case) -> Result<Self> {
        let sensors = (1..=SENSORS).map(|number| {
            let board = format!("[board.air{number}]\nprofile = 'sim-air'\n");
            format!("{board}[[input]]\nname = '{}'\nboard = 'air{number}'\n", sensor(number))
        });
        let text = format!("name = 'Benchmark'\ntimezone = 'UTC'\n{}", sensors.collect::<String>());
        let mut site = file::import(&text, &Site::default())?.site;
        site.history_limit = case.limit.unwrap_or(site.history_limit);
        let (store, saved) = (Store::create(folder)?, site.clone());
        store.write(move |db| store::site::save(db, &saved)).wait()?;

        let mut recording = Self { case, site, store, random: Rng::with_seed(0), now: START };
        let (history, measurement) = (History::new(&recording.store), recording.measurement());
        for day in recording.pass(IMPORTED).step_by(DAY as usize) {
            for (turn, input) in recording.site.inputs.iter().enumerate() {
                let rounds = (day..day + DAY).step_by(EVERY);
                let samples = rounds.map(|round| case.signal.sample(round, turn, &mut recording.random));
                history.import(input.id, &measurement, samples).wait()?;
            }
        }
        Ok(recording)
    }

    fn measurement(&self) -> Measurement {
        let mut temperature = self.site.measurements(&self.site.inputs[0])[0].clone();
        temperature.decimals = self.case.signal.decimals();
        temperature
    }

    /// Moves on, and gives the seconds that went by.
    fn pass(&mut self, seconds: i64) -> Range<i64> {
        self.now += seconds;
        self.now - seconds..self.now
    }

    /// The flush stands in for the store's own timer. Checkpoints, compaction and rollups follow by themselves.
    fn run(&mut self, seconds: i64) -> Result<()> {
        let (history, measurement) = (History::new(&self.store), self.measurement());
        for minute in self.pass(seconds).step_by(MINUTE as usize) {
            for round in (minute..minute + MINUTE).step_by(EVERY) {
                for (turn, input) in self.site.inputs.iter().enumerate() {
                    let (at, value) = self.case.signal.sample(round, turn, &mut self.random);
                    history.record(input.id, &measurement, at, value);
                }
            }
            self.store.flush().wait()?;
            if minute % self.case.saves_every == 0 {
                self.store.write(|db| store::memory::save(db, &Memory::default())).wait()?;
            }
        }
        Ok(())
    }

    /// With its free pages, and with what is still in the log.
    fn database_bytes(&self) -> Result<f64> {
        let size = "SELECT 1.0 * page_count * page_size FROM pragma_page_count, pragma_page_size";
        Ok(self.store.read_blocking(|db| Ok(db.query_one(size, [], |row| row.get(0))?))?)
    }

    /// Every sample must still count, and only at the limit may any have become rollups.
    fn check(&self) -> Result<()> {
        let (history, name) = (History::new(&self.store), self.measurement().name);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build()?;
        for input in &self.site.inputs {
            let all = history.query(input.id, &name, Timestamp::UNIX_EPOCH, Timestamp::MAX, 1);
            let count = runtime.block_on(all)?.count;
            ensure!(count == (self.now - START) as u64 / EVERY as u64, "{} has {count} samples", input.name);
        }
        let any = "SELECT EXISTS (SELECT * FROM sample_rollups)";
        let rolled_up: bool = self.store.read_blocking(|db| Ok(db.query_one(any, [], |row| row.get(0))?))?;
        ensure!(rolled_up == self.case.limit.is_some(), "history is not the size that the case needs");
        Ok(())
    }
}

//! Keeps valves busy under overlapping faults, and judges what the boards saw. See docs/faults.md.

mod boards;
mod disk;
mod nuisance;
mod orders;
mod schedule;
mod valves;
mod verdict;
mod vitals;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::thread::{ScopedJoinHandle, scope};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use rustix::process::{Signal, setpriority_process, setsid};
use serde_json::json;

use crate::client::Server;
use crate::daemon::{Headgate, output};
use crate::process::Process;
use crate::report;
use boards::{Boards, FlappingBroker};
use disk::Disk;
use schedule::Schedule;
use verdict::Verdict;

const PRIORITY: i32 = -15;
/// After the last fault, for valves to close and buses to come back.
const CALM: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
pub struct Soak {
    /// The binary to try
    binary: PathBuf,
    #[arg(long, default_value_t = 60, value_parser = clap::value_parser!(u64).range(2..=10_080))]
    minutes: u64,
    /// Picks the faults and the runs
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// Where the disk's image goes for the time of the run, and the daemon's log stays
    #[arg(long, default_value = "target")]
    disk: PathBuf,
}

pub fn run(soak: &Soak) -> Result<()> {
    go_before_other_work().context("the soak needs root, to mount a disk and to raise its priority")?;
    let machine = report::machine()?;
    let folder = tempfile::tempdir_in(&soak.disk).context("cannot write to the folder given as --disk")?;
    let disk = Disk::mount(folder.path())?;
    let broker = FlappingBroker::start(folder.path())?;
    let boards = Boards::start(broker.address())?;
    let headgate = Headgate::init(&soak.binary, disk.path(), broker.address())?;
    let log = soak.disk.join("soak.log");
    let mut daemon = start(&headgate, &log)?;
    output(headgate.command().args(["clock", "--trust"]))?;
    let site = headgate.site().to_owned() + &valves::more_site(boards.modbus);
    headgate.person()?.call("apply_site", json!({ "text": site }))?;

    let schedule = Schedule::new(Duration::from_mins(soak.minutes), soak.seed);
    let mut verdict = Verdict::default();
    let (orders, faults, nuisances, vitals) = scope(|threads| {
        let (headgate, boards, schedule) = (&headgate, &boards, &schedule);
        let broker = threads.spawn(move || broker.flap(schedule));
        let unit = threads.spawn(|| boards.silence_a_unit(schedule));
        let stalls = threads.spawn(|| disk.stall(schedule));
        let nuisances = threads.spawn(|| nuisance::pester(headgate, schedule));
        let drivers: Vec<_> = valves::all()
            .map(|valve| threads.spawn(move || orders::keep_busy(valve, headgate, boards, schedule)))
            .collect();
        let vitals = vitals::watch(headgate, &daemon, schedule, CALM);
        let orders = drivers.into_iter().map(join).collect::<Result<Vec<_>>>()?;
        let (broker, outages) = join(broker)?;
        let faults = verdict::Faults { broker: outages, unit: join(unit)?, disk: join(stalls)? };
        anyhow::Ok((orders, (faults, broker), join(nuisances)?, vitals?))
    })?;
    let ((faults, _broker), ended) = (faults, Instant::now());

    daemon.signal(Signal::TERM)?;
    let status = daemon.0.wait()?;
    verdict.require(status.success(), format!("the daemon ended with {status}"));
    println!("{machine} {} minutes, seed {}.\n", soak.minutes, soak.seed);
    let runs = verdict.valves(&orders, &boards.openings()?, &faults, &schedule, ended)?;
    nuisances.judge(&mut verdict);
    vitals.judge(&mut verdict)?;
    let approvals = orders.iter().flat_map(|(_, orders)| orders).filter(|order| order.is_approved).count();
    database(&headgate, folder.path(), runs, approvals, &mut verdict)?;
    verdict.conclude().with_context(|| format!("the daemon's log is {}", log.display()))
}

/// Children inherit this, so that other work on the machine does not make the lateness that is measured.
fn go_before_other_work() -> Result<()> {
    // Where sessions share the processor as groups, only the group's priority counts against others.
    const GROUP: &str = "/proc/self/autogroup";
    if setsid().is_ok() && Path::new(GROUP).exists() {
        std::fs::write(GROUP, PRIORITY.to_string())?;
    }
    Ok(setpriority_process(None, PRIORITY)?)
}

fn start(headgate: &Headgate, log: &Path) -> Result<Process> {
    let mut command = headgate.command();
    command.args(["run", "--listen", &headgate.address().to_string()]).stderr(File::create(log)?);
    Process::listening(&mut command, headgate.address())
}

fn join<T>(thread: ScopedJoinHandle<'_, Result<T>>) -> Result<T> {
    thread.join().map_err(|_| anyhow!("a thread panicked"))?
}

fn database(
    headgate: &Headgate,
    folder: &Path,
    runs: usize,
    approvals: usize,
    verdict: &mut Verdict,
) -> Result<()> {
    output(headgate.command().arg("backup").arg(folder.join("backup.db")))?;
    let db = rusqlite::Connection::open(headgate.folder().database())?;
    let integrity: String = db.query_one("PRAGMA integrity_check", [], |row| row.get(0))?;
    ensure!(integrity == "ok", "the database is damaged: {integrity}");
    let count =
        |rows: &str| db.query_one(&format!("SELECT count(*) FROM {rows}"), [], |row| row.get::<_, u32>(0));
    let (logged, executed) =
        (count("journal WHERE ran_us IS NOT NULL")?, count("requests WHERE state = 'finished'")?);
    println!(
        "The database passes its checks. It has {logged} runs for the {runs} that the boards saw, \
         and {executed} finished requests for the {approvals} that were acknowledged."
    );
    verdict.require(logged as usize >= runs, "runs are missing from the log");
    verdict.require(executed as usize >= approvals, "acknowledged approvals are missing");
    verdict.require(count("set_aside")? == 0, "damaged values were set aside");
    Ok(())
}

//! Whether the daemon answers, and what it holds, all through the soak.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde::de::IgnoredAny;
use serde_json::json;

use super::schedule::Schedule;
use super::verdict::Verdict;
use crate::client::{Client, Era, Transport};
use crate::daemon::{Headgate, sensor};
use crate::process::{Process, proc_field};
use crate::report::{Table, Times};

const LOOK_EVERY: Duration = Duration::from_secs(1);
const PARTS: usize = 12;
/// Before this, caches are still filling.
const WARM_AFTER: Duration = Duration::from_mins(10);
const STALL_ALARM: &str = "data is not being saved";
const STALL_REFUSAL: &str = "the disk does not answer";

/// Each with how much it may grow once the daemon is warm.
const HELD: [(&str, f64); 3] = [("Memory, MiB", 2.0), ("Threads", 2.0), ("Open files", 4.0)];
const MOST_MIB: f64 = 40.0;
/// Each with the seconds that it may take. The last two query the database, and a query that hangs on a stalled
/// disk is given up after 5 s.
const QUESTIONS: [(&str, u64); 3] = [
    ("An MCP read, on a new connection", 1),
    ("The site's status", 8),
    ("A sensor's history, or a refusal", 8),
];

#[derive(Default)]
pub struct Vitals {
    /// In the order of `HELD`, with the time into the soak.
    held: Vec<(Duration, [f64; 3])>,
    answers: [Vec<Duration>; 3],
    failures: Vec<String>,
    alarms: usize,
    is_alarmed: bool,
}

pub fn watch(headgate: &Headgate, daemon: &Process, schedule: &Schedule, calm: Duration) -> Result<Vitals> {
    let (mut vitals, process) = (Vitals::default(), format!("/proc/{}", daemon.0.id()));
    while Instant::now() < schedule.period.end + calm {
        std::thread::sleep(LOOK_EVERY);
        let memory = daemon.memory_mib("VmRSS").context("the daemon died")?;
        let threads = proc_field(&format!("{process}/status"), "Threads")?.parse()?;
        let files = std::fs::read_dir(format!("{process}/fd"))?.count() as f64;
        vitals.held.push((schedule.period.start.elapsed(), [memory, threads, files]));
        if let Err(error) = vitals.ask(headgate) {
            vitals.failures.push(format!("no answer at {}: {error:#}", schedule.time_of(Instant::now())));
        }
    }
    Ok(vitals)
}

impl Vitals {
    fn ask(&mut self, headgate: &Headgate) -> Result<()> {
        let began = Instant::now();
        let mut client = Client::connect(headgate, Transport::Http, Era::Modern)?;
        client.call::<IgnoredAny>(&client.prepare("get_local_time", json!({})))?;
        self.answers[0].push(began.elapsed());

        let began = Instant::now();
        let status = headgate.person()?.call("get_status", json!({}))?;
        self.answers[1].push(began.elapsed());
        let is_alarmed = status["alarms"].to_string().contains(STALL_ALARM);
        self.alarms += usize::from(is_alarmed && !self.is_alarmed);
        self.is_alarmed = is_alarmed;

        let began = Instant::now();
        let history = headgate.person()?.ask("get_sensor_detail", json!({ "loc_id": sensor(1) }))?;
        self.answers[2].push(began.elapsed());
        ensure!(history["call_state"] == "executed" || history.to_string().contains(STALL_REFUSAL), history);
        Ok(())
    }

    pub fn judge(self, verdict: &mut Verdict) -> Result<()> {
        let mut table = Table::quiet(&["Until minute", HELD[0].0, HELD[1].0, HELD[2].0]);
        for part in self.held.chunks(self.held.len().div_ceil(PARTS)) {
            let [memory, threads, files] = [(0, 1), (1, 0), (2, 0)].map(|(index, decimals)| {
                let (least, most) = extremes(part, index);
                format!("{least:.decimals$} to {most:.decimals$}")
            });
            let minute = format!("{:.0}", part[part.len() - 1].0.as_secs_f64() / 60.0);
            table.row(&[&minute, &memory, &threads, &files]);
        }
        println!("{table}");
        let (_, peak) = extremes(&self.held, 0);
        verdict.require(peak <= MOST_MIB, format!("memory reached {peak:.1} MiB"));
        // A leak lifts the floor, whatever the faults add for a while.
        let warm = &self.held[self.held.partition_point(|(at, _)| *at < WARM_AFTER)..];
        if warm.len() < WARM_AFTER.as_secs() as usize {
            println!("The soak was too short to tell whether these stay flat.\n");
        } else {
            let (early, late) = (&warm[..warm.len() / 4], &warm[warm.len() * 3 / 4..]);
            for (index, (name, most)) in HELD.into_iter().enumerate() {
                let growth = extremes(late, index).0 - extremes(early, index).0;
                verdict.require(growth <= most, format!("{name} grew by {growth:.1}"));
            }
        }

        let mut table = Table::quiet(&["Answer", "p50, ms", "p99, ms", "Worst, ms", "Samples"]);
        for ((name, seconds), times) in QUESTIONS.into_iter().zip(self.answers) {
            let slow = times.iter().filter(|time| **time > Duration::from_secs(seconds)).count();
            verdict.require(slow == 0, format!("{name}: {slow} took over {seconds} s"));
            table.spread(name, &Times::new(times)?);
        }
        println!("{table}\nThe alarm for a stalled disk came {} times.", self.alarms);
        verdict.require(self.alarms > 0, "no stall of the disk raised the alarm");
        self.failures.into_iter().for_each(|failure| verdict.require(false, failure));
        Ok(())
    }
}

fn extremes(samples: &[(Duration, [f64; 3])], index: usize) -> (f64, f64) {
    let values = samples.iter().map(|(_, held)| held[index]);
    values.fold((f64::MAX, f64::MIN), |(least, most), value| (least.min(value), most.max(value)))
}

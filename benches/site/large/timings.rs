//! The times of every call, and their tables.

use std::cmp::Reverse;
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::process::Process;
use crate::report::{Table, Times, milliseconds};

const LIMIT: Duration = Duration::from_millis(50);
const SLOWEST_OF_A_KIND: usize = 3;

pub struct Timings<'a> {
    daemon: &'a Process,
    pub rounds: u16,
    only: &'a [String],
    calls: Vec<Call>,
    pub failures: Vec<String>,
}

struct Call {
    kind: &'static str,
    name: String,
    times: Vec<Duration>,
    /// The least that the daemon used during it.
    cpu: Duration,
}

impl Call {
    /// The median of all but the first.
    fn warm(&self) -> Duration {
        let mut later = self.times[1..].to_vec();
        later.sort_unstable();
        later.get(later.len() / 2).copied().unwrap_or(self.times[0])
    }
}

impl<'a> Timings<'a> {
    pub fn new(daemon: &'a Process, rounds: u16, only: &'a [String]) -> Self {
        Self { daemon, rounds, only, calls: Vec::new(), failures: Vec::new() }
    }

    pub fn is_wanted(&self, name: &str) -> bool {
        self.only.is_empty() || self.only.iter().any(|text| name.contains(text))
    }

    /// A call that fails gets no time, and fails the run at its end.
    pub fn time<T>(&mut self, kind: &'static str, name: &str, call: impl FnOnce() -> Result<T>) -> Option<T> {
        let (used, began) = (self.daemon.threads_cpu_time(), Instant::now());
        let outcome = call();
        let time = began.elapsed();
        // A thread that ended meanwhile takes its time with it.
        let cpu = self.daemon.threads_cpu_time().checked_sub(used).unwrap_or(time);
        let reply = outcome.map_err(|error| self.fail(name, &error)).ok()?;
        match self.calls.iter_mut().find(|call| call.kind == kind && call.name == name) {
            Some(call) => {
                call.times.push(time);
                call.cpu = call.cpu.min(cpu);
            }
            None => self.calls.push(Call { kind, name: name.to_owned(), times: vec![time], cpu }),
        }
        Some(reply)
    }

    /// Makes the call `rounds` times, and returns the last reply.
    pub fn repeat<T>(
        &mut self,
        kind: &'static str,
        name: &str,
        mut call: impl FnMut() -> Result<T>,
    ) -> Option<T> {
        (0..self.rounds).try_fold(None, |_, _| self.time(kind, name, &mut call).map(Some))?
    }

    pub fn fail(&mut self, name: &str, error: &anyhow::Error) {
        self.failures.push(format!("{name:.100}: {:.400}", format!("{error:#}")));
    }

    pub fn summary(&self) -> Result<Table> {
        let mut table = Table::quiet(&[
            "Calls",
            "Count",
            "Median, ms",
            "Worst, ms",
            "Worst first call, ms",
            "Over 50 ms",
        ]);
        for calls in self.calls.chunk_by(|a, b| a.kind == b.kind) {
            let warm = Times::new(calls.iter().map(Call::warm).collect())?;
            let first = Times::new(calls.iter().map(|call| call.times[0]).collect())?;
            let over = calls.iter().filter(|call| call.warm() > LIMIT).count().to_string();
            let (count, median, worst) = (calls.len().to_string(), warm.percentile(50), warm.percentile(100));
            table.row(&[calls[0].kind, &count, &median, &worst, &first.percentile(100), &over]);
        }
        Ok(table)
    }

    pub fn slowest(&self, all: bool) -> Table {
        let mut table = Table::quiet(&["Kind", "Call", "First, ms", "Warm, ms", "Daemon's CPU, ms"]);
        for calls in self.calls.chunk_by(|a, b| a.kind == b.kind) {
            let mut calls: Vec<_> = calls.iter().collect();
            calls.sort_by_cached_key(|call| Reverse(call.warm()));
            for call in calls.into_iter().take(if all { usize::MAX } else { SLOWEST_OF_A_KIND }) {
                let [first, warm, cpu] = [call.times[0], call.warm(), call.cpu].map(milliseconds);
                table.row(&[call.kind, &format!("`{:.90}`", call.name), &first, &warm, &cpu]);
            }
        }
        table
    }
}

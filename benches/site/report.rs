//! Percentiles and Markdown.

use std::fmt;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::process::proc_field;

pub struct Table {
    text: String,
    is_echoed: bool,
}

impl Table {
    pub fn new(headings: &[&str]) -> Self {
        let text = format!("| {} |\n|{}\n", headings.join(" | "), "---|".repeat(headings.len()));
        Self { text, is_echoed: true }
    }

    /// For rows that are all known at once.
    pub fn quiet(headings: &[&str]) -> Self {
        Self { is_echoed: false, ..Self::new(headings) }
    }

    /// Shown at once too, so that a run that fails keeps what it had measured.
    pub fn row(&mut self, cells: &[&str]) {
        let row = format!("| {} |\n", cells.join(" | "));
        if self.is_echoed {
            eprint!("{row}");
        }
        self.text += &row;
    }

    /// A row of the median, p99, the worst and the count.
    pub fn spread(&mut self, name: &str, times: &Times) {
        let [p50, p99, worst] = [50, 99, 100].map(|percent| times.percentile(percent));
        self.row(&[name, &p50, &p99, &worst, &times.count().to_string()]);
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// Sorted, and never empty.
pub struct Times(Vec<Duration>);

impl Times {
    pub fn new(mut times: Vec<Duration>) -> Result<Self> {
        ensure!(!times.is_empty(), "nothing was measured");
        times.sort_unstable();
        Ok(Self(times))
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }

    /// By nearest rank, in milliseconds.
    pub fn percentile(&self, percent: usize) -> String {
        milliseconds(self.0[(self.0.len() * percent).div_ceil(100) - 1])
    }
}

pub fn milliseconds(time: Duration) -> String {
    format!("{:.3}", time.as_secs_f64() * 1e3)
}

pub fn machine() -> Result<String> {
    let processor =
        proc_field("/proc/cpuinfo", "model name").or_else(|_| proc_field("/proc/cpuinfo", "Model"));
    let load = std::fs::read_to_string("/proc/loadavg")?;
    Ok(format!(
        "{} cores of {} ({}); load average {} at the start.",
        std::thread::available_parallelism()?,
        processor.as_deref().unwrap_or("an unnamed processor"),
        std::env::consts::ARCH,
        load.split(' ').next().unwrap_or_default(),
    ))
}

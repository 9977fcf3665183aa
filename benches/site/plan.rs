//! Times `headgate plan` on a site of 64 outputs, from the start of the process to its end.

use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::Subject;

const SITE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/plan.toml");

/// Gives the time and the number of switchings.
fn plan(binary: &Path, to: &str) -> Result<(Duration, usize)> {
    let mut command = Command::new(binary);
    command.args(["plan", SITE, "--from", "2027-01-01", "--to", to, "--json"]);
    let began = Instant::now();
    let output = command.output()?;
    let took = began.elapsed();
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let switchings = serde_json::from_slice::<Vec<serde::de::IgnoredAny>>(&output.stdout)?.len();
    ensure!(switchings > 0, "nothing was planned");
    Ok((took, switchings))
}

pub fn measure(subject: &Subject) -> Result<()> {
    let (spans, rounds): (&[_], _) = if subject.short {
        (&[("a week", "2027-01-07")], 1)
    } else {
        (&[("a quarter", "2027-03-31"), ("a year", "2027-12-31"), ("four years", "2030-12-31")], 5)
    };
    println!("| Plan of 64 outputs | Switchings | Median time | For each switching |\n|---|---|---|---|");
    for (name, to) in spans {
        let mut runs = (0..rounds).map(|_| plan(&subject.binary, to)).collect::<Result<Vec<_>>>()?;
        runs.sort_unstable();
        let (took, switchings) = runs[rounds / 2];
        println!("| {name} | {switchings} | {took:.2?} | {:.1?} |", took.div_f64(switchings as f64));
    }
    Ok(())
}

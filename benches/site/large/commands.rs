//! Every command, from its spawning to its exit.

use anyhow::Result;
use serde_json::Value;

use super::{Bench, script, tools};
use crate::daemon::{Headgate, output};

pub const SCRIPT: &str = include_str!("commands.calls");

/// The commands below `path` that have none below them.
fn all(headgate: &Headgate, path: &str) -> Result<Vec<String>> {
    let help = output(headgate.command().args(path.split_whitespace()).arg("--help"))?;
    let listing =
        help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names = listing.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let mut found = Vec::new();
    for name in names.filter(|name| !["", "help"].contains(name)) {
        found.extend(all(headgate, format!("{path} {name}").trim())?);
    }
    Ok(if found.is_empty() { vec![path.to_owned()] } else { found })
}

/// Split at spaces, but not within single quotes.
fn words(line: &str) -> Vec<&str> {
    let parts = line.split('\'').enumerate();
    parts
        .flat_map(|(index, part)| if index % 2 == 1 { vec![part] } else { part.split_whitespace().collect() })
        .collect()
}

pub fn run(bench: &mut Bench) -> Result<()> {
    script::check_covers(&[SCRIPT], &all(bench.headgate, "")?)?;
    for round in 0..bench.timings.rounds {
        tools::begin_round(bench)?;
        // A backup takes seconds, and as much of the disk again.
        for line in script::lines(SCRIPT).filter(|line| round == 0 || !line.call.starts_with("backup")) {
            if line.call.contains("$request") {
                tools::ask(bench)?;
            }
            let mut command = bench.headgate.command();
            command.args(words(&bench.values.fill(line.call)));
            let printed = bench.timings.time("Commands", line.call, || output(&mut command));
            let reply: Value = serde_json::from_str(&printed.unwrap_or_default()).unwrap_or_default();
            if let Err(error) = bench.values.keep(line, &reply) {
                bench.timings.fail(line.call, &error);
            }
        }
    }
    Ok(())
}

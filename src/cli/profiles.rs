//! `headgate profiles`

use anyhow::{Context, Result};
use headgate_hal::{Profile, Transport};
use headgate_site::closest;
use serde::Serialize;

use super::arguments::Format;
use super::print;

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    transport: Transport,
    description: &'a str,
    has_timer: bool,
}

pub fn list(format: Format) -> Result<()> {
    let rows = Profile::builtin().iter().map(|profile| Row {
        name: &profile.name,
        transport: profile.transport,
        description: &profile.description,
        has_timer: profile.has_timer,
    });
    if format.json {
        return print::json(&rows.collect::<Vec<_>>());
    }
    print::table(["PROFILE", "DEVICE"], rows.map(|row| [row.name.to_owned(), row.description.to_owned()]))
}

/// Under another name, so that it does not hide the built-in one.
pub fn show(name: &str) -> Result<()> {
    let profile = Profile::named(name).with_context(|| {
        match closest(name, Profile::builtin().iter().map(|profile| profile.name.as_str())) {
            Some(meant) => format!("there is no profile {name:?}. Did you mean {meant}?"),
            None => format!("there is no profile {name:?}. `headgate profiles` lists them."),
        }
    })?;
    let table = format!("profile.my-{name}");
    let lines = profile.text().lines().map(|line| {
        let (brackets, heading) = line.split_at(line.len() - line.trim_start_matches('[').len());
        if brackets.is_empty() { format!("{line}\n") } else { format!("{brackets}{table}.{heading}\n") }
    });
    print::verbatim(&format!("\n[{table}]\n{}", lines.collect::<String>()))
}

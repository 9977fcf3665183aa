//! Everything that reaches a terminal goes through here, so that nobody's text can steer it.

use std::io::{ErrorKind, Write};
use std::time::Duration;

use anyhow::Result;
use headgate_site::{duration, is_invisible};
use serde::Serialize;
use tabwriter::TabWriter;

/// The reader has gone, as `head` does. That is no failure.
#[derive(Debug, thiserror::Error)]
#[error("standard output was closed")]
pub struct Closed;

fn harmless(text: &str) -> String {
    text.replace(|c| c != '\n' && is_invisible(c), " ")
}

/// For text that is already safe, such as a site file or JSON. If the reader has gone, the command still does its
/// work and gives its exit code.
pub fn verbatim(text: &str) -> Result<()> {
    while_read(text).or_else(|error| if error.is::<Closed>() { Ok(()) } else { Err(error) })
}

/// The same, but it ends the command once the reader has gone. For one that does nothing but print.
pub fn while_read(text: &str) -> Result<()> {
    let mut out = std::io::stdout().lock();
    match out.write_all(text.as_bytes()).and_then(|()| out.flush()) {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Err(Closed.into()),
        written => Ok(written?),
    }
}

pub fn line(text: impl AsRef<str>) -> Result<()> {
    verbatim(&(harmless(text.as_ref()) + "\n"))
}

/// On standard error.
pub fn note(text: &str) {
    writeln!(std::io::stderr(), "{}", harmless(text)).ok();
}

/// Shows what would be done, and asks.
pub fn agrees(what: &str) -> Result<bool> {
    note(what);
    write!(std::io::stderr(), "\nRun this now? [y/N] ")?;
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer)?;
    Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
}

pub fn warnings(warnings: impl IntoIterator<Item = impl std::fmt::Display>) {
    warnings.into_iter().for_each(|warning| note(&format!("warning: {warning}")));
}

pub fn json(value: &impl Serialize) -> Result<()> {
    verbatim(&(serde_json::to_string_pretty(value)? + "\n"))
}

pub fn table<const N: usize>(heading: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> Result<()> {
    let mut table = TabWriter::new(Vec::new());
    for row in [heading.map(str::to_uppercase)].into_iter().chain(rows) {
        writeln!(table, "{}", row.map(|cell| cell.replace(is_invisible, " ")).join("\t"))?;
    }
    let text = String::from_utf8(table.into_inner()?)?;
    verbatim(&text.lines().flat_map(|line| [line.trim_end(), "\n"]).collect::<String>())
}

pub fn seconds(seconds: u64) -> String {
    duration::format(Duration::from_secs(seconds))
}

/// `2027-01-02T06:00:00+01:00` as `2027-01-02 06:00:00`.
pub fn local(rfc_3339: &str) -> String {
    rfc_3339.get(..19).unwrap_or(rfc_3339).replace('T', " ")
}

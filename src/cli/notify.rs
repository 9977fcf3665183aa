//! `headgate notify`

use anyhow::{Result, ensure};
use clap::Subcommand;
use headgate_store::Folder;
use headgate_tools::people::{ListNotifyTargets, TargetHealth, TestNotify};

use super::arguments::Format;
use super::print;
use super::session::Session;

#[derive(Subcommand)]
pub enum NotifyCommand {
    /// Show what waits for each target, and why it fails
    List(Format),
    /// Send a trial notice, and say what happened
    Test {
        /// Only to this target
        name: Option<String>,
    },
}

pub fn run(folder: &Folder, command: NotifyCommand) -> Result<()> {
    match command {
        NotifyCommand::List(format) => list(folder, format),
        NotifyCommand::Test { name } => test(folder, name),
    }
}

fn list(folder: &Folder, format: Format) -> Result<()> {
    let targets = Session::open(folder)?.call(&ListNotifyTargets {})?.targets;
    if format.json {
        return print::json(&targets);
    }
    let row = |target: TargetHealth| {
        let state = match (target.failing_since.zip(target.fault), target.last_delivered) {
            (Some((since, fault)), _) => format!("failing since {}: {fault}", print::local(&since)),
            (None, Some(at)) => format!("delivered {}", print::local(&at)),
            (None, None) => "not tried since the start".to_owned(),
        };
        [target.name.to_string(), target.kind, target.waiting.to_string(), target.dropped.to_string(), state]
    };
    print::table(["target", "kind", "waiting", "dropped", "state"], targets.into_iter().map(row))
}

fn test(folder: &Folder, name: Option<String>) -> Result<()> {
    let trials = Session::open(folder)?.call(&TestNotify { name })?.trials;
    for trial in &trials {
        print::line(match &trial.fault {
            Some(fault) => format!("{}: not delivered: {fault}", trial.name),
            None => format!("{}: delivered", trial.name),
        })?;
    }
    let failed = trials.iter().filter(|trial| trial.fault.is_some()).count();
    ensure!(failed == 0, "{failed} of {} targets did not take the trial", trials.len());
    Ok(())
}

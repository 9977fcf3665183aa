//! `headgate program`

use std::io::IsTerminal;

use anyhow::{Result, bail, ensure};
use clap::Subcommand;
use headgate_store::Folder;
use headgate_tools::Object;
use headgate_tools::space::{GetProgram, ListPrograms, ProgramSummary, ReviewProgram};

use super::arguments::Format;
use super::session::Session;
use super::{Exit, approvals, print};

#[derive(Subcommand)]
pub enum ProgramCommand {
    /// List the programs, and which wait for review
    List(Format),
    /// Show what an assistant wrote and which targets it would change, and let it steer if you agree
    Review {
        /// The program's name
        name: String,
        /// Do not ask, if this is still the latest version. Needed without a terminal
        #[arg(long, value_name = "VERSION")]
        accept: Option<u32>,
    },
}

pub fn run(folder: &Folder, command: ProgramCommand) -> Result<()> {
    match command {
        ProgramCommand::List(format) => list(folder, format),
        ProgramCommand::Review { name, accept } => review(folder, name, accept),
    }
}

fn list(folder: &Folder, format: Format) -> Result<()> {
    let programs = Session::open(folder)?.call(&ListPrograms::default())?.programs;
    if format.json {
        return print::json(&programs);
    }
    let row = |program: ProgramSummary| {
        let state = match (program.needs_review, program.reviewed_at) {
            (false, _) => "reviewed",
            (true, Some(_)) => "changes wait for review",
            (true, None) => "waits for review",
        };
        let plots: Vec<_> = program.plots.iter().map(ToString::to_string).collect();
        [
            program.name.to_string(),
            program.subject.to_string(),
            program.version.to_string(),
            state.to_owned(),
            plots.join(", "),
        ]
    };
    print::table(["name", "subject", "version", "state", "plots"], programs.into_iter().map(row))
}

fn review(folder: &Folder, name: String, accept: Option<u32>) -> Result<()> {
    let latest = Session::open(folder)?.call(&GetProgram { program_id: name })?.summary;
    let tool = ReviewProgram {
        program_id: latest.program_id.to_string(),
        version: accept.unwrap_or(latest.version),
    };
    let preview = Session::open(folder)?.preview(&tool)?;
    let sections = [
        ("Program", &preview.effects),
        ("Targets now", &preview.plan_before),
        ("Afterwards", &preview.plan_after),
    ];
    let told =
        approvals::in_sections(&preview.summary, sections.map(|(heading, lines)| (heading, &lines[..])));
    if accept.is_none() && std::io::stdin().is_terminal() {
        ensure!(print::agrees(&told)?, "not reviewed; nothing has changed");
    } else {
        print::line(told)?;
        if accept.is_none() {
            bail!(Exit::Usage(format!("to let it steer, run this again with --accept {}", tool.version)));
        }
    }
    Session::open(folder)?.call_with::<_, Object>(&tool, Object::new())?;
    print::line("Reviewed.")
}

//! `headgate doctor`

use std::io::IsTerminal;

use anyhow::{Result, bail};
use clap::Args;
use headgate_store::Folder;
use headgate_tools::commissioning::MeasureTimer;
use headgate_tools::diagnosis::{About, CheckSite, Checkup, Finding, Verdict, check_folder};

use super::arguments::Format;
use super::session::Session;
use super::{Exit, print};

#[derive(Args)]
pub struct Doctor {
    /// Instead, switch this output on once and time its device's own auto-off. Needs the daemon
    #[arg(long, value_name = "OUTPUT")]
    timer: Option<String>,
    /// Do not ask before switching. Needed without a terminal
    #[arg(long, short, requires = "timer")]
    yes: bool,
    /// Fail on warnings and skipped checks too
    #[arg(long)]
    strict: bool,
    #[command(flatten)]
    format: Format,
}

pub fn doctor(folder: &Folder, Doctor { timer, yes, strict, format }: Doctor) -> Result<()> {
    let (findings, json) = match timer {
        Some(device_id) => {
            let tool = MeasureTimer { device_id };
            if !yes {
                ask(folder, &tool)?;
            }
            let measured = Session::open(folder)?.call(&tool)?;
            (vec![measured.finding.clone()], serde_json::to_value(measured)?)
        }
        None => {
            let checkup = examine(folder);
            (checkup.findings.clone(), serde_json::to_value(checkup)?)
        }
    };
    let shown = if format.json { print::json(&json) } else { show(&findings) };
    let count = |verdict| findings.iter().filter(|finding| finding.verdict == verdict).count();
    let [problems, warnings, skipped] = [Verdict::Problem, Verdict::Warning, Verdict::Skipped].map(count);
    let tally = format!("problems: {problems}, warnings: {warnings}, skipped: {skipped}");
    if problems > 0 || strict && warnings + skipped > 0 {
        bail!(tally);
    }
    print::note(&tally);
    shown
}

/// A folder that does not open is a finding like any other.
fn examine(folder: &Folder) -> Checkup {
    let mut daemon_running = false;
    let checkup = Session::open(folder).and_then(|mut session| {
        daemon_running = matches!(session, Session::Daemon(_));
        session.call(&CheckSite { skip_database: true })
    });
    let mut checkup = checkup.unwrap_or_else(|error| {
        let finding = About("doctor", "the other checks")
            .problem(format!("could not run: {error:#}"), "Mend that, or try sudo, and run doctor again.");
        Checkup { daemon_running, findings: vec![finding] }
    });
    // This can take minutes on a card. Here it has no limit of time, and needs neither the daemon nor the folder's lock.
    checkup.findings.extend(check_folder(folder));
    checkup
}

fn ask(folder: &Folder, tool: &MeasureTimer) -> Result<()> {
    if !std::io::stdin().is_terminal() {
        bail!(Exit::Usage(
            "this switches the output on, and there is no terminal to ask on; add --yes".into()
        ));
    }
    let preview = Session::open(folder)?.preview(tool)?;
    if !print::agrees(&preview.summary)? {
        bail!("nothing was switched");
    }
    Ok(())
}

fn show(findings: &[Finding]) -> Result<()> {
    let row = |it: &Finding| [it.verdict.to_string(), it.check.clone(), it.subject.clone(), it.found.clone()];
    print::table(["result", "check", "of", "found"], findings.iter().map(row))?;
    for verdict in [Verdict::Problem, Verdict::Warning, Verdict::Skipped] {
        for finding in findings.iter().filter(|finding| finding.verdict == verdict) {
            print::line(format!("\n{verdict}: {} {}: {}", finding.check, finding.subject, finding.found))?;
            let advice = finding.likely_cause.iter().chain(&finding.mend);
            advice.into_iter().try_for_each(|line| print::line(format!("  {line}")))?;
        }
    }
    Ok(())
}

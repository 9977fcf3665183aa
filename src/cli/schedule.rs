//! `headgate schedule`

use anyhow::Result;
use clap::Args;
use headgate_store::Folder;
use headgate_tools::schedule::{DeleteSchedule, JobRow, MOST_JOB_ROWS, SearchSchedule};

use super::arguments::Format;
use super::print;
use super::session::Session;

#[derive(Args)]
pub struct ScheduleCommand {
    /// Only for this place or device
    name: Option<String>,
    /// Also those that are over, newest first
    #[arg(long)]
    past: bool,
    /// Delete the job with this id
    #[arg(long, value_name = "ID", conflicts_with_all = ["name", "past"])]
    delete: Option<String>,
    #[command(flatten)]
    format: Format,
}

pub fn run(folder: &Folder, ScheduleCommand { name, past, delete, format }: ScheduleCommand) -> Result<()> {
    let mut session = Session::open(folder)?;
    if let Some(job_id) = delete {
        return print::line(session.call(&DeleteSchedule { job_id, reason: None })?.message);
    }
    let limit = Some(MOST_JOB_ROWS);
    let schedule = session.call(&SearchSchedule {
        target_name: name,
        include_past: past,
        limit,
        ..Default::default()
    })?;
    if schedule.truncated {
        print::note(&format!("These are {} of {} jobs.", schedule.count, schedule.total));
    }
    if format.json {
        return print::json(&schedule.results);
    }
    print::table(["when", "state", "who", "what", "id"], schedule.results.into_iter().map(row))
}

fn row(job: JobRow) -> [String; 5] {
    let last = job.last_firing.and_then(|last| Some(format!("last {}: {}", last.outcome, last.detail?)));
    let place = job.location.filter(|name| !job.content.contains(name.as_str())).map(|name| name.to_string());
    let what: Vec<_> =
        [Some(job.content), place, job.repeats, last, job.note].into_iter().flatten().collect();
    [
        job.when.as_deref().map(print::local).unwrap_or_default(),
        job.state.as_str().to_lowercase(),
        job.worker.unwrap_or_else(|| job.owner.to_string()),
        what.join("; "),
        job.job_id.to_string(),
    ]
}

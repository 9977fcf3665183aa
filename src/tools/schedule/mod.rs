//! The `schedule` drawer.

mod arguments;
mod edit;
mod listing;
mod reserve;
mod wording;
mod work;

pub use edit::*;
use headgate_records::schedule::{Job, JobKind, Subject, table};
use headgate_site::{OutputId, Site};
pub use listing::*;
pub use reserve::*;
pub(super) use wording::describe;
pub use work::*;

use super::context::today;
use super::target::Version;
use super::thing::Thing;
use super::{Context, Failure, Target};

const MOST_OPEN_WORK: u32 = 2000;
const MOST_OPEN_RESERVATIONS: u32 = 500;

impl From<Subject> for Target {
    fn from(subject: Subject) -> Self {
        match subject {
            Subject::Place(id) => Self::Place(id),
            Subject::Output(id) => Self::Output(id),
            Subject::Input(id) => Self::Input(id),
        }
    }
}

/// `None` once it is removed, or where it is hidden.
fn thing_of(site: &Site, subject: Subject) -> Option<Thing<'_>> {
    match subject {
        Subject::Place(id) => site.place(id).map(Thing::Place),
        Subject::Output(id) => site.output(id).map(Thing::Output),
        Subject::Input(id) => site.input(id).map(Thing::Input),
    }
}

/// A removed device may have been a hidden one, so its jobs are for people too.
fn is_shown(context: &Context, site: &Site, job: &Job) -> bool {
    let device = job.subject().filter(|subject| !matches!(subject, Subject::Place(_)));
    context.caller.is_person() || device.is_none_or(|device| thing_of(site, device).is_some())
}

/// With one job for the whole site among them there are none, which is how the gate is told so.
fn targets_of<'a>(jobs: impl IntoIterator<Item = &'a Job>) -> Vec<Target> {
    jobs.into_iter().map(|job| job.subject().map(Target::from)).collect::<Option<_>>().unwrap_or_default()
}

/// All that a reservation of this output rests on.
pub(super) fn version_of(context: &Context, output: OutputId) -> Result<String, Failure> {
    let (site, output) = (context.engine.site(), Version::of(&[Target::Output(output)], context)?);
    Ok(serde_json::to_string(&(output, site.timezone.iana_name(), site.position))?)
}

fn check_room(context: &Context, kind: JobKind, more: usize) -> Result<(), Failure> {
    let (most, what) = match kind {
        JobKind::Human => (MOST_OPEN_WORK, "work items"),
        JobKind::ControlOutput => (MOST_OPEN_RESERVATIONS, "reservations"),
    };
    if context.read(|db| table::count_open(db, kind, today(context)))? as usize + more > most as usize {
        return Err(Failure::failed(format!(
            "The schedule holds {most} coming {what} at most. Delete some."
        )));
    }
    Ok(())
}

/// All or none.
async fn save(context: &Context, jobs: Vec<Job>) -> Result<(), Failure> {
    let (today, edits) = (today(context), context.schedule_edits.clone());
    let work = move |db: &rusqlite::Transaction| {
        jobs.iter().try_for_each(|job| table::save(db, job))?;
        table::forget_oldest(db, today)
    };
    Ok(context.store.write_then(work, move |()| edits.notify_one()).await?)
}

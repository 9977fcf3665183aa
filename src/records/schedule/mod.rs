//! The schedule ledger: work for people, and reservations that switch an output at a set time.

mod reservation;
pub mod table;
#[cfg(test)]
mod tests;
mod timing;

use headgate_site::{InputId, Name, OutputId, PlaceId, Site, id_type};
use headgate_store::column::word_enum;
use jiff::Timestamp;
pub use reservation::{Firing, FiringOutcome, GRACE, Reservation, Run, Step};
use serde::{Deserialize, Serialize};
pub use timing::{At, Every, Repeat, SolarEvent, Timing, TimingError};

id_type!(JobId);

word_enum!(JobState, "a job's state" {
    Pending = "PENDING",
    /// Every time has passed. For a reservation, the last one went as planned.
    Completed = "COMPLETED",
    Failed = "FAILED",
    /// What it was approved for has changed.
    Void = "VOID",
    Archived = "ARCHIVED",
});

word_enum!(JobKind, "a kind of job" { Human = "human", ControlOutput = "control_output" });

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Job {
    pub id: JobId,
    /// Counts edits by people, not firings.
    pub revision: u32,
    /// Who made, approved or last edited it. A reservation runs with this user's rights.
    pub owner: Name,
    pub state: JobState,
    /// Why it is void or archived.
    pub note: Option<String>,
    pub timing: Timing,
    /// No time up to this one may fire, whatever the clock says later.
    pub spent: Timestamp,
    pub task: Task,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Task {
    Work(Work),
    Switch(Reservation),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Work {
    pub content: String,
    pub worker: Option<String>,
    pub tags: Vec<String>,
    pub minutes: Option<u32>,
    /// Without one, the whole site.
    pub subject: Option<Subject>,
    /// Then `subject` is its place.
    pub plot: Option<WorkedPlot>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct WorkedPlot {
    pub id: crate::plots::PlotId,
    /// As it was then.
    pub name: Name,
}

/// What a job is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    Place(PlaceId),
    Output(OutputId),
    Input(InputId),
}

impl Job {
    pub fn new(owner: Name, timing: Timing, task: Task) -> Self {
        let (id, state, spent) = (JobId::random(), JobState::Pending, Timestamp::UNIX_EPOCH);
        Self { id, revision: 0, owner, state, note: None, timing, spent, task }
    }

    pub fn kind(&self) -> JobKind {
        if self.reservation().is_some() { JobKind::ControlOutput } else { JobKind::Human }
    }

    pub fn reservation(&self) -> Option<&Reservation> {
        match &self.task {
            Task::Switch(reservation) => Some(reservation),
            Task::Work(_) => None,
        }
    }

    pub fn subject(&self) -> Option<Subject> {
        match &self.task {
            Task::Work(work) => work.subject,
            Task::Switch(reservation) => Some(Subject::Output(reservation.output)),
        }
    }

    pub fn plot(&self) -> Option<&WorkedPlot> {
        if let Task::Work(work) = &self.task { work.plot.as_ref() } else { None }
    }

    /// Work stays due for the rest of its day.
    pub fn next_time(&self, site: &Site, now: Timestamp) -> Option<Timestamp> {
        match &self.task {
            _ if self.state != JobState::Pending => None,
            Task::Switch(reservation) => reservation.due,
            Task::Work(_) => {
                let midnight =
                    site.timezone.to_timestamp(site.timezone.to_datetime(now).date().into()).ok()?;
                self.timing.after(site, midnight.checked_sub(jiff::SignedDuration::from_secs(1)).ok()?).next()
            }
        }
    }
}

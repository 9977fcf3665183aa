//! Changing and deleting jobs.

use headgate_control::Refusal;
use headgate_records::schedule::{At, Job, JobId, JobState, Reservation, Task, Timing, table};
use headgate_site::{Name, duration};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::arguments::{self, LONGEST_CONTENT, LONGEST_LABEL, line};
use super::reserve::armed;
use super::{JobRow, check_room, describe, is_shown, save, targets_of, version_of, wording};
use crate::several::given;
use crate::{
    Change, Class, Context, Drawer, Failure, Preview, ReasonCode, Spec, Target, Tool, WriteTool, resolve,
};

#[derive(Deserialize, JsonSchema)]
pub struct EditSchedule {
    pub job_id: String,
    pub date: Option<String>,
    pub time: Option<String>,
    pub duration_minutes: Option<f64>,
    pub content: Option<String>,
    pub worker: Option<String>,
    pub target_name: Option<String>,
    #[schemars(skip)]
    pub target_id: Option<String>,
    pub repeat: Option<String>,
    pub until: Option<String>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct DeleteSchedule {
    pub job_id: String,
    pub reason: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct JobEdit {
    before: Job,
    after: Job,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct JobEdited {
    pub message: String,
    #[serde(flatten)]
    pub job: JobRow,
}

impl Tool for EditSchedule {
    const SPEC: Spec = Spec::new(
        "edit_schedule",
        "Change a job",
        Drawer::Schedule,
        Class::Approval,
        "Change a work item or reservation. A person must approve.",
    )
    .hiding(&["target_id"])
    .with_hint(
        "What is not given stays. In a series, date is the first day; repeat \"none\" makes it a single time. A \
         reservation has no content or worker. Whoever approves becomes the owner, and a void reservation is armed \
         again: job_id alone does that.",
    );
    type Output = JobEdited;
}

impl Tool for DeleteSchedule {
    const SPEC: Spec = Spec::new(
        "delete_schedule",
        "Delete a job",
        Drawer::Schedule,
        Class::Approval,
        "Cancel a work item or reservation; a run that has begun goes on. A person must approve.",
    )
    .working_offline();
    type Output = JobEdited;
}

fn find(context: &Context, typed: &str) -> Result<Job, Failure> {
    let found = typed.parse::<JobId>().ok().map(|id| context.read(|db| table::find(db, id))).transpose()?;
    match found.flatten().filter(|job| is_shown(context, &context.engine.site(), job)) {
        Some(job) if job.state == JobState::Archived => Err(Failure::failed("That job has been deleted.")),
        Some(job) => Ok(job),
        None => Err(Failure::failed("There is no job with that id. search_schedule lists them.")
            .because(ReasonCode::TargetNotFound)),
    }
}

impl WriteTool for EditSchedule {
    type Change = JobEdit;

    fn propose(self, context: &Context) -> Result<JobEdit, Failure> {
        let (before, site) = (find(context, &self.job_id)?, context.engine.site());
        let mut after = Job { timing: self.timing(context, &before.timing)?, ..before.clone() };
        let minutes = self.duration_minutes.filter(|minutes| *minutes != 0.0);
        let content = line("content", self.content, LONGEST_CONTENT)?;
        let worker = line("worker", self.worker, LONGEST_LABEL)?;
        let (name, id) = (given(self.target_name), given(self.target_id));
        match &mut after.task {
            Task::Work(work) => {
                work.content = content.unwrap_or(work.content.clone());
                work.worker = worker.or(work.worker.take());
                work.minutes = minutes.map(arguments::minutes).transpose()?.or(work.minutes);
                if name.is_some() || id.is_some() {
                    (work.subject, work.plot) = arguments::subject(context, name, id)?;
                }
            }
            Task::Switch(_) if content.is_some() || worker.is_some() => {
                return Err(Failure::invalid("A reservation has no content or worker."));
            }
            Task::Switch(reservation) => {
                edit_reservation(context, reservation, id.or(name), minutes)?;
                // A series that has begun goes on from now.
                let from = context.engine.now().wall.max(after.spent);
                let due = after.timing.after(&site, from).next();
                after.arm(
                    due.ok_or_else(|| Failure::invalid(format!("That time has passed: {}.", after.timing)))?,
                );
            }
        }
        if before.state != JobState::Pending {
            check_room(context, before.kind(), 1)?;
        }
        let change = JobEdit { before, after };
        change.preview(context)?;
        Ok(change)
    }
}

impl EditSchedule {
    fn timing(&self, context: &Context, old: &Timing) -> Result<Timing, Failure> {
        let date = given(self.date.clone()).map(|typed| arguments::date("date", &typed)).transpose()?;
        let time = given(self.time.clone()).map(|typed| arguments::time("time", &typed)).transpose()?;
        let repeat = arguments::repeat(self.repeat.clone(), self.until.clone(), old.repeat.as_ref())?;
        arguments::checked(
            context,
            Timing { date: date.unwrap_or(old.date), at: time.map_or(old.at, At::clock), repeat },
        )
    }
}

fn edit_reservation(
    context: &Context,
    reservation: &mut Reservation,
    target: Option<String>,
    minutes: Option<f64>,
) -> Result<(), Failure> {
    let site = context.engine.site();
    let output = match target {
        Some(typed) => resolve::output_or_valve_of_place(&site, &typed)?,
        None => site.output(reservation.output).ok_or(Refusal::Gone)?,
    };
    (reservation.output, reservation.output_name) = (output.id, output.name.clone());
    reservation.version = version_of(context, output.id)?;
    if let Some(minutes) = minutes {
        let run = reservation.run.as_mut().ok_or_else(|| Failure::invalid("An \"off\" has no duration."))?;
        let time = duration::from_seconds(minutes * 60.0).map_err(Failure::invalid)?;
        run.duration = Some(time).filter(|time| !time.is_zero()).ok_or(Refusal::NoDuration)?;
    }
    Ok(())
}

impl WriteTool for DeleteSchedule {
    type Change = JobEdit;

    fn propose(self, context: &Context) -> Result<JobEdit, Failure> {
        let (before, note) = (find(context, &self.job_id)?, line("reason", self.reason, LONGEST_CONTENT)?);
        Ok(JobEdit { after: Job { state: JobState::Archived, note, ..before.clone() }, before })
    }
}

impl JobEdit {
    fn deletes(&self) -> bool {
        self.after.state == JobState::Archived
    }

    /// A firing meanwhile voids an edit, whose next time was chosen without it, but not a deletion.
    fn check_current(&self, current: Option<Job>) -> Result<Job, Failure> {
        let is_same = |job: &Job| {
            job.revision == self.before.revision && (self.deletes() || job.spent == self.before.spent)
        };
        let message = "The job has been changed, or has run, since this was asked.";
        current.filter(is_same).ok_or_else(|| Failure::refused(ReasonCode::TargetChanged, message))
    }
}

impl Change for JobEdit {
    type Output = JobEdited;

    fn preview(&self, context: &Context) -> Result<Preview, Failure> {
        self.check_current(context.read(|db| table::find(db, self.before.id))?)?;
        let site = context.engine.site();
        let before = describe(&site, &self.before);
        if self.deletes() {
            return Ok(Preview::of(format!("Delete from the schedule: {before}.")));
        }
        let after = if self.after.reservation().is_some() {
            let (reservation, due) = armed(context, &self.after)?;
            wording::preview(context, &self.after, reservation, due)?
        } else {
            Preview::of(format!("{}.", describe(&site, &self.after)))
        };
        Ok(Preview {
            summary: format!("{} It replaces: {before}.", after.summary),
            plan_before: vec![before],
            ..after
        })
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<JobEdited, Failure> {
        let id = self.before.id;
        let current = self.check_current(context.store.read(move |db| table::find(db, id)).await?)?;
        let revision = current.revision + 1;
        let (verb, job) = if self.deletes() {
            ("Deleted", Job { revision, state: self.after.state, note: self.after.note, ..current })
        } else {
            if self.after.reservation().is_some() {
                armed(context, &self.after)?;
            }
            ("Changed", Job { revision, owner: by.clone(), ..self.after })
        };
        let site = context.engine.site();
        let message = format!("{verb}: {}.", describe(&site, &job));
        let row = JobRow::of(&site, &job, context.engine.now().wall);
        save(context, vec![job]).await?;
        Ok(JobEdited { message, job: row })
    }

    fn targets(&self) -> Vec<Target> {
        targets_of([&self.before, &self.after])
    }
}

//! Reading the ledger.

use headgate_records::schedule::{FiringOutcome, Job, JobId, JobKind, JobState, Subject, Task, table};
use headgate_site::{Name, Site};
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{arguments, is_shown, thing_of, today, wording};
use crate::record::limits;
use crate::several::given;
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool};

const USUAL_ROWS: usize = 20;
pub const MOST_JOB_ROWS: usize = 500;

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct SearchSchedule {
    pub query: Option<String>,
    pub target_name: Option<String>,
    #[serde(default)]
    pub include_past: bool,
    pub limit: Option<usize>,
    #[serde(default)]
    #[schemars(skip)]
    pub include_archived: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Schedule {
    pub count: usize,
    pub total: usize,
    pub truncated: bool,
    pub when_tz: Option<String>,
    pub results: Vec<JobRow>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct JobRow {
    pub job_id: JobId,
    /// Its next time, or else its last.
    pub when: Option<String>,
    pub content: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub tags: Vec<String>,
    pub location: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plot: Option<Name>,
    pub kind: JobKind,
    pub state: JobState,
    pub owner: Name,
    /// For a series.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repeats: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_firing: Option<FiringRow>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    pub editable: bool,
    pub deletable: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct FiringRow {
    pub due: String,
    pub outcome: FiringOutcome,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub detail: Option<String>,
}

impl JobRow {
    pub(crate) fn of(site: &Site, job: &Job, now: Timestamp) -> Self {
        let (next, last) = (job.next_time(site, now), job.reservation().and_then(|own| own.last.as_ref()));
        let (worker, tags) = match &job.task {
            Task::Work(work) => (work.worker.clone(), work.tags.clone()),
            Task::Switch(_) => (None, Vec::new()),
        };
        let is_past_work = job.state == JobState::Pending && job.kind() == JobKind::Human && next.is_none();
        let when = next.or(last.map(|last| last.due)).or_else(|| job.timing.first(site));
        Self {
            job_id: job.id,
            when: when.map(|at| site.local_time(at)),
            content: wording::content(site, job),
            worker,
            tags,
            location: job.subject().and_then(|own| thing_of(site, own)).map(|thing| thing.own_name().clone()),
            plot: job.plot().map(|plot| plot.name.clone()),
            kind: job.kind(),
            state: if is_past_work { JobState::Completed } else { job.state },
            owner: job.owner.clone(),
            repeats: job.timing.repeat.as_ref().map(|_| job.timing.to_string()),
            last_firing: last.map(|last| FiringRow {
                due: site.local_time(last.due),
                outcome: last.outcome,
                detail: last.detail.clone(),
            }),
            note: job.note.clone(),
            editable: job.state != JobState::Archived,
            deletable: job.state != JobState::Archived,
        }
    }
}

impl Tool for SearchSchedule {
    const SPEC: Spec = Spec::new(
        "search_schedule",
        "Schedule",
        Drawer::Schedule,
        Class::Read,
        "Coming work items and device reservations, soonest first. include_past adds how earlier ones went. \
         Sequences are not here.",
    )
    .hiding(&["include_archived"])
    .working_offline();
    type Output = Schedule;
}

impl ReadTool for SearchSchedule {
    async fn read(self, context: &Context, _: &Caller) -> Result<Schedule, Failure> {
        context.off_thread(|context| self.search(context)).await
    }
}

impl SearchSchedule {
    fn search(self, context: &Context) -> Result<Schedule, Failure> {
        let (site, now) = (context.engine.site(), context.engine.now().wall);
        let (scope, plot) = arguments::subject(context, self.target_name, None)?;
        let query = arguments::line("query", given(self.query), arguments::LONGEST_LABEL)?;
        let query = query.map(|query| query.to_lowercase());
        let is_history = self.include_past || self.include_archived;
        let mut jobs =
            context.read(|db| if is_history { table::all(db) } else { table::open(db, today(context)) })?;
        jobs.retain(|job| {
            is_shown(context, &site, job)
                && (self.include_archived || job.state != JobState::Archived)
                && scope.is_none_or(|scope| is_within(&site, job, scope))
                && plot.as_ref().is_none_or(|plot| job.plot().is_some_and(|own| own.id == plot.id))
                && query.as_ref().is_none_or(|query| mentions(&site, job, query))
        });
        if is_history {
            jobs.reverse();
        } else {
            jobs.retain(|job| job.next_time(&site, now).is_some());
            jobs.sort_by_cached_key(|job| job.next_time(&site, now));
        }
        let limit = limits::rows(self.limit, USUAL_ROWS, MOST_JOB_ROWS);
        let results: Vec<_> = jobs.iter().take(limit).map(|job| JobRow::of(&site, job, now)).collect();
        let (count, total, when_tz) =
            (results.len(), jobs.len(), site.timezone.iana_name().map(str::to_owned));
        Ok(Schedule { count, total, truncated: count < total, when_tz, results })
    }
}

fn is_within(site: &Site, job: &Job, scope: Subject) -> bool {
    let around = job.subject().and_then(|own| thing_of(site, own)).and_then(|thing| thing.place());
    job.subject() == Some(scope) || matches!(scope, Subject::Place(place) if site.is_within(around, place))
}

fn mentions(site: &Site, job: &Job, query: &str) -> bool {
    let mut text = wording::content(site, job);
    if let Task::Work(work) = &job.task {
        let place = work.subject.and_then(|own| thing_of(site, own)).map(|thing| thing.own_name().as_str());
        let words = work.worker.iter().chain(&work.tags).map(String::as_str).chain(place);
        let words = words.chain(work.plot.iter().map(|plot| plot.name.as_str()));
        text.extend(words.flat_map(|word| [" ", word]));
    }
    let text = text.to_lowercase();
    query.split_whitespace().all(|word| text.contains(word))
}

//! Work for people. Nothing moves at its time.

use std::time::Duration;

use headgate_records::schedule::{At, Job, JobKind, Subject, Task, Timing, Work};
use headgate_site::{DAY, Name, PlaceKind, Site, TimeOfDay};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::arguments::{self, LONGEST_CONTENT, LONGEST_LABEL, REPEAT_HINT, line};
use super::{JobRow, check_room, describe, save, targets_of, thing_of};
use crate::record::limits;
use crate::resolve::Named;
use crate::several::given;
use crate::{
    Change, Class, Context, Drawer, Failure, Preview, Spec, Target, ThingType, Tool, WriteTool, preview,
};

const MOST_ENTRIES: usize = 100;
const USUAL_MINUTES: u32 = 60;

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct AddSchedule {
    pub date: String,
    pub content: String,
    /// Default 09:00.
    pub time: Option<String>,
    pub worker: Option<String>,
    pub tags: Option<String>,
    pub target_name: Option<String>,
    #[schemars(skip)]
    pub target_id: Option<String>,
    pub repeat: Option<String>,
    pub until: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct AddScheduleBatch {
    pub date: String,
    pub entries: Vec<BatchEntry>,
    pub content: Option<String>,
    pub worker: Option<String>,
    #[schemars(skip)]
    pub tags: Option<String>,
    pub window_start: Option<String>,
    pub window_end: Option<String>,
    pub duration_minutes: Option<f64>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BatchEntry {
    pub target_name: Option<String>,
    #[schemars(skip)]
    pub target_id: Option<String>,
    pub time: String,
    pub content: Option<String>,
    pub worker: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct AddingWork(Vec<Job>);

#[derive(Debug, Serialize)]
#[serde(untagged)]
pub enum WorkAdded {
    One(Box<AddedWork>),
    Batch { count: usize, failed_count: usize, results: Vec<AddedWork> },
}

#[derive(Debug, Serialize)]
pub struct AddedWork {
    pub message: String,
    pub attached: bool,
    #[serde(flatten)]
    pub attachment: Option<Attachment>,
    #[serde(flatten)]
    pub job: JobRow,
}

#[derive(Debug, Serialize)]
pub struct Attachment {
    pub attached_to: Name,
    pub target_id: Uuid,
    pub target_type: ThingType,
}

impl Tool for AddSchedule {
    const SPEC: Spec = Spec::new(
        "add_schedule",
        "Plan work",
        Drawer::Schedule,
        Class::Config,
        "Note work for a person on a date (YYYY-MM-DD), at a place, plot or device. It moves nothing.",
    )
    .hiding(&["target_id"])
    .with_hint(REPEAT_HINT)
    .working_offline();
    type Output = WorkAdded;
}

impl Tool for AddScheduleBatch {
    const SPEC: Spec = Spec::new(
        "add_schedule_batch",
        "Plan a day's work",
        Drawer::Schedule,
        Class::Config,
        "add_schedule for several places on one day, all or none.",
    )
    .hiding(&["tags"])
    .with_hint(
        "Each entry needs a target of its own, a time, and content unless the call gives it. Each takes \
         duration_minutes, 60 by default; all of them must fit between window_start and window_end.",
    )
    .working_offline();
    type Output = WorkAdded;
}

impl AddSchedule {
    fn job(self, context: &Context, minutes: Option<u32>) -> Result<Job, Failure> {
        let time =
            given(self.time).map_or(Ok(TimeOfDay::hour(9)), |typed| arguments::time("time", &typed))?;
        let repeat = arguments::repeat(self.repeat, self.until, None)?;
        let timing = Timing { date: arguments::date("date", &self.date)?, at: At::clock(time), repeat };
        let (subject, plot) = arguments::subject(context, self.target_name, self.target_id)?;
        let work = Work {
            content: line("content", Some(self.content), LONGEST_CONTENT)?
                .ok_or_else(|| Failure::invalid("Give the work's content."))?,
            worker: line("worker", self.worker, LONGEST_LABEL)?,
            tags: limits::tags(self.tags.as_deref())?.into_iter().map(String::from).collect(),
            minutes,
            subject,
            plot,
        };
        Ok(Job::new(preview::approver(), arguments::checked(context, timing)?, Task::Work(work)))
    }
}

impl WriteTool for AddSchedule {
    type Change = AddingWork;

    fn propose(self, context: &Context) -> Result<AddingWork, Failure> {
        check_room(context, JobKind::Human, 1)?;
        Ok(AddingWork(vec![self.job(context, None)?]))
    }
}

#[derive(Serialize, Deserialize)]
pub struct AddingBatch(AddingWork);

impl WriteTool for AddScheduleBatch {
    type Change = AddingBatch;

    fn propose(self, context: &Context) -> Result<AddingBatch, Failure> {
        if !(1..=MOST_ENTRIES).contains(&self.entries.len()) {
            return Err(Failure::invalid(format!("Give 1 to {MOST_ENTRIES} entries.")));
        }
        check_room(context, JobKind::Human, self.entries.len())?;
        let minutes = self.duration_minutes.filter(|typed| *typed != 0.0);
        let minutes = minutes.map_or(Ok(USUAL_MINUTES), arguments::minutes)?;
        self.check_window(minutes)?;
        let (site, mut jobs) = (context.engine.site(), Vec::<Job>::new());
        for (number, entry) in (1..).zip(self.entries) {
            let single = AddSchedule {
                date: self.date.clone(),
                content: given(entry.content).or(self.content.clone()).unwrap_or_default(),
                time: Some(entry.time),
                worker: given(entry.worker).or(self.worker.clone()),
                tags: self.tags.clone(),
                target_name: entry.target_name,
                target_id: entry.target_id,
                ..AddSchedule::default()
            };
            let job = single.job(context, Some(minutes)).and_then(|job| check_target(&site, job, &jobs));
            let in_entry =
                |failure: Failure| Failure { message: format!("Entry {number}: {failure}"), ..failure };
            jobs.push(job.map_err(in_entry)?);
        }
        Ok(AddingBatch(AddingWork(jobs)))
    }
}

impl AddScheduleBatch {
    fn check_window(&self, minutes: u32) -> Result<(), Failure> {
        let edge = |typed: &Option<String>| {
            let time = given(typed.clone()).map(|typed| typed.parse::<TimeOfDay>());
            time.transpose().map(|time| time.map(TimeOfDay::since_midnight)).map_err(Failure::invalid)
        };
        let (start, end) = (edge(&self.window_start)?, edge(&self.window_end)?);
        let window = start.unwrap_or_default()..=end.filter(|end| !end.is_zero()).unwrap_or(DAY);
        for entry in &self.entries {
            let time = arguments::time("time", &entry.time)?;
            if !window.contains(&time.since_midnight()) {
                return Err(Failure::invalid(format!("{time} is outside the window.")));
            }
        }
        let needed = minutes * self.entries.len() as u32;
        if start.and(end).is_some() && Duration::from_mins(needed.into()) > *window.end() - *window.start() {
            return Err(Failure::invalid(format!(
                "The entries take {needed} minutes, more than the window has."
            )));
        }
        Ok(())
    }
}

/// A target never stands for the places in it, so a batch must name those.
fn check_target(site: &Site, job: Job, earlier: &[Job]) -> Result<Job, Failure> {
    let has_zones = |id| {
        site.place(id).is_some_and(|place| place.kind == PlaceKind::Site)
            && site.places.iter().any(|place| place.parent == Some(id))
    };
    match job.subject() {
        None => Err(Failure::invalid("Name a place or a device.")),
        Some(Subject::Place(id)) if has_zones(id) && job.plot().is_none() => {
            Err(Failure::invalid("That is a whole site. Name its zones."))
        }
        subject if earlier.iter().any(|other| other.subject() == subject && other.plot() == job.plot()) => {
            Err(Failure::invalid("An earlier entry has the same target."))
        }
        _ => Ok(job),
    }
}

impl AddingWork {
    async fn add(mut self, context: &Context, by: &Name) -> Result<Vec<AddedWork>, Failure> {
        let (site, now) = (context.engine.site(), context.engine.now().wall);
        self.0.iter_mut().for_each(|job| job.owner = by.clone());
        let added = |job: &Job| {
            let attachment =
                job.subject().and_then(|subject| thing_of(&site, subject)).map(|thing| Attachment {
                    attached_to: thing.own_name().clone(),
                    target_id: thing.uuid(),
                    target_type: thing.r#type(),
                });
            let of_plot = job.plot().map(|plot| Attachment {
                attached_to: plot.name.clone(),
                target_id: plot.id.0,
                target_type: ThingType::Plot,
            });
            let attachment = of_plot.or(attachment);
            let message = format!("Added: {}.", describe(&site, job));
            AddedWork {
                message,
                attached: attachment.is_some(),
                attachment,
                job: JobRow::of(&site, job, now),
            }
        };
        let results = self.0.iter().map(added).collect();
        save(context, self.0).await?;
        Ok(results)
    }
}

impl Change for AddingWork {
    type Output = WorkAdded;

    fn preview(&self, context: &Context) -> Result<Preview, Failure> {
        let site = context.engine.site();
        let lines: Vec<_> = self.0.iter().map(|job| describe(&site, job)).collect();
        Ok(match &lines[..] {
            [only] => Preview::of(format!("Add: {only}.")),
            _ => {
                let summary = format!("Add {} work items.", lines.len());
                Preview { plan_after: preview::capped(lines), ..Preview::of(summary) }
            }
        })
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<WorkAdded, Failure> {
        let added =
            self.add(context, by).await?.pop().ok_or_else(|| Failure::failed("Nothing was added."))?;
        Ok(WorkAdded::One(Box::new(added)))
    }

    fn targets(&self) -> Vec<Target> {
        targets_of(&self.0)
    }

    fn is_inert(&self) -> bool {
        true
    }
}

impl Change for AddingBatch {
    type Output = WorkAdded;

    fn preview(&self, context: &Context) -> Result<Preview, Failure> {
        self.0.preview(context)
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<WorkAdded, Failure> {
        let results = self.0.add(context, by).await?;
        Ok(WorkAdded::Batch { count: results.len(), failed_count: 0, results })
    }

    fn targets(&self) -> Vec<Target> {
        self.0.targets()
    }

    fn is_inert(&self) -> bool {
        true
    }
}

//! Reservations of outputs, and work for people.

use std::sync::Arc;

use askama::Template;
use axum::extract::Query;
use headgate_records::schedule::{FiringOutcome, JobKind, JobState};
use headgate_site::Site;
use headgate_tools::schedule::{
    AddSchedule, EditSchedule, MOST_JOB_ROWS, Schedule, ScheduleDeviceControl, SearchSchedule,
};
use serde::Deserialize;

use super::{Words, page};
use crate::web::console::{FormToken, Formats, Person, Shown};

#[derive(Deserialize)]
pub struct Wanted {
    #[serde(default)]
    past: bool,
}

#[derive(Template)]
#[template(path = "schedule/jobs.html")]
struct Jobs {
    t: Words,
    f: Formats,
    token: FormToken,
    site: Arc<Site>,
    schedule: Schedule,
    past: bool,
    may_reserve: bool,
    may_add_work: bool,
    may_edit: bool,
}

impl Jobs {
    fn outcome(&self, outcome: &FiringOutcome) -> String {
        match outcome {
            FiringOutcome::Ran => self.t.fired(),
            FiringOutcome::Skipped => self.t.skipped(),
            FiringOutcome::Refused => self.t.refused(),
            FiringOutcome::Missed => self.t.missed(),
            FiringOutcome::Begun | FiringOutcome::Unknown => self.t.unknown(),
        }
    }
}

pub async fn list(person: Person, Query(Wanted { past }): Query<Wanted>) -> Shown {
    let t = Words(person.language());
    let search = SearchSchedule { include_past: past, limit: Some(MOST_JOB_ROWS), ..Default::default() };
    let content = Jobs {
        t,
        f: person.formats(),
        token: person.form_token(),
        site: person.gate.context().engine.site(),
        schedule: person.read(search).await?,
        past,
        may_reserve: person.may_call::<ScheduleDeviceControl>(),
        may_add_work: person.may_call::<AddSchedule>(),
        may_edit: person.may_call::<EditSchedule>(),
    };
    page(&person, t.jobs(), &content)
}

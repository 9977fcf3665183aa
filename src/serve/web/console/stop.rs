//! Stop and resume, from any page.

use axum::response::Redirect;
use headgate_control::StopScope;
use headgate_tools::people::{Done, Resume, Stop};
use http::StatusCode;
use serde::Deserialize;

use super::visit::LocalPath;
use super::{Person, Posted, Problem, Shown, words};

words! {
    stop = "Stop water", "물 정지";
    stop_all = "Stop everything", "전체 정지";
    resume = "Resume", "재개";
    water_is_stopped = "Water is stopped", "물 공급이 정지되었습니다";
    all_is_stopped = "Everything is stopped", "모든 장비가 정지되었습니다";
    stopped_by(user, time) = "By {user}, since {time}. It holds until a person resumes.",
        "{time}에 {user} 님이 정지했습니다. 사람이 재개할 때까지 유지됩니다.";
}

/// The layout's button and banner.
pub struct StopControls {
    pub t: Words,
    pub may_stop_all: bool,
    pub may_resume: bool,
    pub held: Option<Held>,
}

pub struct Held {
    pub heading: String,
    pub detail: String,
    pub covers_all: bool,
}

impl StopControls {
    pub fn of(person: &Person) -> Self {
        let (t, controller) = (Words(person.language()), person.gate.context().engine.controller());
        let held = controller.stop().map(|stop| {
            let covers_all = stop.scope == StopScope::All;
            let since = controller.site().timezone.to_datetime(stop.since).strftime("%Y-%m-%d %H:%M");
            Held {
                heading: if covers_all { t.all_is_stopped() } else { t.water_is_stopped() },
                detail: t.stopped_by(&stop.by, since),
                covers_all,
            }
        });
        let may_stop_all = Stop::may_cover_all(&person.caller().identity);
        Self { t, may_stop_all, may_resume: person.may_call::<Resume>(), held }
    }
}

#[derive(Deserialize)]
pub struct Pressed {
    #[serde(default)]
    all: bool,
    #[serde(default)]
    back: LocalPath,
}

pub async fn stop(Posted(person, pressed): Posted<Pressed>) -> Shown<Redirect> {
    let done = person.call(&Stop { all: pressed.all }).await?;
    go_back(&person, &pressed, done)
}

pub async fn resume(Posted(person, pressed): Posted<Pressed>) -> Shown<Redirect> {
    let done = person.call(&Resume {}).await?;
    go_back(&person, &pressed, done)
}

fn go_back(person: &Person, pressed: &Pressed, done: Done) -> Shown<Redirect> {
    match done.outcome.warning {
        Some(warning) => Err(Problem::new(StatusCode::OK, format!("{} {warning}", done.message))),
        None => Ok(person.visit.redirect(pressed.back.as_str())),
    }
}

//! The sequences as they stand, with the buttons that start and steer them.

use askama::Template;
use axum::extract::Path;
use headgate_control::Refusal;
use headgate_site::SequenceId;
use headgate_tools::Failure;
use headgate_tools::device::{RainDelayState, SetRainDelay};
use headgate_tools::function::{ActivateFunction, DeleteFunction, RunSequence, SaveSequence};
use headgate_tools::people::GetStatus;
use headgate_tools::system::PassState;
use serde::Deserialize;
use serde_json::{Value, json};

use super::plan::Plan;
use super::{Words, page, watering};
use crate::web::console::{FormToken, Formats, Person, Shown};

/// The state of a sequence or another function, and its buttons.
#[derive(Template)]
#[template(path = "schedule/controls.html")]
pub struct Controls {
    pub t: Words,
    pub f: Formats,
    pub token: FormToken,
    pub live: Live,
    pub may_switch: bool,
    pub may_run: bool,
}

#[derive(Deserialize)]
pub struct Live {
    pub function_id: SequenceId,
    pub name: String,
    pub is_activated: bool,
    pub running: bool,
    pub pass: Option<PassState>,
    pub next_start: Option<String>,
    #[serde(default)]
    pub stale_sensors: Vec<String>,
}

impl Controls {
    pub fn of_function(person: &Person, live: Live) -> Self {
        let (t, f, token) = (Words(person.language()), person.formats(), person.form_token());
        Self { t, f, token, live, may_switch: person.may_call::<ActivateFunction>(), may_run: false }
    }

    fn of_sequence(person: &Person, live: Live) -> Self {
        Self { may_run: person.may_call::<RunSequence>(), ..Self::of_function(person, live) }
    }
}

#[derive(Template)]
#[template(path = "schedule/sequences.html")]
struct Sequences {
    t: Words,
    f: Formats,
    token: FormToken,
    sequences: Vec<(Controls, Plan)>,
    rain_delay: Option<RainDelayState>,
    may_delay: bool,
    may_edit: bool,
}

pub async fn list(person: Person) -> Shown {
    let (t, site) = (Words(person.language()), person.gate.context().engine.site());
    let status = person.read(GetStatus {}).await?;
    let sequences = status.sequences.into_iter().filter_map(|state| {
        let plan = Plan::of(&person, &site, site.sequence(state.function_id)?);
        let live = Live {
            function_id: state.function_id,
            name: state.name.to_string(),
            is_activated: state.active,
            running: state.running.is_some(),
            pass: state.running,
            next_start: state.next_start,
            stale_sensors: Vec::new(),
        };
        Some((Controls::of_sequence(&person, live), plan))
    });
    let content = Sequences {
        t,
        f: person.formats(),
        token: person.form_token(),
        sequences: sequences.collect(),
        rain_delay: status.rain_delay,
        may_delay: person.may_call::<SetRainDelay>(),
        may_edit: person.may_call::<SaveSequence>(),
    };
    page(&person, t.sequences(), &content)
}

#[derive(Deserialize)]
struct Detail {
    #[serde(flatten)]
    live: Live,
    #[serde(default)]
    holds: Vec<String>,
    #[serde(default)]
    warnings: Vec<String>,
    #[serde(default)]
    options: Value,
}

#[derive(Template)]
#[template(path = "schedule/sequence.html")]
struct OneSequence {
    t: Words,
    controls: Controls,
    warnings: Vec<String>,
    plan: Plan,
    options: Vec<(String, String)>,
    may_edit: bool,
    may_delete: bool,
}

pub async fn show(person: Person, Path(id): Path<String>) -> Shown {
    let detail: Detail = person.ask("get_function_detail", json!({ "function_id": id })).await?;
    let (t, site) = (Words(person.language()), person.gate.context().engine.site());
    let sequence = site.sequence(detail.live.function_id).ok_or(Failure::from(Refusal::Gone))?;
    let settings = watering::settings(&person, &site);
    let content = OneSequence {
        t,
        warnings: [detail.holds, detail.warnings].concat(),
        plan: Plan::of(&person, &site, sequence),
        options: super::settings::told(&settings, &detail.options),
        controls: Controls::of_sequence(&person, detail.live),
        may_edit: person.may_call::<SaveSequence>(),
        may_delete: person.may_call::<DeleteFunction>(),
    };
    page(&person, sequence.name.to_string(), &content)
}

//! The sequence editor. It saves only what it has just shown the plan of.

use askama::Template;
use axum::extract::Path;
use axum::response::{IntoResponse, Response};
use headgate_site::{OutputId, Site, Weekday};
use headgate_tools::function::{DayDraft, GetSequenceDraft, SaveSequence, SequenceDraft, StepDraft};
use headgate_tools::{Failure, Object};
use http::StatusCode;
use serde_json::Value;

use super::plan::Plan;
use super::{Words, page, settings, watering};
use crate::web::console::rows::{RowButtons, Typed};
use crate::web::console::{FormToken, Page, Person, Posted, PreviewView, Problem, Shown};

#[derive(Template)]
#[template(path = "schedule/editor.html")]
struct Editor<'a> {
    t: Words,
    token: FormToken,
    /// Both are empty for a new one.
    id: String,
    version: String,
    draft: &'a SequenceDraft,
    steps: Vec<StepRow<'a>>,
    new_step: StepRow<'a>,
    /// The window that most days have.
    usual: DayDraft,
    days: Vec<DayRow>,
    has_own_windows: bool,
    watering: String,
}

#[derive(Template)]
#[template(path = "schedule/step.html")]
struct StepRow<'a> {
    t: Words,
    step: &'a StepDraft,
    id: String,
    /// Each with its id, its name and whether it is this step's.
    outputs: Vec<(String, &'a str, bool)>,
    litres: String,
    days: Vec<(String, &'a str)>,
    has_more: bool,
    buttons: RowButtons,
}

struct DayRow {
    name: String,
    enabled: bool,
    /// Empty where it has the usual window.
    own: DayDraft,
}

fn window(day: &DayDraft) -> DayDraft {
    DayDraft { enabled: false, ..day.clone() }
}

impl<'a> StepRow<'a> {
    fn of(person: &Person, site: &'a Site, step: &'a StepDraft, options: &Value) -> Self {
        let own = step.output.parse().ok().map(OutputId);
        let is_own = |id| Some(id) == own;
        let outputs =
            site.outputs.iter().filter(|output| is_own(output.id) || !site.follows_valves(output.id));
        let own = site.outputs.iter().find(|output| is_own(output.id));
        let litres = own.map(|own| settings::text(&options["litres"][own.name.as_str()])).unwrap_or_default();
        let days = Weekday::ALL.into_iter().zip(&step.on);
        let mut extras = [&step.label, &step.group, &litres].into_iter().chain(&step.on);
        Self {
            t: Words(person.language()),
            step,
            id: step.id.map(|id| id.to_string()).unwrap_or_default(),
            outputs: outputs.map(|it| (it.id.to_string(), it.name.as_str(), is_own(it.id))).collect(),
            has_more: step.whole_pass || extras.any(|text| !text.is_empty()),
            litres: litres.clone(),
            days: days.map(|(day, own)| (person.formats().day_name(day), own.as_str())).collect(),
            buttons: RowButtons::new(person.language()),
        }
    }
}

fn editor(person: &Person, title: String, (id, version): (String, String), draft: &SequenceDraft) -> Shown {
    let (t, site) = (Words(person.language()), person.gate.context().engine.site());
    if !person.may_call::<SaveSequence>() {
        return Err(Problem::new(StatusCode::FORBIDDEN, t.may_not_edit()));
    }
    let (options, new_step) = (Value::from(draft.options.clone()), new_step());
    let shared_by =
        |day: &&DayDraft| draft.days.iter().filter(|it| it.enabled && window(it) == window(day)).count();
    let usual = window(draft.days.iter().rev().max_by_key(shared_by).unwrap_or(&draft.days[0]));
    let days = Weekday::ALL.into_iter().zip(&draft.days).map(|(weekday, day)| DayRow {
        name: person.formats().day_name(weekday),
        enabled: day.enabled,
        own: Some(window(day)).filter(|own| *own != usual).unwrap_or_default(),
    });
    let days: Vec<_> = days.collect();
    let content = Editor {
        t,
        token: person.form_token(),
        id,
        version,
        draft,
        steps: draft.steps.iter().map(|step| StepRow::of(person, &site, step, &options)).collect(),
        new_step: StepRow::of(person, &site, &new_step, &options),
        has_own_windows: days.iter().any(|day| !day.own.start.is_empty()),
        usual,
        days,
        watering: settings::fields(
            person.language(),
            "option.",
            &watering::settings(person, &site),
            &options,
        ),
    };
    Ok(page(person, title, &content)?.narrow())
}

/// A field for a time has no room for seconds.
fn input_type(time: &str) -> &'static str {
    if time.len() > 5 { "text" } else { "time" }
}

fn new_step() -> StepDraft {
    StepDraft { enabled: true, run: "10m".to_owned(), ..StepDraft::default() }
}

pub async fn blank(person: Person) -> Shown {
    let draft = SequenceDraft { steps: vec![new_step()], ..SequenceDraft::blank() };
    editor(&person, Words(person.language()).new_sequence(), Default::default(), &draft)
}

pub async fn open(person: Person, Path(function_id): Path<String>) -> Shown {
    let opened = person.call(&GetSequenceDraft { function_id }).await?;
    let title = Words(person.language()).edit_named(&opened.sequence.name);
    editor(&person, title, (opened.function_id.to_string(), opened.version), &opened.sequence)
}

fn draft(person: &Person, site: &Site, typed: &Typed) -> SequenceDraft {
    let mut options = settings::read(typed, "option.", &watering::settings(person, site));
    let (mut steps, mut litres) = (Vec::new(), Object::new());
    for row in typed.rows("step") {
        let on = row.all("on");
        let output = row.text("output").parse().ok().and_then(|id| site.output(OutputId(id)));
        litres.extend(
            output.zip(row.given("litres")).map(|(it, _)| (it.name.to_string(), row.number("litres"))),
        );
        steps.push(StepDraft {
            id: row.text("").parse().ok(),
            output: row.text("output"),
            label: row.text("label"),
            enabled: row.given("enabled").is_some(),
            run: row.text("run"),
            group: row.text("group"),
            whole_pass: row.given("whole_pass").is_some(),
            lead: row.text("lead"),
            lag: row.text("lag"),
            on: std::array::from_fn(|day| on.get(day).copied().unwrap_or_default().to_owned()),
        });
    }
    if !litres.is_empty() {
        options.insert("litres".to_owned(), litres.into());
    }
    let day = |index: usize| {
        let own = format!("day.{index}.");
        let prefix = if typed.given(&format!("{own}start")).is_some() { own.as_str() } else { "" };
        let [start, end, every] = ["start", "end", "every"].map(|key| typed.text(&format!("{prefix}{key}")));
        DayDraft { enabled: typed.all("days").contains(&index.to_string().as_str()), start, end, every }
    };
    SequenceDraft {
        name: typed.text("name"),
        overlap: typed.text("overlap"),
        steps,
        days: std::array::from_fn(day),
        options,
    }
}

#[derive(Template)]
#[template(path = "schedule/rehearsal.html")]
struct Rehearsal {
    t: Words,
    plan: Plan,
    preview: String,
    mark: String,
}

pub async fn submit(Posted(person, typed): Posted<Typed>) -> Shown<Response> {
    let (t, site) = (Words(person.language()), person.gate.context().engine.site());
    let (function_id, version) = (typed.given("function_id"), typed.given("version"));
    let tool = SaveSequence { function_id, version, sequence: draft(&person, &site, &typed) };
    let told = |failure| Problem::of_saving(person.language(), failure);
    let arguments = serde_json::to_string(&tool).map_err(Failure::from)?;
    let mark = crc32fast::hash(arguments.as_bytes()).to_string();
    if typed.text("shown") == mark {
        let saved = person.call(&tool).await.map_err(told)?;
        return Ok(person
            .visit
            .redirect(&format!("/schedule/sequences/{}", saved.function_id))
            .into_response());
    }
    let preview = person.rehearse(&tool).await.map_err(told)?;
    let before = site.sequences.iter().find(|own| Some(own.id.to_string()) == tool.function_id);
    let plan = Plan::of(&person, &site, &tool.sequence.sequence(&site, before)?);
    let preview = PreviewView::new(person.language(), &preview).to_string();
    Ok(Page::new(t.resulting_plan(), &Rehearsal { t, plan, preview, mark })?.into_response())
}

//! Timers, rules and loops. Their forms are made from the options that each type declares.

use askama::Template;
use axum::extract::{Path, Query};
use axum::response::{IntoResponse, Response};
use headgate_site::file::OptionRow;
use headgate_site::{Function, RuleType, Site, Weekday};
use headgate_tools::function::{
    CreateFunction, DeleteFunction, DemandRow, ModifyFunctionOptions, version_of,
};
use headgate_tools::people::GetStatus;
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::sequences::{Controls, Live};
use super::settings::{self, Choices, Setting, Shape, named};
use super::{Words, labels, page};
use crate::web::console::rows::Typed;
use crate::web::console::{FormToken, Language, Page, Person, Posted, PreviewView, Problem, Shown};

/// `text` is how the option describes its type.
fn shape(person: &Person, site: &Site, sensors: &Choices, text: &str) -> Shape {
    let outputs = || named(site.outputs.iter().map(|output| &output.name));
    let lists = site.functions.iter().filter(|function| function.rule.kind() == RuleType::ActionList);
    if let Some(keys) = text.strip_prefix("list of {").and_then(|keys| keys.strip_suffix('}')) {
        let entry = |key: &str| Setting {
            key: key.to_owned(),
            label: labels::of_key(person.language(), key),
            hint: String::new(),
            required: false,
            shape: shape(person, site, sensors, type_in_entry(key)),
        };
        return Shape::Entries(keys.split(", ").map(entry).collect());
    }
    match text.split(',').next().unwrap_or_default() {
        "number" | "whole percent" => Shape::Number,
        "true or false" => Shape::Flag,
        "HH:MM" => Shape::Time,
        "output" => Shape::One(outputs()),
        "list of output" => Shape::Many(outputs()),
        "place" => Shape::One(named(site.places.iter().map(|place| &place.name))),
        "action list" => Shape::One(named(lists.map(|list| &list.name))),
        "sequence" => Shape::One(named(site.sequences.iter().map(|sequence| &sequence.name))),
        "Input.measurement" => Shape::One(sensors.clone()),
        "weekdays" => {
            let day = |day: Weekday| (day.short_name().to_lowercase(), person.formats().day_name(day));
            Shape::Many(Weekday::ALL.into_iter().map(day).collect())
        }
        words if words.contains(" or ") => {
            let choice = |word: &str| (word.to_owned(), labels::of_choice(person.language(), word));
            Shape::One(words.split(" or ").map(choice).collect())
        }
        _ => Shape::Text,
    }
}

/// An option that is a list tells only the keys of its entries.
fn type_in_entry(key: &str) -> &'static str {
    match key {
        "output" | "off" => "output",
        "level" | "value" | "above" | "below" | "hysteresis" => "number",
        "at" | "from" | "until" => "HH:MM",
        "list" => "action list",
        "sequence" => "sequence",
        "sensor" => "Input.measurement",
        "is" => "on or off",
        _ => "text",
    }
}

fn settings_of(person: &Person, site: &Site, rows: &[OptionRow]) -> Vec<Setting> {
    let sensors = settings::sensors(&person.formats(), site);
    let setting = |row: &OptionRow| {
        let range = row.shape.split_once(", ").filter(|_| !row.shape.contains('{'));
        let range = range.map(|(_, range)| range.replace(" to ", "–"));
        let meaning = (person.language() == Language::English).then(|| row.meaning.clone());
        Setting {
            key: row.key.clone(),
            label: labels::of_key(person.language(), &row.key),
            hint: meaning.into_iter().chain(range).collect::<Vec<_>>().join(" · "),
            required: row.required,
            shape: shape(person, site, &sensors, &row.shape),
        }
    };
    rows.iter().map(setting).collect()
}

fn values_of(rows: &[OptionRow]) -> Value {
    rows.iter().map(|row| (row.key.clone(), json!(row.value.as_ref().or(row.default.as_ref())))).collect()
}

#[derive(Template)]
#[template(path = "schedule/functions.html")]
struct Functions {
    t: Words,
    /// Each with its type.
    functions: Vec<(Controls, String)>,
    /// Empty for one who may not make any.
    kinds: Vec<(&'static str, String)>,
}

pub async fn list(person: Person) -> Shown {
    let (language, site) = (person.language(), person.gate.context().engine.site());
    let functions = person.read(GetStatus {}).await?.functions.into_iter().filter_map(|state| {
        let function = site.functions.iter().find(|function| function.name == state.name)?;
        let live = Live {
            function_id: function.id,
            name: state.name.to_string(),
            is_activated: state.active,
            running: state.running,
            pass: None,
            next_start: state.next_start,
            stale_sensors: state.stale_sensors,
        };
        Some((Controls::of_function(&person, live), labels::of_type(language, function.rule.kind())))
    });
    let may_create = person.may_call::<CreateFunction>();
    let kinds = RuleType::ALL
        .iter()
        .filter(|_| may_create)
        .map(|kind| (kind.word(), labels::of_type(language, *kind)));
    let t = Words(language);
    page(&person, t.functions(), &Functions { t, functions: functions.collect(), kinds: kinds.collect() })
}

#[derive(Template)]
#[template(path = "schedule/function_form.html")]
struct Form {
    t: Words,
    token: FormToken,
    kind: &'static str,
    /// These three are empty for a new one.
    id: String,
    version: String,
    name: String,
    fields: String,
}

impl Form {
    fn new(person: &Person, site: &Site, kind: RuleType, own: Option<&Function>) -> Self {
        let rows = own.map_or_else(|| kind.options(site), |own| own.rule.options(site));
        Self {
            t: Words(person.language()),
            token: person.form_token(),
            kind: kind.word(),
            id: own.map(|own| own.id.to_string()).unwrap_or_default(),
            version: own.map(version_of).unwrap_or_default(),
            name: own.map(|own| own.name.to_string()).unwrap_or_default(),
            fields: settings::fields(
                person.language(),
                "option.",
                &settings_of(person, site, &rows),
                &values_of(&rows),
            ),
        }
    }
}

fn missing(person: &Person) -> Problem {
    Problem::new(StatusCode::NOT_FOUND, Words(person.language()).no_such_function())
}

fn kind_of(person: &Person, word: &str) -> Shown<RuleType> {
    RuleType::ALL.iter().copied().find(|kind| kind.word() == word).ok_or_else(|| missing(person))
}

#[derive(Deserialize)]
pub struct Wanted {
    kind: String,
}

pub async fn blank(person: Person, Query(wanted): Query<Wanted>) -> Shown {
    let (t, site) = (Words(person.language()), person.gate.context().engine.site());
    if !person.may_call::<CreateFunction>() {
        return Err(Problem::new(StatusCode::FORBIDDEN, t.may_not_edit()));
    }
    let kind = kind_of(&person, &wanted.kind)?;
    let title = t.new_of_kind(labels::of_type(person.language(), kind));
    Ok(page(&person, title, &Form::new(&person, &site, kind, None))?.narrow())
}

#[derive(Deserialize)]
struct Detail {
    #[serde(flatten)]
    live: Live,
    #[serde(default)]
    holds: Vec<String>,
    #[serde(default)]
    demands: Vec<DemandRow>,
    #[serde(default)]
    why: Vec<String>,
}

#[derive(Template)]
#[template(path = "schedule/function.html")]
struct OneFunction {
    t: Words,
    kind: String,
    controls: Controls,
    holds: Vec<String>,
    demands: Vec<DemandRow>,
    why: Vec<String>,
    form: Option<Form>,
    options: Vec<(String, String)>,
    may_delete: bool,
}

pub async fn show(person: Person, Path(id): Path<String>) -> Shown {
    let Detail { live, holds, demands, why } =
        person.ask("get_function_detail", json!({ "function_id": id })).await?;
    let site = person.gate.context().engine.site();
    let function = site.function(live.function_id).ok_or_else(|| missing(&person))?;
    let (kind, rows) = (function.rule.kind(), function.rule.options(&site));
    let form =
        person.may_call::<ModifyFunctionOptions>().then(|| Form::new(&person, &site, kind, Some(function)));
    let content = OneFunction {
        t: Words(person.language()),
        kind: labels::of_type(person.language(), kind),
        controls: Controls::of_function(&person, live),
        holds,
        demands,
        why,
        form,
        options: settings::told(&settings_of(&person, &site, &rows), &values_of(&rows)),
        may_delete: person.may_call::<DeleteFunction>(),
    };
    Ok(page(&person, function.name.to_string(), &content)?.narrow())
}

pub async fn submit(Posted(person, typed): Posted<Typed>) -> Shown<Response> {
    let (t, site) = (Words(person.language()), person.gate.context().engine.site());
    let kind = kind_of(&person, &typed.text("kind"))?;
    let mut params = settings::read(&typed, "option.", &settings_of(&person, &site, &kind.options(&site)));
    let (tool, arguments) = match typed.given("function_id") {
        None => (
            "create_function",
            json!({ "function_type": kind.word(), "name": typed.text("name"), "params": params }),
        ),
        Some(id) => {
            // Null puts what was emptied back to its default.
            for key in kind.keys() {
                params.entry(*key).or_insert(Value::Null);
            }
            params.insert("name".to_owned(), typed.text("name").into());
            let version = typed.text("version");
            (
                "modify_function_options",
                json!({ "function_id": id, "params": params, "expected_version": version }),
            )
        }
    };
    let told = |failure| Problem::of_saving(person.language(), failure);
    if typed.given("dry_run").is_some() {
        let preview = person.rehearse_named(tool, arguments).await.map_err(told)?;
        return Ok(Page::new(t.preview(), &PreviewView::new(person.language(), &preview))?.into_response());
    }
    person.ask::<Value>(tool, arguments).await.map_err(told)?;
    Ok(person.visit.redirect("/schedule/functions").into_response())
}

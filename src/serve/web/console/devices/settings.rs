//! Adding a device from a profile, and changing one. The fields are the keys that its profile takes.

use std::collections::BTreeMap;

use askama::Template;
use axum::extract::{Path, Query};
use axum::response::{IntoResponse, Response};
use headgate_site::OutputKind;
use headgate_site::file::edit::Side;
use headgate_tools::definition::{DeviceSettings, GetDeviceSettings};
use headgate_tools::{Failure, Object, Preview};
use http::StatusCode;
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::Words;
use crate::web::console::equipment::{kind_label, measurement_label};
use crate::web::console::visit::LocalPath;
use crate::web::console::{FormToken, Page, Person, Posted, PreviewView, Problem, Shown};

/// The other keys take text, even where it looks like a number.
const TYPED_KEYS: [&str; 12] = [
    "unit",
    "channel",
    "close_channel",
    "safe_position",
    "watts",
    "sheltered",
    "line",
    "lines",
    "pulses_per_unit",
    "frequency",
    "pwm_chip",
    "i2c_bus",
];
/// Shown beside those that are needed.
const USUAL_KEYS: [&str; 3] = ["place", "supply", "every"];

#[derive(Deserialize)]
struct Profile {
    device_type: String,
    description: String,
    #[serde(default)]
    has_timer: bool,
    #[serde(default)]
    measurements: Vec<String>,
    #[serde(default)]
    options: Vec<Key>,
    #[serde(default)]
    setup: Vec<String>,
    not_checked: Option<String>,
}

#[derive(Deserialize)]
struct Key {
    key: String,
    #[serde(default)]
    meaning: String,
    #[serde(default)]
    choices: Vec<String>,
}

#[derive(Template)]
#[template(path = "devices/profiles.html")]
struct Profiles {
    t: Words,
    sides: Vec<(&'static str, String, Vec<Profile>)>,
    back: Option<LocalPath>,
}

impl Profiles {
    fn measures(&self, profile: &Profile) -> String {
        let names = profile.measurements.iter().filter_map(|text| text.split(" (").next());
        names.map(|name| measurement_label(self.t.0, name)).collect::<Vec<_>>().join(", ")
    }
}

#[derive(Template)]
#[template(path = "devices/settings.html")]
struct Form {
    t: Words,
    token: Option<FormToken>,
    side: &'static str,
    /// `None` for a new one.
    id: Option<Uuid>,
    name: String,
    profile: Profile,
    usual: Vec<Setting>,
    others: Vec<Setting>,
    lacks_bus: bool,
    /// Where to go afterwards, in place of the device's page.
    back: Option<LocalPath>,
}

struct Setting {
    key: String,
    label: String,
    hint: String,
    text: String,
    is_needed: bool,
    /// Values, labels, and whether it is the present one.
    choices: Vec<(String, String, bool)>,
}

fn as_text(value: Option<&Value>) -> String {
    value.map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned)).unwrap_or_default()
}

impl Setting {
    fn new(person: &Person, key: &Key, params: &Object) -> Self {
        let (t, text) = (Words(person.language()), as_text(params.get(&key.key)));
        let same = |word: &str| (word.to_owned(), word.to_owned());
        let mut choices: Vec<_> = match key.key.as_str() {
            "kind" => OutputKind::ALL
                .iter()
                .map(|it| (it.word().to_owned(), kind_label(t.0, *it).to_owned()))
                .collect(),
            "place" => {
                person.gate.context().engine.site().places.iter().map(|it| same(it.name.as_str())).collect()
            }
            "polarity" => ["active-high", "active-low"].map(same).into(),
            "pull" => ["up", "down", "none"].map(same).into(),
            "sheltered" => vec![("true".to_owned(), t.yes()), ("false".to_owned(), t.no())],
            // It may be a new name.
            "board" => Vec::new(),
            _ => key.choices.iter().map(|choice| same(choice)).collect(),
        };
        if !choices.is_empty() && !text.is_empty() && choices.iter().all(|(value, _)| *value != text) {
            choices.push(same(&text));
        }
        let hint = key.meaning.strip_prefix("Needed. ");
        Self {
            key: key.key.clone(),
            label: t.setting(&key.key),
            hint: if choices.is_empty() { hint.unwrap_or(&key.meaning).to_owned() } else { String::new() },
            is_needed: hint.is_some(),
            choices: choices
                .into_iter()
                .map(|(value, label)| (value.clone(), label, value == text))
                .collect(),
            text,
        }
    }
}

async fn form(
    person: &Person,
    id: Option<Uuid>,
    side: Side,
    profile: &str,
    present: Option<&DeviceSettings>,
) -> Shown<Form> {
    let asked = json!({ "kind": side, "device_type": profile });
    let profile: Profile = person.ask("get_device_type_options", asked).await?;
    let params = present.map(|present| present.params.clone()).unwrap_or_default();
    let (usual, others) =
        (profile.options.iter().map(|key| Setting::new(person, key, &params))).partition(|it| {
            it.is_needed || USUAL_KEYS.contains(&it.key.as_str()) || it.key != "board" && !it.text.is_empty()
        });
    Ok(Form {
        t: Words(person.language()),
        token: person.may("create_output").then(|| person.form_token()),
        side: side.word(),
        id,
        name: present.map(|present| present.name.to_string()).unwrap_or_default(),
        lacks_bus: profile.options.iter().any(|key| key.key == "bus" && key.choices.is_empty()),
        profile,
        usual,
        others,
        back: None,
    })
}

#[derive(Deserialize)]
pub struct Chosen {
    side: Option<Side>,
    profile: Option<String>,
    back: Option<LocalPath>,
}

pub async fn new(person: Person, Query(chosen): Query<Chosen>) -> Shown {
    #[derive(Deserialize)]
    struct Listed {
        types: Vec<Profile>,
    }
    let t = Words(person.language());
    if let Some((side, profile)) = chosen.side.zip(chosen.profile) {
        let form = Form { back: chosen.back, ..form(&person, None, side, &profile, None).await? };
        return Ok(Page::new(t.add(), &form)?.narrow());
    }
    let mut sides = Vec::new();
    for (side, heading) in [(Side::Output, t.outputs()), (Side::Input, t.sensors())] {
        let listed: Listed = person.ask("list_device_types", json!({ "kind": side })).await?;
        sides.push((side.word(), heading, listed.types));
    }
    Ok(Page::new(t.add(), &Profiles { t, sides, back: chosen.back })?.using(&["equipment.css"]))
}

pub async fn edit(person: Person, Path(id): Path<Uuid>) -> Shown {
    let present = person.call(&GetDeviceSettings { device_id: id.to_string() }).await?;
    let form = form(&person, Some(id), present.side, &present.profile, Some(&present)).await?;
    Ok(Page::new(form.t.edit_named(&present.name), &form)?.narrow())
}

type Typed = BTreeMap<String, String>;

/// The settings that differ from what the form showed, so that nobody else's edit is undone. Null
/// puts one back to its default.
fn changed_params(typed: &Typed) -> Object {
    let changed = typed.iter().filter_map(|(name, text)| {
        let (key, text) = (name.strip_prefix("params.")?, text.trim());
        let parsed = TYPED_KEYS.contains(&key).then(|| serde_json::from_str(text).ok()).flatten();
        let value = if text.is_empty() { Value::Null } else { parsed.unwrap_or_else(|| text.into()) };
        let before = typed.get(&format!("was.{key}")).map_or("", String::as_str);
        (text != before).then(|| (key.to_owned(), value))
    });
    changed.collect()
}

/// Shows the preview if that was asked for, and else goes to the device.
async fn save(person: &Person, tool: &str, mut arguments: Value, typed: &Typed) -> Shown<Response> {
    #[derive(Deserialize)]
    struct Saved {
        device_id: Option<Uuid>,
        preview: Option<Preview>,
    }
    arguments["dry_run"] = typed.contains_key("dry_run").into();
    let t = Words(person.language());
    match person.ask(tool, arguments).await? {
        Saved { preview: Some(preview), .. } => {
            Ok(Page::new(t.preview(), &PreviewView::new(t.0, &preview))?.narrow().into_response())
        }
        Saved { device_id: Some(id), .. } => {
            let next =
                LocalPath::from(typed.get("back").cloned().unwrap_or_else(|| format!("/devices/{id}")));
            Ok(person.visit.redirect(next.as_str()).into_response())
        }
        Saved { .. } => Err(Failure::failed("The tool named no device.").into()),
    }
}

pub async fn create(Posted(person, typed): Posted<Typed>) -> Shown<Response> {
    let side = if typed.get("side").is_some_and(|side| side == "input") { "input" } else { "output" };
    let mut arguments = json!({ "name": typed.get("name"), "params": changed_params(&typed) });
    arguments[format!("{side}_type")] = json!(typed.get("profile"));
    save(&person, &format!("create_{side}"), arguments, &typed).await
}

pub async fn modify(Path(id): Path<Uuid>, Posted(person, typed): Posted<Typed>) -> Shown<Response> {
    let side = if typed.get("side").is_some_and(|side| side == "input") { "input" } else { "output" };
    let (name, params) =
        (typed.get("name").filter(|name| Some(*name) != typed.get("was.name")), changed_params(&typed));
    if name.is_none() && params.is_empty() {
        return Err(Problem::new(StatusCode::OK, Words(person.language()).unchanged()));
    }
    let mut arguments = json!({ "name": name, "params": params });
    arguments[format!("{side}_id")] = json!(id);
    save(&person, &format!("modify_{side}"), arguments, &typed).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_was_changed_is_sent_and_a_name_of_digits_stays_text() {
        let typed = [
            ("params.channel", "4"),
            ("params.place", "12"),
            ("params.max_on", "1h"),
            ("was.max_on", "1h"),
            ("params.watts", " "),
            ("was.watts", "750"),
            ("params.lead", ""),
        ];
        let typed = typed.map(|(name, text)| (name.to_owned(), text.to_owned())).into();
        assert_eq!(
            Value::from(changed_params(&typed)),
            json!({ "channel": 4, "place": "12", "watts": null })
        );
    }
}

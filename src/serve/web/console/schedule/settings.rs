//! A setting of a function or a sequence: its field, and what a filled-in field means.

use std::sync::{Arc, OnceLock};

use askama::Template;
use headgate_site::Site;
use headgate_tools::Object;
use serde_json::Value;

use super::Words;
use crate::web::console::rows::{RowButtons, Typed};
use crate::web::console::{Formats, Language};

pub struct Setting {
    pub key: String,
    pub label: String,
    pub hint: String,
    pub required: bool,
    pub shape: Shape,
}

/// Values, each with its label. Shared, since many fields offer every sensor.
#[derive(Clone)]
pub struct Choices {
    offered: Arc<[(String, String)]>,
    /// As options, of which none is chosen.
    blank: Arc<OnceLock<String>>,
}

impl FromIterator<(String, String)> for Choices {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(offered: I) -> Self {
        Self { offered: offered.into_iter().collect(), blank: Arc::default() }
    }
}

#[derive(Template)]
#[template(
    source = r#"{% for choice in choices %}<option value="{{ choice.value }}"{% if choice.is_chosen %} selected{% endif %}>{{ choice.label }}</option>{% endfor %}"#,
    ext = "html"
)]
struct Options<'a> {
    choices: Vec<Choice<'a>>,
}

pub enum Shape {
    Text,
    Number,
    Date,
    Time,
    Flag,
    /// With commas between them.
    Texts,
    One(Choices),
    Many(Choices),
    Group(Vec<Setting>),
    Entries(Vec<Setting>),
}

#[derive(Template)]
#[template(path = "schedule/field.html")]
struct Field<'a> {
    t: Words,
    name: String,
    setting: &'a Setting,
    control: Control<'a>,
}

enum Control<'a> {
    Input(&'static str, String),
    Tick(bool),
    /// Its options, as HTML.
    Select(String),
    Ticks(Vec<Choice<'a>>),
    /// Its fields, and whether any is set.
    Group(String, bool),
    /// Each row's fields, and those of a new one.
    Rows(Vec<String>, String, RowButtons),
}

struct Choice<'a> {
    value: &'a str,
    label: &'a str,
    is_chosen: bool,
}

pub fn named<'a>(names: impl IntoIterator<Item = &'a headgate_site::Name>) -> Choices {
    names.into_iter().map(|name| (name.to_string(), name.to_string())).collect()
}

/// Every measurement, as the site file names it.
pub fn sensors(f: &Formats, site: &Site) -> Choices {
    let all = site.inputs.iter().flat_map(|input| site.measurements(input).iter().map(move |it| (input, it)));
    all.map(|(input, it)| (format!("{}.{}", input.name, it.name), f.series(input.name.as_str(), &it.name)))
        .collect()
}

pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(text).collect::<Vec<_>>().join(", "),
        other => other.to_string(),
    }
}

fn chosen(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().map(text).collect(),
        one => vec![text(one)],
    }
}

/// A value that is set is always among them, so that saving does not drop it.
fn choices<'a>(Choices { offered, .. }: &'a Choices, chosen: &'a [String]) -> Vec<Choice<'a>> {
    let others = chosen.iter().filter(|own| offered.iter().all(|(value, _)| value != *own));
    let all = offered.iter().map(|(value, label)| (value, label)).chain(others.map(|own| (own, own)));
    all.map(|(value, label)| Choice { is_chosen: chosen.contains(value), value, label }).collect()
}

fn options(offered: &Choices, chosen: &[String]) -> String {
    let render = || Options { choices: choices(offered, chosen) }.to_string();
    if chosen.is_empty() { offered.blank.get_or_init(render).clone() } else { render() }
}

/// The fields of `settings`, as HTML, filled from the object `values`.
pub fn fields(language: Language, prefix: &str, settings: &[Setting], values: &Value) -> String {
    let field = |setting: &Setting| {
        let (name, value) = (format!("{prefix}{}", setting.key), &values[&setting.key]);
        let inner =
            |settings: &[Setting], values: &Value| fields(language, &format!("{name}."), settings, values);
        let chosen = chosen(value);
        let control = match &setting.shape {
            // A field for a time has no room for seconds.
            Shape::Time if text(value).len() <= 5 => Control::Input("time", text(value)),
            Shape::Text | Shape::Texts | Shape::Time => Control::Input("text", text(value)),
            Shape::Number => Control::Input("number", text(value)),
            Shape::Date => Control::Input("date", text(value)),
            Shape::Flag => Control::Tick(*value == true),
            Shape::One(offered) => Control::Select(options(offered, &chosen)),
            Shape::Many(offered) => Control::Ticks(choices(offered, &chosen)),
            Shape::Group(own) => Control::Group(inner(own, value), !value.is_null()),
            Shape::Entries(own) => {
                let rows = value.as_array().into_iter().flatten().map(|row| inner(own, row));
                Control::Rows(rows.collect(), inner(own, &Value::Null), RowButtons::new(language))
            }
        };
        Field { t: Words(language), name, setting, control }.to_string()
    };
    settings.iter().map(field).collect()
}

/// What is left empty is left out.
pub fn read(typed: &Typed, prefix: &str, settings: &[Setting]) -> Object {
    let value = |setting: &Setting| -> Option<Value> {
        let name = format!("{prefix}{}", setting.key);
        Some(match &setting.shape {
            Shape::Text | Shape::Date | Shape::Time | Shape::One(_) => typed.given(&name)?.into(),
            Shape::Number => Some(typed.number(&name)).filter(|number| !number.is_null())?,
            Shape::Flag => typed.given(&name).is_some().into(),
            Shape::Texts => {
                typed.given(&name)?.split(',').map(str::trim).filter(|it| !it.is_empty()).collect()
            }
            Shape::Many(_) => typed.all(&name).into(),
            Shape::Group(own) => {
                Some(read(typed, &format!("{name}."), own)).filter(|own| !own.is_empty())?.into()
            }
            Shape::Entries(own) => typed.rows(&name).iter().map(|row| read(row, "", own)).collect(),
        })
    };
    settings.iter().filter_map(|setting| Some((setting.key.clone(), value(setting)?))).collect()
}

/// The label and the value of each that is set, for a reader who may not edit.
pub fn told(settings: &[Setting], values: &Value) -> Vec<(String, String)> {
    let within = |own: &[Setting], values: &Value| {
        told(own, values)
            .iter()
            .map(|(label, value)| format!("{label}: {value}"))
            .collect::<Vec<_>>()
            .join(", ")
    };
    let line = |setting: &Setting| {
        let value = &values[&setting.key];
        let text = match &setting.shape {
            Shape::Group(own) => within(own, value),
            Shape::Entries(own) => {
                value.as_array()?.iter().map(|row| within(own, row)).collect::<Vec<_>>().join("; ")
            }
            Shape::One(offered) | Shape::Many(offered) => {
                let chosen = chosen(value);
                let chosen = choices(offered, &chosen).into_iter().filter(|choice| choice.is_chosen);
                chosen.map(|choice| choice.label).collect::<Vec<_>>().join(", ")
            }
            _ => text(value),
        };
        (!text.is_empty()).then(|| (setting.label.clone(), text))
    };
    settings.iter().filter_map(line).collect()
}

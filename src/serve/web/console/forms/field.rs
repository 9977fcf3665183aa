//! One argument's control, as its schema suggests.

use askama::Template;
use headgate_tools::{Entry, Object};
use serde_json::Value;

use super::Words;
use crate::web::console::Language;

#[derive(Template)]
#[template(path = "forms/field.html")]
pub struct Field {
    pub name: String,
    /// Before the name, in the form.
    pub prefix: &'static str,
    pub text: String,
    is_required: bool,
    /// Where the language has a word for the name.
    label: Option<&'static str>,
    control: Control,
    hint: Option<String>,
}

impl askama::filters::HtmlSafe for Field {}

enum Control {
    Line,
    Lines,
    Number,
    /// Values and their labels.
    Choice(Vec<(String, String)>),
    Json,
}

impl Field {
    /// Those of the schema, and any others that `values` has.
    pub fn all(language: Language, tool: Option<&Entry>, values: &Object) -> Vec<Self> {
        let published = tool.and_then(|tool| tool.schema.get("properties")?.as_object());
        let required = tool.and_then(|tool| tool.schema.get("required")?.as_array());
        let mut schemas = published.cloned().unwrap_or_default();
        for name in values.keys() {
            schemas.entry(name).or_insert(Value::Null);
        }
        schemas.retain(|name, _| name != "dry_run" && !name.starts_with('_'));
        let field = |(name, schema): (&String, &Value)| Self {
            is_required: required.is_some_and(|names| names.iter().any(|known| known == name.as_str())),
            ..Self::new(Words(language), name, schema, values.get(name))
        };
        schemas.iter().map(field).collect()
    }

    fn new(t: Words, name: &str, schema: &Value, value: Option<&Value>) -> Self {
        let text = value.map(as_text).unwrap_or_default();
        let control = match (schema["enum"].as_array(), schema["type"].as_str()) {
            (Some(choices), _) => {
                Control::Choice(choices.iter().map(|choice| (as_text(choice), as_text(choice))).collect())
            }
            (_, Some("boolean")) => Control::Choice(vec![("true".into(), t.yes()), ("false".into(), t.no())]),
            (_, Some("number" | "integer")) => Control::Number,
            (_, Some("array" | "object")) => Control::Json,
            (_, None) if !value.is_some_and(Value::is_string) => Control::Json,
            _ if text.contains('\n') => Control::Lines,
            _ => Control::Line,
        };
        let hint = schema["description"].as_str().map(str::to_owned);
        let label = in_korean(name).filter(|_| t.0 == Language::Korean);
        Self { name: name.to_owned(), prefix: "", text, is_required: false, label, control, hint }
    }

    fn name_in_words(&self) -> String {
        self.name.trim_end_matches("_id").replace('_', " ")
    }

    /// With an empty one, and with another spelling that was used, such as "open" for "on".
    fn options(&self, choices: &[(String, String)]) -> Vec<(String, String, bool)> {
        let mut options = choices.to_vec();
        if !self.is_required {
            options.insert(0, Default::default());
        }
        if !self.text.is_empty() && options.iter().all(|(value, _)| *value != self.text) {
            options.push((self.text.clone(), self.text.clone()));
        }
        options.into_iter().map(|(value, label)| (value.clone(), label, value == self.text)).collect()
    }

    /// What is not of its type stays text, for the gate to refuse by name.
    pub fn value(&self) -> Option<Value> {
        let is_typed = matches!(self.control, Control::Number | Control::Json | Control::Choice(_));
        let typed = is_typed.then(|| serde_json::from_str(&self.text).ok()).flatten();
        (!self.text.trim().is_empty()).then(|| typed.unwrap_or_else(|| self.text.as_str().into()))
    }
}

/// The arguments that requests have most often.
fn in_korean(name: &str) -> Option<&'static str> {
    Some(match name {
        "device_id" | "device_ids" => "장치",
        "function_id" => "시퀀스 또는 함수",
        "state" => "상태",
        "mode" => "모드",
        "action" => "동작",
        "value" => "값",
        "name" => "이름",
        "content" => "내용",
        "date" => "날짜",
        "time" => "시각",
        "start" => "시작",
        "end" => "종료",
        "weekdays" => "요일",
        "hours" => "시간",
        "duration_minutes" => "가동 시간(분)",
        "duration_seconds" => "가동 시간(초)",
        _ => return None,
    })
}

fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        value => format!("{value:#}"),
    }
}

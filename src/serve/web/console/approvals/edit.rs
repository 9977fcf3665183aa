//! Editing a request before approving it. The form comes from the tool's schema.

use askama::Template;
use axum::extract::Path;
use headgate_tools::{Object, Review, find};
use http::StatusCode;
use serde_json::Value;

use super::{Card, Requests, Words};
use crate::web::console::{FormToken, Page, Person, Posted, Shown};

const FIELD_PREFIX: &str = "argument.";

#[derive(Template)]
#[template(path = "approvals/edit.html")]
struct Form<'a> {
    t: Words,
    token: FormToken,
    review: &'a Review,
    fields: Vec<Field>,
    error: Option<String>,
}

struct Field {
    name: String,
    hint: Option<String>,
    control: Control,
    text: String,
}

enum Control {
    Line,
    Lines,
    Number,
    Choice(Vec<String>),
    Json,
}

impl Field {
    /// Those of the schema, and any hidden ones that the assistant used.
    fn all(review: &Review) -> Vec<Self> {
        let published = find(&review.tool).and_then(|tool| tool.schema.get("properties")?.as_object());
        let mut schemas = published.cloned().unwrap_or_default();
        schemas.retain(|name, _| name != "dry_run" && !name.starts_with('_'));
        for name in review.arguments.keys() {
            schemas.entry(name).or_insert(Value::Null);
        }
        schemas.iter().map(|(name, schema)| Self::new(name, schema, review.arguments.get(name))).collect()
    }

    fn new(name: &str, schema: &Value, value: Option<&Value>) -> Self {
        let text = value.map(as_text).unwrap_or_default();
        let choice = |mut choices: Vec<String>| {
            choices.insert(0, String::new());
            // The assistant may have used another spelling, such as "open" for "on".
            choices.extend((!choices.contains(&text)).then(|| text.clone()));
            Control::Choice(choices)
        };
        let control = match (schema["enum"].as_array(), schema["type"].as_str()) {
            (Some(choices), _) => choice(choices.iter().map(as_text).collect()),
            (_, Some("boolean")) => choice(vec!["true".into(), "false".into()]),
            (_, Some("number" | "integer")) => Control::Number,
            (_, Some("array" | "object")) => Control::Json,
            (_, None) if !value.is_some_and(Value::is_string) => Control::Json,
            _ if text.contains('\n') => Control::Lines,
            _ => Control::Line,
        };
        Self { name: name.to_owned(), hint: schema["description"].as_str().map(str::to_owned), control, text }
    }

    fn label(&self) -> String {
        self.name.trim_end_matches("_id").replace('_', " ")
    }

    /// What is not of its type stays text, for the gate to refuse by name.
    fn value(&self) -> Option<Value> {
        let text = Value::from(self.text.as_str());
        let is_typed = match &self.control {
            Control::Line | Control::Lines => false,
            Control::Number | Control::Json | Control::Choice(_) => true,
        };
        let typed = is_typed.then(|| serde_json::from_str(&self.text).ok()).flatten();
        (!self.text.trim().is_empty()).then(|| typed.unwrap_or(text))
    }
}

fn as_text(value: &Value) -> String {
    value.as_str().map_or_else(|| format!("{value:#}"), str::to_owned)
}

pub async fn form(person: Person, Path(id): Path<String>) -> Shown {
    let (t, review) = (Words(person.language()), person.gate.review(&person.caller(), &id).await?);
    let fields = Field::all(&review);
    Page::new(t.edit_title(), &Form { t, token: person.form_token(), review: &review, fields, error: None })
}

pub async fn preview(Path(id): Path<String>, Posted(person, typed): Posted<Vec<(String, String)>>) -> Shown {
    let (t, token, caller) = (Words(person.language()), person.form_token(), person.caller());
    let review = person.gate.review(&caller, &id).await?;
    let (mut fields, mut arguments) = (Field::all(&review), Object::new());
    for field in &mut fields {
        let given = typed.iter().find(|(name, _)| name.strip_prefix(FIELD_PREFIX) == Some(&field.name));
        let changed = given.map(|(_, text)| text.replace("\r\n", "\n")).filter(|text| *text != field.text);
        let value = match changed {
            Some(text) => {
                field.text = text;
                field.value()
            }
            None => review.arguments.get(&field.name).cloned(),
        };
        arguments.extend(value.map(|value| (field.name.clone(), value)));
    }
    match person.gate.propose_edit(&caller, &id, arguments).await {
        Ok(edited) => {
            Page::new(t.edited_title(), &Requests { t, token, cards: vec![Card::new(&person, edited)] })
        }
        Err(failure) => {
            let form = Form { t, token, review: &review, fields, error: Some(failure.message) };
            Ok(Page::new(t.edit_title(), &form)?.with_status(StatusCode::BAD_REQUEST))
        }
    }
}

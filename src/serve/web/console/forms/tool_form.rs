//! A whole form, from a tool's schema.

use askama::Template;
use headgate_tools::{Entry, Object, find};
use serde::Serialize;

use super::field::{Control, as_text};
use super::{Field, Words};
use crate::web::console::{FormToken, Person};

#[derive(Template)]
#[template(path = "forms/tool_form.html")]
pub struct ToolForm {
    t: Words,
    token: FormToken,
    tool: &'static Entry,
    submit: String,
    fields: Vec<Field>,
    offers_preview: bool,
    back: Option<String>,
}

impl askama::filters::HtmlSafe for ToolForm {}

impl ToolForm {
    /// `None` if this person may not call it.
    pub fn new(person: &Person, tool: &str, submit: String) -> Option<Self> {
        let (t, tool) = (Words(person.language()), find(tool).filter(|_| person.may(tool))?);
        let fields = Field::all(t.0, Some(tool), &Object::new());
        Some(Self { t, token: person.form_token(), tool, submit, fields, offers_preview: false, back: None })
    }

    pub fn filled(self, values: &Object) -> Self {
        Self { fields: Field::all(self.t.0, Some(self.tool), values), ..self }
    }

    /// An argument that is left out of the schema gets a field this way too.
    fn change(mut self, name: &str, change: impl FnOnce(&mut Field)) -> Self {
        if self.fields.iter().all(|field| field.name != name) {
            self.fields.extend(Field::all(
                self.t.0,
                None,
                &Object::from_iter([(name.to_owned(), "".into())]),
            ));
        }
        if let Some(field) = self.fields.iter_mut().find(|field| field.name == name) {
            change(field);
        }
        self
    }

    pub fn value(self, name: &str, value: impl Serialize) -> Self {
        self.change(name, |field| field.text = as_text(&serde_json::to_value(value).unwrap_or_default()))
    }

    /// Sent, and not shown.
    pub fn fixed(self, name: &str, value: impl Serialize) -> Self {
        self.value(name, value).change(name, |field| field.control = Control::Hidden)
    }

    pub fn label(self, name: &str, label: String) -> Self {
        self.change(name, |field| field.label = Some(label))
    }

    /// Values, and their labels.
    pub fn choices<V: ToString, L: ToString>(
        self,
        name: &str,
        choices: impl IntoIterator<Item = (V, L)>,
    ) -> Self {
        let choices = choices.into_iter().map(|(value, label)| (value.to_string(), label.to_string()));
        self.change(name, |field| field.control = Control::Choice(choices.collect()))
    }

    /// Keeps these, in this order, and the fixed ones.
    pub fn only(mut self, names: &[&str]) -> Self {
        let place = |field: &Field| names.iter().position(|name| *name == field.name);
        self.fields.retain(|field| place(field).is_some() || matches!(field.control, Control::Hidden));
        self.fields.sort_by_key(place);
        self
    }

    pub fn with_preview(self) -> Self {
        Self { offers_preview: true, ..self }
    }

    pub fn back(self, path: &str) -> Self {
        Self { back: Some(path.to_owned()), ..self }
    }
}

//! A whole form, from a tool's schema.

use askama::Template;
use headgate_tools::{Entry, Object};

use super::{Field, Words};
use crate::web::console::visit::LocalPath;
use crate::web::console::{FormToken, Person};

#[derive(Template)]
#[template(path = "forms/tool_form.html")]
pub struct ToolForm {
    t: Words,
    token: FormToken,
    tool: &'static Entry,
    fields: Vec<Field>,
    back: LocalPath,
}

impl askama::filters::HtmlSafe for ToolForm {}

impl ToolForm {
    /// `None` if this person may not call it.
    pub fn new(person: &Person, tool: &'static Entry, values: &Object, back: &LocalPath) -> Option<Self> {
        let t = Words(person.language());
        let fields = Field::all(t.0, Some(tool), values);
        person.may(tool.spec.name).then(|| Self {
            t,
            token: person.form_token(),
            tool,
            fields,
            back: back.clone(),
        })
    }
}

//! Editing a request before approving it. The form comes from the tool's schema.

use askama::Template;
use axum::extract::Path;
use headgate_tools::{Object, Review, find};
use http::StatusCode;

use super::{Card, Requests, Words};
use crate::web::console::forms::Field;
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

/// Those of the schema, and any hidden ones that the assistant used.
fn fields_of(t: Words, review: &Review) -> Vec<Field> {
    let mut fields = Field::all(t.0, find(&review.tool), &review.arguments);
    fields.iter_mut().for_each(|field| field.prefix = FIELD_PREFIX);
    fields
}

pub async fn form(person: Person, Path(id): Path<String>) -> Shown {
    let (t, review) = (Words(person.language()), person.gate.review(&person.caller(), &id).await?);
    let fields = fields_of(t, &review);
    Page::new(t.edit_title(), &Form { t, token: person.form_token(), review: &review, fields, error: None })
        .map(Page::narrow)
}

pub async fn preview(Path(id): Path<String>, Posted(person, typed): Posted<Vec<(String, String)>>) -> Shown {
    let (t, token, caller) = (Words(person.language()), person.form_token(), person.caller());
    let review = person.gate.review(&caller, &id).await?;
    let (mut fields, mut arguments) = (fields_of(t, &review), Object::new());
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
                .map(Page::narrow)
        }
        Err(failure) => {
            let form = Form { t, token, review: &review, fields, error: Some(failure.message) };
            Ok(Page::new(t.edit_title(), &form)?.narrow().with_status(StatusCode::BAD_REQUEST))
        }
    }
}

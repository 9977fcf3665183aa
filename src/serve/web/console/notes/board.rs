//! The notice board.

use askama::Template;
use axum::extract::Query;
use headgate_site::Name;
use headgate_tools::notebook::CreateNotice;
use serde::Deserialize;
use serde_json::json;

use super::{Found, NOTES_A_PAGE, Reader, Wanted, Words, page};
use crate::web::console::{FormToken, Formats, Person, Shown};

#[derive(Deserialize)]
struct Notice {
    notice_id: String,
    date: String,
    title: String,
    body: String,
    pinned: bool,
    author: Name,
}

#[derive(Template)]
#[template(path = "notes/notices.html")]
struct Notices {
    t: Words,
    f: Formats,
    token: FormToken,
    reader: Reader,
    found: Found<Notice>,
}

pub(super) async fn show(person: Person, Query(wanted): Query<Wanted>) -> Shown {
    let t = Words(person.language());
    let content = Notices {
        t,
        f: person.formats(),
        token: person.form_token(),
        reader: Reader::of(&person, person.may_call::<CreateNotice>()),
        found: person.ask("list_notices", json!({ "offset": wanted.offset, "limit": NOTES_A_PAGE })).await?,
    };
    Ok(page(&person, t.notices(), &content)?.narrow())
}

//! Working with assistants: asking one, deciding on their advice, and what they did and know.

mod advice;
mod cards;
mod chat;
mod clients;
mod connections;
mod conversations;
mod knowledge;
mod markdown;
mod models;
mod quality;
mod records;
mod sources;

use askama::Template;
use axum::Router;
use axum::routing::{get, post};
pub use connections::Toggle;
use headgate_tools::Gate;
use headgate_tools::assistant::ListConversations;
use headgate_tools::people::{CreateOwnKey, SearchAudit};

use super::{Page, Person, Shown, words};

words! {
    chat = "Chat", "대화";
    requests = "Requests and advice", "요청과 조언";
    records = "Records", "기록";
    knowledge = "Knowledge", "지식";
    connections = "Connections", "연결";
}

pub fn routes() -> Router<Gate> {
    Router::new()
        .route("/ai", get(chat::fresh))
        .route("/ai/chat", post(chat::ask))
        .route("/ai/chat/{id}", get(chat::show))
        .route("/ai/requests", get(advice::show))
        .route("/ai/decide", post(cards::decide))
        .route("/ai/records", get(records::calls))
        .route("/ai/records/conversations", get(conversations::show))
        .route("/ai/records/errors", get(records::errors))
        .route("/ai/records/quality", get(quality::show))
        .route("/ai/library", get(knowledge::list).post(knowledge::add))
        .route("/ai/library/items/{id}", get(knowledge::show).post(knowledge::review))
        .route("/ai/library/sources", get(sources::show).post(sources::add))
        .route("/ai/connections", get(connections::show))
        .route("/ai/connections/client", post(clients::set_up))
        .route("/ai/connections/models", post(models::add))
        .route("/ai/connections/models/test", post(models::test))
}

/// With the tabs that this person may open.
fn page(person: &Person, title: fn(Words) -> String, content: &impl Template) -> Shown {
    let t = Words(person.language());
    let tabs = [
        ("ai", t.chat(), person.may_call::<ListConversations>()),
        ("ai/requests", t.requests(), true),
        ("ai/records", t.records(), person.may_call::<SearchAudit>()),
        ("ai/library", t.knowledge(), true),
        ("ai/connections", t.connections(), person.may_call::<CreateOwnKey>()),
    ];
    let open = tabs.into_iter().filter(|(_, _, is_open)| *is_open).map(|(path, label, _)| (path, label));
    Ok(Page::new(title(t), content)?.with_tabs(open).using(&["admin.css"]))
}

/// Links to the parts of one tab.
#[derive(Template)]
#[template(path = "ai/parts.html")]
struct Parts {
    label: String,
    current: &'static str,
    links: Vec<(&'static str, String)>,
}

impl askama::filters::HtmlSafe for Parts {}

impl Parts {
    fn is_current(&self, path: &str) -> bool {
        self.current == path
    }
}

/// This page's address with one parameter set, for the next page of a list.
fn with_parameter(person: &Person, name: &str, value: impl ToString) -> String {
    let (path, query) = person.visit.target.split_once('?').unwrap_or((&person.visit.target, ""));
    let kept = url::form_urlencoded::parse(query.as_bytes()).filter(|(other, _)| other != name);
    let mut query = url::form_urlencoded::Serializer::new(String::new());
    format!(".{path}?{}", query.extend_pairs(kept).append_pair(name, &value.to_string()).finish())
}

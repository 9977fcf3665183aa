//! Connecting a user's account at an outside knowledge server. Both steps need that user to be signed in.

use askama::Template;
use axum::extract::{Path, Query};
use headgate_tools::Failure;
use headgate_tools::knowledge::hub::{CALLBACK_PATH, Hub, HubError};
use http::StatusCode;
use serde::Deserialize;
use url::Url;

use super::{Page, Person, Problem, Shown, words};

words! {
    title(server) = "Connect {server}", "{server} 연결하기";
    explanation(user, server) = "The assistant will search and save at {server} with your rights there, whenever {user} asks it to.",
        "{user} 님이 요청하면 어시스턴트가 {server}에서 본인의 권한으로 지식을 검색하고 저장합니다.";
    go_on(host) = "Continue at {host}", "{host}에서 계속하기";
    connected = "Connected. Send your question again.", "연결되었습니다. 질문을 다시 보내 주세요.";
    declined = "The knowledge server did not give its consent. Nothing was connected.",
        "지식 서버가 동의하지 않아 연결되지 않았습니다.";
    bad_link = "This link has expired, has been used, or is another user's. Ask the assistant again for a new one.",
        "만료되었거나 이미 사용했거나 다른 사용자의 링크입니다. 어시스턴트에게 다시 질문하면 새 링크를 받을 수 있습니다.";
}

#[derive(Template)]
#[template(path = "knowledge_link.html")]
struct Step {
    text: String,
    /// A link, since a browser would not follow a redirect off the site after the sign-in form.
    onward: Option<(Url, String)>,
}

#[derive(Deserialize)]
pub struct Callback {
    #[serde(default)]
    state: String,
    code: Option<String>,
    iss: Option<String>,
}

pub async fn begin(person: Person, Path(ticket): Path<String>) -> Shown {
    let (t, hub) = (Words(person.language()), hub_of(&person).await?);
    let url = hub.begin(&ticket, person.gate.context().link(CALLBACK_PATH)).await;
    let url = url.map_err(|error| problem(t, error))?;
    let label = t.go_on(url.host_str().unwrap_or_default());
    let step =
        Step { text: t.explanation(&person.session.user.name, hub.host()), onward: Some((url, label)) };
    Ok(Page::new(t.title(hub.host()), &step)?.narrow())
}

pub async fn finish(person: Person, Query(callback): Query<Callback>) -> Shown {
    let (t, hub) = (Words(person.language()), hub_of(&person).await?);
    let code = callback.code.ok_or_else(|| Problem::new(StatusCode::FORBIDDEN, t.declined()))?;
    hub.finish(&callback.state, &code, callback.iss.as_deref()).await.map_err(|error| problem(t, error))?;
    Ok(Page::new(t.title(hub.host()), &Step { text: t.connected(), onward: None })?.narrow())
}

async fn hub_of(person: &Person) -> Shown<Hub> {
    let hub = Hub::of(person.gate.context(), &person.session.user.name).await.map_err(Failure::from)?;
    hub.ok_or_else(|| problem(Words(person.language()), HubError::BadTicket))
}

fn problem(t: Words, error: HubError) -> Problem {
    match error {
        HubError::BadTicket => Problem::new(StatusCode::FORBIDDEN, t.bad_link()),
        error => Problem::new(StatusCode::BAD_GATEWAY, error),
    }
}

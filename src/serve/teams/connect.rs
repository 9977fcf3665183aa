//! The page behind a connect card. It links nobody by itself: it shows a code that only the card's own
//! sender can use, so that a link which is passed on gains them nothing.

use askama::Template;
use axum::extract::Path;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use headgate_site::TeamsBot;
use headgate_tools::people::{CONNECTING_LASTS, ConnectOwnTeams};
use http::StatusCode;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::seal;
use crate::web::console::{FormToken, Page, Person, Posted, Problem, Recent, Shown, words};

words! {
    title = "Connect Teams", "Teams 연결";
    asks(sender, user) = "The Teams account of {sender} will act as {user}: it will see the site, and approve what you may.",
        "{sender} 님의 Teams 계정이 {user} 계정의 권한으로 현장을 보고 승인하게 됩니다.";
    only_yours = "Go on only if that is your own account. Never give the code to anybody.",
        "본인의 계정일 때만 계속하세요. 코드는 누구에게도 알려 주지 마세요.";
    show_code = "Show my code", "코드 보기";
    enter = "Enter this in the card in Teams, within ten minutes.", "10분 안에 Teams 카드에 이 코드를 입력하세요.";
    expired = "This link has expired. Send the bot any message for a new one.",
        "만료된 링크입니다. 봇에게 아무 메시지나 보내 새 링크를 받으세요.";
}

#[derive(Serialize, Deserialize)]
struct Ticket {
    sender: Uuid,
    name: String,
    made: Timestamp,
}

pub fn path(bot: &TeamsBot, sender: Uuid, name: &str, made: Timestamp) -> String {
    let ticket = serde_json::json!(Ticket { sender, name: name.chars().take(80).collect(), made });
    let ticket = BASE64.encode(ticket.to_string());
    format!("/teams/connect/{ticket}.{}", seal::of(bot, &("connect", &ticket)))
}

fn open(person: &Person, sealed: &str) -> Shown<Ticket> {
    let site = person.gate.context().engine.site();
    let ticket = site.teams.as_ref().zip(sealed.split_once('.')).and_then(|(bot, (ticket, seal))| {
        let json = BASE64.decode(ticket).ok().filter(|_| seal::holds(seal, bot, &("connect", ticket)))?;
        serde_json::from_slice::<Ticket>(&json).ok()
    });
    let is_fresh =
        |ticket: &Ticket| (ticket.made..ticket.made + CONNECTING_LASTS).contains(&Timestamp::now());
    ticket.filter(is_fresh).ok_or_else(|| Problem::new(StatusCode::GONE, Words(person.language()).expired()))
}

#[derive(Template)]
#[template(path = "teams_connect.html")]
struct Connect<'a> {
    t: Words,
    person: &'a Person,
    token: FormToken,
    sender: String,
    code: Option<String>,
}

fn page(person: &Person, ticket: Ticket, code: Option<String>) -> Shown {
    let t = Words(person.language());
    Ok(Page::new(t.title(), &Connect { t, person, token: person.form_token(), sender: ticket.name, code })?
        .narrow())
}

pub async fn ask(Recent(person): Recent, Path(sealed): Path<String>) -> Shown {
    page(&person, open(&person, &sealed)?, None)
}

#[derive(Deserialize)]
pub struct Agreed {}

pub async fn show_code(Path(sealed): Path<String>, Posted(person, Agreed {}): Posted<Agreed>) -> Shown {
    person.require_recent(&person.visit.target)?;
    let ticket = open(&person, &sealed)?;
    let code = person.call(&ConnectOwnTeams { entra_id: ticket.sender.to_string() }).await?.code;
    page(&person, ticket, Some(code))
}

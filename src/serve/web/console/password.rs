//! Setting one's password: after a recent sign-in, or with a one-time link.

use askama::Template;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Response};
use headgate_access::{Password, SHORTEST_PASSWORD, Session, User, WeakPassword};
use headgate_tools::people::SetOwnPassword;
use headgate_tools::{Failure, Gate};
use http::StatusCode;
use jiff::Timestamp;
use serde::Deserialize;

use super::sign_in::welcome;
use super::visit::OpenForm;
use super::{FormToken, HOME, Page, Person, Posted, Problem, Recent, Shown, Visit, start, words};

words! {
    title = "Set your password", "비밀번호 설정";
    user = "User name", "사용자 이름";
    new_password = "New password", "새 비밀번호";
    repeat = "The same again", "새 비밀번호 확인";
    hint(length) = "At least {length} characters. A few unrelated words make a good one.",
        "{length}자 이상이어야 합니다. 서로 관련 없는 낱말 몇 개를 이으면 좋습니다.";
    save = "Save", "저장";
    effect = "This signs you out everywhere else. Keys and connections go on working.",
        "다른 모든 곳에서 로그아웃됩니다. 키와 연결은 그대로 동작합니다.";
    differ = "The two passwords differ.", "두 비밀번호가 서로 다릅니다.";
    length(length) = "A password needs {length} to 256 characters.", "비밀번호는 {length}자에서 256자 사이여야 합니다.";
    repetitive = "That password repeats too few characters.", "같은 글자가 너무 많이 반복됩니다.";
    dead_link = "This link has been used, replaced, or is more than a day old. Ask for a new one.",
        "이미 사용했거나 교체되었거나 하루가 지난 링크입니다. 새 링크를 받으세요.";
}

#[derive(Template)]
#[template(path = "password.html")]
struct PasswordForm<'a> {
    t: Words,
    user: &'a User,
    action: &'a str,
    token: Option<FormToken>,
    error: Option<String>,
}

#[derive(Deserialize)]
pub struct Chosen {
    password: Password,
    repeated: Password,
}

impl Chosen {
    fn fault(&self, t: Words) -> Option<String> {
        match self.password.check() {
            Err(WeakPassword::Length) => Some(t.length(SHORTEST_PASSWORD)),
            Err(WeakPassword::Repetitive) => Some(t.repetitive()),
            Ok(()) => (self.password != self.repeated).then(|| t.differ()),
        }
    }
}

fn page(visit: &Visit, user: &User, token: Option<FormToken>, error: Option<String>) -> Shown {
    let (t, status) =
        (Words(visit.language), if error.is_some() { StatusCode::BAD_REQUEST } else { StatusCode::OK });
    let form = PasswordForm { t, user, action: visit.target.trim_start_matches('/'), token, error };
    Ok(Page::new(t.title(), &form)?.narrow().with_status(status))
}

pub async fn form(Recent(person): Recent) -> Shown {
    page(&person.visit, &person.session.user, Some(person.form_token()), None)
}

pub async fn change(Posted(person, chosen): Posted<Chosen>) -> Shown<Response> {
    person.require_recent("/password")?;
    match chosen.fault(Words(person.language())) {
        None => set(&person, chosen).await,
        fault => {
            Ok(page(&person.visit, &person.session.user, Some(person.form_token()), fault)?.into_response())
        }
    }
}

fn dead_link(visit: &Visit) -> Problem {
    Problem::new(StatusCode::NOT_FOUND, Words(visit.language).dead_link())
}

fn holder(gate: &Gate, visit: &Visit, link: &str) -> Shown<User> {
    gate.context().access.user_of_password_link(link, Timestamp::now()).ok_or_else(|| dead_link(visit))
}

/// Looking does not use the link up, since chat programs fetch the links that they are sent.
pub async fn form_by_link(State(gate): State<Gate>, visit: Visit, Path(link): Path<String>) -> Shown {
    page(&visit, &holder(&gate, &visit, &link)?, None, None)
}

pub async fn set_by_link(
    State(gate): State<Gate>,
    visit: Visit,
    Path(link): Path<String>,
    OpenForm(chosen): OpenForm<Chosen>,
) -> Shown<Response> {
    let user = holder(&gate, &visit, &link)?;
    if let fault @ Some(_) = chosen.fault(Words(visit.language)) {
        return Ok(page(&visit, &user, None, fault)?.into_response());
    }
    let taken = gate.context().access.take_password_link(&link).await.map_err(Failure::from)?;
    let session =
        Session { user: taken.ok_or_else(|| dead_link(&visit))?, is_recent: true, form_token: String::new() };
    set(&Person { visit, gate, session }, chosen).await
}

async fn set(person: &Person, chosen: Chosen) -> Shown<Response> {
    let access = &person.gate.context().access;
    let next = if !access.has_any_password() && start::is_open_to(person) { start::PATH } else { HOME };
    let user = person.call(&SetOwnPassword { password: chosen.password }).await?.user;
    Ok(welcome(access, &person.visit, &access.sign_in_anew(&user).map_err(Failure::from)?, next))
}

//! Signing in and out.

use std::time::Duration;

use askama::Template;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Response};
use headgate_access::{Access, Attempt, Password, SignInError, SignedIn};
use headgate_tools::{Failure, Gate};
use http::StatusCode;
use http::header::RETRY_AFTER;
use serde::Deserialize;
use serde::de::IgnoredAny;

use super::visit::{Cookie, LocalPath, OpenForm};
use super::{Page, Person, Posted, Shown, Visit, roughly, words};

const SAVE_WITHIN: Duration = Duration::from_secs(5);

words! {
    sign_in = "Sign in", "로그인";
    again = "For this page, type your password once more.", "이 화면을 열려면 비밀번호를 한 번 더 입력하세요.";
    user = "User name", "사용자 이름";
    password = "Password", "비밀번호";
    wrong = "The name or the password is wrong.", "이름 또는 비밀번호가 틀렸습니다.";
    wait(time) = "There were too many attempts. Try again in {time}.", "시도가 너무 많았습니다. {time} 뒤에 다시 시도하세요.";
    no_password = "No password yet, or forgotten?", "비밀번호가 아직 없거나 잊으셨나요?";
    get_a_link = "Run this on the controller, with your user name. It prints a link that sets one.",
        "제어기에서 본인의 사용자 이름으로 아래 명령을 실행하면 비밀번호를 정하는 링크가 나옵니다.";
}

#[derive(Template)]
#[template(path = "sign_in.html")]
struct SignIn<'a> {
    t: Words,
    user: &'a str,
    next: &'a LocalPath,
    is_again: bool,
    error: Option<String>,
}

#[derive(Deserialize)]
pub struct Next {
    #[serde(default)]
    next: LocalPath,
}

pub async fn form(State(gate): State<Gate>, visit: Visit, Query(Next { next }): Query<Next>) -> Shown {
    let (t, known) =
        (Words(visit.language), Person::of(&visit, &gate).map(|person| person.session.user.name));
    let user = known.as_ref().map_or("", |name| name.as_str());
    Page::new(t.sign_in(), &SignIn { t, user, next: &next, is_again: known.is_some(), error: None })
}

#[derive(Deserialize)]
pub struct Credentials {
    user: String,
    password: Password,
    #[serde(default)]
    next: LocalPath,
}

pub async fn sign_in(
    State(gate): State<Gate>,
    visit: Visit,
    OpenForm(given): OpenForm<Credentials>,
) -> Shown<Response> {
    let (t, access) = (Words(visit.language), &gate.context().access);
    let Credentials { user, password, next } = given;
    let attempt = Attempt {
        user: &user,
        password,
        peer: visit.peer.0,
        browser_mark: visit.cookie(Cookie::BrowserMark),
    };
    let again = |error| {
        Page::new(t.sign_in(), &SignIn { t, user: &user, next: &next, is_again: false, error: Some(error) })
    };
    match access.sign_in(attempt).await {
        Ok(signed_in) => Ok(welcome(access, &visit, &signed_in, next.as_str())),
        Err(SignInError::Wrong) => {
            // Not the name, which is now and then a password typed in the wrong field.
            tracing::warn!("A sign-in from {} failed.", visit.peer.0);
            Ok(again(t.wrong())?.with_status(StatusCode::FORBIDDEN).into_response())
        }
        Err(SignInError::Wait(wait)) => {
            let seconds = wait.as_secs() + 1;
            let page = again(t.wait(roughly(visit.language, Duration::from_secs(seconds))))?;
            Ok(([(RETRY_AFTER, seconds)], page.with_status(StatusCode::TOO_MANY_REQUESTS)).into_response())
        }
        Err(SignInError::Failed(error)) => Err(Failure::from(error).into()),
    }
}

/// The new session replaces any that this browser had.
pub(super) fn welcome(access: &Access, visit: &Visit, signed_in: &SignedIn, next: &str) -> Response {
    drop(visit.cookie(Cookie::Session).map(|old| access.sign_out(old)));
    let session = visit.set_cookie(Cookie::Session, signed_in.session.expose());
    (session, visit.set_cookie(Cookie::BrowserMark, &signed_in.browser_mark), visit.redirect(next))
        .into_response()
}

pub async fn sign_out(Posted(person, _): Posted<IgnoredAny>) -> Response {
    let visit = &person.visit;
    let saved = person.gate.context().access.sign_out(visit.cookie(Cookie::Session).unwrap_or_default());
    if !matches!(tokio::time::timeout(SAVE_WITHIN, saved).await, Ok(Ok(()))) {
        tracing::error!("The end of {}'s session was not saved.", person.session.user.name);
    }
    (visit.set_cookie(Cookie::Session, ""), visit.redirect("/sign-in")).into_response()
}

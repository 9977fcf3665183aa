//! The signed-in person. Only a session cookie makes one: no key or token does.

use std::fmt;

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::response::{IntoResponse, Redirect, Response};
use headgate_access::Session;
use headgate_store::audit::Door;
use headgate_tools::{Caller, Failure, Gate, Look, Preview, ReadTool, Tool, find};
use http::StatusCode;
use http::request::Parts;
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::visit::{Cookie, Purpose, parse_form, read_form};
use super::{Formats, Language, Problem, Visit, words};

const TOKEN_FIELD: &str = "form_token";

words! {
    not_for_your_role = "Your role does not allow this.", "현재 역할로는 할 수 없습니다.";
    stale_form = "Nothing was done: this form is from an earlier sign-in. Go back, reload the page and try again.",
        "아무것도 실행되지 않았습니다. 이전 로그인에서 열린 양식입니다. 뒤로 가서 새로 고친 뒤 다시 시도하세요.";
}

/// As an extractor, it sends a stranger to sign in and then back here.
pub struct Person {
    pub visit: Visit,
    pub gate: Gate,
    pub session: Session,
}

impl Person {
    pub fn of(visit: &Visit, gate: &Gate) -> Option<Self> {
        let session = gate.context().access.session(visit.cookie(Cookie::Session)?, Timestamp::now())?;
        Some(Self { visit: visit.clone(), gate: gate.clone(), session })
    }

    pub fn language(&self) -> Language {
        self.visit.language
    }

    pub fn caller(&self) -> Caller {
        Caller { identity: self.session.user.clone().into(), door: Door::Console }
    }

    /// For leaving out a button that the gate would refuse.
    pub fn may_call<T: Tool>(&self) -> bool {
        self.may(T::SPEC.name)
    }

    pub fn may(&self, tool: &str) -> bool {
        let identity = self.caller().identity;
        find(tool).is_some_and(|tool| tool.spec.permission.is_none_or(|needed| identity.can(needed)))
    }

    /// For a page that is of no use without this tool, but does not call it.
    pub fn require<T: Tool>(&self) -> Result<(), Problem> {
        let refusal = || Problem::new(StatusCode::FORBIDDEN, Words(self.language()).not_for_your_role());
        self.may_call::<T>().then_some(()).ok_or_else(refusal)
    }

    pub fn formats(&self) -> Formats {
        let zone = self.gate.context().engine.site().timezone.clone();
        Formats { language: self.language(), zone, now: Timestamp::now() }
    }

    /// Through the gate, with its checks and its audit.
    pub async fn call<T: Tool<Output: DeserializeOwned> + Serialize>(
        &self,
        tool: &T,
    ) -> Result<T::Output, Failure> {
        self.ask(T::SPEC.name, serde_json::to_value(tool)?).await
    }

    /// [`Self::call`] for a read whose result is large, since it makes no JSON of it.
    pub async fn read<T: ReadTool + Serialize>(&self, tool: T) -> Result<T::Output, Failure> {
        let look = if self.visit.purpose == Purpose::Refresh { Look::Again } else { Look::First };
        self.gate.read(self.caller(), tool, look).await
    }

    /// What a write would do. It changes nothing.
    pub async fn rehearse<T: Tool + Serialize>(&self, tool: &T) -> Result<Preview, Failure> {
        self.rehearse_named(T::SPEC.name, serde_json::to_value(tool)?).await
    }

    pub async fn rehearse_named(
        &self,
        tool: &str,
        mut arguments: serde_json::Value,
    ) -> Result<Preview, Failure> {
        arguments["dry_run"] = true.into();
        let mut reply: serde_json::Value = self.ask(tool, arguments).await?;
        Ok(serde_json::from_value(reply["preview"].take())?)
    }

    /// [`Self::call`] by the tool's name, for a page that reads its result into a type of its own.
    pub async fn ask<R: DeserializeOwned>(
        &self,
        tool: &str,
        arguments: serde_json::Value,
    ) -> Result<R, Failure> {
        let (caller, arguments) = (self.caller(), serde_json::from_value(arguments)?);
        let reply = match self.visit.purpose {
            Purpose::Refresh => self.gate.call_again(caller, tool, arguments).await,
            _ => self.gate.call(caller, tool, arguments).await,
        };
        crate::typed::result_of(reply)
    }

    pub fn form_token(&self) -> FormToken {
        FormToken(self.session.form_token.clone())
    }

    /// For what hands out or changes a credential. After signing in again, they go to `back`.
    pub fn require_recent(&self, back: &str) -> Result<(), Problem> {
        if self.session.is_recent { Ok(()) } else { Err(Problem::Detour(to_sign_in(&self.visit, back))) }
    }
}

fn to_sign_in(visit: &Visit, back: &str) -> Redirect {
    visit.redirect(&format!("/sign-in?next={}", super::visit::LocalPath::from(back.to_owned()).encoded()))
}

impl FromRequestParts<Gate> for Person {
    type Rejection = Redirect;

    async fn from_request_parts(request: &mut Parts, gate: &Gate) -> Result<Self, Redirect> {
        let visit = Visit::of(request);
        Self::of(&visit, gate).ok_or_else(|| to_sign_in(&visit, visit.here.as_str()))
    }
}

/// A person who typed their password in the last few minutes.
pub struct Recent(pub Person);

impl FromRequestParts<Gate> for Recent {
    type Rejection = Problem;

    async fn from_request_parts(request: &mut Parts, gate: &Gate) -> Result<Self, Problem> {
        let person = Person::from_request_parts(request, gate).await.map_err(Problem::Detour)?;
        person.require_recent(person.visit.here.as_str())?;
        Ok(Self(person))
    }
}

/// The hidden field that [`Posted`] checks. Write `{{ token }}` in every form.
#[derive(Clone)]
pub struct FormToken(String);

impl fmt::Display for FormToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, r#"<input type="hidden" name="{TOKEN_FIELD}" value="{}">"#, self.0)
    }
}

impl askama::filters::HtmlSafe for FormToken {}

/// A form that this person sent from one of our own pages.
pub struct Posted<T>(pub Person, pub T);

impl<T: DeserializeOwned> FromRequest<Gate> for Posted<T> {
    type Rejection = Response;

    async fn from_request(request: Request, gate: &Gate) -> Result<Self, Response> {
        let (mut parts, body) = request.into_parts();
        // The body first, so that a slow one cannot outlast its session.
        let form = read_form(body).await.map_err(IntoResponse::into_response)?;
        let person =
            Person::from_request_parts(&mut parts, gate).await.map_err(IntoResponse::into_response)?;
        let token = url::form_urlencoded::parse(&form).find(|(name, _)| name == TOKEN_FIELD);
        if !token.is_some_and(|(_, token)| person.session.is_own_form(&token)) {
            return Err(
                Problem::new(StatusCode::FORBIDDEN, Words(person.language()).stale_form()).into_response()
            );
        }
        Ok(Self(person, parse_form(&form).map_err(IntoResponse::into_response)?))
    }
}

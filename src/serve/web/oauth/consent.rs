//! The authorization endpoint: a person sees who is asking, and decides how much to allow.
//!
//! Anyone can register any redirect address, so no browser is sent to one without a click.

use askama::Template;
use axum::response::Redirect;
use headgate_access::{NewConnection, Permission, Proof, Scopes};
use headgate_site::is_on_this_machine;
use headgate_tools::people::ConnectClient;
use http::StatusCode;
use serde::Deserialize;
use url::Url;

use super::clients::Client;
use super::{NOT_BUILT_IN, OAuthError, check_resources};
use crate::web::console::{FormToken, Page, Person, Posted, Problem, Recent, Shown, words};

words! {
    title = "Connect an assistant?", "AI를 연결할까요?";
    wants(user) = "wants to work with this site as an assistant of {user}.", "이 앱이 {user} 님의 AI로서 이 현장에 접근하려고 합니다.";
    published_by = "Described by", "앱 정보 제공처";
    unverified = "The name is its own claim. Go on only if you have just started this yourself.",
        "이름은 앱이 스스로 밝힌 것입니다. 방금 직접 연결을 시작한 경우에만 진행하세요.";
    goes_to = "Access goes to", "접근 권한을 받는 곳";
    this_computer = "a program on this computer", "이 컴퓨터의 프로그램";
    it_may = "It may", "허용할 범위";
    read = "See devices, readings, schedules and records", "장치, 측정값, 일정, 기록 조회";
    always = "Always included.", "항상 포함됩니다.";
    control = "Ask to switch equipment and change schedules", "장비 작동과 일정 변경 요청";
    control_hint = "Nothing moves until a person approves.", "사람이 승인하기 전에는 아무것도 움직이지 않습니다.";
    config = "Keep records, and help to set the site up", "기록 작성과 현장 설정";
    config_hint = "Adds every set-up tool. What affects equipment still needs approval.",
        "모든 설정 도구가 추가됩니다. 장비에 영향을 주는 변경은 여전히 승인이 필요합니다.";
    revocable = "You can end this at any time, under Account.", "계정 화면에서 언제든 연결을 끊을 수 있습니다.";
    allow = "Connect", "연결";
    deny = "Refuse", "거부";
    faulty = "This assistant's request is faulty", "AI 앱의 요청이 올바르지 않습니다";
    tell(host) = "Tell {host}", "{host}에 알리기";
}

#[derive(Deserialize)]
struct Parameters {
    client_id: String,
    redirect_uri: String,
    response_type: Option<String>,
    code_challenge: Option<String>,
    code_challenge_method: Option<String>,
    scope: Option<String>,
    state: Option<String>,
    #[serde(default)]
    resource: Vec<String>,
}

/// A request whose client and redirect address belong together.
struct Asking {
    parameters: Parameters,
    client: Client,
    redirect: Url,
}

impl Asking {
    async fn of(person: &Person) -> Shown<Self> {
        if person.gate.context().engine.site().oauth.is_some() {
            return Err(Problem::new(StatusCode::NOT_FOUND, NOT_BUILT_IN));
        }
        let bad = |why: &dyn ToString| Problem::new(StatusCode::BAD_REQUEST, why.to_string());
        let query = person.visit.target.split_once('?').unwrap_or_default().1;
        let parameters: Parameters = serde_html_form::from_str(query).map_err(|error| bad(&error))?;
        let client = Client::find(&parameters.client_id).await.map_err(|why| bad(&why))?;
        let redirect = client.redirect(&parameters.redirect_uri);
        let redirect = redirect.ok_or_else(|| bad(&"The redirect_uri is not one of this client's."))?;
        Ok(Self { parameters, client, redirect })
    }

    fn proof(&self, person: &Person) -> Result<Proof, OAuthError> {
        let asked = &self.parameters;
        if asked.response_type.as_deref() != Some("code") {
            return Err(OAuthError::new("unsupported_response_type", "response_type must be code."));
        }
        check_resources(&person.visit.base, &asked.resource)?;
        let is_s256 = |challenge: &String| {
            challenge.len() == 43 && asked.code_challenge_method.as_deref() == Some("S256")
        };
        let code_challenge = asked.code_challenge.clone().filter(is_s256);
        let code_challenge =
            code_challenge.ok_or_else(|| OAuthError::invalid_request("PKCE with S256 is required."))?;
        Ok(Proof { redirect_uri: asked.redirect_uri.clone(), code_challenge })
    }

    /// What was asked for, as far as the person's role goes.
    fn on_offer(&self, person: &Person) -> Scopes {
        let role = person.session.user.role;
        let limit = Scopes {
            control: role.grants(Permission::EditControllers),
            config: role.grants(Permission::EditSettings),
        };
        self.parameters.scope.as_deref().and_then(Scopes::among).unwrap_or(Scopes::ALL).within(limit)
    }

    fn reply(&self, person: &Person, pairs: &[(&str, &str)]) -> String {
        let mut url = self.redirect.clone();
        url.query_pairs_mut()
            .extend_pairs(pairs)
            .extend_pairs(self.parameters.state.iter().map(|state| ("state", state)))
            .append_pair("iss", &person.visit.base.link(""));
        url.into()
    }

    fn refusal(&self, person: &Person, error: &OAuthError) -> String {
        self.reply(person, &[("error", error.code), ("error_description", &error.description)])
    }

    fn host(&self) -> &str {
        self.redirect.host_str().unwrap_or_default()
    }
}

#[derive(Template)]
#[template(path = "consent.html")]
struct Consent<'a> {
    t: Words,
    token: FormToken,
    person: &'a Person,
    asking: &'a Asking,
    is_local: bool,
    on_offer: Scopes,
}

#[derive(Template)]
#[template(path = "consent_fault.html")]
struct Fault<'a> {
    t: Words,
    description: &'a str,
    host: &'a str,
    link: String,
}

pub async fn ask(Recent(person): Recent) -> Shown {
    let (t, asking) = (Words(person.language()), Asking::of(&person).await?);
    if let Err(error) = asking.proof(&person) {
        let fault = Fault {
            t,
            description: &error.description,
            host: asking.host(),
            link: asking.refusal(&person, &error),
        };
        return Ok(Page::new(t.faulty(), &fault)?.narrow().with_status(error.status));
    }
    let (is_local, on_offer) = (is_on_this_machine(&asking.redirect), asking.on_offer(&person));
    let consent =
        Consent { t, token: person.form_token(), person: &person, asking: &asking, is_local, on_offer };
    Ok(Page::new(t.title(), &consent)?.narrow().whose_form_leaves_the_site())
}

#[derive(Deserialize)]
pub struct Answer {
    allow: bool,
    #[serde(default)]
    control: bool,
    #[serde(default)]
    config: bool,
}

pub async fn answer(Posted(person, Answer { allow, control, config }): Posted<Answer>) -> Shown<Redirect> {
    person.require_recent(&person.visit.target)?;
    let asking = Asking::of(&person).await?;
    let proof = if allow {
        asking.proof(&person)
    } else {
        Err(OAuthError::new("access_denied", "The person refused."))
    };
    let proof = match proof {
        Ok(proof) => proof,
        Err(error) => return Ok(Redirect::to(&asking.refusal(&person, &error))),
    };
    let connection = NewConnection {
        client_id: asking.parameters.client_id.clone(),
        name: asking.client.name.clone(),
        scopes: Scopes { control, config }.within(asking.on_offer(&person)),
        proof,
    };
    let code = person.call(&ConnectClient { connection }).await?.code;
    Ok(Redirect::to(&asking.reply(&person, &[("code", code.expose())])))
}

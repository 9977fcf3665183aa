//! Who issues the tokens that assistants sign in with.

use askama::Template;
use axum::response::{IntoResponse, Response};
use headgate_access::{LinkedAccount, Scopes, User};
use headgate_tools::Object;
use headgate_tools::people::{
    CheckIssuer, GetSiteOptions, ListLinkedAccounts, ListUsers, SetSiteOptions, SiteOptions,
};
use serde::Deserialize;

use super::checks;
use crate::web::console::{FormToken, Posted, Recent, Shown, words};

const PATH: &str = "/admin/oauth";

words! {
    issuer = "Who issues tokens", "토큰 발급자";
    built_in = "Headgate itself", "Headgate 자체";
    outside = "An outside issuer", "외부 인가 서버";
    about = "Headgate signs assistants in by itself, and needs no set-up. Name an outside issuer only if one login is to serve many sites. Keys work either way.",
        "Headgate는 별도 설정 없이 스스로 AI 앱을 인증합니다. 계정 하나로 여러 현장을 쓰려는 경우에만 외부 인가 서버를 지정하세요. 키는 어느 쪽이든 그대로 동작합니다.";
    address = "The outside issuer's address", "외부 인가 서버 주소";
    address_hint = "Exactly as the iss of its tokens. Empty for Headgate itself.", "토큰의 iss와 똑같이 적으세요. 비워 두면 Headgate가 직접 발급합니다.";
    list = "Its revocation list", "폐기 목록 주소";
    optional = "Optional.", "선택 사항입니다.";
    check = "Check", "점검하기";
    save = "Save", "저장";
    saved = "Saved", "저장했습니다";
    register = "What to register with an outside issuer", "외부 인가 서버에 등록할 값";
    resource = "Resource (audience)", "자원 주소 (audience)";
    scopes = "Scopes", "범위";
    accounts = "Linked accounts", "연결된 계정";
    about_accounts = "An outside account acts as the user that it is linked to. An e-mail address links nothing.",
        "외부 계정은 연결된 사용자의 권한으로 동작합니다. 이메일이 같아도 자동으로 연결되지 않습니다.";
    none = "None yet.", "아직 없습니다.";
    user = "User", "사용자";
    subject = "The sub of the account's tokens", "계정 토큰의 sub";
    link = "Link", "연결";
    unlink = "Unlink", "연결 해제";
    really_unlink(name) = "Unlink this account from {name}?", "{name} 님과 이 계정의 연결을 해제할까요?";
}

#[derive(Template)]
#[template(path = "admin/oauth.html")]
struct OAuthPage {
    t: Words,
    token: FormToken,
    accounts: Vec<LinkedAccount>,
    users: Vec<User>,
    options: SiteOptions,
    resource: String,
    scopes: Scopes,
}

pub async fn show(Recent(person): Recent) -> Shown {
    let content = OAuthPage {
        t: Words(person.language()),
        token: person.form_token(),
        accounts: person.call(&ListLinkedAccounts {}).await?.accounts,
        users: person.call(&ListUsers {}).await?.users,
        options: person.call(&GetSiteOptions {}).await?,
        resource: person.gate.context().link("/mcp"),
        scopes: Scopes::ALL,
    };
    super::page(&person, super::Words::oauth, &content)
}

#[derive(Deserialize)]
pub struct Issuer {
    #[serde(default)]
    issuer: String,
    #[serde(default)]
    list: String,
    #[serde(default)]
    check: bool,
}

pub async fn check_or_save(Posted(person, form): Posted<Issuer>) -> Shown<Response> {
    person.require::<CheckIssuer>()?;
    person.require_recent(PATH)?;
    let (issuer, list) = (super::site::given(&form.issuer), super::site::given(&form.list));
    if form.check {
        let check = CheckIssuer { oauth_issuer: issuer.unwrap_or_default(), oauth_revocation_list: list };
        return Ok(checks::results(&person, person.call(&check).await?.findings)?.into_response());
    }
    let params = [("oauth_issuer", issuer), ("oauth_revocation_list", list)];
    let params = Object::from_iter(params.map(|(key, value)| (key.to_owned(), value.into())));
    person.call(&SetSiteOptions { params }).await?;
    Ok(person.visit.redirect(PATH).into_response())
}

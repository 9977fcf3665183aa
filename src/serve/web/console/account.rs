//! A person's own keys and connections.

use askama::Template;
use axum::response::Redirect;
use headgate_access::{KeyInfo, Module, ToolProfile};
use headgate_site::Name;
use headgate_tools::people::{CreateOwnKey, KeyCreated, ListOwnKeys, RevokeOwnKey};
use http::StatusCode;
use serde::Deserialize;

use super::admin::{keys, users};
use super::{FormToken, Page, Person, Posted, Problem, Recent, Shown, words};

const PATH: &str = "/account";

words! {
    title = "Account", "계정";
    signed_in(user, role) = "Signed in as {user}, with the role {role}.", "{user} 님으로 로그인했습니다. 역할: {role}.";
    change_password = "Change the password", "비밀번호 변경";
    connections = "Connected assistants", "연결된 AI";
    how_to_connect = "To connect one, give it this address. It will send you here to agree.",
        "AI 앱에 이 주소를 입력하면 동의 화면이 열립니다.";
    keys = "Keys", "키";
    about_keys = "For assistants and programs that cannot sign in. A key has your rights at most.",
        "로그인할 수 없는 AI 앱과 프로그램에 씁니다. 키의 권한은 본인의 권한을 넘지 않습니다.";
    none = "None yet.", "아직 없습니다.";
    looks_only = "Can only look", "조회만 가능";
    may_ask = "Can ask for changes", "변경 요청 가능";
    since(date) = "since {date}", "{date}부터";
    revoke = "Revoke", "폐기";
    revoke_named(name) = "Revoke {name}", "{name} 폐기";
    issue = "Issue a key", "키 발급";
    name = "Name", "이름";
    name_hint = "Where it will be used, such as “Claude Desktop”.", "어디에 쓰는 키인지 적으세요. 예: “Claude Desktop”";
    modules = "Tools beyond daily operations", "일상 운영 외의 도구";
    modules_hint = "Each makes every conversation longer. Tick only what is needed.",
        "하나 더할 때마다 모든 대화가 길어집니다. 필요한 것만 고르세요.";
    issued(name) = "The key {name}", "{name} 키";
    copy_now = "Copy it now. It cannot be shown again.", "지금 복사하세요. 다시 볼 수 없습니다.";
    plots = "Plots and crops", "작기와 작물";
    map = "Map", "지도";
    automation = "Automation", "자동화";
    devices = "Device set-up", "장치 설정";
    dashboard = "Dashboards", "대시보드";
    library = "Library", "지식 라이브러리";
    admin = "Administration", "관리";
}

#[derive(Template)]
#[template(path = "account.html")]
struct Account<'a> {
    t: Words,
    person: &'a Person,
    token: FormToken,
    connections: Vec<KeyInfo>,
    keys: Vec<KeyInfo>,
    issued: Option<KeyCreated>,
}

impl Account<'_> {
    fn describe(&self, key: &KeyInfo) -> String {
        let rights = if key.readonly { self.t.looks_only() } else { self.t.may_ask() };
        let tools = || keys::Words(self.t.0).tools_of(&key.profile);
        let reach = key.scopes.map_or_else(tools, |scopes| scopes.to_string());
        format!("{rights} · {reach} · {}", self.t.since(self.person.formats().date_time(key.created)))
    }

    fn role(&self) -> String {
        users::Words(self.t.0).role_name(&self.person.session.user.role)
    }
}

impl Words {
    pub fn module_names(self) -> Vec<(Module, String)> {
        let label = |module| match module {
            Module::Operations => None,
            Module::Plots => Some(self.plots()),
            Module::Map => Some(self.map()),
            Module::Automation => Some(self.automation()),
            Module::Devices => Some(self.devices()),
            Module::Dashboard => Some(self.dashboard()),
            Module::Library => Some(self.library()),
            Module::Admin => Some(self.admin()),
        };
        Module::ALL.iter().filter_map(|module| Some((*module, label(*module)?))).collect()
    }
}

async fn page(person: &Person, issued: Option<KeyCreated>) -> Shown {
    let t = Words(person.language());
    let (connections, keys) =
        person.call(&ListOwnKeys {}).await?.keys.into_iter().partition(|key| key.scopes.is_some());
    Page::new(t.title(), &Account { t, person, token: person.form_token(), connections, keys, issued })
        .map(Page::narrow)
}

pub async fn show(Recent(person): Recent) -> Shown {
    page(&person, None).await
}

#[derive(Deserialize)]
pub struct Wanted {
    name: Name,
    #[serde(default)]
    readonly: bool,
    #[serde(default)]
    module: Vec<Module>,
}

pub async fn issue(Posted(person, Wanted { name, readonly, module }): Posted<Wanted>) -> Shown {
    person.require_recent(PATH)?;
    let words: Vec<_> = [Module::Operations].iter().chain(&module).map(|module| module.as_str()).collect();
    let profile: ToolProfile =
        words.join("+").parse().map_err(|error| Problem::new(StatusCode::BAD_REQUEST, error))?;
    let issued = person.call(&CreateOwnKey { name, profile, readonly }).await?;
    page(&person, Some(issued)).await
}

pub async fn revoke(Posted(person, key): Posted<RevokeOwnKey>) -> Shown<Redirect> {
    person.require_recent(PATH)?;
    person.call(&key).await?;
    Ok(person.visit.redirect(PATH))
}

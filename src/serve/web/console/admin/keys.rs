//! Everyone's keys: their tools, and whose word approves their requests.

use askama::Template;
use axum::response::Redirect;
use headgate_access::{ApprovalMode, KeyInfo, Module, ToolProfile, User};
use headgate_site::Name;
use headgate_tools::people::{CreateKey, ListKeys, ListUsers, SetKeyProfile};
use serde::Deserialize;

use crate::web::console::once::shown_once;
use crate::web::console::{FormToken, Formats, Posted, Recent, Shown, account, words};

const PATH: &str = "/admin/keys";

words! {
    in_use = "Keys and connections in use", "사용 중인 키와 연결";
    by_oauth = "OAuth connection", "OAuth 연결";
    manage = "Manage", "관리";
    user = "Whose rights it has", "누구의 권한을 쓸지";
    tools = "Tools", "도구";
    lite = "Lite", "라이트";
    about_lite = "A dozen tools, for small models.", "작은 모델을 위한 도구 열두 개입니다.";
    operations = "Daily operations", "일상 운영";
    about_operations = "And the modules ticked below.", "아래에서 고른 모듈도 함께 제공합니다.";
    everything = "Every module", "모든 모듈";
    about_everything = "Those of later releases too.", "앞으로 추가되는 모듈도 포함합니다.";
    save_tools = "Save the tools", "도구 저장";
    tools_saved = "Saved. The client sees the new list when it reconnects.", "저장했습니다. 앱을 다시 연결하면 새 목록이 보입니다.";
    approval = "Where its requests can be approved", "요청을 승인할 수 있는 곳";
    page = "Only by a person here", "이곳에서 사람만";
    about_page = "In the console, Teams or the command line.", "콘솔, Teams, 명령줄에서만 승인합니다.";
    standard = "Standard", "표준";
    about_standard = "Also in the prompt of a client that runs as root on the controller.", "제어기에서 root로 실행되는 앱의 확인 창에서도 승인합니다.";
    prompt = "In any client's prompt", "모든 앱의 확인 창에서";
    about_prompt = "Any program that can read this key can then move equipment.", "이 키를 읽을 수 있는 프로그램은 무엇이든 장비를 움직일 수 있게 됩니다.";
    chat = "By the model itself", "모델이 직접";
    about_chat = "The model can then move equipment with no person involved.", "사람 없이 모델이 장비를 움직일 수 있게 됩니다.";
    save_approval = "Save the approval mode", "승인 방식 저장";
    saved = "Saved", "저장했습니다";
    really_revoke(name) = "Revoke {name}? It stops working at once.", "{name} 키를 폐기할까요? 즉시 쓸 수 없게 됩니다.";
    revoked = "Revoked", "폐기했습니다";
    how_to_use = "Send it as a bearer token, or put it in HEADGATE_MCP_API_KEY.", "Bearer 토큰으로 보내거나 HEADGATE_MCP_API_KEY에 넣으세요.";
    set_up = "Ready-made set-up for Claude and ChatGPT", "Claude와 ChatGPT에 바로 쓰는 설정";
}

/// What a profile starts from.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Breadth {
    Lite,
    Operations,
    Configuration,
}

impl Breadth {
    fn with(self, modules: Vec<Module>) -> ToolProfile {
        match self {
            Self::Lite => ToolProfile::LITE,
            Self::Operations => modules.into_iter().fold(ToolProfile::OPERATIONS, ToolProfile::with),
            Self::Configuration => ToolProfile::CONFIGURATION,
        }
    }
}

#[derive(Template)]
#[template(path = "admin/keys.html")]
struct KeysPage {
    t: Words,
    own: account::Words,
    f: Formats,
    token: FormToken,
    you: Name,
    users: Vec<User>,
    keys: Vec<KeyInfo>,
    usual: ToolProfile,
}

impl Words {
    /// The value, whether this profile has it, the label and the hint.
    fn breadths(self, profile: &ToolProfile) -> [(&'static str, bool, String, String); 3] {
        let (is_lite, is_all) = (*profile == ToolProfile::LITE, *profile == ToolProfile::CONFIGURATION);
        [
            ("lite", is_lite, self.lite(), self.about_lite()),
            ("configuration", is_all, self.everything(), self.about_everything()),
            ("operations", !is_lite && !is_all, self.operations(), self.about_operations()),
        ]
    }

    fn modules(self, profile: &ToolProfile) -> Vec<(Module, bool, String)> {
        let all = account::Words(self.0).module_names().into_iter();
        all.map(|(module, label)| (module, profile.includes(module), label)).collect()
    }

    pub fn tools_of(self, profile: &ToolProfile) -> String {
        let is_whole = [ToolProfile::LITE, ToolProfile::CONFIGURATION].contains(profile);
        let breadth = self.breadths(profile).into_iter().filter(|it| it.1).map(|it| it.2);
        let modules = self.modules(profile).into_iter().filter(|it| it.1 && !is_whole).map(|it| it.2);
        breadth.chain(modules).collect::<Vec<_>>().join(", ")
    }
}

impl KeysPage {
    fn modes(&self, key: &KeyInfo) -> [(ApprovalMode, bool, String, String); 4] {
        let t = self.t;
        [
            (ApprovalMode::Page, t.page(), t.about_page()),
            (ApprovalMode::Standard, t.standard(), t.about_standard()),
            (ApprovalMode::Prompt, t.prompt(), t.about_prompt()),
            (ApprovalMode::Chat, t.chat(), t.about_chat()),
        ]
        .map(|(mode, label, hint)| (mode, mode == key.approval, label, hint))
    }

    fn risk(&self, key: &KeyInfo) -> Option<String> {
        match key.approval {
            ApprovalMode::Page | ApprovalMode::Standard => None,
            ApprovalMode::Prompt => Some(self.t.about_prompt()),
            ApprovalMode::Chat => Some(self.t.about_chat()),
        }
    }
}

pub async fn show(Recent(person): Recent) -> Shown {
    let mut keys = person.call(&ListKeys {}).await?.keys;
    keys.retain(|key| !key.revoked);
    let content = KeysPage {
        t: Words(person.language()),
        own: account::Words(person.language()),
        f: person.formats(),
        token: person.form_token(),
        you: person.session.user.name.clone(),
        users: person.call(&ListUsers {}).await?.users,
        keys,
        usual: ToolProfile::OPERATIONS,
    };
    super::page(&person, super::Words::keys, &content)
}

#[derive(Deserialize)]
pub struct Wanted {
    user: Name,
    name: Name,
    #[serde(default)]
    readonly: bool,
    breadth: Breadth,
    #[serde(default)]
    module: Vec<Module>,
}

pub async fn issue(Posted(person, wanted): Posted<Wanted>) -> Shown {
    person.require_recent(PATH)?;
    let Wanted { user, name, readonly, breadth, module } = wanted;
    let issued = person.call(&CreateKey { user, name, profile: breadth.with(module), readonly }).await?;
    let (t, heading) = (Words(person.language()), account::Words(person.language()).issued(&issued.key.name));
    shown_once(t.0, &heading, &t.how_to_use(), issued.secret.expose())
}

#[derive(Deserialize)]
pub struct Tools {
    key: String,
    breadth: Breadth,
    #[serde(default)]
    module: Vec<Module>,
}

pub async fn set_tools(Posted(person, Tools { key, breadth, module }): Posted<Tools>) -> Shown<Redirect> {
    person.require_recent(PATH)?;
    let profile = Some(breadth.with(module));
    person.call(&SetKeyProfile { key, user: None, profile, add: Vec::new(), remove: Vec::new() }).await?;
    Ok(person.visit.redirect(PATH))
}

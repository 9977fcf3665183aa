//! The two ways to an assistant: the built-in one, and people's own apps.

use askama::Template;
use headgate_access::Switch;
use headgate_tools::Tool;
use headgate_tools::people::{CreateOwnKey, GetAddress, SetAiSwitch};

use super::models::Models;
use crate::connect;
use crate::web::console::{FormToken, Language, Person, Shown, words};

words! {
    on = "On", "켜짐";
    off = "Off", "꺼짐";
    turn_on = "Turn on", "켜기";
    turn_off = "Turn off", "끄기";
    saved = "Saved", "저장했습니다";
    external = "Let outside assistants connect", "외부 MCP 접속 허용";
    about_external = "Off refuses every key and connection at once. The built-in assistant is not affected.", "끄면 모든 키와 연결이 즉시 거부됩니다. 내장 AI와는 무관합니다.";
    advice_only = "Advice only", "조언 전용";
    about_advice_only = "No assistant can ask for a change. They can still look and advise.", "어떤 AI도 변경을 요청할 수 없습니다. 조회와 조언은 할 수 있습니다.";
    drawers = "Keep tools in drawers", "도구를 서랍에 넣어 두기";
    about_drawers = "Lists about twenty tools, and the rest on demand. Shorter conversations, more round trips.", "도구를 스무 개쯤만 보여 주고 나머지는 필요할 때 엽니다. 대화는 짧아지고 왕복은 늘어납니다.";
    confirmed_only = "Cite confirmed knowledge only", "확인한 지식만 인용";
    about_confirmed_only = "Searches leave out notes that no person has confirmed.", "사람이 확인하지 않은 메모를 검색에서 뺍니다.";
    sharing = "Share knowledge from Teams", "Teams에서 지식 공유 허용";
    about_sharing = "An approved card may then save a note for everyone.", "켜면 카드를 승인해 모두가 보는 지식을 저장할 수 있습니다.";
    own_app = "Your own AI app", "내 AI 앱 연결";
    hosted = "claude.ai or ChatGPT", "claude.ai 또는 ChatGPT";
    about_hosted = "Add a custom connector (in ChatGPT, an MCP server with OAuth) with this address. It sends you here to agree.",
        "이 주소로 사용자 지정 커넥터(ChatGPT에서는 OAuth 방식의 MCP 서버)를 추가하세요. 이곳의 동의 화면이 열립니다.";
    not_public = "These call from the internet, so the site needs a relay or a public https address first.",
        "인터넷에서 접속하므로 먼저 릴레이나 https 공개 주소가 있어야 합니다.";
    installed = "Claude Code or Claude Desktop", "Claude Code 또는 Claude Desktop";
    client = "App", "앱";
    way = "How it reaches the site", "현장에 접속하는 방법";
    network = "Over the network, like this browser", "이 브라우저처럼 네트워크로";
    ssh = "By SSH", "SSH로";
    local = "It runs on the controller", "제어기에서 직접 실행";
    login = "For SSH: the login", "SSH 로그인";
    key_name = "A name for its new key", "새 키의 이름";
    looks_only = "Can only look", "조회만 가능";
    make = "Issue a key and show the set-up", "키를 발급하고 설정 보기";
    your_keys = "Your keys and connections", "내 키와 연결";
    for_all = "For every assistant", "모든 AI에 적용";
}

/// A switch, its state in words, and a button for those who may throw it.
#[derive(Template)]
#[template(path = "ai/toggle.html")]
pub struct Toggle {
    t: Words,
    label: String,
    hint: String,
    is_on: bool,
    control: Option<Control>,
}

struct Control {
    token: FormToken,
    tool: &'static str,
    /// The argument that takes the new state.
    argument: &'static str,
    switch: Option<Switch>,
}

impl askama::filters::HtmlSafe for Toggle {}

impl Toggle {
    pub fn of_switch(person: &Person, switch: Switch) -> Self {
        let t = Words(person.language());
        let (label, hint) = match switch {
            Switch::ExternalMcp => (t.external(), t.about_external()),
            Switch::AdviceOnly => (t.advice_only(), t.about_advice_only()),
            Switch::Drawers => (t.drawers(), t.about_drawers()),
            Switch::CiteConfirmedOnly => (t.confirmed_only(), t.about_confirmed_only()),
            Switch::ShareKnowledge => (t.sharing(), t.about_sharing()),
        };
        let mut toggle = Self::new(t.0, label, hint, person.gate.context().is_on(switch))
            .set_by::<SetAiSwitch>(person, "on");
        toggle.control.iter_mut().for_each(|control| control.switch = Some(switch));
        toggle
    }

    pub fn new(language: Language, label: String, hint: String, is_on: bool) -> Self {
        Self { t: Words(language), label, hint, is_on, control: None }
    }

    pub fn set_by<T: Tool>(self, person: &Person, argument: &'static str) -> Self {
        let control = Control { token: person.form_token(), tool: T::SPEC.name, argument, switch: None };
        Self { control: person.may_call::<T>().then_some(control), ..self }
    }
}

#[derive(Template)]
#[template(path = "ai/connections.html")]
struct ConnectionsPage {
    t: Words,
    token: FormToken,
    built_in: Option<Models>,
    external: Toggle,
    general: [Toggle; 2],
    hosted: Option<String>,
}

pub async fn show(person: Person) -> Shown {
    person.require::<CreateOwnKey>()?;
    let content = ConnectionsPage {
        t: Words(person.language()),
        token: person.form_token(),
        built_in: Models::of(&person).await?,
        external: Toggle::of_switch(&person, Switch::ExternalMcp),
        general: [Switch::AdviceOnly, Switch::Drawers].map(|switch| Toggle::of_switch(&person, switch)),
        hosted: connect::hosted_address(&person.call(&GetAddress {}).await?),
    };
    super::page(&person, super::Words::connections, &content)
}

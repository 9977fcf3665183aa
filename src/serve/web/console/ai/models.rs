//! The built-in assistant's two switches, its models, and the agents that use them.

use askama::Template;
use axum::response::Redirect;
use headgate_records::assistant::ToolAccess;
use headgate_site::Name;
use headgate_tools::Tool;
use headgate_tools::assistant::{
    ActivateAiAgent, AgentView, AssistantSettings, CreateAiAgent, EntryTested, GetAssistantSettings,
    SaveAiEntry, SetAssistant, TestAiEntry,
};
use http::StatusCode;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::json;

use super::chat;
use super::connections::Toggle;
use crate::web::console::admin::site::given;
use crate::web::console::once::told;
use crate::web::console::{FormToken, Person, Posted, Problem, Shown, words};

const PATH: &str = "/ai/connections";

words! {
    built_in = "The built-in assistant", "내장 AI";
    ready = "Ready", "준비됨";
    enabled = "Enabled", "사용";
    about_enabled = "Lets the site's data go to the models below.", "현장 데이터를 아래 모델로 보내는 것을 허용합니다.";
    running = "Running", "작동";
    about_running = "Answers in the chat and in Teams. It needs the switch above, and an active agent.", "채팅과 Teams에서 답합니다. 위 스위치와 활성 에이전트가 있어야 켤 수 있습니다.";
    models = "Models", "모델";
    none = "None yet.", "아직 없습니다.";
    has_key = "with a key", "키 있음";
    manage = "Manage", "관리";
    test = "Test", "시험";
    works(time) = "It answered in {time} ms, and can call tools.", "{time}ms 만에 응답했으며 도구를 호출할 수 있습니다.";
    no_tools = "It answered, but did not call a tool, so it cannot read the site.", "응답은 했지만 도구를 호출하지 못해 현장을 읽을 수 없습니다.";
    add = "Add a model", "모델 추가";
    taken(name) = "A model is already called {name}.", "{name}(이)라는 모델이 이미 있습니다.";
    name = "Name", "이름";
    provider = "Provider", "제공자";
    compatible = "OpenAI, or compatible (Ollama, llama.cpp)", "OpenAI 또는 호환 서버 (Ollama, llama.cpp)";
    model = "The provider's id for the model", "제공자의 모델 ID";
    address = "Address", "주소";
    address_hint = "Empty for Anthropic's own.", "Anthropic이면 비워 두세요.";
    key = "API key", "API 키";
    key_hint = "It is never shown again.", "저장한 뒤에는 다시 표시되지 않습니다.";
    key_kept = "Empty keeps the present one.", "비워 두면 지금의 키를 유지합니다.";
    save = "Save", "저장";
    saved = "Saved", "저장했습니다";
    delete = "Delete", "삭제";
    really_delete(name) = "Delete {name}?", "{name}을(를) 삭제할까요?";
    agents = "Agents", "에이전트";
    about_agents = "An agent is a model with instructions of its own.", "에이전트는 모델에 고유한 지침을 더한 것입니다.";
    add_agent = "Add an agent", "에이전트 추가";
    active = "Active", "활성";
    inactive = "Inactive", "비활성";
    activate = "Activate", "활성화";
    deactivate = "Deactivate", "비활성화";
    first = "Answers first", "기본";
    fallback = "Answers if that fails", "예비";
    oldest = "The oldest active agent", "가장 오래된 활성 에이전트";
    nobody = "None", "없음";
    instructions = "Instructions", "지침";
    tools = "Tools", "도구";
    tools_auto = "The usual, and the rest on demand", "기본 도구, 나머지는 필요할 때";
    tools_all = "All at once", "모든 도구";
    tools_lite = "A dozen, for a small model", "작은 모델용 열두 개";
    options = "Default, fallback and summaries", "기본·예비 에이전트와 요약";
    summary_hours = "Hours between summaries (0 for none)", "요약 간격 (시간, 0이면 안 함)";
    summary_language = "Their language", "요약 언어";
    digests = "Have a model digest the library's documents", "라이브러리 문서를 모델이 정리";
}

#[derive(Template)]
#[template(path = "ai/models.html")]
pub struct Models {
    t: Words,
    token: FormToken,
    all: AssistantSettings,
    switches: [Toggle; 2],
    may_edit: bool,
}

impl askama::filters::HtmlSafe for Models {}

impl Models {
    pub async fn of(person: &Person) -> Shown<Option<Self>> {
        if !person.may_call::<GetAssistantSettings>() {
            return Ok(None);
        }
        let (t, all) = (Words(person.language()), person.call(&GetAssistantSettings {}).await?);
        let enabled = Toggle::new(t.0, t.enabled(), t.about_enabled(), all.settings.enabled);
        let mut running = Toggle::new(t.0, t.running(), t.about_running(), all.settings.running);
        if all.settings.enabled && all.agents.iter().any(|view| view.agent.active) {
            running = running.set_by::<SetAssistant>(person, "running");
        }
        let switches = [enabled.set_by::<SetAssistant>(person, "enabled"), running];
        Ok(Some(Self {
            t,
            token: person.form_token(),
            all,
            switches,
            may_edit: person.may_call::<SetAssistant>(),
        }))
    }

    fn lack(&self) -> Option<String> {
        self.all.missing.as_ref().map(|missing| chat::Words(self.t.0).lack(missing))
    }

    fn tool_choices(&self, view: &AgentView) -> [(&'static str, bool, String); 4] {
        let t = self.t;
        [
            ("auto", ToolAccess::Auto, t.tools_auto()),
            ("all", ToolAccess::All, t.tools_all()),
            ("lite", ToolAccess::Lite, t.tools_lite()),
            ("none", ToolAccess::None, t.nobody()),
        ]
        .map(|(word, access, label)| (word, access == view.agent.tool_access, label))
    }

    fn is_chosen_default(&self, view: &AgentView) -> bool {
        self.all.settings.default_agent == Some(view.agent_id)
    }
}

#[derive(Deserialize)]
pub struct NewModel {
    name: Name,
    provider: String,
    model: String,
    #[serde(default)]
    url: String,
    #[serde(default)]
    key: String,
}

/// With an active agent of the same name, which is all that most sites need.
pub async fn add(Posted(person, new): Posted<NewModel>) -> Shown<Redirect> {
    person.require::<SaveAiEntry>()?;
    person.require_recent(PATH)?;
    let (name, known) = (&new.name, person.call(&GetAssistantSettings {}).await?);
    let entries = known.entries.iter().map(|entry| &entry.name);
    if entries.chain(known.agents.iter().map(|view| &view.agent.name)).any(|taken| taken.matches(name)) {
        return Err(Problem::new(StatusCode::BAD_REQUEST, Words(person.language()).taken(name)));
    }
    let (url, key) = (given(&new.url), given(&new.key));
    let steps = [
        (
            SaveAiEntry::SPEC,
            json!({ "name": name, "provider": new.provider, "model": new.model, "url": url, "key": key }),
        ),
        (CreateAiAgent::SPEC, json!({ "name": name, "entry_id": name })),
        (ActivateAiAgent::SPEC, json!({ "agent_id": name, "active": true })),
    ];
    for (tool, arguments) in steps {
        person.ask::<IgnoredAny>(tool.name, arguments).await?;
    }
    Ok(person.visit.redirect(PATH))
}

pub async fn test(Posted(person, wanted): Posted<TestAiEntry>) -> Shown {
    let t = Words(person.language());
    match person.call(&wanted).await? {
        EntryTested { fault: Some(fault), .. } => told(t.test(), "bad", &fault),
        EntryTested { calls_tools: false, .. } => told(t.test(), "warning", &t.no_tools()),
        EntryTested { milliseconds, .. } => told(t.test(), "good", &t.works(milliseconds)),
    }
}

//! Talking to the built-in assistant. A conversation is its owner's alone.

use std::convert::Infallible;

use askama::Template;
use axum::extract::Path;
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use headgate_assistant::{AskError, Assistant, ConversationId, Missing, Progress};
use headgate_records::assistant::conversations::{Heading, Turn};
use headgate_tools::assistant::{GetAssistantSettings, GetConversation, ListConversations, SetAssistant};
use headgate_tools::find;
use http::StatusCode;
use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::cards::Cards;
use super::markdown;
use crate::web::console::visit::Purpose;
use crate::web::console::{FormToken, Formats, Person, Posted, Problem, Shown, words};

const RECENT: usize = 12;

words! {
    you = "You", "나";
    assistant = "Assistant", "AI";
    invite = "Ask about the site", "현장에 대해 물어보세요";
    promise = "It can read everything that you can. Whatever would move equipment waits for your approval.",
        "내가 볼 수 있는 것은 AI도 읽을 수 있습니다. 장비를 움직이는 일은 모두 내 승인을 기다립니다.";
    idea_now = "What is running now?", "지금 무엇이 돌고 있나요?";
    idea_wrong = "Is anything wrong?", "이상이 있는 곳이 있나요?";
    idea_water = "How much did we water this week?", "이번 주에 물을 얼마나 줬나요?";
    question = "Your question", "질문";
    send = "Send", "보내기";
    choices = "Answers to choose from", "고를 수 있는 답";
    conversations = "Your conversations", "내 대화";
    none = "None yet. Only you can read them.", "아직 없습니다. 대화는 본인만 볼 수 있습니다.";
    all = "All conversations", "모든 대화";
    new_conversation = "New conversation", "새 대화";
    delete = "Delete this conversation", "이 대화 삭제";
    really_delete = "Delete this conversation?", "이 대화를 삭제할까요?";
    thinking = "Thinking…", "생각하는 중…";
    using(tool) = "Working: {tool}…", "작업 중: {tool}…";
    searching = "Searching the web…", "웹을 검색하는 중…";
    falling_back = "Trying the fallback model…", "예비 모델로 다시 시도하는 중…";
    lost = "The connection was lost. The assistant goes on, and its answer will be among your conversations.",
        "연결이 끊겼습니다. AI는 작업을 계속하며, 답은 내 대화에 저장됩니다.";
    no_model = "The built-in assistant has no model yet.", "내장 AI에 아직 모델이 없습니다.";
    no_active_model = "The built-in assistant has no active agent.", "내장 AI에 활성 에이전트가 없습니다.";
    not_enabled = "The built-in assistant is not enabled.", "내장 AI 사용이 꺼져 있습니다.";
    not_running = "The built-in assistant is not running.", "내장 AI가 작동 중이 아닙니다.";
    set_up = "Set it up", "설정하기";
    ask_admin = "An administrator can set it up.", "관리자가 설정할 수 있습니다.";
    or_own = "Or connect your own AI app", "또는 내 AI 앱 연결하기";
}

impl Words {
    pub fn lack(self, missing: &Missing) -> String {
        match missing {
            Missing::Model => self.no_model(),
            Missing::ActiveModel => self.no_active_model(),
            Missing::NotEnabled => self.not_enabled(),
            Missing::NotRunning => self.not_running(),
        }
    }

    fn progress(self, progress: Progress) -> String {
        match progress {
            Progress::Thinking => self.thinking(),
            Progress::Tool { name } => self.using(find(&name).map_or(name.as_str(), |tool| tool.spec.title)),
            Progress::WebSearch => self.searching(),
            Progress::FallingBack => self.falling_back(),
        }
    }
}

#[derive(Template)]
#[template(path = "ai/chat.html")]
struct Chat {
    t: Words,
    f: Formats,
    token: FormToken,
    id: Option<ConversationId>,
    turns: Vec<(Turn, Cards)>,
    recent: Vec<Heading>,
    missing: Option<Missing>,
    may_set_up: bool,
}

impl Chat {
    fn answer(&self, turn: &Turn) -> askama::filters::Safe<String> {
        markdown::render(&turn.answer)
    }

    fn choices(&self) -> Vec<String> {
        let ideas = || vec![self.t.idea_now(), self.t.idea_wrong(), self.t.idea_water()];
        // They were cleaned as Markdown, and a button is plain text.
        let plain = |choice: &String| choice.replace("&lt;", "<");
        self.turns.last().map_or_else(ideas, |(turn, _)| turn.choices.iter().map(plain).collect())
    }

    fn is_open(&self, heading: &Heading) -> bool {
        self.id == Some(heading.conversation_id)
    }
}

async fn page(person: &Person, id: Option<ConversationId>, turns: Vec<(Turn, Cards)>) -> Shown {
    let mut recent = person.call(&ListConversations {}).await?.conversations;
    recent.truncate(RECENT);
    let content = Chat {
        t: Words(person.language()),
        f: person.formats(),
        token: person.form_token(),
        id,
        turns,
        recent,
        missing: person.call(&GetAssistantSettings {}).await?.missing,
        may_set_up: person.may_call::<SetAssistant>(),
    };
    Ok(super::page(person, super::Words::chat, &content)?.using(&["chat.js"]))
}

pub async fn fresh(person: Person) -> Shown<Response> {
    if !person.may_call::<ListConversations>() {
        return Ok(person.visit.redirect("/ai/requests").into_response());
    }
    Ok(page(&person, None, Vec::new()).await?.into_response())
}

pub async fn show(person: Person, Path(conversation_id): Path<String>) -> Shown {
    let (conversation, mut turns) = (person.call(&GetConversation { conversation_id }).await?, Vec::new());
    for turn in conversation.turns {
        let cards = Cards::of(&person, &turn.waiting).await;
        turns.push((turn, cards));
    }
    page(&person, Some(conversation.conversation_id), turns).await
}

#[derive(Deserialize)]
pub struct Asked {
    conversation: Option<ConversationId>,
    #[serde(default)]
    question: String,
    /// A button, in place of what is typed.
    choice: Option<String>,
}

/// What the page's script is told, one event at a time.
#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Update {
    Progress(String),
    Failed(String),
    /// The conversation's path.
    Answered(String),
}

pub async fn ask(Posted(person, asked): Posted<Asked>) -> Shown<Response> {
    person.require::<ListConversations>()?;
    let (visit, (sender, mut updates)) = (person.visit.clone(), mpsc::unbounded_channel());
    // On a task of its own, so that a phone that goes to sleep loses no answer.
    tokio::spawn(async move {
        let t = Words(person.language());
        let tell = |progress| drop(sender.send(Update::Progress(t.progress(progress))));
        let last = converse(&person, asked, tell).await;
        sender.send(last.map_or_else(Update::Failed, |id| Update::Answered(format!("/ai/chat/{id}")))).ok();
    });
    if visit.purpose == Purpose::InlineForm {
        let events = futures_util::stream::poll_fn(move |context| {
            let event = |update: Update| {
                Ok::<_, Infallible>(Event::default().data(serde_json::to_string(&update).unwrap_or_default()))
            };
            updates.poll_recv(context).map(|update| update.map(event))
        });
        return Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response());
    }
    loop {
        match updates.recv().await {
            Some(Update::Progress(_)) => {}
            Some(Update::Answered(path)) => return Ok(visit.redirect(&path).into_response()),
            Some(Update::Failed(message)) => return Err(Problem::new(StatusCode::CONFLICT, message)),
            None => return Err(Problem::new(StatusCode::SERVICE_UNAVAILABLE, Words(visit.language).lost())),
        }
    }
}

async fn converse(
    person: &Person,
    asked: Asked,
    tell: impl Fn(Progress) + Send + Sync,
) -> Result<ConversationId, String> {
    let language = person.language();
    let (assistant, question) = (Assistant::new(person.gate.clone()), asked.choice.unwrap_or(asked.question));
    match assistant
        .chat(person.caller(), asked.conversation, language, question.replace("\r\n", "\n"), None, tell)
        .await
    {
        Ok((id, _)) => Ok(id),
        Err(AskError::NotReady(missing)) => Err(Words(person.language()).lack(&missing)),
        // It is kept as a turn, with the requests that it made.
        Err(error @ AskError::Interrupted { .. }) => {
            let all = person.call(&ListConversations {}).await.ok();
            let newest = all.and_then(|all| Some(all.conversations.first()?.conversation_id));
            asked.conversation.or(newest).ok_or_else(|| error.to_string())
        }
        Err(error) => Err(error.to_string()),
    }
}

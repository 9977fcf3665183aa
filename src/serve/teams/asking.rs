//! A question for the assistant: the placeholder, its edits, the answer and its cards.
//! Neither question nor answer reaches the log: only time, tokens and status do.

use std::sync::Arc;
use std::time::Duration;

use headgate_access::{Permission, TeamsLink};
use headgate_assistant::knowledge::KnowledgeTools;
use headgate_assistant::public::PublicTools;
use headgate_assistant::{Answer, AskError, Assistant, Mode, ModelChoice, Progress, Question, Request};
use headgate_store::audit::Door;
use serde_json::json;
use tokio::sync::watch;
use tokio::time::Instant;
use uuid::Uuid;

use super::cards::{Action, Card, Tone};
use super::grammar::Ask;
use super::markdown;
use super::turn::{Turn, person, text};
use super::words::Words;

/// Well within Teams' limit for one conversation.
const EDIT_EVERY: Duration = Duration::from_secs(2);
/// In characters. A card cannot hold a longer question; the answer's text asks all the same.
const LONGEST_CARRIED: usize = 8000;
/// After an ambiguous name, what was asked is a whole answer, and a button holds it twice.
const LONGEST_ASKED: usize = 500;

/// A card of choices that was filled in.
pub struct Answered {
    pub asked: String,
    pub answer: String,
}

impl Turn {
    /// `ask` is what `message` means.
    pub async fn ask(&self, message: &str, ask: Ask<'_>, answered: Option<Answered>, link: &TeamsLink) {
        let (t, assistant) = (self.t, Assistant::new(self.teams.gate.clone()));
        if !link.user.role.grants(Permission::UseAiChat) {
            return self.say(&t.blocked()).await;
        }
        let named = match ask.named {
            Some(named) => assistant.resolve_model(named.model).await.zip(Some(named.question)),
            None => None,
        };
        let (model, question) = match named {
            Some((model, None)) => return self.set_model(&model).await,
            Some((model, Some(question))) => (Some(model), question),
            None => match self.context().access.teams_room_model(self.activity.room()) {
                Some(name) => (assistant.resolve_model(&name).await, ask.whole),
                None => (None, ask.whole),
            },
        };
        let prefixes = message.trim_end().strip_suffix(question).unwrap_or_default();
        let question = answered.map_or_else(
            || question.to_owned(),
            |Answered { asked, answer }| {
                Question { text: asked, choices: Vec::new() }.carry_on(question, &answer)
            },
        );

        // Where nothing can be posted, nothing is begun.
        let Some(placeholder) = self.send(&text(&t.thinking())).await else { return };
        let (started, is_protected) = (Instant::now(), self.activity.is_personal() && !ask.is_public);
        let (gate, caller) = (&self.teams.gate, person(link));
        let (mode, knowledge) = if is_protected {
            let knowledge = Arc::new(KnowledgeTools::open(gate, &caller).await);
            (Mode::Protected { caller, knowledge: Some(knowledge.clone()) }, Some(knowledge))
        } else {
            let toolbox = Arc::new(PublicTools::open(gate).await);
            (Mode::Public { door: Door::Teams, user: Some(link.user.name.clone()), toolbox }, None)
        };
        let request = Request { model, ..Request::new(mode, t.0, question.clone()) };
        let (shown, showing) = watch::channel(t.thinking());
        // A tool takes a moment and the model then takes seconds, so the tool's name stays up meanwhile.
        let show = move |step: Progress| {
            if step != Progress::Thinking {
                shown.send_replace(progress(t, &step));
            }
        };
        let asking = async move { assistant.ask(request, show).await };
        let (outcome, ()) = tokio::join!(asking, self.show_progress(placeholder.as_deref(), showing));
        log(is_protected, started, &outcome);
        if !self.may_still_ask(link) {
            return self.put(placeholder.as_deref(), &t.blocked()).await;
        }

        let reply = outcome.as_ref().map_or_else(|error| excuse(t, error), |answer| answer.text.clone());
        let reply = if reply.trim().is_empty() { t.see_card() } else { reply };
        for (index, part) in markdown::messages(&reply).into_iter().enumerate() {
            let part = outcome.as_ref().map(|answer| answer.cleaned(&part)).unwrap_or(part);
            self.put(placeholder.as_deref().filter(|_| index == 0), &part).await;
        }
        for id in outcome.as_ref().map_or_else(AskError::waiting, |answer| &answer.waiting) {
            if let Ok(review) = self.teams.gate.review(&person(link), &id.to_string()).await {
                self.send(&self.bot.request_card(t, self.context(), &review, link, &self.here).message())
                    .await;
            }
        }
        let asked = outcome.ok().and_then(|answer| answer.question);
        let choices = asked.filter(|_| question.chars().nth(LONGEST_CARRIED).is_none());
        let choices = choices.map(|asked| choice_card(t, format!("{prefixes}{question}"), &asked));
        let connect = knowledge.and_then(|knowledge| knowledge.needs_connecting()).map(|needed| {
            let title = t.connect_to(&needed.server);
            Card::new(Tone::Default, &title).text(&t.connect_to_text()).link(&title, &needed.url)
        });
        for card in choices.into_iter().chain(connect) {
            self.send(&card.message()).await;
        }
    }

    /// A run takes minutes, in which its sender may have been unlinked or demoted.
    fn may_still_ask(&self, link: &TeamsLink) -> bool {
        let now = self.context().access.teams_link(&self.bot.settings, link.entra_id);
        now.is_some_and(|now| {
            now.user.name.matches(&link.user.name) && now.user.role.grants(Permission::UseAiChat)
        })
    }

    /// In the placeholder's place, or else as a new message.
    async fn put(&self, placeholder: Option<&str>, markdown: &str) {
        match placeholder {
            Some(id) if self.edit(id, &text(markdown)).await => {}
            _ => self.say(markdown).await,
        }
    }

    async fn set_model(&self, model: &ModelChoice) {
        let saved = self
            .context()
            .access
            .set_teams_room_model(self.activity.room().to_owned(), model.to_string())
            .await;
        self.say(&saved.map_or_else(|_| self.t.failed(), |()| self.t.model_set(model))).await;
    }

    /// Ends with the run, and only between edits, so that none can land on the answer.
    async fn show_progress(&self, placeholder: Option<&str>, mut steps: watch::Receiver<String>) {
        let Some(id) = placeholder else { return };
        let (mut shown, mut end) = (self.t.thinking(), steps.clone());
        while steps.changed().await.is_ok() {
            let step = steps.borrow_and_update().clone();
            if step == shown {
                continue;
            }
            self.edit(id, &text(&step)).await;
            shown = step;
            if tokio::time::timeout(EDIT_EVERY, async { while end.changed().await.is_ok() {} }).await.is_ok()
            {
                return;
            }
        }
    }
}

fn progress(t: Words, step: &Progress) -> String {
    match step {
        Progress::Thinking => t.thinking(),
        Progress::WebSearch => t.searching_the_web(),
        Progress::FallingBack => t.falling_back(),
        Progress::Tool { name } => match name.as_str() {
            "search_nodes" | "get_node" => t.searching_knowledge(),
            "run_command" | "read_file" | "write_file" | "share_file" => t.working(),
            name => t.using(name.replace('_', " ")),
        },
    }
}

fn excuse(t: Words, error: &AskError) -> String {
    match error {
        AskError::NotReady(_) => format!("{}\n\n{error}", t.not_ready()),
        AskError::BadQuestion(_) | AskError::Busy => format!("{}. {error}", t.not_done()),
        AskError::NotAllowed(_) | AskError::Storage(_) => t.blocked(),
        AskError::Model(_) | AskError::Interrupted { .. } => t.failed(),
    }
}

fn log(is_protected: bool, started: Instant, outcome: &Result<Answer, AskError>) {
    let status = match outcome {
        Ok(Answer { usage, .. }) => {
            format!(
                "answered, {} tokens in, {} cached, {} out",
                usage.tokens.input, usage.tokens.cached, usage.tokens.output
            )
        }
        Err(AskError::NotReady(_)) => "the assistant is not ready".to_owned(),
        Err(AskError::NotAllowed(_) | AskError::BadQuestion(_) | AskError::Busy) => "refused".to_owned(),
        Err(_) => "failed".to_owned(),
    };
    let mode = if is_protected { "protected" } else { "public" };
    tracing::info!("Teams: a {mode} request took {:.1} s: {status}.", started.elapsed().as_secs_f64());
}

/// The bot remembers nothing, so the card carries `message`.
fn choice_card(t: Words, message: String, asked: &Question) -> Card {
    let choices: Vec<_> =
        asked.choices.iter().map(|choice| json!({ "title": choice, "value": choice })).collect();
    let card = Card::new(Tone::Default, &asked.text);
    let card = match choices.is_empty() {
        true => card.input("typed", &t.your_answer()),
        false => card
            .element(json!({ "type": "Input.ChoiceSet", "id": "choice", "style": "expanded", "wrap": true, "choices": choices }))
            .input("typed", &t.other_answer()),
    };
    let (choice, typed) = Default::default();
    let asked = asked.text.chars().take(LONGEST_ASKED).collect();
    card.button(&t.send(), &Action::Answer { card: Uuid::new_v4(), message, asked, choice, typed })
}

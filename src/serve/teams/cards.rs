//! Adaptive Cards. Their text is in runs, where Teams reads no Markdown, so that it stays text.

use headgate_control::AlarmNumber;
use headgate_site::{Name, shortened};
use headgate_store::audit::Door;
use headgate_store::requests::{RequestId, State};
use headgate_tools::system::Decision;
use headgate_tools::{Context, Failure, Preview, Review};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use uuid::Uuid;

use super::words::Words;
use crate::web::console::approvals::{self, Outcome};
use crate::web::console::forms;

pub const CARD_TYPE: &str = "application/vnd.microsoft.card.adaptive";
/// In one list. With these two, the largest card stays under what Teams takes.
const MOST_LINES: usize = 20;
/// In characters, of one text or one list.
const LONGEST_TEXT: usize = 4000;

/// What a button sends back. Inputs arrive among its fields, under their ids.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(tag = "verb", rename_all = "snake_case")]
pub enum Action {
    Decide {
        request: RequestId,
        decision: Decision,
        seal: String,
    },
    Answer {
        card: Uuid,
        /// The message that led to the question, with its `/public` and its model.
        message: String,
        asked: String,
        #[serde(default, skip_serializing)]
        choice: String,
        #[serde(default, skip_serializing)]
        typed: String,
    },
    Link {
        #[serde(default, skip_serializing)]
        code: String,
    },
    StopWater,
    Acknowledge {
        alarm: AlarmNumber,
    },
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Default,
    Good,
    Warning,
    Attention,
}

#[derive(Clone)]
pub struct Card {
    /// For a phone's notification.
    summary: String,
    body: Vec<Value>,
    actions: Vec<Value>,
}

fn block(text: &str, mut run: Value) -> Value {
    (run["type"], run["text"]) = ("TextRun".into(), shortened(text, LONGEST_TEXT).into());
    json!({ "type": "RichTextBlock", "inlines": [run] })
}

/// `2027-03-01T06:30:00+09:00` as `2027-03-01 06:30`.
pub fn to_the_minute(time: &str) -> String {
    time.get(..16).unwrap_or(time).replace('T', " ")
}

impl Card {
    pub fn new(tone: Tone, heading: &str) -> Self {
        let body = vec![block(heading, json!({ "weight": "bolder", "size": "medium", "color": tone }))];
        Self { summary: shortened(heading, 100), body, actions: Vec::new() }
    }

    pub fn of_failure(t: Words, failure: &Failure) -> Self {
        Self::new(Tone::Attention, &if failure.in_doubt { t.in_doubt() } else { t.not_done() })
            .text(&failure.message)
    }

    pub fn element(mut self, element: Value) -> Self {
        self.body.push(element);
        self
    }

    pub fn text(self, text: &str) -> Self {
        self.element(block(text, json!({})))
    }

    pub fn texts(self, texts: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        texts.into_iter().fold(self, |card, text| card.text(text.as_ref()))
    }

    pub fn strong(self, tone: Tone, text: &str) -> Self {
        self.element(block(text, json!({ "weight": "bolder", "color": tone })))
    }

    pub fn small(self, text: &str) -> Self {
        self.element(block(text, json!({ "size": "small", "isSubtle": true })))
    }

    /// Left out if it has no lines.
    pub fn list(self, t: Words, tone: Tone, heading: &str, lines: &[String]) -> Self {
        if lines.is_empty() {
            return self;
        }
        let count = fitting(lines);
        let shown = lines[..count].iter().map(|line| format!("• {line}"));
        let more = (count < lines.len()).then(|| t.more_lines(lines.len() - count));
        shown.chain(more).fold(self.strong(tone, heading), |card, line| {
            let mut line = block(&line, json!({}));
            line["spacing"] = "none".into();
            card.element(line)
        })
    }

    pub fn input(self, id: &str, placeholder: &str) -> Self {
        self.element(json!({ "type": "Input.Text", "id": id, "placeholder": placeholder, "maxLength": 500 }))
    }

    pub fn button(mut self, title: &str, action: &Action) -> Self {
        let data = json!(action);
        self.actions.push(json!({
            "type": "Action.Execute", "title": title, "verb": data["verb"], "data": data,
            "fallback": { "type": "Action.Submit", "title": title, "data": data },
        }));
        self
    }

    pub fn link(mut self, title: &str, url: &str) -> Self {
        self.actions.push(json!({ "type": "Action.OpenUrl", "title": title, "url": url }));
        self
    }

    /// Puts the buttons so far here. Older clients find a button's fallback only in such a set.
    pub fn end_of_buttons(mut self) -> Self {
        let actions = std::mem::take(&mut self.actions);
        if actions.is_empty() {
            self
        } else {
            self.element(json!({ "type": "ActionSet", "actions": actions }))
        }
    }

    pub fn content(&self) -> Value {
        json!({ "type": "AdaptiveCard", "version": "1.5", "body": self.clone().end_of_buttons().body })
    }

    pub fn message(&self) -> Value {
        let attachment = json!({ "contentType": CARD_TYPE, "content": self.content() });
        json!({ "type": "message", "summary": self.summary, "attachments": [attachment] })
    }

    /// The request and its buttons while it waits, and afterwards its outcome. `seal` makes the buttons work.
    pub fn of_request(t: Words, context: &Context, review: &Review, seal: Option<String>) -> Self {
        let (shared, parts, preview) = (approvals::Words(t.0), forms::Words(t.0), &review.preview);
        if let Some(Outcome { tone, heading, details }) = Outcome::of(shared, review) {
            let tone = match tone {
                "good" => Tone::Good,
                "warning" => Tone::Warning,
                "bad" => Tone::Attention,
                _ => Tone::Default,
            };
            return Self::new(tone, &heading).text(&preview.summary).texts(details);
        }
        let clock = |at| context.engine.site().timezone.to_datetime(at).strftime("%H:%M").to_string();
        let claims: Vec<_> = review.claimed_title.iter().chain(&review.claimed_reason).cloned().collect();
        let notes = [
            review.is_physical.then(|| shared.moves_equipment()),
            Some(shared.asked_by(&review.assistant, &review.user, clock(review.created))),
            Some(t.decide_by(clock(jiff::Timestamp::now() + review.time_left))),
        ];
        let mut card = Self::new(Tone::Warning, &t.needs_approval())
            .strong(Tone::Default, &preview.summary)
            .list(t, Tone::Attention, &parts.conflicts(), &preview.conflicts)
            .list(t, Tone::Default, &parts.effects(), &preview.effects)
            .list(t, Tone::Default, &parts.plan_before(), &preview.plan_before)
            .list(t, Tone::Default, &parts.plan_after(), &preview.plan_after)
            .list(t, Tone::Default, &shared.claim(), &claims)
            .small(&notes.into_iter().flatten().collect::<Vec<_>>().join(" · "));
        if let Some(seal) = seal {
            let decide = |decision| Action::Decide { request: review.id, decision, seal: seal.clone() };
            card = match fits(preview) {
                true => card.button(&t.approve(), &decide(Decision::Approve)),
                false => card.strong(Tone::Warning, &t.too_long()),
            };
            card = card.button(&t.reject(), &decide(Decision::Reject));
        }
        card.link(&t.open_console(), &context.link(&format!("/approvals/{}", review.id)))
    }
}

/// How many of these a list shows, each of them whole.
fn fitting(lines: &[String]) -> usize {
    let mut length = 0;
    let has_room = |line: &&String| {
        length += "• ".chars().count() + line.chars().count();
        length <= LONGEST_TEXT
    };
    lines.iter().take(MOST_LINES).take_while(has_room).count()
}

/// Whether a card shows all that would happen. The plans only follow from that.
fn fits(preview: &Preview) -> bool {
    let parts = [std::slice::from_ref(&preview.summary), &preview.effects, &preview.conflicts];
    parts.iter().all(|lines| fitting(lines) == lines.len())
}

/// What was asked for in Teams is decided there by the asker alone.
pub fn is_for(review: &Review, user: &Name) -> bool {
    review.door != Door::Teams || review.user.matches(user)
}

pub fn is_waiting(review: &Review) -> bool {
    review.state == State::Pending
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_a_card_would_cut_short_does_not_fit() {
        let with =
            |count, length| Preview { effects: vec!["물".repeat(length); count], ..Preview::of("Water.") };
        assert_eq!([with(20, 190), with(21, 1), with(2, 2000)].each_ref().map(fits), [true, false, false]);
    }
}

//! One request, as every approval page shows it.

use askama::Template;
use headgate_store::requests::State;
use headgate_tools::{Failure, Review};
use serde_json::Value;

use super::Words;
use crate::web::console::{Person, PreviewView, roughly};

#[derive(Template)]
#[template(path = "approvals/card.html")]
pub struct Card {
    t: Words,
    pub review: Review,
    asked_at: String,
    /// Why a decision that was just made did not take.
    pub refusal: Option<String>,
}

impl askama::filters::HtmlSafe for Card {}

/// Each has its own sign and words, and not only its own colour.
pub struct Outcome {
    pub tone: &'static str,
    pub heading: String,
    pub details: Vec<String>,
}

impl Card {
    pub fn new(person: &Person, review: Review) -> Self {
        let asked_at = person.gate.context().engine.site().timezone.to_datetime(review.created);
        Self {
            t: Words(person.language()),
            asked_at: asked_at.strftime("%H:%M").to_string(),
            review,
            refusal: None,
        }
    }

    /// A failure of the change itself is part of the outcome already.
    pub fn after(self, failure: Option<Failure>) -> Self {
        let is_told = |message: &String| result(&self.review, "message") == Some(message.as_str());
        Self { refusal: failure.map(|failure| failure.message).filter(|message| !is_told(message)), ..self }
    }

    pub fn is_pending(&self) -> bool {
        self.review.state == State::Pending
    }

    fn time_left(&self) -> String {
        self.t.left(roughly(self.t.0, self.review.time_left))
    }

    fn preview(&self) -> PreviewView {
        PreviewView::new(self.t.0, &self.review.preview).without_summary()
    }

    fn outcome(&self) -> Option<Outcome> {
        Outcome::of(self.t, &self.review)
    }
}

fn result<'a>(review: &'a Review, key: &str) -> Option<&'a str> {
    review.result.as_ref()?.get(key)?.as_str()
}

impl Outcome {
    /// `None` while it waits.
    pub fn of(t: Words, review: &Review) -> Option<Self> {
        let by = review.decided_by.as_ref().map_or("", |name| name.as_str());
        let (tone, heading) =
            match (review.state, review.result.as_ref().map(|result| result.get("performed"))) {
                (State::Pending, _) => return None,
                (State::Rejected, _) => ("plain", t.rejected(by)),
                (State::Expired, _) => ("plain", t.expired()),
                (State::Void, _) => ("warning", t.void()),
                (_, Some(Some(Value::Bool(false)))) => ("bad", t.failed(by)),
                (_, None | Some(Some(Value::String(_)))) => ("warning", t.unconfirmed(by)),
                _ if review.instead_of.is_some() => ("good", t.done_with_changes(by)),
                _ => ("good", t.done(by)),
            };
        let details =
            ["execution_result", "message", "warning"].into_iter().filter_map(|key| result(review, key));
        Some(Self { tone, heading, details: details.map(str::to_owned).collect() })
    }
}

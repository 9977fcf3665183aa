//! The waiting requests, and a person's decision on them.

mod card;
pub mod edit;
mod words;

use askama::Template;
use axum::extract::Path;
use axum::response::{IntoResponse, Response};
pub use card::{Card, Outcome};
use headgate_store::requests::{RequestId, State};
use headgate_tools::system::{Decision, RespondToConfirmation};
use headgate_tools::{EditId, Failure};
use http::StatusCode;
use serde::Deserialize;
pub use words::Words;

use super::{FormToken, Page, Person, Posted, Problem, Shown};

const MOST_AT_ONCE: usize = 100;

#[derive(Template)]
#[template(path = "approvals/list.html")]
struct List {
    t: Words,
    token: FormToken,
    cards: Vec<Card>,
}

pub async fn list(person: Person) -> Shown {
    let t = Words(person.language());
    let waiting = person.gate.waiting(&person.caller()).await?;
    let cards = waiting.into_iter().map(|review| Card::new(&person, review)).collect();
    Page::new(t.requests(), &List { t, token: person.form_token(), cards }).map(Page::narrow)
}

/// The first few, for a page that has more on it.
#[derive(Template)]
#[template(path = "approvals/waiting.html")]
pub struct Waiting {
    t: Words,
    token: FormToken,
    cards: Vec<Card>,
    left_out: usize,
}

impl askama::filters::HtmlSafe for Waiting {}

impl Waiting {
    pub async fn of(person: &Person, most: usize) -> Result<Self, Failure> {
        let waiting = person.gate.waiting(&person.caller()).await?;
        let left_out = waiting.len().saturating_sub(most);
        let cards = waiting.into_iter().take(most).map(|review| Card::new(person, review)).collect();
        Ok(Self { t: Words(person.language()), token: person.form_token(), cards, left_out })
    }

    pub fn is_empty(&self) -> bool {
        self.cards.is_empty()
    }
}

/// One request, or the outcome of several.
#[derive(Template)]
#[template(path = "approvals/requests.html")]
struct Requests {
    t: Words,
    token: FormToken,
    cards: Vec<Card>,
}

pub async fn show(person: Person, Path(id): Path<String>) -> Shown {
    let (t, card) =
        (Words(person.language()), Card::new(&person, person.gate.review(&person.caller(), &id).await?));
    Page::new(t.request(), &Requests { t, token: person.form_token(), cards: vec![card] }).map(Page::narrow)
}

#[derive(Deserialize)]
pub struct Verdict {
    #[serde(default, rename = "id")]
    ids: Vec<RequestId>,
    /// Approves this instead of what was asked.
    edit: Option<EditId>,
    decision: Decision,
    #[serde(default)]
    confirmed: bool,
}

#[derive(Template)]
#[template(path = "approvals/confirm.html")]
struct Confirm {
    t: Words,
    token: FormToken,
    cards: Vec<Card>,
}

pub async fn decide(Posted(person, verdict): Posted<Verdict>) -> Shown<Response> {
    let (t, token, caller) = (Words(person.language()), person.form_token(), person.caller());
    if !(1..=MOST_AT_ONCE).contains(&verdict.ids.len()) {
        return Err(Problem::new(StatusCode::BAD_REQUEST, t.select_some(MOST_AT_ONCE)));
    }
    let mut reviews = Vec::new();
    for id in verdict.ids.iter().map(RequestId::to_string) {
        reviews.push(match verdict.edit.filter(|_| verdict.decision == Decision::Approve) {
            Some(edit) => person.gate.review_edit(&caller, &id, edit).await?,
            None => person.gate.review(&caller, &id).await?,
        });
    }
    // In the order in which they were asked for, since a later one may build on an earlier one.
    reviews.sort_by_key(|review| (review.created, review.id));
    reviews.dedup_by_key(|review| review.id);
    let moves_equipment = reviews.iter().any(|review| review.state == State::Pending && review.is_physical);
    if verdict.decision == Decision::Approve && moves_equipment && !verdict.confirmed {
        let cards = reviews.into_iter().map(|review| Card::new(&person, review)).collect();
        return Ok(Page::new(t.confirm_title(), &Confirm { t, token, cards })?.narrow().into_response());
    }

    let mut cards = Vec::new();
    for review in reviews {
        let failure = carry_out(&person, review.id, review.edit, verdict.decision).await.err();
        let after = person.gate.review(&caller, &review.id.to_string()).await?;
        cards.push(Card::new(&person, after).after(failure));
    }
    match &cards[..] {
        [card] if card.refusal.is_none() => {
            Ok(person.visit.redirect(&format!("/approvals/{}", card.review.id)).into_response())
        }
        _ => Ok(Page::new(t.outcomes(), &Requests { t, token, cards })?.narrow().into_response()),
    }
}

async fn carry_out(
    person: &Person,
    id: RequestId,
    edit: Option<EditId>,
    decision: Decision,
) -> Result<(), Failure> {
    if let Some(edit) = edit {
        return person.gate.approve_edit(person.caller(), id, edit).await;
    }
    let response = RespondToConfirmation {
        decision,
        confirmation_id: Some(id.to_string()),
        confirmation_ids: Vec::new(),
    };
    person.call(&response).await.map(drop)
}

//! Requests inside another page, decided without leaving it.

use askama::Template;
use axum::response::Redirect;
use headgate_store::requests::RequestId;
use headgate_tools::Review;
use headgate_tools::system::{Decision, RespondToConfirmation};
use serde::Deserialize;

use crate::web::console::approvals::{Card, Words};
use crate::web::console::{FormToken, Person, Posted, Shown};

#[derive(Template)]
#[template(path = "ai/cards.html")]
pub struct Cards {
    t: Words,
    token: FormToken,
    /// Each with whether this person may decide it.
    cards: Vec<(Card, bool)>,
}

impl askama::filters::HtmlSafe for Cards {}

impl Cards {
    fn new(person: &Person, reviews: Vec<Review>) -> Self {
        let card = |review: Review| {
            let may_decide = person.may(&review.tool);
            (Card::new(person, review), may_decide)
        };
        Self {
            t: Words(person.language()),
            token: person.form_token(),
            cards: reviews.into_iter().map(card).collect(),
        }
    }

    pub async fn waiting(person: &Person) -> Shown<Self> {
        Ok(Self::new(person, person.gate.waiting(&person.caller()).await?))
    }

    /// One that is too old to be kept is left out.
    pub async fn of(person: &Person, requests: &[RequestId]) -> Self {
        let mut reviews = Vec::new();
        for id in requests {
            reviews.extend(person.gate.review(&person.caller(), &id.to_string()).await.ok());
        }
        Self::new(person, reviews)
    }

    pub fn is_empty(&self) -> bool {
        self.cards.is_empty()
    }
}

#[derive(Deserialize)]
pub struct Verdict {
    id: RequestId,
    decision: Decision,
}

pub async fn decide(Posted(person, Verdict { id, decision }): Posted<Verdict>) -> Shown<Redirect> {
    let confirmation_id = Some(id.to_string());
    person.call(&RespondToConfirmation { decision, confirmation_id, confirmation_ids: Vec::new() }).await?;
    Ok(person.visit.redirect(person.visit.came_from().as_str()))
}

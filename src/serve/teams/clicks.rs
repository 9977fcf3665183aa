//! A button was pressed. Its data is the client's word, so who pressed it, and where, is checked each time.

use std::time::Duration;

use headgate_access::TeamsLink;
use headgate_store::requests::RequestId;
use headgate_tools::people::AcknowledgeAlarms;
use headgate_tools::system::{Decision, RespondToConfirmation};
use headgate_tools::{Failure, ReasonCode};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{OwnedSemaphorePermit, oneshot};

use super::asking::Answered;
use super::cards::{self, Action, CARD_TYPE, Card, Tone};
use super::grammar::{self, Input};
use super::seal;
use super::turn::{Turn, binding, person};
use crate::typed::call;

/// A Teams client gives up after about five seconds.
const ANSWER_WITHIN: Duration = Duration::from_secs(4);

#[derive(Clone)]
enum Effect {
    /// Takes the place of the card that was clicked.
    Replace(Card),
    /// The card stays.
    Tell(String),
}

/// A question that goes on, once its card is replaced.
type Sequel = Option<(String, Answered)>;

impl Turn {
    /// The body of the HTTP answer. The work goes on to its end whether Teams waits or not.
    pub async fn answer_invoke(self, seat: Option<OwnedSemaphorePermit>) -> Value {
        let (t, (sender, receiver)) = (self.t, oneshot::channel());
        tokio::spawn(async move {
            self.click(|effect| sender.send(effect).is_ok()).await;
            drop(seat);
        });
        let effect = tokio::time::timeout(ANSWER_WITHIN, receiver).await.ok().and_then(Result::ok);
        let (kind, value) = match effect.unwrap_or_else(|| Effect::Tell(t.still_working())) {
            Effect::Replace(card) => (CARD_TYPE, card.content()),
            Effect::Tell(text) => ("application/vnd.microsoft.activity.message", text.into()),
        };
        json!({ "statusCode": 200, "type": kind, "value": value })
    }

    /// From a client too old for `Action.Execute`.
    pub async fn answer_submit(&self) {
        self.click(|_| false).await;
    }

    /// `respond` says whether the client got the effect.
    async fn click(&self, respond: impl FnOnce(Effect) -> bool) {
        let (effect, sequel) = self.act().await;
        let has_arrived = respond(effect.clone());
        match effect {
            // An invoke's answer changes the card on that one device alone.
            Effect::Replace(card) => {
                let is_edited = match &self.activity.reply_to_id {
                    Some(id) => self.edit(id, &card.message()).await,
                    None => false,
                };
                if !is_edited && !has_arrived {
                    self.send(&card.message()).await;
                }
            }
            Effect::Tell(text) if !has_arrived => {
                drop(self.send(&Card::new(Tone::Default, &text).message()).await)
            }
            Effect::Tell(_) => {}
        }
        if let (Some((message, answered)), Some(link)) = (sequel, &self.link)
            && let Input::Ask(ask) = grammar::parse(&message)
        {
            self.ask(&message, ask, Some(answered), link).await;
        }
    }

    async fn act(&self) -> (Effect, Sequel) {
        let (t, is_personal) = (self.t, self.activity.is_personal());
        let Some(action) = self.activity.pressed().and_then(|data| Action::deserialize(data).ok()) else {
            return (Effect::Tell(t.stale_card()), None);
        };
        let told = |failure: Failure| Effect::Tell(failure.message);
        let effect = match (action, self.activity.sender(), &self.link) {
            (Action::Answer { card, message, asked, choice, typed }, _, Some(_)) => {
                let answer = if typed.trim().is_empty() { choice } else { typed }.trim().to_owned();
                if answer.is_empty() {
                    return (Effect::Tell(t.choose_one()), None);
                }
                if !self.teams.is_new(&self.here.id, &card.to_string()) {
                    return (Effect::Tell(t.stale_card()), None);
                }
                let card = Card::new(Tone::Default, &asked).text(&format!("{}: {answer}", t.answered()));
                return (Effect::Replace(card), Some((message, Answered { asked, answer })));
            }
            _ if !is_personal => Effect::Tell(t.not_yours()),
            (Action::Link { code }, Some(sender), _) => match self.redeem(sender, &code).await {
                Ok(told) => Effect::Replace(Card::new(Tone::Good, &told)),
                Err(told) => Effect::Tell(told),
            },
            (Action::Decide { request, decision, seal }, _, Some(link))
                if seal::holds(&seal, &self.bot.settings, &binding(request, link, &self.here)) =>
            {
                self.decide(request, decision, link).await.map_or_else(told, Effect::Replace)
            }
            (Action::StopWater, _, Some(link)) => {
                let stopped = self.stop(false, link).await;
                stopped.map_or_else(told, |_| {
                    Effect::Tell(format!("{}. {}", t.water_stopped(), t.until_resumed()))
                })
            }
            (Action::Acknowledge { alarm }, _, Some(link)) => {
                let seen = AcknowledgeAlarms { alarm: Some(alarm.0.to_string()) };
                call(&self.teams.gate, person(link), &seen)
                    .await
                    .map_or_else(told, |_| Effect::Tell(t.alarm_seen()))
            }
            _ => Effect::Tell(t.not_yours()),
        };
        (effect, None)
    }

    /// The gate makes it happen once, with the rights that the user has now.
    async fn decide(
        &self,
        request: RequestId,
        decision: Decision,
        link: &TeamsLink,
    ) -> Result<Card, Failure> {
        let (t, gate, id) = (self.t, &self.teams.gate, request.to_string());
        let response = RespondToConfirmation {
            decision,
            confirmation_id: Some(id.clone()),
            confirmation_ids: Vec::new(),
        };
        let failure = call(gate, person(link), &response).await.err();
        let review = gate.review(&person(link), &id).await?;
        let card = Card::of_request(t, self.context(), &review, None);
        let Some(failure) = failure else { return Ok(card) };
        Ok(match failure.reason {
            // It can be tried again, so the buttons stay.
            _ if cards::is_waiting(&review) => return Err(failure),
            Some(ReasonCode::ConfirmationAlreadyUsed | ReasonCode::ConfirmationRejected) => {
                card.strong(Tone::Default, &t.already_decided())
            }
            Some(ReasonCode::SharingBlocked) => card.strong(Tone::Attention, &t.sharing_blocked()),
            _ => card,
        })
    }
}

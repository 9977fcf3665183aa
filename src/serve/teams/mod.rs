//! Microsoft Teams. An activity is checked, answered at once, and then worked on as a [`Turn`].

mod activity;
mod asking;
mod cards;
mod clicks;
mod commands;
pub(crate) mod connect;
mod grammar;
mod markdown;
mod notices;
mod package;
mod seal;
pub mod stage;
mod turn;
mod verify;
mod words;

use std::collections::VecDeque;
use std::hash::{BuildHasher, RandomState};
use std::sync::Arc;
use std::time::Duration;

use activity::Kind;
use axum::Router;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use headgate_access::jwt::{KeySource, PublishedKeys};
use headgate_net::Json;
use headgate_outbound::teams::Connector;
use headgate_site::TeamsBot;
use headgate_tools::Gate;
use headgate_tools::people::TeamsStatus;
use http::StatusCode;
pub use package::package;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::Instant;
use turn::Turn;
use verify::Rejection;

/// Teams repeats an activity within seconds.
const MOST_REMEMBERED: usize = 2048;
const MOST_TURNS: usize = 64;
/// Of senders who are not linked. They have their own, so that they cannot crowd out the others.
const MOST_STRANGERS: usize = 8;
const LOG_REJECTIONS_EVERY: Duration = Duration::from_mins(1);

pub(crate) struct Teams {
    gate: Gate,
    bot: Mutex<Option<Arc<Bot>>>,
    seen: Mutex<VecDeque<u64>>,
    hasher: RandomState,
    turns: Arc<Semaphore>,
    strangers: Arc<Semaphore>,
    rejection_logged: Mutex<Option<Instant>>,
}

/// What is kept for as long as the settings stay the same.
struct Bot {
    settings: TeamsBot,
    keys: PublishedKeys,
    connector: Connector,
}

impl Teams {
    pub fn new(gate: &Gate) -> Arc<Self> {
        Arc::new(Self {
            gate: gate.clone(),
            bot: Mutex::default(),
            seen: Mutex::default(),
            hasher: RandomState::new(),
            turns: Arc::new(Semaphore::new(MOST_TURNS)),
            strangers: Arc::new(Semaphore::new(MOST_STRANGERS)),
            rejection_logged: Mutex::default(),
        })
    }

    pub fn router(self: &Arc<Self>) -> Router {
        Router::new().route(TeamsStatus::PATH, post(receive)).with_state(self.clone())
    }

    fn bot(&self) -> Option<Arc<Bot>> {
        let (site, mut bot) = (self.gate.context().engine.site(), self.bot.lock());
        bot.take_if(|bot| site.teams.as_ref() != Some(&bot.settings));
        let settings = site.teams.as_ref()?;
        let new = || {
            let keys = PublishedKeys::new(KeySource::of_teams(settings));
            Arc::new(Bot { settings: settings.clone(), keys, connector: Connector::new(settings.clone()) })
        };
        Some(bot.get_or_insert_with(new).clone())
    }

    /// True only the first time.
    fn is_new(&self, conversation: &str, id: &str) -> bool {
        let (mark, mut seen) = (self.hasher.hash_one((conversation, id)), self.seen.lock());
        let is_new = !seen.contains(&mark);
        if is_new {
            seen.truncate(MOST_REMEMBERED - 1);
            seen.push_front(mark);
        }
        is_new
    }

    fn log(&self, rejection: &Rejection) {
        let mut logged = self.rejection_logged.lock();
        if logged.is_none_or(|at| at.elapsed() >= LOG_REJECTIONS_EVERY) {
            *logged = Some(Instant::now());
            tracing::warn!("Teams: a request was turned away. {rejection}");
        }
    }
}

async fn receive(State(teams): State<Arc<Teams>>, request: Request) -> Response {
    let Some(bot) = teams.bot() else { return Rejection::NotSetUp.into_response() };
    let turn = match verify::admit(&bot, request).await {
        Ok((activity, here)) => Turn::new(teams.clone(), bot, activity, here),
        Err(rejection) => {
            teams.log(&rejection);
            return rejection.into_response();
        }
    };
    match turn.activity.kind {
        Kind::Invoke if !turn.activity.is_card_action() => {
            return StatusCode::NOT_IMPLEMENTED.into_response();
        }
        Kind::Other => return StatusCode::OK.into_response(),
        Kind::Invoke | Kind::Message | Kind::InstallationUpdate => {}
    }
    let seats = if turn.link.is_some() { &teams.turns } else { &teams.strangers };
    let seat = seats.clone().try_acquire_owned();
    if seat.is_err() && !turn.is_stop() {
        return StatusCode::TOO_MANY_REQUESTS.into_response();
    }
    if turn.activity.kind == Kind::Invoke {
        return Json(turn.answer_invoke(seat.ok()).await).into_response();
    }
    if teams.is_new(&turn.here.id, &turn.activity.id) {
        tokio::spawn(async move {
            turn.take().await;
            drop(seat);
        });
    }
    StatusCode::OK.into_response()
}

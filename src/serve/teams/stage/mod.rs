//! The demo's chat page, which plays the part of Teams. The bot has no mode for it: the page's activities
//! are signed with a key of this run, and come through a relay like any others.
//!
//! The site is left as it is until the page is first used.

pub(crate) mod platform;
mod wiring;

use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use axum::Router;
use axum::extract::{Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use headgate_assistant::Assistant;
use headgate_net::Json;
use headgate_tools::Gate;
use http::StatusCode;
use http::header::{CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY};
use platform::{Platform, Seat};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::OnceCell;
use tokio::task::JoinSet;
use wiring::Wired;

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; frame-ancestors 'none'";
const POLL_FOR: Duration = Duration::from_secs(10);

/// For a demo with no model: what is shown, and the device and seconds that are asked for.
const CANNED: [(&str, &str, u32); 3] = [
    ("Water Bench A for two minutes", "Bench A valve", 120),
    ("Water the tomatoes for ten minutes", "Tomato drip", 600),
    ("Mist the cuttings for 20 seconds", "Mist", 20),
];

/// Serves until it is dropped.
pub struct Stage {
    /// Its path is a secret, since the page acts as `admin`.
    pub url: String,
    page: Arc<Page>,
    _serving: JoinSet<()>,
}

/// The tasks that share the page may not be dropped before the process ends.
impl Drop for Stage {
    fn drop(&mut self) {
        if let Some(wired) = self.page.wired.get() {
            wired.take_down(&self.page.gate.context().folder);
        }
    }
}

struct Page {
    gate: Gate,
    platform: Arc<Platform>,
    wired: OnceCell<Wired>,
}

impl Stage {
    /// `None` for a site that has a bot or a relay of its own.
    pub async fn open(gate: &Gate) -> Result<Option<Self>> {
        if !wiring::clear(gate).await? {
            return Ok(None);
        }
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
        let (base, secret) = (format!("http://{}", listener.local_addr()?), uuid::Uuid::new_v4().simple());
        let platform = Arc::new(Platform::new(&base)?);
        let file = |kind: &'static str, text: &'static str| {
            get((
                [(CONTENT_TYPE, kind), (CONTENT_SECURITY_POLICY, POLICY), (REFERRER_POLICY, "no-referrer")],
                text,
            ))
        };
        let page = Arc::new(Page { gate: gate.clone(), platform: platform.clone(), wired: OnceCell::new() });
        let routes = Router::new()
            .route("/chat", file("text/html; charset=utf-8", include_str!("chat.html")))
            .route("/chat.css", file("text/css", include_str!("chat.css")))
            .route("/chat.js", file("text/javascript; charset=utf-8", include_str!("chat.js")))
            .route("/messages", get(messages))
            .route("/act", post(act))
            .with_state(page.clone());
        let mut serving = JoinSet::new();
        serving.spawn(crate::web::serve(
            listener,
            None,
            platform.router().nest(&format!("/{secret}"), routes),
        ));
        Ok(Some(Self { url: format!("{base}/{secret}/chat"), page, _serving: serving }))
    }
}

#[derive(Deserialize)]
struct Known {
    version: Option<u64>,
}

/// Waits a while for something newer than the page has.
async fn messages(State(page): State<Arc<Page>>, Query(known): Query<Known>) -> Response {
    if let Err(error) = page.wired().await {
        return failure(&error);
    }
    let mut transcript = page.platform.messages.subscribe();
    let newer = async { transcript.wait_for(|now| Some(now.version) != known.version).await.is_ok() };
    tokio::time::timeout(POLL_FOR, newer).await.ok();
    let missing =
        Assistant::new(page.gate.clone()).readiness().await.err().map(|missing| missing.to_string());
    let canned = CANNED.map(|(words, ..)| words);
    Json(json!({ "transcript": *transcript.borrow(), "missing": missing, "canned": canned })).into_response()
}

#[derive(Deserialize)]
#[serde(tag = "act", rename_all = "lowercase")]
enum Act {
    Say { seat: Seat, text: String },
    Click { seat: Seat, message: String, data: Value },
    Canned { number: usize },
}

async fn act(State(page): State<Arc<Page>>, Json(act): Json<Act>) -> Response {
    page.play(act).await.map_or_else(|error| failure(&error), |answer| Json(answer).into_response())
}

fn failure(error: &anyhow::Error) -> Response {
    crate::web::refuse(StatusCode::BAD_GATEWAY, "failed", format!("{error:#}"))
}

impl Page {
    async fn wired(&self) -> Result<&Wired> {
        self.wired.get_or_try_init(|| Wired::up(&self.gate, &self.platform)).await
    }

    async fn play(&self, act: Act) -> Result<Value> {
        let (platform, wired) = (&self.platform, self.wired().await?);
        match act {
            Act::Say { seat, text } => {
                platform.add(seat.conversation(), Some(seat.name().to_owned()), json!({ "text": text }));
                wired.deliver(platform, &platform.message(&seat, &text)).await
            }
            Act::Click { seat, message, data } => {
                wired.deliver(platform, &platform.click(&seat, &message, &data)).await
            }
            Act::Canned { number } => {
                let (words, device, seconds) = CANNED.get(number).context("there is no such request")?;
                platform.add(
                    wiring::grower().conversation(),
                    Some("Canned request, no model".to_owned()),
                    json!({ "text": words }),
                );
                let arguments = json!({ "device_id": device, "state": "on", "duration_seconds": seconds });
                let reply = self
                    .gate
                    .call(wired.canned.clone(), "operate_device", serde_json::from_value(arguments)?)
                    .await;
                ensure!(!reply.is_error(), "{}", reply.body["message"].as_str().unwrap_or_default());
                Ok(Value::Null)
            }
        }
    }
}

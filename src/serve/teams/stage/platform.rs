//! Microsoft's side of a bot, on a loopback port: its keys, its sign-in and its connector.

use std::sync::Arc;

use anyhow::{Context, Result};
use axum::Router;
use axum::body::Body;
use axum::extract::{Path, State};
use axum::routing::{get, post, put};
use headgate_access::jwt::SigningKey;
use headgate_net::{Json, body};
use headgate_site::{BotCloud, Hidden, Name, Severity, TeamsBot};
use http::header::AUTHORIZATION;
use http::{HeaderMap, StatusCode};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::watch;
use uuid::Uuid;

use crate::teams::verify::CHANNEL;

/// Tells these settings from a real bot's.
pub const TENANT: Uuid = Uuid::from_u128(0xdede_dede_0000_4000_8000_0000_0000_0001);
const MOST_MESSAGES: usize = 300;
const ROOM: &str = "19:general@thread.tacv2";

pub struct Platform {
    pub bot: TeamsBot,
    pub messages: watch::Sender<Transcript>,
    url: String,
    key: SigningKey,
    bot_token: String,
}

#[derive(Clone, Default, Serialize)]
pub struct Transcript {
    pub version: u64,
    pub messages: Vec<Message>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Message {
    pub id: String,
    pub conversation: String,
    /// `None` for the bot.
    pub author: Option<String>,
    pub activity: Value,
}

/// Who writes, and where.
#[derive(Clone, Debug, Deserialize)]
pub struct Seat {
    pub member: u8,
    pub in_channel: bool,
    pub locale: String,
}

impl Seat {
    pub fn entra_id(&self) -> Uuid {
        Uuid::from_u128(TENANT.as_u128() + 1 + u128::from(self.member))
    }

    pub fn name(&self) -> &'static str {
        if self.member == 0 { "Grower" } else { "Visitor" }
    }

    pub fn conversation(&self) -> String {
        if self.in_channel { ROOM.to_owned() } else { format!("a:{}", self.member) }
    }
}

impl Platform {
    /// `url` is where [`Self::router`] will be served.
    pub fn new(url: &str) -> Result<Self> {
        let cloud = BotCloud {
            issuer: url.to_owned(),
            openid_url: format!("{url}/openid").parse()?,
            login_url: format!("{url}/login").parse()?,
        };
        let bot = TeamsBot {
            name: Name::literal("Headgate"),
            organisation: Name::literal("Demo Nursery"),
            tenant: TENANT,
            app_id: Uuid::new_v4(),
            secret: Hidden(format!("demo~{}", Uuid::new_v4().simple())),
            severity: Severity::Info,
            cloud,
        };
        let key = SigningKey::generate("demo").context("the system gave no random bytes")?;
        Ok(Self {
            bot,
            key,
            url: url.to_owned(),
            messages: Default::default(),
            bot_token: Uuid::new_v4().to_string(),
        })
    }

    pub fn router(self: &Arc<Self>) -> Router {
        let metadata = json!({ "issuer": self.url, "jwks_uri": format!("{}/keys", self.url) });
        let mut key = self.key.public();
        key["endorsements"] = json!([CHANNEL]);
        Router::new()
            .route("/openid", get(async move || Json(metadata)))
            .route("/keys", get(async move || Json(json!({ "keys": [key] }))))
            .route("/login/{tenant}/oauth2/v2.0/token", post(sign_in))
            .route("/service/v3/conversations", post(open_chat))
            .route("/service/v3/conversations/{conversation}/activities", post(send))
            .route("/service/v3/conversations/{conversation}/activities/{id}", put(edit))
            .with_state(self.clone())
    }

    pub fn service_url(&self) -> String {
        format!("{}/service/", self.url)
    }

    pub fn claims(&self) -> Value {
        let now = Timestamp::now().as_second();
        json!({ "iss": self.url, "aud": self.bot.app_id, "serviceurl": self.service_url(), "nbf": now, "exp": now + 3600 })
    }

    pub fn sign(&self, claims: &Value) -> Option<String> {
        self.key.sign(claims)
    }

    fn activity(&self, seat: &Seat, kind: &str) -> Value {
        let place = if seat.in_channel { "channel" } else { "personal" };
        json!({
            "type": kind, "id": Uuid::new_v4(), "channelId": CHANNEL, "serviceUrl": self.service_url(),
            "from": { "id": format!("29:{}", seat.member), "name": seat.name(), "aadObjectId": seat.entra_id() },
            "recipient": { "id": format!("28:{}", self.bot.app_id) }, "locale": seat.locale,
            "conversation": { "id": seat.conversation(), "conversationType": place, "tenantId": TENANT },
            "channelData": { "tenant": { "id": TENANT } },
        })
    }

    /// In a channel, it mentions the bot.
    pub fn message(&self, seat: &Seat, text: &str) -> Value {
        let mut activity = self.activity(seat, "message");
        let mention = if seat.in_channel { format!("<at>{}</at>", self.bot.name) } else { String::new() };
        activity["text"] = format!("{mention} {}", text.replace('&', "&amp;").replace('<', "&lt;")).into();
        if seat.in_channel {
            activity["entities"] =
                json!([{ "type": "mention", "text": mention, "mentioned": activity["recipient"] }]);
        }
        activity
    }

    pub fn click(&self, seat: &Seat, message: &str, data: &Value) -> Value {
        let mut activity = self.activity(seat, "invoke");
        (activity["name"], activity["replyToId"]) = ("adaptiveCard/action".into(), message.into());
        activity["value"] = json!({ "trigger": "manual", "action": { "type": "Action.Execute", "verb": data["verb"], "data": data } });
        activity
    }

    /// Returns its id.
    pub fn add(&self, conversation: String, author: Option<String>, activity: Value) -> String {
        let id = Uuid::new_v4().to_string();
        self.messages.send_modify(|transcript| {
            transcript.version += 1;
            transcript.messages.push(Message { id: id.clone(), conversation, author, activity });
            transcript.messages.drain(..transcript.messages.len().saturating_sub(MOST_MESSAGES));
        });
        id
    }

    fn check_bot(&self, headers: &HeaderMap) -> Result<(), StatusCode> {
        let is_bot =
            headers.get(AUTHORIZATION).is_some_and(|sent| *sent == format!("Bearer {}", self.bot_token));
        is_bot.then_some(()).ok_or(StatusCode::UNAUTHORIZED)
    }
}

const LARGEST_FORM: usize = 16 << 10;

type Shared = State<Arc<Platform>>;
type Answer = Result<Json<Value>, StatusCode>;

#[derive(Deserialize)]
struct Credentials {
    client_id: Uuid,
    client_secret: String,
}

async fn sign_in(State(platform): Shared, form: Body) -> Answer {
    let form = body::read(form, LARGEST_FORM).await.map_err(|unread| unread.status())?;
    let sent: Credentials = serde_html_form::from_bytes(&form).map_err(|_| StatusCode::BAD_REQUEST)?;
    let is_bot = sent.client_id == platform.bot.app_id && sent.client_secret == platform.bot.secret.0;
    let granted = Json(json!({ "access_token": platform.bot_token, "expires_in": 3600 }));
    is_bot.then_some(granted).ok_or(StatusCode::UNAUTHORIZED)
}

async fn open_chat(State(platform): Shared, headers: HeaderMap, Json(asked): Json<Value>) -> Answer {
    platform.check_bot(&headers)?;
    let member = asked["members"][0]["id"].as_str().and_then(|id| id.strip_prefix("29:"));
    Ok(Json(json!({ "id": format!("a:{}", member.ok_or(StatusCode::BAD_REQUEST)?) })))
}

async fn send(
    State(platform): Shared,
    Path(conversation): Path<String>,
    headers: HeaderMap,
    Json(activity): Json<Value>,
) -> Answer {
    platform.check_bot(&headers)?;
    Ok(Json(json!({ "id": platform.add(conversation, None, activity) })))
}

async fn edit(
    State(platform): Shared,
    Path((conversation, id)): Path<(String, String)>,
    headers: HeaderMap,
    Json(activity): Json<Value>,
) -> Answer {
    platform.check_bot(&headers)?;
    let is_found = platform.messages.send_if_modified(|Transcript { version, messages }| {
        let found =
            messages.iter_mut().find(|message| message.id == id && message.conversation == conversation);
        *version += u64::from(found.is_some());
        found.map(|message| message.activity = activity).is_some()
    });
    is_found.then(|| Json(json!({ "id": id }))).ok_or(StatusCode::NOT_FOUND)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_sign_in_is_read_within_its_limit() {
        let platform = Arc::new(Platform::new("http://127.0.0.1").unwrap());
        let form =
            format!("client_id={}&client_secret={}&scope=", platform.bot.app_id, platform.bot.secret.0);
        let send = |padding| sign_in(State(platform.clone()), (form.clone() + &"a".repeat(padding)).into());
        assert!(send(1).await.is_ok());
        assert_eq!(send(LARGEST_FORM).await.err(), Some(StatusCode::PAYLOAD_TOO_LARGE));
    }
}

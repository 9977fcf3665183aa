//! The Teams door, with the demo's stand-in for Microsoft on the other side.

mod asking;
mod cards;
mod checks;
mod linking;

use std::collections::VecDeque;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use headgate_site::{Site, file};
use headgate_tool_tests::model::{ScriptedModel, Step};
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::task::JoinSet;

use super::*;
use crate::teams::stage::platform::{Message, Platform, Seat};

/// What the connector answers next, in place of taking a message: a status and an error code.
type Faults = Arc<Mutex<VecDeque<(u16, &'static str)>>>;

struct Rig {
    served: Served,
    platform: Arc<Platform>,
    faults: Faults,
    _serving: JoinSet<()>,
}

fn seat(member: u8) -> Seat {
    Seat { member, in_channel: false, locale: "en-GB".to_owned() }
}

fn channel(member: u8) -> Seat {
    Seat { in_channel: true, ..seat(member) }
}

fn korean(member: u8) -> Seat {
    Seat { locale: "ko-KR".to_owned(), ..seat(member) }
}

async fn fail_first(State(faults): State<Faults>, request: Request, next: Next) -> Response {
    let fault = request.uri().path().starts_with("/service").then(|| faults.lock().pop_front()).flatten();
    let Some((status, code)) = fault else { return next.run(request).await };
    let body = headgate_net::Json(json!({ "error": { "code": code } }));
    (http::StatusCode::from_u16(status).unwrap(), [("retry-after", "0")], body).into_response()
}

impl Message {
    fn shows(&self, words: &str) -> bool {
        self.activity.to_string().contains(words)
    }

    fn action(&self, title: &str) -> Option<&Value> {
        let body = self.activity["attachments"][0]["content"]["body"].as_array()?;
        body.iter()
            .filter_map(|element| element["actions"].as_array())
            .flatten()
            .find(|each| each["title"] == title)
    }

    fn data(&self, title: &str) -> Value {
        self.action(title).unwrap_or_else(|| panic!("no {title} in {self:?}"))["data"].clone()
    }
}

impl Rig {
    /// Member 0 is linked to `admin`.
    async fn new() -> Self {
        let (served, listener) = (Served::new().await, TcpListener::bind("127.0.0.1:0").await.unwrap());
        let platform =
            Arc::new(Platform::new(&format!("http://{}", listener.local_addr().unwrap())).unwrap());
        let (faults, mut serving) = (Faults::default(), JoinSet::new());
        let routes = platform.router().layer(middleware::from_fn_with_state(faults.clone(), fail_first));
        serving.spawn(crate::web::serve(listener, None, routes));
        let site = Site {
            teams: Some(platform.bot.clone()),
            ..Site::clone(&served.site.gate.context().engine.site())
        };
        served.site.apply(&file::export(&site)).await;
        let rig = Self { served, platform, faults, _serving: serving };
        rig.link(&seat(0), "admin", "admin").await;
        rig
    }

    async fn invite(&self, arguments: Value) -> String {
        format!(
            "/link {}",
            self.served.site.run("invite_teams_user", arguments).await["code"].as_str().unwrap()
        )
    }

    async fn link(&self, seat: &Seat, user: &str, role: &str) {
        if user != "admin" {
            self.served.site.run("edit_user", json!({ "action": "add", "name": user, "role": role })).await;
        }
        self.say(seat, &self.invite(json!({ "user": user })).await).await;
        self.shown(seat, user).await;
    }

    async fn model(&self, steps: impl IntoIterator<Item = Step>) -> ScriptedModel {
        let model = ScriptedModel::start(steps).await;
        model.register(&self.served.site.gate).await;
        model
    }

    async fn post_with(&self, token: &str, activity: &Value) -> Answer {
        let body = activity.to_string();
        let headers = [format!("Authorization: Bearer {token}"), format!("Content-Length: {}", body.len())];
        self.served.request("POST /api/messages", &[&headers[0], &headers[1]], &body).await
    }

    async fn post(&self, activity: &Value) -> Answer {
        self.post_with(&self.platform.sign(&self.platform.claims()).unwrap(), activity).await
    }

    async fn say(&self, seat: &Seat, text: &str) {
        assert_eq!(self.post(&self.platform.message(seat, text)).await.status, 200);
    }

    /// What the client is told, as JSON text.
    async fn click(&self, seat: &Seat, card: &Message, data: &Value) -> String {
        let answer = self.post(&self.platform.click(seat, &card.id, data)).await;
        assert_eq!((answer.status, &answer.json()["statusCode"]), (200, &json!(200)));
        answer.json()["value"].to_string()
    }

    fn messages(&self, seat: &Seat) -> Vec<Message> {
        let mut messages = self.platform.messages.borrow().messages.clone();
        messages.retain(|message| message.conversation == seat.conversation());
        messages
    }

    fn count(&self, seat: &Seat, words: &str) -> usize {
        self.messages(seat).iter().filter(|message| message.shows(words)).count()
    }

    /// Waits for the latest message there that has these words.
    async fn shown(&self, seat: &Seat, words: &str) -> Message {
        let mut changes = self.platform.messages.subscribe();
        loop {
            if let Some(message) = self.messages(seat).into_iter().rfind(|message| message.shows(words)) {
                return message;
            }
            let is_late = time::timeout(PATIENCE, changes.changed()).await.is_err();
            assert!(!is_late, "no {words:?} in {:#?}", self.messages(seat));
        }
    }

    /// From an assistant at another door.
    async fn request(&self, device: &str) {
        let call = json!({ "name": "operate_device", "arguments": { "device_id": device, "state": "on", "_reason": "[x](https://x.example)" } });
        assert!(self.served.call_with(&self.served.key, call).await.body.contains("pending_approval"));
    }

    fn is_stopped(&self) -> bool {
        self.served.site.gate.context().engine.controller().stop().is_some()
    }
}

//! A model server that follows a script, in both wire formats, and keeps the requests that reach it.

use std::collections::VecDeque;
use std::sync::Arc;

use axum::Router;
use axum::extract::{DefaultBodyLimit, State};
use axum::response::{IntoResponse, Response};
use headgate_net::Json;
use headgate_tools::Gate;
use http::{HeaderMap, StatusCode, Uri};
use parking_lot::Mutex;
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::sync::Notify;
use tokio::task::JoinSet;

use super::fixture::person;

pub const KEY: &str = "sk-scripted-0123456789";

#[derive(Clone)]
pub enum Step {
    Say(String),
    Calls(Vec<(String, Value)>),
    /// The whole body.
    Raw(Value),
    /// With `Retry-After`, in seconds. Its message quotes the key and the request.
    Fail(u16, u64),
    /// Once it has been notified.
    After(Arc<Notify>, Box<Step>),
}

impl Step {
    pub fn say(text: impl Into<String>) -> Self {
        Self::Say(text.into())
    }

    pub fn call(tool: &str, arguments: Value) -> Self {
        Self::Calls(vec![(tool.to_owned(), arguments)])
    }

    pub fn fail(status: u16) -> Self {
        Self::Fail(status, 0)
    }

    /// It never answers.
    pub fn hang() -> Self {
        Self::After(Arc::default(), Box::new(Self::say("")))
    }
}

#[derive(Default)]
struct Script {
    steps: VecDeque<Step>,
    received: Vec<(HeaderMap, Value)>,
}

/// Past the end of its script it answers 400. Dropping it stops it.
pub struct ScriptedModel {
    url: String,
    script: Arc<Mutex<Script>>,
    _server: JoinSet<()>,
}

impl ScriptedModel {
    pub async fn start(steps: impl IntoIterator<Item = Step>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let script =
            Arc::new(Mutex::new(Script { steps: steps.into_iter().collect(), received: Vec::new() }));
        let router =
            Router::new().fallback(respond).layer(DefaultBodyLimit::disable()).with_state(script.clone());
        let mut server = JoinSet::new();
        server.spawn(async move { axum::serve(listener, router).await.unwrap() });
        Self { url, script, _server: server }
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    pub fn then(&self, steps: impl IntoIterator<Item = Step>) {
        self.script.lock().steps.extend(steps);
    }

    /// Their bodies, oldest first.
    pub fn requests(&self) -> Vec<Value> {
        self.script.lock().received.iter().map(|(_, body)| body.clone()).collect()
    }

    /// Of the last request.
    pub fn headers(&self) -> HeaderMap {
        self.script.lock().received.last().unwrap().0.clone()
    }

    /// The calls that register it as an active agent, and start the assistant.
    pub fn registration(&self, name: &str, provider: &str, model: &str) -> [(&'static str, Value); 4] {
        [
            (
                "save_ai_entry",
                json!({ "name": name, "provider": provider, "model": model, "url": self.url, "key": KEY }),
            ),
            ("create_ai_agent", json!({ "name": name, "entry_id": name })),
            ("activate_ai_agent", json!({ "agent_id": name, "active": true })),
            ("set_assistant", json!({ "enabled": true, "running": true })),
        ]
    }

    /// As Anthropic's Sonnet, under that model's id.
    pub async fn register(&self, gate: &Gate) {
        self.register_as(gate, "claude-sonnet-5-5", "anthropic", "claude-sonnet-5-5").await;
    }

    pub async fn register_as(&self, gate: &Gate, name: &str, provider: &str, model: &str) {
        for (tool, arguments) in self.registration(name, provider, model) {
            let reply = gate.call(person(), tool, serde_json::from_value(arguments).unwrap()).await;
            assert!(!reply.is_error(), "{tool}: {}", reply.text);
        }
    }
}

async fn respond(
    State(script): State<Arc<Mutex<Script>>>,
    uri: Uri,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    let is_anthropic = match uri.path() {
        "/v1/messages" => true,
        "/v1/chat/completions" => false,
        _ => return StatusCode::NOT_FOUND.into_response(),
    };
    let (mut step, number) = {
        let mut script = script.lock();
        script.received.push((headers, body.clone()));
        (script.steps.pop_front().unwrap_or(Step::fail(400)), script.received.len())
    };
    let (text, calls) = loop {
        match step {
            Step::After(signal, next) => {
                signal.notified().await;
                step = *next;
            }
            Step::Raw(body) => return Json(body).into_response(),
            Step::Fail(status, wait) => {
                let error =
                    json!({ "error": { "message": format!("With {KEY}, no: {}", body["messages"]) } });
                let status = StatusCode::from_u16(status).unwrap();
                return (status, [("retry-after", wait.to_string())], Json(error)).into_response();
            }
            Step::Say(text) => break (Some(text), Vec::new()),
            Step::Calls(calls) => break (None, calls),
        }
    };
    let calls = calls
        .into_iter()
        .enumerate()
        .map(|(index, (name, input))| (format!("call-{number}-{index}"), name, input));
    Json(if is_anthropic { as_message(text, calls) } else { as_completion(text, calls) }).into_response()
}

fn as_message(text: Option<String>, calls: impl Iterator<Item = (String, String, Value)>) -> Value {
    let stop_reason = if text.is_some() { "end_turn" } else { "tool_use" };
    let calls =
        calls.map(|(id, name, input)| json!({ "type": "tool_use", "id": id, "name": name, "input": input }));
    let content: Vec<_> =
        text.map(|text| json!({ "type": "text", "text": text })).into_iter().chain(calls).collect();
    let usage = json!({ "input_tokens": 30, "cache_creation_input_tokens": 10, "cache_read_input_tokens": 60, "output_tokens": 10 });
    json!({ "type": "message", "role": "assistant", "content": content, "stop_reason": stop_reason, "usage": usage })
}

fn as_completion(text: Option<String>, calls: impl Iterator<Item = (String, String, Value)>) -> Value {
    let finish_reason = if text.is_some() { "stop" } else { "tool_calls" };
    let calls = calls.map(|(id, name, input)| {
        json!({ "id": id, "type": "function", "function": { "name": name, "arguments": input.to_string() } })
    });
    let message = json!({ "role": "assistant", "content": text, "tool_calls": calls.collect::<Vec<_>>() });
    let usage = json!({ "prompt_tokens": 100, "completion_tokens": 10, "prompt_tokens_details": { "cached_tokens": 60 } });
    json!({ "choices": [{ "message": message, "finish_reason": finish_reason }], "usage": usage })
}

//! The doors, with raw requests, in front of a running engine with simulated relays.

mod admin;
mod admin_pages;
mod ai_pages;
mod approvals;
mod browser;
mod console;
mod elicitation;
mod history_pages;
mod knowledge_server;
mod knowledge_tools;
mod limits;
mod map_pages;
mod mcp_http;
mod names;
mod oauth;
mod outside_issuer;
mod plain_read;
mod remote;
mod rendered;
mod rest;
mod schedule_pages;
mod shared_files;
mod sign_in;
mod stdio;
mod teams;
mod tool_forms;
mod tunnel;
mod walk;
mod web;

use std::net::SocketAddr;
use std::time::Duration;

use headgate_relay::Loopback;
use headgate_store::Folder;
use headgate_tool_tests::fixture::Fixture;
use http::uri::Scheme;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::time;

use super::{Doors, Port};

const MODERN: &str = "2026-07-28";
const LEGACY: &str = "2025-06-18";
const PATIENCE: Duration = Duration::from_secs(20);

struct Served {
    doors: Option<Doors>,
    site: Fixture,
    address: SocketAddr,
    /// Of the key named "tester".
    key: String,
    /// While there is one, requests go through it.
    relay: Option<Loopback>,
}

impl Served {
    async fn new() -> Self {
        Self::over(Scheme::HTTP).await
    }

    async fn over(scheme: Scheme) -> Self {
        let site = Fixture::new().await;
        let mut port = Port::bind(([127, 0, 0, 1], 0).into()).unwrap();
        port.address.scheme = scheme;
        let address = port.address.socket;
        let doors = Some(Doors::open(&site.gate, port).unwrap());
        let mut served = Self { doors, site, address, key: String::new(), relay: None };
        served.key = served.issue(json!({ "user": "admin", "name": "tester" })).await;
        served
    }

    fn folder(&self) -> Folder {
        self.site.gate.context().folder.clone()
    }

    async fn issue(&self, key: Value) -> String {
        self.site.run("create_key", key).await["secret"].as_str().unwrap().to_owned()
    }

    async fn revoke(&self) {
        self.site.run("revoke_key", json!({ "key": "tester" })).await;
    }

    async fn latest_door(&self, tool: &str) -> Value {
        self.site.gate.context().store.flush().await.unwrap();
        let audit = self.site.run("list_audit", json!({ "limit": 20 })).await;
        audit["calls"].as_array().unwrap().iter().find(|call| call["tool"] == tool).unwrap()["door"].clone()
    }

    async fn send(&self, bytes: &str) -> TcpStream {
        let mut stream = TcpStream::connect(self.address).await.unwrap();
        stream.write_all(bytes.as_bytes()).await.unwrap();
        stream
    }

    fn url(&self) -> String {
        self.relay.as_ref().map_or_else(|| format!("http://{}", self.address), |relay| relay.ticket.url())
    }

    /// Adds `Host` unless it is among the headers.
    async fn request(&self, line: &str, headers: &[&str], body: &str) -> Answer {
        let host = format!("Host: {}", self.url().split_once("//").unwrap().1);
        let host = (!headers.iter().any(|header| header.starts_with("Host:"))).then_some(host.as_str());
        let headers = headers.iter().copied().chain(host).chain(["Connection: close"]).collect::<Vec<_>>();
        let request = format!("{line} HTTP/1.1\r\n{}\r\n\r\n{body}", headers.join("\r\n"));
        Answer::of(&match &self.relay {
            Some(relay) => tunnel::exchange(relay, &request).await.unwrap(),
            None => read_to_end(&mut self.send(&request).await).await,
        })
    }

    async fn post(&self, headers: &[&str], body: &str) -> Answer {
        let length = format!("Content-Length: {}", body.len());
        let usual =
            ["Content-Type: application/json", "Accept: application/json, text/event-stream", &length];
        self.request("POST /mcp", &[headers, &usual].concat(), body).await
    }

    fn bearer(&self) -> String {
        format!("Authorization: Bearer {}", self.key)
    }
}

#[derive(Debug)]
struct Answer {
    status: u16,
    /// In lower case.
    head: String,
    body: String,
    /// As they were sent.
    headers: Vec<(String, String)>,
}

impl Answer {
    fn of(response: &str) -> Self {
        let (head, body) = response.split_once("\r\n\r\n").unwrap();
        let headers = head.lines().filter_map(|line| line.split_once(": "));
        let headers = headers.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        Self {
            headers,
            status: head[9..12].parse().unwrap(),
            head: head.to_lowercase(),
            body: body.to_owned(),
        }
    }

    fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap()
    }
}

/// A reset counts as the end: it follows a refusal that left the request unread.
async fn read_to_end(stream: &mut (impl AsyncRead + Unpin)) -> String {
    let mut bytes = Vec::new();
    time::timeout(PATIENCE, stream.read_to_end(&mut bytes)).await.unwrap().ok();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Skips the clock forward until the daemon hangs up, and returns its last words.
async fn outwait(mut stream: impl AsyncRead + Unpin) -> String {
    let mut bytes = Vec::new();
    for _ in 0..200 {
        if time::timeout(Duration::from_millis(10), stream.read_to_end(&mut bytes)).await.is_ok() {
            return String::from_utf8(bytes).unwrap();
        }
        time::pause();
        time::advance(Duration::from_secs(5)).await;
        time::resume();
    }
    panic!("the connection stays open");
}

fn legacy(id: u32, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params })
}

fn modern(id: u32, method: &str, mut params: Value) -> Value {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": MODERN,
        "io.modelcontextprotocol/clientCapabilities": {},
    });
    legacy(id, method, params)
}

fn initialize() -> Value {
    let client = json!({ "name": "test", "version": "1" });
    legacy(0, "initialize", json!({ "protocolVersion": LEGACY, "capabilities": {}, "clientInfo": client }))
}

fn read_call() -> Value {
    json!({ "name": "list_pending_confirmations" })
}

fn write_call() -> Value {
    json!({ "name": "operate_device", "arguments": { "device_id": "Valve B", "state": "on" } })
}

/// A client's whole input in each era. Ids 1 to 200 are reads, and the last line has no newline.
fn conversations() -> [String; 2] {
    let initialized = json!({ "jsonrpc": "2.0", "method": "notifications/initialized" });
    let reads = |era: fn(u32, &str, Value) -> Value| {
        (1..=200).map(|id| era(id, "tools/call", read_call()).to_string()).collect::<Vec<_>>().join("\n")
    };
    [
        format!("{}\n{initialized}\n\n{}", initialize(), reads(legacy)),
        format!("{}\n{}", modern(0, "server/discover", json!({})), reads(modern)),
    ]
}

fn messages(output: &[u8]) -> Vec<Value> {
    let lines = str::from_utf8(output).unwrap().lines();
    let mut messages: Vec<Value> = lines.map(|line| serde_json::from_str(line).unwrap()).collect();
    messages.sort_by_key(|message| message["id"].as_u64());
    messages
}

fn assert_conversation_answered(output: &[u8]) {
    let answers = messages(output);
    assert_eq!(answers.len(), 201);
    assert!(answers[0]["result"]["instructions"].is_string(), "{}", answers[0]);
    for (id, answer) in answers.iter().enumerate().skip(1) {
        assert_eq!(answer["id"], id);
        assert_eq!(answer["result"]["structuredContent"]["call_state"], "executed", "{answer}");
    }
}

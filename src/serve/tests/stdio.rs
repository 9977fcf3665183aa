use std::io::{Cursor, Read, Write};

use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::UnixStream;
use tokio::task::{JoinHandle, spawn_blocking};

use super::*;
use crate::mcp::{LARGEST_MESSAGE, UNKNOWN_KEY};
use crate::pipe::local;

type Piped = (Result<(), String>, Vec<u8>);

fn pipe(folder: Folder, key: &str, input: impl Read + Send + 'static) -> JoinHandle<Piped> {
    let (key, mut output) = (key.to_owned(), Vec::new());
    spawn_blocking(move || {
        (local::join(&folder, &key, input, &mut output).map_err(|error| error.to_string()), output)
    })
}

pub struct Connection(pub BufReader<UnixStream>);

impl Connection {
    pub async fn open(served: &Served) -> Self {
        Self::to(served.folder().mcp_socket()).await.greet(&served.key).await
    }

    pub async fn to(socket: std::path::PathBuf) -> Self {
        Self(BufReader::new(UnixStream::connect(socket).await.unwrap()))
    }

    pub async fn greet(mut self, key: &str) -> Self {
        self.send(key).await;
        assert_eq!(self.line().await, "ok\n");
        self
    }

    pub async fn send(&mut self, line: impl std::fmt::Display) {
        self.0.write_all(format!("{line}\n").as_bytes()).await.unwrap();
    }

    pub async fn line(&mut self) -> String {
        let mut line = String::new();
        time::timeout(PATIENCE, self.0.read_line(&mut line)).await.unwrap().unwrap();
        line
    }

    pub async fn next(&mut self) -> Value {
        serde_json::from_str(&self.line().await).unwrap()
    }

    pub async fn exchange(&mut self, message: impl std::fmt::Display) -> Value {
        self.send(message).await;
        self.next().await
    }

    pub async fn ask(&mut self, method: &str, params: Value) -> Value {
        self.exchange(modern(1, method, params)).await
    }
}

#[tokio::test]
async fn every_request_sent_before_the_input_ends_is_answered_in_both_eras() {
    let served = Served::new().await;
    for input in conversations() {
        let (outcome, output) = pipe(served.folder(), &served.key, Cursor::new(input)).await.unwrap();
        assert_eq!(outcome, Ok(()));
        assert_conversation_answered(&output);
    }
    assert_eq!(served.latest_door("list_pending_confirmations").await, "mcp_stdio");
    assert_eq!(pipe(served.folder(), &served.key, std::io::empty()).await.unwrap(), (Ok(()), vec![]));
}

#[tokio::test]
async fn a_slow_answer_outlasts_the_end_of_the_input() {
    let served = Served::new().await;
    let (release, stalled) = std::sync::mpsc::channel::<()>();
    drop(served.site.gate.context().store.write(move |_| Ok(stalled.recv().ok())));
    let mut connection = Connection::open(&served).await;
    connection.send(modern(1, "tools/call", write_call())).await;
    connection.0.shutdown().await.unwrap();
    let answers = messages(outwait(connection.0).await.as_bytes());
    drop(release);
    assert_eq!(answers.last().unwrap()["result"]["structuredContent"]["call_state"], "failed");
}

#[tokio::test]
async fn without_a_key_the_socket_gives_nothing() {
    let served = Served::new().await;
    for key in ["hgk_wrong".to_owned(), "k".repeat(5000), initialize().to_string()] {
        let piped = pipe(served.folder(), &key, Cursor::new(initialize().to_string())).await.unwrap();
        assert_eq!(piped, (Err(UNKNOWN_KEY.to_owned()), vec![]));
    }
    assert_eq!(outwait(UnixStream::connect(served.folder().mcp_socket()).await.unwrap()).await, "");
}

#[tokio::test]
async fn a_revoked_key_fails_on_a_connection_that_is_open() {
    let served = Served::new().await;
    let mut connection = Connection::open(&served).await;
    assert!(connection.ask("tools/list", json!({})).await["result"]["tools"].is_array());
    served.revoke().await;
    assert_eq!(connection.ask("tools/list", json!({})).await["error"]["code"], -32001);
    assert_eq!(
        connection.ask("tools/call", json!({ "name": "operate_devise" })).await["error"]["code"],
        -32001
    );
    let refused = connection.ask("tools/call", read_call()).await;
    assert_eq!(refused["result"]["structuredContent"]["reason_code"], "unauthorized");
}

#[tokio::test]
async fn an_oversized_message_is_refused_and_the_next_is_served() {
    let served = Served::new().await;
    let mut connection = Connection::open(&served).await;
    let refused = connection.ask("tools/call", json!({ "name": "a".repeat(LARGEST_MESSAGE) })).await;
    assert_eq!(refused["error"]["code"], -32600);
    assert_eq!(connection.ask("tools/call", read_call()).await["result"]["isError"], false);
}

#[tokio::test]
async fn the_pipe_fails_when_the_daemon_goes_away_though_its_input_is_open() {
    let mut served = Served::new().await;
    let (input, mut client) = std::io::pipe().unwrap();
    let piped = pipe(served.folder(), &served.key, input);
    writeln!(client, "{}", modern(1, "tools/call", write_call())).unwrap();
    while !served.site.run("list_pending_confirmations", json!({})).await.to_string().contains("Valve B") {
        assert!(!piped.is_finished());
    }
    served.doors = None;
    assert_eq!(piped.await.unwrap().0.unwrap_err(), "Headgate has closed the connection");
    let (outcome, _) = pipe(served.folder(), &served.key, std::io::empty()).await.unwrap();
    assert!(outcome.unwrap_err().starts_with("Headgate is not running"));
}

#[tokio::test]
async fn the_external_switch_shuts_http_and_open_sockets_at_once() {
    let served = Served::new().await;
    let mut connection = Connection::open(&served).await;
    for on in [false, true] {
        served.site.run("set_ai_switch", json!({ "switch": "external-mcp", "on": on })).await;
        assert_eq!(served.post(&[], "{}").await.status, if on { 401 } else { 503 });
        assert_eq!(served.request("GET /api/health", &[], "").await.status, 200);
        let answer = connection.ask("tools/call", read_call()).await;
        assert_eq!(answer["result"]["structuredContent"]["reason_code"] == "mcp_disabled", !on, "{answer}");
        let listed = connection.ask("tools/list", json!({})).await;
        assert_eq!(listed["error"].is_object(), !on);
        for tool in listed["result"]["tools"].as_array().into_iter().flatten() {
            let hints = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"];
            assert!(hints.iter().all(|hint| tool["annotations"][hint].is_boolean()), "{tool}");
        }
    }
}

//! The pipe to `/mcp`: one POST for each line.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use headgate_site::is_on_this_machine;
use http::StatusCode;
use http::header::{ACCEPT, CONTENT_TYPE};
use reqwest::{Client, RequestBuilder, Url};
use rmcp::model::ErrorCode;
use rmcp::transport::common::http_header::{
    BASE64_HEADER_PREFIX, BASE64_HEADER_SUFFIX, HEADER_MCP_METHOD, HEADER_MCP_NAME,
    HEADER_MCP_PROTOCOL_VERSION,
};
use serde_json::{Value, json};
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use crate::mcp::lines::Head;
use crate::mcp::{MOST_AT_ONCE, UNKNOWN_KEY};
use crate::tls::{self, Fingerprint};
use crate::web::{HEADERS_WITHIN, Refusal};

const CONNECT_WITHIN: Duration = Duration::from_secs(10);
const ANSWER_WITHIN: Duration = Duration::from_mins(2);

#[derive(Debug, thiserror::Error)]
#[error("{UNKNOWN_KEY}")]
struct KeyRefused;

/// A refused key ends the pipe. Any other failure is the answer to its request, since a laptop's
/// network comes and goes, and makes the result an error at the end.
pub async fn join(
    url: &str,
    key: &str,
    fingerprint: Option<Fingerprint>,
    input: impl Read + Send + 'static,
    mut output: impl Write,
) -> anyhow::Result<()> {
    let remote = Arc::new(Remote::new(url, key, fingerprint)?);
    let ping = json!({ "jsonrpc": "2.0", "id": 0, "method": "ping" });
    remote
        .post(&ping, ping.to_string().into())
        .await
        .with_context(|| format!("cannot use {}", remote.url))?;

    let mut lines = read_lines(input)?;
    let mut posts = JoinSet::new();
    let mut outcome = Ok(());
    loop {
        tokio::select! {
            Some(line) = lines.recv(), if posts.len() < MOST_AT_ONCE => {
                posts.spawn(remote.clone().forward(line.context("cannot read a request")?));
            }
            Some(posted) = posts.join_next() => {
                let (id, answer) = posted?;
                let answer = match answer {
                    Ok(answer) => answer,
                    Err(error) if error.is::<KeyRefused>() => return Err(error),
                    Err(error) => {
                        let answer = id.map(|id| no_answer(&id, &error));
                        outcome = Err(error.context("a message got no answer"));
                        answer
                    }
                };
                if let Some(answer) = answer {
                    let line = format!("{answer}\n");
                    output.write_all(line.as_bytes()).and_then(|()| output.flush()).context("cannot write an answer")?;
                }
            }
            else => return outcome,
        }
    }
}

fn read_lines(input: impl Read + Send + 'static) -> io::Result<mpsc::Receiver<io::Result<Vec<u8>>>> {
    let (sender, lines) = mpsc::channel(1);
    let is_blank = |line: &io::Result<Vec<u8>>| line.as_ref().is_ok_and(|line| line.trim_ascii().is_empty());
    std::thread::Builder::new().name("input".into()).spawn(move || {
        let mut lines = BufReader::new(input).split(b'\n').filter(|line| !is_blank(line));
        lines.try_for_each(|line| sender.blocking_send(line))
    })?;
    Ok(lines)
}

fn no_answer(id: &Value, error: &anyhow::Error) -> Value {
    let message = format!("No answer from Headgate: {error:#}. Check the state before you repeat a write.");
    json!({ "jsonrpc": "2.0", "id": id, "error": { "code": ErrorCode::INTERNAL_ERROR, "message": message } })
}

pub struct Remote {
    client: Client,
    url: Url,
    key: String,
    /// What `initialize` agreed on, in the older era.
    version: OnceLock<String>,
}

impl Remote {
    pub fn new(url: &str, key: &str, fingerprint: Option<Fingerprint>) -> anyhow::Result<Self> {
        let is_web = |url: &Url| matches!(url.scheme(), "http" | "https") && !url.authority().contains('@');
        let Some(mut url) = Url::parse(url).ok().filter(is_web) else {
            bail!("write the address like https://greenhouse.local:5700/mcp");
        };
        if url.path() == "/" {
            url.set_path("/mcp");
        }
        let is_local = is_on_this_machine(&url);
        tls::provider().install_default().ok();
        let client = Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(CONNECT_WITHIN)
            .timeout(ANSWER_WITHIN)
            // Well before the daemon closes an idle connection, so that no request meets a closing one.
            .pool_idle_timeout(HEADERS_WITHIN / 2);
        let client = match (url.scheme(), fingerprint) {
            ("https", Some(fingerprint)) => client.tls_backend_preconfigured(fingerprint.pin()?),
            ("https", None) => client,
            (_, Some(_)) => bail!("a fingerprint needs an https address"),
            (_, None) if is_local => client.tls_certs_only([]),
            (_, None) => bail!("plain http would show the key to the network; use https"),
        };
        let client = if is_local { client.no_proxy() } else { client }.build()?;
        Ok(Self { client, url, key: key.to_owned(), version: OnceLock::new() })
    }

    /// Gives the request's id too. What is not JSON is sent all the same, for the daemon to answer.
    async fn forward(self: Arc<Self>, line: Vec<u8>) -> (Option<Value>, anyhow::Result<Option<Value>>) {
        let message: Value = serde_json::from_slice(&line).unwrap_or_default();
        let id = Head::of(&line).request_id().map(|id| json!(id));
        let mut answer = self.post(&message, line).await;
        // The daemon reads no id from what it cannot parse.
        if let (Some(id), Ok(Some(answer))) = (&id, &mut answer) {
            answer["id"] = id.clone();
        }
        (id, answer)
    }

    /// `None` for a notification that was accepted.
    async fn post(&self, message: &Value, line: Vec<u8>) -> anyhow::Result<Option<Value>> {
        let response = self.request(message).body(line).send().await.map_err(reqwest::Error::without_url)?;
        let (status, body) = (response.status(), response.bytes().await?);
        ensure!(status != StatusCode::UNAUTHORIZED, KeyRefused);
        if status == StatusCode::ACCEPTED {
            return Ok(None);
        }
        let answer: Value = serde_json::from_slice(&body).unwrap_or_default();
        if answer.get("jsonrpc").is_none() {
            let start_of_body = |_| String::from_utf8_lossy(&body).chars().take(100).collect();
            let reason =
                serde_json::from_value(answer).map_or_else(start_of_body, |Refusal { message, .. }| message);
            bail!("the answer is not MCP but {status}: {}", reason.escape_debug());
        }
        if let Some(version) = answer["result"]["protocolVersion"].as_str() {
            self.version.get_or_init(|| version.to_owned());
        }
        Ok(Some(answer))
    }

    /// The newer era repeats parts of the body in headers.
    fn request(&self, message: &Value) -> RequestBuilder {
        let (method, params) = (message["method"].as_str(), &message["params"]);
        let agreed = self.version.get().map(String::as_str).filter(|_| method != Some("initialize"));
        let version = params["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str().or(agreed);
        let name = params["name"].as_str().or(params["uri"].as_str());
        let mut request = self.client.post(self.url.clone()).bearer_auth(&self.key);
        for (header, value) in
            [(HEADER_MCP_PROTOCOL_VERSION, version), (HEADER_MCP_METHOD, method), (HEADER_MCP_NAME, name)]
        {
            if let Some(value) = value {
                request = request.header(header, header_text(value));
            }
        }
        request.header(CONTENT_TYPE, "application/json").header(ACCEPT, "application/json, text/event-stream")
    }
}

fn header_text(value: &str) -> String {
    if value.bytes().all(|byte| byte.is_ascii_graphic()) && !value.starts_with(BASE64_HEADER_PREFIX) {
        return value.to_owned();
    }
    format!("{BASE64_HEADER_PREFIX}{}{BASE64_HEADER_SUFFIX}", BASE64_STANDARD.encode(value))
}

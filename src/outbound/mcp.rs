//! Another party's MCP server, through rmcp's client. Every message is a [`Request`], with its limits,
//! and follows no redirect. A session lasts for one question.

use std::collections::HashMap;
use std::convert::Infallible;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream, StreamExt};
use headgate_site::shortened;
use http::header::{ACCEPT, AUTHORIZATION, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderName, HeaderValue, Method, StatusCode};
use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ClientConfig, ClientJsonRpcMessage, ClientRequest, ErrorData,
    Implementation, JsonObject, ProtocolVersion, ServerJsonRpcMessage,
};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, Peer, RoleClient};
use rmcp::transport::streamable_http_client::{
    StreamableHttpClient, StreamableHttpClientTransport, StreamableHttpClientTransportConfig,
    StreamableHttpError, StreamableHttpPostResponse,
};
use serde::{Deserialize, Serialize};
use sse_stream::{Sse, SseStream};
use url::Url;

use super::{Destination, OutboundError, Request, Response};

const LIST_WITHIN: Duration = Duration::from_secs(15);
const CALL_WITHIN: Duration = Duration::from_secs(60);
const MOST_PAGES: usize = 10;
const MOST_TOOLS: usize = 200;
/// In characters, like the next two.
const LONGEST_DESCRIPTION: usize = 1000;
const LONGEST_RESULT: usize = 30_000;
const LONGEST_FAULT: usize = 300;
const SESSION_ID: HeaderName = HeaderName::from_static("mcp-session-id");

/// An administrator has registered its address.
#[derive(Clone)]
pub struct Server {
    pub url: Url,
    pub bearer: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RemoteTool {
    pub name: String,
    pub description: String,
    pub schema: JsonObject,
    /// The server's own `readOnlyHint`.
    pub read_only: bool,
}

#[derive(Debug)]
pub struct RemoteResult {
    pub text: String,
    pub is_error: bool,
}

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum McpError {
    #[error("it asks for a credential, or refuses the one that it got")]
    Unauthorized { challenge: String },
    #[error("it redirects, and redirects are not followed")]
    Redirects,
    #[error("it no longer marks this tool as read-only")]
    NotReadOnly,
    #[error(transparent)]
    Outbound(#[from] OutboundError),
    #[error("its answer cannot be used: {0}")]
    Protocol(String),
}

impl McpError {
    fn protocol(error: impl ToString) -> Self {
        Self::Protocol(cut(&error.to_string(), LONGEST_FAULT))
    }
}

impl Server {
    pub async fn tools(self) -> Result<Vec<RemoteTool>, McpError> {
        self.in_session(LIST_WITHIN, list).await
    }

    pub async fn call(self, tool: String, arguments: JsonObject) -> Result<RemoteResult, McpError> {
        self.in_session(CALL_WITHIN, |peer| call(peer, tool, arguments)).await
    }

    /// Only if the server says, in the same session, that the tool changes nothing.
    pub async fn call_read_only(self, tool: String, arguments: JsonObject) -> Result<RemoteResult, McpError> {
        self.in_session(CALL_WITHIN, |peer| async move {
            if !list(peer.clone()).await?.iter().any(|listed| listed.name == tool && listed.read_only) {
                return Err(McpError::NotReadOnly);
            }
            call(peer, tool, arguments).await
        })
        .await
    }

    async fn in_session<T, Work: Future<Output = Result<T, McpError>>>(
        self,
        within: Duration,
        work: impl FnOnce(Peer<RoleClient>) -> Work,
    ) -> Result<T, McpError> {
        let config = StreamableHttpClientTransportConfig::with_uri(self.url.as_str());
        let fault = Arc::new(OnceLock::new());
        let wire = Wire { server: self, within, fault: fault.clone() };
        let transport = StreamableHttpClientTransport::with_client(wire, config);
        let lifecycle = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
        };
        let us = Implementation::new("headgate", env!("CARGO_PKG_VERSION"));
        let session = async {
            let opening = ClientConfig::new(ClientCapabilities::default(), us)
                .serve_with_lifecycle(transport, lifecycle);
            let session = Box::pin(opening).await.map_err(McpError::protocol)?;
            work(session.peer().clone()).await
        };
        let outcome =
            tokio::time::timeout(within, session).await.map_err(|_| OutboundError::Timeout(within))?;
        outcome.map_err(|error| fault.get().cloned().unwrap_or(error))
    }
}

async fn list(peer: Peer<RoleClient>) -> Result<Vec<RemoteTool>, McpError> {
    let tools = peer.list_all_tools_with_max_pages(MOST_PAGES).await.map_err(McpError::protocol)?.items;
    if tools.len() > MOST_TOOLS {
        return Err(McpError::protocol(format!("it has more than {MOST_TOOLS} tools")));
    }
    let tools = tools.into_iter().map(|tool| {
        // A model's API refuses the whole request over one schema that is not a plain object.
        let mut schema = Arc::unwrap_or_clone(tool.input_schema);
        schema.retain(|key, _| !["anyOf", "oneOf", "allOf"].contains(&key.as_str()));
        schema.insert("type".into(), "object".into());
        RemoteTool {
            name: tool.name.into_owned(),
            description: cut(&tool.description.unwrap_or_default(), LONGEST_DESCRIPTION),
            schema,
            read_only: tool.annotations.and_then(|hints| hints.read_only_hint) == Some(true),
        }
    });
    Ok(tools.collect())
}

async fn call(peer: Peer<RoleClient>, tool: String, arguments: JsonObject) -> Result<RemoteResult, McpError> {
    let request = CallToolRequestParams::new(tool).with_arguments(arguments);
    let result = peer.call_tool(request).await.map_err(McpError::protocol)?;
    let texts: Vec<_> =
        result.content.iter().filter_map(|block| Some(block.as_text()?.text.as_str())).collect();
    let text = match &result.structured_content {
        Some(structured) if texts.is_empty() => structured.to_string(),
        _ if texts.is_empty() => "(The result has no text.)".to_owned(),
        _ => texts.join("\n"),
    };
    Ok(RemoteResult { text: cut(&text, LONGEST_RESULT), is_error: result.is_error == Some(true) })
}

/// A model might take a mere `…` for part of the text.
fn cut(text: &str, most: usize) -> String {
    shortened(text, most) + if text.chars().nth(most).is_some() { " (cut)" } else { "" }
}

#[derive(Clone)]
struct Wire {
    server: Server,
    within: Duration,
    /// The first failure of HTTP itself, which rmcp would hand back only as text.
    fault: Arc<OnceLock<McpError>>,
}

type Headers = HashMap<HeaderName, HeaderValue>;
type WireError = StreamableHttpError<McpError>;

impl Wire {
    fn request(
        &self,
        method: Method,
        session: Option<Arc<str>>,
        headers: Headers,
    ) -> Result<Request, McpError> {
        let bearer = self.server.bearer.as_ref().map(|token| (AUTHORIZATION, format!("Bearer {token}")));
        let mut request = Request::new(method, self.server.url.clone(), Destination::Registered)
            .within(self.within)
            .header(ACCEPT, HeaderValue::from_static("application/json, text/event-stream"));
        for (name, text) in bearer.into_iter().chain(session.map(|id| (SESSION_ID, id.to_string()))) {
            request = request.header(name, HeaderValue::try_from(text).map_err(McpError::protocol)?);
        }
        Ok(headers.into_iter().fold(request, |request, (name, value)| request.header(name, value)))
    }
}

fn read_answer(
    sent: &ClientJsonRpcMessage,
    answer: Response,
) -> Result<StreamableHttpPostResponse, McpError> {
    let header = |name| answer.headers.get(name).and_then(|value| value.to_str().ok()).map(str::to_owned);
    let (status, session) = (answer.status, header(SESSION_ID));
    if status == StatusCode::UNAUTHORIZED {
        return Err(McpError::Unauthorized { challenge: header(WWW_AUTHENTICATE).unwrap_or_default() });
    } else if status.is_redirection() {
        return Err(McpError::Redirects);
    }
    let refused = || McpError::protocol(format!("it has the status {status}, and no MCP message"));
    let ClientJsonRpcMessage::Request(request) = sent else {
        return status.is_success().then_some(StreamableHttpPostResponse::Accepted).ok_or_else(refused);
    };
    if status.is_success() && header(CONTENT_TYPE).is_some_and(|kind| kind.starts_with("text/event-stream")) {
        let body = stream::iter([Ok::<_, Infallible>(Bytes::from(answer.body))]);
        return Ok(StreamableHttpPostResponse::Sse(SseStream::from_bytes_stream(body).boxed(), session));
    }
    let message = serde_json::from_slice::<ServerJsonRpcMessage>(&answer.body).ok();
    // A server from before `server/discover` refuses it in any way. An error to its id makes rmcp fall back.
    if status.is_client_error() && matches!(request.request, ClientRequest::DiscoverRequest(_)) {
        let error = match message {
            Some(ServerJsonRpcMessage::Error(refusal)) => refusal.error,
            _ => ErrorData::invalid_request(status.to_string(), None),
        };
        let refusal = ServerJsonRpcMessage::error(error, Some(request.id.clone()));
        return Ok(StreamableHttpPostResponse::Json(refusal, None));
    }
    Ok(StreamableHttpPostResponse::Json(message.ok_or_else(refused)?, session))
}

impl StreamableHttpClient for Wire {
    type Error = McpError;

    async fn post_message(
        &self,
        _: Arc<str>,
        message: ClientJsonRpcMessage,
        session: Option<Arc<str>>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<StreamableHttpPostResponse, WireError> {
        let exchange = async {
            let request = self.request(Method::POST, session, headers)?.json(&message);
            read_answer(&message, request.map_err(McpError::protocol)?.send().await?)
        };
        exchange.await.map_err(|fault| WireError::Client(self.fault.get_or_init(|| fault).clone()))
    }

    async fn delete_session(
        &self,
        _: Arc<str>,
        session: Arc<str>,
        _: Option<String>,
        headers: Headers,
    ) -> Result<(), WireError> {
        let request = self.request(Method::DELETE, Some(session), headers).map_err(WireError::Client)?;
        request.send().await.map(drop).map_err(|error| WireError::Client(error.into()))
    }

    /// Nothing that a server sends unasked is wanted.
    async fn get_stream(
        &self,
        _: Arc<str>,
        _: Option<Arc<str>>,
        _: Option<String>,
        _: Option<String>,
        _: Headers,
    ) -> Result<BoxStream<'static, Result<Sse, sse_stream::Error>>, WireError> {
        Err(WireError::ServerDoesNotSupportSse)
    }
}

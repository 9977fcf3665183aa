//! `/mcp`: checks the key and the size, and leaves the protocol to rmcp.

use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, HttpBody};
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use http::{HeaderMap, StatusCode};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::refuse;
use crate::access::Access;
use crate::serve::mcp::{Handler, LARGEST_MESSAGE, UNKNOWN_KEY};
use crate::tools::Gate;

const BODY_WITHIN: Duration = Duration::from_secs(30);

pub struct Endpoint {
    access: Access,
    protocol: StreamableHttpService<Handler, NeverSessionManager>,
}

impl Endpoint {
    pub fn new(gate: &Gate) -> Self {
        // With no sessions, clients outlast a restart. The router checks Host and Origin, since rmcp's
        // lists are fixed and `public_url` is not.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(LARGEST_MESSAGE)
            .disable_allowed_hosts()
            .disable_allowed_origins();
        let (access, gate) = (gate.context().access.clone(), gate.clone());
        let handler = move || Ok(Handler::for_http(gate.clone()));
        Self { access, protocol: StreamableHttpService::new(handler, Arc::default(), config) }
    }
}

pub async fn answer(State(endpoint): State<Arc<Endpoint>>, request: Request) -> Response {
    let (mut parts, body) = request.into_parts();
    let Some(key) = key(&parts.headers) else {
        let message = "Send an API key as `Authorization: Bearer KEY`.";
        return challenge(r#"Bearer realm="headgate""#, "unauthorized", message);
    };
    let Some(identity) = endpoint.access.authenticate(key) else {
        return challenge(r#"Bearer realm="headgate", error="invalid_token""#, "invalid_token", UNKNOWN_KEY);
    };
    parts.extensions.insert(identity);
    match read(body).await {
        Ok(body) => {
            endpoint.protocol.handle(Request::from_parts(parts, Body::from(body))).await.into_response()
        }
        Err(Unread::TooLarge) => {
            let message = format_args!("A request must be whole, and {} MiB at most.", LARGEST_MESSAGE >> 20);
            refuse(StatusCode::PAYLOAD_TOO_LARGE, "too_large", message)
        }
        Err(Unread::TooSlow) => {
            let message = format_args!("A request's body must arrive within {} s.", BODY_WITHIN.as_secs());
            refuse(StatusCode::REQUEST_TIMEOUT, "too_slow", message)
        }
    }
}

fn key(headers: &HeaderMap) -> Option<&str> {
    if let Some(key) = headers.get("x-api-key") {
        return key.to_str().ok();
    }
    let (scheme, key) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    (scheme.eq_ignore_ascii_case("bearer") || scheme.eq_ignore_ascii_case("basic")).then_some(key)
}

fn challenge(header: &'static str, error: &str, message: &str) -> Response {
    ([(WWW_AUTHENTICATE, header)], refuse(StatusCode::UNAUTHORIZED, error, message)).into_response()
}

enum Unread {
    TooLarge,
    TooSlow,
}

async fn read(body: Body) -> Result<Bytes, Unread> {
    if body.size_hint().lower() > LARGEST_MESSAGE as u64 {
        return Err(Unread::TooLarge);
    }
    let whole = tokio::time::timeout(BODY_WITHIN, axum::body::to_bytes(body, LARGEST_MESSAGE)).await;
    whole.map_err(|_| Unread::TooSlow)?.map_err(|_| Unread::TooLarge)
}

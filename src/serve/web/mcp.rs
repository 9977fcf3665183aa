//! `/mcp`: checks the key and the size, and leaves the protocol to rmcp.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::response::{IntoResponse, Response};
use headgate_store::audit::Door;
use headgate_tools::{Caller, Gate};
use rmcp::transport::streamable_http_server::session::never::NeverSessionManager;
use rmcp::transport::{StreamableHttpServerConfig, StreamableHttpService};

use super::bearer::Authenticator;
use super::body;
use super::plain_read::PlainRead;
use crate::mcp::{Handler, LARGEST_MESSAGE};

pub struct Endpoint {
    gate: Gate,
    authenticator: Arc<Authenticator>,
    protocol: StreamableHttpService<Handler, NeverSessionManager>,
}

impl Endpoint {
    pub fn new(gate: &Gate, authenticator: Arc<Authenticator>) -> Self {
        // With no sessions, clients outlast a restart. The router checks Host and Origin, since rmcp's
        // lists are fixed and `public_url` is not.
        let config = StreamableHttpServerConfig::default()
            .with_legacy_session_mode(false)
            .with_json_response(true)
            .with_max_request_body_bytes(LARGEST_MESSAGE)
            .disable_allowed_hosts()
            .disable_allowed_origins();
        let shared = gate.clone();
        let handler = move || Ok(Handler::for_http(shared.clone()));
        let protocol = StreamableHttpService::new(handler, Arc::default(), config);
        Self { gate: gate.clone(), authenticator, protocol }
    }
}

pub async fn answer(State(endpoint): State<Arc<Endpoint>>, request: Request) -> Response {
    let (mut parts, body) = request.into_parts();
    let identity = match endpoint.authenticator.identify(&parts).await {
        Ok(identity) => identity,
        Err(challenge) => return challenge.into_response(),
    };
    let body = match body::read(body, LARGEST_MESSAGE).await {
        Ok(body) => body,
        Err(unread) => return unread.into_response(),
    };
    if let Some(read) = PlainRead::recognise(&parts, &body) {
        return read.answer(&endpoint.gate, Caller { identity, door: Door::McpHttp }).await;
    }
    parts.extensions.insert(identity);
    // Boxed, since a future is copied whole on its way through the router.
    Box::pin(endpoint.protocol.handle(Request::from_parts(parts, Body::from(body)))).await.into_response()
}

//! HTTP: the routes, and the check that stands before all of them.

mod address;
mod base;
mod bearer;
pub(super) mod console;
mod docs;
mod files;
mod mcp;
mod metrics;
mod oauth;
pub(super) mod plain_read;
mod port;
mod rest;
pub(super) mod tunnel;

use std::sync::Arc;

pub use address::Address;
use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::Response;
use axum::routing::{any, get};
pub use base::{Base, Peer};
use headgate_access::Switch;
use headgate_assistant::public::SharedFiles;
use headgate_engine::Engine;
use headgate_net::Json;
pub(super) use headgate_net::{Refusal, body, refuse};
use headgate_tools::{Gate, SWITCHED_OFF};
use http::StatusCode;
pub use port::Port;
pub(super) use port::{HEADERS_WITHIN, serve};
#[cfg(test)]
pub use port::{MOST_CONNECTIONS, MOST_CONNECTIONS_EACH};
use serde::Serialize;

use super::VERSION;

pub fn router(gate: &Gate, address: Address, teams: Router) -> Router {
    let engine = gate.context().engine.clone();
    let authenticator = Arc::new(bearer::Authenticator::new(gate));
    Router::new()
        .route("/mcp", any(mcp::answer).with_state(Arc::new(mcp::Endpoint::new(gate, authenticator.clone()))))
        .merge(rest::router(gate, authenticator.clone()))
        .route("/metrics", get(metrics::answer).with_state((gate.clone(), authenticator)))
        .route("/api/health", get(health).with_state(gate.clone()))
        .route("/api/files/{id}", get(files::download).with_state(SharedFiles::of(&gate.context().folder)))
        .merge(docs::router(gate.context().settings.manual))
        .merge(oauth::router(gate))
        .merge(console::router(gate))
        .merge(teams)
        .layer(middleware::from_fn_with_state(gate.clone(), check_switch))
        .layer(middleware::from_fn_with_state(Arc::new((address, engine)), check_names))
}

/// Covers every route under `/mcp`, before its key is looked at.
async fn check_switch(State(gate): State<Gate>, request: Request, next: Next) -> Response {
    if request.uri().path().split('/').nth(1) == Some("mcp") && !gate.context().is_on(Switch::ExternalMcp) {
        return refuse(StatusCode::SERVICE_UNAVAILABLE, "mcp_disabled", SWITCHED_OFF);
    }
    next.run(request).await
}

async fn check_names(
    State(own): State<Arc<(Address, Engine)>>,
    mut request: Request,
    next: Next,
) -> Response {
    let (address, engine) = &*own;
    let tunnelled = request.extensions().get().map(|tunnel::Tunnelled(url)| url.as_str());
    match address.check(request.headers(), tunnelled.or(engine.site().public_url.as_deref())) {
        Ok(base) => {
            request.extensions_mut().insert(base);
            next.run(request).await
        }
        Err(foreign) => refuse(StatusCode::FORBIDDEN, "forbidden", foreign),
    }
}

#[derive(Serialize)]
struct Health {
    ok: bool,
    status: &'static str,
    version: &'static str,
    commit: Option<&'static str>,
}

async fn health(State(gate): State<Gate>) -> (StatusCode, Json<Health>) {
    let (ok, commit) = (gate.context().engine.is_running(), gate.context().settings.manual.commit);
    let (code, status) = if ok { (StatusCode::OK, "ok") } else { (StatusCode::SERVICE_UNAVAILABLE, "down") };
    (code, Json(Health { ok, status, version: VERSION, commit }))
}

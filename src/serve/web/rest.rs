//! The tools for clients that do not speak MCP, and the call-quality figures.

use std::sync::Arc;

use axum::Router;
use axum::extract::rejection::QueryRejection;
use axum::extract::{Query, Request, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use headgate_access::Module;
use headgate_net::Json;
use headgate_store::audit::Door;
use headgate_tools::{Caller, Gate, Object, ReasonCode, all};
use http::StatusCode;
use http::request::Parts;
use rmcp::model::ProtocolVersion;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::bearer::{Authenticator, Challenge};
use super::console::{Person, Visit};
use super::{Base, body, refuse};
use crate::VERSION;
use crate::mcp::{LARGEST_MESSAGE, describe, result_of};

const OPENAPI: &str = "/mcp/openapi.json";

#[derive(Clone)]
struct Rest {
    gate: Gate,
    authenticator: Arc<Authenticator>,
}

pub fn router(gate: &Gate, authenticator: Arc<Authenticator>) -> Router {
    Router::new()
        .route("/mcp/info", get(info))
        .route(OPENAPI, get(openapi))
        .route("/mcp/tools/list", get(list))
        .route("/mcp/tools/call", post(call))
        .route("/api/v1/mcp/quality", get(quality))
        .with_state(Rest { gate: gate.clone(), authenticator })
}

impl Rest {
    async fn assistant(&self, request: &Parts) -> Result<Caller, Challenge> {
        Ok(Caller { identity: self.authenticator.identify(request).await?, door: Door::Rest })
    }
}

/// Needs no key, so it tells nothing of the site or the machine.
#[derive(Serialize)]
struct Info {
    name: &'static str,
    version: &'static str,
    protocol: ProtocolVersion,
    /// Those that need no permission and no added module.
    tool_count: usize,
    mcp_url: String,
    openapi_url: String,
}

async fn info(request: Parts) -> Json<Info> {
    let base = Base::of(&request);
    let for_anyone = all().iter().map(|tool| &tool.spec).filter(|spec| {
        spec.permission.is_none()
            && !spec.people_only
            && spec.module == Module::Operations
            && spec.is_listed(false)
    });
    Json(Info {
        name: "headgate",
        version: VERSION,
        protocol: ProtocolVersion::V_2026_07_28,
        tool_count: for_anyone.count(),
        mcp_url: base.link("/mcp"),
        openapi_url: base.link(OPENAPI),
    })
}

async fn openapi(request: Parts) -> Result<Json<Value>, StatusCode> {
    let mut document: Value =
        serde_json::from_str(include_str!("openapi.json")).map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    document["info"]["version"] = VERSION.into();
    document["servers"] = json!([{ "url": Base::of(&request).link("") }]);
    Ok(Json(document))
}

async fn list(State(rest): State<Rest>, request: Parts) -> Result<Json<Value>, Challenge> {
    let caller = rest.assistant(&request).await?;
    Ok(Json(json!({ "tools": rest.gate.tools(&caller.identity).map(describe).collect::<Vec<_>>() })))
}

/// A `dry_run` beside `arguments` must not be passed over, hence no unknown fields.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Call {
    name: String,
    #[serde(default)]
    arguments: Value,
    /// A label that the client picks says nothing; the audit has the key.
    #[serde(default, rename = "agent_id")]
    _label: IgnoredAny,
}

fn parse_call(body: &[u8]) -> Result<(String, Object), String> {
    let body = body.strip_prefix("\u{feff}".as_bytes()).unwrap_or(body);
    let Call { name, arguments, .. } =
        serde_json::from_slice(body).map_err(|error| format!("This is not a call: {error}."))?;
    let arguments = match arguments {
        Value::String(text) if text.trim().is_empty() => Ok(None),
        Value::String(text) => serde_json::from_str::<Option<Object>>(&text),
        other => serde_json::from_value(other),
    };
    let arguments = arguments
        .map_err(|error| format!("`arguments` must be an object, or a string that holds one: {error}."))?;
    Ok((name, arguments.unwrap_or_default()))
}

async fn call(State(rest): State<Rest>, request: Request) -> axum::response::Result<Response> {
    let (request, body) = request.into_parts();
    let caller = rest.assistant(&request).await?;
    Ok(match parse_call(&body::read(body, LARGEST_MESSAGE).await?) {
        Ok((name, arguments)) => {
            Json(result_of(rest.gate.call(caller, &name, arguments).await)).into_response()
        }
        Err(message) => refuse(StatusCode::BAD_REQUEST, "bad_request", message),
    })
}

#[derive(Deserialize)]
struct Period {
    days: Option<u16>,
    /// Blank for all.
    #[serde(default)]
    transport: String,
}

async fn quality(
    State(rest): State<Rest>,
    period: Result<Query<Period>, QueryRejection>,
    request: Parts,
) -> Result<Response, Challenge> {
    let caller = match Person::of(&Visit::of(&request), &rest.gate) {
        Some(person) => person.caller(),
        None => rest.assistant(&request).await?,
    };
    let asked = period.map_err(|error| error.body_text()).and_then(|Query(Period { days, transport })| {
        let door = (!transport.is_empty()).then(|| transport.parse::<Door>()).transpose();
        Ok((days.unwrap_or(7), door.map_err(|error| error.to_string())?))
    });
    let (days, transport) = match asked {
        Ok(asked) => asked,
        Err(message) => return Ok(refuse(StatusCode::BAD_REQUEST, "bad_request", message)),
    };
    Ok(match rest.gate.quality(caller, days, transport).await {
        Ok(quality) => Json(quality).into_response(),
        Err(failure) => match failure.reason {
            Some(ReasonCode::InvalidArguments) => refuse(StatusCode::BAD_REQUEST, "bad_request", failure),
            Some(ReasonCode::InsufficientRole | ReasonCode::Unauthorized) => {
                refuse(StatusCode::FORBIDDEN, "forbidden", failure)
            }
            _ => refuse(StatusCode::SERVICE_UNAVAILABLE, "unavailable", failure),
        },
    })
}

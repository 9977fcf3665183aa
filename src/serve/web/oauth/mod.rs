//! OAuth: what clients discover, and the built-in authorization server, which is off while the site
//! names an outside issuer.

mod clients;
pub mod consent;
mod tokens;

use axum::extract::{Request, State};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Extension, Router};
use headgate_access::{AccessError, OAuthScope};
use headgate_net::Json;
use headgate_tools::Gate;
use http::StatusCode;
use http::header::CACHE_CONTROL;
use serde_json::{Value, json};
use url::Url;

use super::body::Unread;
use super::{Base, refuse};

const LARGEST_REQUEST: usize = 16 << 10;
const GRANT_TYPES: [&str; 2] = ["authorization_code", "refresh_token"];

pub fn router(gate: &Gate) -> Router {
    Router::new()
        .route("/.well-known/oauth-authorization-server", get(server_metadata))
        // Where clients look when `public_url` has a path.
        .route("/.well-known/oauth-authorization-server/{*prefix}", get(server_metadata))
        .route("/oauth/register", post(clients::register))
        .route("/oauth/token", post(tokens::issue))
        .route("/oauth/revoke", post(tokens::revoke))
        .route_layer(middleware::from_fn_with_state(gate.clone(), while_built_in))
        .route("/.well-known/oauth-protected-resource", get(resource_metadata))
        .route("/.well-known/oauth-protected-resource/{*resource}", get(resource_metadata))
        .with_state(gate.clone())
}

const NOT_BUILT_IN: &str = "This site takes its tokens from an outside issuer.";

async fn while_built_in(State(gate): State<Gate>, request: Request, next: Next) -> Response {
    if gate.context().engine.site().oauth.is_some() {
        return refuse(StatusCode::NOT_FOUND, "not_found", NOT_BUILT_IN);
    }
    ([(CACHE_CONTROL, "no-store")], next.run(request).await).into_response()
}

/// RFC 9728.
async fn resource_metadata(State(gate): State<Gate>, Extension(base): Extension<Base>) -> Json<Value> {
    let (resource, issuer) = match &gate.context().engine.site().oauth {
        Some(outside) => (gate.context().link("/mcp"), outside.issuer.clone()),
        None => (base.link("/mcp"), base.link("")),
    };
    Json(json!({
        "resource": resource,
        "resource_name": "Headgate",
        "authorization_servers": [issuer],
        "scopes_supported": OAuthScope::ALL,
        "bearer_methods_supported": ["header"],
    }))
}

/// RFC 8414.
async fn server_metadata(Extension(base): Extension<Base>) -> Json<Value> {
    Json(json!({
        "issuer": base.link(""),
        "authorization_endpoint": base.link("/oauth/authorize"),
        "token_endpoint": base.link("/oauth/token"),
        "registration_endpoint": base.link("/oauth/register"),
        "revocation_endpoint": base.link("/oauth/revoke"),
        "scopes_supported": OAuthScope::ALL,
        "response_types_supported": ["code"],
        "response_modes_supported": ["query"],
        "grant_types_supported": GRANT_TYPES,
        "code_challenge_methods_supported": ["S256"],
        "token_endpoint_auth_methods_supported": ["none"],
        "revocation_endpoint_auth_methods_supported": ["none"],
        "authorization_response_iss_parameter_supported": true,
        "client_id_metadata_document_supported": true,
    }))
}

/// RFC 8707. Our tokens mean nothing anywhere else, so a client that names no resource gets this one.
fn check_resources(base: &Base, resources: &[String]) -> Result<(), OAuthError> {
    let canonical = |url: &str| Url::parse(url.trim_end_matches('/')).ok();
    let ours = [base.link("/mcp"), base.link("")].map(|url| canonical(&url));
    if resources.iter().map(|resource| canonical(resource)).all(|url| url.is_some() && ours.contains(&url)) {
        return Ok(());
    }
    Err(OAuthError::new("invalid_target", format!("The only resource here is {}.", base.link("/mcp"))))
}

#[derive(Debug)]
pub struct OAuthError {
    status: StatusCode,
    code: &'static str,
    description: String,
}

impl OAuthError {
    fn new(code: &'static str, description: impl ToString) -> Self {
        Self { status: StatusCode::BAD_REQUEST, code, description: description.to_string() }
    }

    fn invalid_request(description: impl ToString) -> Self {
        Self::new("invalid_request", description)
    }
}

impl From<Unread> for OAuthError {
    fn from(unread: Unread) -> Self {
        Self { status: unread.status(), ..Self::invalid_request(unread) }
    }
}

/// Not `invalid_grant`, on which a client would throw a good refresh token away.
impl From<AccessError> for OAuthError {
    fn from(error: AccessError) -> Self {
        tracing::error!("An OAuth request failed: {error}");
        Self {
            status: StatusCode::SERVICE_UNAVAILABLE,
            ..Self::new("temporarily_unavailable", "Try again later.")
        }
    }
}

impl IntoResponse for OAuthError {
    fn into_response(self) -> Response {
        (self.status, Json(json!({ "error": self.code, "error_description": self.description })))
            .into_response()
    }
}

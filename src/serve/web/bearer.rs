//! Finds the assistant behind a key or a token. It never looks at a cookie, and never finds a person.

use axum::response::{IntoResponse, Response};
use headgate_access::jwt::{IssuerError, TrustedIssuer};
use headgate_access::{AccessError, Identity, Scopes};
use headgate_tools::Gate;
use http::header::{AUTHORIZATION, WWW_AUTHENTICATE};
use http::request::Parts;
use http::{HeaderMap, StatusCode};
use jiff::Timestamp;

use super::{Base, refuse};
use crate::mcp::UNKNOWN_KEY;

/// Keeps the outside issuer's keys, so the doors share one.
pub struct Authenticator {
    gate: Gate,
    issuer: TrustedIssuer,
}

pub struct Challenge {
    status: StatusCode,
    error: &'static str,
    message: String,
    base: Base,
}

impl Authenticator {
    pub fn new(gate: &Gate) -> Self {
        Self { gate: gate.clone(), issuer: TrustedIssuer::default() }
    }

    pub async fn identify(&self, request: &Parts) -> Result<Identity, Challenge> {
        let context = self.gate.context();
        let challenge = |status, error, message: &dyn ToString| Challenge {
            status,
            error,
            message: message.to_string(),
            base: Base::of(request),
        };
        let invalid = |message: &dyn ToString| challenge(StatusCode::UNAUTHORIZED, "invalid_token", message);
        let Some(secret) = credential(&request.headers) else {
            let message = "Sign in by OAuth, or send an API key as `Authorization: Bearer KEY`.";
            return Err(challenge(StatusCode::UNAUTHORIZED, "unauthorized", &message));
        };
        let access = &context.access;
        if let Some(identity) =
            access.authenticate(secret).or_else(|| access.authenticate_token(secret, Timestamp::now()))
        {
            return Ok(identity);
        }
        let site = context.engine.site();
        let Some(settings) = site.oauth.as_ref().filter(|_| secret.contains('.')) else {
            return Err(invalid(&UNKNOWN_KEY));
        };
        // Not the name that was called, which the caller chooses.
        let audience = context.link("/mcp");
        let unavailable = |why: &dyn ToString| challenge(StatusCode::SERVICE_UNAVAILABLE, "unavailable", why);
        let (account, scopes) =
            self.issuer.check(settings, &audience, secret.trim()).await.map_err(|error| match error {
                IssuerError::Unreachable(_) => unavailable(&error),
                IssuerError::NoScope => challenge(StatusCode::FORBIDDEN, "insufficient_scope", &error),
                _ => invalid(&error),
            })?;
        access.linked_identity(account, scopes).await.map_err(|error| match error {
            AccessError::NotLinked(subject) => {
                let message = format!(
                    "The account {subject:?} is not linked to a user of this site. An administrator links it with \
                     `headgate user link`."
                );
                challenge(StatusCode::FORBIDDEN, "account_not_linked", &message)
            }
            error => unavailable(&error),
        })
    }
}

fn credential(headers: &HeaderMap) -> Option<&str> {
    if let Some(key) = headers.get("x-api-key") {
        return key.to_str().ok();
    }
    let (scheme, key) = headers.get(AUTHORIZATION)?.to_str().ok()?.split_once(' ')?;
    (scheme.eq_ignore_ascii_case("bearer") || scheme.eq_ignore_ascii_case("basic")).then_some(key)
}

impl IntoResponse for Challenge {
    fn into_response(self) -> Response {
        let refusal = refuse(self.status, self.error, self.message);
        let error = match self.error {
            "unauthorized" => String::new(),
            "invalid_token" | "insufficient_scope" => format!(r#"error="{}", "#, self.error),
            _ => return refusal,
        };
        let metadata = self.base.link("/.well-known/oauth-protected-resource/mcp");
        let header = format!(
            r#"Bearer realm="headgate", {error}resource_metadata="{metadata}", scope="{}""#,
            Scopes::ALL
        );
        ([(WWW_AUTHENTICATE, header)], refusal).into_response()
    }
}

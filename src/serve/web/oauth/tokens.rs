//! The token and revocation endpoints.

use axum::Extension;
use axum::body::Body;
use axum::extract::State;
use headgate_access::{Proof, Secret};
use headgate_net::Json;
use headgate_tools::Gate;
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{LARGEST_REQUEST, OAuthError, check_resources};
use crate::web::{Base, body};

#[derive(Deserialize)]
struct TokenRequest {
    grant_type: String,
    client_id: String,
    code: Option<String>,
    code_verifier: Option<String>,
    redirect_uri: Option<String>,
    refresh_token: Option<String>,
    #[serde(default)]
    resource: Vec<String>,
}

#[derive(Serialize)]
pub struct Issued {
    access_token: Secret,
    token_type: &'static str,
    expires_in: i64,
    refresh_token: Secret,
    scope: String,
}

async fn form<T: DeserializeOwned>(body: Body) -> Result<T, OAuthError> {
    serde_html_form::from_bytes(&body::read(body, LARGEST_REQUEST).await?)
        .map_err(OAuthError::invalid_request)
}

fn needed(value: Option<String>, name: &str) -> Result<String, OAuthError> {
    value.ok_or_else(|| OAuthError::invalid_request(format!("{name} is missing.")))
}

pub async fn issue(
    State(gate): State<Gate>,
    Extension(base): Extension<Base>,
    body: Body,
) -> Result<Json<Issued>, OAuthError> {
    let request: TokenRequest = form(body).await?;
    check_resources(&base, &request.resource)?;
    let (ticket, proof) = match request.grant_type.as_str() {
        "authorization_code" => {
            let verifier = needed(request.code_verifier, "code_verifier")?;
            if !(43..=128).contains(&verifier.trim().len()) {
                return Err(OAuthError::invalid_request("code_verifier must have 43 to 128 characters."));
            }
            (
                needed(request.code, "code")?,
                Some(Proof::of(needed(request.redirect_uri, "redirect_uri")?, &verifier)),
            )
        }
        "refresh_token" => (needed(request.refresh_token, "refresh_token")?, None),
        _ => {
            return Err(OAuthError::new(
                "unsupported_grant_type",
                "Use authorization_code or refresh_token.",
            ));
        }
    };
    let tokens =
        gate.context().access.trade_ticket(ticket, request.client_id, proof, Timestamp::now()).await?;
    let tokens =
        tokens.ok_or_else(|| OAuthError::new("invalid_grant", "It is wrong, used, expired or revoked."))?;
    Ok(Json(Issued {
        access_token: tokens.access,
        token_type: "Bearer",
        expires_in: tokens.lasts.as_secs(),
        refresh_token: tokens.refresh,
        scope: tokens.scopes.to_string(),
    }))
}

#[derive(Deserialize)]
struct Revocation {
    token: String,
}

/// RFC 7009.
pub async fn revoke(State(gate): State<Gate>, body: Body) -> Result<(), OAuthError> {
    Ok(gate.context().access.revoke_token(&form::<Revocation>(body).await?.token).await?)
}

//! Every check of a request. There is no way to leave one out.

use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use headgate_access::jwt::{Expected, JwtError, Key, Verified};
use headgate_outbound::teams::Conversation;
use headgate_site::is_confidential;
use http::StatusCode;
use http::header::AUTHORIZATION;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;

use super::Bot;
use super::activity::Activity;
use crate::web::body::{self, Unread};
use crate::web::refuse;

pub const CHANNEL: &str = "msteams";
const LEEWAY: SignedDuration = SignedDuration::from_mins(5);
const LARGEST_ACTIVITY: usize = 256 << 10;

/// None repeats anything that was sent.
#[derive(Debug, thiserror::Error)]
pub enum Rejection {
    #[error("Teams is not set up on this site.")]
    NotSetUp,
    #[error("It has no bearer token.")]
    NoToken,
    #[error("The token has expired or is not valid yet. If that goes on, this machine's clock is wrong.")]
    Time,
    #[error(transparent)]
    Token(JwtError),
    #[error("The token's key is not endorsed for Teams.")]
    NotEndorsed,
    #[error("The token is for another service URL, or that is not https.")]
    ServiceUrl,
    #[error(transparent)]
    Unread(#[from] Unread),
    #[error("The body is not an activity.")]
    Malformed,
    #[error("The activity is not from Teams.")]
    Channel,
    #[error("The activity is from another tenant.")]
    Tenant,
}

impl IntoResponse for Rejection {
    fn into_response(self) -> Response {
        let (status, error) = match self {
            Self::Unread(unread) => return unread.into_response(),
            Self::Malformed => (StatusCode::BAD_REQUEST, "malformed"),
            Self::Channel | Self::Tenant => (StatusCode::FORBIDDEN, "forbidden"),
            Self::Token(JwtError::Unreachable(_)) => (StatusCode::SERVICE_UNAVAILABLE, "unavailable"),
            _ => (StatusCode::UNAUTHORIZED, "unauthorized"),
        };
        refuse(status, error, self)
    }
}

#[derive(Deserialize)]
struct Claims {
    serviceurl: Option<String>,
}

/// The token first, so that a stranger's body is never read.
pub async fn admit(bot: &Bot, request: Request) -> Result<(Activity, Conversation), Rejection> {
    let (head, body) = request.into_parts();
    let credentials =
        head.headers.get(AUTHORIZATION).and_then(|header| header.to_str().ok()?.split_once(' '));
    let (_, token) =
        credentials.filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer")).ok_or(Rejection::NoToken)?;
    let (issuer, audience) = (&bot.settings.cloud.issuer, &bot.settings.app_id.to_string());
    let expected = Expected { issuer, audience, now: Timestamp::now(), leeway: LEEWAY };
    let verified = bot.keys.verify::<Claims>(token.trim(), expected).await;
    let Verified { claims, key } = verified
        .map_err(|error| if error == JwtError::Time { Rejection::Time } else { Rejection::Token(error) })?;
    if !is_endorsed(&key) {
        return Err(Rejection::NotEndorsed);
    }

    let body = body::read(body, LARGEST_ACTIVITY).await?;
    let activity: Activity = serde_json::from_slice(&body).map_err(|_| Rejection::Malformed)?;
    let signed = claims.serviceurl.filter(|signed| *signed == activity.service_url);
    let service_url =
        signed.and_then(|url| url.parse().ok()).filter(is_confidential).ok_or(Rejection::ServiceUrl)?;
    if activity.channel_id != CHANNEL {
        Err(Rejection::Channel)
    } else if !activity.is_of_tenant(bot.settings.tenant) {
        Err(Rejection::Tenant)
    } else if activity.conversation.id.is_empty() || activity.id.is_empty() {
        Err(Rejection::Malformed)
    } else {
        let here = Conversation { service_url, id: activity.conversation.id.clone() };
        Ok((activity, here))
    }
}

/// A key that lists no channel serves all of them, as in Microsoft's own libraries.
fn is_endorsed(key: &Key) -> bool {
    let listed = key.0.get("endorsements").and_then(|listed| listed.as_array());
    listed.is_none_or(|listed| listed.is_empty() || listed.iter().any(|channel| channel == CHANNEL))
}

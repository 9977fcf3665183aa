//! The Bot Connector, through which the bot writes in Teams.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use headgate_site::TeamsBot;
use http::header::AUTHORIZATION;
use http::{HeaderValue, Method, StatusCode};
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::{Mutex, OwnedMutexGuard};
use tokio::time::Instant;
use url::Url;

use super::retry_after::asked_wait;
use super::{Destination, OutboundError, Request, Response};

const MOST_RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_secs(2);
/// A `Retry-After` beyond this is not waited for.
const LONGEST_PAUSE: Duration = Duration::from_mins(1);
const TOKEN_MARGIN: Duration = Duration::from_mins(5);

pub struct Connector {
    bot: TeamsBot,
    /// With the time until which it is used.
    token: Mutex<Option<(HeaderValue, Instant)>>,
    /// Teams answers 412 to two writes at once in one conversation.
    turns: Mutex<HashMap<String, Weak<Mutex<()>>>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Conversation {
    /// From a token that was checked, since the bot's own token is sent there.
    pub service_url: Url,
    pub id: String,
}

/// Holds only codes from an answer, never its text, which may echo a message.
#[derive(Debug, thiserror::Error)]
pub enum ConnectorError {
    #[error(transparent)]
    Http(#[from] OutboundError),
    #[error("Microsoft's sign-in answered {status}{}", sign_in_advice(*.code))]
    SignIn { status: StatusCode, code: Option<u32> },
    #[error("Teams answered {status} {code}")]
    Refused { status: StatusCode, code: String },
    #[error("the address or the answer of Teams is not as expected")]
    Unexpected,
}

fn sign_in_advice(code: Option<u32>) -> String {
    let Some(code) = code else { return String::new() };
    let meaning = match code {
        7_000_215 => ", the secret is wrong",
        7_000_222 => ", the secret has expired",
        700_016 => ", the tenant has no app of that id",
        90_002 => ", there is no such tenant",
        _ => "",
    };
    format!(" (AADSTS{code}{meaning})")
}

impl ConnectorError {
    /// Whether the bot was removed or blocked there, or the conversation is no more.
    pub fn ends_the_conversation(&self) -> bool {
        const CODES: [&str; 6] = [
            "BotDisabledByAdmin",
            "BotNotInConversationRoster",
            "ConversationBlockedByUser",
            "MessageWritesBlocked",
            "ForbiddenOperationException",
            "ConversationNotFound",
        ];
        matches!(self, Self::Refused { code, .. } if CODES.contains(&code.as_str()))
    }

    /// Whether the same message may get through later.
    pub fn may_pass(&self) -> bool {
        match self {
            Self::Refused { status, .. } => {
                is_retried(*status) || status.is_server_error() || *status == StatusCode::UNAUTHORIZED
            }
            Self::Http(_) | Self::SignIn { .. } => true,
            Self::Unexpected => false,
        }
    }
}

fn is_retried(status: StatusCode) -> bool {
    matches!(status.as_u16(), 412 | 429 | 502..=504)
}

/// `None` if it is not to be tried again. `jitter` is from 0 to 1.
fn pause_after(response: &Response, retries: u32, jitter: f64) -> Option<Duration> {
    let backing_off = || (FIRST_PAUSE * (1 << retries)).mul_f64(1.0 + jitter / 2.0);
    let pause = asked_wait(&response.headers, Timestamp::now()).unwrap_or_else(backing_off);
    (is_retried(response.status) && retries < MOST_RETRIES && pause <= LONGEST_PAUSE).then_some(pause)
}

fn under(base: &Url, segments: &[&str]) -> Result<Url, ConnectorError> {
    let mut url = base.clone();
    url.path_segments_mut().map_err(|()| ConnectorError::Unexpected)?.pop_if_empty();
    // Ids hold `:`, `@` and `;`, which a path would take as they are.
    let encode = |segment: &&str| url::form_urlencoded::byte_serialize(segment.as_bytes()).collect();
    let encoded: Vec<String> = segments.iter().map(encode).collect();
    url.set_path(&format!("{}/{}", url.path().trim_end_matches('/'), encoded.join("/").replace('+', "%20")));
    Ok(url)
}

impl Connector {
    pub fn new(bot: TeamsBot) -> Self {
        Self { bot, token: Mutex::default(), turns: Mutex::default() }
    }

    /// Returns the message's id, if Teams gave one.
    pub async fn send(&self, to: &Conversation, activity: &Value) -> Result<Option<String>, ConnectorError> {
        let _turn = self.turn_in(to).await;
        self.call(Method::POST, &to.service_url, &[&to.id, "activities"], activity).await
    }

    pub async fn edit(
        &self,
        to: &Conversation,
        message: &str,
        activity: &Value,
    ) -> Result<(), ConnectorError> {
        let _turn = self.turn_in(to).await;
        self.call(Method::PUT, &to.service_url, &[&to.id, "activities", message], activity).await.map(drop)
    }

    /// The one-to-one chat with a member of the tenant.
    pub async fn chat_with(&self, service_url: &Url, member: &str) -> Result<Conversation, ConnectorError> {
        let parameters = json!({
            "isGroup": false, "tenantId": self.bot.tenant, "bot": { "id": format!("28:{}", self.bot.app_id) },
            "members": [{ "id": member }], "channelData": { "tenant": { "id": self.bot.tenant } },
        });
        let id = self.call(Method::POST, service_url, &[], &parameters).await?;
        Ok(Conversation { service_url: service_url.clone(), id: id.ok_or(ConnectorError::Unexpected)? })
    }

    pub async fn check_credentials(&self) -> Result<(), ConnectorError> {
        self.token().await.map(drop)
    }

    async fn turn_in(&self, conversation: &Conversation) -> OwnedMutexGuard<()> {
        let mut turns = self.turns.lock().await;
        turns.retain(|_, turn| turn.strong_count() > 0);
        let turn = turns.get(&conversation.id).and_then(Weak::upgrade).unwrap_or_default();
        turns.insert(conversation.id.clone(), Arc::downgrade(&turn));
        drop(turns);
        turn.lock_owned().await
    }

    async fn call(
        &self,
        method: Method,
        service_url: &Url,
        path: &[&str],
        body: &Value,
    ) -> Result<Option<String>, ConnectorError> {
        let url = under(service_url, &[&["v3", "conversations"], path].concat())?;
        let mut retries = 0;
        let response = loop {
            let request = Request::new(method.clone(), url.clone(), Destination::Registered);
            let request = request.header(AUTHORIZATION, self.token().await?);
            let response = request.body("application/json", body.to_string()).send().await?;
            let Some(pause) = pause_after(&response, retries, fastrand::f64()) else { break response };
            tokio::time::sleep(pause).await;
            retries += 1;
        };
        let (status, answer) = (response.status, json_of(&response));
        if status.is_success() {
            return Ok(answer["id"].as_str().map(str::to_owned));
        }
        if status == StatusCode::UNAUTHORIZED {
            *self.token.lock().await = None;
        }
        let code = answer["error"]["code"].as_str().unwrap_or_default();
        let code = code.chars().take_while(char::is_ascii_alphanumeric).take(40).collect();
        Err(ConnectorError::Refused { status, code })
    }

    async fn token(&self) -> Result<HeaderValue, ConnectorError> {
        #[derive(Deserialize)]
        struct Granted {
            access_token: String,
            expires_in: u32,
        }

        let mut kept = self.token.lock().await;
        if let Some((token, _)) = kept.as_ref().filter(|(_, until)| Instant::now() < *until) {
            return Ok(token.clone());
        }
        let TeamsBot { tenant, app_id, secret, cloud, .. } = &self.bot;
        let url = under(&cloud.login_url, &[&tenant.to_string(), "oauth2", "v2.0", "token"])?;
        let request = Request::post(url, Destination::Registered).form(&[
            ("grant_type", "client_credentials"),
            ("client_id", &app_id.to_string()),
            ("client_secret", &secret.0),
            ("scope", &format!("{}/.default", cloud.issuer.trim_end_matches('/'))),
        ]);
        let response = request.send().await?;
        let answer = json_of(&response);
        let code = answer["error_codes"][0].as_u64().and_then(|code| code.try_into().ok());
        let granted = Granted::deserialize(answer).ok().filter(|_| response.status.is_success());
        let granted = granted.ok_or(ConnectorError::SignIn { status: response.status, code })?;
        let token = HeaderValue::try_from(format!("Bearer {}", granted.access_token));
        let token = token.map_err(|_| ConnectorError::Unexpected)?;
        let lasts = Duration::from_secs(granted.expires_in.into()).saturating_sub(TOKEN_MARGIN);
        *kept = Some((token.clone(), Instant::now() + lasts));
        Ok(token)
    }
}

fn json_of(response: &Response) -> Value {
    serde_json::from_slice(&response.body).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use http::header::RETRY_AFTER;

    use super::*;

    fn pause(status: u16, retry_after: Option<&'static str>, retries: u32, jitter: f64) -> Option<u64> {
        let headers = retry_after.map(|value| (RETRY_AFTER, HeaderValue::from_static(value)));
        let (status, headers) = (status.try_into().unwrap(), headers.into_iter().collect());
        pause_after(&Response { status, headers, body: Vec::new() }, retries, jitter)
            .map(|pause| pause.as_secs())
    }

    #[test]
    fn only_five_statuses_are_retried_three_times_and_retry_after_is_obeyed() {
        let retried: Vec<_> =
            (200..600).filter(|status| pause(*status, Some("1"), 0, 0.0).is_some()).collect();
        assert_eq!(retried, [412, 429, 502, 503, 504]);
        assert_eq!(
            [0, 1, 2, 3].map(|retries| pause(503, None, retries, 0.0)),
            [Some(2), Some(4), Some(8), None]
        );
        assert_eq!(pause(503, None, 2, 1.0), Some(12));
        assert_eq!(
            [Some("17"), Some("3600"), Some("soon")].map(|after| pause(429, after, 0, 0.0)),
            [Some(17), None, Some(2)]
        );
        assert_eq!(pause(429, Some("Fri, 01 Jan 2100 00:00:00 GMT"), 0, 0.0), None);
    }

    #[test]
    fn ids_are_encoded_under_a_base_with_or_without_a_slash() {
        for base in ["https://smba.example/kr/t/", "https://smba.example/kr/t"] {
            let url = under(&base.parse().unwrap(), &["v3", "19:a b@thread;messageid=1/?"]).unwrap();
            assert_eq!(
                url.as_str(),
                "https://smba.example/kr/t/v3/19%3Aa%20b%40thread%3Bmessageid%3D1%2F%3F"
            );
        }
    }
}

//! A user's tokens: getting them, and renewing them.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use headgate_outbound::Request;
use http::header::{ACCEPT, AUTHORIZATION};
use http::{HeaderValue, StatusCode};
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use url::Url;
use url::form_urlencoded::byte_serialize;

use super::discovery::Authority;
use super::{Hub, HubError, failed, table};

/// A token is renewed this long before its end.
const MARGIN: SignedDuration = SignedDuration::from_secs(30);

#[derive(Serialize, Deserialize)]
pub(crate) struct Link {
    /// The tokens go nowhere else.
    server: Url,
    authority: Authority,
    access_token: String,
    refresh_token: Option<String>,
    expires: Option<Timestamp>,
}

#[derive(Deserialize)]
struct Granted {
    access_token: String,
    refresh_token: Option<String>,
    expires_in: Option<u32>,
}

impl Link {
    fn is_usable(&self, refused: Option<&String>) -> bool {
        refused != Some(&self.access_token) && self.expires.is_none_or(|end| Timestamp::now() + MARGIN < end)
    }
}

impl Hub {
    pub(super) async fn access_token(&self, refused: Option<String>) -> Result<String, HubError> {
        let link = self.link().await?;
        if link.is_usable(refused.as_ref()) {
            return Ok(link.access_token);
        }
        // A refresh token works once, so its successor must be saved even if the question is given up.
        tokio::spawn(self.clone().renew(refused)).await.map_err(failed)?
    }

    async fn link(&self) -> Result<Link, HubError> {
        let user = self.user.clone();
        let link = self.store.read(move |db| table::link(db, &user)).await?;
        link.filter(|link| link.server == self.server.url).ok_or(HubError::NeedsConnecting)
    }

    async fn renew(self, refused: Option<String>) -> Result<String, HubError> {
        static ONE_AT_A_TIME: tokio::sync::Mutex<()> = tokio::sync::Mutex::const_new(());
        let _turn = ONE_AT_A_TIME.lock().await;
        let (old, user) = (self.link().await?, self.user.clone());
        if old.is_usable(refused.as_ref()) {
            return Ok(old.access_token);
        }
        let renewed = match old.refresh_token.as_deref() {
            Some(token) => {
                self.redeem(old.authority, &[("grant_type", "refresh_token"), ("refresh_token", token)])
                    .await?
            }
            None => None,
        };
        let Some(mut new) = renewed else {
            self.store.write(move |db| table::forget(db, Some(&user))).await?;
            return Err(HubError::NeedsConnecting);
        };
        new.refresh_token = new.refresh_token.or(old.refresh_token);
        Ok(self.store.write(move |db| table::renew_link(db, &user, &new).map(|()| new.access_token)).await?)
    }

    /// `None` if the grant is refused, as opposed to the server being in trouble.
    pub(super) async fn redeem(
        &self,
        authority: Authority,
        grant: &[(&str, &str)],
    ) -> Result<Option<Link>, HubError> {
        let (client, endpoint) = (&authority.client, &authority.issuer.token_endpoint);
        let set = self.server.secret.as_ref().map(|name| name.value()).transpose().map_err(failed)?;
        let mut request = Request::post(endpoint.clone(), self.destination(endpoint)?)
            .header(ACCEPT, HeaderValue::from_static("application/json"));
        let mut form = grant.to_vec();
        form.extend([("client_id", client.client_id.as_str()), ("resource", authority.resource.as_str())]);
        match (
            set.as_deref().or(client.client_secret.as_deref()),
            client.token_endpoint_auth_method.as_deref(),
        ) {
            (None, _) | (_, Some("none")) => {}
            (Some(secret), Some("client_secret_post")) => form.push(("client_secret", secret)),
            (Some(secret), _) => {
                let login = [client.client_id.as_str(), secret]
                    .map(|part| byte_serialize(part.as_bytes()).collect::<String>());
                let basic = HeaderValue::try_from(format!("Basic {}", STANDARD.encode(login.join(":"))));
                request = request.header(AUTHORIZATION, basic.map_err(failed)?);
            }
        }
        let answer = request.form(&form).send().await.map_err(failed)?;
        if matches!(answer.status, StatusCode::BAD_REQUEST | StatusCode::UNAUTHORIZED) {
            return Ok(None);
        }
        // The parser's own message could quote a token.
        let granted: Granted = serde_json::from_slice(&answer.body).map_err(|_| {
            failed(format!("its authorization server answered {} and no token", answer.status))
        })?;
        let lasts = granted.expires_in.map(|seconds| SignedDuration::from_secs(seconds.into()));
        Ok(Some(Link {
            server: self.server.url.clone(),
            authority,
            access_token: granted.access_token,
            refresh_token: granted.refresh_token,
            expires: lasts.map(|lasts| Timestamp::now() + lasts),
        }))
    }
}

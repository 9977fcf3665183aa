//! Documents that an issuer publishes, fetched when they are needed and kept for a while.

use std::sync::Arc;
use std::time::Duration;

use headgate_outbound::{Destination, Request};
use headgate_site::TeamsBot;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use tokio::sync::Mutex;
use tokio::time::Instant;
use url::Url;

use super::{Expected, JwtError, KeySet, Unverified, Verified};

const KEYS_FRESH_FOR: Duration = Duration::from_mins(15);
/// While the issuer cannot be reached.
const KEYS_USABLE_FOR: Duration = Duration::from_hours(24);
/// However many made-up key ids arrive, the issuer is asked no more often than this.
const ASK_EVERY: Duration = Duration::from_secs(10);
const FETCH_WITHIN: Duration = Duration::from_secs(8);
/// A key set with a certificate chain for each of hundreds of keys.
const LARGEST_DOCUMENT: usize = 4 << 20;

/// The last good copy of a document.
pub(super) struct Kept<T> {
    copy: parking_lot::Mutex<Option<(Arc<T>, Instant)>>,
    /// Held during a fetch. When the last one ended, and its error.
    asked: Mutex<Option<(Instant, String)>>,
}

impl<T> Default for Kept<T> {
    fn default() -> Self {
        Self { copy: None.into(), asked: None.into() }
    }
}

impl<T> Kept<T> {
    pub async fn get(
        &self,
        fresh_for: Duration,
        usable_for: Duration,
        fetch: impl Future<Output = Result<T, String>>,
    ) -> Result<Arc<T>, String> {
        if let Some(copy) = self.younger_than(fresh_for) {
            return Ok(copy);
        }
        let mut asked = self.asked.lock().await;
        if asked.as_ref().is_none_or(|(at, _)| at.elapsed() >= ASK_EVERY) {
            // Noted first too, so that hanging up does not buy another fetch.
            *asked = Some((Instant::now(), "the last attempt was cut off".to_owned()));
            let fetched =
                fetch.await.map(|document| *self.copy.lock() = Some((Arc::new(document), Instant::now())));
            *asked = Some((Instant::now(), fetched.err().unwrap_or_default()));
        }
        self.younger_than(usable_for).ok_or_else(|| asked.clone().map(|(_, error)| error).unwrap_or_default())
    }

    fn younger_than(&self, age: Duration) -> Option<Arc<T>> {
        self.copy.lock().as_ref().filter(|(_, at)| at.elapsed() < age).map(|(copy, _)| copy.clone())
    }
}

pub(super) async fn fetch<T: DeserializeOwned>(url: &Url, destination: Destination) -> Result<T, String> {
    let response =
        Request::get(url.clone(), destination).within(FETCH_WITHIN).most_bytes(LARGEST_DOCUMENT).send().await;
    let response = response.map_err(|error| error.to_string())?;
    if !response.status.is_success() {
        return Err(format!("it answers {}", response.status));
    }
    serde_json::from_slice(&response.body).map_err(|_| "it is not the JSON that was expected".to_owned())
}

/// Chosen by an administrator or by us, never by a token.
pub struct KeySource {
    /// Of RFC 8414 or OpenID metadata. The first that names the issuer counts.
    pub metadata: Vec<Url>,
    pub issuer: String,
}

#[derive(Deserialize)]
struct Metadata {
    issuer: String,
    jwks_uri: Url,
}

impl KeySource {
    /// The well-known places of RFC 8414 and of OpenID Connect.
    pub fn of_issuer(issuer: &str) -> Self {
        let stem = issuer.trim_end_matches('/');
        let (origin, path) =
            stem.split_at(stem.match_indices('/').nth(2).map_or(stem.len(), |(start, _)| start));
        let places = [
            format!("{origin}/.well-known/oauth-authorization-server{path}"),
            format!("{stem}/.well-known/openid-configuration"),
        ];
        Self {
            metadata: places.iter().filter_map(|place| place.parse().ok()).collect(),
            issuer: issuer.to_owned(),
        }
    }

    pub fn of_teams(bot: &TeamsBot) -> Self {
        Self { metadata: vec![bot.cloud.openid_url.clone()], issuer: bot.cloud.issuer.clone() }
    }

    /// Fetches them afresh, for a check of the settings.
    pub async fn count_keys(&self) -> Result<usize, String> {
        Ok(self.fetch().await?.named(None).count())
    }

    async fn fetch(&self) -> Result<KeySet, String> {
        let mut fault = String::new();
        for url in &self.metadata {
            match fetch::<Metadata>(url, Destination::Registered).await {
                Ok(Metadata { issuer, .. }) if issuer != self.issuer => {
                    return Err(format!("it calls itself {issuer:?}"));
                }
                Ok(Metadata { jwks_uri, .. }) if jwks_uri.origin() == url.origin() => {
                    return fetch(&jwks_uri, Destination::Registered).await;
                }
                Ok(Metadata { jwks_uri, .. }) if jwks_uri.scheme() == "https" => {
                    return fetch(&jwks_uri, Destination::PUBLIC).await;
                }
                Ok(_) => return Err("its jwks_uri is not https".to_owned()),
                Err(error) => fault = error,
            }
        }
        Err(fault)
    }
}

/// One issuer's keys. They follow its rotation: an unknown key id has them fetched again.
pub struct PublishedKeys {
    source: KeySource,
    keys: Kept<KeySet>,
}

impl PublishedKeys {
    pub fn new(source: KeySource) -> Self {
        Self { source, keys: Kept::default() }
    }

    pub async fn verify<C: DeserializeOwned>(
        &self,
        token: &str,
        expected: Expected<'_>,
    ) -> Result<Verified<C>, JwtError> {
        let token = Unverified::parse(token, expected)?;
        let mut keys = self.no_older_than(KEYS_FRESH_FOR).await?;
        if keys.named(token.header.kid.as_deref()).next().is_none() {
            keys = self.no_older_than(Duration::ZERO).await?;
        }
        token.verify(&keys)
    }

    async fn no_older_than(&self, age: Duration) -> Result<Arc<KeySet>, JwtError> {
        self.keys.get(age, KEYS_USABLE_FOR, self.source.fetch()).await.map_err(JwtError::Unreachable)
    }
}

//! Access tokens from the outside issuer that the site names.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use headgate_outbound::Destination;
use headgate_site::OutsideIssuer;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde::Deserialize;

use super::published::{Kept, fetch};
use super::{Expected, JwtError, KeySource, PublishedKeys, Words};
use crate::{OAuthScope, OutsideAccount, Scopes};

pub(super) const LEEWAY: SignedDuration = SignedDuration::from_mins(1);
const REVOCATIONS_FRESH_FOR: Duration = Duration::from_mins(1);
/// After this long without the list, no token is accepted.
const REVOCATIONS_USABLE_FOR: Duration = Duration::from_mins(15);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum IssuerError {
    #[error(transparent)]
    Invalid(JwtError),
    #[error("The token is revoked.")]
    Revoked,
    #[error("The token lacks the scope {}.", OAuthScope::Read)]
    NoScope,
    #[error("{0}")]
    Unreachable(String),
}

#[derive(Deserialize)]
struct Claims {
    sub: String,
    jti: Option<String>,
    sid: Option<String>,
    scope: Option<Words>,
    scp: Option<Words>,
}

#[derive(Deserialize)]
struct Revocations {
    /// Each is a token's `jti`, `sid` or `sub`.
    revoked: HashSet<String>,
}

/// Fetches the list afresh, for a check of the settings.
pub async fn count_revoked(list: &url::Url) -> Result<usize, String> {
    Ok(fetch::<Revocations>(list, Destination::Registered).await?.revoked.len())
}

struct Known {
    settings: OutsideIssuer,
    keys: PublishedKeys,
    revocations: Kept<Revocations>,
}

/// Forgets what it has fetched when the settings change.
#[derive(Default)]
pub struct TrustedIssuer(Mutex<Option<Arc<Known>>>);

impl TrustedIssuer {
    pub async fn check(
        &self,
        settings: &OutsideIssuer,
        audience: &str,
        token: &str,
    ) -> Result<(OutsideAccount, Scopes), IssuerError> {
        let known = self.known(settings);
        let expected = Expected { issuer: &settings.issuer, audience, now: Timestamp::now(), leeway: LEEWAY };
        let verified = known.keys.verify::<Claims>(token, expected).await.map_err(|error| match error {
            JwtError::Unreachable(_) => IssuerError::Unreachable(error.to_string()),
            error => IssuerError::Invalid(error),
        })?;
        let Claims { sub, jti, sid, scope, scp } = verified.claims;
        if let Some(url) = &settings.revocation_list {
            let list = known.revocations.get(
                REVOCATIONS_FRESH_FOR,
                REVOCATIONS_USABLE_FOR,
                fetch(url, Destination::Registered),
            );
            let list = list.await.map_err(|why| {
                IssuerError::Unreachable(format!("The revocation list cannot be read: {why}."))
            })?;
            if [&sub].into_iter().chain(&jti).chain(&sid).any(|id| list.revoked.contains(id)) {
                return Err(IssuerError::Revoked);
            }
        }
        let scopes = scope
            .or(scp)
            .and_then(|words| Scopes::among(&words.as_slice().join(" ")))
            .ok_or(IssuerError::NoScope)?;
        Ok((OutsideAccount { issuer: settings.issuer.clone(), subject: sub }, scopes))
    }

    fn known(&self, settings: &OutsideIssuer) -> Arc<Known> {
        let mut known = self.0.lock();
        known.take_if(|known| known.settings != *settings);
        let new = || {
            let keys = PublishedKeys::new(KeySource::of_issuer(&settings.issuer));
            Arc::new(Known { settings: settings.clone(), keys, revocations: Kept::default() })
        };
        known.get_or_insert_with(new).clone()
    }
}

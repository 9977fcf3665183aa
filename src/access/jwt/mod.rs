//! Checks signed tokens against an issuer's published keys. [`PublishedKeys`] serves any issuer.

mod issuer;
mod keys;
mod published;
mod signing;
#[cfg(any(test, feature = "testing"))]
pub mod testing;
#[cfg(test)]
mod tests;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
pub use issuer::{IssuerError, TrustedIssuer, count_revoked};
use jiff::{SignedDuration, Timestamp};
pub use keys::{Key, KeySet};
pub use published::{KeySource, PublishedKeys};
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
pub use signing::SigningKey;

const LONGEST_TOKEN: usize = 16 << 10;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum JwtError {
    #[error("The token is not a signed JWT with an issuer, an audience and an expiry.")]
    Malformed,
    #[error("The token's signing key is not one that its issuer publishes.")]
    UnknownKey,
    #[error("The token's signature is wrong.")]
    Signature,
    #[error("The token is from another issuer.")]
    Issuer,
    #[error("The token was issued for something other than {0}.")]
    Audience(String),
    #[error("The token has expired, or is not valid yet.")]
    Time,
    #[error("The issuer's keys cannot be read: {0}.")]
    Unreachable(String),
}

#[derive(Clone, Copy)]
pub struct Expected<'a> {
    pub issuer: &'a str,
    pub audience: &'a str,
    pub now: Timestamp,
    /// Two clocks may differ by this much.
    pub leeway: SignedDuration,
}

/// `claims` holds whatever else the caller reads from a token.
pub struct Verified<C> {
    pub claims: C,
    pub key: Key,
}

/// A header's own `jwk`, `jku` and `x5u` are never read.
#[derive(Deserialize)]
struct Header {
    alg: String,
    kid: Option<String>,
    crit: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct Registered {
    iss: String,
    aud: Words,
    exp: f64,
    nbf: Option<f64>,
}

/// A claim that issuers write as one text or as a list.
#[derive(Deserialize)]
#[serde(untagged)]
enum Words {
    One(String),
    Several(Vec<String>),
}

impl Words {
    fn as_slice(&self) -> &[String] {
        match self {
            Self::One(word) => std::slice::from_ref(word),
            Self::Several(words) => words,
        }
    }
}

/// A token that is for us and in date by its own word. Its signature is still to be checked.
struct Unverified<'a> {
    header: Header,
    signed: &'a str,
    payload: &'a str,
    signature: Vec<u8>,
}

impl<'a> Unverified<'a> {
    fn parse(token: &'a str, expected: Expected) -> Result<Self, JwtError> {
        let (signed, signature) =
            token.rsplit_once('.').filter(|_| token.len() <= LONGEST_TOKEN).ok_or(JwtError::Malformed)?;
        let (header, payload) = signed.split_once('.').ok_or(JwtError::Malformed)?;
        let (header, claims): (Header, Registered) = (decode_json(header)?, decode_json(payload)?);
        let (now, leeway) = (expected.now.as_second() as f64, expected.leeway.as_secs_f64());
        if header.crit.is_some() {
            Err(JwtError::Malformed)
        } else if claims.iss != expected.issuer {
            Err(JwtError::Issuer)
        } else if !claims.aud.as_slice().iter().any(|audience| audience == expected.audience) {
            Err(JwtError::Audience(expected.audience.to_owned()))
        } else if now >= claims.exp + leeway || claims.nbf.is_some_and(|start| now < start - leeway) {
            Err(JwtError::Time)
        } else {
            Ok(Self { header, signed, payload, signature: decode(signature).ok_or(JwtError::Malformed)? })
        }
    }

    fn verify<C: DeserializeOwned>(&self, keys: &KeySet) -> Result<Verified<C>, JwtError> {
        let mut named = keys.named(self.header.kid.as_deref()).peekable();
        named.peek().ok_or(JwtError::UnknownKey)?;
        let key = named.find(|key| key.has_signed(&self.header.alg, self.signed.as_bytes(), &self.signature));
        Ok(Verified { key: key.ok_or(JwtError::Signature)?.clone(), claims: decode_json(self.payload)? })
    }
}

fn decode(text: &str) -> Option<Vec<u8>> {
    URL_SAFE_NO_PAD.decode(text.trim_end_matches('=')).ok()
}

fn decode_json<T: DeserializeOwned>(text: &str) -> Result<T, JwtError> {
    decode(text).and_then(|json| serde_json::from_slice(&json).ok()).ok_or(JwtError::Malformed)
}

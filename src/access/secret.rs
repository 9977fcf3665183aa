//! The text of a key, a token or a session.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::rand::{SecureRandom, SystemRandom};
use serde::{Deserialize, Serialize};

/// Lets people and secret scanners tell what they have found.
const PREFIX: &str = "hgk_";

pub type Digest = Vec<u8>;

/// Has no dots, which tells it from a JWT. `Debug` hides it.
#[derive(Clone, Serialize, Deserialize)]
pub struct Secret(String);

impl Secret {
    pub(super) fn random() -> Option<Self> {
        Self::starting_with(PREFIX)
    }

    pub fn starting_with(prefix: &str) -> Option<Self> {
        let mut bytes = [0; 32];
        SystemRandom::new().fill(&mut bytes).ok()?;
        Some(Self(format!("{prefix}{}", URL_SAFE_NO_PAD.encode(bytes))))
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{PREFIX}…")
    }
}

/// A fast hash is enough for 256 random bits. Space around a pasted key does not count.
pub fn digest(secret: &str) -> Digest {
    ring::digest::digest(&ring::digest::SHA256, secret.trim().as_bytes()).as_ref().to_vec()
}

/// A value that only a holder of `secret` can make, and that tells nothing of it.
pub fn derive(secret: &str, purpose: &str) -> String {
    let key = ring::hmac::Key::new(ring::hmac::HMAC_SHA256, secret.as_bytes());
    URL_SAFE_NO_PAD.encode(ring::hmac::sign(&key, purpose.as_bytes()))
}

/// Compares hashes, so that the time taken does not tell how much was right.
pub fn is_same_secret(a: &str, b: &str) -> bool {
    digest(a) == digest(b)
}

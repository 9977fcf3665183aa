//! A key that signs tokens, for whatever plays an issuer's part. It lives in memory alone.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use ring::rand::SystemRandom;
use ring::signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair};
use serde_json::{Value, json};

pub struct SigningKey {
    id: &'static str,
    pair: EcdsaKeyPair,
}

/// `None` always means that the system gave no random bytes.
impl SigningKey {
    pub fn generate(id: &'static str) -> Option<Self> {
        let document = EcdsaKeyPair::generate_pkcs8(&ES256, &SystemRandom::new()).ok()?;
        Some(Self {
            id,
            pair: EcdsaKeyPair::from_pkcs8(&ES256, document.as_ref(), &SystemRandom::new()).ok()?,
        })
    }

    /// As a JWKS has it.
    pub fn public(&self) -> Value {
        let (x, y) = self.pair.public_key().as_ref()[1..].split_at(32);
        json!({ "kty": "EC", "crv": "P-256", "kid": self.id, "x": BASE64.encode(x), "y": BASE64.encode(y) })
    }

    pub fn sign(&self, claims: &Value) -> Option<String> {
        self.sign_with(&json!({ "alg": "ES256", "kid": self.id }), claims)
    }

    pub(super) fn sign_with(&self, header: &Value, claims: &Value) -> Option<String> {
        let signed = [header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
        let signature = self.pair.sign(&SystemRandom::new(), signed.as_bytes()).ok()?;
        Some(format!("{signed}.{}", BASE64.encode(signature)))
    }
}

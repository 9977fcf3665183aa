//! An issuer's signing key, for tests.

#![allow(clippy::unwrap_used, reason = "only tests call this")]

use serde_json::{Value, json};

use super::SigningKey;

pub struct Signer(SigningKey);

impl Signer {
    pub fn new(id: &'static str) -> Self {
        Self(SigningKey::generate(id).unwrap())
    }

    pub fn key_set(&self) -> Value {
        json!({ "keys": [{ "kty": "of a later day" }, self.0.public()] })
    }

    pub fn sign(&self, claims: &Value) -> String {
        self.0.sign(claims).unwrap()
    }

    pub fn sign_with(&self, header: &Value, claims: &Value) -> String {
        self.0.sign_with(header, claims).unwrap()
    }
}

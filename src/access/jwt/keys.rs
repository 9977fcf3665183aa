//! Public keys, as a JWKS has them. There are no shared-secret algorithms, and no "none".

use ring::signature::{self, RsaPublicKeyComponents, UnparsedPublicKey, VerificationAlgorithm};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::decode;

/// A key of a kind that we do not know signs nothing, and does not spoil the others.
#[derive(Debug, Deserialize)]
pub struct KeySet {
    keys: Vec<Key>,
}

/// With every member, since some issuers add their own.
#[derive(Clone, Debug, Deserialize)]
pub struct Key(pub Map<String, Value>);

impl KeySet {
    pub(super) fn named(&self, id: Option<&str>) -> impl Iterator<Item = &Key> {
        self.keys.iter().filter(move |key| id.is_none() || key.text("kid") == id)
    }
}

impl Key {
    fn text(&self, member: &str) -> Option<&str> {
        self.0.get(member)?.as_str()
    }

    fn bytes(&self, member: &str) -> Option<Vec<u8>> {
        decode(self.text(member)?)
    }

    pub(super) fn has_signed(&self, algorithm: &str, message: &[u8], signed: &[u8]) -> bool {
        let rsa = |parameters| {
            // Some issuers keep the sign byte of a DER integer.
            let number = |member| {
                Some(self.bytes(member)?.into_iter().skip_while(|byte| *byte == 0).collect::<Vec<_>>())
            };
            RsaPublicKeyComponents { n: number("n")?, e: number("e")? }
                .verify(parameters, message, signed)
                .ok()
        };
        let raw = |algorithm: &'static dyn VerificationAlgorithm, key: Option<Vec<u8>>| {
            UnparsedPublicKey::new(algorithm, key?).verify(message, signed).ok()
        };
        let point = || Some([vec![4], self.bytes("x")?, self.bytes("y")?].concat());
        let is_meant = self.text("use").is_none_or(|purpose| purpose == "sig")
            && self.text("alg").is_none_or(|own| own == algorithm);
        let verified = match (algorithm, self.text("kty"), self.text("crv")) {
            _ if !is_meant => None,
            ("RS256", Some("RSA"), _) => rsa(&signature::RSA_PKCS1_2048_8192_SHA256),
            ("RS384", Some("RSA"), _) => rsa(&signature::RSA_PKCS1_2048_8192_SHA384),
            ("RS512", Some("RSA"), _) => rsa(&signature::RSA_PKCS1_2048_8192_SHA512),
            ("PS256", Some("RSA"), _) => rsa(&signature::RSA_PSS_2048_8192_SHA256),
            ("ES256", Some("EC"), Some("P-256")) => raw(&signature::ECDSA_P256_SHA256_FIXED, point()),
            ("ES384", Some("EC"), Some("P-384")) => raw(&signature::ECDSA_P384_SHA384_FIXED, point()),
            ("EdDSA" | "Ed25519", Some("OKP"), Some("Ed25519")) => raw(&signature::ED25519, self.bytes("x")),
            _ => None,
        };
        verified.is_some()
    }
}

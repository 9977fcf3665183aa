//! A server's certificate, and how a client recognises it by its fingerprint.

use std::fmt;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use anyhow::Context;
pub use headgate_outbound::tls_provider as provider;
use headgate_store::Folder;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{self, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::{ClientConfig, DigitallySignedStruct, ServerConfig, SignatureScheme};
use serde::{Deserialize, Serialize};
use tokio_rustls::TlsAcceptor;

const OWN_CERTIFICATE: &str = "tls-cert.pem";
const OWN_KEY: &str = "tls-key.pem";
/// Key and certificate in one file, so that a power cut cannot part them.
const GENERATED: &str = "tls-generated.pem";

/// The SHA-256 of a certificate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Fingerprint(#[serde(with = "hex")] [u8; 32]);

#[derive(Debug, thiserror::Error)]
#[error("a SHA-256 fingerprint is 64 hexadecimal digits, with or without colons")]
pub struct NotAFingerprint;

impl Fingerprint {
    pub fn of(certificate: &CertificateDer) -> Self {
        let mut bytes = [0; 32];
        bytes.copy_from_slice(ring::digest::digest(&ring::digest::SHA256, certificate).as_ref());
        Self(bytes)
    }

    /// Trusts this one certificate, whatever its names, dates and issuer.
    pub fn pin(self) -> Result<ClientConfig, rustls::Error> {
        let provider = provider();
        let pinned = Pinned { fingerprint: self, algorithms: provider.signature_verification_algorithms };
        let builder =
            ClientConfig::builder_with_provider(provider.into()).with_safe_default_protocol_versions()?;
        Ok(builder.dangerous().with_custom_certificate_verifier(Arc::new(pinned)).with_no_client_auth())
    }

    /// Of the certificate that a daemon on this folder serves. It makes none.
    pub fn in_folder(folder: &Folder) -> anyhow::Result<Self> {
        let own = folder.path().join(OWN_CERTIFICATE);
        let path = if own.exists() { own } else { folder.path().join(GENERATED) };
        let certificate = CertificateDer::from_pem_file(&path);
        Ok(Self::of(
            &certificate.with_context(|| format!("cannot read a certificate from {}", path.display()))?,
        ))
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&hex::encode(self.0))
    }
}

impl FromStr for Fingerprint {
    type Err = NotAFingerprint;

    fn from_str(text: &str) -> Result<Self, NotAFingerprint> {
        hex::FromHex::from_hex(text.trim().replace(':', "")).map(Self).map_err(|_| NotAFingerprint)
    }
}

pub struct Certificate {
    pub acceptor: TlsAcceptor,
    pub fingerprint: Fingerprint,
}

impl Certificate {
    /// The user's own if either of its files is there; otherwise one for `names`, made the first time.
    pub fn load(folder: &Folder, names: Vec<String>) -> anyhow::Result<Self> {
        let [certificate, key, generated] =
            [OWN_CERTIFICATE, OWN_KEY, GENERATED].map(|name| folder.path().join(name));
        // A link that leads nowhere counts, so that it is reported.
        if certificate.symlink_metadata().is_ok() || key.symlink_metadata().is_ok() {
            return Self::read(&certificate, &key);
        }
        Self::generated(folder, &generated, names)
    }

    /// The self-signed one at `path`, made the first time.
    pub fn generated(folder: &Folder, path: &Path, names: Vec<String>) -> anyhow::Result<Self> {
        if !path.try_exists()? {
            folder.write_durably(path, generate(names)?.as_bytes())?;
        }
        Self::read(path, path)
    }

    pub fn read(certificate: &Path, key: &Path) -> anyhow::Result<Self> {
        let no_certificate = || format!("cannot read a certificate from {}", certificate.display());
        let chain: Vec<_> = CertificateDer::pem_file_iter(certificate)
            .and_then(Iterator::collect)
            .with_context(no_certificate)?;
        let fingerprint = Fingerprint::of(chain.first().with_context(no_certificate)?);
        let secret = PrivateKeyDer::from_pem_file(key)
            .with_context(|| format!("cannot read a private key from {}", key.display()))?;
        let config = ServerConfig::builder_with_provider(provider().into())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(chain, secret)
            .with_context(|| format!("cannot use {} with {}", key.display(), certificate.display()))?;
        Ok(Self { acceptor: Arc::new(config).into(), fingerprint })
    }
}

/// Its dates are rcgen's, 1975 to 4096, so it does not depend on the clock and never needs renewing.
fn generate(names: Vec<String>) -> Result<String, rcgen::Error> {
    let mut parameters = rcgen::CertificateParams::new(names)?;
    parameters.distinguished_name.push(rcgen::DnType::CommonName, "Headgate");
    let key = rcgen::KeyPair::generate()?;
    Ok(parameters.self_signed(&key)?.pem() + &key.serialize_pem())
}

#[derive(Debug)]
struct Pinned {
    fingerprint: Fingerprint,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Pinned {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer,
        _: &[CertificateDer],
        _: &ServerName,
        _: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let found = Fingerprint::of(certificate);
        if found != self.fingerprint {
            let message = format!("the certificate is not the pinned one: its fingerprint is {found}");
            return Err(rustls::Error::General(message));
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

//! A site's ticket and the source of its certificate. They have a file of their own, so that no site
//! file, export or backup holds the token.

use std::fs::File;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use headgate_net::tls::Certificate;
use headgate_store::Folder;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::server::ParsedCertificate;
use serde::{Deserialize, Serialize};
use url::Url;

use crate::{Ticket, files};

const FILE: &str = "relay.json";

#[derive(Serialize, Deserialize)]
pub struct Enrolment {
    pub ticket: Ticket,
    pub certificate: CertificateSource,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CertificateSource {
    /// `contact` is an e-mail address.
    Acme { directory: Url, contact: Option<String> },
    /// PEM files, read again when they change.
    Own { certificate: PathBuf, key: PathBuf },
}

impl CertificateSource {
    pub const LETS_ENCRYPT: &str = rustls_acme::acme::LETS_ENCRYPT_PRODUCTION_DIRECTORY;
}

impl Enrolment {
    pub(super) fn path(folder: &Folder) -> PathBuf {
        folder.path().join(FILE)
    }

    pub fn load(folder: &Folder) -> Result<Option<Self>> {
        files::load(&Self::path(folder))
    }

    /// A running site takes it up within a second.
    pub fn save(&self, folder: &Folder) -> Result<()> {
        match &self.certificate {
            CertificateSource::Acme { directory, .. } => {
                ensure!(directory.scheme() == "https", "an ACME directory is an https address");
            }
            CertificateSource::Own { certificate, key } => {
                Certificate::read(certificate, key)?;
                let (leaf, name) = (CertificateDer::from_pem_file(certificate)?, &self.ticket.name);
                rustls::client::verify_server_name(&ParsedCertificate::try_from(&leaf)?, &name.for_tls()?)
                    .with_context(|| format!("{} is not a certificate for {name}", certificate.display()))?;
            }
        }
        files::save(folder, FILE, self)
    }

    /// The ACME account and certificate stay, for the day that the site joins again.
    pub fn remove(folder: &Folder) -> Result<()> {
        let path = Self::path(folder);
        ensure!(path.try_exists()?, "this site has not joined a relay");
        std::fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        Ok(File::open(folder.path())?.sync_all()?)
    }
}

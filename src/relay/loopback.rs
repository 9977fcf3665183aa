//! A relay inside this process, for trying things out with no DNS and no certificate authority.

use std::net::Ipv4Addr;

use anyhow::Result;
use headgate_net::tls::Certificate;
use headgate_store::Folder;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use tokio::task::JoinSet;

use super::Ticket;
use super::hub::{self, Relay};
use super::site::{CertificateSource, Enrolment};

/// Runs until it is dropped.
pub struct Loopback {
    pub ticket: Ticket,
    /// The site's, self-signed for `localhost`. A client must be told to trust it.
    pub certificate: CertificateDer<'static>,
    _running: JoinSet<()>,
    /// The relay's data.
    pub folder: tempfile::TempDir,
}

impl Loopback {
    /// Enrols the site in `site` as `localhost`, in place of any enrolment that it has. The site then
    /// links by itself, and answers at [`Ticket::url`].
    pub async fn start(site: &Folder) -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix("headgate-relay-").tempdir()?;
        let folder = Folder::new(scratch.path());
        let relay = Relay::open(&folder, (Ipv4Addr::LOCALHOST, 0).into(), Relay::AWAY_AFTER)?;
        let ticket =
            hub::add(&folder, "localhost".parse()?, Some(relay.address()?.to_string().parse()?), None)?;
        let path = folder.path().join("site.pem");
        Certificate::generated(&folder, &path, vec![ticket.name.to_string()])?;
        let certificate = CertificateDer::from_pem_file(&path)?;
        let own = CertificateSource::Own { certificate: path.clone(), key: path };
        Enrolment { ticket: ticket.clone(), certificate: own }.save(site)?;
        let mut running = JoinSet::new();
        running.spawn(relay.run());
        Ok(Self { ticket, certificate, _running: running, folder: scratch })
    }
}

//! The site's end: keeps a link to the relay, holds the certificate, and ends each visitor's TLS.

mod acme;
mod check;
mod dial;
mod enrolment;

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
pub use check::{Finding, Link, check};
pub use dial::{Refused, hold, verify};
pub use enrolment::{CertificateSource, Enrolment};
use headgate_net::tls::{Certificate, provider};
use headgate_store::Folder;
use parking_lot::RwLock;
use rustls::{ClientConfig, RootCertStore};
use rustls_acme::acme::ACME_TLS_ALPN_NAME;
use tokio::io::AsyncWriteExt;
use tokio::sync::watch;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::server::TlsStream;

use super::Ticket;
use super::files::{Stamp, off_thread};
use super::link::Stream;

const HANDSHAKE_WITHIN: Duration = Duration::from_secs(10);

/// One connection from outside, decrypted.
pub struct Visit {
    /// On the relay's word, and never a loopback address.
    pub peer: IpAddr,
    /// Has the name and the address that the visitor called.
    pub ticket: Arc<Ticket>,
    pub stream: TlsStream<Stream>,
}

/// The site's address on its relay, while it is enrolled on one.
#[derive(Clone, Default)]
pub struct RelayUrl(Arc<RwLock<Option<String>>>);

impl RelayUrl {
    pub fn load(folder: &Folder) -> Self {
        let url = Self::default();
        url.set(Enrolment::load(folder).ok().flatten().as_ref());
        url
    }

    pub fn get(&self) -> Option<String> {
        self.0.read().clone()
    }

    fn set(&self, enrolment: Option<&Enrolment>) {
        *self.0.write() = enrolment.map(|enrolment| enrolment.ticket.url());
    }
}

/// Follows the folder's enrolment as it comes, changes and goes, and runs `serve` for each visit.
/// Never ends. Dropping it closes the link and every visit.
pub async fn attend<Serve, Serving>(folder: Folder, url: RelayUrl, serve: Serve)
where
    Serve: Fn(Visit) -> Serving + Clone + Send + Sync + 'static,
    Serving: Future<Output: Send> + Send + 'static,
{
    let path = [Enrolment::path(&folder)];
    loop {
        let (stamp, source) = (Stamp::of(&path).await, folder.clone());
        let enrolment = off_thread(move || Enrolment::load(&source)).await.unwrap_or_else(|error| {
            tracing::error!("No relay is used: {error:#}");
            None
        });
        url.set(enrolment.as_ref());
        let work = async {
            match enrolment {
                Some(enrolment) => Box::pin(run(&folder, enrolment, serve.clone())).await,
                None => std::future::pending().await,
            }
        };
        tokio::select! {
            () = work => {}
            () = stamp.outdated(&path) => {}
        }
    }
}

async fn run<Serve, Serving>(folder: &Folder, enrolment: Enrolment, serve: Serve)
where
    Serve: Fn(Visit) -> Serving + Clone + Send + Sync + 'static,
    Serving: Future<Output: Send> + Send + 'static,
{
    let ticket = Arc::new(enrolment.ticket);
    let ((linked, is_linked), (acceptor, current)) = (watch::channel(false), watch::channel(None));
    let certificate = async {
        match enrolment.certificate {
            CertificateSource::Own { certificate, key } => follow_own([certificate, key], &acceptor).await,
            CertificateSource::Acme { directory, contact } => {
                acme::keep(folder, &ticket.name, &directory, contact, is_linked, &acceptor).await;
            }
        }
    };
    let visitors = hold(&ticket, &linked, |peer: IpAddr, stream| {
        let (ticket, serve, mut current) = (ticket.clone(), serve.clone(), current.clone());
        async move {
            let handshake = async {
                let tls: Option<TlsAcceptor> = current.wait_for(Option::is_some).await?.clone();
                anyhow::Ok(tls.context("no certificate")?.accept(stream).await?)
            };
            let mut stream = timeout(HANDSHAKE_WITHIN, handshake).await??;
            if stream.get_ref().1.alpn_protocol() == Some(ACME_TLS_ALPN_NAME) {
                return Ok(stream.shutdown().await?);
            }
            let peer = if peer.is_loopback() { Ipv4Addr::UNSPECIFIED.into() } else { peer };
            serve(Visit { peer, ticket, stream }).await;
            anyhow::Ok(())
        }
    });
    tokio::join!(certificate, visitors);
}

/// A pair that cannot be used, such as one that is half renewed, leaves the last good one in service.
async fn follow_own(paths: [PathBuf; 2], acceptor: &watch::Sender<Option<TlsAcceptor>>) {
    loop {
        let (stamp, [certificate, key]) = (Stamp::of(&paths).await, paths.clone());
        match off_thread(move || Certificate::read(&certificate, &key)).await {
            Ok(certificate) => drop(acceptor.send_replace(Some(certificate.acceptor))),
            Err(error) => tracing::error!("The certificate for the relay was not loaded: {error:#}"),
        }
        stamp.outdated(&paths).await;
    }
}

/// Trusts the machine's authorities, which it reads from disk.
async fn trusting_the_machine() -> Result<Arc<ClientConfig>> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(off_thread(|| Ok(rustls_native_certs::load_native_certs().certs)).await?);
    let builder =
        ClientConfig::builder_with_provider(provider().into()).with_safe_default_protocol_versions()?;
    Ok(Arc::new(builder.with_root_certificates(roots).with_no_client_auth()))
}

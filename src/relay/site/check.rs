//! Checks the chain from a visitor to the site, and says how to mend each link.

use std::net::SocketAddr;

use anyhow::{Context, Result, ensure};
use headgate_store::Folder;
use jiff::Timestamp;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde::Serialize;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use super::acme::Saved;
use super::dial::{self, ANSWER_WITHIN, Refused};
use super::{CertificateSource, Enrolment};
use crate::Ticket;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    Dns,
    Tunnel,
    Certificate,
}

impl Link {
    pub fn label(self) -> &'static str {
        match self {
            Self::Dns => "DNS",
            Self::Tunnel => "Tunnel",
            Self::Certificate => "Certificate",
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub link: Link,
    pub found: String,
    /// `None` if the link is sound.
    pub mend: Option<String>,
}

impl Finding {
    fn of(link: Link, outcome: Result<String>, mend: impl Into<String>) -> Self {
        match outcome {
            Ok(found) => Self { link, found, mend: None },
            Err(error) => Self { link, found: format!("{error:#}"), mend: Some(mend.into()) },
        }
    }
}

/// Empty for a site that has joined no relay. It runs beside the daemon, and does not disturb its link.
pub async fn check(folder: &Folder) -> Result<Vec<Finding>> {
    let Some(enrolment) = Enrolment::load(folder)? else { return Ok(Vec::new()) };
    let ticket = &enrolment.ticket;
    let (dns, tunnel) = tokio::join!(dns(ticket), tunnel(ticket));
    let mend = format!("Give {} an A record with the relay's address, or a CNAME to its name.", ticket.name);
    let certificate = certificate(folder, &enrolment, tunnel.mend.is_none()).await?;
    Ok(vec![Finding::of(Link::Dns, dns, mend), tunnel, certificate])
}

async fn dns(Ticket { name, relay, .. }: &Ticket) -> Result<String> {
    let ours = dial::resolve(&format!("{name}:443")).await.with_context(|| format!("{name} is not found"))?;
    let relays = dial::resolve(&relay.to_string()).await.with_context(|| format!("{relay} is not found"))?;
    let listed = ours.iter().map(|address| address.ip().to_string()).collect::<Vec<_>>().join(", ");
    let is_relay = |address: &SocketAddr| relays.iter().any(|relay| relay.ip() == address.ip());
    ensure!(ours.iter().any(is_relay), "{name} leads to {listed}, and not to the relay at {relay}");
    Ok(format!("{name} leads to {listed}"))
}

async fn tunnel(ticket: &Ticket) -> Finding {
    let relay = &ticket.relay;
    let (found, mend) = match dial::verify(ticket).await {
        Ok(true) => (format!("linked to the relay at {relay}"), None),
        Ok(false) => (
            format!("the relay at {relay} takes the ticket, but this site is not linked"),
            Some("Start Headgate. If it is running, its log says why it cannot link."),
        ),
        Err(error) if error.is::<Refused>() => (
            error.to_string(),
            Some(
                "Get a new ticket from `headgate relay add` on the relay, and give it to `headgate relay join`.",
            ),
        ),
        Err(error) => (
            format!("the relay at {relay} cannot be used: {error:#}"),
            Some(
                "See that `headgate relay` runs there and that firewalls let its port through. \
                 A relay that was set up anew has another certificate, and needs a new ticket.",
            ),
        ),
    };
    Finding { link: Link::Tunnel, found, mend: mend.map(str::to_owned) }
}

async fn certificate(folder: &Folder, enrolment: &Enrolment, is_linked: bool) -> Result<Finding> {
    let ticket = &enrolment.ticket;
    let (held, note, mend) = match &enrolment.certificate {
        CertificateSource::Own { certificate, .. } => (
            CertificateDer::from_pem_file(certificate)
                .with_context(|| format!("cannot read {}", certificate.display())),
            None,
            format!(
                "Put a current certificate for {}, with its chain, in {}. Headgate's user must be able to read it and its key.",
                ticket.name,
                certificate.display()
            ),
        ),
        CertificateSource::Acme { directory, .. } => {
            let saved = Saved::load(folder, &ticket.name, directory)?;
            let held = saved.pem.and_then(|pem| CertificateDer::from_pem_slice(pem.as_bytes()).ok());
            let failure = saved.last_error.map(|error| format!(" The last order failed: {error}"));
            (
                held.context("none has been issued yet"),
                saved.account_url.map(|url| format!("; ACME account {url}")),
                format!(
                    "Mend DNS and the tunnel first. The relay must answer on port 443, a CAA record must allow this \
                     authority and account, and the clock must be right. Headgate then orders one by itself.{}",
                    failure.unwrap_or_default()
                ),
            )
        }
    };
    let judge = async {
        let held = held?;
        let until = good_until(&held)?;
        if !is_linked {
            return Ok(format!("good until {until}; not tried, since there is no tunnel"));
        }
        let shown = timeout(ANSWER_WITHIN, shown_to_visitors(ticket)).await;
        let shown = shown
            .context("the site does not answer through the relay")?
            .context("a visitor cannot connect")?;
        ensure!(
            shown == held,
            "visitors are shown a certificate that is not this site's; if that lasts, distrust the relay"
        );
        Ok(format!("trusted, and good until {until}{}", note.unwrap_or_default()))
    };
    Ok(Finding::of(Link::Certificate, judge.await, mend))
}

/// Renewal is due with a third of its life left, so with a sixth left something is wrong.
fn good_until(certificate: &CertificateDer) -> Result<Timestamp> {
    let (_, parsed) = x509_parser::parse_x509_certificate(certificate)?;
    let (from, to) = (parsed.validity().not_before.timestamp(), parsed.validity().not_after.timestamp());
    let (until, left) = (Timestamp::from_second(to)?, to - Timestamp::now().as_second());
    ensure!(left > 0, "it ran out at {until}");
    ensure!(left > (to - from) / 6, "it runs out at {until}, and has not been renewed");
    Ok(until)
}

async fn shown_to_visitors(ticket: &Ticket) -> Result<CertificateDer<'static>> {
    let connector = TlsConnector::from(super::trusting_the_machine().await?);
    let stream =
        connector.connect(ticket.name.for_tls()?, dial::connect(&ticket.relay.to_string()).await?).await?;
    stream.get_ref().1.peer_certificates().and_then(<[_]>::first).cloned().context("no certificate")
}

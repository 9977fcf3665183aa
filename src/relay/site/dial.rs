//! Dials the relay, and dials again whenever the link is lost.

use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use headgate_net::Seats;
use tokio::io::AsyncWriteExt;
use tokio::net::{TcpStream, lookup_host};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until, timeout};
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

use crate::Ticket;
use crate::handshake::{Greeting, PROTOCOL, Purpose, Verdict};
use crate::link::{self, Stream};

/// Past the kernel's second retry, after which it would wait too long for a relay that has come back.
const CONNECT_WITHIN: Duration = Duration::from_millis(3500);
pub(super) const ANSWER_WITHIN: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// So that the link is back within 5 s of the relay.
const LONGEST_PAUSE: Duration = Duration::from_secs(3);
const PAUSE_WHEN_REFUSED: Duration = Duration::from_secs(60);
/// A link that lasted this long was no failure.
const STEADY_AFTER: Duration = Duration::from_secs(10);
/// A relay admits fewer. These bind one that does not.
const MOST_VISITORS: usize = 256;
const MOST_VISITORS_EACH: usize = 64;

#[derive(Debug, thiserror::Error)]
#[error("the relay does not know this ticket; it may have been revoked")]
pub struct Refused;

/// Keeps a link up for ever, and runs `visit` with each visitor's address and undecrypted bytes.
pub async fn hold<Visiting: Future<Output: Send> + Send + 'static>(
    ticket: &Ticket,
    linked: &watch::Sender<bool>,
    visit: impl Fn(IpAddr, Stream) -> Visiting,
) {
    let (mut pause, mut last_complaint) = (FIRST_PAUSE, String::new());
    loop {
        let mut began = Instant::now();
        let error = match Box::pin(greet(ticket, Purpose::Link)).await {
            Ok((stream, _)) => {
                tracing::info!("Linked to the relay, as {}", ticket.url());
                last_complaint.clear();
                linked.send_replace(true);
                let lost = receive(stream, &visit).await;
                linked.send_replace(false);
                if began.elapsed() > STEADY_AFTER {
                    pause = FIRST_PAUSE;
                }
                began = Instant::now();
                lost.into()
            }
            Err(error) => error,
        };
        let complaint = format!("{error:#}");
        if complaint != last_complaint {
            tracing::warn!("No link to the relay at {}: {complaint}", ticket.relay);
            last_complaint = complaint;
        }
        let longest = if error.is::<Refused>() { PAUSE_WHEN_REFUSED } else { pause };
        // Jitter, so that a relay's sites do not all come back in the same instant.
        sleep_until(began + longest.mul_f32(0.25 + 0.75 * fastrand::f32())).await;
        pause = LONGEST_PAUSE.min(2 * pause);
    }
}

async fn receive<Visiting: Future<Output: Send> + Send + 'static>(
    stream: TlsStream<TcpStream>,
    visit: &impl Fn(IpAddr, Stream) -> Visiting,
) -> link::Lost {
    let (arrived, mut arrivals) = tokio::sync::mpsc::channel(MOST_VISITORS);
    let welcome = async {
        let (seats, mut visits) = (Seats::new(MOST_VISITORS, MOST_VISITORS_EACH), JoinSet::new());
        while let Some(mut stream) = arrivals.recv().await {
            while visits.try_join_next().is_some() {}
            // The address comes in the frame that opens the stream, so this does not wait.
            let Ok(Ok(peer)) = timeout(ANSWER_WITHIN, link::read_peer(&mut stream)).await else { continue };
            let Some(seat) = seats.take(Some(peer)) else { continue };
            visits.spawn(seat.during(visit(peer, stream)));
        }
    };
    tokio::select! {
        lost = link::at_site(stream, |stream| drop(arrived.try_send(stream))) => lost,
        () = welcome => link::Lost::Closed,
    }
}

/// Asks the relay about a ticket without linking. True if a link is up already.
pub async fn verify(ticket: &Ticket) -> Result<bool> {
    Ok(greet(ticket, Purpose::Probe).await?.1 == Verdict::Linked)
}

/// The token is sent only to the holder of the pinned certificate.
async fn greet(ticket: &Ticket, purpose: Purpose) -> Result<(TlsStream<TcpStream>, Verdict)> {
    let stream = connect(&ticket.relay.to_string()).await?;
    let mut config = ticket.fingerprint.pin()?;
    config.alpn_protocols = vec![PROTOCOL.to_vec()];
    let greet = async {
        let mut tls = TlsConnector::from(Arc::new(config)).connect(ticket.name.for_tls()?, stream).await?;
        let greeting = Greeting { purpose, token: ticket.token.clone(), name: ticket.name.clone() };
        tls.write_all(&greeting.to_bytes()).await?;
        tls.flush().await?;
        match Verdict::read(&mut tls).await? {
            Verdict::Refused => Err(Refused.into()),
            verdict => Ok((tls, verdict)),
        }
    };
    timeout(ANSWER_WITHIN, greet).await.context("the relay did not answer")?
}

pub(super) async fn resolve(address: &str) -> Result<Vec<SocketAddr>> {
    Ok(timeout(ANSWER_WITHIN, lookup_host(address)).await.context("DNS did not answer")??.collect())
}

pub(super) async fn connect(address: &str) -> Result<TcpStream> {
    let mut failure = anyhow!("the name has no address");
    for address in resolve(address).await? {
        match timeout(CONNECT_WITHIN, TcpStream::connect(address)).await {
            Ok(Ok(stream)) => return Ok(stream.set_nodelay(true).map(|()| stream)?),
            Ok(Err(error)) => failure = error.into(),
            Err(_) => failure = anyhow!("{address} does not answer"),
        }
    }
    Err(failure)
}

//! One link: yamux over a byte stream, and the pulse that shows it to be alive.
//!
//! The site opens one stream, on which both ends beat. The relay opens one for each visitor, and
//! begins it with the visitor's address as 16 bytes.

use std::future::poll_fn;
use std::io;
use std::net::{IpAddr, Ipv6Addr};
use std::task::{Poll, ready};
use std::time::Duration;

use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{sleep, timeout};
use tokio_util::compat::{Compat, FuturesAsyncReadCompatExt, TokioAsyncReadCompatExt};
use yamux::{Config, Connection, ConnectionError, Mode};

/// Also keeps a NAT's mapping open.
const BEAT_EVERY: Duration = Duration::from_secs(8);
const DEAD_AFTER: Duration = Duration::from_secs(25);
/// Well above the visitors that either end admits, since yamux ends a link that passes it.
const MOST_STREAMS: usize = 512;

pub type Stream = Compat<yamux::Stream>;
/// Asks a link for a new stream.
pub type Order = oneshot::Sender<Stream>;

#[derive(Debug, thiserror::Error)]
pub enum Lost {
    #[error("nothing was heard for {} s", DEAD_AFTER.as_secs())]
    Silent,
    #[error("it was closed")]
    Closed,
    #[error("{0}")]
    Broken(#[from] ConnectionError),
}

fn connection<T: AsyncRead + AsyncWrite + Unpin>(io: T, mode: Mode) -> Connection<Compat<T>> {
    let mut config = Config::default();
    // No window grows, so a visitor who reads slowly ties up 256 KiB at most.
    config.set_max_num_streams(MOST_STREAMS);
    config.set_max_connection_receive_window(Some(MOST_STREAMS * yamux::DEFAULT_CREDIT as usize));
    Connection::new(io.compat(), config, mode)
}

/// The site's end. Hands over each stream that the relay opens.
pub async fn at_site(io: impl AsyncRead + AsyncWrite + Unpin, mut arrived: impl FnMut(Stream)) -> Lost {
    let mut connection = connection(io, Mode::Client);
    let beats = match poll_fn(|cx| connection.poll_new_outbound(cx)).await {
        Ok(stream) => stream.compat(),
        Err(error) => return error.into(),
    };
    let drive = async {
        loop {
            match poll_fn(|cx| connection.poll_next_inbound(cx)).await {
                Some(Ok(stream)) => arrived(stream.compat()),
                Some(Err(error)) => return error.into(),
                None => return Lost::Closed,
            }
        }
    };
    tokio::select! {
        lost = drive => lost,
        lost = pulse(beats) => lost,
    }
}

/// The relay's end. It closes the link when the sender of `orders` is dropped.
pub async fn at_relay(io: impl AsyncRead + AsyncWrite + Unpin, mut orders: mpsc::Receiver<Order>) -> Lost {
    let mut connection = connection(io, Mode::Server);
    let (found, beats) = oneshot::channel();
    let (mut found, mut waiting) = (Some(found), None::<Order>);
    let drive = poll_fn(|cx| {
        loop {
            while let Poll::Ready(inbound) = connection.poll_next_inbound(cx) {
                match (inbound, found.take()) {
                    (Some(Ok(stream)), Some(found)) => drop(found.send(stream.compat())),
                    (Some(Err(error)), _) => return Poll::Ready(error.into()),
                    // A site has no use for a second stream.
                    _ => return Poll::Ready(Lost::Closed),
                }
            }
            if waiting.is_none() {
                let Some(order) = ready!(orders.poll_recv(cx)) else { return Poll::Ready(Lost::Closed) };
                waiting = Some(order);
            }
            match (ready!(connection.poll_new_outbound(cx)), waiting.take()) {
                (Ok(stream), Some(order)) => drop(order.send(stream.compat())),
                (Ok(_), None) => {}
                (Err(error), _) => return Poll::Ready(error.into()),
            }
        }
    });
    let alive = async {
        match timeout(DEAD_AFTER, beats).await {
            Ok(Ok(beats)) => pulse(beats).await,
            _ => Lost::Silent,
        }
    };
    tokio::select! {
        biased;
        lost = drive => lost,
        lost = alive => lost,
    }
}

async fn pulse(stream: Stream) -> Lost {
    let (mut theirs, mut ours) = tokio::io::split(stream);
    let beat = async {
        while ours.write_u8(0).await.is_ok() {
            sleep(BEAT_EVERY).await;
        }
    };
    let listen = async {
        loop {
            match timeout(DEAD_AFTER, theirs.read_u8()).await {
                Ok(Ok(_)) => {}
                Ok(Err(_)) => return Lost::Closed,
                Err(_) => return Lost::Silent,
            }
        }
    };
    tokio::select! {
        () = beat => Lost::Closed,
        lost = listen => lost,
    }
}

pub fn peer_bytes(peer: IpAddr) -> [u8; 16] {
    match peer {
        IpAddr::V4(address) => address.to_ipv6_mapped().octets(),
        IpAddr::V6(address) => address.octets(),
    }
}

pub async fn read_peer(stream: &mut Stream) -> io::Result<IpAddr> {
    Ok(Ipv6Addr::from_bits(stream.read_u128().await?).to_canonical())
}

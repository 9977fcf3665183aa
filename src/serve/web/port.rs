//! The TCP port and its connections.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use anyhow::Context;
use axum::Router;
use headgate_net::Seats;
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::{Service, service_fn};
use hyper_util::rt::{TokioIo, TokioTimer};
use hyper_util::service::TowerToHyperService;
use socket2::SockRef;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::{Address, Peer, Refusal};
use crate::accept::accept_seated;

/// With both sockets' connections, this leaves room for the devices and the database in the usual 1,024 files.
pub const MOST_CONNECTIONS: usize = 512;
pub const MOST_CONNECTIONS_EACH: usize = 64;
/// Also ends a connection that is idle between requests.
pub const HEADERS_WITHIN: Duration = Duration::from_secs(30);
const HANDSHAKE_WITHIN: Duration = Duration::from_secs(10);
/// Ends a connection whose peer has stopped taking its answers.
const DELIVER_WITHIN: Duration = Duration::from_secs(60);
const LARGEST_HEADERS: usize = 64 << 10;

/// Bound, so that its number is known, and refusing connections until the doors open.
pub struct Port {
    socket: TcpSocket,
    pub(crate) address: Address,
}

impl Port {
    pub fn bind(wanted: SocketAddr) -> anyhow::Result<Self> {
        let bind = || {
            let socket = if wanted.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            socket.set_reuseaddr(true)?;
            // Connections inherit these two.
            socket.set_nodelay(true)?;
            SockRef::from(&socket).set_tcp_user_timeout(Some(DELIVER_WITHIN))?;
            socket.bind(wanted)?;
            io::Result::Ok(Self { address: Address::new(socket.local_addr()?), socket })
        };
        bind().with_context(|| cannot_listen(wanted))
    }

    pub fn address(&self) -> &Address {
        &self.address
    }

    pub(crate) fn listen(self) -> anyhow::Result<TcpListener> {
        self.socket.listen(1024).with_context(|| cannot_listen(self.address.socket))
    }
}

fn cannot_listen(address: SocketAddr) -> String {
    format!("cannot listen on {address} (--listen names another address)")
}

pub async fn serve(listener: TcpListener, tls: Option<TlsAcceptor>, router: Router) {
    // A handshake only to say "busy" would be the very work that the limit is there to shed.
    let busy = if tls.is_some() { String::new() } else { busy() };
    let seats = Seats::new(MOST_CONNECTIONS, MOST_CONNECTIONS_EACH);
    let seat = |peer: SocketAddr| {
        let peer = peer.ip().to_canonical();
        // A reverse proxy on this machine speaks for everyone.
        seats.take(Some(peer).filter(|peer| *peer != Ipv4Addr::LOCALHOST && *peer != Ipv6Addr::LOCALHOST))
    };
    accept_seated(listener, seat, &busy, |stream| converse(stream, tls.clone(), router.clone())).await;
}

async fn converse(stream: TcpStream, tls: Option<TlsAcceptor>, router: Router) -> io::Result<()> {
    let peer = Peer(stream.peer_addr()?.ip());
    match tls {
        Some(tls) => {
            answer_requests(timeout(HANDSHAKE_WITHIN, tls.accept(stream)).await??, peer, router).await
        }
        None => answer_requests(stream, peer, router).await,
    }
}

pub(super) async fn answer_requests(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    peer: Peer,
    router: Router,
) -> io::Result<()> {
    let routes = TowerToHyperService::new(router);
    let service = service_fn(move |mut request: http::Request<Incoming>| {
        request.extensions_mut().insert(peer);
        routes.call(request)
    });
    let mut http = http1::Builder::new();
    http.timer(TokioTimer::new()).header_read_timeout(HEADERS_WITHIN).max_header_size(LARGEST_HEADERS);
    http.serve_connection(TokioIo::new(stream), service).await.map_err(io::Error::other)
}

fn busy() -> String {
    let refusal = Refusal::new("busy", "Too many connections are open already.");
    let body = serde_json::to_string(&refusal).unwrap_or_default();
    format!(
        "HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\nretry-after: 1\r\n\
         content-type: application/json\r\ncontent-length: {}\r\n\r\n{body}",
        body.len()
    )
}

//! The relay: one port, on which sites link and visitors are passed on by the name that they ask for.

pub(super) mod hello;
mod presence;
mod register;
mod roster;
mod visit;

use std::io::Cursor;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::serve::Listener;
use headgate_net::{Seat, Seats};
use headgate_store::{Folder, FolderLock};
use hello::Wanted;
pub use register::{Listed, add, list, revoke};
use roster::Roster;
use rustls::ServerConfig;
use socket2::{SockRef, TcpKeepalive};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::task::JoinSet;
use tokio::time::timeout;
use tokio_rustls::TlsAcceptor;

use super::handshake::{Greeting, PROTOCOL, Purpose, Verdict};
use super::link;

/// Connections that have yet to say what they want, or to show a token.
const MOST_STRANGERS: usize = 4096;
pub(super) const MOST_STRANGERS_EACH: usize = 64;
const MOST_VISITORS: usize = 8192;
const MOST_VISITORS_EACH: usize = 512;
const GREETING_WITHIN: Duration = Duration::from_secs(10);
/// Ends a connection whose peer has gone, or has stopped taking what it is sent.
const DELIVER_WITHIN: Duration = Duration::from_secs(60);

pub struct Relay {
    listener: TcpListener,
    shared: Arc<Shared>,
    presence: presence::Watcher,
    _lock: FolderLock,
}

struct Shared {
    roster: Roster,
    tls: TlsAcceptor,
    visitors: Seats,
}

impl Relay {
    /// Long enough that a site's restart tells nobody.
    pub const AWAY_AFTER: Duration = Duration::from_secs(60);

    /// Listens at once. A site's webhook is called when it has had no link for `away_after`.
    pub fn open(folder: &Folder, listen: SocketAddr, away_after: Duration) -> Result<Self> {
        Folder::create(folder.path())?;
        let lock = folder.lock()?;
        let mut tls = ServerConfig::clone(register::certificate(folder)?.acceptor.config());
        tls.alpn_protocols = vec![PROTOCOL.to_vec()];
        let shared = Arc::new(Shared {
            roster: Roster::load(folder)?,
            tls: Arc::new(tls).into(),
            visitors: Seats::new(MOST_VISITORS, MOST_VISITORS_EACH),
        });
        let listener = bind(listen).with_context(|| format!("cannot listen on {listen}"))?;
        Ok(Self { listener, shared, presence: presence::Watcher::new(folder, away_after), _lock: lock })
    }

    pub fn address(&self) -> Result<SocketAddr> {
        Ok(self.listener.local_addr()?)
    }

    /// Never ends. Dropping it closes every connection.
    pub async fn run(self) {
        let Self { mut listener, shared, presence, _lock } = self;
        let accept = async {
            let (strangers, mut open) = (Seats::new(MOST_STRANGERS, MOST_STRANGERS_EACH), JoinSet::new());
            loop {
                let (stream, peer) = Listener::accept(&mut listener).await;
                let peer = peer.ip().to_canonical();
                while open.try_join_next().is_some() {}
                if let Some(seat) = strangers.take(Some(peer)) {
                    open.spawn(shared.clone().converse(stream, peer, seat));
                }
            }
        };
        tokio::join!(accept, presence.run(&shared.roster));
    }
}

fn bind(address: SocketAddr) -> std::io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    let options = SockRef::from(&socket);
    if address.is_ipv6() {
        options.set_only_v6(false)?;
    }
    options.set_reuse_address(true)?;
    // Connections inherit these three.
    options.set_tcp_nodelay(true)?;
    options.set_tcp_user_timeout(Some(DELIVER_WITHIN))?;
    options.set_tcp_keepalive(
        &TcpKeepalive::new().with_time(DELIVER_WITHIN).with_interval(DELIVER_WITHIN / 4),
    )?;
    socket.bind(address)?;
    socket.listen(4096)
}

impl Shared {
    async fn converse(self: Arc<Self>, mut stream: TcpStream, peer: IpAddr, stranger: Seat) -> Result<()> {
        let hello = hello::read(&mut stream).await?;
        match hello.wanted {
            // Boxed, so that the task of a stranger or a visitor stays small.
            Wanted::Tunnel => Box::pin(self.link(stream, hello.bytes, peer, stranger)).await,
            Wanted::Site(name) => {
                let admitted = name.and_then(|name| self.roster.admit(&name, peer));
                let Some((admitted, _seat)) = admitted.zip(self.visitors.take(Some(peer))) else {
                    return Ok(stream.write_all(&hello::UNRECOGNISED_NAME).await?);
                };
                drop(stranger);
                visit::carry(stream, peer, hello.bytes, admitted).await
            }
        }
    }

    async fn link(&self, stream: TcpStream, hello: Vec<u8>, peer: IpAddr, stranger: Seat) -> Result<()> {
        let (incoming, outgoing) = stream.into_split();
        let greet = async {
            let mut tls =
                self.tls.accept(tokio::io::join(Cursor::new(hello).chain(incoming), outgoing)).await?;
            anyhow::Ok((Greeting::read(&mut tls).await?, tls))
        };
        let (greeting, mut tls) = timeout(GREETING_WITHIN, greet).await??;
        // A ticket may be used the moment that it is printed.
        self.roster.refresh().await;
        let (verdict, orders) = match greeting.purpose {
            Purpose::Probe => (self.roster.probe(&greeting), None),
            Purpose::Link => match self.roster.link(&greeting) {
                Some(orders) => (Verdict::Linked, Some(orders)),
                None => (Verdict::Refused, None),
            },
        };
        tls.write_u8(verdict as u8).await?;
        tls.flush().await?;
        let Some(orders) = orders else { return Ok(()) };
        drop(stranger);
        tracing::info!("{} has linked from {peer}", greeting.name);
        let lost = link::at_relay(tls, orders).await;
        tracing::info!("The link of {} from {peer} has ended: {lost}", greeting.name);
        Ok(())
    }
}

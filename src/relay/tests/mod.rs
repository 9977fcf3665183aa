//! A relay on loopback, with sites that answer in the clear so that the tunnel alone is tested.

mod parsers;
mod pulse;
mod routing;

use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use headgate_net::tls::provider;
use headgate_store::Folder;
use rustls::{ClientConfig, ClientConnection, RootCertStore};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::timeout;

use super::Ticket;
use super::hub::{self, Relay, hello};
use super::site;

const PATIENCE: Duration = Duration::from_secs(30);

fn client_hello(name: &str) -> Vec<u8> {
    let config = ClientConfig::builder_with_provider(provider().into()).with_safe_default_protocol_versions();
    let config = config.unwrap().with_root_certificates(RootCertStore::empty()).with_no_client_auth();
    let mut client = ClientConnection::new(Arc::new(config), name.to_owned().try_into().unwrap()).unwrap();
    let mut bytes = Vec::new();
    client.write_tls(&mut bytes).unwrap();
    bytes
}

struct Rig {
    folder: Folder,
    address: SocketAddr,
    relay: JoinSet<()>,
    _scratch: tempfile::TempDir,
}

/// Tells each visitor its own name and the visitor's address, and then echoes.
struct Echo {
    linked: watch::Receiver<bool>,
    _running: JoinSet<()>,
}

impl Rig {
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let (folder, address) = (Folder::new(scratch.path()), (Ipv4Addr::LOCALHOST, 0).into());
        let mut rig = Self { folder, address, relay: JoinSet::new(), _scratch: scratch };
        rig.start();
        rig
    }

    fn start(&mut self) {
        let relay = Relay::open(&self.folder, self.address, Duration::ZERO).unwrap();
        self.address = relay.address().unwrap();
        self.relay.spawn(relay.run());
    }

    fn add(&self, name: &str, webhook: Option<url::Url>) -> Ticket {
        let address = self.address.to_string().parse().unwrap();
        hub::add(&self.folder, name.parse().unwrap(), Some(address), webhook).unwrap()
    }

    /// From 127.0.0.`from`.
    async fn connect(&self, from: u8) -> TcpStream {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, from], 0).into()).unwrap();
        socket.connect(self.address).await.unwrap()
    }

    /// What the site said, or `None` if the relay turned the visitor away.
    async fn visit(&self, name: &str, from: u8) -> Option<(String, TcpStream)> {
        let (mut stream, sent) = (self.connect(from).await, client_hello(name));
        stream.write_all(&sent).await.unwrap();
        let mut first = [0; hello::UNRECOGNISED_NAME.len()];
        timeout(PATIENCE, stream.read_exact(&mut first)).await.unwrap().unwrap();
        if first == hello::UNRECOGNISED_NAME {
            return None;
        }
        let mut rest = vec![0; 64 - first.len() + sent.len()];
        stream.read_exact(&mut rest).await.unwrap();
        let (said, echoed) = rest.split_at(64 - first.len());
        assert_eq!(echoed, sent);
        Some((String::from_utf8([&first, said].concat()).unwrap().trim().to_owned(), stream))
    }
}

impl Echo {
    async fn link(ticket: &Ticket) -> Self {
        let (ticket, (sender, linked), mut running) = (ticket.clone(), watch::channel(false), JoinSet::new());
        running.spawn(async move {
            let echo = |peer, stream| {
                let said = format!("{:64}", format!("{} {peer}", ticket.name));
                async move {
                    let (mut from, mut to) = tokio::io::split(stream);
                    to.write_all(said.as_bytes()).await?;
                    tokio::io::copy(&mut from, &mut to).await
                }
            };
            site::hold(&ticket, &sender, echo).await;
        });
        let mut echo = Self { linked, _running: running };
        echo.until(true).await;
        echo
    }

    async fn until(&mut self, is_linked: bool) {
        timeout(PATIENCE, self.linked.wait_for(|linked| *linked == is_linked)).await.unwrap().unwrap();
    }
}

async fn is_closed(mut stream: TcpStream) -> bool {
    !matches!(timeout(PATIENCE, stream.read(&mut [0])).await, Err(_) | Ok(Ok(1..)))
}

async fn eventually(holds: impl AsyncFn() -> bool) {
    let wait = async {
        while !holds().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    timeout(PATIENCE, wait).await.unwrap();
}

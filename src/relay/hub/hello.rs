//! The first message of TLS, which is all of a visit that the relay can read.

use std::time::Duration;

use anyhow::{Result, ensure};
use rustls::server::{Acceptor, ClientHello};
use tokio::io::{AsyncRead, AsyncReadExt};

use crate::SiteName;
use crate::handshake::PROTOCOL;

/// A browser's, with a post-quantum key, is about 2 KiB.
pub const LARGEST: usize = 16 << 10;
pub const WITHIN: Duration = Duration::from_secs(5);
/// A fatal TLS alert. It is the same for a site that is unknown, away or full.
pub const UNRECOGNISED_NAME: [u8; 7] = [21, 3, 3, 0, 2, 2, 112];

#[derive(Debug, PartialEq)]
pub enum Wanted {
    Tunnel,
    Site(Option<SiteName>),
}

#[derive(Debug)]
pub struct Hello {
    pub wanted: Wanted,
    /// Everything that was read, to be played to whoever ends the TLS.
    pub bytes: Vec<u8>,
}

pub async fn read(stream: &mut (impl AsyncRead + Unpin)) -> Result<Hello> {
    let read = async {
        let (mut parser, mut bytes) = (Box::new(Acceptor::default()), Vec::with_capacity(512));
        loop {
            let seen = bytes.len();
            let room = (LARGEST - seen) as u64;
            ensure!(stream.take(room).read_buf(&mut bytes).await? > 0, "the hello is cut short or too large");
            let mut unseen = &bytes[seen..];
            while !unseen.is_empty() {
                ensure!(parser.read_tls(&mut unseen)? > 0, "the hello is too large");
                if let Some(accepted) = parser.accept().map_err(|(error, _)| error)? {
                    return Ok(Hello { wanted: wanted(&accepted.client_hello()), bytes });
                }
            }
        }
    };
    tokio::time::timeout(WITHIN, read).await?
}

fn wanted(hello: &ClientHello) -> Wanted {
    if hello.alpn().is_some_and(|mut offered| offered.any(|protocol| protocol == PROTOCOL)) {
        return Wanted::Tunnel;
    }
    Wanted::Site(hello.server_name().and_then(|name| name.parse().ok()))
}

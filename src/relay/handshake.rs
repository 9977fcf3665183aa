//! What a site and a relay say inside TLS, before yamux begins.
//!
//! ```text
//! site:  purpose (1 byte) | token (32) | length of the name (1) | name
//! relay: verdict (1 byte)
//! ```

use anyhow::{Result, bail};
use tokio::io::{AsyncRead, AsyncReadExt};

use super::ticket::{SiteName, Token};

/// The TLS application protocol that tells a site from a visitor. It carries the tunnel's version.
pub const PROTOCOL: &[u8] = b"headgate-tunnel/1";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Purpose {
    Link = 1,
    /// Only asks for the verdict, and leaves a running link alone.
    Probe = 2,
}

#[derive(Debug, PartialEq)]
pub struct Greeting {
    pub purpose: Purpose,
    pub token: Token,
    pub name: SiteName,
}

impl Greeting {
    pub fn to_bytes(&self) -> Vec<u8> {
        let name = self.name.as_str().as_bytes();
        // A DNS name has 253 bytes at most.
        [&[self.purpose as u8][..], &self.token.0, &[name.len() as u8], name].concat()
    }

    /// Takes 289 bytes at most, and none past the greeting.
    pub async fn read(stream: &mut (impl AsyncRead + Unpin)) -> Result<Self> {
        let purpose = match stream.read_u8().await? {
            1 => Purpose::Link,
            2 => Purpose::Probe,
            other => bail!("unknown purpose {other}"),
        };
        let mut token = Token([0; 32]);
        stream.read_exact(&mut token.0).await?;
        let mut name = vec![0; stream.read_u8().await?.into()];
        stream.read_exact(&mut name).await?;
        Ok(Self { purpose, token, name: String::from_utf8(name)?.parse()? })
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    /// The same for an unknown name as for a wrong token.
    Refused = 0,
    Linked = 1,
    /// To a probe: the token is good, and no link is up.
    Away = 2,
}

impl Verdict {
    pub async fn read(stream: &mut (impl AsyncRead + Unpin)) -> Result<Self> {
        Ok(match stream.read_u8().await? {
            0 => Self::Refused,
            1 => Self::Linked,
            2 => Self::Away,
            other => bail!("the relay gave the unknown verdict {other}"),
        })
    }
}

//! What a relay's operator hands to a site: its name, the relay's address and certificate, and a token.

use std::fmt;
use std::str::FromStr;

use anyhow::{Context, Error, Result, anyhow, ensure};
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use headgate_net::tls::Fingerprint;
use ring::rand::{SecureRandom, SystemRandom};
use rustls::pki_types::{DnsName, ServerName};
use serde::{Deserialize, Serialize};
use url::Host;

/// Lets people and secret scanners tell what they have found.
const PREFIX: &str = "hgr_";
const HTTPS_PORT: u16 = 443;

/// A DNS name as TLS spells it: ASCII, in lower case, with no dot at the end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String")]
pub struct SiteName(String);

impl SiteName {
    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(super) fn for_tls(&self) -> Result<ServerName<'static>> {
        Ok(self.0.clone().try_into()?)
    }
}

impl FromStr for SiteName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        match Host::parse(text.trim().trim_end_matches('.')) {
            Ok(Host::Domain(name)) if DnsName::try_from(name.as_str()).is_ok() && !name.ends_with('.') => {
                Ok(Self(name))
            }
            _ => {
                Err(anyhow!("a site's name is a DNS name such as farm.example.com, with no https:// or port"))
            }
        }
    }
}

impl TryFrom<String> for SiteName {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        text.parse()
    }
}

impl fmt::Display for SiteName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// Where a relay is dialled.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Endpoint {
    host: Host,
    port: u16,
}

impl Endpoint {
    /// A site's name leads to its relay, so the relay needs no name of its own.
    pub fn of(name: &SiteName) -> Self {
        Self { host: Host::Domain(name.0.clone()), port: HTTPS_PORT }
    }
}

impl FromStr for Endpoint {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let parse = || {
            let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
                Some((host, port)) => (host, port.parse().ok().filter(|port| *port > 0)?),
                None => (text, HTTPS_PORT),
            };
            Some(Self { host: Host::parse(host).ok()?, port })
        };
        parse().context("a relay's address is HOST or HOST:PORT, such as relay.example.com:443")
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.host, self.port)
    }
}

/// `Debug` hides it.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) struct Token(#[serde(with = "hex")] pub [u8; 32]);

impl Token {
    pub fn random() -> Result<Self> {
        let mut bytes = [0; 32];
        SystemRandom::new().fill(&mut bytes).map_err(|_| anyhow!("the system gives no random numbers"))?;
        Ok(Self(bytes))
    }

    /// All that a relay keeps. A fast hash is enough for 256 random bits.
    pub fn digest(&self) -> String {
        hex::encode(ring::digest::digest(&ring::digest::SHA256, &self.0))
    }
}

impl fmt::Debug for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("…")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ticket {
    pub name: SiteName,
    pub relay: Endpoint,
    pub(super) fingerprint: Fingerprint,
    pub(super) token: Token,
}

impl Ticket {
    /// Where visitors reach the site, with no slash at the end.
    pub fn url(&self) -> String {
        match self.relay.port {
            HTTPS_PORT => format!("https://{}", self.name),
            port => format!("https://{}:{port}", self.name),
        }
    }

    /// One word, which holds the token.
    pub fn expose(&self) -> Result<String> {
        Ok(format!("{PREFIX}{}", URL_SAFE_NO_PAD.encode(serde_json::to_vec(self)?)))
    }
}

impl FromStr for Ticket {
    type Err = Error;

    /// A mail program may have broken the word over lines, and an editor put a BOM before it.
    fn from_str(text: &str) -> Result<Self> {
        let word: String = text.trim_start_matches('\u{feff}').split_whitespace().collect();
        ensure!(word.starts_with(PREFIX), "a ticket begins with {PREFIX}; `headgate relay add` prints one");
        let json = URL_SAFE_NO_PAD.decode(&word[PREFIX.len()..]).ok();
        json.and_then(|json| serde_json::from_slice(&json).ok())
            .context("the ticket is cut short or altered; copy all of it")
    }
}

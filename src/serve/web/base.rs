//! What the outer layers know of a request: the name that it called, and where it came from.

use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use http::request::Parts;

/// The site's address as this client knows it, with no slash at its end. OAuth clients compare it with
/// what their user typed, so a site that is called by a local name must answer with that name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Base(Arc<str>);

impl Base {
    pub fn new(url: &str) -> Self {
        Self(url.into())
    }

    pub fn of(request: &Parts) -> Self {
        request.extensions.get().cloned().unwrap_or_default()
    }

    /// `path` is empty, or begins with a slash.
    pub fn link(&self, path: &str) -> String {
        format!("{}{path}", self.0)
    }

    pub fn is_secure(&self) -> bool {
        self.0.starts_with("https:")
    }

    /// What a proxy puts before every path. Usually empty.
    pub fn prefix(&self) -> &str {
        self.0.match_indices('/').nth(2).map_or("", |(start, _)| &self.0[start..])
    }
}

/// The other end of the connection. Headers such as `X-Forwarded-For` are anyone's to write, and do not count.
#[derive(Clone, Copy, Debug)]
pub struct Peer(pub IpAddr);

impl Peer {
    pub fn of(request: &Parts) -> Self {
        request.extensions.get().copied().unwrap_or(Self(Ipv4Addr::UNSPECIFIED.into()))
    }
}

//! The names by which this daemon may be called. A web page on another name must not reach it,
//! whether by a cross-site request (`Origin`) or by pointing its own name here (`Host`).

use std::net::{IpAddr, SocketAddr};

use headgate_site::file::host_and_port;
use headgate_site::is_loopback;
use http::header::{HOST, ORIGIN};
use http::uri::{Authority, Scheme};
use http::{HeaderMap, Uri};

use super::Base;

/// Where the daemon listens.
#[derive(Clone, Debug)]
pub struct Address {
    pub(crate) socket: SocketAddr,
    pub(crate) scheme: Scheme,
    /// The machine's name, in lower case.
    pub(crate) machine: String,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Foreign {
    #[error("The Host header is not a name of this site. To use another name, set `public_url`.")]
    Host,
    #[error("Requests from this Origin are not allowed.")]
    Origin,
}

impl Address {
    pub fn new(socket: SocketAddr) -> Self {
        let scheme = if socket.ip().to_canonical().is_loopback() { Scheme::HTTP } else { Scheme::HTTPS };
        let machine = rustix::system::uname().nodename().to_string_lossy().to_lowercase();
        Self { socket, scheme, machine }
    }

    /// Names the machine when every interface is bound, since 0.0.0.0 leads nowhere.
    pub fn url(&self) -> String {
        if self.is_everywhere() {
            format!("{}://{}:{}", self.scheme, self.machine, self.socket.port())
        } else {
            format!("{}://{}", self.scheme, self.socket)
        }
    }

    pub(crate) fn is_secure(&self) -> bool {
        self.scheme == Scheme::HTTPS
    }

    /// For a generated certificate.
    pub(crate) fn names(&self) -> Vec<String> {
        let mut names = vec!["localhost".to_owned(), "127.0.0.1".to_owned(), "::1".to_owned()];
        names.extend([self.machine.clone(), format!("{}.local", self.machine)]);
        names.extend((!self.is_everywhere()).then(|| self.socket.ip().to_string()));
        names.retain(|name| name.is_ascii());
        names
    }

    /// The port in `Host` is free, since a tunnel or a router may forward another one.
    pub(crate) fn check(&self, headers: &HeaderMap, public_url: Option<&str>) -> Result<Base, Foreign> {
        let public = || Origin::of_url(public_url?);
        let mut hosts = headers.get_all(HOST).iter();
        let (Some(host), None) = (hosts.next(), hosts.next()) else { return Err(Foreign::Host) };
        let host = Authority::try_from(host.as_bytes()).map_err(|_| Foreign::Host)?;
        let called = Origin::new(&self.scheme, &host).ok_or(Foreign::Host)?;
        let is_direct = self.is_own(&called.host);
        if !is_direct && public().is_none_or(|public| public.host != called.host) {
            return Err(Foreign::Host);
        }
        // Not any name of ours will do: where every IP address is one, a stranger's is too.
        let is_allowed = |origin: Origin| {
            (is_direct && origin.is_same(&called)) || public().is_some_and(|url| url == origin)
        };
        let mut origins = headers.get_all(ORIGIN).iter().map(|text| Origin::of_url(text.to_str().ok()?));
        if !origins.all(|origin| origin.is_some_and(is_allowed)) {
            return Err(Foreign::Origin);
        }
        let is_public = public()
            .is_some_and(|public| public.host == called.host && (!is_direct || public.port == called.port));
        Ok(match public_url.filter(|_| is_public) {
            Some(url) => Base::new(url),
            None => Base::new(&format!("{}://{}", self.scheme, host.as_str().to_ascii_lowercase())),
        })
    }

    fn is_own(&self, host: &str) -> bool {
        is_loopback(host)
            || match host.parse::<IpAddr>() {
                Ok(ip) => self.is_everywhere() || ip == self.socket.ip(),
                Err(_) => {
                    self.is_everywhere() && matches!(host.strip_prefix(&self.machine), Some("" | ".local"))
                }
            }
    }

    fn is_everywhere(&self) -> bool {
        self.socket.ip().is_unspecified()
    }
}

#[derive(PartialEq)]
struct Origin {
    scheme: Scheme,
    host: String,
    port: u16,
}

impl Origin {
    fn new(scheme: &Scheme, authority: &Authority) -> Option<Self> {
        let (host, port) = host_and_port(authority, if *scheme == Scheme::HTTPS { 443 } else { 80 })?;
        Some(Self { scheme: scheme.clone(), host, port })
    }

    fn of_url(url: &str) -> Option<Self> {
        let url: Uri = url.parse().ok()?;
        Self::new(url.scheme()?, url.authority()?)
    }

    /// Counts the loopback names as one.
    fn is_same(&self, other: &Self) -> bool {
        (&self.scheme, self.port) == (&other.scheme, other.port)
            && (self.host == other.host || (is_loopback(&self.host) && is_loopback(&other.host)))
    }
}

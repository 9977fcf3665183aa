//! Which addresses a request may reach.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use url::{Host, Url};

use super::OutboundError;

/// Who chose the address.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    /// An administrator did, so it may be on the site's own network.
    Registered,
    /// Somebody else did. It must be public, unless an administrator has allowed its host.
    Supplied { allowed_hosts: Vec<Host> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Reach {
    Anywhere,
    PublicOnly,
}

impl Destination {
    pub const PUBLIC: Self = Self::Supplied { allowed_hosts: Vec::new() };

    /// Refuses what the address alone rules out. A name is checked when it is looked up.
    pub(super) fn reach(&self, url: &Url) -> Result<Reach, OutboundError> {
        let is_web = matches!(url.scheme(), "http" | "https");
        let host = url.host().filter(|_| is_web).ok_or(OutboundError::NotWeb)?;
        let Self::Supplied { allowed_hosts } = self else { return Ok(Reach::Anywhere) };
        if url.authority().contains('@') {
            return Err(OutboundError::NotWeb);
        }
        match host {
            _ if allowed_hosts.iter().any(|allowed| *allowed == host) => Ok(Reach::Anywhere),
            Host::Ipv4(address) if !is_public(address.into()) => {
                Err(OutboundError::NotPublic(host.to_string()))
            }
            Host::Ipv6(address) if !is_public(address.into()) => {
                Err(OutboundError::NotPublic(host.to_string()))
            }
            _ => Ok(Reach::PublicOnly),
        }
    }
}

/// Whether it is an ordinary address on the internet, by IANA's special-purpose registries.
pub fn is_public(address: IpAddr) -> bool {
    match address.to_canonical() {
        IpAddr::V4(address) => is_public_v4(address),
        IpAddr::V6(address) => is_public_v6(address),
    }
}

fn is_public_v4(address: Ipv4Addr) -> bool {
    let special = matches!(
        address.octets(),
        // This network, shared by a carrier, protocol assignments, 6to4 relays, benchmarks, multicast and reserved.
        [0, ..]
            | [100, 64..=127, ..]
            | [192, 0, 0, _]
            | [192, 88, 99, _]
            | [198, 18..=19, ..]
            | [224..=255, ..]
    );
    !(special
        || address.is_private()
        || address.is_loopback()
        || address.is_link_local()
        || address.is_documentation())
}

fn is_public_v6(address: Ipv6Addr) -> bool {
    match address.segments() {
        // NAT64 stands for the IPv4 address at its end.
        [0x64, 0xff9b, 0, 0, 0, 0, ..] => is_public_v4(Ipv4Addr::from_bits(address.to_bits() as u32)),
        // Protocol assignments such as Teredo, documentation, and 6to4.
        [0x2001, 0..0x200 | 0xdb8, ..] | [0x2002, ..] | [0x3fff, 0..0x1000, ..] => false,
        [first, ..] => (0x2000..0x4000).contains(&first),
    }
}

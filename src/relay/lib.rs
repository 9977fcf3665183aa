//! Both ends of the tunnel that makes a site reachable from behind NAT. It carries bytes, and knows
//! nothing of what a site serves.
//!
//! ```text
//! visitor ══ TLS for the site's name ══════════════════════════► site
//!              │ relay: reads the name │── yamux in pinned TLS ──┘ (the site dials)
//! ```

mod files;
mod handshake;
pub mod hub;
mod link;
mod loopback;
pub mod site;
#[cfg(test)]
mod tests;
mod ticket;

pub use loopback::Loopback;
pub use ticket::{Endpoint, SiteName, Ticket};

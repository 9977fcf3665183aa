//! What every listening port needs: a certificate, and a fair share of connections for each peer.

mod seats;
pub mod tls;

pub use seats::{Seat, Seats, subscriber};

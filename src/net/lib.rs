//! What every listening port needs: a certificate, a fair share of connections for each peer, and JSON bodies.

mod json;
mod seats;
pub mod tls;

pub use json::Json;
pub use seats::{Seat, Seats, subscriber};

//! What every listening port needs: a certificate, a fair share of connections for each peer, and bodies within limits.

pub mod body;
mod json;
mod refusal;
mod seats;
pub mod tls;

pub use json::Json;
pub use refusal::{Refusal, refuse};
pub use seats::{Seat, Seats, subscriber};

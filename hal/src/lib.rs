//! Headgate's hardware layer. Commands go in without blocking, and what the devices say comes back
//! as [`Report`]s. Nothing here decides whether an output should be on.

mod hal;
pub mod message;
pub mod profile;
pub mod wiring;

pub use hal::Hal;
pub use message::*;
pub use profile::{Measurement, Profile, Transport};
pub use wiring::*;

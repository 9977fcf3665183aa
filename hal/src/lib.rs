//! Headgate's hardware layer. Commands go in without blocking, and what the devices say comes back
//! as [`Report`]s. Nothing here decides whether an output should be on.

mod driver;
mod gpio;
mod hal;
mod inspect;
pub mod message;
mod modbus;
mod mqtt;
pub mod pi;
pub mod profile;
mod simulator;
pub mod wiring;

pub use hal::Hal;
pub use inspect::{Finding, Health, Inspector, Likeness, ModbusUnits, Readdressed, Verdict};
pub use message::*;
pub use mqtt::{Meaning, Publication, Publisher};
pub use profile::{Measurement, Profile, ProfileError, RegisterTable, Transport};
pub use simulator::{Simulator, greenhouse};
pub use wiring::*;

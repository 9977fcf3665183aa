//! The tools, through the gate, against a running engine with simulated relays.

mod approvals;
pub mod fixture;
mod functions;
mod outputs;
mod people;
mod reads;
mod registry;

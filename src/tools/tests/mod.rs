//! The tools, through the gate, against a running engine with simulated relays.

mod approvals;
mod fixture;
mod people;
mod registry;

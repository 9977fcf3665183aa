//! The tools, through the gate, against a running engine with simulated relays.

mod approvals;
mod commissioning;
mod dashboards;
mod definition;
mod explain;
mod export;
pub mod fixture;
mod functions;
mod hidden;
mod knowledge;
mod notebook;
mod offer;
mod outputs;
mod people;
mod plans;
mod protocol;
mod reads;
mod records;
mod reference;
mod registry;
mod rights;
pub mod samples;
mod schedule;
mod sources;
mod space;
mod units;

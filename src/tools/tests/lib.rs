//! The tools, through the gate, against a running engine with simulated relays. The doors' tests share
//! the fixture and the samples.

#![allow(clippy::unwrap_used, reason = "all of this is tests")]

#[cfg(test)]
mod approvals;
#[cfg(test)]
mod charts;
#[cfg(test)]
mod commissioning;
#[cfg(test)]
mod dashboards;
#[cfg(test)]
mod definition;
#[cfg(test)]
mod explain;
#[cfg(test)]
mod export;
pub mod fixture;
#[cfg(test)]
mod functions;
#[cfg(test)]
mod hidden;
#[cfg(test)]
mod knowledge;
pub mod model;
#[cfg(test)]
mod notebook;
#[cfg(test)]
mod offer;
#[cfg(test)]
mod outputs;
#[cfg(test)]
mod people;
#[cfg(test)]
mod personal;
#[cfg(test)]
mod plans;
#[cfg(test)]
mod protocol;
#[cfg(test)]
mod reads;
#[cfg(test)]
mod records;
#[cfg(test)]
mod reference;
#[cfg(test)]
mod registry;
#[cfg(test)]
mod rights;
pub mod samples;
#[cfg(test)]
mod schedule;
#[cfg(test)]
mod sources;
#[cfg(test)]
mod space;
#[cfg(test)]
mod units;

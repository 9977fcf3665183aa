//! Headgate. Each module may use those above it in this list, never those below.

pub mod agronomy;
pub mod control;
pub mod site;

pub mod store;

pub mod access;

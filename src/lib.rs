//! Headgate. Each module may use those above it in this list, never those below.

pub mod site;

pub mod agronomy;

pub mod control;

pub mod store;

pub mod engine;

pub mod outbound;

pub mod net;

pub mod relay;

pub mod access;

pub mod records;

pub mod tools;

pub mod serve;

pub mod daemon;

pub mod cli;

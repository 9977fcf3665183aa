//! The binary, as people use it. Nothing here needs another program.
#![allow(clippy::unwrap_used)]

mod demo;
mod harness;
mod running;
mod settings;
mod systemd;

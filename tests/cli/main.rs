//! The binary, as people use it. Nothing here needs another program.
#![allow(clippy::unwrap_used)]

mod access;
mod assistant;
mod backup;
#[path = "../../src/daemon/tests/board.rs"]
mod board;
mod cabinet;
mod catalogue;
mod demo;
mod devices;
mod disk;
mod doctor;
mod folder_lock;
mod harness;
mod kills;
mod knowledge;
mod manual;
mod records;
mod relay;
mod releases;
mod running;
mod settings;
mod sign_in;
mod systemd;
mod worked_sites;

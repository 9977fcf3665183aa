//! What must hold for any input to Headgate's parsers. Targets work on bytes in memory, and open nothing.

#![allow(clippy::unwrap_used, reason = "a panic is how a target reports")]

mod mutate;
mod targets;

// Parsers that are private, or in crates too large to instrument, are compiled here from their own files.
// They name their neighbours, so they stand under the names that they have at home.
#[allow(dead_code)]
#[path = "../src/assistant/markdown.rs"]
mod cleaner;
#[allow(dead_code)]
#[path = "../src/store/history/codec.rs"]
mod codec;
#[path = "../src/serve/teams/grammar.rs"]
mod grammar;
#[path = "../src/relay/handshake.rs"]
mod handshake;
#[allow(dead_code)]
#[path = "../src/relay/hub/hello.rs"]
mod hello;
#[path = "../src/serve/teams/markdown.rs"]
mod markdown;
#[allow(dead_code)]
#[path = "../hal/src/profile/register.rs"]
mod register;
#[allow(dead_code)]
#[path = "../hal/src/modbus/request.rs"]
mod request;
#[path = "../hal/src/modbus/shared.rs"]
mod shared;
#[path = "../src/tools/assistant/skills/file.rs"]
mod skill_file;
#[allow(dead_code)]
#[path = "../src/relay/ticket.rs"]
mod ticket;

use headgate_hal::{Fault, RegisterTable};
use headgate_records::assistant::skills::Skill;
pub use targets::{TARGETS, Target};
use ticket::SiteName;

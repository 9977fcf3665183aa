//! What the built-in assistant is set up with, and what it leaves behind.

pub mod conversations;
mod models;
mod settings;
pub mod skills;
pub mod usage;

pub use models::{Agent, AgentId, Duty, Entry, EntryId, Tier, ToolAccess};
pub use settings::{Language, Missing, Settings, Setup};

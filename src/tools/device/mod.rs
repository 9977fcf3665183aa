//! The `device` drawer.

mod operate;
mod run_log;
mod state;

pub use operate::*;
pub use run_log::*;
pub use state::*;

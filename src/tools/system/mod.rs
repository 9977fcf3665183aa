//! The `system` drawer.

mod confirmations;
mod state;

pub use confirmations::*;
pub use state::*;

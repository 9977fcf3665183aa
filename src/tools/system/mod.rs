//! The `system` drawer.

mod confirmations;

pub use confirmations::*;

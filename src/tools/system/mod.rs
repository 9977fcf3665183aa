//! The `system` drawer.

mod brief;
mod confirmations;
mod state;
mod target;
mod time;

pub use brief::*;
pub use confirmations::*;
pub use state::*;
pub use target::*;
pub use time::*;

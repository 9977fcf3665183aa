//! The `system` drawer.

mod brief;
mod brief_records;
mod confirmations;
mod drawers;
mod plan;
mod state;
mod target;
mod time;
mod update;

pub use brief::*;
pub use confirmations::*;
pub use drawers::*;
pub use plan::*;
pub use state::*;
pub use target::*;
pub use time::*;
pub use update::*;

//! The `device` drawer.

mod detail;
mod explain;
mod listing;
mod measurements;
mod modes;
mod operate;
mod output;
mod run_log;
mod schedules;
mod state;

pub use detail::*;
pub use explain::*;
pub use listing::*;
pub use measurements::*;
pub use modes::*;
pub use operate::*;
pub use output::*;
pub use run_log::*;
pub use schedules::NextRun;
pub use state::*;

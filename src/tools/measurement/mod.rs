//! The `measurement` drawer.

mod filter;
mod history;
mod reading;
mod state;

pub(super) use filter::MeasurementFilter;
pub use history::*;
pub use reading::*;
pub use state::*;

//! The `measurement` drawer.

mod anomalies;
mod chart;
mod cumulative;
mod detection;
mod filter;
mod history;
mod reading;
mod scope;
mod state;
mod summary;
mod usage;
mod weather;
mod zones;

pub use anomalies::*;
pub use chart::*;
pub use cumulative::*;
pub use detection::AnomalyKind;
pub(super) use filter::MeasurementFilter;
pub use history::*;
pub use reading::*;
pub(crate) use scope::Channel;
pub use state::*;
pub use summary::*;
pub use usage::*;
pub use weather::*;
pub use zones::*;

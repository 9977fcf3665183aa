//! The `measurement` drawer.

mod state;

pub use state::*;

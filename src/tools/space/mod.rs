//! The `space` drawer.

mod overview;
mod tree;

pub use overview::*;
pub use tree::*;

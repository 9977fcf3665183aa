//! The `space` drawer.

mod tree;

pub use tree::*;

//! The `device` drawer.

mod operate;

pub use operate::*;

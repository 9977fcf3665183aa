//! The drawer `record`, and the change that every kind of record shares.

mod edit;

pub use edit::{Edit, Edited, changed_meanwhile, look_up, not_found};

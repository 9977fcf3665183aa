//! The drawer `record`, and the change that every kind of record shares.

pub(super) mod concern;
mod edit;
pub(super) mod limits;

pub use edit::{Claim, Edit, Edited, changed_meanwhile, look_up, not_found};

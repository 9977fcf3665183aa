//! The last two layers of Headgate. Each earlier one is a crate of its own, in its folder here.

pub mod daemon;

pub mod cli;

//! Tools that only a person has. The command line is made of these and the assistants' tools.

mod accounts;
mod address;
mod approval_mode;
mod assistants;
mod audit;
mod backup;
mod commands;
mod export;
mod groups;
mod live_state;
mod notify;
mod outside;
mod sign_in;
mod site_file;
mod site_options;
mod status;
mod teams;
mod water;

pub use accounts::*;
pub use address::*;
pub use approval_mode::*;
pub use assistants::*;
pub use audit::*;
pub use backup::*;
pub use commands::*;
pub use export::*;
pub use groups::*;
pub use live_state::*;
pub use notify::*;
pub use outside::*;
pub use sign_in::*;
pub use site_file::*;
pub use site_options::*;
pub use status::*;
pub use teams::*;
pub use water::*;

use super::{Class, Drawer, Spec};

const fn spec(name: &'static str, title: &'static str, class: Class, description: &'static str) -> Spec {
    Spec::new(name, title, Drawer::System, class, description).for_people_only()
}

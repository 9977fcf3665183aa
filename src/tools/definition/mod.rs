//! The `definition` drawer: adding, changing and removing inputs and outputs.

mod change;
mod edits;
mod settings;
mod shapes;
mod types;

pub use change::*;
pub use edits::*;
use headgate_access::Module;
pub use settings::*;
pub use types::*;

use super::{Class, Drawer, Spec};

const fn spec(name: &'static str, title: &'static str, class: Class, description: &'static str) -> Spec {
    Spec::new(name, title, Drawer::Definition, class, description)
        .in_module(Module::Devices)
        .working_offline()
}

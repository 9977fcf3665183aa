//! The module `dashboard`. A tab or widget that shows a hidden device is hidden with it.

mod tabs;
mod widgets;

use headgate_access::Module;
pub use tabs::*;
pub use widgets::*;

use super::{Class, Drawer, Spec};

const fn spec(name: &'static str, title: &'static str, class: Class, description: &'static str) -> Spec {
    Spec::new(name, title, Drawer::System, class, description).in_module(Module::Dashboard).working_offline()
}

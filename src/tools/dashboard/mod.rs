//! The module `dashboard`. A tab or widget that shows a hidden device is hidden with it.

mod tabs;
mod widgets;

pub use tabs::*;
pub use widgets::*;

use super::{Class, Drawer, Spec};
use crate::access::Module;

const fn spec(name: &'static str, title: &'static str, class: Class, description: &'static str) -> Spec {
    Spec::new(name, title, Drawer::System, class, description).in_module(Module::Dashboard).working_offline()
}

//! A technician's tools for a Modbus bus and for a device's own timer.

mod scan;
mod timer;

use headgate_access::Permission;
pub use scan::*;
pub use timer::*;

use super::{Class, Drawer, Spec};

const fn spec(name: &'static str, title: &'static str, class: Class, description: &'static str) -> Spec {
    Spec::new(name, title, Drawer::Definition, class, description)
        .for_people_only()
        .needing(Permission::EditSettings)
}

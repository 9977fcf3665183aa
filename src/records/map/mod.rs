//! Where things are drawn. The map only describes: what is in a place is said by the site file, so no
//! shape changes what a group covers or what a function does.

mod facility;
pub mod file;
mod geometry;
mod layer;
mod scatter;
mod shape;
mod strips;
#[cfg(test)]
mod tests;

pub use facility::{Capacity, Facility};
pub use geometry::{Geometry, MapError, metres_between, rounded};
pub use layer::{Layer, LayerId, LayerType};
pub use scatter::Scatter;
pub use shape::{DeviceId, Equipment, Fitting, Map, Role, Shape, ShapeId};
pub use strips::{Cut, Ground, Heading, Planting, Spacing, Strip};

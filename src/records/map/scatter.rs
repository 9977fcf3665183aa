//! Many shapes, sorted so that those in an area are found without a look at all.

use geo::{BoundingRect, Intersects, Point};

use super::Geometry;

/// The middle of each with its position in the list, from west to east.
pub struct Scatter(Vec<(Point, usize)>);

impl Scatter {
    pub fn of<'a>(shapes: impl Iterator<Item = &'a Geometry>) -> Self {
        let mut middles: Vec<_> =
            shapes.enumerate().filter_map(|(at, shape)| Some((shape.middle()?, at))).collect();
        middles.sort_unstable_by(|a, b| a.0.x().total_cmp(&b.0.x()));
        Self(middles)
    }

    /// The positions of those for which [`Geometry::holds`] is true, in no order.
    pub fn held_by(&self, area: &Geometry) -> Vec<usize> {
        let Some((outline, bounds)) =
            area.outline().and_then(|outline| Some((outline, outline.bounding_rect()?)))
        else {
            return Vec::new();
        };
        let first = self.0.partition_point(|(middle, _)| middle.x() < bounds.min().x);
        let abreast = self.0[first..].iter().take_while(|(middle, _)| middle.x() <= bounds.max().x);
        let held = abreast.filter(|(middle, _)| bounds.intersects(middle) && outline.intersects(middle));
        held.map(|(_, at)| *at).collect()
    }
}

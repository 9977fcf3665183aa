//! An area as parallel strips: to split it into plots, or to count the plants that fit.

use geo::{
    Area, BooleanOps, BoundingRect, Buffer, Euclidean, Length, LineString, MinimumRotatedRect,
    MultiLineString, MultiPolygon, Point, Rect, Rotate,
};
use serde::Serialize;

use super::geometry::{Geometry, MapError, Plane, rounded};

const MOST_STRIPS: usize = 100;
const MOST_ROWS: usize = 5000;
/// Coordinates are rounded, so a bed of 12 m may measure a little less.
const SLACK_M: f64 = 0.02;

/// Which way strips run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Heading {
    LongSide,
    ShortSide,
    /// Degrees clockwise from north.
    Bearing(f64),
}

/// Widths are in metres.
#[derive(Clone, Debug)]
pub enum Cut {
    Parts(usize),
    AsManyAsFit(f64),
    Widths(Vec<f64>),
}

pub struct Strip {
    pub geometry: Geometry,
    pub width_m: f64,
    pub length_m: f64,
}

/// In metres. Plain rows are beds of one row.
#[derive(Clone, Copy)]
pub struct Spacing {
    pub bed_pitch: f64,
    pub rows_per_bed: u32,
    pub between_plants: f64,
}

#[derive(Debug, PartialEq, Serialize)]
pub struct Planting {
    pub rows: u64,
    pub total_row_length_m: f64,
    pub plants: u64,
}

/// An area in metres, turned so that its strips run along x.
pub struct Ground {
    plane: Plane,
    /// Degrees anticlockwise from east.
    angle: f64,
    pub(super) flat: MultiPolygon,
    bounds: Rect,
}

impl Ground {
    pub fn new(geometry: &Geometry, heading: Heading, margin_m: f64) -> Result<Self, MapError> {
        if !(0.0..=1000.0).contains(&margin_m) {
            return Err(MapError("a margin is from 0 to 1000 m".into()));
        }
        let plane = Plane::at(geometry.centre());
        let whole = plane.flatten(geometry.outline().ok_or_else(|| MapError("it is not an area".into()))?);
        let angle = match heading {
            Heading::LongSide => long_side(&whole),
            Heading::ShortSide => long_side(&whole) + 90.0,
            Heading::Bearing(bearing) => 90.0 - bearing,
        };
        let inner = if margin_m > 0.0 { whole.buffer(-margin_m) } else { whole };
        let flat = inner.rotate_around_point(-angle, Point::new(0.0, 0.0));
        let bounds = flat.bounding_rect().ok_or_else(|| MapError("the margin leaves no ground".into()))?;
        Ok(Self { plane, angle, flat, bounds })
    }

    /// Across the strips.
    pub fn width_m(&self) -> f64 {
        self.bounds.height()
    }

    pub fn length_m(&self) -> f64 {
        self.bounds.width()
    }

    /// Of the strips, from 0 to below 180.
    pub fn bearing(&self) -> f64 {
        rounded(90.0 - self.angle, 1).rem_euclid(180.0)
    }

    fn how_many_fit(&self, width: f64) -> usize {
        ((self.width_m() + SLACK_M) / width) as usize
    }

    /// What is left over is shared between the two edges.
    pub fn split(&self, cut: Cut) -> Result<Vec<Strip>, MapError> {
        let repeated = |width, count: usize| vec![width; count.min(MOST_STRIPS + 1)];
        let widths = match cut {
            Cut::Parts(count) => repeated(self.width_m() / count as f64, count),
            Cut::AsManyAsFit(width) => repeated(width, self.how_many_fit(width).max(1)),
            Cut::Widths(widths) => widths,
        };
        if !(1..=MOST_STRIPS).contains(&widths.len()) || widths.iter().any(|width| *width < 0.05) {
            return Err(MapError(format!("a split has 1 to {MOST_STRIPS} strips, each 5 cm wide or more")));
        }
        let needed: f64 = widths.iter().sum();
        if needed > self.width_m() + SLACK_M {
            return Err(MapError(format!(
                "the strips need {needed:.2} m, and it is {:.2} m wide",
                self.width_m()
            )));
        }
        let mut edge = self.bounds.center().y - needed / 2.0;
        let strips = widths.into_iter().filter_map(|width_m| {
            let band =
                Rect::new((self.bounds.min().x - 1.0, edge), (self.bounds.max().x + 1.0, edge + width_m));
            edge += width_m;
            let piece = self.flat.intersection(&band.to_polygon());
            let length_m = piece.bounding_rect().filter(|_| piece.unsigned_area() > 1e-3)?.width();
            let geometry = self.plane.lift(&piece.rotate_around_point(self.angle, Point::new(0.0, 0.0)));
            Some(Strip { geometry, width_m, length_m })
        });
        Ok(strips.collect())
    }

    /// Each plant takes a whole cell, so half a spacing stays free at each edge.
    pub fn plant(&self, spacing: Spacing) -> Result<Planting, MapError> {
        let Spacing { bed_pitch, rows_per_bed, between_plants } = spacing;
        let beds = self.how_many_fit(bed_pitch);
        if bed_pitch.min(between_plants) < 0.01 || beds > MOST_ROWS || !(1..=100).contains(&rows_per_bed) {
            return Err(MapError(format!(
                "spacings are 1 cm or more, with 1 to 100 rows in a bed and {MOST_ROWS} beds or rows at most"
            )));
        }
        let first = self.bounds.center().y - (beds as f64 - 1.0) * bed_pitch / 2.0;
        let middles = (0..beds).map(|bed| {
            let y = first + bed as f64 * bed_pitch;
            LineString::from(vec![(self.bounds.min().x - 1.0, y), (self.bounds.max().x + 1.0, y)])
        });
        let inside = self.flat.clip(&MultiLineString(middles.collect()), false);
        let lengths: Vec<f64> = inside.iter().map(|row| Euclidean.length(row)).collect();
        let plants: u64 = lengths.iter().map(|length| ((length + SLACK_M) / between_plants) as u64).sum();
        Ok(Planting {
            rows: beds as u64 * u64::from(rows_per_bed),
            total_row_length_m: rounded(lengths.iter().sum::<f64>() * f64::from(rows_per_bed), 1),
            plants: plants * u64::from(rows_per_bed),
        })
    }
}

/// The direction of the longer side of the smallest rectangle around it.
fn long_side(flat: &MultiPolygon) -> f64 {
    let sides = flat.minimum_rotated_rect().map(|around| around.exterior().lines().collect::<Vec<_>>());
    let longest =
        sides.into_iter().flatten().max_by(|a, b| Euclidean.length(a).total_cmp(&Euclidean.length(b)));
    // Either way along it would do; one is chosen, so that strips are always numbered from the same edge.
    longest.map_or(0.0, |side| (side.dy().atan2(side.dx()).to_degrees() + 45.0).rem_euclid(180.0) - 45.0)
}

//! Points, lines and areas in WGS 84, and their measures.

use geo::{
    Area, BooleanOps, BoundingRect, Centroid, Coord, CoordsIter, Distance, Geodesic, InteriorPoint,
    Intersects, Length, LineString, MapCoords, MultiLineString, MultiPolygon, Orient, Point, Polygon,
    RemoveRepeatedPoints, Validation,
};
use headgate_site::Position;
use serde::ser::SerializeStruct;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

/// Checking an outline compares each edge with every other.
const MOST_POINTS: usize = 2000;
const FURTHEST_FROM_SITE_M: f64 = 100_000.0;
/// Neighbours that are drawn by hand overlap by slivers.
const LEAST_OVERLAP: f64 = 0.02;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct MapError(pub String);

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(try_from = "geojson::Geometry")]
pub enum Geometry {
    Point(Point),
    Line(MultiLineString),
    Area(MultiPolygon),
}

impl TryFrom<geojson::Geometry> for Geometry {
    type Error = MapError;

    fn try_from(given: geojson::Geometry) -> Result<Self, MapError> {
        if has_short_position(&given.value) {
            return Err(MapError("one of its points lacks a longitude or a latitude".into()));
        }
        match geo::Geometry::<f64>::try_from(&given.value).map_err(|error| MapError(error.to_string()))? {
            geo::Geometry::Point(point) => Ok(Self::Point(point)),
            geo::Geometry::MultiPoint(points) if points.0.len() == 1 => Ok(Self::Point(points.0[0])),
            geo::Geometry::LineString(line) => Ok(Self::Line(MultiLineString(vec![line]))),
            geo::Geometry::MultiLineString(lines) => Ok(Self::Line(lines)),
            geo::Geometry::Polygon(polygon) => Ok(Self::Area(MultiPolygon(vec![polygon]))),
            geo::Geometry::MultiPolygon(polygons) => Ok(Self::Area(polygons)),
            _ => Err(MapError(format!(
                "a {} cannot be used; split it into its parts",
                given.value.type_name()
            ))),
        }
    }
}

/// The library checks this only of a lone point, and panics when it converts any other.
fn has_short_position(given: &geojson::GeometryValue) -> bool {
    use geojson::GeometryValue::*;
    let is_short = |position: &geojson::Position| position.len() < 2;
    match given {
        Point { coordinates } => is_short(coordinates),
        MultiPoint { coordinates } | LineString { coordinates } => coordinates.iter().any(is_short),
        MultiLineString { coordinates } | Polygon { coordinates } => {
            coordinates.iter().flatten().any(is_short)
        }
        MultiPolygon { coordinates } => coordinates.iter().flatten().flatten().any(is_short),
        GeometryCollection { geometries } => geometries.iter().any(|part| has_short_position(&part.value)),
    }
}

/// GeoJSON's nested lists, written from where they are. The library would first copy every point.
#[derive(Clone, Copy)]
enum Coordinates<'a> {
    Point(Coord),
    Line(&'a LineString),
    Lines(&'a [LineString]),
    Polygon(&'a Polygon),
    Polygons(&'a [Polygon]),
}

impl Serialize for Coordinates<'_> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        match *self {
            Self::Point(at) => [at.x, at.y].serialize(to),
            Self::Line(line) => to.collect_seq(line.0.iter().copied().map(Self::Point)),
            Self::Lines(lines) => to.collect_seq(lines.iter().map(Self::Line)),
            Self::Polygon(polygon) => {
                to.collect_seq(std::iter::once(polygon.exterior()).chain(polygon.interiors()).map(Self::Line))
            }
            Self::Polygons(polygons) => to.collect_seq(polygons.iter().map(Self::Polygon)),
        }
    }
}

impl Serialize for Geometry {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        let (kind, coordinates) = match self {
            Self::Point(point) => ("Point", Coordinates::Point(point.0)),
            Self::Line(lines) if lines.0.len() == 1 => ("LineString", Coordinates::Line(&lines.0[0])),
            Self::Line(lines) => ("MultiLineString", Coordinates::Lines(&lines.0)),
            Self::Area(polygons) if polygons.0.len() == 1 => {
                ("Polygon", Coordinates::Polygon(&polygons.0[0]))
            }
            Self::Area(polygons) => ("MultiPolygon", Coordinates::Polygons(&polygons.0)),
        };
        let mut object = to.serialize_struct("Geometry", 2)?;
        object.serialize_field("type", kind)?;
        object.serialize_field("coordinates", &coordinates)?;
        object.end()
    }
}

impl Geometry {
    /// GeoJSON from outside: a geometry, or a feature that has one.
    pub fn read(given: &Value, site: Option<Position>) -> Result<Self, MapError> {
        check_crs(given)?;
        let geometry = geojson::Geometry::deserialize(given.get("geometry").unwrap_or(given))
            .map_err(|error| MapError(format!("its geometry is not GeoJSON: {error}")))?;
        Self::try_from(geometry)?.checked(site)
    }

    pub fn point(at: Position, site: Option<Position>) -> Result<Self, MapError> {
        Self::Point(Point::new(at.longitude, at.latitude)).checked(site)
    }

    fn checked(self, site: Option<Position>) -> Result<Self, MapError> {
        let corners: Vec<Coord> = match &self {
            Self::Point(point) => vec![point.0],
            Self::Line(lines) => lines.coords_iter().collect(),
            Self::Area(polygons) => polygons.coords_iter().collect(),
        };
        if !(1..=MOST_POINTS).contains(&corners.len()) {
            return Err(MapError(format!("it has {} points; a shape has 1 to {MOST_POINTS}", corners.len())));
        }
        corners.into_iter().try_for_each(|corner| check_position(corner, site))?;
        match self {
            Self::Line(lines) if Geodesic.length(&lines) == 0.0 => {
                Err(MapError("its line has no length".into()))
            }
            Self::Area(polygons) => {
                let polygons = polygons.remove_repeated_points().orient(geo::orient::Direction::Default);
                check_outline(&polygons)?;
                let area = Self::Area(polygons);
                if area.area_m2() > Some(0.0) {
                    Ok(area)
                } else {
                    Err(MapError("its outline encloses nothing".into()))
                }
            }
            other => Ok(other),
        }
    }

    pub fn centre(&self) -> Position {
        let centre = match self {
            Self::Point(point) => Some(*point),
            Self::Line(lines) => lines.centroid(),
            Self::Area(polygons) => polygons.centroid(),
        };
        // Only a geometry without points has none, and that is refused.
        let (longitude, latitude) = centre.unwrap_or_default().x_y();
        Position { latitude: rounded(latitude, 7), longitude: rounded(longitude, 7) }
    }

    pub fn outline(&self) -> Option<&MultiPolygon> {
        if let Self::Area(polygons) = self { Some(polygons) } else { None }
    }

    pub fn area_m2(&self) -> Option<f64> {
        Some(Plane::at(self.centre()).flatten(self.outline()?).unsigned_area())
    }

    pub fn length_m(&self) -> Option<f64> {
        if let Self::Line(lines) = self { Some(Geodesic.length(lines)) } else { None }
    }

    /// Unlike its centre, it lies on a bent area too.
    pub(super) fn middle(&self) -> Option<Point> {
        match self {
            Self::Point(point) => Some(*point),
            Self::Line(lines) => lines.centroid(),
            Self::Area(polygons) => polygons.interior_point(),
        }
    }

    /// Whether the middle of `inner` is in this area.
    pub fn holds(&self, inner: &Self) -> bool {
        self.outline().is_some_and(|outline| inner.middle().is_some_and(|middle| outline.intersects(&middle)))
    }

    /// How much of this area lies in `other`, from 0 to 1.
    pub fn share_in(&self, other: &Self) -> f64 {
        let (Some(own), Some(other)) = (self.outline(), other.outline()) else { return 0.0 };
        if own.bounding_rect().zip(other.bounding_rect()).is_some_and(|(a, b)| !a.intersects(&b)) {
            return 0.0;
        }
        let plane = Plane::at(self.centre());
        let own = plane.flatten(own);
        own.intersection(&plane.flatten(other)).unsigned_area() / own.unsigned_area()
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.share_in(other).max(other.share_in(self)) > LEAST_OVERLAP
    }
}

/// RFC 7946 has no `crs`, but GIS programs still write it.
pub(super) fn check_crs(object: &Value) -> Result<(), MapError> {
    match object["crs"]["properties"]["name"].as_str() {
        Some(name) if !["CRS84", ":4326", ":4979"].iter().any(|end| name.to_uppercase().ends_with(end)) => {
            Err(MapError(format!("its coordinates are in {name:.60}; save it in WGS 84 (EPSG:4326)")))
        }
        _ => Ok(()),
    }
}

/// Each part alone comes first: the library compares a part with those it has not checked, and may panic.
fn check_outline(parts: &MultiPolygon) -> Result<(), MapError> {
    for (number, part) in (1..).zip(parts) {
        let flawed = |flaw| MapError(format!("its outline is not valid in part {number}: {flaw}"));
        // The library takes this for an empty part, and would count the hole as ground.
        if part.exterior().0.is_empty() && part.coords_count() > 0 {
            return Err(flawed("it has a hole, and nothing around it".to_owned()));
        }
        part.check_validation().map_err(|flaw| flawed(flaw.to_string()))?;
    }
    if parts.0.len() > 1 {
        parts.check_validation().map_err(|flaw| MapError(format!("its outline is not valid: {flaw}")))?;
    }
    Ok(())
}

fn check_position(Coord { x, y }: Coord, site: Option<Position>) -> Result<(), MapError> {
    if !(x.abs() <= 180.0 && y.abs() <= 180.0) || x.abs().min(y.abs()) > 90.0 {
        return Err(MapError(format!(
            "{x}, {y} are not degrees, but look like a projected CRS; save it in WGS 84 (EPSG:4326)"
        )));
    }
    let from_site = |longitude, latitude| Some(metres_between(site?, Position { latitude, longitude }));
    let swapped = || {
        MapError(format!(
            "latitude and longitude are swapped: {y} was given as the latitude. GeoJSON puts the longitude first"
        ))
    };
    if y.abs() > 90.0 {
        return Err(swapped());
    }
    match from_site(x, y).filter(|metres| *metres > FURTHEST_FROM_SITE_M) {
        None => Ok(()),
        Some(_) if x.abs() <= 90.0 && from_site(y, x) <= Some(FURTHEST_FROM_SITE_M) => Err(swapped()),
        Some(metres) => Err(MapError(format!(
            "it lies {:.0} km from the site; check its CRS, and the site file's latitude and longitude",
            metres / 1000.0
        ))),
    }
}

/// On the WGS 84 ellipsoid.
pub fn metres_between(a: Position, b: Position) -> f64 {
    Geodesic.distance(Point::new(a.longitude, a.latitude), Point::new(b.longitude, b.latitude))
}

pub fn rounded(value: f64, decimals: u8) -> f64 {
    let scale = 10_f64.powi(decimals.into());
    (value * scale).round() / scale + 0.0
}

/// Metres east and north of an origin. Over one site the earth's curve does not show.
#[derive(Clone, Copy)]
pub(super) struct Plane {
    origin: Coord,
    metres_a_degree: Coord,
}

impl Plane {
    pub fn at(origin: Position) -> Self {
        const STEP: f64 = 1e-4;
        let Position { latitude, longitude } = origin;
        let scale = |latitude, longitude| metres_between(origin, Position { latitude, longitude }) / STEP;
        let towards_equator = latitude - STEP.copysign(latitude);
        Self {
            origin: Coord { x: longitude, y: latitude },
            metres_a_degree: Coord {
                x: scale(latitude, longitude + STEP),
                y: scale(towards_equator, longitude),
            },
        }
    }

    pub fn flatten(self, outline: &MultiPolygon) -> MultiPolygon {
        let Self { origin, metres_a_degree: scale } = self;
        outline.map_coords(|at| Coord { x: (at.x - origin.x) * scale.x, y: (at.y - origin.y) * scale.y })
    }

    /// To about a millimetre.
    pub fn lift(self, flat: &MultiPolygon) -> Geometry {
        let Self { origin, metres_a_degree: scale } = self;
        let lifted = flat.map_coords(|at| Coord {
            x: rounded(origin.x + at.x / scale.x, 8),
            y: rounded(origin.y + at.y / scale.y, 8),
        });
        Geometry::Area(lifted.orient(geo::orient::Direction::Default))
    }
}

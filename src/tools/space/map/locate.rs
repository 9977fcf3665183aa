//! Where something is, and how far it is from something else.

use headgate_access::Module;
use headgate_records::map::{Geometry, Map, Shape, ShapeId, metres_between, rounded};
use headgate_site::{Name, PlaceId, Position, Site};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::edit::{device, device_id};
use crate::resolve::{self, Named};
use crate::space::spec;
use crate::thing::Thing;
use crate::{Caller, Class, Context, Failure, ReadTool, Spec, Tool};

const MOST_CANDIDATES: usize = 200;

#[derive(Clone, Debug, Serialize)]
pub struct Location {
    pub name: Name,
    pub lat: f64,
    pub lng: f64,
    /// Set if it is not drawn itself, and this is the centre of a place around it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub approximated_by: Option<Name>,
}

impl Location {
    pub(super) fn position(&self) -> Position {
        Position { latitude: self.lat, longitude: self.lng }
    }

    fn metres_to(&self, other: &Self) -> f64 {
        rounded(metres_between(self.position(), other.position()), 1)
    }
}

/// Anything that may have a position.
#[derive(Clone, Copy)]
pub(super) struct Spot<'a> {
    pub id: Uuid,
    pub name: &'a Name,
    pub drawn: Option<&'a Geometry>,
    pub address: Option<&'a str>,
    pub within: Option<PlaceId>,
}

impl Named for Spot<'_> {
    fn uuid(&self) -> Uuid {
        self.id
    }

    fn name(&self) -> &Name {
        self.name
    }
}

impl<'a> Spot<'a> {
    fn of_shape(id: Uuid, name: &'a Name, shape: Option<&'a Shape>, within: Option<PlaceId>) -> Self {
        let address = shape.and_then(|shape| shape.address.as_deref());
        Self { id, name, drawn: shape.map(|shape| &shape.geometry), address, within }
    }

    pub(super) fn of_thing(thing: Thing<'a>, map: &'a Map) -> Self {
        let shape = match thing {
            Thing::Place(place) => map.of_place(place.id),
            _ => device_id(thing).and_then(|device| map.marker(device)).map(|row| &row.record),
        };
        Self::of_shape(thing.uuid(), thing.own_name(), shape, thing.place())
    }

    pub(super) fn all(site: &'a Site, map: &'a Map) -> Vec<Self> {
        let things = Thing::places(site).chain(Thing::devices(site)).map(|thing| Self::of_thing(thing, map));
        let others = map.rows().filter(|row| row.record.place().is_none() && row.record.device().is_none());
        things
            .chain(others.map(|row| Self::of_shape(row.id.0, &row.record.name, Some(&row.record), None)))
            .collect()
    }

    pub(super) fn find(all: &[Self], typed: &str) -> Result<Self, Failure> {
        match resolve::matching(typed, all.iter().copied()).as_slice() {
            [] => Err(resolve::not_found("place, device or shape", typed, all)),
            [spot] => Ok(*spot),
            alike => Err(crate::space::ambiguous(alike.iter().map(|spot| (spot.id, spot.name.to_string())))),
        }
    }

    pub(super) fn location(self, site: &Site, map: &Map) -> Result<Location, Failure> {
        let around = || site.ancestry(self.within).find_map(|place| map.of_place(place.id));
        let (geometry, approximated_by) = match self.drawn {
            Some(geometry) => (geometry, None),
            None => around().map(|shape| (&shape.geometry, Some(shape.name.clone()))).ok_or_else(|| {
                Failure::failed(format!("{} is not on the map, nor is any place around it.", self.name))
            })?,
        };
        let Position { latitude: lat, longitude: lng } = geometry.centre();
        Ok(Location { name: self.name.clone(), lat, lng, approximated_by })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct GetDeviceLocation {
    pub device_id: String,
}

#[derive(Debug, Serialize)]
pub struct DeviceLocation {
    #[serde(flatten)]
    pub location: Location,
    /// By the site file.
    pub place: Option<String>,
    pub shape_id: Option<ShapeId>,
}

impl Tool for GetDeviceLocation {
    const SPEC: Spec =
        spec("get_device_location", "Where a device is", Class::Read, "A device's coordinates.");
    type Output = DeviceLocation;
}

impl ReadTool for GetDeviceLocation {
    async fn read(self, context: &Context, _: &Caller) -> Result<DeviceLocation, Failure> {
        let (map, site) = (super::load(context).await?, context.engine.site());
        let (thing, device) = device(&site, &self.device_id)?;
        Ok(DeviceLocation {
            location: Spot::of_thing(thing, &map).location(&site, &map)?,
            place: site.path(thing.place()),
            shape_id: map.marker(device).map(|row| row.id),
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct DistanceBetween {
    pub target_a: String,
    pub target_b: String,
}

#[derive(Debug, Serialize)]
pub struct Distance {
    pub distance_m: f64,
    pub a: Location,
    pub b: Location,
}

impl Tool for DistanceBetween {
    const SPEC: Spec = spec(
        "distance_between",
        "Distance",
        Class::Read,
        "Metres in a straight line between the centres of two places, devices or shapes.",
    )
    .in_module(Module::Map);
    type Output = Distance;
}

impl ReadTool for DistanceBetween {
    async fn read(self, context: &Context, _: &Caller) -> Result<Distance, Failure> {
        let (map, site) = (super::load(context).await?, context.engine.site());
        let all = Spot::all(&site, &map);
        let locate = |typed: &str| Spot::find(&all, typed)?.location(&site, &map);
        let (a, b) = (locate(&self.target_a)?, locate(&self.target_b)?);
        Ok(Distance { distance_m: a.metres_to(&b), a, b })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct Nearest {
    pub reference: String,
    pub candidates: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Ranking {
    pub reference: Location,
    /// The nearest first.
    pub results: Vec<Ranked>,
    /// Why each of the others has no position.
    pub unresolved: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Ranked {
    pub distance_m: f64,
    #[serde(flatten)]
    pub location: Location,
}

impl Tool for Nearest {
    const SPEC: Spec = spec(
        "nearest",
        "Nearest",
        Class::Read,
        "Sort up to 200 places, devices or shapes by their distance from another.",
    )
    .in_module(Module::Map);
    type Output = Ranking;
}

impl ReadTool for Nearest {
    async fn read(self, context: &Context, _: &Caller) -> Result<Ranking, Failure> {
        if !(1..=MOST_CANDIDATES).contains(&self.candidates.len()) {
            return Err(Failure::invalid(format!("Give 1 to {MOST_CANDIDATES} candidates.")));
        }
        let (map, site) = (super::load(context).await?, context.engine.site());
        let all = Spot::all(&site, &map);
        let reference = Spot::find(&all, &self.reference)?.location(&site, &map)?;
        let (mut results, mut unresolved) = (Vec::new(), Vec::new());
        for typed in &self.candidates {
            // Not `Spot::find`, whose search for a likely name is too slow to make 200 times.
            match resolve::matching(typed, all.iter().copied()).as_slice() {
                [spot] => match spot.location(&site, &map) {
                    Ok(location) => {
                        results.push(Ranked { distance_m: reference.metres_to(&location), location })
                    }
                    Err(failure) => unresolved.push(failure.message),
                },
                alike => unresolved.push(format!("{} things are called \"{typed:.100}\".", alike.len())),
            }
        }
        results.sort_by(|a, b| a.distance_m.total_cmp(&b.distance_m));
        Ok(Ranking { reference, results, unresolved })
    }
}

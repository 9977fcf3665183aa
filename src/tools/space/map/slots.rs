//! What the map or the site expects a device for, and has none.

use std::collections::{HashMap, HashSet};

use headgate_access::Module;
use headgate_records::Row;
use headgate_records::map::{Fitting, Map, Role, ShapeId};
use headgate_site::{Name, OutputKind, Place, PlaceId, PlaceKind, Site};
use headgate_store::column::word_enum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::MAP_ID;
use crate::several::given;
use crate::{Caller, Class, Context, Drawer, Excerpt, Failure, ReadTool, Spec, Tool, resolve};

const MOST_ROWS: usize = 100;

word_enum!(SlotKind, "a kind of slot" {
    Shape = "shape",
    Fitting = "fitting",
    Actuator = "actuator",
    SensorRole = "sensor_role",
    Weather = "weather",
});

#[derive(Deserialize, JsonSchema)]
pub struct ListUnboundSlots {
    pub facility_id: Option<String>,
    /// A comma list of shape, fitting, actuator, sensor_role, weather.
    pub kinds: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Slots {
    pub slots: Excerpt<Slot>,
}

#[derive(Debug, Serialize)]
pub struct Slot {
    pub kind: SlotKind,
    pub name: Name,
    pub lacks: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shape_id: Option<ShapeId>,
}

impl Tool for ListUnboundSlots {
    const SPEC: Spec = Spec::new(
        "list_unbound_slots",
        "Slots without a device",
        Drawer::Device,
        Class::Read,
        "Markers, sprinklers and houses that lack the device which they need.",
    )
    .in_module(Module::Map)
    .hiding(MAP_ID);
    type Output = Slots;
}

impl ReadTool for ListUnboundSlots {
    async fn read(self, context: &Context, _: &Caller) -> Result<Slots, Failure> {
        let typed_kinds =
            self.kinds.iter().flat_map(|kinds| kinds.split(',')).filter(|kind| !kind.trim().is_empty());
        let kinds: Vec<SlotKind> =
            typed_kinds.map(str::parse).collect::<Result<_, _>>().map_err(Failure::invalid)?;
        // A hidden device fills its slot too. No device that exists is named.
        let (map, site) = (super::load(context).await?, context.engine.whole().site());
        let wanted = given(self.facility_id)
            .map(|typed| resolve::one("place", &typed, site.places.iter()))
            .transpose()?;
        let places = site
            .places
            .iter()
            .filter(|place| wanted.is_none_or(|wanted| site.is_within(Some(place.id), wanted.id)));
        let stock = Stock::of(&site);
        let slots = of_shapes(&site, &map, wanted.map(|place| place.id))
            .chain(places.flat_map(|place| of_place(&stock, &map, place)));
        Ok(Slots {
            slots: Excerpt::of(
                slots.filter(|slot| kinds.is_empty() || kinds.contains(&slot.kind)),
                MOST_ROWS,
            ),
        })
    }
}

fn of_shapes<'a>(site: &'a Site, map: &'a Map, within: Option<PlaceId>) -> impl Iterator<Item = Slot> + 'a {
    map.rows().filter_map(move |Row { id, record: shape, .. }| {
        let (kind, lacks) = match &shape.role {
            Role::Place { .. } if shape.is_orphan(site) => (SlotKind::Shape, "its place, which was removed"),
            Role::Device { .. } if shape.is_orphan(site) => {
                (SlotKind::Shape, "its device, which was removed")
            }
            Role::Equipment(equipment) => match equipment.valve {
                Some(valve) if site.output(valve).is_none() => {
                    (SlotKind::Fitting, "its valve, which was removed")
                }
                None if !matches!(equipment.fitting, Fitting::Pipe { .. }) => (SlotKind::Fitting, "a valve"),
                _ => return None,
            },
            _ => return None,
        };
        let is_wanted = within
            .is_none_or(|place| map.outline_of(place).is_some_and(|outline| outline.holds(&shape.geometry)));
        is_wanted.then(|| Slot { kind, name: shape.name.clone(), lacks, shape_id: Some(*id) })
    })
}

/// What each place has in it, at any depth. The place `None` is the whole site.
#[derive(Default)]
struct Stock<'a> {
    outputs: HashMap<PlaceId, Vec<OutputKind>>,
    /// Of the air, and not of the soil.
    measurements: HashSet<(Option<PlaceId>, &'a str)>,
}

impl<'a> Stock<'a> {
    fn of(site: &'a Site) -> Self {
        let mut stock = Self::default();
        for output in &site.outputs {
            site.ancestry(output.place)
                .for_each(|place| stock.outputs.entry(place.id).or_default().push(output.kind));
        }
        for input in site.inputs.iter().filter(|input| !site.is_soil_probe(input)) {
            let measurements = site.measurements(input);
            for place in site.ancestry(input.place).map(|place| Some(place.id)).chain([None]) {
                stock.measurements.extend(measurements.iter().map(|it| (place, it.name.as_str())));
            }
        }
        stock
    }
}

fn of_place(stock: &Stock, map: &Map, place: &Place) -> Vec<Slot> {
    let has = |kind| stock.outputs.get(&place.id).is_some_and(|kinds| kinds.contains(&kind));
    let measures = |name: &'static str| stock.measurements.contains(&(Some(place.id), name));
    let site_measures =
        |names: [&'static str; 3]| names.into_iter().any(|name| stock.measurements.contains(&(None, name)));
    let mut needs = Vec::new();
    if let Some(Role::Place { facility, .. }) = map.of_place(place.id).map(|shape| &shape.role) {
        needs.extend([
            (
                facility.heating_kw.is_some() && !has(OutputKind::Heater),
                SlotKind::Actuator,
                "an output for its heating",
            ),
            (
                facility.fan_m3_per_h.is_some() && !has(OutputKind::Fan),
                SlotKind::Actuator,
                "an output for its fans",
            ),
            (
                facility.vent_area_m2.is_some() && !has(OutputKind::Vent),
                SlotKind::Actuator,
                "an output for its vents",
            ),
        ]);
    }
    let (is_house, is_open_ground) = (place.kind == PlaceKind::Facility, place.kind == PlaceKind::Zone);
    needs.extend([
        (is_house && !measures("temperature"), SlotKind::SensorRole, "a temperature sensor"),
        (is_house && !measures("humidity"), SlotKind::SensorRole, "a humidity sensor"),
        (
            is_house && has(OutputKind::Vent) && !site_measures(["wind", "wind_speed", "speed"]),
            SlotKind::Weather,
            "a wind speed sensor, for its vents",
        ),
        (
            is_open_ground
                && has(OutputKind::Valve)
                && !site_measures(["rain", "rain_rate", "precipitation"]),
            SlotKind::Weather,
            "a rain gauge, for its watering",
        ),
    ]);
    let unmet = needs.into_iter().filter(|(is_unmet, ..)| *is_unmet);
    unmet.map(|(_, kind, lacks)| Slot { kind, name: place.name.clone(), lacks, shape_id: None }).collect()
}

//! Design figures: irrigation equipment by area, and what a facility can heat and air.

use std::collections::HashMap;

use headgate_records::Row;
use headgate_records::map::{
    Capacity, Facility, Fitting, Map, Role, Scatter, Shape, ShapeId, metres_between, rounded,
};
use headgate_site::{Name, Place, PlaceId, PlaceKind, Site};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::several::given;
use crate::space::spec;
use crate::{Caller, Class, Context, Excerpt, Failure, ReadTool, Spec, Tool, resolve};

const MOST_ROWS: usize = 100;
const DESIGN_FIGURES: [&str; 1] =
    ["These are design figures from the map, not measurements. Null is not known."];

/// Each piece of equipment, by where it is drawn and where its valve is.
struct Fittings<'a> {
    map: &'a Map,
    rows: Vec<&'a Row<Shape>>,
    drawn: Scatter,
    /// Positions in `rows`.
    fed_from: HashMap<PlaceId, Vec<usize>>,
}

impl<'a> Fittings<'a> {
    fn of(site: &Site, map: &'a Map) -> Self {
        let rows: Vec<_> = map.rows().filter(|row| row.record.equipment().is_some()).collect();
        let mut fed_from: HashMap<_, Vec<_>> = HashMap::new();
        for (at, row) in rows.iter().enumerate() {
            let place = row.record.equipment().and_then(|equipment| site.output(equipment.valve?)?.place);
            site.ancestry(place).for_each(|place| fed_from.entry(place.id).or_default().push(at));
        }
        Self { map, drawn: Scatter::of(rows.iter().map(|row| &row.record.geometry)), rows, fed_from }
    }

    /// What is drawn in the place, or is fed by a valve of it.
    fn within(&self, place: &Place) -> Vec<&'a Row<Shape>> {
        let outline = self.map.outline_of(place.id);
        let mut inside = outline.map(|outline| self.drawn.held_by(outline)).unwrap_or_default();
        inside.extend(self.fed_from.get(&place.id).into_iter().flatten());
        inside.sort_unstable();
        inside.dedup();
        inside.into_iter().map(|at| self.rows[at]).collect()
    }
}

fn valve_name(site: &Site, shape: &Shape) -> Option<Name> {
    Some(site.output(shape.equipment()?.valve?)?.name.clone())
}

#[derive(Debug, Serialize)]
pub struct Irrigation {
    pub area: Name,
    pub area_m2: Option<f64>,
    pub sprinklers: Totals,
    pub drip_lines: Totals,
    pub pipes: Totals,
    /// With everything running, over the whole area.
    pub rate_mm_per_h: Option<f64>,
    pub valves: Vec<Name>,
}

#[derive(Debug, Serialize)]
pub struct Totals {
    pub count: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub length_m: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub emitters: Option<u64>,
    /// Absent unless each has a flow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flow_l_per_h: Option<f64>,
}

impl Totals {
    fn of(word: &str, rows: &[&Row<Shape>]) -> Self {
        let shapes = rows.iter().map(|row| &row.record).filter(|shape| shape.word() == word);
        let count = shapes.clone().count();
        let sum = |of: fn(&Shape) -> Option<f64>| {
            shapes.clone().map(of).sum::<Option<f64>>().filter(|_| count > 0).map(|sum| rounded(sum, 1))
        };
        Self {
            count,
            length_m: sum(|shape| shape.geometry.length_m()),
            emitters: shapes.clone().map(Shape::emitters).sum::<Option<u64>>().filter(|_| count > 0),
            flow_l_per_h: sum(Shape::flow_l_per_h),
        }
    }
}

impl Irrigation {
    fn of(site: &Site, map: &Map, place: &Place, rows: &[&Row<Shape>]) -> Self {
        let [sprinklers, drip_lines, pipes] =
            ["sprinkler", "drip_line", "pipe"].map(|word| Totals::of(word, rows));
        let area = map.outline_of(place.id).and_then(|outline| outline.area_m2());
        let watering = [&sprinklers, &drip_lines].into_iter().filter(|totals| totals.count > 0);
        let flow = watering.map(|totals| totals.flow_l_per_h).sum::<Option<f64>>().filter(|flow| *flow > 0.0);
        let mut valves: Vec<_> = rows.iter().filter_map(|row| valve_name(site, &row.record)).collect();
        valves.sort_by(|a, b| a.key().cmp(b.key()));
        valves.dedup();
        Self {
            area: place.name.clone(),
            area_m2: area.map(|area| rounded(area, 1)),
            rate_mm_per_h: flow.zip(area).map(|(flow, area)| rounded(flow / area, 1)),
            sprinklers,
            drip_lines,
            pipes,
            valves,
        }
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct GetMapEquipment {
    pub area_name: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct EquipmentByArea {
    /// A place includes those inside it.
    pub areas: Excerpt<Irrigation>,
    #[serde(rename = "_reading")]
    pub reading: [&'static str; 1],
}

impl Tool for GetMapEquipment {
    const SPEC: Spec = spec(
        "get_map_equipment",
        "Irrigation equipment",
        Class::Read,
        "Sprinklers, drip and design flow by place.",
    );
    type Output = EquipmentByArea;
}

impl ReadTool for GetMapEquipment {
    async fn read(self, context: &Context, _: &Caller) -> Result<EquipmentByArea, Failure> {
        let (map, site) = (super::load(context).await?, context.engine.site());
        let wanted = given(self.area_name)
            .map(|typed| resolve::one("place", &typed, site.places.iter()))
            .transpose()?;
        let places = site.places.iter().filter(|place| wanted.is_none_or(|wanted| wanted.id == place.id));
        let fittings = Fittings::of(&site, &map);
        let areas = places.map(|place| (place, fittings.within(place)));
        let areas = Excerpt::of(areas.filter(|(_, rows)| wanted.is_some() || !rows.is_empty()), MOST_ROWS);
        let areas = areas.map(|(place, rows)| Irrigation::of(&site, &map, place, &rows));
        Ok(EquipmentByArea { areas, reading: DESIGN_FIGURES })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct GetMapEquipmentDetail {
    pub area_name: String,
}

#[derive(Debug, Serialize)]
pub struct EquipmentDetail {
    #[serde(flatten)]
    pub summary: Irrigation,
    pub equipment: Excerpt<Piece>,
    #[serde(rename = "_reading")]
    pub reading: [&'static str; 1],
}

#[derive(Debug, Serialize)]
pub struct Piece {
    pub shape_id: ShapeId,
    pub name: Name,
    #[serde(flatten)]
    pub fitting: Fitting,
    pub lat: f64,
    pub lng: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub valve: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub length_m: Option<f64>,
    /// From a sprinkler to the nearest other one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spacing_m: Option<f64>,
}

impl Tool for GetMapEquipmentDetail {
    const SPEC: Spec = spec(
        "get_map_equipment_detail",
        "Each sprinkler and pipe",
        Class::Read,
        "Each sprinkler and pipe in a place.",
    );
    type Output = EquipmentDetail;
}

impl ReadTool for GetMapEquipmentDetail {
    async fn read(self, context: &Context, _: &Caller) -> Result<EquipmentDetail, Failure> {
        let (map, site) = (super::load(context).await?, context.engine.site());
        let place = resolve::one("place", &self.area_name, site.places.iter())?;
        let rows = Fittings::of(&site, &map).within(place);
        let sprinklers = rows.iter().filter(|row| row.record.word() == "sprinkler");
        let heads: Vec<_> = sprinklers.map(|row| (row.id, row.record.geometry.centre())).collect();
        let pieces = rows.iter().take(MOST_ROWS).filter_map(|Row { id, record: shape, .. }| {
            let at = shape.geometry.centre();
            let others = heads.iter().filter(|(other, _)| other != id && shape.word() == "sprinkler");
            // The geodesic is too slow for every pair; which is nearest shows on a flat earth too.
            let squeeze = at.latitude.to_radians().cos();
            let flat = |to: &headgate_site::Position| {
                (to.latitude - at.latitude).hypot((to.longitude - at.longitude) * squeeze)
            };
            let nearest = others.map(|(_, to)| to).min_by(|a, b| flat(a).total_cmp(&flat(b)));
            Some(Piece {
                shape_id: *id,
                name: shape.name.clone(),
                fitting: shape.equipment()?.fitting,
                lat: at.latitude,
                lng: at.longitude,
                valve: valve_name(&site, shape),
                length_m: shape.geometry.length_m().map(|length| rounded(length, 1)),
                spacing_m: nearest.map(|to| rounded(metres_between(at, *to), 1)),
            })
        });
        Ok(EquipmentDetail {
            equipment: Excerpt {
                total: rows.len(),
                items: pieces.collect(),
                truncated: rows.len() > MOST_ROWS,
            },
            summary: Irrigation::of(&site, &map, place, &rows),
            reading: DESIGN_FIGURES,
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct GetFacilityCapacity {
    pub facility_name: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Capacities {
    pub facilities: Excerpt<FacilityCapacity>,
    #[serde(rename = "_reading")]
    pub reading: [&'static str; 2],
}

#[derive(Debug, Serialize)]
pub struct FacilityCapacity {
    pub name: Name,
    pub design: Facility,
    /// `None` if it has no outline.
    pub capacity: Option<Capacity>,
    pub irrigation: Irrigation,
}

impl Tool for GetFacilityCapacity {
    const SPEC: Spec = spec(
        "get_facility_capacity",
        "Facility capacity",
        Class::Read,
        "A house's volume and design heating, airing and watering.",
    );
    type Output = Capacities;
}

impl ReadTool for GetFacilityCapacity {
    async fn read(self, context: &Context, _: &Caller) -> Result<Capacities, Failure> {
        let (map, site) = (super::load(context).await?, context.engine.site());
        let facilities = site.places.iter().filter(|place| place.kind == PlaceKind::Facility);
        let chosen = match given(self.facility_name) {
            Some(typed) => vec![resolve::one("facility", &typed, facilities)?],
            None => facilities.collect(),
        };
        let fittings = Fittings::of(&site, &map);
        let described = Excerpt::of(chosen, MOST_ROWS).map(|place| {
            let design = match map.of_place(place.id) {
                Some(Shape { role: Role::Place { facility, .. }, .. }) => facility.clone(),
                _ => Facility::default(),
            };
            FacilityCapacity {
                name: place.name.clone(),
                capacity: map.outline_of(place.id).and_then(|outline| design.capacity(outline)),
                design,
                irrigation: Irrigation::of(&site, &map, place, &fittings.within(place)),
            }
        });
        let caveat =
            "Heat loss counts the cover alone, not wind, leaks or the ground, so the real lift is lower.";
        Ok(Capacities { facilities: described, reading: [DESIGN_FIGURES[0], caveat] })
    }
}

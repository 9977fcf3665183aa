//! What a shape stands for.

use std::collections::HashMap;
use std::sync::OnceLock;

use headgate_site::{InputId, Name, NameKey, OutputId, PlaceId, Site};
use headgate_store::StoreError;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{Facility, Geometry};
use crate::memo::Memo;
use crate::{Record, Row, Rows, record_id};

record_id!(ShapeId);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Shape {
    /// For a place or a device, its name when it was drawn.
    pub name: Name,
    pub role: Role,
    pub geometry: Geometry,
    pub address: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Role {
    Place {
        place: PlaceId,
        facility: Facility,
    },
    Device {
        device: DeviceId,
    },
    Equipment(Equipment),
    /// A gate, a tank, a road.
    Landmark,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DeviceId {
    Output(OutputId),
    Input(InputId),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Equipment {
    pub fitting: Fitting,
    /// The output that feeds it.
    pub valve: Option<OutputId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Fitting {
    Sprinkler { radius_m: Option<f64>, flow_l_per_h: Option<f64> },
    DripLine { emitter_spacing_cm: Option<f64>, emitter_l_per_h: Option<f64> },
    Pipe { diameter_mm: Option<f64> },
}

impl Record for Shape {
    type Id = ShapeId;
    const KIND: &'static str = "shape";

    fn label(&self) -> String {
        self.name.to_string()
    }

    /// A device has one marker.
    fn unique_key(&self) -> Option<NameKey> {
        self.device().map(|device| NameKey::new(&device.uuid().to_string()))
    }

    fn all(db: &Connection) -> Result<Rows<Self>, StoreError> {
        static PARSED: Memo<Shape> = Memo::new();
        PARSED.list(db)
    }

    fn places(&self) -> Vec<PlaceId> {
        self.place().into_iter().collect()
    }
}

impl DeviceId {
    pub fn uuid(self) -> Uuid {
        match self {
            Self::Output(id) => id.0,
            Self::Input(id) => id.0,
        }
    }

    /// Its name and its place, if `site` has it.
    pub fn in_site(self, site: &Site) -> Option<(&Name, Option<PlaceId>)> {
        match self {
            Self::Output(id) => site.output(id).map(|output| (&output.name, output.place)),
            Self::Input(id) => site.input(id).map(|input| (&input.name, input.place)),
        }
    }
}

impl Shape {
    pub fn place(&self) -> Option<PlaceId> {
        if let Role::Place { place, .. } = self.role { Some(place) } else { None }
    }

    pub fn device(&self) -> Option<DeviceId> {
        if let Role::Device { device } = self.role { Some(device) } else { None }
    }

    /// The place or the device that it stands for.
    pub fn subject(&self) -> Option<Uuid> {
        self.place().map(|place| place.0).or(self.device().map(DeviceId::uuid))
    }

    /// What `site` calls its place or its device.
    fn name_in<'a>(&self, site: &'a Site) -> Option<&'a Name> {
        match self.role {
            Role::Place { place, .. } => Some(&site.place(place)?.name),
            Role::Device { device } => Some(device.in_site(site)?.0),
            Role::Equipment(_) | Role::Landmark => None,
        }
    }

    pub fn equipment(&self) -> Option<&Equipment> {
        if let Role::Equipment(equipment) = &self.role { Some(equipment) } else { None }
    }

    /// Whether the place or device that it stands for has been removed.
    pub fn is_orphan(&self, site: &Site) -> bool {
        self.subject().is_some() && self.name_in(site).is_none()
    }

    /// The `type` in a map file.
    pub fn word(&self) -> &'static str {
        match &self.role {
            Role::Place { .. } => "place",
            Role::Device { .. } => "device",
            Role::Equipment(Equipment { fitting: Fitting::Sprinkler { .. }, .. }) => "sprinkler",
            Role::Equipment(Equipment { fitting: Fitting::DripLine { .. }, .. }) => "drip_line",
            Role::Equipment(Equipment { fitting: Fitting::Pipe { .. }, .. }) => "pipe",
            Role::Landmark => "landmark",
        }
    }

    /// Of a drip line.
    pub fn emitters(&self) -> Option<u64> {
        let Fitting::DripLine { emitter_spacing_cm, .. } = self.equipment()?.fitting else { return None };
        Some((self.geometry.length_m()? * 100.0 / emitter_spacing_cm?).round() as u64)
    }

    pub fn flow_l_per_h(&self) -> Option<f64> {
        match self.equipment()?.fitting {
            Fitting::Sprinkler { flow_l_per_h, .. } => flow_l_per_h,
            Fitting::DripLine { emitter_l_per_h, .. } => Some(self.emitters()? as f64 * emitter_l_per_h?),
            Fitting::Pipe { .. } => None,
        }
    }
}

/// A site has one.
pub struct Map {
    rows: Rows<Shape>,
    /// Where in `rows` each place and device is drawn.
    positions: OnceLock<HashMap<Uuid, usize>>,
}

impl Map {
    pub fn load(db: &Connection) -> Result<Self, StoreError> {
        Ok(Self { rows: Shape::all(db)?, positions: OnceLock::new() })
    }

    /// With today's names, and without the markers of devices that `whole` has and `shown` hides.
    pub fn seen_in(self, shown: &Site, whole: &Site) -> Self {
        let is_as_stored = |shape: &Shape| match shape.name_in(shown) {
            Some(name) => *name == shape.name,
            None => shape.name_in(whole).is_none(),
        };
        if self.shapes().all(is_as_stored) {
            return self;
        }
        let mut rows = self.rows.to_vec();
        rows.retain_mut(|Row { record: shape, .. }| {
            shape.name = shape.name_in(shown).unwrap_or(&shape.name).clone();
            is_as_stored(shape)
        });
        Self { rows: Rows::new(rows), positions: OnceLock::new() }
    }

    /// Oldest first.
    pub fn rows(&self) -> std::slice::Iter<'_, Row<Shape>> {
        self.rows.iter()
    }

    fn row_of(&self, subject: Uuid) -> Option<&Row<Shape>> {
        // Backwards, so that the oldest counts.
        let drawn = self.rows().enumerate().rev().filter_map(|(at, row)| Some((row.record.subject()?, at)));
        self.rows.get(*self.positions.get_or_init(|| drawn.collect()).get(&subject)?)
    }

    pub fn shapes(&self) -> impl Iterator<Item = &Shape> + Clone {
        self.rows.iter().map(|row| &row.record)
    }

    pub fn of_place(&self, place: PlaceId) -> Option<&Shape> {
        self.row_of(place.0).map(|row| &row.record)
    }

    pub fn outline_of(&self, place: PlaceId) -> Option<&Geometry> {
        self.of_place(place).map(|shape| &shape.geometry).filter(|geometry| geometry.outline().is_some())
    }

    pub fn marker(&self, device: DeviceId) -> Option<&Row<Shape>> {
        self.row_of(device.uuid())
    }

    /// The shapes that change when `heir` replaces `old`, as they then are. An heir with a marker keeps its own.
    pub fn handed_over(&self, old: DeviceId, heir: DeviceId) -> Vec<Row<Shape>> {
        let (mut rows, has_marker) = (self.rows.to_vec(), self.marker(heir).is_some());
        rows.retain_mut(|row| match (&mut row.record.role, heir) {
            (Role::Device { device }, _) if *device == old && !has_marker => {
                *device = heir;
                true
            }
            (Role::Equipment(Equipment { valve, .. }), DeviceId::Output(heir))
                if valve.map(DeviceId::Output) == Some(old) =>
            {
                *valve = Some(heir);
                true
            }
            _ => false,
        });
        rows
    }

    /// The smallest place on which a point or a line's middle lies, or nine tenths of an area.
    pub fn place_around(&self, site: &Site, inner: &Geometry) -> Option<PlaceId> {
        let middle = Geometry::Point(inner.middle()?);
        let holds = |outer: &Geometry| {
            outer.holds(&middle) && (inner.outline().is_none() || inner.share_in(outer) >= 0.9)
        };
        let around = self.shapes().filter(|shape| shape.place().is_some() && !shape.is_orphan(site));
        let sized = around
            .filter(|shape| holds(&shape.geometry))
            .filter_map(|shape| shape.geometry.area_m2().zip(shape.place()));
        sized.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, place)| place)
    }
}

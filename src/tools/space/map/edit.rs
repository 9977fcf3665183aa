//! Placing a device, and deleting a shape.

use headgate_access::{Module, Permission};
use headgate_records::map::{DeviceId, Geometry, Map, Role, Shape, metres_between};
use headgate_site::{Name, Position, Site};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{MAP_ID, unusable};
use crate::record::{Edit, Edited};
use crate::space::{one_record, spec};
use crate::thing::Thing;
use crate::{Change, Class, Context, Failure, Preview, Spec, Target, Tool, WriteTool};

/// An edit of a shape, which belongs to a place, to a device, or else to the whole site.
#[derive(Serialize, Deserialize)]
pub struct MapEdit {
    edit: Edit<Shape>,
    device: Option<DeviceId>,
    /// In place of the list of fields.
    preview: Preview,
}

impl Change for MapEdit {
    type Output = Edited;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        Ok(self.preview.clone())
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<Edited, Failure> {
        self.edit.apply(context, by).await
    }

    fn targets(&self) -> Vec<Target> {
        let mut targets = self.edit.targets();
        targets.extend(self.device.map(|device| match device {
            DeviceId::Output(id) => Target::Output(id),
            DeviceId::Input(id) => Target::Input(id),
        }));
        targets
    }
}

pub(super) fn device_id(thing: Thing) -> Option<DeviceId> {
    match thing {
        Thing::Output(output) => Some(DeviceId::Output(output.id)),
        Thing::Input(input) => Some(DeviceId::Input(input.id)),
        _ => None,
    }
}

pub(super) fn device<'a>(site: &'a Site, typed: &str) -> Result<(Thing<'a>, DeviceId), Failure> {
    let thing = Thing::find(site, "device", typed, Thing::devices(site))?;
    Ok((thing, device_id(thing).ok_or_else(|| Failure::invalid("That is not a device."))?))
}

#[derive(Deserialize, JsonSchema)]
pub struct SetDeviceLocation {
    pub device_id: String,
    pub lat: f64,
    pub lng: f64,
}

impl Tool for SetDeviceLocation {
    const SPEC: Spec = spec(
        "set_device_location",
        "Place a device on the map",
        Class::Approval,
        "Put a device's marker at WGS 84 degrees. The place that it belongs to does not change. A person must approve.",
    )
    .in_module(Module::Map)
    .needing(Permission::EditSettings)
    .hiding(MAP_ID);
    type Output = Edited;
}

impl WriteTool for SetDeviceLocation {
    type Change = MapEdit;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        let (site, map) = (context.engine.site(), context.read(Map::load)?);
        let (thing, device) = device(&site, &self.device_id)?;
        let (name, at) = (thing.own_name(), Position { latitude: self.lat, longitude: self.lng });
        let geometry = Geometry::point(at, site.position).map_err(unusable("That position"))?;
        let mut preview = Preview::of(format!("Put the marker of {name} at {}, {}.", self.lat, self.lng));
        if thing
            .place()
            .and_then(|place| map.outline_of(place))
            .is_some_and(|outline| !outline.holds(&geometry))
        {
            let place = thing.whereabouts(&site);
            preview.conflicts.push(format!("That is outside {place}, to which it still belongs."));
        }
        let old = map.marker(device).cloned();
        let address = old.as_ref().and_then(|old| old.record.address.clone());
        let marker = Shape { name: name.clone(), role: Role::Device { device }, geometry, address };
        let edit = match old {
            Some(old) => {
                preview
                    .effects
                    .push(format!("It moves {:.1} m.", metres_between(old.record.geometry.centre(), at)));
                Edit::change(old, marker)
            }
            None => Edit::create(marker),
        };
        Ok(MapEdit { edit: edit.with("warnings", &preview.conflicts), device: Some(device), preview })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct DeleteGeoShape {
    /// Id or name.
    pub shape_id: String,
}

impl Tool for DeleteGeoShape {
    const SPEC: Spec = spec(
        "delete_geo_shape",
        "Delete a shape",
        Class::Approval,
        "Take a shape off the map. Its place or device stays. A person must approve.",
    )
    .in_module(Module::Map)
    .needing(Permission::EditSettings);
    type Output = Edited;
}

impl WriteTool for DeleteGeoShape {
    type Change = MapEdit;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        let (site, map) = (context.engine.site(), super::as_seen(context, context.read(Map::load)?));
        let row = one_record(&self.shape_id, map.rows().map(|row| (row, &row.record.name)))?.clone();
        let shape = &row.record;
        let preview = Preview::of(format!("Take the {} \"{}\" off the map.", shape.word(), shape.name));
        if shape.is_orphan(&site) {
            // What it stood for is gone, so it is the whole site's.
            let row =
                headgate_records::Row { record: Shape { role: Role::Landmark, ..shape.clone() }, ..row };
            return Ok(MapEdit { edit: Edit::delete(row), device: None, preview });
        }
        let valve = shape.equipment().and_then(|equipment| site.output(equipment.valve?));
        let device = shape.device().or(valve.map(|valve| DeviceId::Output(valve.id)));
        Ok(MapEdit { edit: Edit::delete(row), device, preview })
    }
}

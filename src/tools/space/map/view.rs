//! All that a person's map draws.

use headgate_records::map::{DeviceId, Geometry, Layer, LayerType, ShapeId};
use headgate_records::plots::Crops;
use headgate_records::{self as records};
use headgate_site::{Name, Position};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::context::today;
use crate::space::spec;
use crate::{Caller, Class, Context, Failure, ReadTool, Spec, Tool};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetMapView {}

#[derive(Debug, Serialize, Deserialize)]
pub struct MapView {
    pub centre: Option<Position>,
    pub shapes: Vec<Drawn>,
    /// The active ones that need no key, since a browser would show it to whoever looks.
    pub tiles: Vec<Tiles>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Drawn {
    /// `None` for a plot.
    pub shape_id: Option<ShapeId>,
    /// `plot`, or a `type` of the map file.
    pub kind: String,
    pub name: Name,
    /// The place, device or plot that it stands for.
    pub subject: Option<Uuid>,
    pub geometry: Geometry,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Tiles {
    pub name: Name,
    pub url: String,
    pub attribution: Option<String>,
}

impl Tool for GetMapView {
    const SPEC: Spec = spec(
        "get_map_view",
        "The map to draw",
        Class::Read,
        "Every shape and growing plot, and the tile layers.",
    )
    .for_people_only();
    type Output = MapView;
}

impl ReadTool for GetMapView {
    async fn read(self, context: &Context, _: &Caller) -> Result<MapView, Failure> {
        let (site, today, map) = (context.engine.site(), today(context), super::load(context).await?);
        let crops = context.store.read(Crops::load).await?;
        let layers = context.store.read(records::list::<Layer>).await?;
        let shapes = map.rows.into_iter().map(|row| {
            let shape = row.record;
            let device = shape.device().map(|device| match device {
                DeviceId::Output(id) => id.0,
                DeviceId::Input(id) => id.0,
            });
            let is_orphan = shape.is_orphan(&site);
            Drawn {
                shape_id: Some(row.id),
                kind: if is_orphan { "landmark" } else { shape.word() }.to_owned(),
                subject: device.or(shape.place().map(|place| place.0)).filter(|_| !is_orphan),
                name: shape.name,
                geometry: shape.geometry,
            }
        });
        let plots = crops.plots.into_iter().filter(|row| row.record.is_active(today)).filter_map(|row| {
            let (name, geometry) = (row.record.name, row.record.geometry?);
            Some(Drawn {
                shape_id: None,
                kind: "plot".to_owned(),
                name,
                subject: Some(row.id.into()),
                geometry,
            })
        });
        let tiles = layers.into_iter().map(|row| row.record).filter(|layer| {
            layer.active && layer.layer_type != LayerType::Nominatim && !layer.url.contains("{key}")
        });
        let tiles = tiles.map(|Layer { name, url, attribution, .. }| Tiles { name, url, attribution });
        Ok(MapView { centre: site.position, shapes: shapes.chain(plots).collect(), tiles: tiles.collect() })
    }
}

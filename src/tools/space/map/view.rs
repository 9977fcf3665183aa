//! All that a person's map draws.

use headgate_records::map::{Geometry, Layer, LayerType, ShapeId};
use headgate_records::plots::Plot;
use headgate_records::{self as records, Record, Row};
use headgate_site::{Name, Position};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::context::today;
use crate::space::spec;
use crate::{Caller, Class, Context, Failure, ReadTool, Spec, Tool};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetMapView {}

#[derive(Debug, Serialize)]
pub struct MapView {
    pub centre: Option<Position>,
    pub shapes: Vec<Drawn>,
    /// The active ones that need no key, since a browser would show it to whoever looks.
    pub tiles: Vec<Tiles>,
}

#[derive(Debug, Serialize)]
pub struct Drawn {
    /// `None` for a plot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shape_id: Option<ShapeId>,
    /// `plot`, or a `type` of the map file.
    pub kind: &'static str,
    pub name: Name,
    /// The place, device or plot that it stands for.
    pub subject: Option<Uuid>,
    pub geometry: Geometry,
}

#[derive(Debug, Serialize)]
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
        let (plots, layers) =
            context.store.read(|db| Ok((Plot::all(db)?, records::list::<Layer>(db)?))).await?;
        let shapes = map.rows().map(|Row { id, record: shape, .. }| {
            let is_orphan = shape.is_orphan(&site);
            Drawn {
                shape_id: Some(*id),
                kind: if is_orphan { "landmark" } else { shape.word() },
                subject: shape.subject().filter(|_| !is_orphan),
                name: shape.name.clone(),
                geometry: shape.geometry.clone(),
            }
        });
        let plots = plots.iter().filter(|row| row.record.is_active(today)).filter_map(|row| {
            let (name, geometry) = (row.record.name.clone(), row.record.geometry.clone()?);
            Some(Drawn { shape_id: None, kind: "plot", name, subject: Some(row.id.into()), geometry })
        });
        let tiles = layers.into_iter().map(|row| row.record).filter(|layer| {
            layer.active && layer.layer_type != LayerType::Nominatim && !layer.url.contains("{key}")
        });
        let tiles = tiles.map(|Layer { name, url, attribution, .. }| Tiles { name, url, attribution });
        Ok(MapView { centre: site.position, shapes: shapes.chain(plots).collect(), tiles: tiles.collect() })
    }
}

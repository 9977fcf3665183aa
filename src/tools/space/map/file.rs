//! The map as a whole: what it holds, and its file.

use std::collections::{BTreeMap, HashMap, VecDeque};

use headgate_access::Permission;
use headgate_records::map::{Map, Shape, ShapeId, file, rounded};
use headgate_records::{self as records, Row, Stamp};
use headgate_site::{Name, Position};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::record::changed_meanwhile;
use crate::space::spec;
use crate::{Caller, Change, Class, Context, Excerpt, Failure, Preview, ReadTool, Spec, Tool, WriteTool};

const MOST_LISTED: usize = 100;

#[derive(Deserialize, JsonSchema)]
pub struct ListGeoMaps {}

#[derive(Debug, Serialize)]
pub struct Maps {
    pub count: usize,
    pub maps: Vec<MapSummary>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<&'static str>,
}

#[derive(Debug, Serialize)]
pub struct MapSummary {
    pub map_id: &'static str,
    pub name: Name,
    pub centre: Option<Position>,
    pub shape_counts: BTreeMap<&'static str, usize>,
    pub places_and_landmarks: Excerpt<ShapeSummary>,
}

#[derive(Debug, Serialize)]
pub struct ShapeSummary {
    pub shape_id: ShapeId,
    pub name: Name,
    pub r#type: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub area_m2: Option<f64>,
}

impl Tool for ListGeoMaps {
    const SPEC: Spec =
        spec("list_geo_maps", "The map", Class::Read, "What the map shows, with areas.").working_offline();
    type Output = Maps;
}

impl ReadTool for ListGeoMaps {
    async fn read(self, context: &Context, _: &Caller) -> Result<Maps, Failure> {
        let (site, map) = (context.engine.site(), super::load(context).await?);
        let Some(first) = map.shapes().next() else {
            let message = Some("Nothing is drawn yet. A person can run `headgate map import FILE`.");
            return Ok(Maps { count: 0, maps: Vec::new(), message });
        };
        let mut shape_counts = BTreeMap::new();
        map.shapes().for_each(|shape| *shape_counts.entry(shape.word()).or_default() += 1);
        let listed =
            map.rows().filter(|row| row.record.device().is_none() && row.record.equipment().is_none());
        let listed = Excerpt::of(listed, MOST_LISTED).map(|Row { id, record: shape, .. }| ShapeSummary {
            shape_id: *id,
            name: shape.name.clone(),
            r#type: shape.word(),
            area_m2: shape.geometry.area_m2().map(|area| rounded(area, 1)),
        });
        let summary = MapSummary {
            map_id: "site",
            name: site.name.clone(),
            centre: site.position.or(Some(first.geometry.centre())),
            shape_counts,
            places_and_landmarks: listed,
        };
        Ok(Maps { count: 1, maps: vec![summary], message: None })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ImportMap {
    /// A GeoJSON FeatureCollection.
    pub text: String,
    /// Keep the shapes that the file does not have.
    #[serde(default)]
    pub merge: bool,
}

/// Shapes that stay keep their ids. Numbers are versions.
#[derive(Default, Serialize, Deserialize)]
pub struct Redrawing {
    added: Vec<Shape>,
    changed: Vec<(ShapeId, u32, Shape)>,
    removed: Vec<(ShapeId, u32)>,
    report: MapImported,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct MapImported {
    pub differences: Vec<String>,
    pub warnings: Vec<String>,
}

impl Tool for ImportMap {
    const SPEC: Spec =
        spec("import_map", "Import the map", Class::Approval, "Replaces the map, all or nothing.")
            .for_people_only()
            .needing(Permission::EditSettings)
            .working_offline()
            .with_secret_arguments();
    type Output = MapImported;
}

impl WriteTool for ImportMap {
    type Change = Redrawing;

    fn propose(self, context: &Context) -> Result<Redrawing, Failure> {
        if self.text.len() > headgate_site::file::LARGEST_FILE {
            return Err(Failure::invalid("A map file has 2 MiB at most."));
        }
        let imported = file::import(&self.text, &context.engine.site()).map_err(Failure::invalid)?;
        let old = super::as_seen(context, context.read(Map::load)?);
        let key = |shape: &Shape| (shape.word(), shape.name.key().clone());
        let mut unmatched: HashMap<_, VecDeque<_>> = HashMap::new();
        old.rows().for_each(|row| unmatched.entry(key(&row.record)).or_default().push_back(row));

        let (mut change, mut differences) = (Redrawing::default(), Vec::new());
        let mut note =
            |sign, shape: &Shape| differences.push(format!("{sign} {} \"{}\"", shape.word(), shape.name));
        for shape in imported.shapes {
            match unmatched.get_mut(&key(&shape)).and_then(VecDeque::pop_front) {
                Some(row) if row.record == shape => {}
                Some(row) => {
                    note('~', &shape);
                    change.changed.push((row.id, row.version, shape));
                }
                None => {
                    note('+', &shape);
                    change.added.push(shape);
                }
            }
        }
        let mut left: Vec<_> = unmatched.into_values().flatten().filter(|_| !self.merge).collect();
        left.sort_by_key(|row| key(&row.record));
        for row in left {
            note('-', &row.record);
            change.removed.push((row.id, row.version));
        }
        Ok(Redrawing { report: MapImported { differences, warnings: imported.warnings }, ..change })
    }
}

impl Change for Redrawing {
    type Output = MapImported;

    fn preview(&self, _: &Context) -> Result<Preview, Failure> {
        let (effects, conflicts) = (self.report.differences.clone(), self.report.warnings.clone());
        Ok(Preview { effects, conflicts, ..Preview::of("Redraw the map.") })
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<MapImported, Failure> {
        let (Self { added, changed, removed, report }, stamp) = (self, Stamp::now(by));
        let written = context.store.write(move |db| {
            let versions =
                changed.iter().map(|(id, version, _)| (*id, *version)).chain(removed.iter().copied());
            for (id, version) in versions {
                if records::get::<Shape>(db, id)?.is_none_or(|row| row.version != version) {
                    return Ok(false);
                }
            }
            for (id, version) in removed {
                records::delete::<Shape>(db, id, version)?;
            }
            for (id, version, shape) in changed {
                records::change(db, id, version, &shape, &stamp)?;
            }
            added.iter().try_for_each(|shape| records::create(db, ShapeId::random(), shape, &stamp))?;
            Ok(true)
        });
        if written.await? { Ok(report) } else { Err(changed_meanwhile("map")) }
    }

    fn audit_note(&self) -> Option<String> {
        Some(format!(
            "{} added, {} changed, {} removed.",
            self.added.len(),
            self.changed.len(),
            self.removed.len()
        ))
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ExportMap {}

#[derive(Debug, Serialize, Deserialize)]
pub struct MapFile {
    pub text: String,
}

impl Tool for ExportMap {
    const SPEC: Spec = spec("export_map", "Export the map", Class::Read, "The map as GeoJSON.")
        .for_people_only()
        .working_offline();
    type Output = MapFile;
}

impl ReadTool for ExportMap {
    async fn read(self, context: &Context, _: &Caller) -> Result<MapFile, Failure> {
        Ok(MapFile { text: file::export(&super::load(context).await?, &context.engine.site())? })
    }
}

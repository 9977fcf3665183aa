//! New plots.

use headgate_access::Module;
use headgate_records::map::{Geometry, Map};
use headgate_records::plots::{Adjustments, Crops, Plot};
use headgate_records::programs::CropKind;
use headgate_site::PlaceId;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::{CropChange, GivenDate, find, ground, place, share_ground, today, write_spec};
use crate::record::Edited;
use crate::several::given;
use crate::space::map::{MAP_ID, unusable};
use crate::space::{name_of, programs};
use crate::{Class, Context, Failure, Object, Preview, Spec, Tool, WriteTool};

const MOST_PLOTS: usize = 5000;

/// What is planted, and when.
#[derive(Deserialize, JsonSchema)]
pub struct Sowing {
    /// The crop or animal.
    pub subject: String,
    pub started_on: GivenDate,
    pub variety: Option<String>,
    pub name: Option<String>,
    pub expected_end_on: Option<GivenDate>,
    /// #rrggbb
    pub color: Option<String>,
}

impl Sowing {
    pub(super) fn into_plot(self, place: PlaceId) -> Result<Plot, Failure> {
        let subject =
            name_of("subject", Some(self.subject))?.ok_or_else(|| Failure::invalid("Give a subject."))?;
        Ok(Plot {
            name: name_of("name", self.name)?.unwrap_or_else(|| subject.clone()),
            kind: CropKind::default(),
            subject,
            variety: name_of("variety", self.variety)?,
            color: color_of(self.color)?,
            place,
            geometry: None,
            started_on: self.started_on.needed("started_on")?,
            expected_end_on: self.expected_end_on.and_then(GivenDate::date),
            ended: None,
            program: None,
            auto_advance: false,
            own: Adjustments::default(),
        })
    }
}

pub(super) fn color_of(typed: Option<String>) -> Result<Option<String>, Failure> {
    let is_color = |text: &str| {
        text.strip_prefix('#')
            .is_some_and(|digits| digits.len() == 6 && digits.chars().all(|c| c.is_ascii_hexdigit()))
    };
    match given(typed).map(|text| text.trim().to_lowercase()) {
        Some(text) if !is_color(&text) => Err(Failure::invalid("Write color as #rrggbb.")),
        color => Ok(color),
    }
}

/// Such as `"Salad" (Lettuce) in House 1 > Bench A from 2027-03-01`, and what already grows there.
pub(super) fn describe(context: &Context, crops: &Crops, map: &Map, plot: &Plot) -> Result<Preview, Failure> {
    if crops.plots.len() >= MOST_PLOTS {
        return Err(Failure::invalid(format!("A site has {MOST_PLOTS} plots at most. Delete old ones.")));
    }
    let site = context.engine.site();
    let crop = plot
        .variety
        .as_ref()
        .map_or(plot.subject.to_string(), |variety| format!("{}, {variety}", plot.subject));
    let place = site.path(Some(plot.place)).unwrap_or_default();
    let mut preview = Preview::of(format!("\"{}\" ({crop}) in {place} from {}", plot.name, plot.started_on));
    let program = crops.program_of(plot);
    preview
        .effects
        .extend(ground(plot, map).and_then(Geometry::area_m2).map(|area| format!("It covers {area:.1} m².")));
    preview.effects.extend(plot.expected_end_on.map(|end| format!("It is expected to end on {end}.")));
    preview.effects.extend(program.map(|program| format!("It follows the program \"{}\".", program.name)));
    if program.is_some_and(|program| program.reviewed.is_none()) {
        preview.conflicts.push("Its program steers nothing until a person has reviewed it.".into());
    }
    let others = crops.plots.iter().map(|row| &row.record).filter(|other| !other.is_over(plot.started_on));
    let sharing = others.filter(|other| share_ground(&site, map, plot, other));
    preview
        .conflicts
        .extend(sharing.take(10).map(|other| format!("It shares ground with \"{}\".", other.name)));
    Ok(preview)
}

fn create(context: &Context, crops: &Crops, map: &Map, plot: Plot) -> Result<CropChange, Failure> {
    let told = describe(context, crops, map, &plot)?;
    let wording = Preview { summary: format!("Start the plot {}.", told.summary), ..told };
    CropChange::of_plot(context, crops, None, Some(plot), wording)
}

#[derive(Deserialize, JsonSchema)]
pub struct CreatePlot {
    #[serde(flatten)]
    pub sowing: Sowing,
    /// Any place. Default: the one that holds the geometry.
    pub zone_id: Option<String>,
    /// A GeoJSON Polygon, longitude first. Default: the whole place.
    pub geometry: Option<Object>,
    pub kind: Option<CropKind>,
    pub program_id: Option<String>,
    /// Follow the calendar, rather than wait for each stage to be confirmed.
    #[serde(default)]
    pub auto_advance: bool,
}

impl Tool for CreatePlot {
    const SPEC: Spec = write_spec(
        "create_plot",
        "Start a plot",
        Class::Approval,
        "Start a plot: one growing period in one place. Dates are YYYY-MM-DD. A person must approve.",
    )
    .in_module(Module::Plots)
    .hiding(MAP_ID);
    type Output = Edited;
}

impl WriteTool for CreatePlot {
    type Change = CropChange;

    fn propose(self, context: &Context) -> Result<CropChange, Failure> {
        let (site, crops, map) =
            (context.engine.site(), context.read(Crops::load)?, context.read(Map::load)?);
        let drawn = self.geometry.filter(|geometry| !geometry.is_empty()).map(Value::Object);
        let geometry = drawn
            .map(|drawn| Geometry::read(&drawn, site.position))
            .transpose()
            .map_err(unusable("That geometry"))?;
        if geometry.as_ref().is_some_and(|geometry| geometry.outline().is_none()) {
            return Err(Failure::invalid("A plot's geometry is a Polygon or a MultiPolygon."));
        }
        let place = match (given(self.zone_id), &geometry) {
            (Some(typed), _) => place(&site, &typed)?.id,
            (None, Some(geometry)) => map.place_around(&site, geometry).ok_or_else(|| {
                Failure::invalid("No place on the map holds that geometry, so give zone_id too.")
            })?,
            (None, None) => return Err(Failure::invalid("Give zone_id or geometry.")),
        };
        if geometry
            .as_ref()
            .zip(map.outline_of(place))
            .is_some_and(|(own, outline)| own.share_in(outline) < 0.5)
        {
            return Err(Failure::invalid("Most of that geometry lies outside the place that zone_id names."));
        }
        let program = given(self.program_id).map(|typed| programs::find(&crops, &typed)).transpose()?;
        let plot = Plot {
            kind: self.kind.or(program.map(|row| row.record.kind)).unwrap_or_default(),
            program: program.map(|row| row.id),
            auto_advance: self.auto_advance,
            geometry,
            ..self.sowing.into_plot(place)?
        };
        create(context, &crops, &map, plot)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct CopyPlot {
    pub plot_id: String,
    /// Another crop drops the variety and the program.
    pub subject: Option<String>,
    /// Default today.
    pub started_on: Option<GivenDate>,
}

impl Tool for CopyPlot {
    const SPEC: Spec = write_spec(
        "copy_plot",
        "Plant the same ground again",
        Class::Approval,
        "Start a new plot on an earlier one's ground. A person must approve.",
    )
    .in_module(Module::Plots);
    type Output = Edited;
}

impl WriteTool for CopyPlot {
    type Change = CropChange;

    fn propose(self, context: &Context) -> Result<CropChange, Failure> {
        let (crops, map) = (context.read(Crops::load)?, context.read(Map::load)?);
        let old = &find(&crops, &self.plot_id, today(context))?.record;
        if context.engine.site().place(old.place).is_none() {
            return Err(Failure::invalid("That plot's place has been removed. Use create_plot."));
        }
        let started_on = self.started_on.and_then(GivenDate::date).unwrap_or_else(|| today(context));
        let same = Plot {
            started_on,
            expected_end_on: old.expected_end_on.map(|end| started_on.saturating_add(end - old.started_on)),
            ended: None,
            own: Adjustments::default(),
            ..old.clone()
        };
        let plot = match name_of("subject", self.subject)?.filter(|subject| !subject.matches(&old.subject)) {
            Some(subject) => Plot {
                name: subject.clone(),
                subject,
                variety: None,
                program: None,
                expected_end_on: None,
                ..same
            },
            None => same,
        };
        create(context, &crops, &map, plot)
    }
}

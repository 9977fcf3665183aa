//! Splitting a place into strips, each a plot.

use headgate_access::Module;
use headgate_records::map::{Cut, Geometry, Ground, Heading, Map, Strip, rounded};
use headgate_records::plots::{Crops, Plot};
use headgate_site::{Name, PlaceId};
use headgate_store::column::word_enum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::create::{Sowing, describe};
use super::{CropChange, place, write_spec};
use crate::record::Edited;
use crate::space::map::unusable;
use crate::space::spec;
use crate::{Caller, Class, Context, Failure, Preview, ReadTool, Spec, Tool, WriteTool};

word_enum!(#[derive(JsonSchema)] Orientation, "an orientation" {
    Long = "long",
    Short = "short",
});

#[derive(Deserialize, JsonSchema)]
pub struct ProposePlotSplit {
    pub zone_id: String,
    pub parts: Option<usize>,
    pub strip_width_cm: Option<f64>,
    #[serde(default)]
    pub widths_cm: Vec<f64>,
    pub edge_margin_m: Option<f64>,
    /// The side that strips run along. Default long.
    pub orientation: Option<Orientation>,
    /// Or their bearing, clockwise from north, below 180.
    pub angle_deg: Option<f64>,
}

impl ProposePlotSplit {
    fn cut(self, context: &Context, map: &Map) -> Result<(PlaceId, f64, Vec<Strip>), Failure> {
        let site = context.engine.site();
        let place = place(&site, &self.zone_id)?;
        let outline = map.outline_of(place.id);
        let outline =
            outline.ok_or_else(|| Failure::failed(format!("{} has no outline on the map.", place.name)))?;
        // Clients fill the numbers that they do not use with zero.
        let cut = match (
            self.parts.filter(|parts| *parts > 0),
            self.strip_width_cm.filter(|width| *width != 0.0),
            &self.widths_cm[..],
        ) {
            (Some(parts), None, []) => Cut::Parts(parts),
            (None, Some(width), []) => Cut::AsManyAsFit(width / 100.0),
            (None, None, [_, ..]) => Cut::Widths(self.widths_cm.iter().map(|width| width / 100.0).collect()),
            _ => return Err(Failure::invalid("Give exactly one of parts, strip_width_cm and widths_cm.")),
        };
        let heading = match (self.angle_deg, self.orientation) {
            (Some(angle), None) if (0.0..180.0).contains(&angle) => Heading::Bearing(angle),
            (Some(angle), _) if angle != 0.0 => {
                return Err(Failure::invalid("Give orientation, or an angle_deg from 0 to below 180."));
            }
            (_, Some(Orientation::Short)) => Heading::ShortSide,
            _ => Heading::LongSide,
        };
        let ground = Ground::new(outline, heading, self.edge_margin_m.unwrap_or(0.0))
            .map_err(unusable("That split"))?;
        Ok((place.id, ground.bearing(), ground.split(cut).map_err(unusable("That split"))?))
    }
}

#[derive(Debug, Serialize)]
pub struct Split {
    pub count: usize,
    pub angle_deg: f64,
    pub strips: Vec<StripSummary>,
}

#[derive(Debug, Serialize)]
pub struct StripSummary {
    pub width_m: f64,
    pub length_m: f64,
    pub area_m2: f64,
    pub geometry: Geometry,
}

impl Tool for ProposePlotSplit {
    const SPEC: Spec = spec(
        "propose_plot_split",
        "Try a split",
        Class::Read,
        "Show how a place splits into strips, by one of parts, strip_width_cm and widths_cm. Saves nothing.",
    )
    .in_module(Module::Plots);
    type Output = Split;
}

impl ReadTool for ProposePlotSplit {
    async fn read(self, context: &Context, _: &Caller) -> Result<Split, Failure> {
        let (_, angle_deg, strips) =
            context.off_thread(|context| self.cut(context, &context.read(Map::load)?)).await?;
        let summary = |strip: Strip| StripSummary {
            width_m: rounded(strip.width_m, 2),
            length_m: rounded(strip.length_m, 2),
            area_m2: rounded(strip.geometry.area_m2().unwrap_or_default(), 1),
            geometry: strip.geometry,
        };
        Ok(Split { count: strips.len(), angle_deg, strips: strips.into_iter().map(summary).collect() })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ApplyPlotSplit {
    #[serde(flatten)]
    pub split: ProposePlotSplit,
    #[serde(flatten)]
    pub sowing: Sowing,
}

impl Tool for ApplyPlotSplit {
    const SPEC: Spec = write_spec(
        "apply_plot_split",
        "Split a place into plots",
        Class::Approval,
        "Start a numbered plot on each strip that propose_plot_split shows. A person must approve.",
    )
    .in_module(Module::Plots);
    type Output = Edited;
}

impl WriteTool for ApplyPlotSplit {
    type Change = CropChange;

    fn propose(self, context: &Context) -> Result<CropChange, Failure> {
        let (crops, map) = (context.read(Crops::load)?, context.read(Map::load)?);
        let (place, _, strips) = self.split.cut(context, &map)?;
        let whole = self.sowing.into_plot(place)?;
        let told = describe(context, &crops, &map, &whole)?;
        let (mut plots, mut effects) = (Vec::new(), Vec::new());
        for (number, strip) in (1..).zip(strips) {
            let name = Name::new(&format!("{} {number}", whole.name)).map_err(Failure::invalid)?;
            effects.push(format!("{name}: {:.2} m by {:.1} m", strip.width_m, strip.length_m));
            plots.push(Plot { name, geometry: Some(strip.geometry), ..whole.clone() });
        }
        let wording =
            Preview { summary: format!("Start {} plots of {}.", plots.len(), told.summary), effects, ..told };
        CropChange::of_new_plots(context, &crops, plots, wording)
    }
}

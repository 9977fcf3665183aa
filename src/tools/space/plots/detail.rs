//! One plot in full.

use headgate_records::map::{Geometry, Ground, Heading, Planting, Spacing, rounded};
use headgate_records::plots::Transition;
use headgate_records::programs::{CropKind, ProgramId, StageKey};
use headgate_site::Name;
use jiff::SignedDuration;
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::listing::{PlotStatus, Scene};
use super::{find, ground};
use crate::several::{Targets, given};
use crate::space::map::unusable;
use crate::space::spec;
use crate::{Answers, Caller, Class, Context, Failure, ReadTool, Spec, Tool};

const USUAL_RECENT_DAYS: u16 = 14;
const MOST_SERIES: usize = 10;

#[derive(Deserialize, JsonSchema)]
pub struct GetPlot {
    pub plot_id: Option<String>,
    #[serde(default)]
    pub plot_ids: Vec<String>,
    pub row_spacing_cm: Option<f64>,
    pub plant_spacing_cm: Option<f64>,
    #[schemars(skip)]
    pub edge_margin_cm: Option<f64>,
    #[schemars(skip)]
    pub bed_pitch_cm: Option<f64>,
    #[schemars(skip)]
    pub rows_per_bed: Option<u32>,
    #[schemars(skip)]
    pub recent_days: Option<u16>,
}

#[derive(Debug, Serialize)]
pub struct PlotDetail {
    #[serde(flatten)]
    pub status: PlotStatus,
    pub kind: CropKind,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub color: Option<String>,
    pub program_id: Option<ProgramId>,
    pub auto_advance: bool,
    pub stages: Vec<StageRow>,
    pub confirmations: Vec<Transition>,
    /// Since it started, or over `recent_days` if that is shorter.
    pub recent: Vec<Recent>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub planting: Option<Planting>,
    #[serde(rename = "_omitted")]
    pub omitted: &'static str,
}

#[derive(Debug, Serialize)]
pub struct StageRow {
    pub key: StageKey,
    pub name: Name,
    pub started_on: Option<Date>,
    pub days: Option<i32>,
    pub state: &'static str,
}

#[derive(Debug, Serialize)]
pub struct Recent {
    pub sensor: Name,
    pub measurement: String,
    pub min: Option<f64>,
    pub mean: Option<f64>,
    pub max: Option<f64>,
}

impl Tool for GetPlot {
    const SPEC: Spec = spec(
        "get_plot",
        "A plot",
        Class::Read,
        "A plot (name or crop): stages, targets, readings. With spacings, the plants that fit.",
    )
    .hiding(&["edge_margin_cm", "bed_pitch_cm", "rows_per_bed", "recent_days"])
    .with_hint("To count plants, give plant_spacing_cm and either row_spacing_cm, or bed_pitch_cm with rows_per_bed. edge_margin_cm stays free.");
    type Output = Answers<PlotDetail>;
}

impl ReadTool for GetPlot {
    async fn read(self, context: &Context, _: &Caller) -> Result<Self::Output, Failure> {
        if given(self.plot_id.clone()).is_none() && self.plot_ids.is_empty() {
            return Err(Failure::invalid("Give plot_id or plot_ids. list_plots shows them."));
        }
        let targets = Targets::new("plot_id", self.plot_id.clone(), self.plot_ids.clone())?;
        let scene = Scene::load(context).await?;
        targets.answer(|typed| self.detail(context, &scene, typed)).await
    }
}

impl GetPlot {
    fn planting(&self, outline: Option<&Geometry>) -> Result<Option<Planting>, Failure> {
        // Clients fill the numbers that they do not use with zero.
        let metres = |cm: Option<f64>| cm.filter(|cm| *cm != 0.0).map(|cm| cm / 100.0);
        let beds = metres(self.bed_pitch_cm).zip(self.rows_per_bed);
        let spacing = match (
            beds.or(metres(self.row_spacing_cm).map(|pitch| (pitch, 1))),
            metres(self.plant_spacing_cm),
        ) {
            (Some((bed_pitch, rows_per_bed)), Some(between_plants)) => {
                Spacing { bed_pitch, rows_per_bed, between_plants }
            }
            (None, None) => return Ok(None),
            _ => return Err(Failure::invalid("Counting plants takes the spacing of both rows and plants.")),
        };
        let outline = outline
            .ok_or_else(|| Failure::failed("Neither the plot nor its place has an outline on the map."))?;
        let ground = Ground::new(outline, Heading::LongSide, metres(self.edge_margin_cm).unwrap_or(0.0));
        ground.and_then(|ground| ground.plant(spacing)).map(Some).map_err(unusable("That layout"))
    }

    async fn detail(&self, context: &Context, scene: &Scene, typed: String) -> Result<PlotDetail, Failure> {
        let row = find(&scene.crops, &typed, scene.on)?;
        let (plot, course) = (&row.record, scene.crops.course(&row.record));
        let current = course.current(plot.ended_on().map_or(scene.on, |end| end.min(scene.on)));
        let stages = course.stages.iter().enumerate().map(|(index, dated)| StageRow {
            key: dated.stage.key.clone(),
            name: dated.stage.name.clone(),
            started_on: dated.start,
            days: dated.start.zip(course.end_of(index)).map(|(start, end)| (end - start).get_days()),
            state: match (Some(index).cmp(&current), plot.is_over(scene.on)) {
                (std::cmp::Ordering::Equal, false) => "current",
                (std::cmp::Ordering::Greater, false) => "coming",
                (std::cmp::Ordering::Greater, true) => "not_reached",
                _ => "past",
            },
        });
        let stages = stages.collect();

        let now = context.engine.now().wall;
        let days = self.recent_days.filter(|days| *days > 0).unwrap_or(USUAL_RECENT_DAYS).min(366);
        let started = scene.site.timezone.to_timestamp(plot.started_on.into()).map_err(Failure::failed)?;
        let from = started.max(now - SignedDuration::from_hours(24 * i64::from(days)));
        let sensors = if plot.is_active(scene.on) { scene.site.sensors_for(plot.place) } else { Vec::new() };
        let mut recent = Vec::new();
        for (input, measurement) in sensors.into_iter().take(MOST_SERIES) {
            let series = context.history.query(input.id, &measurement.name, from, now, 0).await?;
            recent.push(Recent {
                sensor: input.name.clone(),
                measurement: measurement.name.clone(),
                min: series.min,
                mean: series.mean.map(|mean| rounded(mean, 2)),
                max: series.max,
            });
        }
        Ok(PlotDetail {
            status: scene.status(context, row),
            kind: plot.kind,
            color: plot.color.clone(),
            program_id: plot.program,
            auto_advance: plot.auto_advance,
            stages,
            confirmations: plot.own.ledger.clone(),
            recent,
            planting: self.planting(ground(plot, &scene.map))?,
            omitted: "The other stages' targets and guidance; get_program has them.",
        })
    }
}

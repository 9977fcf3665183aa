//! Lists of plots: now, by house, and on one piece of ground over the years.

use std::collections::BTreeMap;

use headgate_records::Row;
use headgate_records::map::{Geometry, Map, rounded};
use headgate_records::plots::{Crops, EndReason, Plot, PlotId};
use headgate_records::programs::StageKey;
use headgate_site::{Name, PlaceId, Site};
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{GivenDate, find, ground, place, share_ground, today};
use crate::measurement::MeasurementState;
use crate::several::given;
use crate::space::map::MAP_ID;
use crate::space::spec;
use crate::{Caller, Class, Context, Failure, Page, ReadTool, Spec, Tool};

const USUAL_PLOTS: usize = 10;
const MOST_READINGS: usize = 20;

#[derive(Debug, Serialize)]
pub struct PlotSummary {
    pub plot_id: PlotId,
    pub name: Name,
    pub subject: Name,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variety: Option<Name>,
    /// `None` if it has been removed.
    pub place: Option<String>,
    pub area_m2: Option<f64>,
    pub started_on: Date,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expected_end_on: Option<Date>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_on: Option<Date>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ended_reason: Option<EndReason>,
    pub active: bool,
    /// The day that it started is 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub day: Option<i32>,
    pub program: Option<Name>,
    pub stage: Option<Name>,
    /// Due by the calendar, and waiting for `confirm_plot_stage`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proposed_stage: Option<Proposal>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sensors: Option<Vec<PlotReading>>,
}

#[derive(Debug, Serialize)]
pub struct Proposal {
    pub stage_key: StageKey,
    pub started_on: Option<Date>,
}

#[derive(Debug, Serialize)]
pub struct PlotReading {
    pub sensor: Name,
    #[serde(flatten)]
    pub state: MeasurementState,
}

/// A plot with what its stage wants.
#[derive(Debug, Serialize)]
pub struct PlotStatus {
    #[serde(flatten)]
    pub summary: PlotSummary,
    pub targets: BTreeMap<String, f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guidance: Option<String>,
    /// The active coordinators that take their targets from it.
    pub steers: Vec<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub review: Option<&'static str>,
}

/// What the reads of plots look at.
pub(super) struct Scene {
    pub site: std::sync::Arc<Site>,
    pub crops: Crops,
    pub map: Map,
    pub on: Date,
}

impl Scene {
    pub async fn load(context: &Context) -> Result<Self, Failure> {
        let (crops, map) = context.store.read(|db| Ok((Crops::load(db)?, Map::load(db)?))).await?;
        Ok(Self { site: context.engine.site(), crops, map, on: today(context) })
    }

    fn place(&self, typed: Option<String>) -> Result<Option<PlaceId>, Failure> {
        given(typed).map(|typed| Ok(place(&self.site, &typed)?.id)).transpose()
    }

    /// The latest to start first.
    fn plots_in(&self, place: Option<PlaceId>) -> Vec<&Row<Plot>> {
        let inside =
            |row: &&Row<Plot>| place.is_none_or(|place| self.site.is_within(Some(row.record.place), place));
        let mut rows: Vec<_> = self.crops.plots.iter().filter(inside).collect();
        rows.sort_by_key(|row| std::cmp::Reverse(row.record.started_on));
        rows
    }

    fn summary(&self, Row { id, record: plot, .. }: &Row<Plot>) -> PlotSummary {
        let (course, active) = (self.crops.course(plot), plot.is_active(self.on));
        let proposed = course.proposed(self.on).filter(|_| active);
        PlotSummary {
            plot_id: *id,
            name: plot.name.clone(),
            subject: plot.subject.clone(),
            variety: plot.variety.clone(),
            place: self.site.path(Some(plot.place)),
            area_m2: ground(plot, &self.map).and_then(Geometry::area_m2).map(|area| rounded(area, 1)),
            started_on: plot.started_on,
            expected_end_on: plot.expected_end_on,
            ended_on: plot.ended_on(),
            ended_reason: plot.ended.map(|(_, reason)| reason),
            active,
            day: active.then(|| (self.on - plot.started_on).get_days() + 1),
            program: self.crops.program_of(plot).map(|program| program.name.clone()),
            stage: course.stage_on(self.on).filter(|_| active).map(|dated| dated.stage.name.clone()),
            proposed_stage: proposed
                .map(|due| Proposal { stage_key: due.stage.key.clone(), started_on: due.start }),
            sensors: None,
        }
    }

    fn with_sensors(&self, context: &Context, row: &Row<Plot>) -> PlotSummary {
        let sensors = self.site.sensors_for(row.record.place).into_iter().take(MOST_READINGS);
        let readings = sensors.filter_map(|(input, wanted)| {
            let readings = context.engine.readings(&self.site, input);
            let reading = readings.iter().find(|reading| reading.measurement.name == wanted.name)?;
            Some(PlotReading { sensor: input.name.clone(), state: reading.into() })
        });
        PlotSummary { sensors: Some(readings.collect()), ..self.summary(row) }
    }

    pub fn status(&self, context: &Context, row: &Row<Plot>) -> PlotStatus {
        let (plot, course) = (&row.record, self.crops.course(&row.record));
        let stage = course.wanted_on(self.on).filter(|_| plot.is_active(self.on));
        let steered = self.site.coordinators().filter(|(function, place)| {
            function.active
                && plot.levels_from(&self.site, *place).is_some()
                && self.crops.aim(&self.site, *place, self.on).is_some_and(|(by, _)| std::ptr::eq(by, plot))
        });
        let waiting = self.crops.program_of(plot).filter(|program| program.needs_review());
        PlotStatus {
            summary: self.with_sensors(context, row),
            targets: stage.as_ref().map(|stage| stage.targets.clone()).unwrap_or_default(),
            guidance: stage.and_then(|stage| stage.guidance),
            steers: steered.map(|(function, _)| function.name.clone()).collect(),
            review: waiting.map(|program| match program.reviewed {
                Some(_) => {
                    "Its program has changes that wait for a person's review. This is the reviewed version."
                }
                None => "No person has reviewed its program, so these targets steer nothing.",
            }),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Plots<T> {
    #[serde(flatten)]
    pub page: Page,
    pub plots: Vec<T>,
}

impl<T> Plots<T> {
    fn of(
        mut rows: Vec<&Row<Plot>>,
        offset: Option<usize>,
        limit: Option<usize>,
        show: impl Fn(&Row<Plot>) -> T,
    ) -> Self {
        let page = Page::cut(&mut rows, offset, limit.filter(|limit| *limit > 0).or(Some(USUAL_PLOTS)));
        Self { page, plots: rows.into_iter().map(show).collect() }
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct ListPlots {
    pub zone_id: Option<String>,
    #[serde(default)]
    pub include_ended: bool,
    pub on: Option<GivenDate>,
    #[serde(default)]
    pub with_sensors: bool,
    #[schemars(skip)]
    pub limit: Option<usize>,
    #[schemars(skip)]
    pub offset: Option<usize>,
}

impl Tool for ListPlots {
    const SPEC: Spec = spec("list_plots", "Plots", Class::Read, "What grows where, now or on a date.")
        .hiding(&["map_id", "limit", "offset"])
        .working_offline();
    type Output = Plots<PlotSummary>;
}

impl ReadTool for ListPlots {
    async fn read(self, context: &Context, _: &Caller) -> Result<Self::Output, Failure> {
        let (mut scene, on) = (Scene::load(context).await?, self.on.and_then(GivenDate::date));
        scene.on = on.unwrap_or(scene.on);
        let mut rows = scene.plots_in(scene.place(self.zone_id)?);
        rows.retain(|Row { record: plot, .. }| {
            (self.include_ended || !plot.is_over(scene.on)) && on.is_none_or(|on| plot.started_on <= on)
        });
        let show = |row: &Row<Plot>| {
            if self.with_sensors { scene.with_sensors(context, row) } else { scene.summary(row) }
        };
        Ok(Plots::of(rows, self.offset, self.limit, show))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct GetCropStatus {
    #[schemars(skip)]
    pub facility_id: Option<String>,
    pub facility_name: Option<String>,
    #[schemars(skip)]
    pub limit: Option<usize>,
    #[schemars(skip)]
    pub offset: Option<usize>,
}

impl Tool for GetCropStatus {
    const SPEC: Spec = spec(
        "get_crop_status",
        "How crops are",
        Class::Read,
        "Growing plots' targets beside their readings.",
    )
    .hiding(&["facility_id", "limit", "offset"]);
    type Output = Plots<PlotStatus>;
}

impl ReadTool for GetCropStatus {
    async fn read(self, context: &Context, _: &Caller) -> Result<Self::Output, Failure> {
        let scene = Scene::load(context).await?;
        let mut rows = scene.plots_in(scene.place(given(self.facility_id).or(self.facility_name))?);
        rows.retain(|row| row.record.is_active(scene.on));
        Ok(Plots::of(rows, self.offset, self.limit, |row| scene.status(context, row)))
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct GetPlotHistory {
    pub plot_id: Option<String>,
    pub zone_id: Option<String>,
}

impl Tool for GetPlotHistory {
    const SPEC: Spec =
        spec("get_plot_history", "What grew here", Class::Read, "Every crop that grew on this ground.")
            .hiding(MAP_ID);
    type Output = Plots<PlotSummary>;
}

impl ReadTool for GetPlotHistory {
    async fn read(self, context: &Context, _: &Caller) -> Result<Self::Output, Failure> {
        let scene = Scene::load(context).await?;
        let mut rows = scene.plots_in(scene.place(self.zone_id)?);
        if let Some(typed) = given(self.plot_id) {
            let plot = &find(&scene.crops, &typed, scene.on)?.record;
            rows.retain(|row| share_ground(&scene.site, &scene.map, plot, &row.record));
        }
        Ok(Plots::of(rows, None, Some(100), |row| scene.summary(row)))
    }
}

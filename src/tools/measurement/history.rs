//! A sensor's past, or that of every sensor in a place.

use std::collections::BTreeSet;

use headgate_engine::Quality;
use headgate_hal::Measurement;
use headgate_site::{DAY, Input, InputId, Name, Site};
use headgate_store::history::Series;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{MeasurementFilter, scope};
use crate::resolve::Named;
use crate::several::{Answers, Targets};
use crate::thing::{Thing, ThingType};
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool};

// These two are for a whole call, and are shared among its targets.
const MOST_SENSORS: usize = 20;
const MOST_POINTS: usize = 2000;

#[derive(Deserialize, JsonSchema)]
pub struct GetSensorDetail {
    /// A sensor's or place's name or id.
    pub loc_id: Option<String>,
    /// Up to 10.
    #[serde(default)]
    pub loc_ids: Vec<String>,
    /// Such as temperature, moisture or weather.
    pub sensor_type: Option<String>,
    /// Back from now, such as 1h or 7d; default 24h.
    pub time_range: Option<String>,
    /// Readings for each series.
    #[schemars(skip)]
    pub limit: Option<usize>,
}

#[derive(Debug, Serialize)]
pub struct SensorDetail {
    pub name: Name,
    pub from: String,
    pub to: String,
    pub series: Vec<SeriesDetail>,
    pub sensors_total: usize,
    /// Some of those sensors are left out.
    pub truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct SeriesDetail {
    pub device_id: InputId,
    pub device_name: Name,
    pub device_kind: ThingType,
    pub measurement: String,
    pub unit: String,
    /// Unless it is good, the last of `readings` is not the present value.
    pub quality_now: Quality,
    /// The latest ones, oldest first.
    pub readings: Vec<PastReading>,
    pub total_readings: u64,
    /// Of the whole range.
    pub stats: Option<Stats>,
}

#[derive(Debug, Serialize)]
pub struct PastReading {
    pub t: String,
    pub v: f64,
    pub u: String,
}

#[derive(Debug, Serialize)]
pub struct Stats {
    pub min: f64,
    pub max: f64,
    pub avg: f64,
    pub count: u64,
}

impl Stats {
    fn of(series: &Series, measurement: &Measurement) -> Option<Self> {
        let avg = scope::rounded(series.mean?, measurement.decimals.max(2));
        Some(Self { min: series.min?, max: series.max?, avg, count: series.count })
    }
}

impl Tool for GetSensorDetail {
    const SPEC: Spec = Spec::new(
        "get_sensor_detail",
        "Sensor history",
        Drawer::Measurement,
        Class::Read,
        "Minimum, maximum, average and last readings over a time range, for a sensor or for all sensors in a place \
         (20 sensors a call).",
    )
    .hiding(&["limit"])
    .working_offline();
    type Output = Answers<SensorDetail>;
}

/// What is asked of each target.
struct Question {
    filter: Option<MeasurementFilter>,
    from: Timestamp,
    to: Timestamp,
    limit: Option<usize>,
    targets: usize,
}

impl ReadTool for GetSensorDetail {
    async fn read(self, context: &Context, _: &Caller) -> Result<Self::Output, Failure> {
        let targets = Targets::new("loc_id", self.loc_id, self.loc_ids)?;
        let range = scope::time_range(self.time_range, DAY)?;
        let now = context.engine.now();
        let question = Question {
            filter: MeasurementFilter::given(self.sensor_type)?,
            from: now.wall_at(now.mono - range),
            to: now.wall,
            limit: self.limit.filter(|&limit| limit > 0),
            targets: targets.count(),
        };
        targets.answer(|typed| question.answer(context, typed)).await
    }
}

type Picked<'a> = (&'a Input, Vec<&'a Measurement>);

impl Question {
    async fn answer(&self, context: &Context, typed: String) -> Result<SensorDetail, Failure> {
        let site = context.engine.site();
        let target =
            Thing::find(&site, "sensor or place", &typed, Thing::places(&site).chain(Thing::inputs(&site)))?;
        let mut sensors = self.pick(&site, target)?;
        let sensors_total = sensors.len();
        sensors.truncate(MOST_SENSORS / self.targets);
        let (shown, truncated) = (sensors.len(), sensors.len() < sensors_total);

        let count: usize = sensors.iter().map(|(_, measurements)| measurements.len()).sum();
        let usual = if count > 2 { 5 } else { 20 };
        let points = self.limit.unwrap_or(usual).min(MOST_POINTS / self.targets / count);
        let mut series = Vec::new();
        for (input, measurements) in sensors {
            for measurement in measurements {
                series.push(self.series(context, &site, input, measurement, points).await?);
            }
        }
        let message = if truncated {
            Some(format!(
                "Only {shown} of {sensors_total} sensors are shown. Name a smaller place, or the sensors."
            ))
        } else {
            let is_empty = series.iter().all(|series| series.total_readings == 0);
            is_empty.then(|| "Nothing was recorded in this time range.".to_owned())
        };
        let (from, to) = (site.local_time(self.from), site.local_time(self.to));
        Ok(SensorDetail { name: target.name().clone(), from, to, series, sensors_total, truncated, message })
    }

    /// At least one sensor, each with at least one measurement.
    fn pick<'a>(&self, site: &'a Site, target: Thing<'a>) -> Result<Vec<Picked<'a>>, Failure> {
        let covers = |input: &&Input| match target {
            Thing::Place(place) => site.is_within(input.place, place.id),
            sensor => sensor.uuid() == input.id.0,
        };
        let sensors: Vec<_> =
            site.inputs.iter().filter(covers).map(|input| (input, site.measurements(input))).collect();
        let wanted = |all: &'a [Measurement]| match &self.filter {
            Some(filter) => filter.pick(all).collect(),
            None => all.iter().collect(),
        };
        let mut picked: Vec<Picked> = sensors.iter().map(|&(input, all)| (input, wanted(all))).collect();
        picked.retain(|(_, measurements)| !measurements.is_empty());
        if sensors.is_empty() {
            let failure = Failure::failed(format!("{} has no sensor.", target.name()));
            return Err(failure.with("where", target.whereabouts(site)));
        }
        if picked.is_empty() {
            let names: BTreeSet<_> =
                sensors.iter().flat_map(|(_, all)| *all).map(|measurement| &measurement.name).collect();
            let failure =
                Failure::failed(format!("{} has no measurement of that sensor_type.", target.name()));
            return Err(failure.with("available_measurements", names));
        }
        Ok(picked)
    }

    async fn series(
        &self,
        context: &Context,
        site: &Site,
        input: &Input,
        measurement: &Measurement,
        points: usize,
    ) -> Result<SeriesDetail, Failure> {
        let series = context.history.query(input.id, &measurement.name, self.from, self.to, points).await?;
        let live = context
            .engine
            .readings(site, input)
            .into_iter()
            .find(|reading| reading.measurement == measurement);
        let unit = measurement.unit.as_str();
        let readings = series.points.iter().map(|point| PastReading {
            t: site.local_time(point.at),
            v: point.value,
            u: unit.to_owned(),
        });
        Ok(SeriesDetail {
            device_id: input.id,
            device_name: input.name.clone(),
            device_kind: ThingType::Input,
            measurement: measurement.name.clone(),
            unit: unit.to_owned(),
            quality_now: live.map_or(Quality::Unknown, |reading| reading.quality),
            readings: readings.collect(),
            total_readings: series.count,
            stats: Stats::of(&series, measurement),
        })
    }
}

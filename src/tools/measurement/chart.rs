//! Sensors and runs over any period, thinned to what a chart can show.

use std::time::Duration;

use headgate_hal::Measurement;
use headgate_site::{Input, InputId, MeasurementRef, Name, OutputId, Site};
use headgate_store::history::Bucket;
use headgate_store::journal;
use jiff::{Timestamp, ToSpan};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::scope::{SHORTEST_GAP, rounded};
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool, resolve};

pub const MOST_CHARTED: usize = 12;
const MOST_BUCKETS: i64 = 800;
const DAY_S: i64 = 86_400;
pub const LONGEST_CHART_S: i64 = 3660 * DAY_S;
/// In seconds. From a day on, buckets begin at the site's midnight.
const STEPS: [i64; 14] = [1, 5, 10, 30, 60, 120, 300, 900, 1800, 3600, 10_800, 21_600, DAY_S, 7 * DAY_S];

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct GetChart {
    /// Each is a sensor's name or id, a full stop, and a measurement.
    #[serde(default)]
    pub series: Vec<String>,
    /// Those whose runs are wanted.
    #[serde(default)]
    pub outputs: Vec<String>,
    /// Seconds since 1970.
    pub from: i64,
    pub to: i64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Chart {
    pub from: i64,
    pub to: i64,
    /// Seconds from one point to the next.
    pub step: i64,
    pub series: Vec<ChartSeries>,
    pub runs: Vec<ChartRuns>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ChartSeries {
    pub device_id: InputId,
    pub name: Name,
    pub measurement: String,
    pub unit: String,
    /// A step's start, with its mean, least and greatest value. One without them marks a gap.
    pub points: Vec<(i64, Option<[f64; 3]>)>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ChartRuns {
    pub device_id: OutputId,
    pub name: Name,
    pub count: usize,
    pub seconds: i64,
    /// Cut to the period. Runs that no chart could tell apart are joined.
    pub spans: Vec<[i64; 2]>,
}

impl Tool for GetChart {
    const SPEC: Spec = Spec::new(
        "get_chart",
        "Chart",
        Drawer::Measurement,
        Class::Read,
        "Up to 800 points of each series over any period, and when outputs ran.",
    )
    .for_people_only();
    type Output = Chart;
}

impl ReadTool for GetChart {
    async fn read(self, context: &Context, _: &Caller) -> Result<Chart, Failure> {
        let (controller, now) = (context.engine.controller(), context.engine.now());
        let (site, Self { from, to, .. }) = (controller.site(), &self);
        let (from, to) = (*from, *to);
        if from < 0 || !(1..=LONGEST_CHART_S).contains(&to.saturating_sub(from)) {
            return Err(Failure::invalid("A chart must end after it begins, and span ten years at most."));
        }
        if self.series.len().max(self.outputs.len()) > MOST_CHARTED {
            return Err(Failure::invalid(format!(
                "A chart has {MOST_CHARTED} measurements and {MOST_CHARTED} outputs at most."
            )));
        }
        let (mut channels, mut wanted) = (Vec::new(), Vec::new());
        for typed in &self.series {
            let (input, measurement) = channel(site, typed)?;
            let of = MeasurementRef { input: input.id, measurement: measurement.name.clone() };
            if !wanted.contains(&of) {
                wanted.push(of);
                channels.push((input, measurement));
            }
        }
        let outputs = self.outputs.iter().map(|typed| resolve::output(site, typed));
        let outputs = outputs.collect::<Result<Vec<_>, _>>()?;
        let ids: Vec<_> = outputs.iter().map(|output| output.id).collect();

        let step = STEPS.into_iter().find(|step| (to - from) / step < MOST_BUCKETS).unwrap_or(7 * DAY_S);
        let edges = edges(site, from, to, step).map_err(Failure::invalid)?;
        let buckets = context.history.buckets(&wanted, edges.clone()).await?;
        let series = channels.into_iter().zip(buckets).map(|((input, measurement), buckets)| ChartSeries {
            device_id: input.id,
            name: input.name.clone(),
            measurement: measurement.name.clone(),
            unit: measurement.unit.as_str().to_owned(),
            points: points(&buckets, &edges, input.max_age(), measurement.decimals),
        });
        let series = series.collect();

        let mut ended = context.store.read(move |db| journal::run_spans(db, &ids, from, to)).await?;
        let runs = outputs.into_iter().map(|output| {
            let mut spans = ended.remove(&output.id).unwrap_or_default();
            let running = controller.output_status(output.id, now.mono).and_then(|status| status.on_for);
            spans.extend(
                running.map(|on_for| [now.wall_at(now.mono - on_for), now.wall].map(|at| at.as_second())),
            );
            spans.retain(|[began, until]| *began < to && *until >= from);
            spans.iter_mut().for_each(|span| *span = [span[0].max(from), span[1].min(to)]);
            let (count, seconds) = (spans.len(), spans.iter().map(|[began, until]| until - began).sum());
            let spans = joined(spans, (to - from) / (2 * MOST_BUCKETS));
            ChartRuns { device_id: output.id, name: output.name.clone(), count, seconds, spans }
        });
        Ok(Chart { from, to, step, series, runs: runs.collect() })
    }
}

fn channel<'a>(site: &'a Site, typed: &str) -> Result<(&'a Input, &'a Measurement), Failure> {
    let (sensor, name) = typed.rsplit_once('.').unwrap_or((typed, ""));
    let input = resolve::input(site, sensor)?;
    let measurement = site.measurements(input).iter().find(|measurement| measurement.name == name);
    let missing = || Failure::invalid(format!("{} does not measure \"{name:.64}\".", input.name));
    Ok((input, measurement.ok_or_else(missing)?))
}

/// From the last at or before `from` to the first after `to`.
fn edges(site: &Site, from: i64, to: i64, step: i64) -> Result<Vec<i64>, jiff::Error> {
    let (start, _) = (Timestamp::from_second(from)?, Timestamp::from_second(to)?);
    if step < DAY_S {
        let offset = i64::from(site.timezone.to_offset(start).seconds());
        let first = from - (from + offset).rem_euclid(step);
        return Ok((first..=to + step).step_by(step as usize).collect());
    }
    let mut edges = Vec::new();
    for day in site.timezone.to_datetime(start).date().series((step / DAY_S).days()) {
        edges.push(site.timezone.to_timestamp(day.into())?.as_second());
        if edges.last().is_some_and(|edge| *edge > to) {
            break;
        }
    }
    Ok(edges)
}

/// An empty bucket is a gap only where the sensor was silent for long enough to be stale.
fn points(
    buckets: &[Bucket],
    edges: &[i64],
    max_age: Duration,
    decimals: u8,
) -> Vec<(i64, Option<[f64; 3]>)> {
    // It may have been read less often then than now.
    let mut silences: Vec<_> = buckets.windows(2).map(|pair| pair[1].first - pair[0].last).collect();
    silences.sort_unstable();
    let usual = silences.get(silences.len() / 2).copied().unwrap_or_default();
    let longest = (3 * usual).min(SHORTEST_GAP.as_secs() as i64).max(max_age.as_secs() as i64);
    let mut points = Vec::with_capacity(buckets.len());
    for (index, bucket) in buckets.iter().enumerate() {
        let mean = rounded(bucket.mean, decimals.saturating_add(1));
        points.push((bucket.start, Some([mean, bucket.min, bucket.max])));
        let end = edges[edges.partition_point(|edge| *edge <= bucket.start)];
        let is_gap = |next: &Bucket| next.start > end && next.first - bucket.last > longest;
        if buckets.get(index + 1).is_some_and(is_gap) {
            points.push((end, None));
        }
    }
    points
}

fn joined(mut spans: Vec<[i64; 2]>, closer_than: i64) -> Vec<[i64; 2]> {
    spans.sort_unstable();
    spans.dedup_by(|later, earlier| {
        let is_close = later[0] - earlier[1] < closer_than;
        if is_close {
            earlier[1] = earlier[1].max(later[1]);
        }
        is_close
    });
    spans
}

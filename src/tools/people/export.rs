//! History and runs for `headgate csv`, a page at a time, so that neither end holds a year of them.

use std::collections::BTreeSet;

use headgate_control::{Cause, Happening};
use headgate_site::{InputId, Name, OutputId, Site};
use headgate_store::history::MOST_POINTS;
use headgate_store::journal;
use jiff::Timestamp;
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::thing::Thing;
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool};

const PAGE: u32 = 5000;

#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Extent {
    /// The first local day, as YYYY-MM-DD.
    #[schemars(with = "Option<String>")]
    pub from: Option<Date>,
    /// The last.
    #[schemars(with = "Option<String>")]
    pub to: Option<Date>,
    /// Devices or places.
    #[serde(default)]
    pub devices: Vec<String>,
}

impl Extent {
    /// In seconds since 1970: the first, and the one after the last.
    fn period(&self, site: &Site) -> Result<(i64, i64), Failure> {
        let start_of = |day: Date| site.timezone.to_timestamp(day.into()).map(|start| start.as_second());
        let from = self.from.map_or(Ok(0), start_of).map_err(Failure::invalid)?;
        let to = self.to.unwrap_or_else(|| site.timezone.to_datetime(Timestamp::now()).date());
        let end = to.tomorrow().and_then(start_of).map_err(Failure::invalid)?;
        if end <= from {
            return Err(Failure::invalid("The first day is after the last."));
        }
        Ok((from, end))
    }

    /// `None` stands for all. `kind` is `sensor` or `output`.
    fn ids(&self, site: &Site, kind: &str) -> Result<Option<Vec<Uuid>>, Failure> {
        let mut ids = Vec::new();
        for typed in &self.devices {
            let among = Thing::all(site).filter(|thing| thing.is_a(kind) || thing.is_a("place"));
            ids.extend(Thing::find(site, &format!("{kind} or place"), typed, among)?.ids_within(site));
        }
        Ok(Some(ids).filter(|ids| !ids.is_empty()))
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Exported<Row, Cursor> {
    pub rows: Vec<Row>,
    /// The next call's `cursor`, unless this was all.
    pub next: Option<Cursor>,
}

const fn spec(name: &'static str, title: &'static str, description: &'static str) -> Spec {
    Spec::new(name, title, Drawer::Measurement, Class::Read, description)
        .for_people_only()
        .hiding(&["cursor"])
        .working_offline()
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct ExportHistory {
    #[serde(flatten)]
    pub extent: Extent,
    #[schemars(skip)]
    pub cursor: Option<HistoryCursor>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct HistoryCursor {
    input: InputId,
    measurement: String,
    second: i64,
}

/// Some samples of one series.
#[derive(Debug, Serialize, Deserialize)]
pub struct Stretch {
    pub sensor: Name,
    pub place: Option<String>,
    pub measurement: String,
    pub unit: String,
    /// The local time, the value, and whether it is an hour's mean.
    pub points: Vec<(String, f64, bool)>,
}

impl Tool for ExportHistory {
    const SPEC: Spec = spec("export_history", "Export history", "One page of samples, series by series.");
    type Output = Exported<Stretch, HistoryCursor>;
}

impl ReadTool for ExportHistory {
    async fn read(self, context: &Context, _: &Caller) -> Result<Self::Output, Failure> {
        let site = context.engine.site();
        let ((start, end), ids) = (self.extent.period(&site)?, self.extent.ids(&site, "sensor")?);
        let mut series = Vec::new();
        for input in
            site.inputs.iter().filter(|input| ids.as_ref().is_none_or(|ids| ids.contains(&input.id.0)))
        {
            series.extend(site.measurements(input).iter().map(|measurement| (input, measurement)));
        }
        let (index, from) = match &self.cursor {
            None => (0, start),
            Some(cursor) => {
                let index =
                    series.iter().position(|it| it.0.id == cursor.input && it.1.name == cursor.measurement);
                let index = index.ok_or_else(|| Failure::failed("The site changed during the export."))?;
                (index, cursor.second.clamp(start, end - 1))
            }
        };
        let Some(&(input, measurement)) = series.get(index) else {
            return Ok(Exported { rows: Vec::new(), next: None });
        };
        let time = |second| Timestamp::from_second(second).map_err(Failure::invalid);
        let (history, name) = (&context.history, &measurement.name);
        let enough = history.time_of_enough(input.id, name, from, PAGE).await?;
        let mut last = enough.unwrap_or(end).min(end - 1);
        let found = loop {
            let found = history.query(input.id, name, time(from)?, time(last)?, MOST_POINTS).await?;
            // Only samples that have long waited for the disk can be so many.
            if found.points.len() < MOST_POINTS || last == from {
                break found;
            }
            last = from + (last - from) / 2;
        };
        let stretch = Stretch {
            sensor: input.name.clone(),
            place: site.path(input.place),
            measurement: measurement.name.clone(),
            unit: measurement.unit.as_str().to_owned(),
            points: found
                .points
                .iter()
                .map(|it| (site.local_time(it.at), it.value, it.is_hourly_mean))
                .collect(),
        };
        let (index, second) = if last + 1 < end { (index, last + 1) } else { (index + 1, start) };
        let next = series.get(index).map(|it| HistoryCursor {
            input: it.0.id,
            measurement: it.1.name.clone(),
            second,
        });
        Ok(Exported { rows: vec![stretch], next })
    }
}

#[derive(Clone, Serialize, Deserialize, JsonSchema)]
pub struct ExportRuns {
    #[serde(flatten)]
    pub extent: Extent,
    #[schemars(skip)]
    pub cursor: Option<journal::Position>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ExportedRun {
    /// `None` for a step that was skipped.
    pub started: Option<String>,
    pub ended: String,
    pub output: Name,
    pub seconds: f64,
    pub cause: String,
    pub ending: String,
    /// As far as a meter has measured them.
    pub litres: Option<f64>,
}

impl Tool for ExportRuns {
    const SPEC: Spec =
        spec("export_runs", "Export runs", "One page of runs and skipped steps, oldest first.");
    type Output = Exported<ExportedRun, journal::Position>;
}

impl ReadTool for ExportRuns {
    async fn read(self, context: &Context, _: &Caller) -> Result<Self::Output, Failure> {
        let site = context.engine.site();
        let (period, ids) = (self.extent.period(&site)?, self.extent.ids(&site, "output")?);
        let ids: Option<BTreeSet<_>> = ids.map(BTreeSet::from_iter);
        let is_wanted = move |output: OutputId| ids.as_ref().is_none_or(|ids| ids.contains(&output.0));
        let read = move |db: &rusqlite::Connection| {
            journal::of_outputs(db, period, &is_wanted, self.cursor, PAGE as usize)
        };
        let (entries, next) = context.store.read(read).await?;
        let rows = entries.into_iter().filter_map(|entry| {
            let ended = site.local_time(entry.at);
            let (output, started, seconds, cause, ending) = match &entry.what {
                Happening::Ran { run, ending } => {
                    let causes =
                        run.causes.iter().map(Cause::to_string).reduce(|all, cause| all + " and " + &cause);
                    let seconds = run.delivered.as_millis() as f64 / 1000.0;
                    (
                        &run.name,
                        Some(site.local_time(run.started)),
                        seconds,
                        causes.unwrap_or_default(),
                        ending.to_string(),
                    )
                }
                Happening::StepSkipped { sequence, name, why, .. } => (
                    name,
                    None,
                    0.0,
                    Cause::Sequence { name: sequence.clone() }.to_string(),
                    format!("skipped: {why}"),
                ),
                _ => return None,
            };
            let litres = if let Happening::Ran { run, .. } = &entry.what { run.litres } else { None };
            let litres = litres.map(|litres| headgate_records::map::rounded(litres, 2));
            Some(ExportedRun { started, ended, output: output.clone(), seconds, cause, ending, litres })
        });
        Ok(Exported { rows: rows.collect(), next })
    }
}

//! Filling a journal from the history and the run log.

use std::collections::BTreeMap;

use headgate_agronomy::accumulation::GrowthRange;
use headgate_records::plots::Crops;
use headgate_records::plots::journal::{Day, DegreeDays, Journal, Measured, Pages, Ran, Status};
use headgate_records::{self as records, Row, Stamp};
use headgate_site::{MeasurementRef, OutputKind, PlaceId};
use headgate_store as store;
use headgate_store::history::Bucket;
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::measurement::Sum;
use crate::{Context, Failure};

/// Of series, and of outputs.
const MOST_SOURCES: usize = 40;

fn start_of(date: Date, zone: &TimeZone) -> Timestamp {
    zone.to_timestamp(date.into()).unwrap_or(Timestamp::MAX)
}

/// Builds the journals that wait, those from before a restart too. `context` shows the whole site.
pub async fn build_pending_journals(context: &Context) -> Result<(), Failure> {
    let store = &context.store;
    let pending =
        store.read(|db| records::list_where::<Journal>(db, "body ->> 'status' = 'pending'", [])).await?;
    for Row { id, version, created, record: journal, .. } in pending {
        let pages = build(context, &journal).await;
        let status = if pages.is_ok() { Status::Done } else { Status::Failed };
        let journal = Journal { status, error: pages.as_ref().err().map(Failure::to_string), ..journal };
        let stamp = Stamp::now(&created.by);
        let written =
            store.write(move |db| match (records::change(db, id, version, &journal, &stamp)?, pages) {
                (true, Ok(pages)) => records::create(db, id.of_pages(), &pages, &stamp),
                _ => Ok(()),
            });
        written.await?;
    }
    Ok(())
}

async fn degree_days(
    context: &Context,
    place: PlaceId,
    base: f64,
    dates: &[Date],
) -> Result<Option<DegreeDays>, Failure> {
    let (site, sum) = (context.engine.site(), Sum::Warmth(GrowthRange { base, upper: None }));
    let (Some(channel), Some(first), Some(last)) =
        (sum.channel_for(&site, place), dates.first(), dates.last())
    else {
        return Ok(None);
    };
    let sums = sum.daily(context, channel, *first..=*last).await?;
    let days = sums.days.iter().filter_map(|day| Some((day.date, (day.value?, day.complete)))).collect();
    Ok(Some(DegreeDays { input: channel.input.id, days }))
}

async fn build(context: &Context, journal: &Journal) -> Result<Pages, Failure> {
    let (site, store, history) = (context.engine.site(), &context.store, &context.history);
    let zone = &site.timezone;
    let dates: Vec<_> =
        journal.start.series(jiff::Span::new().days(1)).take_while(|date| *date <= journal.end).collect();
    let last_second =
        |date: Date| start_of(date.tomorrow().unwrap_or(date), zone) - jiff::SignedDuration::from_secs(1);
    let (sensors, mut outputs): (Vec<_>, Vec<_>) = match journal.place {
        Some(place) => (site.sensors_for(place), site.outputs_for(place).collect()),
        None => {
            let all = site
                .inputs
                .iter()
                .flat_map(|input| site.measurements(input).iter().map(move |each| (input, each)));
            (all.collect(), site.outputs.iter().collect())
        }
    };
    // The time that a vent's motor ran says nothing of how open it was.
    outputs.retain(|output| !matches!(output.kind, OutputKind::Vent | OutputKind::Curtain));

    let crops = store.read(Crops::load).await?;
    let plot = crops.plots.iter().find(|row| Some(row.id.0) == journal.target_id).map(|row| &row.record);
    let mut pages = Pages {
        stages: BTreeMap::new(),
        degree_days: None,
        series: Vec::new(),
        outputs: Vec::new(),
        is_cut: sensors.len().max(outputs.len()) > MOST_SOURCES,
    };
    if let Some(plot) = plot {
        let course = crops.course(plot);
        let active = dates.iter().filter(|date| plot.is_active(**date));
        pages.stages =
            active.filter_map(|date| Some((*date, course.stage_on(*date)?.stage.name.clone()))).collect();
        if let Some(base) = crops.program_of(plot).and_then(|program| program.in_use().base_temp_c) {
            pages.degree_days = degree_days(context, plot.place, base, &dates).await?;
        }
    }
    let midnights = dates.iter().map(|date| start_of(*date, zone).as_second());
    let midnights: Vec<_> = midnights.chain([last_second(journal.end).as_second() + 1]).collect();
    for (input, measurement) in sensors.into_iter().take(MOST_SOURCES) {
        let wanted = [MeasurementRef { input: input.id, measurement: measurement.name.clone() }];
        let buckets = history.buckets(&wanted, midnights.clone()).await?.concat();
        let days = buckets.into_iter().map(|Bucket { start, count, min, max, mean, .. }| {
            let date = dates[midnights.partition_point(|midnight| *midnight <= start) - 1];
            (date, Day { min, max, mean: records::map::rounded(mean, 3), count })
        });
        let days = days.collect();
        let (measurement, unit) = (measurement.name.clone(), measurement.unit.clone());
        pages.series.push(Measured { input: input.id, measurement, unit, days });
    }
    let (from, to) = (start_of(journal.start, zone), last_second(journal.end));
    for output in outputs.into_iter().take(MOST_SOURCES) {
        let (output, mut days) = (output.id, BTreeMap::<Date, (u32, f64)>::new());
        for run in store.read(move |db| store::journal::runs_begun(db, output, from, to)).await? {
            let (runs, seconds) = days.entry(zone.to_datetime(run.started).date()).or_default();
            (*runs, *seconds) = (*runs + 1, *seconds + run.delivered.as_secs_f64());
        }
        pages.outputs.push(Ran { output, days });
    }
    Ok(pages)
}

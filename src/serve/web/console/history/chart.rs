//! The charts, their points, and the same points as a table.

use std::collections::BTreeMap;

use askama::Template;
use axum::response::{IntoResponse, Response};
use headgate_net::Json;
use headgate_tools::measurement::{Chart, ChartRuns, ChartSeries, MOST_CHARTED};
use jiff::Timestamp;
use serde::Serialize;

use super::selection::{Selection, all_series};
use super::{Words, page};
use crate::web::console::{Formats, Problem, Shown};

const DAY: i64 = 86_400;

#[derive(Template)]
#[template(path = "history/charts.html")]
struct Charts {
    t: Words,
    selection: Selection,
    /// Each with its length in seconds.
    ranges: [(i64, String); 5],
    series: Vec<Choice>,
    outputs: Vec<Choice>,
    most: usize,
}

struct Choice {
    value: String,
    label: String,
    is_chosen: bool,
}

fn label_of(f: &Formats, series: &ChartSeries) -> String {
    f.series(series.name.as_str(), &series.measurement)
}

fn total(f: &Formats, runs: &ChartRuns) -> String {
    Words(f.language).ran(runs.count, f.seconds(runs.seconds as f64))
}

fn time(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap_or_default()
}

fn caption(f: &Formats, chart: &Chart) -> String {
    let [from, to] = [chart.from, chart.to].map(|second| f.date_time(time(second)));
    format!("{from} – {to} · {}", Words(f.language).step(f.seconds(chart.step as f64)))
}

pub async fn show(selection: Selection) -> Shown {
    let Selection { person, chart, .. } = &selection;
    let (t, f, site) = (Words(person.language()), person.formats(), person.gate.context().engine.site());
    let series = all_series(&site).map(|(value, sensor, measurement)| Choice {
        is_chosen: chart.series.contains(&value),
        label: f.series(sensor, measurement),
        value,
    });
    let outputs = site.outputs.iter().map(|output| {
        let value = output.id.to_string();
        Choice { is_chosen: chart.outputs.contains(&value), label: output.name.to_string(), value }
    });
    let ranges = [
        (DAY / 4, t.hours(6)),
        (DAY, t.hours(24)),
        (7 * DAY, t.days(7)),
        (30 * DAY, t.days(30)),
        (365 * DAY, t.year()),
    ];
    let (series, outputs) = (series.collect(), outputs.collect());
    let content = Charts { t, selection, ranges, series, outputs, most: MOST_CHARTED };
    let assets = ["vendor/uplot/uPlot.min.css", "vendor/uplot/uPlot.iife.min.js", "plots.js", "history.js"];
    Ok(page(&content.selection.person, t.history(), &content)?.using(&assets))
}

#[derive(Serialize)]
struct Points {
    chart: Chart,
    caption: String,
    /// One for each series.
    labels: Vec<String>,
    /// One for each output.
    totals: Vec<String>,
}

/// A refusal is JSON too, for the script to show.
pub async fn points(Selection { person, chart, .. }: Selection) -> Response {
    let f = person.formats();
    match person.read(chart).await.map_err(Problem::from) {
        Ok(chart) => Json(Points {
            caption: caption(&f, &chart),
            labels: chart.series.iter().map(|series| label_of(&f, series)).collect(),
            totals: chart.runs.iter().map(|runs| total(&f, runs)).collect(),
            chart,
        })
        .into_response(),
        Err(Problem::Told { status, message, .. }) => {
            (status, Json(serde_json::json!({ "message": message }))).into_response()
        }
        Err(detour) => detour.into_response(),
    }
}

#[derive(Template)]
#[template(path = "history/table.html")]
struct Table {
    t: Words,
    query: String,
    caption: String,
    headings: Vec<String>,
    /// Newest first. A cell is a mean and a range, either of which may be empty.
    rows: Vec<(String, Vec<(String, String)>)>,
    /// Each output's name, total and times.
    runs: Vec<(String, String, Vec<String>)>,
}

pub async fn table(selection: Selection) -> Shown {
    let person = &selection.person;
    let (t, f, chart) =
        (Words(person.language()), person.formats(), person.read(selection.chart.clone()).await?);
    let mut rows: BTreeMap<i64, Vec<(String, String)>> = BTreeMap::new();
    for (column, series) in chart.series.iter().enumerate() {
        for (second, values) in &series.points {
            let row = rows.entry(*second).or_insert_with(|| vec![Default::default(); chart.series.len()]);
            if let Some([mean, min, max]) = values {
                row[column] =
                    (mean.to_string(), if min == max { String::new() } else { format!("{min} – {max}") });
            }
        }
    }
    let when = |second: i64| match chart.step {
        DAY.. => f.date(f.zone.to_datetime(time(second)).date()),
        60.. => f.date_time(time(second)),
        _ => format!("{}:{:02}", f.date_time(time(second)), second % 60),
    };
    let heading = |series: &ChartSeries| match series.unit.as_str() {
        "" => label_of(&f, series),
        unit => format!("{} ({unit})", label_of(&f, series)),
    };
    let runs = chart.runs.iter().map(|runs| {
        let spans =
            runs.spans.iter().rev().map(|span| span.map(|second| f.date_time(time(second))).join(" – "));
        (runs.name.to_string(), total(&f, runs), spans.collect())
    });
    let content = Table {
        t,
        query: selection.query(),
        caption: caption(&f, &chart),
        headings: chart.series.iter().map(heading).collect(),
        rows: rows.into_iter().rev().map(|(second, cells)| (when(second), cells)).collect(),
        runs: runs.collect(),
    };
    page(person, t.history(), &content)
}

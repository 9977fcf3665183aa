//! The files of `headgate csv`, sent a page at a time.

use std::io;

use axum::body::Body;
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use headgate_tools::Failure;
use headgate_tools::people::{ExportHistory, ExportRuns, Extent};
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use jiff::Timestamp;

use super::selection::Selection;
use crate::spreadsheet::{BYTE_ORDER_MARK, Sheet};
use crate::web::console::{Person, Shown};

/// The whole local days that the chart touches.
fn extent(selection: &Selection, devices: Vec<String>) -> Shown<Extent> {
    let zone = selection.person.formats().zone;
    let day = |second| Timestamp::from_second(second).map(|at| Some(zone.to_datetime(at).date()));
    let [from, to] =
        [selection.chart.from, selection.chart.to - 1].map(|at| day(at).map_err(Failure::invalid));
    Ok(Extent { from: from?, to: to?, devices })
}

pub async fn samples(selection: Selection) -> Shown<Response> {
    let sensors =
        selection.chart.series.iter().map(|key| key.rsplit_once('.').map_or(key.as_str(), |it| it.0));
    let extent = extent(&selection, sensors.map(str::to_owned).collect())?;
    send(selection.person, "samples", &extent, ExportHistory { extent: extent.clone(), cursor: None }).await
}

pub async fn runs(selection: Selection) -> Shown<Response> {
    let extent = extent(&selection, selection.chart.outputs.clone())?;
    send(selection.person, "runs", &extent, ExportRuns { extent: extent.clone(), cursor: None }).await
}

async fn next_page<S: Sheet>(person: &Person, sheet: S) -> Result<(String, Option<S>), Failure> {
    let page = person.read(sheet.clone()).await?;
    sheet.turn(page).map_err(Failure::failed)
}

/// A refusal comes with the first page. A later failure breaks the download off, so that it cannot pass for whole.
async fn send<S: Sheet>(person: Person, name: &str, extent: &Extent, sheet: S) -> Shown<Response> {
    let (first, rest) = next_page(&person, sheet).await?;
    let rest = stream::try_unfold((person, rest), |(person, sheet)| async move {
        let Some(sheet) = sheet else { return Ok(None) };
        let (lines, rest) = next_page(&person, sheet).await.map_err(io::Error::other)?;
        Ok::<_, io::Error>(Some((lines, (person, rest))))
    });
    let first = stream::iter([Ok(format!("{BYTE_ORDER_MARK}{}\n{first}", S::HEADING))]);
    let days: String = [extent.from, extent.to].into_iter().flatten().map(|day| format!("_{day}")).collect();
    let headers = [
        (CONTENT_TYPE, "text/csv; charset=utf-8".to_owned()),
        (CONTENT_DISPOSITION, format!("attachment; filename=\"{name}{days}.csv\"")),
    ];
    Ok((headers, Body::from_stream(first.chain(rest))).into_response())
}

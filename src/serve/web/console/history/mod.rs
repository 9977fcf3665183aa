//! What was measured and what ran: charts, their table, use by zone, and files for a spreadsheet.

mod chart;
mod download;
mod selection;
mod usage;
mod words;

use askama::Template;
use axum::Router;
use axum::routing::get;
use headgate_tools::Gate;
use words::Words;

use super::{Page, Person, Shown};

pub fn routes() -> Router<Gate> {
    Router::new()
        .route("/history", get(chart::show))
        .route("/history/points", get(chart::points))
        .route("/history/table", get(chart::table))
        .route("/history/usage", get(usage::show))
        .route("/history/samples.csv", get(download::samples))
        .route("/history/runs.csv", get(download::runs))
}

fn page(person: &Person, title: String, content: &impl Template) -> Shown {
    let t = Words(person.language());
    let tabs = [("history", t.charts()), ("history/usage", t.usage())];
    Ok(Page::new(title, content)?.using(&["figures.css", "history.css"]).with_tabs(tabs))
}

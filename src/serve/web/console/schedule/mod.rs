//! What will run and when: the week, sequences, other functions, reservations and work.

mod editor;
mod functions;
mod jobs;
mod labels;
mod plan;
mod sequences;
mod settings;
mod watering;
mod week;
mod words;

use askama::Template;
use axum::Router;
use axum::routing::get;
use headgate_tools::Gate;
use words::Words;

use super::{Page, Person, Shown};

pub fn routes() -> Router<Gate> {
    Router::new()
        .route("/schedule", get(week::show))
        .route("/schedule/sequences", get(sequences::list).post(editor::submit))
        .route("/schedule/sequences/new", get(editor::blank))
        .route("/schedule/sequences/{id}", get(sequences::show))
        .route("/schedule/sequences/{id}/edit", get(editor::open))
        .route("/schedule/functions", get(functions::list).post(functions::submit))
        .route("/schedule/functions/new", get(functions::blank))
        .route("/schedule/functions/{id}", get(functions::show))
        .route("/schedule/jobs", get(jobs::list))
}

fn page(person: &Person, title: String, content: &impl Template) -> Shown {
    let t = Words(person.language());
    Ok(Page::new(title, content)?.using(&["figures.css", "schedule.css", "rows.css", "rows.js"]).with_tabs([
        ("schedule", t.week()),
        ("schedule/sequences", t.sequences()),
        ("schedule/functions", t.functions()),
        ("schedule/jobs", t.jobs()),
    ]))
}

/// Where something lies on a track, in percent.
#[derive(Clone, Copy)]
struct Bar {
    from: f64,
    until: f64,
}

impl Bar {
    fn style(&self) -> String {
        format!("--from:{:.2}%;--length:{:.2}%", self.from, (self.until - self.from).max(0.0))
    }
}

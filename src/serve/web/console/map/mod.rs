//! Where things are and what grows there: the map, its layers, plots and programs.

mod ground;
mod layers;
mod plots;
mod programs;
mod words;

use askama::Template;
use axum::Router;
use axum::routing::{get, post};
use headgate_tools::Gate;
use words::Words;

use super::{Page, Person, Shown};

pub fn routes() -> Router<Gate> {
    Router::new()
        .route("/map", get(ground::show))
        .route("/map/import", post(ground::import))
        .route("/map/site.geojson", get(ground::export))
        .route("/map/layers", get(layers::list))
        .route("/map/plots", get(plots::list))
        .route("/map/plots/{id}", get(plots::show))
        .route("/map/plots/journals/{id}", get(plots::journal))
        .route("/map/programs", get(programs::list).post(programs::submit))
        .route("/map/programs/new", get(programs::blank))
        .route("/map/programs/{id}", get(programs::show))
        .route("/map/programs/{id}/edit", get(programs::open))
}

/// The notes share these tabs.
pub fn page(person: &Person, title: String, content: &impl Template) -> Shown {
    let t = Words(person.language());
    Ok(Page::new(title, content)?.using(&["figures.css", "map.css"]).with_tabs([
        ("map", t.map()),
        ("map/plots", t.plots()),
        ("map/programs", t.programs()),
        ("notes", t.notes()),
        ("notes/notices", t.notices()),
    ]))
}

//! The pages that people use. Signing in, deciding and stopping need no JavaScript.
//!
//! A handler takes a [`Person`], or a [`Posted`] form, acts through [`Person::call`], and returns a
//! [`Page`] or a [`Problem`]. The frame puts the layout and the security headers around either.
//! Templates are in `templates/`. Their links are relative to the site's root: `href="approvals"`.

mod account;
mod admin;
mod ai;
pub mod approvals;
mod assets;
mod dashboards;
mod devices;
pub mod equipment;
mod formats;
pub mod forms;
mod frame;
mod history;
mod knowledge_link;
mod labels;
mod language;
mod live;
mod map;
mod notes;
mod once;
mod page;
mod password;
mod person;
mod rows;
mod schedule;
mod sign_in;
mod start;
mod stop;
mod today;
mod upload;
mod visit;

use axum::routing::{get, post};
use axum::{Router, middleware};
pub use formats::{Formats, roughly};
pub use forms::PreviewView;
use headgate_tools::Gate;
use headgate_tools::knowledge::hub::{CALLBACK_PATH, CONNECT_PATH};
pub(crate) use language::words;
pub use language::{Language, accepted_language};
pub use page::{Page, Problem, Shown};
pub use person::{FormToken, Person, Posted, Recent};
use tower_http::compression::{CompressionLayer, CompressionLevel};
pub use visit::Visit;

use super::oauth::consent;
use crate::teams::connect;

/// Where a person lands.
const HOME: &str = "/";

pub fn router(gate: &Gate) -> Router {
    Router::new()
        .merge(today::routes())
        .merge(dashboards::routes())
        .merge(devices::routes())
        .route("/sign-in", get(sign_in::form).post(sign_in::sign_in))
        .route("/sign-out", post(sign_in::sign_out))
        .route("/language", get(language::choose))
        .route("/password", get(password::form).post(password::change))
        .route("/password/{link}", get(password::form_by_link).post(password::set_by_link))
        .route(&format!("{CONNECT_PATH}/{{ticket}}"), get(knowledge_link::begin))
        .route(CALLBACK_PATH, get(knowledge_link::finish))
        .route("/teams/connect/{ticket}", get(connect::ask).post(connect::show_code))
        .route("/account", get(account::show))
        .route("/account/keys", post(account::issue))
        .route("/account/revoke", post(account::revoke))
        .merge(admin::routes())
        .merge(ai::routes())
        .merge(start::routes())
        .route("/do/{tool}", post(forms::act))
        .route("/events", get(live::events))
        .merge(schedule::routes())
        .merge(history::routes())
        .merge(map::routes())
        .merge(notes::routes())
        .route("/stop", post(stop::stop))
        .route("/resume", post(stop::resume))
        .route("/approvals", get(approvals::list).post(approvals::decide))
        .route("/approvals/{id}", get(approvals::show))
        .route("/approvals/{id}/edit", get(approvals::edit::form).post(approvals::edit::preview))
        .route("/oauth/authorize", get(consent::ask).post(consent::answer))
        .fallback(frame::not_found)
        .layer(middleware::from_fn_with_state(gate.clone(), frame::around))
        .route("/assets/{version}/{*name}", get(assets::serve))
        // The default level takes longer than the making of a large page or file.
        .layer(CompressionLayer::new().quality(CompressionLevel::Fastest))
        .with_state(gate.clone())
}

//! Every output and sensor, by place.

mod detail;
mod health;
mod settings;
mod words;

use askama::Template;
use axum::Router;
use axum::extract::Query;
use axum::routing::{get, post};
use headgate_site::{InputId, Name};
use headgate_tools::Gate;
use headgate_tools::definition::CreateOutput;
use headgate_tools::diagnosis::GetBusHealth;
use serde::Deserialize;
use words::Words;

use super::dashboards::Action;
use super::equipment::{self, OutputView, ReadingView};
use super::{Page, Person, Shown};

const OUTPUTS_A_PAGE: usize = 60;
const SENSORS_A_PAGE: usize = 24;
/// With fewer devices, all are in sight without a search or headings.
const WORTH_SEARCHING: usize = 12;

pub fn routes() -> Router<Gate> {
    Router::new()
        .route("/devices", get(outputs))
        .route("/devices/sensors", get(sensors))
        .route("/devices/health", get(health::show))
        .route("/devices/new", get(settings::new).post(settings::create))
        .route("/devices/{id}", get(detail::show))
        .route("/devices/{id}/edit", get(settings::edit).post(settings::modify))
        .route("/devices/{id}/timer", post(detail::time_timer))
}

/// With the tabs and the button that the lists share.
fn listing(person: &Person, content: &impl Template) -> Shown {
    let t = Words(person.language());
    let mut tabs = vec![("devices", t.outputs()), ("devices/sensors", t.sensors())];
    tabs.extend(person.may_call::<GetBusHealth>().then(|| ("devices/health", t.buses())));
    let page = Page::new(t.devices(), content)?.with_tabs(tabs).using(&["equipment.css"]);
    if person.may_call::<CreateOutput>() {
        return page.with_actions(&Action { link: "devices/new".to_owned(), label: t.add() });
    }
    Ok(page)
}

#[derive(Deserialize)]
struct Search {
    #[serde(default)]
    q: String,
    #[serde(default)]
    page: usize,
}

#[derive(Template)]
#[template(path = "devices/list.html")]
struct List {
    t: Words,
    path: &'static str,
    search: Option<String>,
    outputs: Vec<(String, Vec<OutputView>)>,
    sensors: Vec<(InputId, Name, String, Vec<ReadingView>)>,
    pages: Vec<(String, String)>,
}

impl Search {
    /// One page of those that match, by place, and the list that is to hold them.
    fn select<'a, T>(
        &self,
        t: Words,
        path: &'static str,
        (all, most): (&'a [T], usize),
        naming: impl Fn(&'a T) -> (&'a Name, &'a Option<String>),
    ) -> (Vec<&'a T>, List) {
        let wanted = self.q.trim().to_lowercase();
        let mut found: Vec<_> = all.iter().collect();
        found.retain(|device| {
            let (name, place) = naming(*device);
            format!("{name} {}", place.as_deref().unwrap_or_default()).to_lowercase().contains(&wanted)
        });
        found.sort_by_key(|device| naming(*device).1.as_ref().map(|place| outermost(place)));
        let link = |page: usize| {
            let query = url::form_urlencoded::byte_serialize(self.q.as_bytes()).collect::<String>();
            format!("{path}?q={query}&page={page}")
        };
        let first = self.page.saturating_mul(most);
        let pages = [
            (self.page > 0).then(|| (link(self.page - 1), t.previous_page())),
            (found.len().saturating_sub(first) > most).then(|| (link(self.page + 1), t.next_page())),
        ];
        let list = List {
            t,
            path,
            search: (all.len() > WORTH_SEARCHING || !wanted.is_empty()).then(|| self.q.clone()),
            outputs: Vec::new(),
            sensors: Vec::new(),
            pages: pages.into_iter().flatten().collect(),
        };
        (found.into_iter().skip(first).take(most).collect(), list)
    }
}

/// `House 1`, of `House 1 > Bench A`.
fn outermost(place: &str) -> &str {
    place.split(" > ").next().unwrap_or(place)
}

async fn outputs(person: Person, Query(search): Query<Search>) -> Shown {
    let (t, live) = (Words(person.language()), equipment::look(&person).await?);
    let (found, mut list) = search
        .select(t, "devices", (&live.outputs[..], OUTPUTS_A_PAGE), |it| (&it.state.name, &it.state.place));
    for output in found {
        let place =
            output.state.place.as_deref().map_or_else(|| t.no_place(), |place| outermost(place).to_owned());
        let place = if live.outputs.len() > WORTH_SEARCHING { place } else { String::new() };
        let view = OutputView::new(&person, output);
        match list.outputs.last_mut().filter(|(last, _)| *last == place) {
            Some((_, views)) => views.push(view),
            None => list.outputs.push((place, vec![view])),
        }
    }
    listing(&person, &list)
}

async fn sensors(person: Person, Query(search): Query<Search>) -> Shown {
    let (t, live) = (Words(person.language()), equipment::look(&person).await?);
    let (found, mut list) =
        search.select(t, "devices/sensors", (&live.sensors[..], SENSORS_A_PAGE), |it| (&it.name, &it.place));
    for sensor in found {
        let mut readings = ReadingView::all(&person, sensor);
        readings.iter_mut().for_each(|reading| reading.heading.clear());
        list.sensors.push((
            sensor.device_id,
            sensor.name.clone(),
            sensor.place.clone().unwrap_or_default(),
            readings,
        ));
    }
    listing(&person, &list)
}

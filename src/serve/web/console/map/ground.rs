//! The map, and the list that says the same. The map's script takes each device's state from the list.

use std::collections::{HashMap, HashSet};

use askama::Template;
use axum::response::{IntoResponse, Response};
use headgate_records::map::ShapeId;
use headgate_site::file::LARGEST_FILE;
use headgate_site::{Name, PlaceId};
use headgate_tools::Failure;
use headgate_tools::measurement::{MeasurementState, SensorState};
use headgate_tools::people::LiveOutput;
use headgate_tools::space::{ActivateGisInput, Drawn, ExportMap, GetMapView, ImportMap, MapView};
use http::StatusCode;
use http::header::{CONTENT_DISPOSITION, CONTENT_TYPE};
use serde::Deserialize;
use url::Url;
use uuid::Uuid;

use super::{Words, page};
use crate::web::console::equipment::{OutputView, look};
use crate::web::console::upload::Uploaded;
use crate::web::console::{FormToken, Formats, Page, Person, PreviewView, Problem, Shown};

#[derive(Template)]
#[template(path = "map/map.html")]
struct Ground {
    t: Words,
    token: FormToken,
    view: MapView,
    /// Those that can be deleted.
    shapes: Vec<(ShapeId, Name)>,
    /// `view`, for the script.
    json: String,
    /// Each place's path, with what is in it.
    places: Vec<(String, Vec<Device>)>,
    may_draw: bool,
    may_set_layers: bool,
}

struct Device {
    id: Uuid,
    name: String,
    /// A class of `.tag`.
    tone: &'static str,
    state: String,
    is_placed: bool,
}

fn output_state(person: &Person, output: &LiveOutput) -> (&'static str, String) {
    let badge = OutputView::new(person, output).state;
    (badge.tone, badge.text)
}

fn sensor_state(f: &Formats, sensor: &SensorState) -> (&'static str, String) {
    let reading =
        |it: &MeasurementState| Some(format!("{} {}", f.number(it.value?), it.unit).trim().to_owned());
    let readings: Vec<_> = sensor.measurements.iter().map(reading).collect();
    if readings.iter().all(Option::is_none) {
        return ("warning", Words(f.language).no_reading());
    }
    let tone = if readings.contains(&None) { "warning" } else { "reading" };
    (tone, readings.iter().map(|it| it.as_deref().unwrap_or("–")).collect::<Vec<_>>().join(" · "))
}

/// JSON as an attribute between apostrophes, where its many quotes need no entities. These characters
/// occur only in its strings.
fn between_apostrophes(json: &str) -> String {
    json.replace('\'', r"\u0027").replace('&', r"\u0026").replace('<', r"\u003c")
}

impl Ground {
    fn other_shapes(&self) -> Vec<&Drawn> {
        self.view.shapes.iter().filter(|shape| shape.subject.is_none()).collect()
    }
}

pub async fn show(person: Person) -> Shown {
    let (t, f, site) = (Words(person.language()), person.formats(), person.gate.context().engine.site());
    let (mut view, status) = (person.read(GetMapView {}).await?, look(&person).await?);
    let placed: HashSet<_> = view.shapes.iter().filter_map(|shape| shape.subject).collect();
    let device = |id: Uuid, name: String, (tone, state)| Device {
        id,
        name,
        tone,
        state,
        is_placed: placed.contains(&id),
    };
    let outputs = status.outputs.iter().filter_map(|live| {
        let it = &live.state;
        Some((
            site.output(it.device_id)?.place,
            device(it.device_id.0, it.name.to_string(), output_state(&person, live)),
        ))
    });
    let sensors = status.sensors.iter().filter_map(|it| {
        Some((
            site.input(it.device_id)?.place,
            device(it.device_id.0, it.name.to_string(), sensor_state(&f, it)),
        ))
    });
    let mut devices: HashMap<Option<PlaceId>, Vec<Device>> = HashMap::new();
    outputs.chain(sensors).for_each(|(place, device)| devices.entry(place).or_default().push(device));
    let places = site.places.iter().map(|place| Some(place.id)).chain([None]).filter_map(|place| {
        devices.remove(&place).map(|own| (site.path(place).unwrap_or_else(|| t.no_place()), own))
    });
    // Leaflet's `{s}` stands for one of several hosts.
    let origins = view.tiles.iter().filter_map(|tiles| Url::parse(&tiles.url).ok());
    let origins: Vec<_> =
        origins.map(|url| url.origin().ascii_serialization().replace("//{s}.", "//*.")).collect();
    // The script needs no shape's id, and ids are the part of a page that does not compress.
    let shapes =
        view.shapes.iter_mut().filter_map(|shape| Some((shape.shape_id.take()?, shape.name.clone())));
    let content = Ground {
        shapes: shapes.collect(),
        t,
        token: person.form_token(),
        json: between_apostrophes(&serde_json::to_string(&view).map_err(Failure::from)?),
        places: places.collect(),
        view,
        may_draw: person.may_call::<ImportMap>(),
        may_set_layers: person.may_call::<ActivateGisInput>(),
    };
    let assets = ["vendor/leaflet/leaflet.css", "vendor/leaflet/leaflet.js", "map.js"];
    let page = page(&person, t.map(), &content)?.using(&assets);
    Ok(origins.iter().fold(page, |page, origin| page.with_images_from(origin)))
}

#[derive(Deserialize)]
pub struct Importing {
    #[serde(default)]
    merge: bool,
    #[serde(default)]
    dry_run: bool,
}

pub async fn import(Uploaded(person, form, file): Uploaded<Importing, LARGEST_FILE>) -> Shown<Response> {
    let t = Words(person.language());
    let text =
        str::from_utf8(&file.bytes).map_err(|_| Problem::new(StatusCode::BAD_REQUEST, t.not_text()))?;
    let tool = ImportMap { text: text.to_owned(), merge: form.merge };
    if form.dry_run {
        let preview = PreviewView::new(person.language(), &person.rehearse(&tool).await?);
        return Ok(Page::new(t.preview(), &preview)?.into_response());
    }
    person.call(&tool).await?;
    Ok(person.visit.redirect("/map").into_response())
}

pub async fn export(person: Person) -> Shown<Response> {
    let headers = [(CONTENT_TYPE, "application/geo+json"), (CONTENT_DISPOSITION, "attachment")];
    Ok((headers, person.read(ExportMap {}).await?.text).into_response())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_stays_text_in_the_scripts_attribute() {
        let name = r#"Kim's \' "bed" &amp; <b>"#;
        let written = super::between_apostrophes(&serde_json::json!([name]).to_string());
        assert!(!written.contains(['\'', '&', '<']), "{written}");
        assert_eq!(serde_json::from_str::<[String; 1]>(&written).unwrap(), [name]);
    }
}

//! The map as a GeoJSON file.

use std::collections::HashSet;

use headgate_site::{Name, NameKey, Site, closest, is_invisible};
use serde::Serialize;
use serde_json::{Value, json};

use super::geometry::check_crs;
use super::{DeviceId, Equipment, Facility, Fitting, Geometry, Map, MapError, Role, Shape};

const MOST_FEATURES: usize = 5000;
const MOST_MISTAKES: usize = 20;
const LONGEST_ADDRESS: usize = 300;
const TYPES: &str = "place, device, sprinkler, drip_line, pipe or landmark";

pub struct Imported {
    pub shapes: Vec<Shape>,
    pub warnings: Vec<String>,
}

/// All or nothing. The error has a line for each feature that is wrong.
pub fn import(text: &str, site: &Site) -> Result<Imported, MapError> {
    let text = text.trim_start_matches('\u{feff}');
    if text.trim_start().starts_with('<') {
        return Err(MapError("This is XML, such as KML or GPX. Save it as GeoJSON.".into()));
    }
    match text.lines().map(str::trim).find(|line| !line.is_empty()) {
        None => return Err(MapError("The file is empty.".into())),
        Some(line) if !line.starts_with(['{', '[']) => {
            return Err(MapError(format!("GeoJSON starts with {{, not with {:?}.", format!("{line:.30}"))));
        }
        Some(_) => {}
    }
    let file: Value =
        serde_json::from_str(text).map_err(|error| MapError(format!("This is not JSON: {error}.")))?;
    check_crs(&file).map_err(|cause| MapError(format!("The file cannot be used: {cause}.")))?;
    let features = match (file["type"].as_str(), file["features"].as_array()) {
        (Some("FeatureCollection"), Some(features)) => features.as_slice(),
        (Some("Feature"), _) => std::slice::from_ref(&file),
        _ => return Err(MapError("A map is a GeoJSON FeatureCollection, and this is not one.".into())),
    };
    if features.len() > MOST_FEATURES {
        return Err(MapError(format!("A map has {MOST_FEATURES} features at most.")));
    }
    let (mut imported, mut mistakes) = (Imported { shapes: Vec::new(), warnings: Vec::new() }, Vec::new());
    let mut drawn = HashSet::new();
    for (number, feature) in (1..).zip(features) {
        let properties = Properties(&feature["properties"]);
        let name = properties.text("name").map(|name| format!(" ({:?})", format!("{name:.100}")));
        let label = format!("Feature {number}{}", name.unwrap_or_default());
        match read(feature, number, site) {
            Ok(shape)
                if (shape.place().is_some() || shape.device().is_some())
                    && !drawn.insert((shape.word(), shape.name.key().clone())) =>
            {
                mistakes.push(format!("{label}: that {} is drawn twice.", shape.word()));
            }
            Ok(shape) => {
                if shape.role == Role::Landmark && properties.text("type").is_none() {
                    imported.warnings.push(format!("{label} names no place or device, so it is a landmark."));
                }
                imported.shapes.push(shape);
            }
            Err(cause) => mistakes.push(format!("{label}: {cause}.")),
        }
        if mistakes.len() == MOST_MISTAKES {
            break;
        }
    }
    if mistakes.is_empty() { Ok(imported) } else { Err(MapError(mistakes.join("\n"))) }
}

/// As GIS programs write them: keys in any case, numbers as text, and blanks for what is not set.
#[derive(Clone, Copy)]
struct Properties<'a>(&'a Value);

impl Properties<'_> {
    fn text(self, key: &str) -> Option<String> {
        let named = self.0.as_object()?.iter().filter(|(name, _)| name.trim().eq_ignore_ascii_case(key));
        let mut texts = named.filter(|(_, value)| !value.is_null()).map(|(_, value)| match value.as_str() {
            Some(text) => text.trim().to_owned(),
            None => value.to_string(),
        });
        texts.find(|text| !text.is_empty())
    }

    fn number(self, key: &str) -> Result<Option<f64>, MapError> {
        let Some(text) = self.text(key) else { return Ok(None) };
        if text.split_once(',').is_some_and(|(whole, rest)| rest.len() == 3 && whole != "0") {
            return Err(MapError(format!(
                "the comma in {key} = {text:.30} could mark decimals or thousands; leave it out"
            )));
        }
        let number = text.replace(',', ".").parse().ok().filter(|number| (1e-3..=1e9).contains(number));
        number.map(Some).ok_or_else(|| MapError(format!("{key} must be a number above zero, not {text:.30}")))
    }
}

fn read(feature: &Value, number: usize, site: &Site) -> Result<Shape, MapError> {
    if feature["geometry"].is_null() {
        return Err(MapError("it has no geometry".into()));
    }
    let (geometry, properties) =
        (Geometry::read(feature, site.position)?, Properties(&feature["properties"]));
    let typed = properties.text("name");
    let key = NameKey::new(typed.as_deref().unwrap_or_default());
    let places = || site.places.iter().map(|place| (&place.name, place.id));
    let outputs = || site.outputs.iter().map(|output| (&output.name, output.id));
    let devices = || {
        let inputs = site.inputs.iter().map(|input| (&input.name, DeviceId::Input(input.id)));
        outputs().map(|(name, id)| (name, DeviceId::Output(id))).chain(inputs)
    };
    let is_point = matches!(geometry, Geometry::Point(_));
    let word = match properties.text("type") {
        Some(word) => word.to_lowercase().replace([' ', '-'], "_"),
        None if is_point && devices().any(|(name, _)| *name.key() == key) => "device".into(),
        None if places().any(|(name, _)| *name.key() == key) => "place".into(),
        None => "landmark".into(),
    };
    if typed.is_none() && matches!(word.as_str(), "place" | "device") {
        return Err(MapError(format!("it has no name; give it that of a {word} in the site file")));
    }
    let typed = typed.unwrap_or_else(|| format!("{word:.20} {number}"));
    let mut name = Name::new(&typed).map_err(|error| MapError(error.to_string()))?;
    let equipment = |fitting| -> Result<Role, MapError> {
        let valve = properties.text("valve").map(|typed| find("output", &typed, outputs())).transpose()?;
        Ok(Role::Equipment(Equipment { fitting, valve: valve.map(|(_, id)| id) }))
    };
    let role = match (word.as_str(), &geometry) {
        ("place", Geometry::Area(_) | Geometry::Point(_)) => {
            let place;
            (name, place) = find("place", &typed, places())?;
            Role::Place { place, facility: facility(properties)? }
        }
        ("device", Geometry::Point(_)) => {
            let device;
            (name, device) = find("device", &typed, devices())?;
            Role::Device { device }
        }
        ("sprinkler", Geometry::Point(_)) => equipment(Fitting::Sprinkler {
            radius_m: properties.number("radius_m")?,
            flow_l_per_h: properties.number("flow_l_per_h")?,
        })?,
        ("drip_line", Geometry::Line(_)) => equipment(Fitting::DripLine {
            emitter_spacing_cm: properties.number("emitter_spacing_cm")?,
            emitter_l_per_h: properties.number("emitter_l_per_h")?,
        })?,
        ("pipe", Geometry::Line(_)) => {
            equipment(Fitting::Pipe { diameter_mm: properties.number("diameter_mm")? })?
        }
        ("landmark", _) => Role::Landmark,
        ("place", _) => {
            return Err(MapError("a place is a Polygon or a Point; close its line into a polygon".into()));
        }
        ("device" | "sprinkler", _) => return Err(MapError(format!("a {word} is a Point"))),
        ("drip_line" | "pipe", _) => return Err(MapError(format!("a {word} is a LineString"))),
        _ => return Err(MapError(format!("its type is {word:.30}; use {TYPES}"))),
    };
    let address = properties.text("address").map(|address| address.replace(is_invisible, " "));
    if address.as_ref().is_some_and(|address| address.chars().count() > LONGEST_ADDRESS) {
        return Err(MapError(format!("an address has {LONGEST_ADDRESS} characters at most")));
    }
    Ok(Shape { name, role, geometry, address })
}

fn find<'a, T>(
    what: &str,
    typed: &str,
    among: impl Iterator<Item = (&'a Name, T)> + Clone,
) -> Result<(Name, T), MapError> {
    let key = NameKey::new(typed);
    let mut found = among.clone().filter(|(name, _)| *name.key() == key);
    match (found.next(), found.next()) {
        (Some((name, id)), None) => Ok((name.clone(), id)),
        (Some(_), Some(_)) => {
            Err(MapError(format!("an output and a sensor are both called {typed:?}; rename one")))
        }
        _ => {
            let nearest = closest(typed, among.map(|(name, _)| name.as_str()));
            let hint = nearest.map(|name| format!(", but has {name:?}")).unwrap_or_default();
            Err(MapError(format!("the site file has no {what} {:?}{hint}", format!("{typed:.100}"))))
        }
    }
}

fn facility(properties: Properties) -> Result<Facility, MapError> {
    let facility = Facility {
        eave_height_m: properties.number("eave_height_m")?,
        ridge_height_m: properties.number("ridge_height_m")?,
        spans: properties.number("spans")?,
        u_value: properties.number("u_value")?,
        heating_kw: properties.number("heating_kw")?,
        cooling_kw: properties.number("cooling_kw")?,
        fan_m3_per_h: properties.number("fan_m3_per_h")?,
        vent_area_m2: properties.number("vent_area_m2")?,
    };
    if facility.ridge_height_m.is_some() && facility.ridge_height_m < facility.eave_height_m {
        return Err(MapError("its ridge is lower than its eaves".into()));
    }
    Ok(facility)
}

#[derive(Serialize)]
#[serde(tag = "type")]
struct Feature<'a> {
    properties: Written<'a>,
    geometry: &'a Geometry,
}

#[derive(Serialize)]
struct Written<'a> {
    name: &'a str,
    r#type: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    address: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    valve: Option<&'a str>,
    #[serde(flatten)]
    figures: serde_json::Map<String, Value>,
}

/// One feature on each line. The shape of a removed place or device becomes a landmark.
pub fn export(map: &Map, site: &Site) -> serde_json::Result<String> {
    let mut text = String::from(r#"{"type":"FeatureCollection","features":["#);
    for (index, shape) in map.shapes().enumerate() {
        let figures = match &shape.role {
            Role::Place { facility, .. } if *facility != Facility::default() => json!(facility),
            Role::Equipment(equipment) => json!(equipment.fitting),
            _ => Value::Null,
        };
        let mut figures = if let Value::Object(figures) = figures { figures } else { Default::default() };
        figures.retain(|_, value| value.is_number());
        let valve = shape.equipment().and_then(|equipment| site.output(equipment.valve?));
        let properties = Written {
            name: shape.name.as_str(),
            r#type: if shape.is_orphan(site) { "landmark" } else { shape.word() },
            address: shape.address.as_deref(),
            valve: valve.map(|valve| valve.name.as_str()),
            figures,
        };
        text += if index == 0 { "\n" } else { ",\n" };
        text += &serde_json::to_string(&Feature { properties, geometry: &shape.geometry })?;
    }
    Ok(text + "\n]}\n")
}

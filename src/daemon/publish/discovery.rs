//! Home Assistant's MQTT discovery. Everything is a sensor, so nothing there can switch anything.

use headgate_site::{OutputKind, Publishing, Site};
use serde::Serialize;

use super::entity::{Entity, Source};

#[derive(Default, Serialize)]
struct Config<'a> {
    /// Without one, the entity goes by its device's name.
    name: Option<String>,
    unique_id: String,
    state_topic: &'a str,
    value_template: String,
    availability: Vec<Availability>,
    availability_mode: &'static str,
    device: Device<'a>,
    #[serde(skip_serializing_if = "Option::is_none")]
    device_class: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    state_class: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    unit_of_measurement: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    suggested_display_precision: Option<u8>,
    #[serde(skip_serializing_if = "Option::is_none")]
    json_attributes_topic: Option<&'a str>,
}

#[derive(Serialize)]
struct Availability {
    topic: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    value_template: Option<String>,
}

#[derive(Default, Serialize)]
struct Device<'a> {
    identifiers: [String; 1],
    name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    via_device: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    suggested_area: Option<&'a str>,
}

/// The topic and payload that announce an entity. No template holds anybody's text.
pub fn announce(entity: &Entity, site: &Site, publishing: &Publishing) -> Option<(String, String)> {
    let prefix = publishing.discovery.as_ref()?;
    // Ids there are ASCII, which a topic need not be.
    let node = format!("headgate_{:08x}", crc32fast::hash(publishing.topic.as_bytes()));
    let object = entity.topic.get(publishing.topic.len() + 1..)?.replace('/', "_");
    let mut config = Config {
        unique_id: format!("{node}_{object}"),
        state_topic: &entity.topic,
        availability: vec![Availability { topic: super::status_topic(publishing), value_template: None }],
        availability_mode: "all",
        device: Device { identifiers: [node.clone()], name: site.name.as_str(), ..Device::default() },
        ..Config::default()
    };
    let mut own_device = |id: String, is_known: &str| {
        config.device = Device {
            identifiers: [format!("{node}_{id}")],
            name: entity.name.as_str(),
            via_device: Some(node.clone()),
            suggested_area: entity.place.as_deref(),
        };
        let value_template = Some(format!("{{{{ 'online' if {is_known} else 'offline' }}}}"));
        config.availability.push(Availability { topic: entity.topic.clone(), value_template });
    };
    let on_if = |condition| format!("{{{{ 'ON' if {condition} else 'OFF' }}}}");
    let mut component = "binary_sensor";
    match &entity.source {
        Source::Output(id, kind) => {
            own_device(id.to_string(), "value_json.state != 'unknown'");
            config.value_template = "{{ {'on': 'ON', 'off': 'OFF'}.get(value_json.state) }}".into();
            config.json_attributes_topic = Some(entity.topic.as_str());
            config.device_class = Some(if *kind == OutputKind::Valve { "opening" } else { "running" });
        }
        Source::Reading { of, unit, decimals } => {
            own_device(of.input.to_string(), "value_json.quality == 'good'");
            component = "sensor";
            config.name = Some(sentence_case(&of.measurement));
            config.value_template = "{{ value_json.value }}".into();
            config.device_class = device_class(&of.measurement, unit);
            let is_meter = config.device_class == Some("energy");
            config.state_class = Some(if is_meter { "total_increasing" } else { "measurement" });
            config.unit_of_measurement = Some(unit.as_str()).filter(|unit| !unit.is_empty());
            config.suggested_display_precision = Some(*decimals);
        }
        Source::Rule(_) => {
            (config.name, config.value_template) =
                (Some(entity.name.to_string()), on_if("value_json.raised"));
            config.device_class = Some("problem");
        }
        Source::Alarms => {
            (config.name, config.value_template) = (Some("Alarms".into()), on_if("value_json.count"));
            (config.device_class, config.json_attributes_topic) =
                (Some("problem"), Some(entity.topic.as_str()));
        }
        Source::Stop => {
            (config.name, config.value_template) = (Some("Stopped".into()), on_if("value_json.stopped"));
            config.json_attributes_topic = Some(&entity.topic);
        }
    }
    Some((format!("{prefix}/{component}/{node}/{object}/config"), serde_json::to_string(&config).ok()?))
}

fn sentence_case(measurement: &str) -> String {
    let mut words = measurement.replace('_', " ");
    words.get_mut(..1).map(str::make_ascii_uppercase);
    words
}

/// Home Assistant refuses a class with a unit that it does not expect, so only sure pairs get one.
fn device_class(measurement: &str, unit: &str) -> Option<&'static str> {
    Some(match (measurement, unit) {
        (_, "°C" | "°F") => "temperature",
        ("humidity", "%") => "humidity",
        ("volumetric_water_content", "%") => "moisture",
        ("battery", "%") => "battery",
        (_, "L/min") => "volume_flow_rate",
        (_, "V") => "voltage",
        (_, "A") => "current",
        (_, "W" | "kW") => "power",
        (_, "Wh" | "kWh") => "energy",
        (_, "lx") => "illuminance",
        _ => return None,
    })
}

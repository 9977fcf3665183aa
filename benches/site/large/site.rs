//! A site of blocks, each with 32 outputs and 64 sensors. The first has the demo's names, so one script fits both.

use std::net::SocketAddr;
use std::time::Duration;

use serde_json::{Value, json};

use crate::peers::TOPIC;

pub const SENSORS: u16 = 64;
pub const BEDS: u16 = 21;
pub const EVERY: Duration = Duration::from_secs(10);
pub const TAP_CHANNEL: u16 = 1;
/// A vent takes two.
const RELAYS: u16 = 33;
const PLACES: [(&str, &str, Option<&str>); 8] = [
    ("House 1", "facility", None),
    ("Bench A", "bay", Some("House 1")),
    ("Bench B", "bay", Some("House 1")),
    ("House 2", "facility", None),
    ("Tomato rows", "bay", Some("House 2")),
    ("Propagation", "bay", Some("House 2")),
    ("Field", "zone", None),
    ("Garden", "zone", None),
];
/// Name, kind, place, and further keys.
const OUTPUTS: [[&str; 4]; 11] = [
    ["Tap", "valve", "Garden", ""],
    ["Pump", "pump", "Field", "most_open = 3\nwatts = 750\nmeter = '@Water meter'"],
    ["Bench A valve", "valve", "Bench A", "supply = '@Pump'"],
    ["Bench B valve", "valve", "Bench B", "supply = '@Pump'"],
    ["Tomato drip", "valve", "Tomato rows", "supply = '@Pump'"],
    ["Mist", "valve", "Propagation", "default_run = '30s'"],
    ["Field sprinklers", "valve", "Field", "supply = '@Pump'"],
    ["Grow light", "light", "Propagation", "watts = 400"],
    ["House 1 fan", "fan", "House 1", "max_on = 'continuous'\nwatts = 180"],
    ["House 1 heater", "heater", "House 1", ""],
    ["House 1 vent", "vent", "House 1", "travel = '20s'\nsafe_position = 10"],
];
/// Name, profile and place.
const INPUTS: [[&str; 3]; 11] = [
    ["House 1 air", "mqtt-json", "House 1"],
    ["House 2 air", "mqtt-json", "House 2"],
    ["Outside air", "mqtt-json", "Field"],
    ["Bench A soil", "soil", "Bench A"],
    ["Bench B soil", "soil", "Bench B"],
    ["Tomato soil", "soil", "Tomato rows"],
    ["Field soil", "soil", "Field"],
    ["House 1 light", "light", "House 1"],
    ["House 2 light", "light", "House 2"],
    ["Rain switch", "contact", "Field"],
    ["Water meter", "meter", "Field"],
];

/// What the names of a block begin with. `@` stands for it in the templates.
pub fn prefix(block: u16) -> String {
    if block == 0 { String::new() } else { format!("Block {block} ") }
}

pub fn beds() -> impl Iterator<Item = String> {
    (1..=BEDS).map(|number| format!("Bed {number}"))
}

fn outputs() -> impl Iterator<Item = [String; 4]> {
    let of_beds = beds().map(|bed| [format!("{bed} valve"), "valve".into(), bed, "supply = '@Pump'".into()]);
    OUTPUTS.into_iter().map(|row| row.map(str::to_owned)).chain(of_beds)
}

fn inputs() -> impl Iterator<Item = [String; 3]> {
    let kinds = [("soil", "soil"), ("air", "mqtt-json"), ("subsoil", "soil")];
    let of_beds = kinds
        .into_iter()
        .flat_map(|(what, profile)| beds().map(move |bed| [format!("{bed} {what}"), profile.into(), bed]));
    INPUTS.into_iter().map(|row| row.map(str::to_owned)).chain(of_beds).take(SENSORS.into())
}

pub fn text(blocks: u16, broker: SocketAddr) -> String {
    let head = include_str!("head.toml").replace("$broker", &broker.to_string()).replace("$topic", TOPIC);
    (0..blocks).map(|number| block(number).replace('@', &prefix(number))).fold(head, |all, one| all + &one)
}

fn block(number: u16) -> String {
    let mut tables = vec![include_str!("block.toml").to_owned()];
    let places = PLACES.map(|(name, kind, outer)| (name.to_owned(), kind, outer));
    for (name, kind, outer) in places.into_iter().chain(beds().map(|bed| (bed, "bay", Some("Garden")))) {
        let outer = outer.map(|outer| format!("in = '@{outer}'")).unwrap_or_default();
        tables.push(format!("[[place]]\nname = '@{name}'\nkind = '{kind}'\n{outer}"));
    }
    for (channel, [name, kind, place, mut more]) in (number * RELAYS + TAP_CHANNEL..).zip(outputs()) {
        if kind == "vent" {
            more += &format!("\nclose_channel = {}", (number + 1) * RELAYS);
        }
        tables.push(format!(
            "[[output]]\nname = '@{name}'\nkind = '{kind}'\nplace = '@{place}'\nboard = 'relays'\n\
             channel = {channel}\n{more}"
        ));
    }
    for (topic, [name, profile, place]) in (number * SENSORS + 1..).zip(inputs()) {
        tables.push(format!(
            "[board.sensor{topic}]\nprofile = '{profile}'\nbus = 'broker'\ntopic = 'air/{topic}'\n\
             [[input]]\nname = '@{name}'\nplace = '@{place}'\nboard = 'sensor{topic}'\nevery = '{EVERY:?}'"
        ));
    }
    for bed in beds() {
        tables.push(format!(
            "[[alarm]]\nname = '@{bed} dry'\nreading = '@{bed} soil.volumetric_water_content'\nbelow = 10"
        ));
    }
    let steps: String = beds().map(|bed| format!("{{ outputs = ['@{bed} valve'], run = '5m' }},")).collect();
    tables.push(format!(
        "[[sequence]]\nname = '@Garden round'\nactive = true\nstart = '07:00'\nevery = '6h'\nend = '16:00'\n\
         steps = [{steps}]\n"
    ));
    tables.join("\n")
}

/// An outline for each place, a point for each device, and six sprinklers in each bed and field.
pub fn map(blocks: u16) -> Value {
    let mut features = Vec::new();
    for block in 0..blocks {
        let named = |name: &str| prefix(block) + name;
        // Metres east and north.
        let at = |x: f64, y: f64| [13.4 + (x + f64::from(block) * 150.0) / 67_800.0, 52.52 + y / 111_300.0];
        let mut add = |properties: Value, kind: &str, coordinates: Value| {
            let geometry = json!({ "type": kind, "coordinates": coordinates });
            features.push(json!({ "type": "Feature", "properties": properties, "geometry": geometry }));
        };
        let corners = [
            [0, 0, 30, 10],
            [2, 1, 28, 4],
            [2, 6, 28, 9],
            [0, 16, 30, 32],
            [8, 17, 29, 31],
            [1, 17, 7, 31],
            [40, 0, 88, 32],
            [0, 40, 106, 70],
        ];
        let of_beds = (0..).zip(beds()).map(|(index, bed)| (bed, [1 + 5 * index, 41, 5 + 5 * index, 69]));
        for (place, corners) in PLACES.iter().map(|place| place.0.to_owned()).zip(corners).chain(of_beds) {
            let [west, south, east, north] = corners.map(f64::from);
            let ring = [at(west, south), at(east, south), at(east, north), at(west, north), at(west, south)];
            add(json!({ "name": named(&place), "type": "place" }), "Polygon", json!([ring]));
            let along =
                |step: u8| json!(at(west.midpoint(east), south + (north - south) * f64::from(step) / 8.0));
            let outputs = outputs().map(|[name, _, own, _]| (name, own));
            let devices = outputs.chain(inputs().map(|[name, _, own]| (name, own)));
            for (step, (device, _)) in (1..).zip(devices.filter(|(_, own)| *own == place)) {
                add(json!({ "name": named(&device), "type": "device" }), "Point", along(step));
            }
            let valve = if place == "Field" { "Field sprinklers".into() } else { format!("{place} valve") };
            for step in (1..=6).filter(|_| place == "Field" || place.starts_with("Bed")) {
                let sprinkler = json!({
                    "name": named(&format!("{place} sprinkler {step}")), "type": "sprinkler",
                    "valve": named(&valve), "radius_m": 3, "flow_l_per_h": 120,
                });
                add(sprinkler, "Point", along(step));
            }
        }
    }
    json!({ "type": "FeatureCollection", "features": features })
}

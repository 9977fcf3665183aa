//! Functions other than sequences, on sites that are read from a file.

mod climate;
mod daylight;
#[path = "../../../../tests/support/generated.rs"]
mod generated;
mod greenhouse;
mod loops;
mod plot;
pub mod random;
mod starting;
mod timers;
mod triggers;

use std::time::Duration;

use headgate_site::{Site, file};

use super::rig::Rig;
use super::sites::{empty_site, id};
use super::{ms, time};
use crate::{Event, FunctionStatus, Sample};

const DEVICES: &str = r#"
name = "Test"
timezone = "Europe/Berlin"
latitude = 52.52
longitude = 13.40
board.relays = { profile = "sim-relays" }
board.dimmers = { profile = "sim-dimmers" }
board.air = { profile = "sim-air" }
board.wind = { profile = "sim-flow" }
board.contact = { profile = "sim-contact" }
output = [
  { name = "Heater", kind = "heater", board = "relays", channel = 1 },
  { name = "Fan", kind = "fan", board = "relays", channel = 2 },
  { name = "Tap", kind = "valve", board = "relays", channel = 3 },
  { name = "Pump", kind = "pump", board = "relays", channel = 4 },
  { name = "Bed", kind = "valve", board = "relays", channel = 5, supply = "Pump" },
  { name = "Vent", kind = "vent", board = "relays", channel = 6, close_channel = 7, travel = "60s" },
  { name = "Lamp", kind = "light", board = "dimmers", channel = 1 },
]
input = [
  { name = "Air", board = "air" },
  { name = "Wind", board = "wind", max_age = "7d" },
  { name = "Contact", board = "contact", max_age = "7d" },
]
"#;

/// `keys` are those of an active function, `F`, and may go on to further functions.
fn text(keys: &str) -> String {
    format!("{DEVICES}[[function]]\nname = 'F'\nactive = true\n{}", keys.replace("; ", "\n"))
}

/// Its outputs have the ids that the rig's shorthand expects.
fn site_after(keys: &str, current: &Site) -> Site {
    let mut current = current.clone();
    if current.outputs.is_empty() {
        current = file::import(DEVICES, &empty_site()).unwrap().site;
        current.outputs.iter_mut().for_each(|output| output.id = id(output.name.as_str()));
    }
    file::import(&text(keys), &current).unwrap_or_else(|mistakes| panic!("{mistakes}")).site
}

fn site(keys: &str) -> Site {
    site_after(keys, &empty_site())
}

impl Rig {
    fn hears(&mut self, input: &str, values: &[f64]) {
        let input = self.site.inputs.iter().find(|each| each.name.as_str() == input).unwrap().id;
        self.tell(Event::Samples(vec![Sample { input, values: values.iter().copied().map(Ok).collect() }]));
    }

    /// A sample every 30 s.
    fn has_air(&mut self, celsius: f64, humidity: f64, length: &str) {
        for _ in 0..ms(time(length)) / 30_000 {
            self.hears("Air", &[celsius, humidity]);
            self.wait("30s");
        }
    }

    fn time_on(&self, output: &str) -> Duration {
        self.runs_of(id(output)).into_iter().sum()
    }

    fn function(&self) -> FunctionStatus {
        self.controller().function_status(self.site.functions[0].id).unwrap()
    }

    fn redefine(&mut self, keys: &str) {
        self.edit(site_after(keys, &self.site));
    }

    fn times_logged(&self, words: &str) -> usize {
        self.entries.iter().filter(|entry| entry.what.to_string().contains(words)).count()
    }
}

#[test]
fn what_cannot_be_safe_or_meant_is_refused_with_its_cause() {
    let heat = "type = 'pid'; sensor = 'Air.temperature'; setpoint = 18; p = 10; raise = 'Heater'";
    let timer = |action| format!("type = 'daily_time'; at = '06:00'; actions = [{action}]");
    let air = "type = 'coordinator'; temperature = 'Air.temperature'; fans = 'Fan'";
    let follows = |name, watched, run| {
        format!(
            "; [[function]]; name = '{name}'; type = 'output_change'; output = '{watched}'; actions = [{run}]"
        )
    };
    for (keys, words) in [
        (heat.to_owned(), "does not say what Heater does when the sensor is stale"),
        (format!("{heat}; fallback = {{ output = 'Heater', level = 100 }}"), "may heat at 75% at most"),
        (
            format!("{}; fallback = {{ output = 'Tap', level = 10 }}", heat.replace("Heater", "Tap")),
            "moves water",
        ),
        (heat.replace("Heater", "Pump"), "Pump follows its valves"),
        (heat.replace("p = 10", "p = -1"), "Write a number from 0 to"),
        (heat.replace("setpoint", "setpiont"), "Did you mean \"setpoint\"?"),
        (timer("{ output = 'Tap', run = '3h' }"), "Tap may be on for 2h at most"),
        (timer("{ output = 'Bed', run = '3s' }"), "Bed needs more than 4s"),
        (timer("{ output = 'Fan', level = 50 }"), "Fan cannot run at 50%"),
        (timer("{ output = 'Fan', off = 'Tap' }"), "an action does one thing"),
        (timer("{ list = 'F' }"), "is not an action list"),
        (timer("{ sequence = 'Beds' }"), "no sound sequence called"),
        (
            timer("{ sequence = 'Beds' }") + &starting::BEDS.replace("'2m'", "'3h'"),
            "cannot be started as it is",
        ),
        (
            "type = 'output_change'; output = 'Pump'; actions = { sequence = 'Beds' }".to_owned()
                + starting::BEDS,
            "could set itself off",
        ),
        (timer(""), "no output and no action"),
        (format!("{air}; guide_t_max = 17"), "temperatures are out of order"),
        (air.replace("Air.temperature", "Air.humidity"), "is not in °C"),
        (format!("{air}; wind = 'Wind'"), "go together"),
        ("type = 'pdi'".to_owned(), "`type` cannot be"),
        (
            "type = 'action_list'; actions = [{ output = 'Bed' }]".to_owned()
                + &follows("G", "Pump", "{ output = 'Fan' }")
                + &follows("H", "Fan", "{ list = 'F' }"),
            "could set itself off",
        ),
    ] {
        let mistakes = file::import(&text(&keys), &empty_site()).unwrap_err().to_string();
        assert!(mistakes.contains(words), "{keys}\n{mistakes}");
    }
}

#[test]
fn the_manual_shows_every_type_and_key_and_its_examples_survive_an_export() {
    let manual =
        [include_str!("../../../../docs/functions.md"), include_str!("../../../../docs/climate.md")].concat();
    let examples = manual.split("```toml").skip(1).filter_map(|rest| rest.split("```").next());
    let site = file::import(&format!("{DEVICES}{}", examples.collect::<String>()), &empty_site());
    let site = site.unwrap_or_else(|mistakes| panic!("{mistakes}")).site;
    assert_eq!(file::import(&file::export(&site), &site).unwrap().site, site);
    assert_eq!(serde_json::from_value::<Site>(serde_json::json!(site)).unwrap(), site);
    for kind in headgate_site::RuleType::ALL {
        assert!(site.functions.iter().any(|function| function.rule.kind() == *kind), "{kind:?}");
        assert_eq!(kind.keys().iter().find(|key| !manual.contains(&format!("`{key}`"))), None);
    }
    let edited =
        file::import(&file::export(&site).replace("setpoint = 18", "setpoint = 19"), &site).unwrap().site;
    let lines: Vec<_> = headgate_site::diff(&site, &edited).iter().map(ToString::to_string).collect();
    assert_eq!(lines, ["changed function \"Heating\": setpoint from 18 to 19"]);
}

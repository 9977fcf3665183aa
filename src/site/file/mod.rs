//! The site file: a site as TOML, in and out. `docs/site-file.md` is its reference.

mod alarms;
mod boards;
mod buses;
pub mod edit;
mod export;
mod forecast;
pub(super) mod function_options;
pub(super) mod functions;
mod general;
mod issuer;
mod measurements;
mod mistake;
mod motors;
mod names;
pub(super) mod notify;
pub mod options;
mod pi;
mod pins;
mod places;
mod points;
mod profiles;
mod renames;
mod schedule;
mod sequences;
pub(super) mod settings;
mod source;
mod steps;
mod syntax;
mod table;
mod teams;
#[cfg(test)]
mod tests;
mod values;
mod water;
mod water_options;
mod watering;

pub use boards::{Endpoint, Hardware};
pub use buses::host_and_port;
pub use export::{export, export_device};
pub use function_options::OptionRow;
pub use functions::{function_from, options_of};
pub use mistake::{Mistake, Mistakes};
pub use points::AI_ENABLED;
use source::Source;
use table::Table;
pub use water::WATER_KEYS;
pub use water_options::WaterOptions;
pub use watering::WATERING_KEYS;

use super::Site;

pub const LARGEST_FILE: usize = 2 << 20;
/// Of places, buses, boards, outputs and inputs, each.
pub const MOST_OF_A_KIND: usize = 4000;
pub const MOST_PROFILES: usize = 200;
pub const MOST_SEQUENCES: usize = 500;
pub const MOST_FUNCTIONS: usize = 500;
/// In one sequence. A step that names three outputs counts as three.
pub const MOST_STEPS: usize = 1000;

const KEYS: &[&str] = &[
    "name",
    "timezone",
    "latitude",
    "longitude",
    "public_url",
    "stop_button",
    "oauth_issuer",
    "oauth_revocation_list",
    "history_mb",
    "audit_days",
    "place",
    "bus",
    "profile",
    "board",
    "output",
    "input",
    "sequence",
    "function",
    "alarm",
    "notify",
    "teams",
    "publish",
    "forecast",
];

#[derive(Clone, Debug)]
pub struct Imported {
    pub site: Site,
    /// What is allowed, but may not be what was meant.
    pub warnings: Vec<Mistake>,
}

/// Reads a whole site. What `current` already has keeps its id, and so its history.
pub fn import(text: &str, current: &Site) -> Result<Imported, Mistakes> {
    if text.len() > LARGEST_FILE {
        let cause = format!("the file is larger than {} MiB", LARGEST_FILE >> 20);
        let suggestion = Some("Check that it is a site file.".to_owned());
        return Err(Mistakes { found: vec![Mistake { line: 1, column: 1, cause, suggestion }], omitted: 0 });
    }
    let imported = import_by_name(text, current)?;
    match renames::follow(current, &imported.site) {
        Some(renamed) => import_by_name(text, &renamed),
        None => Ok(imported),
    }
}

fn import_by_name(text: &str, current: &Site) -> Result<Imported, Mistakes> {
    let source = Source::new(text.trim_start_matches('\u{feff}'));
    let site = match syntax::parse(&source) {
        Some(document) => read(&Table::new(source.at(0), &document, "the site", KEYS), current),
        None => Site::default(),
    };
    source.finish().map(|warnings| Imported { site, warnings })
}

/// What has a mistake is left out, so the result counts only if none was noted.
fn read(file: &Table, current: &Site) -> Site {
    let mut site = general::read(file, current);
    let places = places::read(file, current);
    site.places = places.items().cloned().collect();
    let buses = buses::read(file);
    site.buses = buses.items().cloned().collect();
    let profiles = profiles::read(file);
    site.profiles = profiles.own();
    let mut pins = pins::Pins::default();
    if let Some(field) = file.get("stop_button") {
        site.stop_button = pi::stop_button(field).inspect(|button| pins.stop_button(button, field.at));
    }
    let boards = boards::read(file, &buses, &profiles, &site, &mut pins);
    site.boards = boards.items().map(|wired| wired.board.clone()).collect();
    let points = points::Reader { file, current, places: &places, boards: &boards };
    let (outputs, output_tables) = points.outputs(&site, &mut pins);
    pins.check();
    site.outputs = outputs.items().cloned().collect();
    let inputs = points.inputs(&outputs);
    site.inputs = inputs.items().cloned().collect();
    water::read(&output_tables, &outputs, &inputs, &mut site);
    site.sequences = sequences::read(file, &outputs, &inputs, &site, current);
    functions::read(file, (&places, &outputs, &inputs), &mut site, current);
    site.alarms = alarms::read(file, &inputs, &site, current);
    site.recipients = notify::recipients(file, &buses, current);
    site.teams = teams::read(file);
    site.forecast = forecast::read(file, &site);
    site.publishing = notify::publishing(file, &buses, &site);
    site
}

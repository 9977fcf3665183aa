//! The irrigation keys one at a time, for the tools. They go through the file's own reader.

use super::names::Names;
use super::settings::{Describer, Settings, string};
use super::source::Source;
use super::table::Table;
use super::water::{Known, WATER_KEYS};
use super::watering::WATERING_KEYS;
use super::{LARGEST_FILE, Mistakes, syntax};
use crate::{Output, Site, Water, Watering};

/// Keys, with their values as TOML.
#[derive(Clone, Debug, PartialEq)]
pub struct WaterOptions(pub Vec<(String, String)>);

impl WaterOptions {
    pub fn of_sequence(site: &Site, watering: &Watering) -> Self {
        Self(Describer::new(&[site]).watering(Settings::default(), watering).pairs().collect())
    }

    pub fn of_output(site: &Site, water: &Water) -> Self {
        Self(Describer::new(&[site]).water(Settings::default(), water).pairs().collect())
    }

    /// `None` takes the key away.
    pub fn set(&mut self, key: &str, value: Option<toml::Value>) {
        self.0.retain(|(own, _)| own != key);
        self.0.extend(value.map(|value| (key.to_owned(), value.to_string())));
    }

    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().find(|(own, _)| own == key).map(|(_, value)| value.as_str())
    }

    pub fn to_table(&self) -> toml::Table {
        self.text().parse().unwrap_or_default()
    }

    pub fn watering(&self, site: &Site) -> Result<Watering, Mistakes> {
        self.read(site, WATERING_KEYS, |known, table| known.watering(table))
    }

    pub fn water(&self, site: &Site, output: &Output) -> Result<Water, Mistakes> {
        self.read(site, WATER_KEYS, |known, table| known.water(table, output))
    }

    fn text(&self) -> String {
        self.0.iter().map(|(key, value)| format!("{} = {value}\n", string(key))).collect()
    }

    fn read<T: Default>(
        &self,
        site: &Site,
        keys: &[&'static str],
        read: impl FnOnce(&Known, &Table) -> T,
    ) -> Result<T, Mistakes> {
        let text = self.text();
        let source = Source::new(&text[..text.floor_char_boundary(LARGEST_FILE)]);
        let at = source.at(0);
        let outputs = Names::of("output", at, site.outputs.iter().map(|each| (&each.name, each.clone())));
        let inputs = Names::of("input", at, site.inputs.iter().map(|each| (&each.name, each.clone())));
        let known = Known { site, outputs: &outputs, inputs: &inputs };
        let value = match syntax::parse(&source) {
            Some(document) => read(&known, &Table::new(at, &document, "params", keys)),
            None => T::default(),
        };
        source.finish().map(|_| value)
    }
}

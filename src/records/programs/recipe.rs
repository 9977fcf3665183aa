//! The part of a program that can steer equipment.

use std::collections::{BTreeMap, HashSet};
use std::fmt;
use std::ops::RangeInclusive;

use headgate_site::{Name, NameKey};
use headgate_store::column::word_enum;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Curve;

pub const MOST_STAGES: usize = 50;
/// In days.
pub const LONGEST_STAGE: u16 = 3650;
const MOST_TARGET_DEFS: usize = 20;

/// Each one's key, unit and range, and the measurement that it is a target for.
const BUILT_IN: [(&str, &str, RangeInclusive<f64>, &str); 6] = [
    ("temp_day", "°C", -15.0..=55.0, "temperature"),
    ("temp_night", "°C", -15.0..=55.0, "temperature"),
    ("rh", "%", 10.0..=100.0, "humidity"),
    ("vpd", "kPa", 0.1..=3.0, "vapor_pressure_deficit"),
    ("co2", "ppm", 200.0..=5000.0, "co2"),
    ("dli", "mol/m²/d", 0.0..=100.0, "dli"),
];

word_enum!(#[derive(JsonSchema)] ResourceRole, "a role" {
    Irrigation = "irrigation",
    Fertigation = "fertigation",
    Other = "other",
});

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Recipe {
    pub stages: Vec<Stage>,
    pub target_defs: Vec<TargetDef>,
    /// By target. A curve comes before any stage's figure.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub curves: BTreeMap<String, Curve>,
    /// For growing degree days.
    pub base_temp_c: Option<f64>,
    pub resources: Vec<ResourceRole>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub struct StageKey(String);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stage {
    pub key: StageKey,
    pub name: Name,
    /// Its length. Without one it lasts until the next is given a date, or the plot ends.
    pub days: Option<u16>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub targets: BTreeMap<String, f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub guidance: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct TargetDef {
    #[schemars(with = "String")]
    pub key: Name,
    #[schemars(with = "Option<String>")]
    pub label: Option<Name>,
    pub unit: Option<String>,
    pub measurement: Option<String>,
}

impl StageKey {
    pub fn of(name: &Name) -> Self {
        Self(name.as_str().to_lowercase().replace(' ', "_"))
    }
}

impl fmt::Display for StageKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl Stage {
    /// By key, or else by name.
    pub fn position<'a>(among: impl Iterator<Item = &'a Self> + Clone, typed: &str) -> Option<usize> {
        let typed = NameKey::new(typed);
        let by_key = among.clone().position(|stage| NameKey::new(&stage.key.0) == typed);
        by_key.or_else(|| among.into_iter().position(|stage| *stage.name.key() == typed))
    }
}

impl Recipe {
    /// The error is a sentence.
    pub fn check(&self) -> Result<(), String> {
        if self.stages.len() > MOST_STAGES || self.target_defs.len() > MOST_TARGET_DEFS {
            return Err(format!(
                "A program has {MOST_STAGES} stages and {MOST_TARGET_DEFS} target_defs at most."
            ));
        }
        if self.base_temp_c.is_some_and(|base| !(-10.0..=30.0).contains(&base)) {
            return Err("base_temp_c is from -10 to 30.".into());
        }
        let mut defined = HashSet::new();
        for def in &self.target_defs {
            if !defined.insert(def.key.key()) {
                return Err(format!("The target {} is defined twice.", def.key));
            }
            let mut texts = def.unit.iter().chain(&def.measurement).filter(|text| !text.is_empty());
            texts
                .try_for_each(|text| Name::new(text).map(drop))
                .map_err(|error| format!("{}: {error}.", def.key))?;
        }
        let mut keys = HashSet::new();
        for (index, stage) in self.stages.iter().enumerate() {
            let name = &stage.name;
            if !keys.insert(&stage.key) {
                return Err(format!("Two stages have the key {}.", stage.key));
            }
            if !stage.days.map_or(index + 1 == self.stages.len(), |days| (1..=LONGEST_STAGE).contains(&days))
            {
                return Err(format!(
                    "{name} needs days, from 1 to {LONGEST_STAGE}. Only the last stage may have none."
                ));
            }
            for (key, value) in &stage.targets {
                self.check_target(key, *value).map_err(|cause| format!("{name}: {cause}."))?;
            }
        }
        if self.stages.is_empty() && !self.curves.is_empty() {
            return Err("A program with curves needs a stage.".into());
        }
        for (key, curve) in &self.curves {
            let checked = curve.check(|value| self.check_target(key, value));
            checked.map_err(|cause| format!("The curve of {key:.50}: {cause}."))?;
        }
        Ok(())
    }

    /// The error is part of a sentence.
    pub fn check_target(&self, key: &str, value: f64) -> Result<(), String> {
        let measurement = self.measurement_of(key);
        match BUILT_IN.iter().find(|(.., own)| Some(*own) == measurement) {
            Some((_, unit, range, _)) if !range.contains(&value) => {
                Err(format!("{key} is from {} to {} {unit}, not {value}", range.start(), range.end()))
            }
            None if self.def(key).is_none() => {
                let known = BUILT_IN.map(|(key, ..)| key).join(", ");
                Err(format!("there is no target {key:.50}; use {known}, or add it to target_defs"))
            }
            _ => Ok(()),
        }
    }

    fn def(&self, key: &str) -> Option<&TargetDef> {
        self.target_defs.iter().find(|def| def.key.as_str() == key)
    }

    pub fn measurement_of(&self, key: &str) -> Option<&str> {
        let built_in = BUILT_IN.iter().find(|(own, ..)| *own == key).map(|(.., measurement)| *measurement);
        built_in.or_else(|| self.def(key)?.measurement.as_deref())
    }

    /// A built-in target of a stage, or else one of the program's own for the same measurement.
    pub fn target(&self, stage: &Stage, key: &str) -> Option<f64> {
        let is_own = |own: &str| BUILT_IN.iter().all(|(built_in, ..)| *built_in != own);
        let mut own = stage
            .targets
            .iter()
            .filter(|(own, _)| is_own(own) && self.measurement_of(own) == self.measurement_of(key));
        stage.targets.get(key).or_else(|| Some(own.next()?.1)).copied()
    }

    /// All of it, for a person to review.
    pub fn lines(&self) -> Vec<String> {
        let stages = self.stages.iter().map(|stage| {
            let days = stage.days.map_or("to the end".to_owned(), |days| format!("{days} days"));
            let targets: String =
                stage.targets.iter().map(|(key, value)| format!(", {key} {value}")).collect();
            let guidance =
                stage.guidance.as_ref().map(|text| format!(". Guidance: {text:?}")).unwrap_or_default();
            format!("{} [{}]: {days}{targets}{guidance}", stage.name, stage.key)
        });
        let defs = self.target_defs.iter().map(|def| {
            format!(
                "{} is a target for {}",
                def.key,
                self.measurement_of(def.key.as_str()).unwrap_or("no measurement")
            )
        });
        let base = self.base_temp_c.map(|base| format!("Degree days count from {base} °C"));
        stages
            .chain(self.curves.iter().map(|(key, curve)| format!("{key} follows a curve: {curve}")))
            .chain(defs)
            .chain(base)
            .chain(self.resources.iter().map(|role| format!("Resource: {role}")))
            .collect()
    }
}

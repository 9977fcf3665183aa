//! What an output's pipework allows: flows, meters, supply limits and interlocks.

use std::fmt;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{InputId, MeasurementRef, Name, Output, OutputId, Site};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Water {
    /// Litres a minute. Without it, a metered valve's is learned.
    pub flow: Option<f64>,
    /// A supply's meter serves all of its valves.
    pub meter: Option<Meter>,
    pub most_open: Option<u16>,
    /// Litres a minute, of its valves' stated flows.
    pub most_flow: Option<f64>,
    pub dry_run: Option<DryRun>,
    /// Never on together with these. Saying it on one side is enough.
    pub excludes: Vec<OutputId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Meter {
    pub input: InputId,
    /// Flow is not judged for this long after a valve has opened or closed.
    pub fill: Duration,
    /// How long a wrong flow must last.
    pub persist: Duration,
    /// Percent above or below the expected flow.
    pub tolerance: f64,
    /// Litres a minute with every valve shut.
    pub leak_above: f64,
    pub leak_locks: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DryRun {
    pub sensor: MeasurementRef,
    pub low: Threshold,
    /// How long the level must be good after it was low.
    pub recover: Duration,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Threshold {
    Below(f64),
    Above(f64),
}

/// Why an output cannot be on together with some others.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Clash {
    Excluded { by: Name },
    SupplyFull { supply: Name },
}

/// What a sensor must measure, in whichever unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Quantity {
    Flow,
    Volume,
    Rain,
    Temperature,
    Humidity,
    Wind,
    Radiation,
}

impl Quantity {
    /// Each with its factor to the first.
    pub fn units(self) -> &'static [(&'static str, f64)] {
        match self {
            Self::Flow => &[("L/min", 1.0), ("L/h", 1.0 / 60.0), ("L/s", 60.0), ("m3/h", 1000.0 / 60.0)],
            Self::Volume => &[("L", 1.0), ("m3", 1000.0)],
            Self::Rain => &[("mm", 1.0), ("in", 25.4)],
            Self::Temperature => &[("°C", 1.0)],
            Self::Humidity => &[("%", 1.0)],
            Self::Wind => &[("m/s", 1.0), ("km/h", 1.0 / 3.6), ("mph", 0.44704)],
            Self::Radiation => &[("W/m2", 1.0), ("MJ/m2/day", 1e6 / 86_400.0)],
        }
    }

    pub fn factor(self, unit: &str) -> Option<f64> {
        let unit = unit.replace('²', "2").replace('³', "3");
        self.units().iter().find(|(known, _)| known.eq_ignore_ascii_case(&unit)).map(|(_, factor)| *factor)
    }
}

impl Meter {
    pub fn on(input: InputId) -> Self {
        let (fill, persist) = (Duration::from_mins(1), Duration::from_secs(30));
        Self { input, fill, persist, tolerance: 50.0, leak_above: 1.0, leak_locks: true }
    }

    pub fn flow(&self) -> MeasurementRef {
        MeasurementRef { input: self.input, measurement: "flow".to_owned() }
    }

    pub fn volume(&self) -> MeasurementRef {
        MeasurementRef { input: self.input, measurement: "volume".to_owned() }
    }
}

impl DryRun {
    pub const USUAL_RECOVERY: Duration = Duration::from_mins(1);
}

impl Threshold {
    pub fn is_passed_by(self, value: f64) -> bool {
        match self {
            Self::Below(limit) => value < limit,
            Self::Above(limit) => value > limit,
        }
    }
}

impl Output {
    pub fn excludes(&self, other: &Self) -> bool {
        self.id != other.id
            && (self.water.excludes.contains(&other.id) || other.water.excludes.contains(&self.id))
    }
}

impl Site {
    /// The output's own, or else its supply's.
    pub fn meter_of(&self, output: &Output) -> Option<Meter> {
        output.water.meter.or_else(|| self.output(output.supply?)?.water.meter)
    }

    fn with_supply<'a>(&'a self, output: &'a Output) -> impl Iterator<Item = &'a Output> {
        std::iter::once(output).chain(output.supply.and_then(|supply| self.output(supply)))
    }

    /// `running` does not hold `output`. A valve alone always fits its supply.
    pub fn clash(&self, output: &Output, running: &[&Output]) -> Option<Clash> {
        let own: Vec<_> = self.with_supply(output).collect();
        let mut others = running.iter().flat_map(|other| self.with_supply(other));
        if let Some(rival) = others.find(|other| own.iter().any(|own| own.excludes(other))) {
            return Some(Clash::Excluded { by: rival.name.clone() });
        }
        let supply = own.get(1)?;
        let open: Vec<_> = running.iter().filter(|other| other.supply == output.supply).collect();
        let flow: f64 = open.iter().filter_map(|valve| valve.water.flow).chain(output.water.flow).sum();
        let is_full = supply.water.most_open.is_some_and(|most| open.len() >= most.into())
            || supply.water.most_flow.is_some_and(|most| flow > most + 1e-9);
        (is_full && !open.is_empty()).then(|| Clash::SupplyFull { supply: supply.name.clone() })
    }
}

impl fmt::Display for Clash {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Excluded { by } => write!(f, "it is never on together with {by}"),
            Self::SupplyFull { supply } => write!(f, "{supply} is at its limit"),
        }
    }
}

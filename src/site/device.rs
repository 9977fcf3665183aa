//! Buses, boards and the outputs and inputs on them.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use headgate_hal::{Link, Measurement, Polarity, Profile};
use serde::{Deserialize, Serialize};

use super::{DAY, InputId, Motor, Name, NameKey, OutputId, PlaceId};

/// The longest single run of a `continuous` output: its "on" must end too.
pub const LONGEST_RUN: Duration = Duration::from_secs(7 * DAY.as_secs());

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bus {
    pub name: Name,
    pub link: Link,
}

/// Which of the optional fields are set depends on the profile's transport.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Board {
    pub name: Name,
    pub profile: String,
    pub bus: Option<Name>,
    pub unit: Option<u8>,
    pub topic: Option<String>,
    pub chip: Option<String>,
    #[serde(default)]
    pub pi: Option<headgate_hal::pi::PiAddress>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Output {
    pub id: OutputId,
    pub name: Name,
    pub kind: OutputKind,
    pub place: Option<PlaceId>,
    pub board: Name,
    pub channel: u16,
    pub polarity: Option<Polarity>,
    /// The pump or master valve that follows this valve.
    pub supply: Option<OutputId>,
    pub max_on: MaxOn,
    /// How long an "on" lasts when no duration is given.
    pub default_run: Duration,
    /// Set for pumps and master valves alone.
    pub pump: Option<PumpTiming>,
    /// Set by `is_ai_enabled = false`.
    #[serde(default)]
    pub hidden_from_ai: bool,
    /// Set for vents and curtains alone.
    #[serde(default)]
    pub motor: Option<Motor>,
    /// No rain reaches what it waters.
    #[serde(default)]
    pub sheltered: bool,
    /// What it draws while it is on.
    pub watts: Option<f64>,
    #[serde(default)]
    pub water: super::Water,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OutputKind {
    Valve,
    Pump,
    /// A valve upstream of others, which follows them as a pump does.
    Master,
    Doser,
    Light,
    Heater,
    Fan,
    Circulator,
    Vent,
    Curtain,
    /// Any other load.
    Switch,
}

/// The cap on unbroken on-time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum MaxOn {
    Limit(Duration),
    Continuous,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PumpTiming {
    /// Starts this long after a valve has reported open.
    pub lead: Duration,
    /// Stops this long before the last valve closes.
    pub lag: Duration,
    /// Stays off at least this long before it starts again.
    pub rest: Duration,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Input {
    pub id: InputId,
    pub name: Name,
    pub place: Option<PlaceId>,
    pub board: Name,
    pub every: Duration,
    /// Without it, the age follows from `every`.
    pub max_age: Option<Duration>,
    /// Set by `is_ai_enabled = false`.
    #[serde(default)]
    pub hidden_from_ai: bool,
}

/// One measurement of one input. The site file writes it `"Air.temperature"`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct MeasurementRef {
    pub input: InputId,
    /// As the input's profile names it.
    pub measurement: String,
}

impl Default for PumpTiming {
    fn default() -> Self {
        Self { lead: Duration::from_secs(2), lag: Duration::from_secs(2), rest: Duration::ZERO }
    }
}

impl Output {
    /// Whether a rain delay holds it back. A supply waits with its valves.
    pub fn waits_for_rain(&self) -> bool {
        self.kind.moves_water() && !self.sheltered
    }
}

impl OutputKind {
    pub const ALL: [Self; 11] = [
        Self::Valve,
        Self::Pump,
        Self::Master,
        Self::Doser,
        Self::Light,
        Self::Heater,
        Self::Fan,
        Self::Circulator,
        Self::Vent,
        Self::Curtain,
        Self::Switch,
    ];

    pub fn word(self) -> &'static str {
        match self {
            Self::Valve => "valve",
            Self::Pump => "pump",
            Self::Master => "master",
            Self::Doser => "doser",
            Self::Light => "light",
            Self::Heater => "heater",
            Self::Fan => "fan",
            Self::Circulator => "circulator",
            Self::Vent => "vent",
            Self::Curtain => "curtain",
            Self::Switch => "switch",
        }
    }

    /// Whether a plain stop covers it.
    pub fn moves_water(self) -> bool {
        matches!(self, Self::Valve | Self::Pump | Self::Master | Self::Doser)
    }

    pub fn may_supply_valves(self) -> bool {
        matches!(self, Self::Pump | Self::Master)
    }

    pub fn has_motor(self) -> bool {
        matches!(self, Self::Vent | Self::Curtain)
    }

    pub fn may_be_continuous(self) -> bool {
        matches!(self, Self::Light | Self::Heater | Self::Fan | Self::Circulator)
    }

    pub fn default_max_on(self) -> MaxOn {
        MaxOn::Limit(match self {
            Self::Doser => Duration::from_mins(30),
            Self::Valve => Duration::from_hours(2),
            Self::Pump | Self::Master | Self::Heater => Duration::from_hours(12),
            Self::Light | Self::Fan | Self::Circulator | Self::Vent | Self::Curtain | Self::Switch => DAY,
        })
    }

    pub fn default_run(self, max_on: MaxOn) -> Duration {
        let usual = match self {
            Self::Doser => Duration::from_secs(10),
            Self::Vent | Self::Curtain => Duration::from_hours(1),
            _ => Duration::from_mins(10),
        };
        usual.min(max_on.longest_run())
    }
}

impl MaxOn {
    pub fn limit(self) -> Option<Duration> {
        match self {
            Self::Limit(limit) => Some(limit),
            Self::Continuous => None,
        }
    }

    pub fn longest_run(self) -> Duration {
        self.limit().unwrap_or(LONGEST_RUN)
    }
}

impl Input {
    pub const DEFAULT_EVERY: Duration = Duration::from_secs(30);

    /// A reading of this age is stale.
    pub fn max_age(&self) -> Duration {
        self.max_age.unwrap_or((self.every * 3).max(Duration::from_secs(10)))
    }
}

impl super::Site {
    pub fn profile(&self, board: &Name) -> Option<&Arc<Profile>> {
        self.profile_named(&self.board(board)?.profile)
    }

    pub fn profile_named(&self, name: &str) -> Option<&Arc<Profile>> {
        self.profiles.iter().find(|profile| profile.name == name).or_else(|| Profile::named(name))
    }

    /// Its own, and the built-in ones that those do not replace.
    pub fn every_profile(&self) -> impl Iterator<Item = &Arc<Profile>> {
        let is_free = move |builtin: &&Arc<Profile>| self.profiles.iter().all(|own| own.name != builtin.name);
        self.profiles.iter().chain(Profile::builtin().iter().filter(is_free))
    }

    /// The boards that some device is on.
    pub fn used_boards(&self) -> HashSet<&NameKey> {
        let of_outputs = self.outputs.iter().map(|output| output.board.key());
        of_outputs.chain(self.inputs.iter().map(|input| input.board.key())).collect()
    }

    pub fn measurements(&self, input: &Input) -> &[Measurement] {
        self.profile(&input.board).map_or(&[], |profile| &profile.measurements)
    }

    /// Its temperature is not the air's.
    pub fn is_soil_probe(&self, input: &Input) -> bool {
        self.measurements(input).iter().any(|measurement| measurement.name == "volumetric_water_content")
    }

    pub fn measurement(&self, of: &MeasurementRef) -> Option<(&Input, &Measurement)> {
        let input = self.input(of.input)?;
        Some((input, self.measurements(input).iter().find(|own| own.name == of.measurement)?))
    }

    /// Not a valve with a supply, nor that supply: a change of level would leave their interlock in doubt.
    pub fn takes_level(&self, output: &Output) -> bool {
        self.profile(&output.board).is_some_and(|profile| profile.has_levels)
            && output.motor.is_none()
            && output.supply.is_none()
            && !self.follows_valves(output.id)
    }

    /// The timing of the pump that follows this valve.
    pub fn supply_timing(&self, valve: &Output) -> Option<PumpTiming> {
        self.output(valve.supply?)?.pump
    }
}

//! Device profiles: the TOML files under `boards/`.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use serde::Deserialize;

use crate::Fault;

/// Each file's name and text.
const BUILTIN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/boards.rs"));

// The most that Modbus allows in one read.
const MAX_COILS: usize = 2000;
const MAX_REGISTERS: usize = 125;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Transport {
    Modbus,
    Mqtt,
    Gpio,
    Simulated,
}

#[derive(Clone, Debug)]
pub struct Profile {
    pub name: String,
    pub description: String,
    /// What the profile was tested against.
    pub checked: String,
    pub not_checked: String,
    pub transport: Transport,
    /// The channel numbers of its relays, if it has any.
    pub channels: Option<RangeInclusive<u16>>,
    /// Whether the device can switch a relay off by itself.
    pub has_timer: bool,
    pub measurements: Vec<Measurement>,
    pub(crate) protocol: Protocol,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Measurement {
    pub name: String,
    pub unit: String,
    /// Digits after the point that the device resolves.
    pub decimals: u8,
    /// The lowest and highest value that a working device gives.
    range: [f64; 2],
    pub(crate) source: Source,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Source {
    Register(Register),
    Simulated(Quantity),
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Register {
    pub address: u16,
    #[serde(rename = "type")]
    pub encoding: Encoding,
    pub scale: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Encoding {
    U16,
    I16,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Quantity {
    SoilMoisture,
    SoilTemperature,
    AirTemperature,
    AirHumidity,
    Flow,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(tag = "transport", rename_all = "lowercase", deny_unknown_fields)]
pub(crate) enum Protocol {
    Modbus {
        /// The coil of the first channel.
        first_coil: Option<u16>,
        registers: Option<Table>,
    },
    Mqtt(Box<Topics>),
    Gpio,
    Simulated,
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Table {
    Input,
    Holding,
}

/// How to talk to an MQTT relay. `{topic}` and `{channel}` are filled in everywhere.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Topics {
    /// A payload with [`TIMER`] in it hands the deadline to the device.
    pub on: Message,
    pub off: Message,
    pub ask: Message,
    pub state: StateTopic,
    pub presence: PresenceTopic,
}

pub(crate) const TIMER: &str = "{milliseconds}";

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Message {
    pub topic: String,
    pub payload: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct StateTopic {
    pub topic: String,
    /// Where the first channel may answer instead.
    pub first_channel_topic: Option<String>,
    pub on: String,
    pub off: String,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PresenceTopic {
    pub topic: String,
    pub online: String,
    pub offline: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    description: String,
    checked: String,
    not_checked: String,
    channels: Option<[u16; 2]>,
    protocol: Protocol,
    #[serde(default)]
    measurement: Vec<Measurement>,
}

#[derive(Debug, thiserror::Error)]
enum ProfileError {
    #[error(transparent)]
    Syntax(#[from] toml::de::Error),
    #[error("{0}")]
    Inconsistent(&'static str),
}

impl Profile {
    pub fn builtin() -> &'static [Profile] {
        static PROFILES: LazyLock<Vec<Profile>> = LazyLock::new(|| {
            let load = |&(name, text)| {
                Profile::parse(name, text).unwrap_or_else(|error| panic!("boards/{name}.toml: {error}"))
            };
            BUILTIN.iter().map(load).collect()
        });
        &PROFILES
    }

    pub fn named(name: &str) -> Option<&'static Profile> {
        Self::builtin().iter().find(|profile| profile.name == name)
    }

    fn parse(name: &str, text: &str) -> Result<Self, ProfileError> {
        let file: File = toml::from_str(text)?;
        let (transport, has_timer) = match &file.protocol {
            Protocol::Modbus { .. } => (Transport::Modbus, false),
            Protocol::Mqtt(topics) => (Transport::Mqtt, topics.on.payload.contains(TIMER)),
            Protocol::Gpio => (Transport::Gpio, false),
            Protocol::Simulated => (Transport::Simulated, file.channels.is_some()),
        };
        let profile = Self {
            name: name.to_owned(),
            description: file.description,
            checked: file.checked,
            not_checked: file.not_checked,
            transport,
            channels: file.channels.map(|[first, last]| first..=last),
            has_timer,
            measurements: file.measurement,
            protocol: file.protocol,
        };
        profile.check().map_err(ProfileError::Inconsistent)?;
        Ok(profile)
    }

    fn check(&self) -> Result<(), &'static str> {
        let require = |holds: bool, rule| if holds { Ok(()) } else { Err(rule) };
        match &self.channels {
            None => require(!self.measurements.is_empty(), "a profile needs channels or measurements")?,
            Some(channels) => {
                require(!channels.is_empty(), "channels go from the first to the last")?;
                if self.transport == Transport::Modbus {
                    require(
                        self.coil(*channels.end()).is_some(),
                        "first_coil must give each channel a coil",
                    )?;
                    require(channels.len() <= MAX_COILS, "a board has at most 2000 coils")?;
                }
            }
        }
        for Measurement { range: [lowest, highest], source, .. } in &self.measurements {
            require(lowest < highest, "a range goes from the lowest value to the highest")?;
            let readable = matches!(
                (source, &self.protocol),
                (Source::Register(_), Protocol::Modbus { registers: Some(_), .. })
                    | (Source::Simulated(_), Protocol::Simulated)
            );
            require(readable, "the protocol must be able to read each measurement's source")?;
        }
        let span = self.register_span().map_or(0, |(_, span)| span.len());
        require(span <= MAX_REGISTERS, "the measurements must lie within 125 registers")
    }

    pub(crate) fn coil(&self, channel: u16) -> Option<u16> {
        let Protocol::Modbus { first_coil, .. } = self.protocol else { return None };
        first_coil?.checked_add(channel.checked_sub(*self.channels.as_ref()?.start())?)
    }

    /// The one read that holds every measurement.
    pub(crate) fn register_span(&self) -> Option<(Table, RangeInclusive<u16>)> {
        let Protocol::Modbus { registers, .. } = self.protocol else { return None };
        let addresses = self.measurements.iter().filter_map(|measurement| match measurement.source {
            Source::Register(register) => Some(register.address),
            Source::Simulated(_) => None,
        });
        Some((registers?, addresses.clone().min()?..=addresses.max()?))
    }
}

impl Measurement {
    /// Rounds a value to what the device resolves, and refuses one that it cannot have measured.
    pub(crate) fn accept(&self, value: f64) -> Result<f64, Fault> {
        let steps = 10f64.powi(self.decimals.into());
        // Adding zero turns -0 into 0.
        let value = (value * steps).round() / steps + 0.0;
        let [lowest, highest] = self.range;
        if (lowest..=highest).contains(&value) { Ok(value) } else { Err(Fault::OutOfRange(value)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_file_under_boards_is_shipped_and_says_what_was_checked() {
        let files = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../boards")).unwrap();
        for path in files.map(|file| file.unwrap().path()) {
            let profile = Profile::named(path.file_stem().unwrap().to_str().unwrap()).unwrap();
            assert!(!profile.checked.is_empty() && !profile.not_checked.is_empty(), "{path:?}");
        }
    }

    #[test]
    fn only_devices_that_take_a_deadline_have_a_timer() {
        let timed = Profile::builtin().iter().filter(|profile| profile.has_timer);
        assert_eq!(timed.map(|profile| &profile.name).collect::<Vec<_>>(), ["sim-relays", "tasmota-relay"]);
    }

    #[test]
    fn values_are_rounded_and_range_checked() {
        let temperature = &Profile::named("xy-md02").unwrap().measurements[0];
        assert_eq!(temperature.accept(3.0 * 0.1), Ok(0.3));
        assert_eq!(temperature.accept(-0.01).unwrap().to_string(), "0");
        assert_eq!(temperature.accept(3276.7), Err(Fault::OutOfRange(3276.7)));
        assert!(temperature.accept(f64::NAN).is_err());
    }

    #[test]
    fn a_profile_that_cannot_work_is_refused_with_the_reason() {
        for (name, right, wrong, reason) in [
            ("modbus-coils", "first_coil = 0", "", "first_coil"),
            ("modbus-coils", "first_coil = 0", "first_coil = 65500", "first_coil"),
            ("modbus-coils", "first_coil", "frist_coil", "unknown field"),
            ("modbus-coils", "[1, 256]", "[8, 1]", "first to the last"),
            ("modbus-coils", "[1, 256]", "[1, 2001]", "2000 coils"),
            ("modbus-coils", "channels = [1, 256]", "", "channels or measurements"),
            ("xy-md02", "address = 2", "address = 126", "125 registers"),
            ("xy-md02", "[0, 100]", "[100, 0]", "lowest value"),
            ("xy-md02", "registers = \"input\"", "", "source"),
        ] {
            let (_, text) = BUILTIN.iter().find(|file| file.0 == name).unwrap();
            let error = Profile::parse(name, &text.replace(right, wrong)).unwrap_err().to_string();
            assert!(error.contains(reason), "{wrong}: {error}");
        }
    }
}

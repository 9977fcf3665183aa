//! Device profiles: the TOML files under `boards/`, and a site's own in the same form.

mod measurement;
mod parse;
mod register;
#[cfg(test)]
mod tests;

pub(crate) mod gpio;
pub(crate) mod modbus;
pub(crate) mod mqtt;
pub(crate) mod pi;
pub(crate) mod simulated;

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub use measurement::Measurement;
pub use parse::ProfileError;
pub(crate) use parse::{Flaw, require};
pub use register::RegisterTable;

/// Each file's name and text.
const BUILTIN: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/boards.rs"));

macro_rules! transports {
    ($($variant:ident($dialect:ty),)+) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
        #[serde(rename_all = "kebab-case")]
        pub enum Transport {
            $($variant,)+
        }

        #[derive(Clone, Debug)]
        #[allow(dead_code, reason = "a dialect may have no settings")]
        pub(crate) enum Protocol {
            $($variant(Arc<$dialect>),)+
        }

        impl Transport {
            fn read(self, draft: parse::Draft) -> Result<Profile, ProfileError> {
                match self {
                    $(Self::$variant => draft.read(Protocol::$variant),)+
                }
            }
        }
    };
}

transports! {
    Modbus(modbus::Modbus),
    Mqtt(mqtt::Mqtt),
    Gpio(gpio::Gpio),
    Pi(pi::Pi),
    Simulated(simulated::Simulated),
}

/// The `[protocol]` table of one transport, less its `transport` key.
pub(crate) trait Dialect: DeserializeOwned {
    /// The `source` of a `[[measurement]]`.
    type Source: DeserializeOwned;

    /// Keeps the sources, which are in the measurements' order, and checks that the whole can work.
    fn complete(
        &mut self,
        channels: Option<&RangeInclusive<u16>>,
        sources: Vec<Self::Source>,
    ) -> Result<Abilities, Flaw>;
}

/// What a device's channels can do besides on and off.
#[derive(Default)]
pub(crate) struct Abilities {
    pub longest_timer: Option<Duration>,
    pub has_levels: bool,
}

/// Stored and compared as its name and text.
#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "Written")]
pub struct Profile {
    pub name: String,
    pub description: String,
    /// What the profile was tested against.
    pub checked: String,
    pub not_checked: String,
    /// What must be set on the device itself for it to work safely.
    pub setup: Vec<String>,
    pub transport: Transport,
    /// The channel numbers of its relays, if it has any.
    pub channels: Option<RangeInclusive<u16>>,
    /// Whether the device can switch a relay off by itself.
    pub has_timer: bool,
    /// The most that its timer holds, if it has one. A longer limit is cut to this.
    pub longest_timer: Option<Duration>,
    /// Whether its channels take a [`Switch::Level`](crate::Switch::Level).
    pub has_levels: bool,
    pub measurements: Vec<Measurement>,
    pub(crate) protocol: Protocol,
    text: Cow<'static, str>,
}

#[derive(Serialize, Deserialize)]
struct Written {
    name: String,
    text: String,
}

impl Profile {
    pub fn builtin() -> &'static [Arc<Profile>] {
        static PROFILES: LazyLock<Vec<Arc<Profile>>> = LazyLock::new(|| {
            let load = |&(name, text): &(_, &'static str)| match Profile::parse(name, text) {
                Ok(profile) => Arc::new(Profile { text: text.into(), ..profile }),
                Err(error) => panic!("boards/{name}.toml: {error}"),
            };
            BUILTIN.iter().map(load).collect()
        });
        &PROFILES
    }

    /// A built-in profile.
    pub fn named(name: &str) -> Option<&'static Arc<Profile>> {
        Self::builtin().iter().find(|profile| profile.name == name)
    }

    /// The profile as a file. Only a built-in one keeps its comments and layout.
    pub fn text(&self) -> &str {
        &self.text
    }
}

impl PartialEq for Profile {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.text) == (&other.name, &other.text)
    }
}

impl Eq for Profile {}

impl std::fmt::Debug for Profile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Profile").field(&self.name).finish()
    }
}

impl TryFrom<Written> for Profile {
    type Error = ProfileError;

    fn try_from(written: Written) -> Result<Self, ProfileError> {
        Self::parse(&written.name, &written.text)
    }
}

impl From<Profile> for Written {
    fn from(profile: Profile) -> Self {
        Self { name: profile.name, text: profile.text.into_owned() }
    }
}

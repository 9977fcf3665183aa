//! Which tools a key is offered. What it may run is a matter of its role.

use std::fmt;
use std::str::FromStr;

use headgate_store::column::{UnknownWord, word_enum};
use serde::{Deserialize, Serialize};

word_enum!(Module, "a module" {
    /// In every profile.
    Operations = "operations",
    Plots = "plots",
    Map = "map",
    Automation = "automation",
    Devices = "devices",
    Dashboard = "dashboard",
    Library = "library",
    Admin = "admin",
});

/// `operations`, with any modules added as in `operations+plots+map`; or `configuration`, which has
/// every module, those of later releases included; or `lite`, a dozen tools of `operations` for small models.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct ToolProfile {
    modules: u32,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ProfileError {
    #[error(
        "{0:?} is not a profile; use `operations`, `lite`, `configuration`, or added modules as in `operations+plots+map`"
    )]
    Unknown(String),
    #[error(transparent)]
    Module(#[from] UnknownWord),
}

impl Module {
    const fn bit(self) -> u32 {
        1 << self as u32
    }
}

impl ToolProfile {
    pub const OPERATIONS: Self = Self { modules: Module::Operations.bit() };
    pub const CONFIGURATION: Self = Self { modules: u32::MAX };

    /// It has no module whole.
    pub const LITE: Self = Self { modules: 0 };

    pub fn includes(self, module: Module) -> bool {
        self.modules & module.bit() != 0
    }

    pub fn with(self, module: Module) -> Self {
        Self { modules: self.modules | module.bit() | Module::Operations.bit() }
    }

    /// `operations` stays.
    pub fn without(self, dropped: Module) -> Self {
        if !self.includes(dropped) {
            return self;
        }
        let kept = Module::ALL.iter().copied().filter(|module| *module != dropped && self.includes(*module));
        kept.fold(Self::OPERATIONS, Self::with)
    }
}

impl Default for ToolProfile {
    fn default() -> Self {
        Self::OPERATIONS
    }
}

impl FromStr for ToolProfile {
    type Err = ProfileError;

    fn from_str(typed: &str) -> Result<Self, ProfileError> {
        if typed.trim().eq_ignore_ascii_case("configuration") {
            return Ok(Self::CONFIGURATION);
        }
        if typed.trim().eq_ignore_ascii_case("lite") {
            return Ok(Self::LITE);
        }
        let mut words = typed.split('+').map(str::parse::<Module>);
        if words.next() != Some(Ok(Module::Operations)) {
            return Err(ProfileError::Unknown(typed.to_owned()));
        }
        words.try_fold(Self::OPERATIONS, |profile, module| Ok(profile.with(module?)))
    }
}

impl fmt::Display for ToolProfile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::CONFIGURATION {
            return f.pad("configuration");
        }
        if *self == Self::LITE {
            return f.pad("lite");
        }
        let included = Module::ALL.iter().filter(|module| self.includes(**module));
        f.pad(&included.map(|module| module.as_str()).collect::<Vec<_>>().join("+"))
    }
}

impl TryFrom<String> for ToolProfile {
    type Error = ProfileError;

    fn try_from(text: String) -> Result<Self, ProfileError> {
        text.parse()
    }
}

impl From<ToolProfile> for String {
    fn from(profile: ToolProfile) -> Self {
        profile.to_string()
    }
}

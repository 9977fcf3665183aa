//! OAuth scopes. They narrow a user's role, and never widen it.

use std::fmt;

use headgate_store::column::word_enum;
use serde::{Deserialize, Serialize};

use super::{Permission, ToolProfile};

word_enum!(OAuthScope, "a scope" { Read = "aot.read", Control = "aot.control", Config = "aot.config" });

/// Always includes [`OAuthScope::Read`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, schemars::JsonSchema)]
pub struct Scopes {
    pub control: bool,
    pub config: bool,
}

impl Scopes {
    pub const ALL: Self = Self { control: true, config: true };

    /// Those of ours among words that spaces separate. `None` if there is none.
    pub fn among(words: &str) -> Option<Self> {
        let has = |scope: OAuthScope| words.split(' ').any(|word| word == scope.as_str());
        let scopes = Self { control: has(OAuthScope::Control), config: has(OAuthScope::Config) };
        (has(OAuthScope::Read) || scopes.control || scopes.config).then_some(scopes)
    }

    pub fn within(self, limit: Self) -> Self {
        Self { control: self.control && limit.control, config: self.config && limit.config }
    }

    pub(super) fn allow(self, permission: Permission) -> bool {
        match permission {
            Permission::EditControllers => self.control,
            Permission::EditSettings | Permission::EditPlots => self.config,
            other => !other.writes(),
        }
    }

    pub(super) fn profile(self) -> ToolProfile {
        if self.config { ToolProfile::CONFIGURATION } else { ToolProfile::OPERATIONS }
    }
}

impl fmt::Display for Scopes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        OAuthScope::Read.fmt(f)?;
        let others = [(self.control, OAuthScope::Control), (self.config, OAuthScope::Config)];
        others.iter().filter(|(has, _)| *has).try_for_each(|(_, scope)| write!(f, " {scope}"))
    }
}

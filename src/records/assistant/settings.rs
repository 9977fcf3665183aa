//! The two switches and their rules: it runs only while it is enabled and has an active agent, and never
//! starts again by itself.

use headgate_store::column::word_enum;
use headgate_store::{StoreError, document};
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::{Agent, AgentId, Entry};
use crate::Row;

const TABLE: &str = "assistant_settings";

word_enum!(Language, "a language" { English = "en", Korean = "ko" });

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    pub enabled: bool,
    pub running: bool,
    /// Without one, the oldest active agent.
    pub default_agent: Option<AgentId>,
    pub fallback_agent: Option<AgentId>,
    /// Between summaries. Without it there are none.
    pub summary_hours: Option<u16>,
    pub summary_language: Language,
    pub digests: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: false,
            running: false,
            default_agent: None,
            fallback_agent: None,
            summary_hours: None,
            summary_language: Language::English,
            digests: true,
        }
    }
}

/// The next step of setting up.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Missing {
    #[error(
        "The built-in assistant has no model. An administrator can add one with `headgate assistant add`."
    )]
    Model,
    #[error(
        "The built-in assistant has no active model. An administrator can run `headgate assistant activate NAME`."
    )]
    ActiveModel,
    #[error("The built-in assistant is not enabled. An administrator can run `headgate assistant enable`.")]
    NotEnabled,
    #[error("The built-in assistant is not running. An administrator can run `headgate assistant start`.")]
    NotRunning,
}

/// The settings and the models at one moment, oldest first.
#[derive(Clone)]
pub struct Setup {
    pub settings: Settings,
    pub entries: Vec<Row<Entry>>,
    pub agents: Vec<Row<Agent>>,
}

impl Setup {
    pub fn load(db: &Connection) -> Result<Self, StoreError> {
        let settings = document::load(db, TABLE)?.unwrap_or_default();
        Ok(Self { settings, entries: crate::list(db)?, agents: crate::list(db)? })
    }

    /// Saves as much of them as the rules allow.
    pub fn save_settings(&self, db: &Connection) -> Result<(), StoreError> {
        let still_active = |id| self.active_agent(id).map(|(agent, _)| agent.id);
        let settings = Settings {
            running: self.missing().is_none(),
            default_agent: still_active(self.settings.default_agent),
            fallback_agent: still_active(self.settings.fallback_agent),
            ..self.settings.clone()
        };
        document::save(db, TABLE, &settings)
    }

    pub fn missing(&self) -> Option<Missing> {
        if self.agents.is_empty() {
            Some(Missing::Model)
        } else if self.active().next().is_none() {
            Some(Missing::ActiveModel)
        } else if !self.settings.enabled {
            Some(Missing::NotEnabled)
        } else {
            (!self.settings.running).then_some(Missing::NotRunning)
        }
    }

    pub fn entry_of(&self, agent: &Agent) -> Option<&Entry> {
        self.entries.iter().find(|entry| entry.id == agent.entry_id).map(|entry| &entry.record)
    }

    pub fn active(&self) -> impl Iterator<Item = (&Row<Agent>, &Entry)> {
        let active = self.agents.iter().filter(|agent| agent.record.active);
        active.filter_map(|agent| Some((agent, self.entry_of(&agent.record)?)))
    }

    pub fn active_agent(&self, id: Option<AgentId>) -> Option<(&Row<Agent>, &Entry)> {
        self.active().find(|(agent, _)| Some(agent.id) == id)
    }

    pub fn default_agent(&self) -> Option<(&Row<Agent>, &Entry)> {
        self.active_agent(self.settings.default_agent).or_else(|| self.active().next())
    }
}

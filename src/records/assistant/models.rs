//! An entry is a model's address and key, which only an administrator sets. An agent is a way of using one.

use headgate_outbound::model::{Effort, Endpoint};
use headgate_site::{Name, NameKey};
use headgate_store::StoreError;
use rusqlite::Connection;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Setup;
use crate::{Record, record_id};

record_id!(EntryId, AgentId);

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub name: Name,
    #[serde(flatten)]
    pub endpoint: Endpoint,
}

impl Record for Entry {
    type Id = EntryId;
    const KIND: &'static str = "entry";
    const SECRET_FIELDS: &'static [&'static str] = &["key"];

    fn label(&self) -> String {
        self.name.to_string()
    }

    fn unique_key(&self) -> Option<NameKey> {
        Some(self.name.key().clone())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Agent {
    pub name: Name,
    pub entry_id: EntryId,
    pub active: bool,
    pub role: Option<String>,
    pub specialty: Option<String>,
    pub system_prompt: Option<String>,
    pub pipeline_role: Duty,
    pub model_tier: Tier,
    pub tool_access: ToolAccess,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Duty {
    #[default]
    #[serde(alias = "router", alias = "planner", alias = "executor", alias = "supervisor")]
    Worker,
    // It writes the summaries and digests, in place of the default agent.
    Synthesizer,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Tier {
    Lightweight,
    #[default]
    Standard,
    Heavy,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ToolAccess {
    // The core tools, and the rest in drawers.
    #[default]
    Auto,
    All,
    Lite,
    None,
}

impl Tier {
    /// Without one, the model chooses.
    pub fn effort(self) -> Option<Effort> {
        match self {
            Self::Lightweight => Some(Effort::Low),
            Self::Standard => None,
            Self::Heavy => Some(Effort::High),
        }
    }
}

impl Record for Agent {
    type Id = AgentId;
    const KIND: &'static str = "agent";

    fn label(&self) -> String {
        self.name.to_string()
    }

    fn unique_key(&self) -> Option<NameKey> {
        Some(self.name.key().clone())
    }

    fn after_save(&self, db: &Connection, _: AgentId) -> Result<(), StoreError> {
        Setup::load(db)?.save_settings(db)
    }

    fn after_delete(db: &Connection, _: AgentId) -> Result<(), StoreError> {
        Setup::load(db)?.save_settings(db)
    }
}

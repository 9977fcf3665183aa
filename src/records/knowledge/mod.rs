//! The library that assistants cite. Every read names its reader, and sees no one else's personal items.

pub mod chunks;
pub mod digests;
mod index;
mod manual;
mod search;
mod table;

use headgate_site::{InputId, Name};
use headgate_store::column::word_enum;
use jiff::Timestamp;
pub use manual::Manual;
pub use search::{Found, Question, search};
use serde::{Deserialize, Serialize};
pub use table::{Filter, TABLE, delete, get, insert, list, replace_chunks, same_note, shelved_since, update};

use super::{Stamp, record_id};

record_id!(ItemId, SourceId);

word_enum!(Provenance, "a provenance" {
    /// Synced from a public body or another publisher.
    ExternalAuthority = "external_authority",
    UserProvided = "user_provided",
    /// Worked out from this site's measurements.
    DataDerived = "data_derived",
    AiCurated = "ai_curated",
});

word_enum!(State, "a state" {
    /// Only a person's verdict ends this. Being found does not.
    Unconfirmed = "system_generated",
    Confirmed = "user_confirmed",
    /// Kept, and not searched.
    Retired = "retired",
});

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Visibility {
    #[default]
    Shared,
    Personal,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum ContentKind {
    #[default]
    Prose,
    Structured,
}

/// A note, or one chunk of a source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Item {
    pub id: ItemId,
    pub provenance: Provenance,
    pub state: State,
    /// A personal item is its author's.
    pub visibility: Visibility,
    pub created: Stamp,
    pub reviewed: Option<Stamp>,
    pub expires: Option<Timestamp>,
    /// The source that it is a chunk of.
    pub source: Option<SourceId>,
    /// The sensor whose figures it holds. Only a reader who sees that sensor finds it.
    pub sensor: Option<InputId>,
    /// A model's summary and keywords, for a chunk. Empty if the model gave none.
    pub digest: Option<String>,
    #[serde(flatten)]
    pub content: Content,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Content {
    pub heading: String,
    pub text: String,
    pub kind: ContentKind,
    pub tags: Vec<Name>,
    pub attribution: Option<String>,
    pub source_url: Option<String>,
    /// The registered source that it comes from, or that an assistant says it read.
    pub source_name: Option<Name>,
    /// What it is about, in its author's words.
    pub entity_ref: Option<String>,
}

impl Item {
    /// Shared, and confirmed unless an assistant wrote it.
    pub fn new(provenance: Provenance, content: Content, created: Stamp) -> Self {
        Self {
            id: ItemId::random(),
            provenance,
            state: provenance.first_state(),
            visibility: Visibility::Shared,
            created,
            reviewed: None,
            expires: None,
            source: None,
            sensor: None,
            digest: None,
            content,
        }
    }

    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.expires.is_some_and(|expires| expires <= now)
    }
}

impl Provenance {
    pub fn first_state(self) -> State {
        if self == Self::AiCurated { State::Unconfirmed } else { State::Confirmed }
    }
}

//! Where the library's knowledge comes from: files, web pages, services, tables and the site's own readings.

mod address;
mod answer;
pub mod api;
pub mod document;
mod fetch;
mod html;
mod numbers;
pub mod pdf;
pub mod presets;
pub mod rows;
pub mod syncs;
pub mod table;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use address::Address;
pub use answer::{Answer, Fields};
pub use fetch::Credentials;
use headgate_site::{Name, NameKey};
use headgate_store::StoreError;
use rusqlite::Connection;
use serde::{Deserialize, Serialize};

use super::knowledge::chunks::Chunk;
use super::knowledge::{self, Content, ContentKind, Item, Provenance, SourceId};
use super::{Record, Stamp};

/// Why a source cannot be read, in words for its owner. It never holds a key.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct SourceError(pub String);

impl SourceError {
    pub fn new(why: impl ToString) -> Self {
        Self(why.to_string())
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Source {
    pub name: Name,
    #[serde(flatten)]
    pub kind: Kind,
    #[serde(flatten)]
    pub credentials: Credentials,
    pub provenance: Provenance,
    pub tags: Vec<Name>,
    pub attribution: Option<String>,
    /// An inactive one is neither searched nor asked.
    pub active: bool,
    /// How often it is synced unasked.
    pub every: Option<Duration>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Kind {
    /// A file. Only its chunks are kept.
    Document,
    WebPage {
        url: Address,
        encoding: Option<String>,
    },
    RestApi(api::Api),
    ReferenceTable {
        columns: Vec<String>,
        preset: Option<presets::Preset>,
    },
    /// Each sensor's least, mean and most over the last days.
    InternalQuery {
        days: u16,
    },
}

impl Kind {
    pub fn word(&self) -> &'static str {
        match self {
            Self::Document => "document",
            Self::WebPage { .. } => "web_page",
            Self::RestApi(_) => "rest_api",
            Self::ReferenceTable { .. } => "reference_table",
            Self::InternalQuery { .. } => "internal_query",
        }
    }

    pub fn preset(&self) -> Option<presets::Preset> {
        match self {
            Self::RestApi(api) => api.preset,
            Self::ReferenceTable { preset, .. } => *preset,
            _ => None,
        }
    }

    /// Whether there is anything to read again.
    pub fn can_sync(&self) -> bool {
        match self {
            Self::WebPage { .. } | Self::InternalQuery { .. } => true,
            Self::RestApi(api) => !api.synced.is_empty(),
            Self::Document | Self::ReferenceTable { .. } => false,
        }
    }
}

impl Source {
    /// Active, and with nothing optional.
    pub fn new(name: Name, kind: Kind, provenance: Provenance) -> Self {
        let credentials = Credentials::default();
        Self {
            name,
            kind,
            credentials,
            provenance,
            tags: Vec::new(),
            attribution: None,
            active: true,
            every: None,
        }
    }

    /// The owner's words, or else the preset's, or else its name.
    pub fn credit(&self) -> String {
        let of_preset = self.kind.preset().map(presets::Preset::attribution);
        self.attribution.as_deref().or(of_preset).unwrap_or(self.name.as_str()).to_owned()
    }

    pub fn save_chunks(
        &self,
        db: &Connection,
        id: SourceId,
        chunks: Vec<Chunk>,
        stamp: &Stamp,
    ) -> Result<(), StoreError> {
        let (kind, source_url) = match &self.kind {
            Kind::WebPage { url, .. } => (ContentKind::Prose, url.citable()),
            Kind::Document => (ContentKind::Prose, None),
            _ => (ContentKind::Structured, None),
        };
        let items = chunks.into_iter().map(|Chunk { heading, text, sensor }| {
            let content = Content {
                heading: if heading.is_empty() {
                    self.name.to_string()
                } else {
                    format!("{}: {heading}", self.name)
                },
                text,
                kind,
                tags: self.tags.clone(),
                attribution: Some(self.credit()),
                source_url: source_url.clone(),
                source_name: Some(self.name.clone()),
                entity_ref: None,
            };
            Item { sensor, ..Item::new(self.provenance, content, stamp.clone()) }
        });
        knowledge::replace_chunks(db, id, items.collect())
    }
}

impl Record for Source {
    type Id = SourceId;
    const KIND: &'static str = "source";
    const SECRET_FIELDS: &'static [&'static str] = &["key"];

    fn label(&self) -> String {
        self.name.to_string()
    }

    fn unique_key(&self) -> Option<NameKey> {
        Some(self.name.key().clone())
    }

    fn after_save(&self, db: &Connection, id: SourceId) -> Result<(), StoreError> {
        let has_chunks = self.active && (self.kind.can_sync() || matches!(self.kind, Kind::Document));
        if has_chunks { rows::delete(db, id) } else { Self::after_delete(db, id) }
    }

    fn after_delete(db: &Connection, id: SourceId) -> Result<(), StoreError> {
        knowledge::replace_chunks(db, id, Vec::new())?;
        rows::delete(db, id)?;
        syncs::forget(db, id)
    }
}

//! Switches that bind every assistant. They are not in the site file, so that applying an old one
//! cannot let assistants back in.

use std::collections::HashMap;

use headgate_store::StoreError;
use headgate_store::column::word_enum;
use rusqlite::{Connection, params};

use super::{Access, AccessError};

word_enum!(Switch, "a switch" {
    /// Assistants outside Headgate may connect.
    ExternalMcp = "external-mcp",
    /// Assistants may read and advise, and ask for nothing.
    AdviceOnly = "advice-only",
    /// Only the core tools are listed; the others are in drawers.
    Drawers = "drawers",
    /// Searches leave out the notes that no person has confirmed.
    CiteConfirmedOnly = "cite-confirmed-only",
    /// An approved card in Teams may share knowledge with everyone.
    ShareKnowledge = "share-knowledge",
});

impl Access {
    pub fn is_on(&self, switch: Switch) -> bool {
        self.directory.read().switches.get(&switch).copied().unwrap_or(switch == Switch::ExternalMcp)
    }

    pub async fn set_switch(&self, switch: Switch, is_on: bool) -> Result<(), AccessError> {
        self.change(move |connection, _| {
            connection
                .execute("REPLACE INTO switches VALUES (?, ?)", params![switch, is_on])
                .map_err(StoreError::from)?;
            Ok(())
        })
        .await
    }
}

pub(super) fn load(connection: &Connection) -> Result<HashMap<Switch, bool>, StoreError> {
    let mut select = connection.prepare_cached("SELECT name, is_on FROM switches")?;
    Ok(select.query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?.collect::<Result<_, _>>()?)
}

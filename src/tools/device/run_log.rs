//! The run log, in local time and in words.

use serde::{Deserialize, Serialize};

use crate::control::Happening;
use crate::site::OutputId;
use crate::store::{StoreError, journal};
use crate::tools::Context;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogEntry {
    /// For a run, when it ended.
    pub at: String,
    pub sentence: String,
    pub what: Happening,
}

/// Newest first.
pub(in crate::tools) async fn read_log(
    context: &Context,
    output: Option<OutputId>,
    limit: u32,
) -> Result<Vec<LogEntry>, StoreError> {
    let entries = context.store.read(move |db| journal::recent(db, output, limit)).await?;
    let site = context.engine.site();
    let worded = entries.into_iter().map(|entry| LogEntry {
        at: site.local_time(entry.at),
        sentence: entry.what.to_string(),
        what: entry.what,
    });
    Ok(worded.collect())
}

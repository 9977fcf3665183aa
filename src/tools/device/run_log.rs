//! The run log, in local time and in words.

use headgate_control::Happening;
use headgate_site::OutputId;
use headgate_store::{StoreError, journal};
use serde::{Deserialize, Serialize};

use crate::Context;

const RECENT_RUNS: u32 = 5;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogEntry {
    /// For a run, when it ended.
    pub at: String,
    pub sentence: String,
    pub what: Happening,
}

/// Newest first.
pub(crate) async fn read_log(
    context: &Context,
    output: Option<OutputId>,
    limit: u32,
) -> Result<Vec<LogEntry>, StoreError> {
    let entries = context.store.read(move |db| journal::recent(db, output, limit)).await?;
    let site = context.engine.site();
    let is_shown = |output| context.caller.is_person() || site.output(output).is_some();
    let shown = entries.into_iter().filter(|entry| entry.what.output().is_none_or(is_shown));
    let worded = shown.map(|entry| LogEntry {
        at: site.local_time(entry.at),
        sentence: entry.what.to_string(),
        what: entry.what,
    });
    Ok(worded.collect())
}

/// A run of one output, or a step of it that was skipped.
#[derive(Debug, Serialize)]
pub struct RecentRun {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub started_at: Option<String>,
    pub ended_at: String,
    pub sentence: String,
}

/// Newest first. `None` if the database cannot be read, which must not hide the live state.
pub(super) async fn recent_runs(context: &Context, output: OutputId) -> Option<Vec<RecentRun>> {
    let (entries, site) = (read_log(context, Some(output), RECENT_RUNS).await.ok()?, context.engine.site());
    let runs = entries.into_iter().map(|entry| RecentRun {
        started_at: match entry.what {
            Happening::Ran { run, .. } => Some(site.local_time(run.started)),
            _ => None,
        },
        ended_at: entry.at,
        sentence: entry.sentence,
    });
    Some(runs.collect())
}

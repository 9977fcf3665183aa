//! What each question to a model took.

use headgate_outbound::model::Tokens;
use headgate_site::Name;
use headgate_store::StoreError;
use headgate_store::audit::Door;
use headgate_store::column::{Json, Micros, word_enum};
use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

const MOST_KEPT: i64 = 20_000;

word_enum!(Purpose, "a purpose" { Protected = "protected", Public = "public", Summary = "summary", Digest = "digest" });
word_enum!(Status, "a status" {
    Answered = "answered",
    /// The answer was a question.
    Asked = "asked",
    Failed = "failed",
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub at: Timestamp,
    pub user: Option<Name>,
    pub door: Door,
    pub purpose: Purpose,
    pub model: String,
    pub status: Status,
    pub milliseconds: u64,
    pub tokens: Tokens,
    pub tool_calls: u32,
    pub web_searches: u32,
    /// Its start, and only from a door that allows it.
    pub question: Option<String>,
}

pub fn add(db: &Connection, run: &Run) -> Result<(), StoreError> {
    db.execute("INSERT INTO ai_usage (at_us, run) VALUES (?, ?)", params![Micros(run.at), Json(run)])?;
    Ok(db
        .execute("DELETE FROM ai_usage WHERE number <= ?", [db.last_insert_rowid() - MOST_KEPT])
        .map(drop)?)
}

/// Newest first. What a wrong clock dated after `to` is left out.
pub fn between(db: &Connection, from: Timestamp, to: Timestamp) -> Result<Vec<Run>, StoreError> {
    let mut select =
        db.prepare_cached("SELECT run FROM ai_usage WHERE at_us BETWEEN ? AND ? ORDER BY at_us DESC")?;
    let rows = select.query_map([Micros(from), Micros(to)], |row| row.get::<_, Json<Run>>(0))?;
    Ok(rows.map(|run| run.map(|run| run.0)).collect::<Result<_, _>>()?)
}

//! The advice ledger: what assistants would do, for a person to accept or reject. Neither moves anything.

use headgate_site::{Name, PlaceId};
use headgate_store::StoreError;
use headgate_store::column::word_enum;
use rusqlite::{Connection, params};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::subject::Subject;
use super::{Record, record_id};

record_id!(AdviceId);

/// Of advice that is no longer pending, the oldest goes first.
const MOST_SETTLED: u32 = 5000;

word_enum!(
    #[derive(JsonSchema)]
    Severity, "a severity" {
    Info = "info",
    Advice = "advice",
    Warning = "warning",
    Urgent = "urgent",
});

word_enum!(
    #[derive(JsonSchema)]
    Status, "a status" {
    Pending = "pending",
    Accepted = "accepted",
    Rejected = "rejected",
    /// Its author has given newer advice with the same title and target.
    Superseded = "superseded",
});

word_enum!(
    #[derive(JsonSchema)]
    ScopeType, "a scope" {
    System = "system",
    Farm = "farm",
    Zone = "zone",
    Facility = "facility",
    Device = "device",
});

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Advice {
    pub title: Name,
    pub advice: String,
    pub rationale: Option<String>,
    pub proposed_action: Option<String>,
    pub scope_type: ScopeType,
    pub subject: Option<Subject>,
    pub severity: Severity,
    /// The author's own estimate, from 0 to 1.
    pub confidence: Option<f64>,
    /// `user/key`, or the user alone for a person.
    pub agent: String,
    pub status: Status,
    /// The reviewer's.
    pub comment: Option<String>,
}

impl Record for Advice {
    type Id = AdviceId;
    const KIND: &'static str = "advice";

    fn label(&self) -> String {
        self.title.to_string()
    }

    fn places(&self) -> Vec<PlaceId> {
        self.subject.iter().filter_map(|subject| subject.place).collect()
    }

    fn after_save(&self, db: &Connection, id: AdviceId) -> Result<(), StoreError> {
        if self.status == Status::Pending {
            let subject = self.subject.as_ref().map(|subject| subject.id.to_string());
            db.execute(
                "UPDATE records SET version = version + 1, body = json_set(body, '$.status', 'superseded')
                 WHERE kind = 'advice' AND id != ? AND body ->> 'status' = 'pending'
                 AND body ->> 'agent' = ? AND body ->> 'title' = ? AND body ->> '$.subject.id' IS ?",
                params![id.to_string(), self.agent, self.title, subject],
            )?;
        }
        // What people have decided outlasts what was merely replaced.
        db.execute(
            "DELETE FROM records WHERE number IN (
                 SELECT number FROM records WHERE kind = 'advice' AND body ->> 'status' != 'pending'
                 ORDER BY body ->> 'status' = 'superseded', number DESC LIMIT -1 OFFSET ?)",
            [MOST_SETTLED],
        )?;
        Ok(())
    }
}

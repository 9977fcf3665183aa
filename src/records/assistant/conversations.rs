//! Each user's chats with the built-in assistant. Every query names the owner, so nobody reads another's.

use headgate_site::{Name, id_type};
use headgate_store::StoreError;
use headgate_store::column::{Json, Parsed};
use headgate_store::requests::RequestId;
use jiff::Timestamp;
use rusqlite::{Connection, params};
use serde::{Deserialize, Serialize};

/// For each user. The oldest go first.
const MOST_TURNS: u32 = 1000;

id_type!(ConversationId);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Turn {
    pub at: Timestamp,
    pub question: String,
    /// Markdown.
    pub answer: String,
    /// The requests that it made.
    pub waiting: Vec<RequestId>,
    /// If the answer is a question.
    pub choices: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Heading {
    pub conversation_id: ConversationId,
    /// The start of its first question.
    pub title: String,
    pub turns: u32,
    pub last_at: Timestamp,
}

pub fn add(db: &Connection, owner: &Name, id: ConversationId, turn: &Turn) -> Result<(), StoreError> {
    let owner = owner.key().as_str();
    let insert = "INSERT INTO conversation_turns (conversation, owner, turn) VALUES (?, ?, ?)";
    db.execute(insert, params![id.to_string(), owner, Json(turn)])?;
    let trim = "DELETE FROM conversation_turns WHERE number IN
                (SELECT number FROM conversation_turns WHERE owner = ? ORDER BY number DESC LIMIT -1 OFFSET ?)";
    Ok(db.execute(trim, params![owner, MOST_TURNS]).map(drop)?)
}

/// Oldest first. There are none if it is not theirs.
pub fn turns(db: &Connection, owner: &Name, id: ConversationId) -> Result<Vec<Turn>, StoreError> {
    let mut select = db.prepare_cached(
        "SELECT turn FROM conversation_turns WHERE owner = ? AND conversation = ? ORDER BY number",
    )?;
    let rows =
        select.query_map(params![owner.key().as_str(), id.to_string()], |row| row.get::<_, Json<Turn>>(0))?;
    Ok(rows.map(|turn| turn.map(|turn| turn.0)).collect::<Result<_, _>>()?)
}

/// The last used first.
pub fn list(db: &Connection, owner: &Name) -> Result<Vec<Heading>, StoreError> {
    let mut select = db.prepare_cached(
        "SELECT spans.conversation, substr(opening.turn ->> 'question', 1, 80), spans.turns, closing.turn ->> 'at'
         FROM (SELECT conversation, count(*) AS turns, min(number) AS oldest, max(number) AS newest
               FROM conversation_turns WHERE owner = ? GROUP BY conversation) AS spans
         JOIN conversation_turns AS opening ON opening.number = spans.oldest
         JOIN conversation_turns AS closing ON closing.number = spans.newest
         ORDER BY spans.newest DESC",
    )?;
    let rows = select.query_map([owner.key().as_str()], |row| {
        Ok(Heading {
            conversation_id: row.get::<_, Parsed<_>>(0)?.0,
            title: row.get(1)?,
            turns: row.get(2)?,
            last_at: row.get::<_, Parsed<_>>(3)?.0,
        })
    })?;
    Ok(rows.collect::<Result<_, _>>()?)
}

pub fn delete(db: &Connection, owner: &Name, id: ConversationId) -> Result<(), StoreError> {
    let delete = "DELETE FROM conversation_turns WHERE owner = ? AND conversation = ?";
    Ok(db.execute(delete, params![owner.key().as_str(), id.to_string()]).map(drop)?)
}

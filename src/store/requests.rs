//! Requests that wait for a person. Each move between states is one conditional update, which is
//! what makes a request run at most once.
//!
//! ```text
//! pending ──► running ──► finished
//!    └──► rejected, expired or void
//! ```

use headgate_site::{Name, id_type};
use jiff::Timestamp;
use rusqlite::{Connection, OptionalExtension, Row, params};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::StoreError;
use super::column::{Json, Micros, Parsed, word_enum};

/// Of decided requests. The oldest go first.
pub const MOST_KEPT: i64 = 20_000;

id_type!(RequestId);

word_enum!(State, "a state" {
    Pending = "pending",
    Running = "running",
    Finished = "finished",
    Rejected = "rejected",
    Expired = "expired",
    /// Its target or its author's rights changed.
    Void = "void",
});

/// `B` is what the gate keeps of the call.
#[derive(Clone, Debug)]
pub struct Request<B> {
    pub id: RequestId,
    pub created: Timestamp,
    pub expires: Timestamp,
    pub state: State,
    pub decided_by: Option<Name>,
    pub body: B,
    pub result: Option<Map<String, Value>>,
}

/// Adds a pending request, unless its author already has `most_pending` waiting.
pub fn add<B: Serialize>(
    connection: &Connection,
    request: &Request<B>,
    author: &str,
    most_pending: u32,
) -> Result<bool, StoreError> {
    expire_due(connection, request.created)?;
    let mut insert = connection.prepare_cached(
        "INSERT INTO requests (id, author, created_us, expires_us, state, body) SELECT ?1, ?2, ?3, ?4, 'pending', ?5
         WHERE (SELECT count(*) FROM requests WHERE state = 'pending' AND author = ?2) < ?6",
    )?;
    let (id, created, expires) = (request.id.to_string(), Micros(request.created), Micros(request.expires));
    if insert.execute(params![id, author, created, expires, Json(&request.body), most_pending])? == 0 {
        return Ok(false);
    }
    let mut trim = connection
        .prepare_cached("DELETE FROM requests WHERE number <= ? AND state NOT IN ('pending', 'running')")?;
    trim.execute([connection.last_insert_rowid() - MOST_KEPT])?;
    Ok(true)
}

/// How many requests for `tool` since then were not approved: those of one author, and of all the keys of `user`.
pub fn unapproved_since(
    connection: &Connection,
    since: Timestamp,
    tool: &str,
    author: &str,
    user: &Name,
) -> Result<(u32, u32), StoreError> {
    let mut count = connection.prepare_cached(
        "SELECT count(*) FILTER (WHERE author = ?3), count(*) FROM requests
         WHERE created_us BETWEEN ?1 AND ?5 AND state NOT IN ('running', 'finished')
           AND body ->> 'tool' = ?2 AND body ->> 'user' = ?4",
    )?;
    let values = params![Micros(since), tool, author, user, Micros(Timestamp::now())];
    Ok(count.query_one(values, |row| Ok((row.get(0)?, row.get(1)?)))?)
}

pub fn find<B: DeserializeOwned>(
    connection: &Connection,
    id: RequestId,
) -> Result<Option<Request<B>>, StoreError> {
    let mut select = connection.prepare_cached("SELECT * FROM requests WHERE id = ?")?;
    Ok(select.query_one([id.to_string()], parse).optional()?)
}

/// Newest first. Some may be past their time; see [`Request::is_overdue`].
pub fn pending<B: DeserializeOwned>(connection: &Connection) -> Result<Vec<Request<B>>, StoreError> {
    let mut select =
        connection.prepare_cached("SELECT * FROM requests WHERE state = 'pending' ORDER BY number DESC")?;
    Ok(select.query_map([], parse)?.collect::<Result<_, _>>()?)
}

/// Whether the request was pending, and is now in `state`. One that is past its time expires instead.
pub fn decide(
    connection: &Connection,
    id: RequestId,
    state: State,
    by: Option<&Name>,
    now: Timestamp,
) -> Result<bool, StoreError> {
    expire_due(connection, now)?;
    let mut update = connection
        .prepare_cached("UPDATE requests SET state = ?, decided_by = ? WHERE id = ? AND state = 'pending'")?;
    Ok(update.execute(params![state, by, id.to_string()])? == 1)
}

pub fn replace_body(connection: &Connection, id: RequestId, body: &impl Serialize) -> Result<(), StoreError> {
    connection.execute("UPDATE requests SET body = ? WHERE id = ?", params![Json(body), id.to_string()])?;
    Ok(())
}

pub fn finish(connection: &Connection, id: RequestId, result: &Map<String, Value>) -> Result<(), StoreError> {
    let mut update = connection.prepare_cached(
        "UPDATE requests SET state = 'finished', result = ? WHERE id = ? AND state = 'running'",
    )?;
    update.execute(params![Json(result), id.to_string()])?;
    Ok(())
}

/// Returns how many were waiting.
pub fn void_pending(connection: &Connection) -> Result<usize, StoreError> {
    Ok(connection.execute("UPDATE requests SET state = 'void' WHERE state = 'pending'", [])?)
}

/// Makes expiry last, so that setting the clock back revives nothing.
pub fn expire_due(connection: &Connection, now: Timestamp) -> Result<(), StoreError> {
    let mut update = connection.prepare_cached(
        "UPDATE requests SET state = 'expired' WHERE state = 'pending' AND ?1 NOT BETWEEN created_us - ?2 AND expires_us - 1",
    )?;
    update.execute(params![Micros(now), CLOCK_SLACK_US])?;
    Ok(())
}

/// A clock that is further than this before a request's creation has been set back, and its age is unknown.
const CLOCK_SLACK_US: i64 = 60_000_000;

impl<B> Request<B> {
    pub fn is_overdue(&self, now: Timestamp) -> bool {
        let lifetime = self.created.as_microsecond() - CLOCK_SLACK_US..self.expires.as_microsecond();
        self.state == State::Pending && !lifetime.contains(&now.as_microsecond())
    }
}

fn parse<B: DeserializeOwned>(row: &Row) -> rusqlite::Result<Request<B>> {
    Ok(Request {
        id: row.get::<_, Parsed<_>>("id")?.0,
        created: row.get::<_, Micros>("created_us")?.0,
        expires: row.get::<_, Micros>("expires_us")?.0,
        state: row.get("state")?,
        decided_by: row.get("decided_by")?,
        body: row.get::<_, Json<_>>("body")?.0,
        result: row.get::<_, Option<Json<_>>>("result")?.map(|result| result.0),
    })
}

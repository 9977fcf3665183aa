//! The record of tool calls.

mod search;

use std::cmp::Reverse;
use std::collections::{HashSet, VecDeque};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::Arc;
use std::time::{Duration, Instant};

use headgate_site::Name;
use jiff::Timestamp;
use parking_lot::Mutex;
use rusqlite::{Connection, params};
pub use search::{Filter, Visitor, each_by_assistants, search};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::column::{Micros, Parsed, word_enum};
use super::throttle::ThrottledLog;
use super::writer::{Chore, LONGEST_BATCHED, commit};
use super::{Store, StoreError};

/// Of reads, and as many again of writes. The oldest go first.
pub const MOST_ROWS: i64 = 200_000;
/// A larger row counts as several, which holds each table to about 50 MB.
const ROW_BYTES: usize = 256;
/// A row's numbers, its fixed words and SQLite's own bytes.
const FIXED_BYTES: usize = 64;
const FORGOTTEN_AT_ONCE: u32 = 2000;
const PATTERN_COLUMN: usize = 14;
const BATCH_ROWS: usize = 256;
const MOST_WAITING: usize = 32 * BATCH_ROWS;

// In bytes. Longer text is cut and ends in `…`.
const LONGEST_WRITE_ARGUMENTS: usize = 2048;
const LONGEST_READ_ARGUMENTS: usize = 512;
const LONGEST_REASON: usize = 512;
const LONGEST_WORD: usize = 64;

word_enum!(Door, "a door" {
    McpHttp = "mcp_http",
    McpStdio = "mcp_stdio",
    Rest = "rest",
    Cli = "cli",
    Console = "console",
    Teams = "teams",
    /// The answer to an MCP client's own prompt.
    Prompt = "prompt",
    /// A reservation, fired with its owner's rights.
    Schedule = "schedule",
    /// The built-in assistant's own work, which nobody asked for: summaries and digests.
    Background = "background",
});
word_enum!(Fullness, "a fullness" { Whole = "whole", Empty = "empty", Cut = "cut" });
word_enum!(Kind, "a kind of call" { Read = "read", Write = "write" });
word_enum!(CallState, "a call state" {
    Executed = "executed",
    AlreadyExecuted = "already_executed",
    PendingApproval = "pending_approval",
    ApprovalRejected = "approval_rejected",
    ApprovalExpired = "approval_expired",
    Refused = "refused",
    Failed = "failed",
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Row {
    pub at: Timestamp,
    pub tool: String,
    /// JSON text, unless it was too long and is cut.
    pub arguments: String,
    pub user: Name,
    pub key: Option<Name>,
    pub door: Door,
    pub kind: Kind,
    /// The caller's own claim, after any note of what the change replaced.
    pub reason: Option<String>,
    pub confirmation: Option<Uuid>,
    pub state: CallState,
    pub reason_code: Option<String>,
    pub duration: Duration,
    pub reply_bytes: u32,
    pub fullness: Fullness,
}

impl Row {
    fn weight(&self) -> i64 {
        let texts =
            [self.key.as_ref().map(Name::as_str), self.reason.as_deref(), self.reason_code.as_deref()];
        let texts = texts.into_iter().flatten().chain([&*self.tool, &*self.arguments, self.user.as_str()]);
        let id = self.confirmation.map_or(0, |_| uuid::fmt::Hyphenated::LENGTH);
        (FIXED_BYTES + id + texts.map(str::len).sum::<usize>()).div_ceil(ROW_BYTES) as i64
    }

    /// Calls with the same number are alike in these. If a release hashes otherwise, a pattern only has two.
    fn pattern(&self) -> i64 {
        let who = (self.user.as_str(), self.key.as_ref().map(Name::as_str), self.door.as_str());
        let outcome = (self.state.as_str(), &self.reason_code, self.fullness.as_str());
        BuildHasherDefault::<DefaultHasher>::new().hash_one((&self.tool, who, outcome)).cast_signed()
    }

    fn cut_to_size(&mut self) {
        let longest_arguments = match self.kind {
            Kind::Read => LONGEST_READ_ARGUMENTS,
            Kind::Write => LONGEST_WRITE_ARGUMENTS,
        };
        cut(&mut self.arguments, longest_arguments);
        cut(&mut self.tool, LONGEST_WORD);
        self.reason.iter_mut().for_each(|reason| cut(reason, LONGEST_REASON));
        self.reason_code.iter_mut().for_each(|code| cut(code, LONGEST_WORD));
    }
}

fn cut(text: &mut String, longest: usize) {
    if text.len() > longest {
        *text = format!("{}…", &text[..text.floor_char_boundary(longest - '…'.len_utf8())]);
    }
}

impl Kind {
    fn table(self) -> &'static str {
        match self {
            Self::Read => "audit_reads",
            Self::Write => "audit_writes",
        }
    }
}

/// Adds a row within the caller's transaction, so that a change and its record are kept together.
pub fn insert(connection: &Connection, row: &Row) -> Result<(), StoreError> {
    let mut row = row.clone();
    row.cut_to_size();
    append(connection, &[row])
}

fn append(connection: &Connection, rows: &[Row]) -> Result<(), StoreError> {
    for rows in rows.chunk_by(|a, b| a.kind == b.kind) {
        let table = rows[0].kind.table();
        let mut insert = connection
            .prepare_cached(&format!("INSERT INTO {table} VALUES (? + coalesce((SELECT max(id) FROM {table}), 0),?,?,?,?,?,?,?,?,?,?,?,?,?,?)"))?;
        for row in rows {
            insert.execute(params![
                row.weight(),
                Micros(row.at),
                row.tool,
                row.arguments,
                row.user,
                row.key,
                row.door,
                row.reason,
                row.confirmation.map(|id| id.to_string()),
                row.state,
                row.reason_code,
                i64::try_from(row.duration.as_micros()).unwrap_or(i64::MAX),
                row.reply_bytes,
                row.fullness,
                row.pattern(),
            ])?;
        }
        let mut trim = connection.prepare_cached(&format!("DELETE FROM {table} WHERE id <= ?"))?;
        trim.execute([connection.last_insert_rowid() - MOST_ROWS])?;
    }
    Ok(())
}

/// The latest calls, newest first. Reads that are still batched appear after [`super::Store::flush`].
pub fn recent(connection: &Connection, limit: usize) -> Result<Vec<Row>, StoreError> {
    let mut rows = Vec::new();
    for &kind in Kind::ALL {
        let mut select =
            connection.prepare_cached(&format!("SELECT * FROM {} ORDER BY id DESC", kind.table()))?;
        for row in select.query_map([], |row| parse(row, kind))?.take(limit) {
            rows.push(row?);
        }
    }
    Ok(latest(rows, limit))
}

fn latest(mut rows: Vec<Row>, limit: usize) -> Vec<Row> {
    rows.sort_by_key(|row| Reverse(row.at));
    rows.truncate(limit);
    rows
}

impl Store {
    /// The latest wanted calls since `time`, newest first, with the reads that are still batched. `is_wanted`
    /// may look at the tool, the caller and the outcome.
    pub async fn calls_since(
        &self,
        time: Timestamp,
        limit: usize,
        is_wanted: impl Fn(&Row) -> bool + Send + 'static,
    ) -> Result<Vec<Row>, StoreError> {
        // Memory first: a row that leaves it from now on is in the snapshot taken below.
        let mut unsaved = self.0.read_audits.wanted(&|row| row.at >= time && is_wanted(row));
        let period = time.as_microsecond()..=i64::MAX;
        let mut rows = self.read(move |db| search::newest(db, period, limit, &is_wanted)).await?;
        let saved: HashSet<_> = rows.iter().map(|row| (row.at.as_microsecond(), row.pattern())).collect();
        unsaved.retain(|row| !saved.contains(&(row.at.as_microsecond(), row.pattern())));
        rows.append(&mut unsaved);
        Ok(latest(rows, limit))
    }
}

/// Deletes some of the oldest rows, if they are from before `time`. Whether there were any.
pub fn forget_some(connection: &Connection, time: Timestamp) -> Result<bool, StoreError> {
    let mut deleted = 0;
    for table in Kind::ALL.iter().map(|kind| kind.table()) {
        let sql = format!(
            "DELETE FROM {table} WHERE id IN (SELECT id FROM {table} ORDER BY id LIMIT ?) AND at_us < ?"
        );
        deleted += connection.execute(&sql, params![FORGOTTEN_AT_ONCE, Micros(time)])?;
    }
    Ok(deleted > 0)
}

/// In the order of the table's columns, since finding one by its name takes longer than reading it.
fn parse(row: &rusqlite::Row, kind: Kind) -> rusqlite::Result<Row> {
    Ok(Row {
        at: row.get::<_, Micros>(1)?.0,
        tool: row.get(2)?,
        arguments: row.get(3)?,
        user: row.get(4)?,
        key: row.get(5)?,
        door: row.get(6)?,
        kind,
        reason: row.get(7)?,
        confirmation: row.get::<_, Option<Parsed<Uuid>>>(8)?.map(|id| id.0),
        state: row.get(9)?,
        reason_code: row.get(10)?,
        duration: Duration::from_micros(row.get::<_, i64>(11)?.unsigned_abs()),
        reply_bytes: row.get(12)?,
        fullness: row.get(13)?,
    })
}

/// Rows that wait in memory to be written together.
#[derive(Default)]
pub(super) struct Waiting {
    /// Oldest first. Only the last can have room.
    batches: Mutex<VecDeque<Batch>>,
    /// The batch that is being written.
    saving: Mutex<Arc<Vec<Row>>>,
    log: ThrottledLog,
}

struct Batch {
    due: Instant,
    rows: Vec<Row>,
}

impl Waiting {
    /// Whether the writer must be woken, because a batch began or filled.
    pub fn push(&self, mut row: Row) -> bool {
        row.cut_to_size();
        let mut batches = self.batches.lock();
        if let Some(batch) = batches.back_mut().filter(|batch| batch.rows.len() < BATCH_ROWS) {
            batch.rows.push(row);
            let full = batch.rows.len() == BATCH_ROWS;
            if full {
                batch.due = Instant::now();
            }
            return full;
        }
        batches.push_back(Batch { due: Instant::now() + LONGEST_BATCHED, rows: vec![row] });
        if batches.len() > MOST_WAITING / BATCH_ROWS {
            batches.pop_front();
            drop(batches);
            self.log.error("the disk is not keeping up: the oldest unsaved read audits are being lost");
        }
        true
    }

    fn wanted(&self, is_wanted: &dyn Fn(&Row) -> bool) -> Vec<Row> {
        let batches = self.batches.lock();
        let saving = self.saving.lock().clone();
        let rows = saving.iter().chain(batches.iter().flat_map(|batch| &batch.rows));
        rows.filter(|row| is_wanted(row)).cloned().collect()
    }
}

impl Chore for Waiting {
    fn due(&self) -> Option<Instant> {
        self.batches.lock().iter().map(|batch| batch.due).min()
    }

    fn unsaved_steps(&self) -> usize {
        self.batches.lock().len()
    }

    fn step(&self, connection: &mut Connection) -> Result<(), StoreError> {
        let mut batches = self.batches.lock();
        let Some(Batch { due, rows }) = batches.pop_front() else { return Ok(()) };
        let rows = Arc::new(rows);
        *self.saving.lock() = rows.clone();
        drop(batches);
        let outcome = commit(connection, |transaction| append(transaction, &rows));
        let mut batches = self.batches.lock();
        *self.saving.lock() = Arc::default();
        if outcome.is_err() {
            batches.push_front(Batch { due, rows: Arc::unwrap_or_clone(rows) });
        }
        outcome
    }
}

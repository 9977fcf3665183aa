//! The `jobs` table.

use headgate_store::StoreError;
use headgate_store::column::{Json, Micros};
use jiff::ToSpan;
use jiff::civil::Date;
use rusqlite::{Connection, Params, params};

use super::{Job, JobId, JobKind, JobState};

/// Beyond this many, the oldest of those that are over go.
const MOST_KEPT: u32 = 5000;

pub fn save(connection: &Connection, job: &Job) -> Result<(), StoreError> {
    let mut upsert = connection.prepare_cached(
        "INSERT INTO jobs VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT (id) DO UPDATE
         SET state = ?3, is_watched = ?4, last_day = ?5, spent_us = ?6, body = ?7",
    )?;
    let (id, last_day) = (job.id.to_string(), job.timing.last_day().to_string());
    upsert.execute(params![
        id,
        job.kind(),
        job.state,
        job.is_watched(),
        last_day,
        Micros(job.spent),
        Json(job)
    ])?;
    Ok(())
}

pub fn find(connection: &Connection, id: JobId) -> Result<Option<Job>, StoreError> {
    Ok(select(connection, "id = ?", [id.to_string()])?.pop())
}

/// The reservations for which [`Job::step`] may have something to do.
pub fn watched(connection: &Connection) -> Result<Vec<Job>, StoreError> {
    select(connection, "is_watched", [])
}

/// Pending reservations, and work that may still be due. Oldest first.
pub fn open(connection: &Connection, today: Date) -> Result<Vec<Job>, StoreError> {
    select(connection, OPEN, params![JobState::Pending, JobKind::ControlOutput, yesterday(today)])
}

pub fn count_open(connection: &Connection, kind: JobKind, today: Date) -> Result<u32, StoreError> {
    let mut count =
        connection.prepare_cached(&format!("SELECT count(*) FROM jobs WHERE {OPEN} AND kind = ?4"))?;
    let values = params![JobState::Pending, JobKind::ControlOutput, yesterday(today), kind];
    Ok(count.query_one(values, |row| row.get(0))?)
}

/// Oldest first.
pub fn all(connection: &Connection) -> Result<Vec<Job>, StoreError> {
    select(connection, "TRUE", [])
}

pub fn forget_oldest(connection: &Connection, today: Date) -> Result<(), StoreError> {
    let sql =
        format!("DELETE FROM jobs WHERE NOT ({OPEN}) AND number <= (SELECT max(number) FROM jobs) - ?4");
    connection
        .execute(&sql, params![JobState::Pending, JobKind::ControlOutput, yesterday(today), MOST_KEPT])?;
    Ok(())
}

const OPEN: &str = "state = ?1 AND (kind = ?2 OR last_day >= ?3)";

fn yesterday(today: Date) -> String {
    today.saturating_sub(1.day()).to_string()
}

/// A restore changes the state and the spent time without knowing the body, so their columns count.
fn select(connection: &Connection, condition: &str, values: impl Params) -> Result<Vec<Job>, StoreError> {
    let sql = format!("SELECT body, state, spent_us FROM jobs WHERE {condition} ORDER BY number");
    let mut select = connection.prepare_cached(&sql)?;
    let jobs = select.query_map(values, |row| {
        let (Json(job), state, Micros(spent)): (Json<Job>, JobState, Micros) = row.try_into()?;
        Ok(Job { state, spent, ..job })
    })?;
    Ok(jobs.collect::<Result<_, _>>()?)
}

//! The run log.

use std::collections::HashMap;
use std::time::Duration;

use headgate_control::{Entry, Happening};
use headgate_site::OutputId;
use jiff::Timestamp;
use rusqlite::{Connection, Row, params};

use super::StoreError;
use super::column::{Json, Micros, Parsed};

/// The oldest go first.
pub const MOST_ENTRIES: i64 = 500_000;

pub fn append(connection: &Connection, entry: &Entry) -> Result<(), StoreError> {
    let output = entry.what.output().map(|id| id.to_string());
    let ran = match &entry.what {
        Happening::Ran { run, .. } => i64::try_from(run.delivered.as_micros()).ok(),
        _ => None,
    };
    let mut insert = connection.prepare_cached("INSERT INTO journal VALUES (NULL, ?, ?, ?, ?)")?;
    let id = insert.insert(params![Micros(entry.at), output, Json(&entry.what), ran])?;
    connection.prepare_cached("DELETE FROM journal WHERE id <= ?")?.execute([id - MOST_ENTRIES])?;
    Ok(())
}

/// How long each output ran, by the runs that ended in this period. One that began earlier counts from `from`.
pub fn run_times(
    connection: &Connection,
    from: Timestamp,
    to: Timestamp,
) -> Result<HashMap<OutputId, Duration>, StoreError> {
    let mut select = connection.prepare_cached(
        "SELECT output, min(ran_us, at_us - ?1) FROM journal WHERE ran_us IS NOT NULL AND at_us BETWEEN ?1 AND ?2",
    )?;
    let (mut rows, mut times) = (select.query([Micros(from), Micros(to)])?, HashMap::new());
    while let Some(row) = rows.next()? {
        let (Parsed(output), micros): (Parsed<OutputId>, i64) = row.try_into()?;
        *times.entry(output).or_default() += Duration::from_micros(micros.unsigned_abs());
    }
    Ok(times)
}

/// When these outputs' ended runs that reach into a period began and ended, in seconds since 1970.
pub fn run_spans(
    connection: &Connection,
    outputs: &[OutputId],
    from: i64,
    to: i64,
) -> Result<HashMap<OutputId, Vec<[i64; 2]>>, StoreError> {
    let mut spans: HashMap<_, Vec<_>> = HashMap::new();
    if outputs.is_empty() {
        return Ok(spans);
    }
    let mut select = connection.prepare_cached(
        "SELECT output, (at_us - ran_us) / 1000000, at_us / 1000000 FROM journal INDEXED BY journal_runs
         WHERE ran_us IS NOT NULL AND ran_us > 0 AND at_us >= ?1 * 1000000 AND at_us - ran_us < ?2 * 1000000
         AND +output IN (SELECT value FROM json_each(?3))",
    )?;
    let mut rows = select.query(params![from, to, Json(&outputs)])?;
    while let Some(row) = rows.next()? {
        let (Parsed(output), began, ended): (Parsed<OutputId>, i64, i64) = row.try_into()?;
        spans.entry(output).or_default().push([began, ended]);
    }
    Ok(spans)
}

/// For those of these outputs whose every run that ended in this period was metered, the litres.
pub fn metered_litres(
    connection: &Connection,
    outputs: &[OutputId],
    from: Timestamp,
    to: Timestamp,
) -> Result<HashMap<OutputId, f64>, StoreError> {
    let mut select = connection.prepare_cached(
        "SELECT output, total(litres) FROM (
             SELECT output, iif(json_valid(what), what ->> '$.ran.run.litres', NULL) AS litres
             FROM journal INDEXED BY journal_runs
             WHERE ran_us IS NOT NULL AND ran_us > 0 AND at_us BETWEEN ?1 AND ?2
             AND +output IN (SELECT value FROM json_each(?3))
         ) GROUP BY output HAVING count(litres) = count(*)",
    )?;
    let sums = select.query_map(params![Micros(from), Micros(to), Json(&outputs)], |row| {
        let (Parsed(output), litres): (Parsed<OutputId>, f64) = row.try_into()?;
        Ok((output, litres))
    })?;
    Ok(sums.collect::<Result<_, _>>()?)
}

/// The output's runs that began from `from` to `to`, both included.
pub fn runs_begun(
    connection: &Connection,
    output: OutputId,
    from: Timestamp,
    to: Timestamp,
) -> Result<Vec<headgate_control::Run>, StoreError> {
    let mut select = connection.prepare_cached("SELECT what FROM journal WHERE output = ? AND at_us >= ?")?;
    let mut runs = Vec::new();
    for what in select.query_map(params![output.to_string(), Micros(from)], |row| Ok(row.get(0).ok()))? {
        if let Some(Json(Happening::Ran { run, .. })) = what?
            && (from..=to).contains(&run.started)
        {
            runs.push(run);
        }
    }
    Ok(runs)
}

/// Newest first, in the order in which things happened, whatever the wall clock did.
pub fn recent(
    connection: &Connection,
    output: Option<OutputId>,
    limit: u32,
) -> Result<Vec<Entry>, StoreError> {
    let mut select = connection.prepare_cached(match output {
        Some(_) => "SELECT at_us, what FROM journal WHERE output = ?1 ORDER BY id DESC LIMIT ?2",
        None => "SELECT at_us, what FROM journal ORDER BY id DESC LIMIT ?2",
    })?;
    let entries = select.query_map(params![output.map(|id| id.to_string()), limit], entry)?;
    Ok(entries.collect::<Result<_, _>>()?)
}

/// These outputs' entries and those of no output, newest first, and whether there may be more.
pub fn since(
    connection: &Connection,
    outputs: &[OutputId],
    time: Timestamp,
) -> Result<(Vec<Entry>, bool), StoreError> {
    // No index goes by time, so only the newest entries are searched.
    const SEARCHED: i64 = 30_000;
    const MOST: u32 = 2000;
    let mut select = connection.prepare_cached(
        "SELECT at_us, what FROM journal WHERE id > (SELECT max(id) FROM journal) - ?1 AND at_us >= ?2
         AND (+output IS NULL OR +output IN (SELECT value FROM json_each(?3))) ORDER BY id DESC LIMIT ?4",
    )?;
    let entries = select.query_map(params![SEARCHED, Micros(time), Json(&outputs), MOST], entry)?;
    let entries: Vec<_> = entries.collect::<Result<_, _>>()?;
    let mut beyond = connection.prepare_cached(
        "SELECT 1 FROM journal WHERE id = (SELECT max(id) FROM journal) - ?1 AND at_us >= ?2",
    )?;
    let is_cut = entries.len() == MOST as usize || beyond.exists(params![SEARCHED, Micros(time)])?;
    Ok((entries, is_cut))
}

/// The entries about outputs that follow the one numbered `after`, with their numbers. The period is in seconds,
/// and leaves out its end.
pub fn of_outputs(
    connection: &Connection,
    (from, end): (i64, i64),
    after: i64,
    limit: u32,
) -> Result<Vec<(i64, Entry)>, StoreError> {
    let mut select = connection.prepare_cached(
        "SELECT at_us, what, id FROM journal NOT INDEXED
         WHERE id > ? AND output IS NOT NULL AND at_us >= ? * 1000000 AND at_us < ? * 1000000 ORDER BY id LIMIT ?",
    )?;
    let entries = select.query_map(params![after, from, end, limit], |row| Ok((row.get(2)?, entry(row)?)))?;
    Ok(entries.collect::<Result<_, _>>()?)
}

fn entry(row: &Row) -> rusqlite::Result<Entry> {
    let what = row.get(1).map_or(Happening::Unreadable, |Json(what)| what);
    Ok(Entry { at: row.get(0).map(|Micros(at)| at).unwrap_or_default(), what })
}

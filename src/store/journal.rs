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
    let (ran, litres) = match &entry.what {
        Happening::Ran { run, .. } => (i64::try_from(run.delivered.as_micros()).ok(), run.litres),
        _ => (None, None),
    };
    let mut insert = connection.prepare_cached("INSERT INTO journal VALUES (NULL, ?, ?, ?, ?, ?)")?;
    let id = insert.insert(params![Micros(entry.at), output, Json(&entry.what), ran, litres])?;
    connection.prepare_cached("DELETE FROM journal WHERE id <= ?")?.execute([id - MOST_ENTRIES])?;
    Ok(())
}

/// What an output's runs in a period add up to.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Total {
    pub time: Duration,
    /// Only if every run that delivered anything was metered.
    pub litres: Option<f64>,
}

/// By the runs that ended in this period. One that began earlier counts from `from`, with that share of its litres.
pub fn totals(
    connection: &Connection,
    outputs: &[OutputId],
    from: Timestamp,
    to: Timestamp,
) -> Result<HashMap<OutputId, Total>, StoreError> {
    let mut select = connection.prepare_cached(
        "SELECT at_us - ?2, ran_us, litres FROM journal INDEXED BY journal_runs
         WHERE output = ?1 AND at_us > ?2 AND at_us <= ?3 AND ran_us IS NOT NULL AND ran_us > 0",
    )?;
    let total = |&output: &OutputId| {
        let mut rows = select.query(params![output.to_string(), Micros(from), Micros(to)])?;
        let (mut micros, mut all_litres) = (0, Some(0.0));
        while let Some(row) = rows.next()? {
            let (ended_after, ran, litres): (i64, i64, Option<f64>) = row.try_into()?;
            let inside = ran.min(ended_after);
            micros += inside.unsigned_abs();
            all_litres = all_litres.zip(litres).map(|(all, own)| all + own * (inside as f64 / ran as f64));
        }
        Ok((output, Total { time: Duration::from_micros(micros), litres: all_litres.filter(|_| micros > 0) }))
    };
    outputs.iter().map(total).collect()
}

/// When these outputs' ended runs that reach into a period began and ended, in seconds since 1970.
pub fn run_spans(
    connection: &Connection,
    outputs: &[OutputId],
    from: i64,
    to: i64,
) -> Result<HashMap<OutputId, Vec<[i64; 2]>>, StoreError> {
    let mut select = connection.prepare_cached(
        "SELECT (at_us - ran_us) / 1000000, at_us / 1000000 FROM journal INDEXED BY journal_runs
         WHERE output = ?1 AND at_us >= ?2 * 1000000 AND at_us - ran_us < ?3 * 1000000
         AND ran_us IS NOT NULL AND ran_us > 0",
    )?;
    let spans = |&output: &OutputId| {
        let rows =
            select.query_map(params![output.to_string(), from, to], |row| Ok([row.get(0)?, row.get(1)?]))?;
        Ok((output, rows.collect::<Result<_, _>>()?))
    };
    outputs.iter().map(spans).collect()
}

/// The output's runs that began from `from` to `to`, both included.
pub fn runs_begun(
    connection: &Connection,
    output: OutputId,
    from: Timestamp,
    to: Timestamp,
) -> Result<Vec<headgate_control::Run>, StoreError> {
    let mut select = connection
        .prepare_cached("SELECT what FROM journal WHERE output = ? AND at_us >= ? AND ran_us IS NOT NULL")?;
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
    // Entries of no output are in no index, so only the newest entries are searched.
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

/// An entry's time in microseconds, and its number.
pub type Position = (i64, i64);

/// A page of the entries about wanted outputs, in the order of their times, and where the next page takes up if
/// there may be one. The period is in seconds, and leaves out its end. A page may be short, or even empty.
pub fn of_outputs(
    connection: &Connection,
    (from, end): (i64, i64),
    is_wanted: &dyn Fn(OutputId) -> bool,
    after: Option<Position>,
    limit: usize,
) -> Result<(Vec<Entry>, Option<Position>), StoreError> {
    /// Passing over an entry costs a small part of reading it.
    const SEARCHED_FOR_ONE: usize = 6;
    let mut select = connection.prepare_cached(
        "SELECT at_us, what, id, output FROM journal INDEXED BY journal_by_time
         WHERE output IS NOT NULL AND at_us >= max(?1 * 1000000, ?3) AND at_us < ?2 * 1000000
         AND (at_us > ?3 OR id > ?4) ORDER BY at_us, id",
    )?;
    let (at, id) = after.unwrap_or((i64::MIN, 0));
    let (mut rows, mut entries, mut searched) = (select.query((from, end, at, id))?, Vec::new(), 0);
    while let Some(row) = rows.next()? {
        if row.get(3).is_ok_and(|Parsed(output)| is_wanted(output)) {
            entries.push(entry(row)?);
        }
        searched += 1;
        if entries.len() >= limit || searched >= SEARCHED_FOR_ONE * limit {
            return Ok((entries, Some((row.get(0)?, row.get(2)?))));
        }
    }
    Ok((entries, None))
}

fn entry(row: &Row) -> rusqlite::Result<Entry> {
    let what = row.get(1).map_or(Happening::Unreadable, |Json(what)| what);
    Ok(Entry { at: row.get(0).map(|Micros(at)| at).unwrap_or_default(), what })
}

#[cfg(test)]
mod tests {
    use headgate_control::{Ending, Run};
    use headgate_site::Name;

    use super::*;
    use crate::testing::fresh;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    #[test]
    fn periods_are_summed_and_listed_though_the_clock_stepped_back() {
        let (_directory, _, store) = fresh();
        let outputs @ [metered, mixed, idle] = [(); 3].map(|()| OutputId::random());
        let runs = [
            (metered, 99, Some(9.0)),
            (metered, 104, Some(1.25)),
            (mixed, 150, Some(2.0)),
            (metered, 900, None),
            (mixed, 130, None),
            (metered, 160, Some(4.0)),
            (mixed, 950, None),
            (idle, 900, None),
        ];
        let entries = runs.map(|(output, ended, litres)| {
            let (name, started, delivered) =
                (Name::literal("Valve"), at(ended - 10), Duration::from_secs(10));
            let run = Run { output, name, started, causes: Vec::new(), delivered, litres };
            Entry { at: at(ended), what: Happening::Ran { run, ending: Ending::Completed } }
        });
        store.write(move |db| entries.iter().try_for_each(|entry| append(db, entry))).wait().unwrap();

        let sums = store.read_blocking(|db| totals(db, &outputs, at(100), at(200))).unwrap();
        let sums = outputs.map(|output| (sums[&output].time.as_secs(), sums[&output].litres));
        assert_eq!(sums, [(14, Some(4.5)), (20, None), (0, None)]);
        let spans = store.read_blocking(|db| run_spans(db, &outputs, 100, 145)).unwrap();
        assert_eq!((&spans[&mixed][..], spans[&idle].len()), (&[[120, 130], [140, 150]][..], 0));
        let all = |period, only: Option<OutputId>, limit| {
            let (mut ends, mut after) = (Vec::new(), None);
            loop {
                let is_wanted = |output| only.is_none_or(|only| only == output);
                let page =
                    store.read_blocking(|db| of_outputs(db, period, &is_wanted, after, limit)).unwrap();
                assert!(page.0.len() <= limit);
                ends.extend(page.0.iter().map(|entry| entry.at.as_second()));
                after = page.1;
                if after.is_none() {
                    return ends;
                }
            }
        };
        for limit in [1, 3, 9] {
            assert_eq!(all((100, 950), None, limit), [104, 130, 150, 160, 900, 900]);
            assert_eq!(all((0, 999), Some(idle), limit), [900]);
            assert!(all((200, 300), None, limit).is_empty());
        }
    }
}

//! Finding calls by their pattern. There are few patterns, so each is judged once, by one of its calls, and
//! the indexes give the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;
use std::time::Duration;

use headgate_site::NameKey;
use jiff::Timestamp;
use rusqlite::Connection;

use super::{CallState, Kind, PATTERN_COLUMN, Row, parse};
use crate::StoreError;
use crate::column::Micros;

#[derive(Default)]
pub struct Filter {
    /// Words, each of which is part of the tool's, the user's or the key's name.
    pub name: String,
    /// Calls without a key too.
    pub everyone: bool,
    pub writes_only: bool,
    pub faults_only: bool,
    pub before: Option<Timestamp>,
}

/// The latest calls that pass the filter, newest first.
pub fn search(connection: &Connection, filter: &Filter, limit: usize) -> Result<Vec<Row>, StoreError> {
    let words: BTreeSet<_> = filter.name.split_whitespace().map(NameKey::new).collect();
    let is_wanted = |row: &Row| {
        let tool = NameKey::new(&row.tool);
        let names = [Some(&tool), Some(row.user.key()), row.key.as_ref().map(|key| key.key())];
        (filter.everyone || row.key.is_some())
            && (!filter.writes_only || row.kind == Kind::Write)
            && (!filter.faults_only || matches!(row.state, CallState::Failed | CallState::Refused))
            && words
                .iter()
                .all(|word| names.iter().flatten().any(|name| name.as_str().contains(word.as_str())))
    };
    let last = filter.before.map_or(i64::MAX, |time| time.as_microsecond() - 1);
    newest(connection, i64::MIN..=last, limit, &is_wanted)
}

/// `period` is in microseconds. `is_wanted` may look only at a call's kind and pattern.
pub(crate) fn newest(
    connection: &Connection,
    period: RangeInclusive<i64>,
    limit: usize,
    is_wanted: &dyn Fn(&Row) -> bool,
) -> Result<Vec<Row>, StoreError> {
    // By time, place in `Kind::ALL` and id.
    let mut found = BTreeSet::<(i64, usize, i64)>::new();
    for (place, &kind) in Kind::ALL.iter().enumerate() {
        let mut select = connection.prepare_cached(&format!(
            "SELECT at_us, id FROM {} WHERE pattern = ? AND at_us BETWEEN ? AND ? ORDER BY at_us DESC",
            kind.table()
        ))?;
        let mut next = Some(i64::MIN);
        while let Some((pattern, example)) = next.map_or(Ok(None), |from| example(connection, kind, from))? {
            next = pattern.checked_add(1);
            if !is_wanted(&example) {
                continue;
            }
            let mut rows = select.query((pattern, period.start(), period.end()))?;
            while let Some(row) = rows.next()? {
                let call = (row.get(0)?, place, row.get(1)?);
                found.insert(call);
                if found.len() > limit && found.pop_first() == Some(call) {
                    break;
                }
            }
        }
    }
    let load = |(_, place, id): (i64, usize, i64)| {
        let kind = Kind::ALL[place];
        let mut select =
            connection.prepare_cached(&format!("SELECT * FROM {} WHERE id = ?", kind.table()))?;
        Ok(select.query_one([id], |row| parse(row, kind))?)
    };
    found.into_iter().rev().map(load).collect()
}

/// The first pattern that is `from` or more, and a call of it. A damaged call spoils no search for others.
fn example(connection: &Connection, kind: Kind, from: i64) -> Result<Option<(i64, Row)>, StoreError> {
    let sql = format!("SELECT * FROM {} WHERE pattern >= ? ORDER BY pattern", kind.table());
    let mut select = connection.prepare_cached(&sql)?;
    let rows = select.query_map([from], |row| Ok(row.get(PATTERN_COLUMN).ok().zip(parse(row, kind).ok())))?;
    Ok(rows.filter_map(Result::transpose).next().transpose()?)
}

pub trait Visitor {
    /// Comes before the first call of a pattern. They are numbered as they come, from zero.
    fn learn(&mut self, example: &Row);
    fn visit(&mut self, pattern: usize, at: Timestamp, duration: Duration);
}

/// Visits the calls since `time` that were made with a key, oldest first. The two indexes are merged, so
/// nothing is sorted or held.
pub fn each_by_assistants(
    connection: &Connection,
    time: Timestamp,
    visitor: &mut dyn Visitor,
) -> Result<(), StoreError> {
    let select = |kind: Kind| {
        connection.prepare_cached(&format!(
            "SELECT at_us, pattern, duration_us FROM {} WHERE at_us >= ? AND key IS NOT NULL ORDER BY at_us",
            kind.table()
        ))
    };
    let next = |rows: &mut rusqlite::Rows| -> rusqlite::Result<Option<(Micros, i64, i64)>> {
        rows.next()?.map(TryFrom::try_from).transpose()
    };
    let (mut reads, mut writes) = (select(Kind::Read)?, select(Kind::Write)?);
    let (mut reads, mut writes) = (reads.query([Micros(time)])?, writes.query([Micros(time)])?);
    let (mut read, mut write, mut numbers) = (next(&mut reads)?, next(&mut writes)?, BTreeMap::new());
    loop {
        let (kind, call) = match (&read, &write) {
            (Some(one), Some(other)) if other.0.0 < one.0.0 => (Kind::Write, &mut write),
            (Some(_), _) => (Kind::Read, &mut read),
            (None, _) => (Kind::Write, &mut write),
        };
        let Some((Micros(at), pattern, micros)) = call.take() else { return Ok(()) };
        *call = next(if kind == Kind::Read { &mut reads } else { &mut writes })?;
        let number = match numbers.get(&pattern) {
            Some(number) => *number,
            None => {
                let lost = || StoreError::Damaged(format!("the indexes of {} disagree", kind.table()));
                let own = example(connection, kind, pattern)?.filter(|(found, _)| *found == pattern);
                visitor.learn(&own.ok_or_else(lost)?.1);
                numbers.insert(pattern, numbers.len());
                numbers.len() - 1
            }
        };
        visitor.visit(number, at, Duration::from_micros(micros.unsigned_abs()));
    }
}

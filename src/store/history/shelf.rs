//! What the tables of chunks and of rollups have in common: a row is a blob of one series, with its summary.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use rusqlite::{CachedStatement, Connection, OptionalExtension};

use super::series::SeriesId;
use super::summary::Summary;
use super::{codec, damaged, spans};
use crate::{StoreError, aside};

/// Four such rows fill a page.
pub const FULL_BYTES: usize = 930;

#[derive(Clone, Copy, PartialEq)]
pub enum Shelf {
    Chunks,
    Rollups,
}

pub struct Loader<'a> {
    shelf: Shelf,
    select: CachedStatement<'a>,
}

impl Loader<'_> {
    pub fn load<T>(&mut self, id: i64, decode: impl FnOnce(&[u8]) -> Option<T>) -> Result<T, StoreError> {
        let decoded = self.select.query_row([id], |row| {
            Ok(row.get_ref(0)?.as_blob().ok().and_then(codec::unseal).and_then(decode))
        });
        decoded.optional()?.flatten().ok_or_else(|| damaged(self.shelf.table(), id))
    }
}

impl Shelf {
    pub const ALL: [Self; 2] = [Self::Chunks, Self::Rollups];

    fn table(self) -> &'static str {
        match self {
            Self::Chunks => "sample_chunks",
            Self::Rollups => "sample_rollups",
        }
    }

    pub fn insert(
        self,
        connection: &Connection,
        series: SeriesId,
        summary: Summary,
        bytes: Vec<u8>,
    ) -> Result<i64, StoreError> {
        let Summary { first, last, count, min, max, scaled_sum } = summary;
        let sql = format!("INSERT INTO {} VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", self.table());
        let row = (series, first, last, count, min, max, scaled_sum, codec::seal(bytes));
        let id = connection.prepare_cached(&sql)?.insert(row)?;
        if self == Self::Chunks {
            spans::add(connection, series, summary)?;
        }
        Ok(id)
    }

    pub fn load<T>(
        self,
        connection: &Connection,
        id: i64,
        decode: impl FnOnce(&[u8]) -> Option<T>,
    ) -> Result<T, StoreError> {
        self.loader(connection)?.load(id, decode)
    }

    /// For many rows.
    pub fn loader(self, connection: &Connection) -> Result<Loader<'_>, StoreError> {
        let select = connection.prepare_cached(match self {
            Self::Chunks => "SELECT samples FROM sample_chunks WHERE id = ?",
            Self::Rollups => "SELECT samples FROM sample_rollups WHERE id = ?",
        })?;
        Ok(Loader { shelf: self, select })
    }

    pub fn set_aside(self, connection: &Connection, id: i64) -> Result<(), StoreError> {
        aside::keep(connection, self.table(), "samples", id)
    }

    pub fn delete(self, connection: &Connection, ids: &[i64]) -> Result<(), StoreError> {
        let sql = format!("DELETE FROM {} WHERE id = ? RETURNING series, last_s", self.table());
        let (mut delete, mut touched) = (connection.prepare_cached(&sql)?, BTreeSet::new());
        for id in ids {
            let row: Option<(SeriesId, i64)> = delete.query_one([id], |row| row.try_into()).optional()?;
            let chunk = row.filter(|_| self == Self::Chunks);
            touched.extend(chunk.map(|(series, last)| (series, spans::number(last))));
        }
        touched.into_iter().try_for_each(|(series, number)| spans::sum_up_again(connection, series, number))
    }

    /// Visits the id and summary of each row that reaches into `period` and ends by `until`, the latest first.
    pub fn each_until(
        self,
        connection: &Connection,
        series: SeriesId,
        period: &RangeInclusive<i64>,
        until: i64,
        visit: &mut dyn FnMut(i64, Summary) -> Result<(), StoreError>,
    ) -> Result<(), StoreError> {
        let mut select = connection.prepare_cached(&format!(
            "SELECT first_s, last_s, count, min, max, scaled_sum, id FROM {}
             WHERE series = ? AND last_s BETWEEN ? AND ? AND first_s <= ? ORDER BY last_s DESC",
            self.table()
        ))?;
        let mut rows = select.query((series, period.start(), until, period.end()))?;
        while let Some(row) = rows.next()? {
            visit(row.get(6)?, Summary::from_row(row)?)?;
        }
        Ok(())
    }

    /// The end of the row with which the points from `from` on come to `points`, if they do.
    pub fn time_of_enough(
        self,
        connection: &Connection,
        series: SeriesId,
        from: i64,
        mut points: i64,
    ) -> Result<Option<i64>, StoreError> {
        let mut select = connection.prepare_cached(match self {
            Self::Chunks => {
                "SELECT last_s, count FROM sample_chunks WHERE series = ? AND last_s >= ? ORDER BY 1"
            }
            Self::Rollups => {
                "SELECT last_s, (last_s - first_s) / 3600 + 1 FROM sample_rollups
                 WHERE series = ? AND last_s >= ? ORDER BY 1"
            }
        })?;
        let mut rows = select.query((series, from))?;
        while let Some(row) = rows.next()? {
            points -= row.get::<_, i64>(1)?;
            if points <= 0 {
                return Ok(Some(row.get(0)?));
            }
        }
        Ok(None)
    }

    /// The oldest rows of one series, or else those that were written first, whatever the clock said.
    pub fn oldest(
        self,
        connection: &Connection,
        series: Option<SeriesId>,
        limit: u32,
    ) -> Result<Vec<(i64, SeriesId)>, StoreError> {
        let which = if series.is_some() { "WHERE series = ?1 ORDER BY last_s" } else { "ORDER BY id" };
        let sql = format!("SELECT id, series FROM {} {which} LIMIT ?2", self.table());
        let mut select = connection.prepare_cached(&sql)?;
        Ok(select.query_map((series, limit), |row| row.try_into())?.collect::<Result<_, _>>()?)
    }

    /// What the table, its index and any spans take of the file.
    pub fn bytes(self, connection: &Connection) -> Result<i64, StoreError> {
        let mut select = connection.prepare_cached("SELECT bytes FROM history_sizes WHERE name = ?")?;
        Ok(select.query_one([self.table()], |row| row.get(0)).optional()?.unwrap_or(0))
    }

    /// Counts the pages that `change` takes or frees toward [`Self::bytes`].
    pub fn metered<T>(
        self,
        connection: &Connection,
        change: impl FnOnce() -> Result<T, StoreError>,
    ) -> Result<T, StoreError> {
        let used =
            || Ok::<_, StoreError>(page_bytes(connection, "page_count")? - reusable_bytes(connection)?);
        let before = used()?;
        let value = change()?;
        self.set_bytes(connection, self.bytes(connection)? + used()? - before)?;
        Ok(value)
    }

    fn set_bytes(self, connection: &Connection, bytes: i64) -> Result<(), StoreError> {
        connection
            .prepare_cached("REPLACE INTO history_sizes VALUES (?, ?)")?
            .execute((self.table(), bytes))?;
        Ok(())
    }
}

/// The pages of the file that are free, and are used again before it grows.
pub fn reusable_bytes(connection: &Connection) -> Result<i64, StoreError> {
    page_bytes(connection, "freelist_count")
}

fn page_bytes(connection: &Connection, count: &str) -> Result<i64, StoreError> {
    let number = |pragma| connection.pragma_query_value(None, pragma, |row| row.get::<_, i64>(0));
    Ok(number(count)? * number("page_size")?)
}

/// For a copy of the database, whose pages are packed anew. Reads all history.
pub fn recount(connection: &Connection) -> Result<(), StoreError> {
    Shelf::ALL
        .into_iter()
        .try_for_each(|shelf| shelf.set_bytes(connection, measure(connection, shelf.table())?))
}

pub fn measure(connection: &Connection, table: &str) -> Result<i64, StoreError> {
    let sql = "SELECT sum(pgsize) FROM dbstat('main', 1)
               WHERE name IN (SELECT name FROM sqlite_schema
               WHERE tbl_name = ?1 OR tbl_name = 'chunk_spans' AND ?1 = 'sample_chunks')";
    Ok(connection.query_one(sql, [table], |row| row.get(0))?)
}

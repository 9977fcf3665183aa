//! The `sample_batches` table. A blob has, for each series, its id, a length and a run.

use std::ops::RangeInclusive;

use rusqlite::Connection;

use super::codec::{self, Run};
use super::damaged;
use super::series::SeriesId;
use super::summary::Summary;
use crate::StoreError;

pub struct Batch<'a> {
    pub id: i64,
    origin: i64,
    blob: &'a [u8],
}

impl Batch<'_> {
    /// Decodes only the series that are wanted.
    pub fn runs(&self, wanted: impl Fn(SeriesId) -> bool) -> Result<Vec<(SeriesId, Run)>, StoreError> {
        let parse = || {
            let mut bytes = codec::unseal(self.blob)?;
            let mut runs = Vec::new();
            while !bytes.is_empty() {
                let (series, run) = (codec::take_signed(&mut bytes)?, codec::take_run(&mut bytes)?);
                if wanted(series) {
                    runs.push((series, codec::decode(run, self.origin)?));
                }
            }
            Some(runs)
        };
        parse().ok_or_else(|| damaged("sample_batches", self.id))
    }
}

pub fn insert(connection: &Connection, id: i64, runs: &[(SeriesId, Run)]) -> Result<(), StoreError> {
    let Summary { first, last, .. } = Summary::of(runs.iter().flat_map(|(_, run)| &run.samples));
    let mut blob = Vec::new();
    for (series, run) in runs {
        codec::put(&mut blob, *series);
        codec::put_run(&mut blob, &run.samples, run.decimals, first);
    }
    let mut insert = connection.prepare_cached("INSERT INTO sample_batches VALUES (?, ?, ?, ?)")?;
    insert.execute((id, first, last, codec::seal(blob)))?;
    Ok(())
}

/// Visits, oldest first, the batches among `ids` that reach into `period`.
pub fn each(
    connection: &Connection,
    ids: RangeInclusive<i64>,
    period: &RangeInclusive<i64>,
    mut visit: impl FnMut(Batch) -> Result<(), StoreError>,
) -> Result<(), StoreError> {
    let mut select = connection.prepare_cached(
        "SELECT id, first_s, samples FROM sample_batches
         WHERE id BETWEEN ? AND ? AND last_s >= ? AND first_s <= ? ORDER BY id",
    )?;
    let mut rows = select.query((ids.start(), ids.end(), period.start(), period.end()))?;
    while let Some(row) = rows.next()? {
        let blob = row.get_ref(2)?.as_blob().unwrap_or_default();
        visit(Batch { id: row.get(0)?, origin: row.get(1)?, blob })?;
    }
    Ok(())
}

/// Zero if there has never been one.
pub fn newest(connection: &Connection) -> Result<i64, StoreError> {
    let mut select = connection.prepare_cached("SELECT coalesce(max(id), 0) FROM sample_batches")?;
    Ok(select.query_row([], |row| row.get(0))?)
}

pub fn rows_and_bytes(connection: &Connection) -> Result<(i64, i64), StoreError> {
    let mut select = connection
        .prepare_cached("SELECT count(*), coalesce(sum(length(samples)), 0) FROM sample_batches")?;
    Ok(select.query_row([], |row| Ok((row.get(0)?, row.get(1)?)))?)
}

/// The row `id` itself stays, since the next ids are counted from it.
pub fn delete_before(connection: &Connection, id: i64) -> Result<(), StoreError> {
    connection.prepare_cached("DELETE FROM sample_batches WHERE id < ?")?.execute([id])?;
    Ok(())
}

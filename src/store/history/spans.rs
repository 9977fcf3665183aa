//! The `chunk_spans` table: one summary for all chunks of a series that end in the same twelve days, so
//! that a long period is summed up without a visit to each chunk. [`Shelf`] keeps it in step.

use std::ops::RangeInclusive;

use rusqlite::{Connection, OptionalExtension};

use super::series::SeriesId;
use super::shelf::Shelf;
use super::summary::Summary;
use crate::StoreError;

/// A span is two to this power seconds long.
const BITS: u32 = 20;
const OF_CHUNKS: &str =
    "min(first_s), max(last_s), sum(count), min(min), max(max), sum(scaled_sum) FROM sample_chunks";

/// Of the span that has a chunk with this last second.
pub fn number(last: i64) -> i64 {
    last >> BITS
}

/// The spans that may reach into `period`, the latest first.
pub fn reaching_into(
    connection: &Connection,
    series: SeriesId,
    period: &RangeInclusive<i64>,
) -> Result<Vec<Summary>, StoreError> {
    let mut select = connection.prepare_cached(
        "SELECT first_s, last_s, count, min, max, scaled_sum FROM chunk_spans
         WHERE series = ? AND number >= ? AND first_s <= ? ORDER BY number DESC",
    )?;
    let spans = select.query_map((series, number(*period.start()), period.end()), Summary::from_row)?;
    Ok(spans.collect::<Result<_, _>>()?)
}

/// Visits the id and summary of each chunk of `span` that reaches into `period`, the latest first.
pub fn each_chunk(
    connection: &Connection,
    series: SeriesId,
    span: Summary,
    period: &RangeInclusive<i64>,
    visit: &mut dyn FnMut(i64, Summary) -> Result<(), StoreError>,
) -> Result<(), StoreError> {
    let period = (number(span.last) << BITS).max(*period.start())..=*period.end();
    Shelf::Chunks.each_until(connection, series, &period, span.last, visit)
}

pub fn add(connection: &Connection, series: SeriesId, chunk: Summary) -> Result<(), StoreError> {
    let Summary { first, last, count, min, max, scaled_sum } = chunk;
    let mut upsert = connection.prepare_cached(
        "INSERT INTO chunk_spans VALUES (NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8)
         ON CONFLICT (series, number) DO UPDATE SET first_s = min(first_s, ?3), last_s = max(last_s, ?4),
         count = count + ?5, min = min(min, ?6), max = max(max, ?7), scaled_sum = scaled_sum + ?8",
    )?;
    upsert.execute((series, number(last), first, last, count, min, max, scaled_sum))?;
    Ok(())
}

/// After it has lost chunks, since extremes cannot be taken away.
pub fn sum_up_again(connection: &Connection, series: SeriesId, number: i64) -> Result<(), StoreError> {
    let sql = format!("SELECT {OF_CHUNKS} WHERE series = ? AND last_s >= ? AND last_s < ? GROUP BY series");
    let mut select = connection.prepare_cached(&sql)?;
    let left = select.query_one((series, number << BITS, (number + 1) << BITS), Summary::from_row);
    if let Some(Summary { first, last, count, min, max, scaled_sum }) = left.optional()? {
        let mut update = connection.prepare_cached(
            "UPDATE chunk_spans SET (first_s, last_s, count, min, max, scaled_sum) = (?, ?, ?, ?, ?, ?)
             WHERE series = ? AND number = ?",
        )?;
        update.execute((first, last, count, min, max, scaled_sum, series, number))?;
    } else {
        let mut delete =
            connection.prepare_cached("DELETE FROM chunk_spans WHERE series = ? AND number = ?")?;
        delete.execute((series, number))?;
    }
    Ok(())
}

/// For a copy of the database that has chunks and no spans.
pub fn sum_up_all(connection: &Connection) -> Result<(), StoreError> {
    let sql = format!(
        "INSERT INTO chunk_spans SELECT NULL, series, last_s >> {BITS}, {OF_CHUNKS} GROUP BY 3, 2 ORDER BY 3, 2"
    );
    Ok(connection.execute_batch(&sql)?)
}

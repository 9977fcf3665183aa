//! Sensor history. A sample waits in memory (`buffer`), is flushed with all others as one row
//! (`batches`), and is later moved (`compaction`) to rows of its own series (`chunks`), which
//! are summed up in `spans`. When there is too much (`retention`), the oldest chunks give way to
//! hourly summaries (`rollups`).

mod batches;
mod buckets;
mod buffer;
mod chunks;
mod codec;
mod compaction;
mod query;
mod retention;
mod rollups;
mod scan;
mod series;
mod shelf;
mod spans;
mod summary;
#[cfg(test)]
mod tests;

pub use buckets::Bucket;
pub(super) use buffer::Buffer;
use codec::{Run, Sample};
pub(super) use compaction::Compaction;
use headgate_hal::Measurement;
use headgate_site::InputId;
use jiff::Timestamp;
pub use query::{MOST_POINTS, Point, Series};
pub(super) use retention::Retention;
pub use scan::{Detail, Spread, Trace};
use series::SeriesKey;
pub(super) use shelf::recount;
pub(super) use spans::sum_up_all;

use super::{Pending, Store, StoreError};

#[derive(Clone)]
pub struct History(Store);

impl History {
    /// Reads nothing, so neither the size of the history nor damage to it can hold up a start.
    pub fn new(store: &Store) -> Self {
        Self(store.clone())
    }

    /// Notes a sample in memory, to the second and to the measurement's decimals. Never waits for the
    /// disk. A value that is not finite is no reading, and is left out.
    pub fn record(&self, input: InputId, measurement: &Measurement, at: Timestamp, value: f64) {
        let shared = &self.0.0;
        let sample = Sample::rounded(at, value, measurement.decimals);
        if sample.is_some_and(|sample| shared.samples.push(input, measurement, sample)) {
            shared.writer.wake();
        }
    }

    /// Adds many samples of one series in one durable write.
    pub fn import(
        &self,
        input: InputId,
        measurement: &Measurement,
        samples: impl IntoIterator<Item = (Timestamp, f64)>,
    ) -> Pending<()> {
        let (key, decimals) = (SeriesKey::new(input, &measurement.name), measurement.decimals);
        let samples = samples.into_iter().filter_map(|(at, value)| Sample::rounded(at, value, decimals));
        let run = Run { decimals, samples: samples.collect() };
        self.0.write(move |transaction| chunks::append(transaction, series::ensure(transaction, &key)?, run))
    }

    /// Sums up the samples from `from` to `to`, both included, and gives the latest `last_n` of them.
    /// Samples that are not yet flushed count too. Where only rollups are left, an hour counts if it
    /// begins in the period, and is one point: its mean, at its start.
    pub async fn query(
        &self,
        input: InputId,
        measurement: &str,
        from: Timestamp,
        to: Timestamp,
        last_n: usize,
    ) -> Result<Series, StoreError> {
        let key = SeriesKey::new(input, measurement);
        // Memory first: a sample that leaves it from now on is in the snapshot taken below.
        let unflushed = self.0.0.samples.unflushed(std::slice::from_ref(&key)).remove(0);
        let period = from.as_second()..=to.as_second();
        self.0.read(move |connection| query::run(connection, &key, &unflushed, period, last_n)).await
    }

    /// The time by which a series has about `points` points from `from` on. `None` if it has fewer, but for
    /// those of the latest hours.
    pub async fn time_of_enough(
        &self,
        input: InputId,
        measurement: &str,
        from: i64,
        points: u32,
    ) -> Result<Option<i64>, StoreError> {
        let key = SeriesKey::new(input, measurement);
        let read = move |connection: &rusqlite::Connection| {
            let Some(series) = series::find(connection, &key)? else { return Ok(None) };
            let [chunks, rollups] = shelf::Shelf::ALL
                .map(|shelf| shelf.time_of_enough(connection, series.id, from, points.into()));
            Ok(chunks?.into_iter().chain(rollups?).min())
        };
        self.0.read(read).await
    }
}

fn damaged(table: &str, id: i64) -> StoreError {
    StoreError::Damaged(format!("row {id} of {table}, in the sensor history"))
}

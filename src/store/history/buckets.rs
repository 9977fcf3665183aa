//! A period cut into buckets, for a chart. A chunk that lies within one bucket is not decoded, so the
//! work is bounded by the number of buckets, however often a sensor is read.

use std::ops::Range;

use headgate_site::MeasurementRef;
use rusqlite::Connection;

use super::codec::{self, Sample};
use super::scan::recent;
use super::series::{SeriesId, SeriesKey};
use super::shelf::Shelf;
use super::summary::Summary;
use super::{History, rollups, spans};
use crate::StoreError;

/// What one series has between two edges. Times are in seconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bucket {
    /// Its first edge.
    pub start: i64,
    pub first: i64,
    /// An hour that is rolled up counts as sampled to its end.
    pub last: i64,
    pub count: u64,
    pub min: f64,
    pub max: f64,
    pub mean: f64,
}

struct Sums<'a> {
    edges: &'a [i64],
    sums: Vec<Summary>,
}

impl Sums<'_> {
    fn place_of(&self, second: i64) -> Option<usize> {
        let later = self.edges.partition_point(|edge| *edge <= second);
        later.checked_sub(1).filter(|_| later < self.edges.len())
    }

    fn add(&mut self, summary: Summary) {
        if let Some(place) = self.place_of(summary.first) {
            self.sums[place] = self.sums[place].and(summary);
        }
    }

    /// Adds a summary, unless an edge cuts it.
    fn takes_whole(&mut self, summary: Summary) -> bool {
        let place = self.place_of(summary.first).filter(|place| summary.last < self.edges[place + 1]);
        if let Some(place) = place {
            self.sums[place] = self.sums[place].and(summary);
        }
        place.is_some()
    }

    /// The seconds that are between the same edges as this one.
    fn around(&self, second: i64) -> Range<i64> {
        let later = self.edges.partition_point(|edge| *edge <= second);
        self.edges[..later].last().map_or(i64::MIN, |edge| *edge)
            ..self.edges.get(later).map_or(i64::MAX, |edge| *edge)
    }

    fn add_chunk(&mut self, bytes: &[u8]) -> Option<()> {
        let (mut sum, mut within) = (Summary::EMPTY, 0..0);
        codec::each(bytes, 0, |sample| {
            if !within.contains(&sample.second) {
                self.add(sum);
                (sum, within) = (Summary::EMPTY, self.around(sample.second));
            }
            sum = sum.with(sample);
        })?;
        self.add(sum);
        Some(())
    }

    /// Gives the chunks that are left to decode.
    fn add_shelved(&mut self, connection: &Connection, series: SeriesId) -> Result<Vec<i64>, StoreError> {
        let mut to_decode = Vec::new();
        let period = self.edges[0]..=self.edges[self.sums.len()] - 1;
        for span in spans::reaching_into(connection, series, &period)? {
            if !self.takes_whole(span) {
                spans::each_chunk(connection, series, span, &period, &mut |id, chunk| {
                    to_decode.extend((!self.takes_whole(chunk)).then_some(id));
                    Ok(())
                })?;
            }
        }
        rollups::each(connection, series, &period, &mut |id, _| {
            for hour in rollups::load(connection, id)?.by_start.into_values() {
                self.add(Summary { last: hour.first + rollups::HOUR - 1, ..hour });
            }
            Ok(())
        })?;
        Ok(to_decode)
    }

    fn finish(self) -> Vec<Bucket> {
        let filled = self.edges.iter().zip(self.sums).filter(|(_, sum)| sum.count > 0);
        let bucket = |(&start, sum): (&i64, Summary)| {
            let Summary { first, last, count, min, max, .. } = sum;
            Bucket { start, first, last, count: count.unsigned_abs(), min, max, mean: sum.mean() }
        };
        filled.map(bucket).collect()
    }
}

impl History {
    /// For each series, which is named once, the buckets that have samples. `edges` rise.
    pub async fn buckets(
        &self,
        wanted: &[MeasurementRef],
        edges: Vec<i64>,
    ) -> Result<Vec<Vec<Bucket>>, StoreError> {
        let [from, .., end] = edges[..] else { return Ok(vec![Vec::new(); wanted.len()]) };
        let keys: Vec<_> = wanted.iter().map(|of| SeriesKey::new(of.input, &of.measurement)).collect();
        // Memory first, as in `query`.
        let unflushed = self.0.0.samples.unflushed(&keys);
        let read = move |connection: &Connection| {
            let (mut all, mut to_decode) = (Vec::new(), Vec::new());
            for (series, latest) in recent(connection, &keys, &unflushed, &(from..=end - 1))? {
                let mut sums = Sums { edges: &edges, sums: vec![Summary::EMPTY; edges.len() - 1] };
                for sample in latest.samples {
                    sums.add(Summary::EMPTY.with(Sample { second: sample.second, value: sample.value }));
                }
                if let Some(series) = series {
                    to_decode
                        .extend(sums.add_shelved(connection, series)?.into_iter().map(|id| (id, all.len())));
                }
                all.push(sums);
            }
            // Chunks of the same time lie together in the file, whatever their series.
            to_decode.sort_unstable();
            let mut chunks = Shelf::Chunks.loader(connection)?;
            for (id, place) in to_decode {
                chunks.load(id, |bytes| all[place].add_chunk(bytes))?;
            }
            Ok(all.into_iter().map(Sums::finish).collect())
        };
        self.0.read(read).await
    }
}

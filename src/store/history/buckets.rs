//! A period cut into buckets, for a chart. A chunk that lies within one bucket is not decoded, so the
//! work is bounded by the number of buckets, however often a sensor is read.

use headgate_site::MeasurementRef;
use rusqlite::Connection;

use super::codec::Sample;
use super::scan::recent;
use super::series::{SeriesId, SeriesKey};
use super::shelf::Shelf;
use super::summary::Summary;
use super::{History, chunks, rollups};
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

    fn add_samples(&mut self, mut samples: &[Sample]) {
        while let Some(first) = samples.first() {
            let within = self.place_of(first.second).map(|place| self.edges[place]..self.edges[place + 1]);
            let alike = within
                .map_or(1, |within| samples.iter().take_while(|it| within.contains(&it.second)).count());
            self.add(Summary::of(&samples[..alike]));
            samples = &samples[alike..];
        }
    }

    fn add_shelved(&mut self, connection: &Connection, series: SeriesId) -> Result<(), StoreError> {
        let period = self.edges[0]..=self.edges[self.sums.len()] - 1;
        Shelf::Chunks.each(connection, series, &period, |id, chunk| {
            match self.place_of(chunk.first) {
                place @ Some(_) if place == self.place_of(chunk.last) => self.add(chunk),
                _ => self.add_samples(&chunks::load(connection, id)?.samples),
            }
            Ok(())
        })?;
        Shelf::Rollups.each(connection, series, &period, |id, _| {
            for hour in rollups::load(connection, id)?.by_start.into_values() {
                self.add(Summary { last: hour.first + rollups::HOUR - 1, ..hour });
            }
            Ok(())
        })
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
        let unflushed: Vec<_> = keys.iter().map(|key| self.0.0.samples.unflushed(key)).collect();
        let read = move |connection: &Connection| {
            let mut all = Vec::new();
            for (series, latest) in recent(connection, &keys, &unflushed, &(from..=end - 1))? {
                let mut sums = Sums { edges: &edges, sums: vec![Summary::EMPTY; edges.len() - 1] };
                for sample in latest.samples {
                    sums.add_samples(&[Sample { second: sample.second, value: sample.value }]);
                }
                if let Some(series) = series {
                    sums.add_shelved(connection, series)?;
                }
                all.push(sums.finish());
            }
            Ok(all)
        };
        self.0.read(read).await
    }
}

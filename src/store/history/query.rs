//! Reading a period of one series. Only the chunks at its edges and those with wanted points are decoded.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use jiff::Timestamp;
use rusqlite::Connection;

use super::buffer::Unflushed;
use super::codec::Sample;
use super::series::{self, SeriesKey};
use super::summary::Summary;
use super::{batches, chunks};
use crate::store::StoreError;

/// A query gives no more points than this, and still sums up all.
pub const MOST_POINTS: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub at: Timestamp,
    pub value: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Series {
    /// The latest ones, oldest first; within one second, as they were recorded.
    pub points: Vec<Point>,
    /// This and the rest are of the whole period, and absent if it has no samples.
    pub count: u64,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub mean: Option<f64>,
}

/// Where a sample was found, in the order of recording.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Source {
    Chunk(i64),
    Batch(i64),
    Memory,
}

struct Gathered {
    period: RangeInclusive<i64>,
    summary: Summary,
    most_points: usize,
    /// By second, source and place in the source.
    latest: BTreeMap<(i64, Source, usize), f64>,
}

pub fn run(
    connection: &Connection,
    key: &SeriesKey,
    unflushed: &Unflushed,
    period: RangeInclusive<i64>,
    last_n: usize,
) -> Result<Series, StoreError> {
    let mut gathered = Gathered {
        period: period.clone(),
        summary: Summary::EMPTY,
        most_points: last_n.min(MOST_POINTS),
        latest: BTreeMap::new(),
    };
    gathered.add(Source::Memory, &unflushed.missing_from(connection)?);
    if let Some(series) = series::find(connection, key)? {
        batches::each(connection, series.compacted_through.saturating_add(1)..=i64::MAX, &period, |batch| {
            for (_, run) in batch.runs(|id| id == series.id)? {
                gathered.add(Source::Batch(batch.id), &run.samples);
            }
            Ok(())
        })?;
        chunks::each(connection, series.id, &period, |id, summary| {
            if period.contains(&summary.first)
                && period.contains(&summary.last)
                && !gathered.wants(summary.last)
            {
                gathered.summary = gathered.summary.and(summary);
            } else {
                gathered.add(Source::Chunk(id), &chunks::load(connection, id)?.samples);
            }
            Ok(())
        })?;
    }
    Ok(gathered.finish())
}

impl Gathered {
    /// Whether a sample of this time could be among the latest.
    fn wants(&self, second: i64) -> bool {
        self.latest.len() < self.most_points
            || self.latest.first_key_value().is_some_and(|((earliest, ..), _)| second >= *earliest)
    }

    fn add(&mut self, source: Source, samples: &[Sample]) {
        let period = self.period.clone();
        let within = samples.iter().filter(|sample| period.contains(&sample.second));
        self.summary = self.summary.and(Summary::of(within.clone()));
        for (place, sample) in within.enumerate() {
            if self.wants(sample.second) {
                self.latest.insert((sample.second, source, place), sample.value);
                if self.latest.len() > self.most_points {
                    self.latest.pop_first();
                }
            }
        }
    }

    fn finish(self) -> Series {
        let point = |((second, _, _), value)| Some(Point { at: Timestamp::from_second(second).ok()?, value });
        let summary = Some(self.summary).filter(|summary| summary.count > 0);
        Series {
            points: self.latest.into_iter().filter_map(point).collect(),
            count: self.summary.count.unsigned_abs(),
            min: summary.map(|summary| summary.min),
            max: summary.map(|summary| summary.max),
            mean: summary.map(Summary::mean),
        }
    }
}

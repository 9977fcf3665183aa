//! Reading a period of one series. Only the chunks at its edges and those with wanted points are decoded.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use jiff::Timestamp;
use rusqlite::Connection;

use super::buffer::Unflushed;
use super::codec::Sample;
use super::rollups::{self, Hours};
use super::series::{self, SeriesKey};
use super::shelf::Shelf;
use super::summary::Summary;
use super::{batches, chunks};
use crate::StoreError;

/// A query gives no more points than this, and still sums up all.
pub const MOST_POINTS: usize = 100_000;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Point {
    pub at: Timestamp,
    pub value: f64,
    /// Its samples have made way for a rollup.
    pub is_hourly_mean: bool,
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
    Rollup,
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
        let mut hours = Hours::default();
        for shelf in Shelf::ALL {
            shelf.each(connection, series.id, &period, |id, summary| {
                let is_inside = period.contains(&summary.first) && period.contains(&summary.last);
                match shelf {
                    _ if is_inside && !gathered.wants(summary.last) => {
                        gathered.summary = gathered.summary.and(summary);
                    }
                    Shelf::Chunks => gathered.add(Source::Chunk(id), &chunks::load(connection, id)?.samples),
                    Shelf::Rollups => gathered.add_hours(rollups::load(connection, id)?, &mut hours),
                }
                Ok(())
            })?;
        }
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
        self.summary = self.summary.and(Summary::of(within));
        // The latest first, so that the others are turned away and need not be put in and taken out.
        for (place, sample) in samples.iter().enumerate().rev() {
            if period.contains(&sample.second) {
                self.offer((sample.second, source, place), sample.value);
            }
        }
    }

    /// `seen` joins the parts of an hour that is in two rows.
    fn add_hours(&mut self, hours: Hours, seen: &mut Hours) {
        for (start, hour) in hours.by_start {
            if self.period.contains(&start) {
                self.summary = self.summary.and(hour);
                self.offer((start, Source::Rollup, 0), seen.add(hour).mean());
            }
        }
    }

    fn offer(&mut self, position: (i64, Source, usize), value: f64) {
        if self.wants(position.0) {
            self.latest.insert(position, value);
            if self.latest.len() > self.most_points {
                self.latest.pop_first();
            }
        }
    }

    fn finish(self) -> Series {
        let point = |((second, source, _), value): ((i64, Source, usize), f64)| {
            Some(Point {
                at: Timestamp::from_second(second).ok()?,
                value,
                is_hourly_mean: source == Source::Rollup,
            })
        };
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

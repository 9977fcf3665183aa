//! Reading a period of one series. Only the chunks at its edges and those with wanted points are decoded.

use std::ops::RangeInclusive;

use jiff::Timestamp;
use rusqlite::Connection;

use super::buffer::Unflushed;
use super::codec::Sample;
use super::rollups::{self, Hours};
use super::series::{self, SeriesKey};
use super::summary::Summary;
use super::{batches, chunks, spans};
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
    /// With their second, source and place in the source.
    latest: Vec<((i64, Source, usize), f64)>,
    /// No earlier sample can be among the latest.
    floor: i64,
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
        latest: Vec::new(),
        floor: if last_n == 0 { i64::MAX } else { i64::MIN },
    };
    gathered.add(Source::Memory, &unflushed.missing_from(connection)?);
    if let Some(series) = series::find(connection, key)? {
        batches::each(connection, series.compacted_through.saturating_add(1)..=i64::MAX, &period, |batch| {
            for (_, run) in batch.runs(|id| id == series.id)? {
                gathered.add(Source::Batch(batch.id), &run.samples);
            }
            Ok(())
        })?;
        for span in spans::reaching_into(connection, series.id, &period)? {
            if !gathered.takes_whole(span) {
                spans::each_chunk(connection, series.id, span, &period, &mut |id, chunk| {
                    if !gathered.takes_whole(chunk) {
                        gathered.add(Source::Chunk(id), &chunks::load(connection, id)?.samples);
                    }
                    Ok(())
                })?;
            }
        }
        let mut hours = Hours::default();
        rollups::each(connection, series.id, &period, &mut |id, row| {
            if !gathered.takes_whole(row) {
                gathered.add_hours(rollups::load(connection, id)?, &mut hours);
            }
            Ok(())
        })?;
    }
    Ok(gathered.finish())
}

impl Gathered {
    /// Adds a summary, unless its samples are needed.
    fn takes_whole(&mut self, summary: Summary) -> bool {
        if self.latest.len() > self.most_points
            || self.latest.len() == self.most_points && self.floor == i64::MIN
        {
            self.keep_the_latest();
        }
        let is_enough = summary.is_inside(&self.period) && summary.last < self.floor;
        if is_enough {
            self.summary = self.summary.and(summary);
        }
        is_enough
    }

    fn keep_the_latest(&mut self) {
        self.latest.sort_by_key(|(position, _)| *position);
        // An hour that is in two rows came twice, and whole the second time.
        self.latest.dedup_by(|later, earlier| {
            let is_same = later.0 == earlier.0;
            if is_same {
                *earlier = *later;
            }
            is_same
        });
        if let Some(excess) = self.latest.len().checked_sub(self.most_points) {
            self.latest.drain(..excess);
            self.floor = self.latest.first().map_or(i64::MAX, |((second, ..), _)| *second);
        }
    }

    fn add(&mut self, source: Source, samples: &[Sample]) {
        for (place, sample) in samples.iter().enumerate() {
            if self.period.contains(&sample.second) {
                self.summary = self.summary.with(*sample);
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
        if position.0 >= self.floor {
            self.latest.push((position, value));
        }
    }

    fn finish(mut self) -> Series {
        self.keep_the_latest();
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

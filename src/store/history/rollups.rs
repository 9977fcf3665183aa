//! The `sample_rollups` table. A blob is four runs, each after its length, with one sample for each
//! hour: the minimum, the maximum, the mean and the count.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use rusqlite::{Connection, OptionalExtension};

use super::codec::{self, Run, Sample};
use super::series::SeriesId;
use super::shelf::{FULL_BYTES, Shelf};
use super::summary::Summary;
use crate::StoreError;

pub const HOUR: i64 = 3600;
/// About a full row.
const MOST_HOURS: usize = 120;
/// A mean is kept to this many more decimals than its samples.
const FINER: u8 = 2;

/// An hour can be split between two rows, or between a row and chunks.
#[derive(Default)]
pub struct Hours {
    decimals: u8,
    /// By the hour's first second, which is also both times of its summary.
    pub by_start: BTreeMap<i64, Summary>,
}

impl Hours {
    pub fn add_run(&mut self, run: &Run) {
        self.decimals = self.decimals.max(run.decimals);
        let start = |sample: &Sample| sample.second - sample.second.rem_euclid(HOUR);
        for samples in run.samples.chunk_by(|a, b| start(a) == start(b)) {
            let start = start(&samples[0]);
            self.add(Summary { first: start, last: start, ..Summary::of(samples) });
        }
    }

    /// Returns all that is now known of that hour.
    pub fn add(&mut self, hour: Summary) -> Summary {
        *self.by_start.entry(hour.first).and_modify(|known| *known = known.and(hour)).or_insert(hour)
    }
}

/// Carries on in the series' latest row while that is under half full.
pub fn append(connection: &Connection, series: SeriesId, mut hours: Hours) -> Result<(), StoreError> {
    Shelf::Rollups.metered(connection, || {
        let mut latest = connection.prepare_cached(
            "SELECT id, length(samples) FROM sample_rollups WHERE series = ? ORDER BY last_s DESC LIMIT 1",
        )?;
        let latest: Option<(i64, u32)> = latest.query_one([series], |row| row.try_into()).optional()?;
        if let Some((id, _)) = latest.filter(|(_, length)| (*length as usize) < FULL_BYTES / 2)
            && let Ok(earlier) = load(connection, id)
        {
            Shelf::Rollups.delete(connection, &[id])?;
            hours.decimals = hours.decimals.max(earlier.decimals);
            for hour in earlier.by_start.into_values() {
                hours.add(hour);
            }
        }
        let all: Vec<_> = hours.by_start.into_values().collect();
        for row in all.chunks(MOST_HOURS) {
            let summary = row.iter().copied().fold(Summary::EMPTY, Summary::and);
            Shelf::Rollups.insert(connection, series, summary, encode(row, hours.decimals))?;
        }
        Ok(())
    })
}

/// Visits the id and summary of each row that reaches into `period`, the latest first.
pub fn each(
    connection: &Connection,
    series: SeriesId,
    period: &RangeInclusive<i64>,
    visit: &mut dyn FnMut(i64, Summary) -> Result<(), StoreError>,
) -> Result<(), StoreError> {
    Shelf::Rollups.each_until(connection, series, period, i64::MAX, visit)
}

pub fn load(connection: &Connection, id: i64) -> Result<Hours, StoreError> {
    Shelf::Rollups.load(connection, id, decode)
}

fn encode(hours: &[Summary], decimals: u8) -> Vec<u8> {
    let mut blob = Vec::new();
    let mut column = |decimals, value: &dyn Fn(&Summary) -> f64| {
        let samples: Vec<_> =
            hours.iter().map(|hour| Sample { second: hour.first, value: value(hour) }).collect();
        codec::put_run(&mut blob, &samples, decimals, 0);
    };
    let finer = decimals.saturating_add(FINER);
    column(decimals, &|hour| hour.min);
    column(decimals, &|hour| hour.max);
    column(finer, &|hour| codec::round(hour.mean(), finer));
    column(0, &|hour| hour.count as f64);
    blob
}

fn decode(mut bytes: &[u8]) -> Option<Hours> {
    let mut column = || codec::decode(codec::take_run(&mut bytes)?, 0);
    let (min, max, mean, count) = (column()?, column()?, column()?, column()?);
    let mut hours = Hours { decimals: min.decimals, ..Hours::default() };
    for (place, &Sample { second, value: min }) in min.samples.iter().enumerate() {
        let value = |run: &Run| run.samples.get(place).map(|sample| sample.value);
        let at_mean = Summary::of([&Sample { second, value: value(&mean)? }]);
        let (max, count) = (value(&max)?, value(&count)?);
        hours.add(Summary {
            min,
            max,
            count: count as i64,
            scaled_sum: at_mean.scaled_sum * count,
            ..at_mean
        });
    }
    Some(hours)
}

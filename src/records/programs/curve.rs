//! A target that changes from day to day.

use std::fmt;
use std::ops::RangeInclusive;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::map::rounded;

const MOST_POINTS: usize = 50;
const LAST_DAY: u16 = 731;

/// Straight between its points, and level before the first and after the last.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(transparent)]
pub struct Curve(Vec<Point>);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Point {
    /// The plot's first day is 1.
    day: u16,
    value: f64,
}

impl Curve {
    pub(super) fn check(&self, check_value: impl Fn(f64) -> Result<(), String>) -> Result<(), String> {
        let is_fit = (1..=MOST_POINTS).contains(&self.0.len())
            && self.0.is_sorted_by(|a, b| a.day < b.day)
            && self.0.iter().all(|point| (1..=LAST_DAY).contains(&point.day));
        if !is_fit {
            return Err(format!("give 1 to {MOST_POINTS} points, on rising days from 1 to {LAST_DAY}"));
        }
        self.0.iter().try_for_each(|point| check_value(point.value))
    }

    /// Outside these it does not change.
    pub fn days(&self) -> RangeInclusive<i32> {
        let day = |point: Option<&Point>| point.map_or(1, |point| point.day.into());
        day(self.0.first())..=day(self.0.last())
    }

    pub fn on(&self, day: i32) -> Option<f64> {
        let (past, coming) = self.0.split_at(self.0.partition_point(|point| i32::from(point.day) <= day));
        let (Some(from), Some(to)) = (past.last(), coming.first()) else {
            return past.last().or(coming.first()).map(|point| point.value);
        };
        let share = (f64::from(day) - f64::from(from.day)) / f64::from(to.day - from.day);
        Some(rounded(from.value + share * (to.value - from.value), 2))
    }
}

impl fmt::Display for Curve {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let points = self.0.iter().map(|Point { day, value }| format!("{value} on day {day}"));
        f.write_str(&points.collect::<Vec<_>>().join(", "))
    }
}

use std::ops::RangeInclusive;

use super::codec::Sample;

/// Sums are kept divided by this power of two, which is exact, so that no values can overflow them.
const SUM_SCALE: f64 = (1u64 << 40) as f64;

/// What can be said of samples without having them.
#[derive(Clone, Copy, Debug)]
pub struct Summary {
    pub first: i64,
    pub last: i64,
    pub count: i64,
    pub min: f64,
    pub max: f64,
    pub scaled_sum: f64,
}

impl Summary {
    pub const EMPTY: Self =
        Self { first: i64::MAX, last: i64::MIN, count: 0, min: f64::MAX, max: f64::MIN, scaled_sum: 0.0 };

    pub fn of<'a>(samples: impl IntoIterator<Item = &'a Sample>) -> Self {
        samples.into_iter().fold(Self::EMPTY, |sum, sample| sum.with(*sample))
    }

    /// From a row's first columns.
    pub fn from_row(row: &rusqlite::Row) -> rusqlite::Result<Self> {
        let (first, last, count, min, max, scaled_sum) = row.try_into()?;
        Ok(Self { first, last, count, min, max, scaled_sum })
    }

    #[inline]
    pub fn with(self, Sample { second, value }: Sample) -> Self {
        // A value is never NaN, and `f64::min` pays for that case with every sample.
        Self {
            first: self.first.min(second),
            last: self.last.max(second),
            count: self.count + 1,
            min: if value < self.min { value } else { self.min },
            max: if value > self.max { value } else { self.max },
            scaled_sum: self.scaled_sum + value / SUM_SCALE,
        }
    }

    pub fn is_inside(self, period: &RangeInclusive<i64>) -> bool {
        period.contains(&self.first) && period.contains(&self.last)
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            first: self.first.min(other.first),
            last: self.last.max(other.last),
            count: self.count.saturating_add(other.count),
            min: self.min.min(other.min),
            max: self.max.max(other.max),
            scaled_sum: self.scaled_sum + other.scaled_sum,
        }
    }

    /// Held between the extremes, which rounding could otherwise leave.
    pub fn mean(self) -> f64 {
        (self.scaled_sum / self.count as f64 * SUM_SCALE).max(self.min).min(self.max)
    }
}

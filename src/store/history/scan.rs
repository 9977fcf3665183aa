//! Reading one period of many series. The waiting batches are read once for all, and a chunk whose
//! summary is enough for the reader is not decoded.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::time::Duration;

use headgate_agronomy::accumulation::{Sample, is_reset};
use headgate_site::MeasurementRef;
use jiff::Timestamp;
use rusqlite::Connection;

use super::buffer::Unflushed;
use super::series::{self, SeriesKey};
use super::shelf::Shelf;
use super::summary::Summary;
use super::{History, batches, codec, rollups, spans};
use crate::StoreError;

/// Between the samples that stand for a summary. No reader takes so short a time for a gap.
const SPACING: usize = 600;

/// What a reader needs of a series.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Detail {
    /// Count, extremes and mean.
    Stats,
    /// Its rise: chunks in which it cannot have been reset are not decoded.
    Counter,
    /// Its integral over the whole period: chunks with all their samples, this far apart, are not decoded.
    Integral(Duration),
    /// Every sample that is still kept.
    Samples,
}

/// One series in one period.
#[derive(Default)]
pub struct Trace {
    /// In the order of time.
    pub samples: Vec<Sample>,
    /// What is not among the samples: undecoded spans and chunks, and hours of which only a rollup is left.
    summaries: Vec<Summary>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub count: u64,
    pub min: f64,
    pub max: f64,
    pub mean: f64,
}

impl Detail {
    fn is_met_by(self, chunk: Summary) -> bool {
        match self {
            Self::Stats => true,
            Self::Counter => !is_reset(chunk.max, chunk.min),
            Self::Integral(every) => {
                let (span, full) = (chunk.last - chunk.first, (chunk.count - 1) * every.as_secs() as i64);
                (span - full).abs() <= span / 200
            }
            Self::Samples => false,
        }
    }
}

impl Trace {
    pub fn spread(&self) -> Option<Spread> {
        let own = self.samples.iter().map(|&Sample { second, value }| codec::Sample { second, value });
        let all = self.summaries.iter().copied().fold(own.fold(Summary::EMPTY, Summary::with), Summary::and);
        (all.count > 0).then(|| Spread {
            count: all.count.unsigned_abs(),
            min: all.min,
            max: all.max,
            mean: all.mean(),
        })
    }

    /// With each summary as a level at its mean. A rolled-up hour lasts as long as its samples, `every` apart, do.
    pub fn levels(&mut self, every: Duration) -> &[Sample] {
        self.summaries.sort_by_key(Self::start_of);
        for summary in self.summaries.drain(..) {
            let of_hour = ((summary.count - 1) * every.as_secs() as i64).min(3599);
            let last = if summary.first == summary.last { summary.first + of_hour } else { summary.last };
            let seconds = (summary.first..last).step_by(SPACING).chain([last]);
            let value = summary.mean();
            self.samples.extend(seconds.map(|second| Sample { second, value }));
        }
        self.in_order()
    }

    /// With each summary as a counter's two extremes.
    pub fn counts(&mut self) -> &[Sample] {
        self.summaries.sort_by_key(Self::start_of);
        let mut level = f64::MIN;
        for Summary { first, last, min, max, .. } in self.summaries.drain(..) {
            let (early, late) = if is_reset(level, min) && max >= level { (max, min) } else { (min, max) };
            self.samples
                .extend([Sample { second: first, value: early }, Sample { second: last, value: late }]);
            level = late;
        }
        self.in_order()
    }

    fn start_of(summary: &Summary) -> i64 {
        summary.first
    }

    fn in_order(&mut self) -> &[Sample] {
        // They nearly always are, and a sort would first take as much memory again.
        if !self.samples.is_sorted_by_key(|sample| sample.second) {
            self.samples.sort_by_key(|sample| sample.second);
        }
        &self.samples
    }

    fn add(&mut self, samples: &[codec::Sample], period: &RangeInclusive<i64>) {
        self.samples.reserve(samples.len());
        let within = samples.iter().filter(|sample| period.contains(&sample.second));
        self.samples.extend(within.map(|sample| Sample { second: sample.second, value: sample.value }));
    }
}

impl History {
    /// Gives `reduce` each series with its index, one at a time, from `from` to `to` included. Each is named once.
    pub async fn scan<T: Send + 'static>(
        &self,
        wanted: Vec<(MeasurementRef, Detail)>,
        from: Timestamp,
        to: Timestamp,
        reduce: impl FnMut(usize, &mut Trace) -> T + Send + 'static,
    ) -> Result<Vec<T>, StoreError> {
        self.scan_periods(wanted, vec![from.as_second()..=to.as_second()], reduce).await
    }

    /// Like [`Self::scan`], for one period after another. The index counts on through them.
    pub async fn scan_periods<T: Send + 'static>(
        &self,
        wanted: Vec<(MeasurementRef, Detail)>,
        periods: Vec<RangeInclusive<i64>>,
        mut reduce: impl FnMut(usize, &mut Trace) -> T + Send + 'static,
    ) -> Result<Vec<T>, StoreError> {
        let scan = Scan::new(self, wanted, periods);
        let read = move |connection: &Connection| {
            let mut all = Vec::new();
            scan.run(connection, &mut |trace| all.push(reduce(all.len(), trace)))?;
            Ok(all)
        };
        self.0.read(read).await
    }
}

struct Scan {
    keys: Vec<SeriesKey>,
    details: Vec<Detail>,
    unflushed: Vec<Unflushed>,
    periods: Vec<RangeInclusive<i64>>,
}

impl Scan {
    fn new(
        history: &History,
        wanted: Vec<(MeasurementRef, Detail)>,
        periods: Vec<RangeInclusive<i64>>,
    ) -> Self {
        let (keys, details): (Vec<_>, _) = wanted
            .into_iter()
            .map(|(of, detail)| (SeriesKey::new(of.input, &of.measurement), detail))
            .unzip();
        // Memory first, as in `query`.
        Self { unflushed: history.0.0.samples.unflushed(&keys), keys, details, periods }
    }

    fn run(&self, connection: &Connection, visit: &mut dyn FnMut(&mut Trace)) -> Result<(), StoreError> {
        // One for all, since fresh memory costs more than the decoding that fills it.
        let mut trace = Trace::default();
        for period in &self.periods {
            let recent = recent(connection, &self.keys, &self.unflushed, period)?;
            for ((series, latest), detail) in recent.into_iter().zip(&self.details) {
                trace.samples.clear();
                trace.summaries.clear();
                if let Some(series) = series {
                    add_shelved(&mut trace, connection, series, *detail, period)?;
                }
                trace.samples.extend(latest.samples);
                trace.in_order();
                visit(&mut trace);
            }
        }
        Ok(())
    }
}

/// For each series, its id and what is not yet in chunks.
pub(super) fn recent(
    connection: &Connection,
    keys: &[SeriesKey],
    unflushed: &[Unflushed],
    period: &RangeInclusive<i64>,
) -> Result<Vec<(Option<i64>, Trace)>, StoreError> {
    let (mut traces, mut places) = (Vec::new(), BTreeMap::new());
    for (index, key) in keys.iter().enumerate() {
        let stored = series::find(connection, key)?;
        places.extend(stored.as_ref().map(|series| (series.id, (index, series.compacted_through))));
        traces.push((stored.map(|series| series.id), Trace::default()));
    }
    let compacted = places.values().map(|(_, through)| *through).min().unwrap_or(i64::MAX);
    batches::each(connection, compacted.saturating_add(1)..=i64::MAX, period, |batch| {
        for (id, run) in batch.runs(|id| places.get(&id).is_some_and(|(_, through)| batch.id > *through))? {
            traces[places[&id].0].1.add(&run.samples, period);
        }
        Ok(())
    })?;
    for ((_, trace), unflushed) in traces.iter_mut().zip(unflushed) {
        trace.add(&unflushed.missing_from(connection)?, period);
    }
    Ok(traces)
}

fn add_shelved(
    trace: &mut Trace,
    connection: &Connection,
    series: i64,
    detail: Detail,
    period: &RangeInclusive<i64>,
) -> Result<(), StoreError> {
    let (mut to_decode, mut hours) = (Vec::new(), rollups::Hours::default());
    let is_enough = |summary: Summary| detail == Detail::Stats && summary.is_inside(period);
    for span in spans::reaching_into(connection, series, period)? {
        if is_enough(span) {
            trace.summaries.push(span);
            continue;
        }
        spans::each_chunk(connection, series, span, period, &mut |id, chunk| {
            if chunk.is_inside(period) && detail.is_met_by(chunk) {
                trace.summaries.push(chunk);
            } else {
                to_decode.push(id);
            }
            Ok(())
        })?;
    }
    let within = *period.start()..period.end().saturating_add(1);
    let mut chunks = Shelf::Chunks.loader(connection)?;
    for id in to_decode.into_iter().rev() {
        chunks.load(id, |bytes| {
            codec::each(bytes, 0, |codec::Sample { second, value }| {
                if within.contains(&second) {
                    trace.samples.push(Sample { second, value });
                }
            })
        })?;
    }
    rollups::each(connection, series, period, &mut |id, row| {
        if is_enough(row) {
            trace.summaries.push(row);
            return Ok(());
        }
        for hour in
            rollups::load(connection, id)?.by_start.into_values().filter(|hour| period.contains(&hour.first))
        {
            hours.add(hour);
        }
        Ok(())
    })?;
    trace.summaries.extend(hours.by_start.into_values());
    Ok(())
}

#[cfg(test)]
mod tests {
    use headgate_agronomy::accumulation::{Curve, counted};

    use super::*;

    fn rolled_up(samples: impl Iterator<Item = (i64, f64)>) -> Trace {
        let (samples, mut hours) =
            (samples.map(|(second, value)| codec::Sample { second, value }), rollups::Hours::default());
        hours.add_run(&codec::Run { decimals: 1, samples: samples.collect() });
        Trace { samples: Vec::new(), summaries: hours.by_start.into_values().collect() }
    }

    #[test]
    fn a_rolled_up_hour_covers_only_as_long_as_it_had_samples() {
        let mut trace = rolled_up((0..=5400).step_by(60).map(|second| (second, 2.0)));
        let levels = trace.levels(Duration::from_mins(1));
        let sum =
            Curve { samples: levels, longest_gap: Duration::from_mins(15) }.integral(0..7200, |value| value);
        assert_eq!((sum.amount, sum.coverage), (Some(10_800.0), 0.75));
    }

    #[test]
    fn a_reset_inside_a_rolled_up_hour_is_not_counted_as_a_rise() {
        let values = [(0, 100.0), (3000, 101.0), (4000, 102.0), (5000, 0.0), (8000, 3.0)];
        let (risen, resets) = counted(rolled_up(values.into_iter()).counts(), 0..8000);
        assert_eq!((risen.amount, resets), (Some(5.0), 1));
    }
}

mod buckets;
mod size;

use std::time::{Duration, Instant};

use fastrand::Rng;
use headgate_hal::Profile;

use super::buffer::{BATCH_SAMPLES, MOST_WAITING};
use super::*;
use crate::testing::{count, eventually, execute, fresh, stall};
use crate::writer::Chore;

const START: i64 = 1_800_000_000;

fn measurement(name: &str, decimals: u8) -> Measurement {
    let mut measurement = Profile::named("xy-md02").unwrap().measurements[0].clone();
    (measurement.name, measurement.decimals) = (name.into(), decimals);
    measurement
}

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

/// One series, and a ramp of values for it.
struct Probe {
    history: History,
    input: InputId,
}

impl Probe {
    fn new(store: &Store) -> Self {
        Self { history: History::new(store), input: InputId::random() }
    }

    fn record(&self, numbers: std::ops::Range<usize>) {
        let level = measurement("level", 0);
        numbers.for_each(|n| self.history.record(self.input, &level, at(START + 10 * n as i64), n as f64));
    }

    async fn all(&self, last_n: usize) -> Result<Series, StoreError> {
        self.history.query(self.input, "level", Timestamp::MIN, Timestamp::MAX, last_n).await
    }
}

/// Takes up to `steps` steps of a round through the newest batch.
fn compact(store: &Store, steps: usize) {
    let compaction = store.0.samples.compaction.clone();
    let work = move |transaction: &rusqlite::Transaction| {
        let newest = batches::newest(transaction)?;
        (0..steps).try_for_each(|_| compaction.advance(transaction, newest).map(drop))
    };
    store.write(work).wait().unwrap();
}

fn random_value(random: &mut Rng, decimals: u8) -> f64 {
    match random.u8(..40) {
        0 => [f64::MAX, f64::MIN, 1e17, -9.1e15][random.usize(..4)],
        1 => random.i64(..) as f64 * 1e200,
        2 => f64::from(random.i32(..)),
        _ => f64::from(random.i32(-300..300)) / [1.0, 10.0, 100.0, 1000.0][usize::from(decimals)],
    }
}

fn assert_matches(series: &Series, mut expected: Vec<Point>, last_n: usize, seed: u64) {
    expected.sort_by_key(|point| point.at);
    let values = || expected.iter().map(|point| point.value);
    assert_eq!(series.count, expected.len() as u64, "seed {seed}");
    assert_eq!(series.points, expected[expected.len().saturating_sub(last_n)..], "seed {seed}");
    assert_eq!(
        (series.min, series.max),
        (values().reduce(f64::min), values().reduce(f64::max)),
        "seed {seed}"
    );
    assert_eq!(series.mean.is_some(), !expected.is_empty());
    let mean: f64 = values().map(|value| value / expected.len() as f64).sum();
    let tolerance = values().map(f64::abs).fold(0.0, f64::max) * 1e-9;
    assert!((series.mean.unwrap_or(0.0) - mean).abs() <= tolerance, "seed {seed}: {:?}, {mean}", series.mean);
}

#[tokio::test]
async fn what_is_recorded_is_read_across_flushes_compaction_restarts_and_clock_steps() {
    for seed in 0..8 {
        let mut random = Rng::with_seed(seed);
        let (_directory, folder, mut store) = fresh();
        let inputs = [InputId::random(), InputId::random()];
        let keys = [(inputs[0], "a"), (inputs[0], "b"), (inputs[1], "a")];
        let mut recorded: [Vec<Point>; 3] = Default::default();
        let mut now = START;
        for _ in 0..120 {
            let which = random.usize(..keys.len());
            let (input, name) = keys[which];
            match random.u8(..12) {
                0..=4 => {
                    let measurement = measurement(name, random.u8(..4));
                    for _ in 0..random.usize(..300) {
                        now += [10, 10, 10, 11, 0][random.usize(..5)];
                        // Odd seeds keep to ordinary values, where a wrong mean cannot hide.
                        let value = random_value(&mut random, measurement.decimals);
                        let value = if seed % 2 == 1 && value.abs() > 300.0 { 0.0 } else { value };
                        History::new(&store).record(input, &measurement, at(now), value);
                        recorded[which].push(Point { at: at(now), value, is_hourly_mean: false });
                    }
                }
                5 => now = [now - 900, now - 900, now + 600_000, -5, START][random.usize(..5)],
                6 | 7 => store.flush().await.unwrap(),
                // Left to race with the query below.
                8 => drop(store.flush()),
                9 | 10 => compact(&store, random.usize(1..6)),
                _ => {
                    drop(store);
                    store = Store::open(&folder).unwrap();
                }
            }
            let mut edge =
                |open| random.choice(&recorded[which]).filter(|_| random.bool()).map_or(open, |p| p.at);
            let (from, to) = (edge(Timestamp::MIN), edge(Timestamp::MAX));
            let last_n = [0, 1, 7, 700, usize::MAX][random.usize(..5)];
            let series = History::new(&store).query(input, name, from, to, last_n).await.unwrap();
            let expected = recorded[which].iter().filter(|point| (from..=to).contains(&point.at));
            assert_matches(&series, expected.copied().collect(), last_n, seed);
        }
        assert!(count(&store, "sample_chunks") > 10);
        assert_spans_sum_up_the_chunks(&store);
    }
}

fn assert_spans_sum_up_the_chunks(store: &Store) {
    let compare = |db: &rusqlite::Transaction| {
        let all = || {
            let sql = "SELECT group_concat(concat_ws(' ', series, number, first_s, last_s, count, min, max)
                       ORDER BY series, number) FROM chunk_spans";
            db.query_one(sql, [], |row| row.get::<_, String>(0))
        };
        let kept = all()?;
        db.execute("DELETE FROM chunk_spans", [])?;
        spans::sum_up_all(db)?;
        Ok((kept, all()?))
    };
    let (kept, anew) = store.write(compare).wait().unwrap();
    assert_eq!(kept, anew);
}

#[tokio::test]
async fn the_figures_of_a_long_period_come_from_spans_and_not_from_each_chunk() {
    let (_directory, _, store) = fresh();
    let probe = Probe::new(&store);
    let samples = (0..20_000).map(|n| (at(START + 300 * n), n as f64));
    probe.history.import(probe.input, &measurement("level", 0), samples).await.unwrap();
    let inner = "(SELECT min(number) + 2 FROM chunk_spans)";
    let hide = format!("DELETE FROM sample_chunks WHERE last_s >> 20 = {inner}");
    assert!(store.write(move |db| Ok(db.execute(&hide, [])?)).await.unwrap() > 1);

    let (from, to) = (at(START + 300), at(START + 300 * 19_997));
    let series = probe.history.query(probe.input, "level", from, to, 5).await.unwrap();
    assert_eq!((series.count, series.max, series.mean), (19_997, Some(19_997.0), Some(9999.0)));
    let wanted = headgate_site::MeasurementRef { input: probe.input, measurement: "level".into() };
    let spread = probe.history.scan(vec![(wanted, Detail::Stats)], from, to, |_, trace| trace.spread());
    assert_eq!(
        spread.await.unwrap(),
        [Some(Spread { count: 19_997, min: 1.0, max: 19_997.0, mean: 9999.0 })]
    );
}

#[test]
fn a_sample_that_is_flushed_and_compacted_during_a_query_counts_once() {
    let (_directory, _, store) = fresh();
    let probe = Probe::new(&store);
    let key = SeriesKey::new(probe.input, "level");
    probe.record(0..5);
    let unflushed = store.0.samples.unflushed(std::slice::from_ref(&key)).remove(0);
    store.flush().wait().unwrap();
    compact(&store, 2);
    let series = store.read_blocking(|connection| query::run(connection, &key, &unflushed, 0..=i64::MAX, 9));
    assert_eq!(series.unwrap().count, 5);
}

#[tokio::test]
async fn values_are_rounded_and_non_numbers_are_left_out() {
    let (_directory, _, store) = fresh();
    let probe = Probe::new(&store);
    for (value, decimals) in [(21.349, 1), (f64::NAN, 1), (f64::INFINITY, 1), (1e-300, 2), (0.125, 255)] {
        probe.history.record(probe.input, &measurement("level", decimals), at(START), value);
    }
    store.flush().await.unwrap();
    let values: Vec<_> = probe.all(9).await.unwrap().points.iter().map(|point| point.value).collect();
    assert_eq!(values, [21.3, 0.0, 0.125]);
}

#[tokio::test]
async fn imported_and_recorded_samples_form_one_series() {
    let (_directory, _, store) = fresh();
    let probe = Probe::new(&store);
    probe.record(0..1);
    let earlier = (1..=4000).rev().map(|n| (at(START - 300 * n), -n as f64));
    probe.history.import(probe.input, &measurement("level", 0), earlier).await.unwrap();
    let series = probe.all(2).await.unwrap();
    assert_eq!(
        series.points,
        [
            Point { at: at(START - 300), value: -1.0, is_hourly_mean: false },
            Point { at: at(START), value: 0.0, is_hourly_mean: false }
        ]
    );
    assert_eq!((series.count, series.min, series.mean), (4001, Some(-4000.0), Some(-2000.0)));
}

#[test]
fn a_flush_is_due_within_a_minute_or_when_the_batch_is_full_and_never_when_idle() {
    let (_directory, _, store) = fresh();
    let probe = Probe::new(&store);
    assert_eq!(store.0.samples.due(), None);
    probe.record(0..1);
    let due = store.0.samples.due().unwrap();
    assert!(due <= Instant::now() + Duration::from_secs(60));
    probe.record(1..BATCH_SAMPLES - 1);
    assert_eq!((store.0.samples.due(), count(&store, "sample_batches")), (Some(due), 0));
    probe.record(0..1);
    eventually(|| count(&store, "sample_batches") == 1 && store.0.samples.due().is_none());
}

#[tokio::test]
async fn compaction_starts_by_itself_and_a_slow_series_shares_a_chunk() {
    let (_directory, _, store) = fresh();
    let probe = Probe::new(&store);
    probe.record(0..1);
    store.flush().await.unwrap();
    compact(&store, 2);
    let fill = |transaction: &rusqlite::Transaction| {
        (2..compaction::ENOUGH_BATCHES).try_for_each(|id| batches::insert(transaction, -id, &[]))
    };
    store.write(fill).await.unwrap();
    probe.record(1..2);
    store.flush().await.unwrap();
    eventually(|| count(&store, "sample_batches") == 1);
    assert_eq!((count(&store, "sample_chunks"), probe.all(0).await.unwrap().count), (1, 2));
}

#[tokio::test]
async fn with_the_disk_gone_only_the_newest_samples_are_kept() {
    let (_directory, _, store) = fresh();
    let probe = Probe::new(&store);
    let stalled = stall(&store);
    probe.record(0..MOST_WAITING + 1);
    let before = probe.all(1).await.unwrap();
    assert_eq!((before.min, before.max), (Some(BATCH_SAMPLES as f64), Some(MOST_WAITING as f64)));
    drop(stalled);
    store.flush().await.unwrap();
    let after = probe.all(1).await.unwrap();
    assert_eq!((after.count, after.points), (before.count, before.points));
}

#[tokio::test]
async fn samples_outlast_a_failed_flush() {
    let (_directory, _, store) = fresh();
    let probe = Probe::new(&store);
    execute(
        &store,
        "CREATE TRIGGER fault AFTER INSERT ON sample_batches BEGIN SELECT RAISE(ROLLBACK, 'fault'); END",
    );
    probe.record(0..3);
    store.flush().await.unwrap_err();
    execute(&store, "DROP TRIGGER fault");
    store.flush().await.unwrap();
    assert_eq!((count(&store, "sample_batches"), probe.all(0).await.unwrap().count), (1, 3));
}

#[tokio::test]
async fn damage_fails_the_queries_that_need_it_and_history_goes_on() {
    for table in ["sample_batches", "sample_chunks"] {
        let (_directory, _, store) = fresh();
        let probe = Probe::new(&store);
        probe.record(0..20);
        store.flush().await.unwrap();
        if table == "sample_chunks" {
            compact(&store, 2);
        }
        let flip_a_bit = move |transaction: &rusqlite::Transaction| {
            let mut blob: Vec<u8> =
                transaction.query_one(&format!("SELECT samples FROM {table}"), [], |row| row.get(0))?;
            blob[20] ^= 8;
            Ok(transaction.execute(&format!("UPDATE {table} SET samples = ?"), [blob])?)
        };
        store.write(flip_a_bit).await.unwrap();
        assert!(matches!(probe.all(20).await, Err(StoreError::Damaged(_))));

        probe.record(20..25);
        store.flush().await.unwrap();
        compact(&store, 2);
        let later =
            probe.history.query(probe.input, "level", at(START + 200), Timestamp::MAX, 9).await.unwrap();
        assert_eq!((later.count, later.mean), (5, Some(22.0)));
    }
}

#[tokio::test]
async fn salvaged_chunks_can_be_read() {
    let (scratch, folder, store) = fresh();
    let probe = Probe::new(&store);
    probe.record(0..5000);
    store.flush().await.unwrap();
    compact(&store, 10);
    assert!(count(&store, "sample_chunks") > 0);
    let salvaged = crate::Folder::create(scratch.path().join("salvaged")).unwrap();
    crate::backup::salvage(&folder, &salvaged.database()).unwrap();
    let probe = Probe { history: History::new(&Store::open(&salvaged).unwrap()), ..probe };
    assert_eq!(probe.all(1).await.unwrap().count, 5000);
}

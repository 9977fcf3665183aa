//! Rollups, and the limit on history's size.

use headgate_site::{Megabytes, Site, file};

use super::super::shelf::{self, Shelf};
use super::*;
use crate::{Space, site};

const DAY: i64 = 86_400;
/// Leaves one megabyte for chunks and rollups.
const LIMIT: Megabytes = Megabytes(3);

fn small_site(store: &Store) -> InputId {
    let text = "name = 'Test'\ntimezone = 'UTC'\nboard.air.profile = 'sim-air'\ninput = [{ name = 'Air', board = 'air' }]";
    let small = Site { history_limit: LIMIT, ..file::import(text, &Site::default()).unwrap().site };
    let input = small.inputs[0].id;
    store.write(move |db| site::save(db, &small)).wait().unwrap();
    input
}

fn settle(store: &Store) {
    store.flush().wait().unwrap();
    let compaction = &store.0.samples.compaction;
    eventually(|| compaction.due().is_none() && compaction.retention.due().is_none());
}

/// Values that take four bytes each.
fn noise(random: &mut Rng) -> f64 {
    f64::from(random.u32(..100_000_000))
}

fn import(store: &Store, input: InputId, every: usize, days: i64) {
    let mut random = Rng::with_seed(1);
    let samples = (START..START + days * DAY).step_by(every).map(|second| (at(second), noise(&mut random)));
    History::new(store).import(input, &measurement("level", 0), samples).wait().unwrap();
    store.0.samples.compaction.retention.begin();
    settle(store);
}

#[tokio::test]
async fn a_year_stays_under_the_limit_and_keeps_its_figures() {
    let (_directory, folder, store) = fresh();
    let probe = Probe { history: History::new(&store), input: small_site(&store) };
    let (mut random, level, mut values) = (Rng::with_seed(0), measurement("level", 0), Vec::new());
    for week in 0..53 {
        for second in (week * 7 * DAY..(week + 1) * 7 * DAY).step_by(36) {
            values.push(noise(&mut random));
            probe.history.record(probe.input, &level, at(START + second), values[values.len() - 1]);
        }
        settle(&store);
    }
    assert!(values.len() as i64 * 4 > LIMIT.bytes());

    let year = probe.all(100).await.unwrap();
    let each = || values.iter().copied();
    assert_eq!(year.count, values.len() as u64);
    assert_eq!((year.min, year.max), (each().reduce(f64::min), each().reduce(f64::max)));
    assert!((year.mean.unwrap() - each().sum::<f64>() / values.len() as f64).abs() < 0.01);
    assert!(year.points.iter().map(|point| &point.value).eq(&values[values.len() - 100..]));
    let first_day =
        probe.history.query(probe.input, "level", at(START), at(START + DAY - 1), 999).await.unwrap();
    assert_eq!((first_day.count, first_day.points.len()), (2400, 24));
    assert!((first_day.points[0].value - values[..100].iter().sum::<f64>() / 100.0).abs() < 0.01);

    for (shelf, table) in Shelf::ALL.into_iter().zip(["sample_chunks", "sample_rollups"]) {
        let sizes = store.read_blocking(|db| Ok((shelf.bytes(db)?, shelf::measure(db, table)?))).unwrap();
        assert!(sizes.0.abs_diff(sizes.1) <= 4 * 4096, "{table}: {sizes:?}");
    }
    assert_spans_sum_up_the_chunks(&store);
    drop((probe, store));
    assert!((folder.database().metadata().unwrap().len() as i64) < LIMIT.bytes());
}

#[tokio::test]
async fn when_rollups_fill_their_half_the_oldest_go() {
    let (_directory, _, store) = fresh();
    let probe = Probe { history: History::new(&store), input: small_site(&store) };
    import(&store, probe.input, 1200, 4000);
    let kept = probe.all(1).await.unwrap();
    assert!((100_000..288_000).contains(&kept.count), "{}", kept.count);
    assert_eq!(kept.points[0].at, at(START + 4000 * DAY - 1200));
    let first_day = probe.history.query(probe.input, "level", at(START), at(START + DAY), 1).await.unwrap();
    assert_eq!(first_day.count, 0);
}

#[tokio::test]
async fn the_history_of_a_removed_input_makes_way_first() {
    let (_directory, _, store) = fresh();
    let (kept, removed) =
        (Probe { history: History::new(&store), input: small_site(&store) }, Probe::new(&store));
    import(&store, kept.input, 60, 90);
    import(&store, removed.input, 60, 90);
    assert_eq!((kept.all(0).await.unwrap().count, count(&store, "sample_rollups")), (90 * 1440, 0));
    assert!(removed.all(0).await.unwrap().count < 90 * 1440);
}

#[test]
fn on_a_disk_that_is_nearly_full_history_stops_growing() {
    let room = |free| retention::room(1_000_000_000, 100_000_000, Space { free, total: 16_000_000_000 });
    assert_eq!([8_000_000_000, 600_000_000, 400_000_000].map(room), [998_000_000, 198_000_000, 98_000_000]);
}

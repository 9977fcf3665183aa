use std::collections::HashSet;
use std::sync::{Mutex, MutexGuard};

use tokio::sync::mpsc::{UnboundedReceiver, unbounded_channel};

use super::*;
use crate::driver::Handle;
use crate::{CommandId, Delivery, PointId, Report, Reported};

const ON: Switch = Switch::On { limit: std::time::Duration::from_secs(60) };

/// Like a Raspberry Pi's chip, it leaves a released line as it was.
#[derive(Clone, Default)]
struct Chip(Arc<Mutex<Lines>>);

#[derive(Default)]
struct Lines {
    taken: HashSet<u16>,
    /// Each line and the electrical level that it was driven to, in order.
    levels: Vec<(u16, bool)>,
}

impl Chip {
    fn lines(&self) -> MutexGuard<'_, Lines> {
        self.0.lock().unwrap()
    }

    fn levels(&self, line: u16) -> Vec<bool> {
        let mut levels: Vec<_> = self.lines().levels.iter().filter(|l| l.0 == line).map(|l| l.1).collect();
        levels.dedup();
        levels
    }
}

struct Taken {
    chip: Chip,
    line: u16,
    is_inverted: bool,
}

impl Chips for Chip {
    type Line = Taken;

    fn request(&self, _: Option<&str>, line: u16, polarity: Polarity) -> Result<Taken, Fault> {
        if !self.lines().taken.insert(line) {
            return Err(Fault::unreachable("busy"));
        }
        let taken = Taken { chip: self.clone(), line, is_inverted: polarity == Polarity::ActiveLow };
        taken.set(false).map(|()| taken)
    }
}

impl Line for Taken {
    fn set(&self, on: bool) -> Result<(), Fault> {
        self.chip.lines().levels.push((self.line, on != self.is_inverted));
        Ok(())
    }

    fn is_on(&self) -> Result<bool, Fault> {
        Ok(self.chip.levels(self.line).last() != Some(&self.is_inverted))
    }
}

impl Drop for Taken {
    fn drop(&mut self) {
        self.chip.lines().taken.remove(&self.line);
    }
}

struct Bench {
    chip: Chip,
    driver: Handle,
    reports: UnboundedReceiver<Report>,
}

impl Bench {
    fn new() -> Self {
        let (chip, (sender, reports)) = (Chip::default(), unbounded_channel());
        Self { driver: Handle::spawn(Gpio::new(chip.clone(), sender), Vec::new()), chip, reports }
    }

    /// Each relay's id, line and polarity.
    fn wire(&mut self, relays: &[(u128, u16, Option<Polarity>)]) {
        let relay = |&(id, channel, polarity)| {
            let address = Address::Gpio { chip: None };
            Relay {
                id: PointId(id),
                profile: crate::Profile::named("gpio").unwrap().clone(),
                address,
                channel,
                polarity,
            }
        };
        self.driver.configure(Wiring { relays: relays.iter().map(relay).collect(), ..Wiring::default() });
    }

    fn switch(&self, relay: u128, switch: Switch) {
        self.driver.switch(Command { id: CommandId(1), relay: PointId(relay), switch });
    }

    async fn expect(&mut self, relay: u128, state: Reported, after: u64) {
        let report = Report::Relay { relay: PointId(relay), state, after: CommandId(after) };
        assert_eq!(self.reports.recv().await, Some(report));
    }

    async fn expect_not_sent(&mut self) {
        let report = self.reports.recv().await;
        assert!(matches!(report, Some(Report::Failed { delivery: Delivery::NotSent, .. })), "{report:?}");
    }
}

#[tokio::test]
async fn a_line_is_on_only_when_told_and_is_left_off() {
    let mut bench = Bench::new();
    let valve = (1, 26, Some(Polarity::ActiveLow));
    bench.wire(&[valve]);
    bench.expect(1, Reported::Off, 0).await;
    bench.switch(1, ON);
    bench.expect(1, Reported::On, 1).await;
    bench.wire(&[valve, (2, 20, Some(Polarity::ActiveLow))]);
    bench.expect(2, Reported::Off, 0).await;
    assert_eq!(bench.chip.levels(26), [true, false]);

    drop(bench.driver);
    assert_eq!(bench.reports.recv().await, None);
    assert_eq!((bench.chip.levels(26), bench.chip.levels(20)), (vec![true, false, true], vec![true]));
    assert!(bench.chip.lines().taken.is_empty());
}

#[tokio::test]
async fn a_line_that_moves_to_another_relay_is_released_first() {
    let mut bench = Bench::new();
    bench.wire(&[(1, 5, Some(Polarity::ActiveHigh))]);
    bench.switch(1, ON);
    bench.wire(&[(2, 5, Some(Polarity::ActiveHigh))]);
    bench.expect(1, Reported::On, 1).await;
    bench.expect(2, Reported::Off, 0).await;
    assert_eq!(bench.chip.levels(5), [false, true, false]);
}

#[tokio::test]
async fn a_busy_line_is_unknown_until_it_is_free() {
    let mut bench = Bench::new();
    bench.chip.lines().taken.insert(5);
    bench.wire(&[(1, 5, Some(Polarity::ActiveHigh))]);
    bench.expect(1, Reported::Unknown, 0).await;
    bench.switch(1, ON);
    bench.expect_not_sent().await;
    bench.chip.lines().taken.clear();
    bench.expect(1, Reported::Off, 1).await;
    assert_eq!(bench.chip.levels(5), [false]);
}

#[tokio::test]
async fn a_line_without_a_polarity_is_never_driven() {
    let mut bench = Bench::new();
    bench.wire(&[(1, 5, None)]);
    bench.switch(1, ON);
    bench.expect_not_sent().await;
    assert!(bench.chip.lines().levels.is_empty());
}

//! Holds what the boards saw against what was asked.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use super::boards::{Opening, Openings};
use super::orders::Order;
use super::schedule::{Period, Schedule};
use super::valves::{Opener, SILENT_UNIT, Valve};
use crate::report::{Table, Times};

const ON_TIME: Duration = Duration::from_millis(100);
/// A Modbus bus carries one request at a time. A poll and a command for the silent unit, of 1 s each, may go first.
const BESIDE_SILENCE: Duration = Duration::from_millis(2100);
/// From a bus's return: up to 10 s until it is tried again, and a little more to be heard.
const RECOVERY: Duration = Duration::from_secs(12);
/// A run that is not confirmed within 5 s is dropped, and its last command may wait 2 s for the bus.
const OPENS_WITHIN: Duration = Duration::from_secs(7);
/// The soak's clock and the calendar's are read at different moments.
const SKEW: Duration = Duration::from_millis(20);
const LONGEST_IDLE: Duration = Duration::from_mins(10);
const MOST_SHOWN: usize = 40;

pub struct Faults {
    pub broker: Vec<Period>,
    pub unit: Vec<Period>,
    pub disk: Vec<Period>,
}

impl Faults {
    fn of(&self, valve: Valve) -> &[Period] {
        match valve.unit() {
            None => &self.broker,
            Some(SILENT_UNIT) => &self.unit,
            Some(_) => &[],
        }
    }

    /// For a valve that was due and then closed at these moments: its row, from when it is late, and by how much it may be.
    fn allowance(&self, valve: Valve, due: Instant, closed: Instant) -> (&'static str, Instant, Duration) {
        let moment = due..due + ON_TIME;
        let is_beside_silence = valve.unit().is_some() && touching(&self.unit, &moment).is_some();
        let slack = if is_beside_silence { BESIDE_SILENCE } else { ON_TIME };
        let Some(mut back) = touching(self.of(valve), &moment).map(|outage| outage.end) else {
            let row = match self.disk.iter().any(|stall| stall.contains(&due)) {
                _ if is_beside_silence => "Reachable, beside a silent unit",
                true => "Reachable, with the disk stalled",
                false => "Reachable",
            };
            return (row, due, slack);
        };
        // A bus that flaps may be gone again before it is tried.
        for outage in self.of(valve) {
            if (back..closed.min(back + RECOVERY)).contains(&outage.start) {
                back = outage.end;
            }
        }
        let row = match valve.unit() {
            _ if due > back => "Due within 12 s of its bus's return",
            Some(_) => "Unit silent, from its return",
            None => "Broker down, from its return",
        };
        let from = due.max(back);
        (row, from, (back + RECOVERY - from).max(slack))
    }

    fn disturb(&self, valve: Valve, period: &Period) -> bool {
        let bus = if valve.unit().is_some() { &self.unit } else { &self.broker };
        touching(bus, period).is_some()
            || valve.opener == Opener::Approval && touching(&self.disk, period).is_some()
    }
}

/// A fault counts until the daemon has had its time to recover.
fn touching<'a>(faults: &'a [Period], period: &Period) -> Option<&'a Period> {
    faults.iter().find(|fault| fault.start <= period.end && period.start < fault.end + RECOVERY)
}

#[derive(Default)]
pub struct Verdict {
    broken: Vec<String>,
    lateness: BTreeMap<&'static str, Vec<Duration>>,
}

struct Case<'a> {
    valve: Valve,
    orders: &'a [Order],
    openings: &'a [Opening],
    faults: &'a Faults,
    schedule: &'a Schedule,
}

impl Case<'_> {
    fn tell(&self, order: &Order, what: &str) -> String {
        let (valve, asked) = (self.valve.number, self.schedule.time_of(order.asked));
        format!("valve {valve}, asked at {asked} for {:.3?}, {what}", order.length)
    }
}

impl Verdict {
    pub fn require(&mut self, holds: bool, otherwise: impl Into<String>) {
        if !holds {
            self.broken.push(otherwise.into());
        }
    }

    /// The daemon was stopped at `ended`. Returns how many runs the boards saw.
    pub fn valves(
        &mut self,
        orders: &[(Valve, Vec<Order>)],
        openings: &Openings,
        faults: &Faults,
        schedule: &Schedule,
        ended: Instant,
    ) -> Result<usize> {
        let mut table = Table::quiet(&["Fault", "Times", "In all, s"]);
        for (name, periods) in [
            ("Broker killed or frozen", &faults.broker),
            ("Unit silent", &faults.unit),
            ("Disk stalled", &faults.disk),
        ] {
            let length: Duration = periods.iter().map(|period| period.end - period.start).sum();
            table.row(&[name, &periods.len().to_string(), &length.as_secs().to_string()]);
            for Period { start, end } in periods {
                eprintln!("{name} from {} to {}", schedule.time_of(*start), schedule.time_of(*end));
            }
        }
        println!("{table}");

        for (valve, orders) in orders {
            let openings = openings.get(&valve.number).map_or(&[][..], Vec::as_slice);
            let case = Case { valve: *valve, orders, openings, faults, schedule };
            self.each_opening(&case);
            self.each_undisturbed_order(&case, ended);
            let is_busy = openings.last().is_some_and(|last| ended - last.on < LONGEST_IDLE);
            self.require(is_busy, format!("valve {} no longer opened", valve.number));
        }
        let mut table = Table::quiet(&["Lateness in closing", "p50, ms", "p99, ms", "Worst, ms", "Runs"]);
        for (name, times) in std::mem::take(&mut self.lateness) {
            table.spread(name, &Times::new(times)?);
        }
        println!("{table}");
        Ok(openings.values().map(Vec::len).sum())
    }

    /// It had a cause of its own, not long before, and it ended in time.
    fn each_opening(&mut self, case: &Case) {
        let (Case { valve, orders, faults, schedule, .. }, mut used) = (case, None);
        for &Opening { on, off } in case.openings {
            let asked_by = |moment| orders.partition_point(|order| order.asked <= moment + SKEW);
            let (Some(first), Some(off)) = (asked_by(on).checked_sub(1), off) else {
                let what = if off.is_some() { "unasked" } else { "for good" };
                self.broken.push(format!("valve {} opened {what} at {}", valve.number, schedule.time_of(on)));
                continue;
            };
            let order = &orders[first];
            // A sequence's step keeps trying for as long as it lasts.
            let tries_for =
                if valve.opener == Opener::Sequence { order.length + ON_TIME } else { OPENS_WITHIN };
            let opened = case.tell(order, &format!("opened at {}", schedule.time_of(on)));
            self.require(on <= order.begun + tries_for, format!("{opened}, which is too late"));
            self.require(used.replace(first) != Some(first), format!("{opened}, for the second time"));

            // A valve that was cut off may still be open when its next pass begins.
            let last = asked_by(off - 2 * SKEW).max(first + 1) - 1;
            for (index, order) in orders.iter().enumerate().take(last + 1).skip(first) {
                let until = if index == last { off } else { orders[index + 1].asked };
                let (row, from, limit) = faults.allowance(*valve, order.due(on), until);
                let late = until.saturating_duration_since(from);
                self.require(late <= limit, case.tell(order, &format!("closed {late:.3?} late ({row})")));
                let was_due = off + ON_TIME >= from;
                if index == last && was_due {
                    self.lateness.entry(row).or_default().push(late);
                }
            }
        }
    }

    /// With its bus up, the valve opened, and stayed open for its time. A daemon that did nothing would pass the rest.
    fn each_undisturbed_order(&mut self, case: &Case, ended: Instant) {
        for order in case.orders {
            let period = order.asked..order.begun + order.length + ON_TIME;
            if period.start < case.schedule.period.start
                || period.end > ended
                || case.faults.disturb(case.valve, &period)
            {
                continue;
            }
            let covers = |opening: &Opening| {
                opening.on <= order.begun + ON_TIME
                    && opening.off.is_none_or(|off| off + ON_TIME >= order.asked + order.length)
            };
            self.require(case.openings.iter().any(covers), case.tell(order, "was not open for that time"));
        }
    }

    pub fn conclude(self) -> Result<()> {
        self.broken.iter().take(MOST_SHOWN).for_each(|broken| println!("BROKEN: {broken}"));
        ensure!(self.broken.is_empty(), "{} checks failed", self.broken.len());
        println!("\nNothing broke.");
        Ok(())
    }
}

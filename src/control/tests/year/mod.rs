//! A site of 64 outputs lives through weather and trouble, under the judge and the witness.
//!
//! `HEADGATE_DAYS=365` runs a whole year, and `HEADGATE_SEED=7` another one.

mod estate;
mod trouble;

use std::panic::{AssertUnwindSafe, catch_unwind};

use estate::Estate;
use trouble::{Trouble, Troubles};

use super::{Ms, SECOND};

const MINUTE: Ms = 60 * SECOND;
const HOUR: Ms = 60 * MINUTE;
const DAY: Ms = 24 * HOUR;

const IN_TWO_DAYS: &[&str] = &[
    "scheduled start",
    "radiation start",
    "timer",
    "held run",
    "action run",
    "stroke",
    "handover",
    "injection",
    "pass waits",
    "pass goes on",
    "supply full",
    "run interrupted",
    "retry",
    "state in doubt",
    "reading unknown",
];
const IN_A_YEAR: &[&str] = &[
    "rejoin",
    "closed by its timer",
    "pump stopped by its timer",
    "start missed",
    "fell back",
    "function blocked",
    "supply shut",
    "no open valve",
    "ran dry",
    "dosed",
    "flush owed",
    "flow lock",
    "run stopped",
    "step rained off",
];

fn setting(name: &str, usual: i64) -> i64 {
    std::env::var(name).map_or(usual, |text| text.parse().unwrap())
}

#[test]
fn a_year_of_trouble_breaks_no_promise() {
    let (days, seed) = (setting("HEADGATE_DAYS", 2), setting("HEADGATE_SEED", 1));
    let mut estate = Estate::new(seed as u64);
    // A short run packs its troubles closer.
    let mut troubles = Troubles::apart_by((days * 10 * MINUTE).min(6 * HOUR));
    let lived = catch_unwind(AssertUnwindSafe(|| {
        while estate.rig.now < days * DAY {
            troubles.come_and_go(&mut estate);
            estate.live_a_while();
        }
    }));
    if lived.is_err() {
        estate.rig.print_story();
        panic!("seed {seed} failed at {} ms, at {}", estate.rig.now, estate.rig.wall());
    }
    let (seen, made) = (&estate.rig.judge.seen, &troubles.made);
    println!("{days} days, {} events\n{:?}\n{made:#?}\n{seen:#?}", estate.events, estate.pump_starts);
    let spared: Vec<_> = Trouble::ALL.iter().filter(|trouble| !made.contains_key(trouble)).collect();
    let wanted = IN_TWO_DAYS.iter().chain(IN_A_YEAR.iter().filter(|_| days >= 365));
    let unseen: Vec<_> = wanted.filter(|situation| !seen.contains_key(*situation)).collect();
    assert!(spared.is_empty() && unseen.is_empty(), "the run never reaches {spared:?} {unseen:?}");
    // Doing nothing would also break no promise.
    assert!(seen["completed"] as i64 > 50 * days, "{} runs were completed", seen["completed"]);
}

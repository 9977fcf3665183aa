//! Seeded runs over random sites. `HEADGATE_SEEDS=10000` runs more of them, and `HEADGATE_SEEDS=17..18` one.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, catch_unwind};

use headgate_site::{MaxOn, Site, Weekday};
use jiff::civil::DateTime;
use jiff::{Timestamp, ToSpan};

use super::permits::{first_coming, starts_on};
use super::random::Dice;
use super::rig::Rig;
use super::world::{Health, POLL};
use super::{SECOND, from_ms, ms, time};
use crate::forecast::Switching;
use crate::tests::sites::Varied;
use crate::{AlarmKind, Commanded, Voucher};

/// Gives how often each situation came up.
fn for_seeds(usual: u64, test: impl Fn(u64, &mut Dice, &mut Rig)) -> BTreeMap<&'static str, usize> {
    let wanted = std::env::var("HEADGATE_SEEDS").unwrap_or(usual.to_string());
    let (first, end) = wanted.split_once("..").unwrap_or(("0", &wanted));
    let mut seen = BTreeMap::new();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let (mut dice, mut rig) = Dice::with_rig(seed);
        if catch_unwind(AssertUnwindSafe(|| test(seed, &mut dice, &mut rig))).is_err() {
            rig.print_story();
            panic!("seed {seed} failed at {} ms", rig.now);
        }
        rig.judge
            .seen
            .into_iter()
            .for_each(|(situation, count)| *seen.entry(situation).or_default() += count);
    }
    seen
}

#[track_caller]
fn assert_reached(seen: &BTreeMap<&str, usize>, situations: &[&str]) {
    let rare: Vec<_> = situations.iter().filter(|situation| seen.get(*situation) < Some(&5)).collect();
    println!("{seen:#?}");
    assert!(rare.is_empty(), "the runs hardly reach {rare:?}");
}

fn do_anything(dice: &mut Dice, rig: &mut Rig, with_faults: bool) {
    match dice.rng.u32(..20) {
        0..3 => dice.edit(rig),
        3 | 4 => dice.restart(rig),
        5 => rig.step_clock(dice.clock_step()),
        6 => dice.vouch(rig),
        7..11 if with_faults => dice.fault(rig),
        _ => dice.order(rig),
    }
    rig.pass(dice.pause());
}

fn deactivated(mut site: Site) -> Site {
    site.sequences.iter_mut().for_each(|sequence| sequence.active = false);
    site.functions.iter_mut().for_each(|function| function.active = false);
    site
}

/// With the devices mended and nothing new to start, all goes off and stays quiet.
fn assert_settles(rig: &mut Rig) {
    let relays: Vec<_> = rig.devices.iter().map(|device| device.id).collect();
    relays.into_iter().for_each(|relay| rig.set_health(relay, Health::Good));
    rig.change(deactivated);
    rig.wait("3h");
    let commands = rig.commands.len();
    rig.wait("1h");
    assert!(rig.devices.iter().all(|device| !device.on) && !rig.controller().is_anything_on());
    assert_eq!(rig.commands.len(), commands);
    rig.acknowledge();
    assert!(
        !rig.alarms()
            .iter()
            .any(|alarm| matches!(alarm, AlarmKind::NotObeying(_) | AlarmKind::NotAnswering(_)))
    );
}

fn live_through_anything(dice: &mut Dice, rig: &mut Rig, with_faults: bool) {
    dice.slow_down(rig);
    rig.start(Some(Voucher::Ntp));
    (0..80).for_each(|_| do_anything(dice, rig, with_faults));
    assert_settles(rig);
}

#[test]
fn every_on_ends_and_interlocks_hold_through_orders_edits_restarts_and_clock_steps() {
    let seen = for_seeds(120, |_, dice, rig| live_through_anything(dice, rig, false));
    assert_eq!(seen.get("went off by itself"), None, "a healthy device's timer ended a run");
    assert_reached(
        &seen,
        &[
            "scheduled start",
            "pass by hand",
            "jog",
            "refusal",
            "handover",
            "start after a lead",
            "start after a rest",
            "close after a lag",
            "max_on reached",
            "run stopped",
            "restart under a stop",
            "run interrupted",
            "rejoin",
            "closed by its timer",
            "pump stopped by its timer",
            "edit of a running pass",
            "rewiring",
            "step held back",
            "start missed",
            "start overlapped",
            "stroke",
            "change of level",
            "step locked",
            "step in hand",
            "step rained off",
        ],
    );
}

#[test]
fn every_on_ends_and_interlocks_hold_when_devices_fail_as_well() {
    let seen = for_seeds(120, |_, dice, rig| live_through_anything(dice, rig, true));
    let faults = [
        "retry",
        "never confirmed",
        "went off by itself",
        "no open valve",
        "close on an unconfirmed pump",
        "supply shut",
    ];
    assert_reached(&seen, &faults);
}

#[test]
fn every_on_ends_interlocks_hold_and_stale_readings_drive_nothing_with_functions_on() {
    use super::functions::random;
    let seen = for_seeds(100, |seed, dice, rig| {
        dice.slow_down(rig);
        if seed % 8 < 6 {
            let pumps = std::sync::Arc::make_mut(&mut rig.site).outputs.iter_mut();
            pumps.filter(|output| output.pump.is_some()).for_each(|pump| pump.water.most_open = Some(1));
        }
        rig.site = random::with_functions(&mut dice.rng, Site::clone(&rig.site)).into();
        rig.start(Some(Voucher::Ntp));
        for _ in 0..60 {
            random::disturb(&mut dice.rng, rig);
            do_anything(dice, rig, seed % 2 == 1);
        }
        assert_settles(rig);
    });
    let situations = [
        "timer",
        "action run",
        "held run",
        "held run stale",
        "held run capped",
        "function blocked",
        "fell back",
        "run waits",
        "run goes on",
        "handover",
    ];
    assert_reached(&seen, &situations);
}

#[test]
fn every_on_ends_and_interlocks_hold_with_meters_levels_queues_and_pauses() {
    let seen = for_seeds(100, |seed, dice, rig| {
        dice.add_water(rig);
        dice.slow_down(rig);
        rig.start(Some(Voucher::Ntp));
        for _ in 0..80 {
            dice.water(rig);
            rig.pass(dice.pause() / 4);
            dice.water(rig);
            do_anything(dice, rig, seed % 2 == 1);
        }
        rig.change(deactivated);
        // A pass by hand that is paused is given up by then.
        rig.wait("13h");
        assert_settles(rig);
    });
    assert_reached(
        &seen,
        &[
            "pass waits",
            "pass goes on",
            "pass moved up",
            "ran dry",
            "dosed",
            "injection",
            "flow lock",
            "supply full",
            "rejoin",
        ],
    );
}

#[test]
fn a_vent_whose_position_is_claimed_is_there() {
    let seen = for_seeds(60, |_, dice, rig| {
        rig.start(Some(Voucher::Ntp));
        for _ in 0..60 {
            do_anything(dice, rig, false);
            for vent in rig.site.clone().outputs.iter().filter(|output| output.motor.is_some()) {
                let status =
                    rig.controller().output_status(vent.id, rig.clocks().mono).unwrap().motor.unwrap();
                let Some(estimate) = status.estimated_position else { continue };
                let position = rig.judge.vents.position(vent.id);
                assert!((estimate.share() - position).abs() < 0.011, "{position} is taken for {estimate}");
                if status.arrived {
                    assert_eq!(status.wanted_position, Some(estimate));
                    rig.judge.note("arrived");
                }
            }
        }
    });
    assert_reached(&seen, &["arrived"]);
}

#[test]
fn clock_steps_change_nothing_that_was_started_by_hand() {
    let live = |dice: &mut Dice, rig: &mut Rig, with_steps: bool| {
        dice.slow_down(rig);
        rig.site = deactivated(Site::clone(&rig.site)).into();
        rig.start(Some(Voucher::Ntp));
        for _ in 0..25 {
            dice.order(rig);
            rig.pass(dice.pause());
            let step = dice.clock_step();
            if with_steps {
                rig.step_clock(step);
            }
        }
        rig.timeline()
    };
    let seen = for_seeds(40, |seed, dice, rig| {
        let (mut same_dice, mut steady) = Dice::with_rig(seed);
        assert_eq!(live(dice, rig, true), live(&mut same_dice, &mut steady, false));
    });
    assert_reached(&seen, &["completed", "pass by hand"]);
}

#[test]
fn a_forecast_is_what_then_runs() {
    let seen = for_seeds(60, |_, dice, rig| {
        rig.start(Some(Voucher::Ntp));
        (0..12).for_each(|_| do_anything(dice, rig, false));
        // Just after a start, nobody knows what is on.
        rig.pass(POLL);
        let mut forecast = rig.forecast();
        let (switchings, entries) = (rig.switchings.len(), rig.entries.len());
        rig.wait("30m");
        forecast.run_for(time("30m") + from_ms(1));
        // Devices that switch in the same instant have no order.
        let sorted = |mut all: Vec<Switching>| {
            all.sort_by_key(|switching| (switching.at, switching.output));
            all
        };
        let real = rig.switchings[switchings..].iter().map(|(_, switching)| *switching).collect();
        assert_eq!(sorted(forecast.switchings), sorted(real));
        assert_eq!(forecast.entries.len(), rig.entries.len() - entries);
    });
    assert_reached(&seen, &["scheduled start", "handover", "run interrupted", "max_on reached"]);
}

#[test]
fn an_undisturbed_calendar_makes_every_start() {
    let seen = for_seeds(40, |_, _, rig| {
        let (began, zone) = (rig.wall(), rig.site.timezone.clone());
        rig.start(Some(Voucher::Ntp));
        rig.wait("100m");
        for sequence in rig.site.sequences.iter().filter(|sequence| sequence.active) {
            let dates = zone.to_datetime(began).date().yesterday().unwrap().series(1.day()).take(3);
            let instants = |locals: &mut dyn Iterator<Item = DateTime>| -> BTreeSet<_> {
                let instants = locals.map(|local| first_coming(local, &zone));
                // The start at a change of daylight saving may give way to one just after it.
                let is_plain = |at: Timestamp| zone.to_offset(at) == zone.to_offset(at - time("1s"));
                instants.filter(|&at| began < at && at <= rig.wall() - time("15m") && is_plain(at)).collect()
            };
            let made = rig.disk.starts.iter().filter(|start| start.sequence == sequence.id);
            let due = instants(&mut dates.flat_map(|date| starts_on(sequence, date)));
            assert_eq!(instants(&mut made.map(|start| start.local)), due);
        }
    });
    assert_reached(&seen, &["scheduled start"]);
}

#[test]
fn any_mix_of_durations_gives_each_step_its_time_and_ends_with_all_off() {
    let seen = for_seeds(100, |_, _, rig| {
        let mut site = Site::clone(&rig.site);
        site.outputs.iter_mut().for_each(|output| output.max_on = MaxOn::Limit(time("24h")));
        site.sequences.truncate(1);
        let site = site
            .with_sequence(|sequence| {
                sequence.active = true;
                sequence.days = Default::default();
            })
            .with_window(|window| window.start = "12:01".parse().unwrap());
        *rig = Rig::new(site);
        rig.wait("1h");
        assert!(rig.devices.iter().all(|device| !device.on));
        let layout = rig.site.sequences[0].layout(Weekday::ALL[0]);
        // Pumps have a rest to keep, or valves to follow, and motors halt when they are there.
        for (slot, member) in layout.members().filter(|(_, member)| {
            rig.site
                .output(member.output)
                .is_some_and(|output| output.pump.is_none() && output.motor.is_none())
        }) {
            let (from, until) = (60 * SECOND + ms(slot.from), 60 * SECOND + ms(slot.until));
            let mut edges = rig
                .switchings
                .iter()
                .filter(|(at, switching)| switching.output == member.output && *at < until);
            assert!(
                edges.next_back().is_some_and(|(at, last)| *at <= from && last.state == Commanded::On),
                "{slot:?}"
            );
        }
    });
    assert_reached(&seen, &["completed", "handover"]);
}

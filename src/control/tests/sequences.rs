//! One pass, and passes that follow each other.

use headgate_site::{Site, StepMode, StepOverride};
use jiff::SignedDuration;

use super::rig::Rig;
use super::sites::{Varied, daily, id, name, sequence_id};
use super::time;
use super::world::Health;
use crate::*;

fn whole_pass(margin: &str) -> StepMode {
    StepMode::WholePass { lead: time(margin), lag: time(margin) }
}

fn light_all_day() -> Site {
    let site = daily("00:00", &[("Light", "0")]).with_window(|window| window.end = "24:00".parse().ok());
    site.with_sequence(|sequence| sequence.steps[0].mode = whole_pass("0"))
}

#[test]
fn groups_overlap_and_a_whole_pass_pump_switch_at_their_offsets() {
    for pump in ["Well", "Pump"] {
        let mut site = daily("06:00", &[("A", "600s"), ("B", "300s"), ("C", "1s"), (pump, "0")]);
        if pump == "Well" {
            site.outputs.iter_mut().for_each(|output| output.supply = None);
        }
        let site = site.with_pump("5s", "5s", "0").with_sequence(|sequence| {
            sequence.overlap = time("10s");
            sequence.steps[1..3].iter_mut().for_each(|step| step.group = Some(name("pair")));
            sequence.steps[3].mode = whole_pass("5s");
        });
        let mut rig = Rig::new(site);
        rig.run_sequence().unwrap();
        rig.wait("1h");
        let expected =
            format!("0s +A, 5s +{pump}, 10m +B, 10m +C, 10m 10s -A, 15m 5s -{pump}, 15m 10s -B, 15m 10s -C");
        assert_eq!(rig.timeline(), expected);
    }
}

#[test]
fn a_step_of_zero_is_skipped_even_when_it_is_last() {
    let mut rig = Rig::at(daily("06:00", &[("A", "0"), ("B", "1m"), ("C", "0")]), "05:59");
    rig.wait("1h");
    assert_eq!(rig.timeline(), "1m +B, 1m 2s +Pump, 1m 58s -Pump, 2m -B");
}

#[test]
fn a_pass_by_hand_is_granted_whole_or_not_at_all() {
    let mut rig = Rig::new(daily("06:00", &[("Light", "1m"), ("A", "3s")]));
    assert!(matches!(rig.run_sequence(), Err(Refusal::TooShort { .. })));
    rig.edit(daily("06:00", &[("A", "0")]));
    assert!(matches!(rig.run_sequence(), Err(Refusal::NothingToRun { .. })));
    assert_eq!(rig.timeline(), "");
    rig.edit(daily("06:00", &[("A", "1m")]));
    rig.run_sequence().unwrap();
    assert!(matches!(rig.run_sequence(), Err(Refusal::AlreadyRunning(_))));
    let status = rig.controller().pass_status(sequence_id("Daily"), rig.clocks().mono).unwrap();
    assert_eq!((status.ends_in, status.started_by), (time("1m"), Some(name("grower"))));
}

#[test]
fn a_step_keeps_trying_a_device_that_comes_back() {
    let mut rig = Rig::at(daily("06:00", &[("Tap", "10m")]), "05:59");
    rig.set_health(id("Tap"), Health::Dead);
    rig.wait("5m");
    rig.set_health(id("Tap"), Health::Good);
    rig.wait("1h");
    let runs = rig.runs_of(id("Tap"));
    assert!(matches!(runs[..], [run] if (time("350s")..=time("6m")).contains(&run)), "{runs:?}");
}

#[test]
fn a_weekday_can_have_its_own_durations() {
    let site = daily("06:00", &[("Tap", "1m")]).with_sequence(|sequence| {
        let longer = StepOverride { run: Some(time("5m")), ..StepOverride::default() };
        sequence.days[1].overrides.insert(sequence.steps[0].id, longer);
        sequence.days[2].enabled = false;
    });
    let mut rig = Rig::at(site, "05:00");
    rig.wait("4d");
    assert_eq!(rig.runs_of(id("Tap")), ["1m", "5m", "1m"].map(time));
}

#[test]
fn a_pass_that_would_not_end_in_the_window_is_not_started() {
    let mut rig = Rig::at(daily("06:00", &[("Tap", "10m")]).repeating("20m", "06:45"), "05:59");
    rig.wait("2h");
    assert_eq!(rig.timeline(), "1m +Tap, 11m -Tap, 21m +Tap, 31m -Tap");
}

#[test]
fn a_start_is_skipped_while_the_last_pass_still_runs() {
    let mut rig = Rig::at(daily("06:00", &[("Tap", "15m")]).repeating("10m", "06:40"), "05:59");
    rig.wait("2h");
    assert_eq!(rig.timeline(), "1m +Tap, 16m -Tap, 21m +Tap, 36m -Tap");
    rig.assert_logged("Daily skipped its start of 2027-01-04 06:10: it was still running");
}

#[test]
fn neither_a_valve_nor_its_pump_blinks_between_back_to_back_passes() {
    for drift in [0, 30, -30] {
        for steps in [&[("A", "10m")][..], &[("A", "5m"), ("B", "5m")]] {
            let mut rig = Rig::at(daily("06:00", steps).repeating("10m", "06:30"), "05:59");
            rig.wait("2m");
            rig.step_clock(SignedDuration::from_millis(drift));
            rig.wait("1h");
            assert_eq!(rig.runs_of(id("Pump")).len(), 1, "{}", rig.timeline());
            assert_eq!(rig.runs_of(id("A")).len(), if steps.len() == 1 { 1 } else { 3 });
        }
    }
}

#[test]
fn a_pump_runs_on_from_one_sequence_into_the_next() {
    let mut site = daily("06:00", &[("A", "10m")]);
    let mut next = daily("06:10", &[("B", "10m")]).sequences.remove(0);
    (next.id, next.name) = (sequence_id("Next"), name("Next"));
    site.sequences.push(next);
    let mut rig = Rig::at(site, "05:59");
    rig.wait("1h");
    assert_eq!(rig.timeline(), "1m +A, 1m 2s +Pump, 11m +B, 11m -A, 20m 58s -Pump, 21m -B");
}

#[test]
fn a_stop_just_before_the_next_pass_stops_the_pump_at_once() {
    let mut rig = Rig::at(daily("06:00", &[("A", "10m")]).repeating("10m", "06:30"), "05:59");
    rig.wait("659.99s");
    rig.stop(StopScope::Water);
    assert!(!rig.device(id("Pump")).on);
}

#[test]
fn a_late_pass_does_not_cost_the_one_that_follows_it_back_to_back() {
    let mut rig = Rig::at(daily("06:00", &[("Tap", "10m")]).repeating("10m", "06:30"), "05:59");
    rig.wait("2m");
    rig.step_clock(SignedDuration::from_mins(2));
    rig.wait("1h");
    assert_eq!(
        (rig.local_timeline().as_str(), rig.alarms()),
        ("Mon 06:00:00 +Tap, Mon 06:30:00 -Tap", vec![])
    );
}

#[test]
fn an_all_day_output_stays_on_through_midnight_and_the_short_day_of_spring() {
    let mut rig = Rig::at(light_all_day(), "2027-03-26 23:59");
    rig.wait("5d");
    assert_eq!((rig.local_timeline().as_str(), rig.alarms()), ("Sat 00:00:00 +Light", vec![]));
}

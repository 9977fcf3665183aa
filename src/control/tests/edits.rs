//! Changing the site while things run.

use std::sync::Arc;

use headgate_site::{Sequence, Site};

use super::rig::Rig;
use super::sites::{Varied, daily, id, name, nursery};
use super::time;
use super::world::Health;
use crate::*;

fn rewired(output: &str) -> Site {
    nursery().with_output(output, |output| output.channel = 40)
}

fn a_minute_into_a_run() -> Rig {
    let mut rig = Rig::new(nursery());
    rig.run("A", "10m");
    rig.wait("1m");
    rig
}

/// Five minutes into the second of three steps of ten minutes, which began at 11m.
fn in_the_second_step() -> Rig {
    let mut rig = Rig::at(daily("06:00", &[("Tap", "10m"), ("Light", "10m"), ("Well", "10m")]), "05:59");
    rig.wait("16m");
    rig.switchings.clear();
    rig
}

fn rest_of_the_pass_after(edits: &[fn(&mut Sequence)]) -> String {
    let mut rig = in_the_second_step();
    edits.iter().for_each(|edit| rig.change(|site| site.with_sequence(edit)));
    rig.wait("2h");
    rig.timeline()
}

#[test]
fn an_output_that_the_edit_leaves_alone_keeps_its_deadline() {
    let mut rig = a_minute_into_a_run();
    let mut site = rewired("B").with_output("A", |valve| valve.name = name("Bench"));
    site.outputs.reverse();
    rig.edit(site);
    rig.wait("1h");
    assert_eq!(rig.timeline(), "0s +Bench, 2s +Pump, 9m 58s -Pump, 10m -Bench");
}

#[test]
fn a_rewired_valve_or_pump_closes_first_on_its_old_wiring() {
    for output in ["A", "Pump"] {
        let mut rig = a_minute_into_a_run();
        assert!(matches!(rig.send(Event::Install(Arc::new(rewired(output)))), Err(Refusal::StillOn(_))));
        rig.edit(rewired(output));
        rig.wait("1h");
        assert_eq!((rig.timeline().as_str(), rig.alarms()), ("0s +A, 2s +Pump, 1m -Pump, 1m 2s -A", vec![]));
    }
}

#[test]
fn a_drained_pump_is_not_started_by_its_valves_until_the_install() {
    let mut rig = Rig::new(nursery());
    rig.tell(Event::Drain(vec![id("Pump")]));
    assert!(matches!(rig.try_run("A", "1m"), Err(Refusal::Draining(_))));
    rig.tell(Event::Install(rig.site.clone()));
    assert_eq!(rig.try_run("A", "1m"), Ok(()));
}

#[test]
fn removing_an_output_that_may_still_be_on_raises_an_alarm() {
    for after_a_crash in [false, true] {
        let mut rig = a_minute_into_a_run();
        rig.set_health(id("A"), Health::Dead);
        if after_a_crash {
            rig.crash_for("1s");
        }
        let mut site = nursery();
        site.outputs.retain(|output| output.id != id("A"));
        rig.edit(site);
        assert_eq!((rig.alarms(), rig.drained), (vec![AlarmKind::Abandoned(id("A"))], Some(vec![id("A")])));
    }
}

#[test]
fn a_lower_max_on_binds_the_run_in_progress() {
    let mut rig = a_minute_into_a_run();
    rig.change(|site| site.with_max_on("A", "2m"));
    rig.wait("1h");
    assert_eq!(rig.runs_of(id("A")), [time("2m")]);
}

#[test]
fn a_running_step_takes_its_new_duration_without_a_blink() {
    let longer = rest_of_the_pass_after(&[|sequence| sequence.steps[1].run = time("20m")]);
    assert_eq!(longer, "31m +Well, 31m -Light, 41m -Well");
    let shorter = rest_of_the_pass_after(&[|sequence| sequence.steps[1].run = time("1m")]);
    assert_eq!(shorter, "16m +Well, 16m -Light, 22m -Well");
}

#[test]
fn a_running_step_that_leaves_the_plan_is_switched_off() {
    let timeline = rest_of_the_pass_after(&[|sequence| sequence.steps[1].enabled = false]);
    assert_eq!(timeline, "16m +Well, 16m -Light, 21m -Well");
}

#[test]
fn a_finished_step_does_not_run_again_wherever_it_is_moved() {
    let moved = rest_of_the_pass_after(&[|sequence| sequence.steps.rotate_left(1)]);
    let taken_out_and_put_back = rest_of_the_pass_after(&[
        |sequence| sequence.steps[0].enabled = false,
        |sequence| sequence.steps.rotate_left(1),
        |sequence| sequence.steps[2].enabled = true,
    ]);
    for timeline in [moved, taken_out_and_put_back] {
        assert_eq!(timeline, "16m +Well, 16m -Light, 21m -Well");
    }
}

#[test]
fn deactivating_ends_the_pass_and_activating_waits_for_the_next_start() {
    let toggle = |sequence: &mut Sequence| sequence.active = !sequence.active;
    assert_eq!(rest_of_the_pass_after(&[toggle, toggle]), "16m -Light");
}

#[test]
fn a_pass_by_hand_runs_as_it_was_approved() {
    let mut rig = Rig::new(daily("06:00", &[("Tap", "10m")]));
    rig.run_sequence().unwrap();
    rig.edit(daily("06:00", &[("Tap", "1h"), ("A", "1h")]));
    rig.wait("3h");
    assert_eq!(rig.timeline(), "0s +Tap, 10m -Tap");
}

#[test]
fn a_start_that_is_moved_into_the_past_is_neither_run_nor_missed() {
    let mut rig = Rig::at(daily("07:00", &[("Tap", "10m")]), "06:00:30");
    rig.edit(daily("06:00", &[("Tap", "10m")]));
    rig.crash_for("1s");
    rig.wait("3h");
    assert_eq!((rig.timeline().as_str(), rig.alarms()), ("", vec![]));
}

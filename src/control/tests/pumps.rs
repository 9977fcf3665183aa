//! A pump and the valves that it follows.

use super::rig::Rig;
use super::sites::{Varied, daily, id, nursery};
use super::time;
use super::world::Health;
use crate::*;

fn three_zones(overlap: &str) -> Rig {
    let site = daily("06:00", &[("A", "1m"), ("B", "1m"), ("C", "1m")]);
    Rig::new(site.with_sequence(|sequence| sequence.overlap = time(overlap)))
}

#[test]
fn the_valve_opens_first_and_closes_last() {
    let mut rig = Rig::new(nursery());
    rig.run("A", "1m");
    rig.wait("1h");
    assert_eq!(rig.timeline(), "0s +A, 2s +Pump, 58s -Pump, 1m -A");
}

#[test]
fn the_order_is_the_same_when_the_valve_or_the_pump_is_switched_off() {
    for output in ["A", "Pump"] {
        let mut rig = Rig::new(nursery());
        rig.run("A", "10m");
        rig.wait("1m");
        rig.off(output);
        rig.wait("1h");
        assert_eq!(rig.timeline(), "0s +A, 2s +Pump, 1m -Pump, 1m 2s -A");
        rig.assert_logged("Pump ran for 58s, following its valves: switched off by grower");
    }
}

#[test]
fn lead_and_lag_count_from_the_confirmation() {
    let mut rig = Rig::new(nursery());
    rig.device(id("A")).latency = 400;
    rig.device(id("Pump")).latency = 400;
    rig.run("A", "1m");
    rig.wait("1h");
    assert_eq!(rig.timeline(), "0.4s +A, 2.9s +Pump, 58.4s -Pump, 1m 0.9s -A");
}

#[test]
fn three_overlapping_zones_make_one_pump_start() {
    let mut rig = three_zones("5s");
    rig.run_sequence().unwrap();
    rig.wait("1h");
    assert_eq!(
        rig.timeline(),
        "0s +A, 2s +Pump, 1m +B, 1m 5s -A, 2m 5s +C, 2m 10s -B, 3m 8s -Pump, 3m 10s -C"
    );
}

#[test]
fn with_no_overlap_the_next_valve_confirms_before_the_last_one_closes() {
    let mut rig = three_zones("0");
    rig.device(id("B")).latency = 800;
    rig.run_sequence().unwrap();
    rig.wait("1h");
    assert_eq!(
        rig.timeline(),
        "0s +A, 2s +Pump, 1m 0.8s +B, 1m 1s -A, 2m +C, 2m 0.8s -B, 2m 58s -Pump, 3m -C"
    );
}

#[test]
fn a_sequence_does_not_start_the_pump_for_a_first_valve_that_has_not_opened() {
    for health in [Health::Stuck, Health::Dead] {
        let mut rig = three_zones("0");
        rig.set_health(id("A"), health);
        rig.run_sequence().unwrap();
        rig.wait("50s");
        assert_eq!((rig.timeline().as_str(), rig.alarms()), ("", vec![AlarmKind::NotObeying(id("A"))]));
    }
}

#[test]
fn if_the_next_valve_fails_the_pump_stops_before_the_current_one_closes() {
    for overlap in ["5s", "0"] {
        let mut rig = three_zones(overlap);
        rig.set_health(id("B"), Health::Stuck);
        rig.run_sequence().unwrap();
        rig.wait("90s");
        assert_eq!(rig.timeline(), "0s +A, 2s +Pump, 1m 3s -Pump, 1m 5s -A");
        assert_eq!(rig.alarms(), [AlarmKind::NotObeying(id("B"))]);
        rig.wait("1h");
        assert_eq!(rig.runs_of(id("Pump")).len(), 2, "the third zone is still watered");
    }
}

#[test]
fn a_pump_stops_when_its_valve_is_no_longer_known_to_be_open() {
    let mut rig = Rig::new(nursery());
    rig.run("A", "5m");
    rig.wait("1m");
    rig.set_health(id("A"), Health::Dead);
    rig.wait("1m");
    rig.set_health(id("A"), Health::Good);
    rig.wait("1h");
    assert_eq!(rig.timeline(), "0s +A, 2s +Pump, 1m 1s -Pump, 2m 3s +Pump, 4m 58s -Pump, 5m -A");
}

#[test]
fn valves_wait_a_bounded_time_for_a_pump_that_does_not_confirm() {
    let mut rig = Rig::new(nursery().without_timers());
    rig.run("A", "1m");
    rig.wait("30s");
    rig.set_health(id("Pump"), Health::Stuck);
    rig.wait("1h");
    assert_eq!(rig.timeline(), "0s +A, 2s +Pump, 1m 5s -A");
    assert_eq!(rig.alarms(), [AlarmKind::NotObeying(id("Pump"))]);
}

#[test]
fn device_timers_stop_the_pump_first_when_the_daemon_is_dead() {
    let mut rig = Rig::new(nursery());
    rig.run("A", "1m");
    rig.wait("30s");
    rig.crash();
    rig.wait("1h");
    assert_eq!(rig.timeline(), "0s +A, 2s +Pump, 1m 5s -Pump, 1m 10s -A");
}

#[test]
fn a_pumps_timer_is_shortened_before_the_valve_that_set_it_closes() {
    let mut rig = Rig::new(nursery());
    rig.device(id("A")).latency = 400;
    rig.run("A", "1h");
    rig.run("B", "2m");
    rig.wait("1m");
    rig.off("A");
    rig.pass(400);
    rig.crash();
    rig.wait("2h");
    assert!(rig.timeline().ends_with("1m 0.4s -A, 2m 5s -Pump, 2m 10s -B"), "{}", rig.timeline());
}

#[test]
fn a_valves_longer_timer_is_not_counted_on_until_it_is_answered() {
    for health in [Health::Deaf, Health::Dead] {
        let mut rig = Rig::new(nursery());
        rig.run("A", "1m");
        rig.wait("10s");
        rig.set_health(id("A"), Health::Deaf);
        rig.run("A", "1h");
        rig.wait("5s");
        rig.set_health(id("A"), health);
        rig.wait("2s");
        rig.set_health(id("A"), Health::Deaf);
        rig.wait("5m");
        assert!(rig.timeline().ends_with("1m 5s -Pump, 1m 10s -A"), "{}", rig.timeline());
    }
}

#[test]
fn a_run_no_longer_than_lead_plus_lag_is_refused() {
    let mut rig = Rig::new(nursery());
    assert!(matches!(rig.try_run("A", "4s"), Err(Refusal::TooShort { .. })));
    assert_eq!(rig.try_run("Tap", "0"), Err(Refusal::NoDuration));
    rig.run("A", "5s");
    rig.wait("1m");
    assert_eq!(rig.timeline(), "0s +A, 2s +Pump, 3s -Pump, 5s -A");
}

#[test]
fn only_a_pump_that_stands_alone_runs_by_itself_but_any_can_be_jogged() {
    let mut rig = Rig::new(nursery());
    assert!(matches!(rig.try_run("Pump", "1m"), Err(Refusal::FollowsValves(_))));
    assert!(matches!(rig.jog("Pump", "6s"), Err(Refusal::TooLong { .. })));
    assert!(matches!(rig.jog("A", "5s"), Err(Refusal::NotAPump(_))));
    rig.jog("Pump", "5s").unwrap();
    rig.run("Well", "1m");
    rig.wait("1h");
    assert_eq!(rig.timeline(), "0s +Pump, 0s +Well, 5s -Pump, 1m -Well");
}

#[test]
fn a_resting_pump_refuses_a_person_and_keeps_a_sequence_waiting() {
    let site = daily("06:00", &[("A", "1m"), ("Tap", "10s"), ("B", "2m")]).with_pump("2s", "2s", "1m");
    let mut rig = Rig::at(site, "05:59");
    assert_eq!(rig.try_run("A", "1m").unwrap_err().to_string(), "Pump must rest for another 1m.");
    rig.wait("1h");
    assert_eq!(rig.runs_of(id("Pump")), [time("56s"), time("1m 10s")]);
}

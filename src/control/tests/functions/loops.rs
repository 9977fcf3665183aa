use headgate_hal::Fault;

use super::{Rig, id, site, time};
use crate::tests::sites::Varied;
use crate::{AlarmKind, Event, Mode, Sample, StopScope};

const FROST: &str = "type = 'bang_bang'; sensor = 'Air.temperature'; setpoint = 5; raise = 'Heater'";
const OFF: &str = "fallback = { output = 'Heater', level = 0 }";
const PID: &str = "type = 'pid'; sensor = 'Air.temperature'; setpoint = 20; p = 10";

fn frost(more: &str) -> Rig {
    Rig::new(site(&format!("{FROST}; {more}")))
}

#[test]
fn a_dead_sensor_stops_controlling_at_its_maximum_age_with_one_alarm() {
    let mut rig = frost(OFF);
    rig.has_air(2.0, 80.0, "10m");
    rig.wait("3h");
    // The last sample came at 9m 30s, and is good for 90 s.
    assert_eq!(rig.timeline(), "5s +Heater, 11m -Heater");
    assert_eq!(rig.alarms(), [AlarmKind::StaleSensor(rig.site.functions[0].id)]);
    assert_eq!(rig.times_logged("Alarm:"), 1);
    rig.assert_logged("F fell back: no reading of Air.temperature");
    rig.has_air(2.0, 80.0, "30s");
    assert!(rig.is_on("Heater") && rig.alarms().is_empty());
}

#[test]
fn one_failed_reading_changes_nothing_but_a_failing_sensor_is_soon_given_up() {
    let mut rig = frost(&format!("{OFF}; max_age = '6h'"));
    rig.has_air(2.0, 80.0, "1m");
    let failed = Sample { input: rig.site.inputs[0].id, values: vec![Err(Fault::OutOfRange(-127.0)); 2] };
    rig.tell(Event::Samples(vec![failed]));
    rig.wait("1m");
    assert!(rig.is_on("Heater") && rig.function().stale_sensors.is_empty());
    rig.wait("70s");
    assert!(!rig.is_on("Heater"));
}

#[test]
fn a_steady_sensor_is_not_taken_for_dead_by_a_rule_with_a_longer_age() {
    let mut rig = frost(&format!("{OFF}; max_age = '2h'"));
    for _ in 0..4 {
        rig.hears("Air", &[3.0, 80.0]);
        rig.wait("110m");
    }
    assert!(rig.is_on("Heater") && rig.runs_of(id("Heater")).len() == 1);
    rig.wait("10m");
    assert!(!rig.is_on("Heater"));
}

#[test]
fn a_frost_heater_falls_back_to_a_bounded_duty_also_if_no_reading_ever_comes() {
    let mut rig = frost("fallback = { output = 'Heater', level = 30 }; max_age = '6h'");
    rig.wait("10h 2m");
    assert!(rig.time_on("Heater").abs_diff(time("3h")) < time("3m"), "{:?}", rig.time_on("Heater"));
    assert!(rig.runs_of(id("Heater")).iter().all(|run| *run <= time("181s")));
}

#[test]
fn a_loop_costs_one_command_a_minute_and_ends_within_two_of_a_crash() {
    let mut rig = frost(OFF);
    rig.has_air(2.0, 80.0, "1m");
    let (commands, entries, saved) = (rig.commands.len(), rig.entries.len(), rig.disk.memory.clone());
    rig.has_air(2.0, 80.0, "1h");
    assert_eq!((rig.commands.len() - commands, rig.entries.len() - entries), (60, 0));
    assert_eq!(rig.disk.memory, saved);
    rig.crash();
    rig.wait("123s");
    assert!(!rig.is_on("Heater"));
}

#[test]
fn bang_bang_keeps_its_state_inside_the_band_and_an_edit_causes_no_blink() {
    let mut rig = frost(OFF);
    let mut states = Vec::new();
    for celsius in [4.5, 3.9, 5.9, 6.1, 4.5, 3.0] {
        rig.has_air(celsius, 80.0, "1m");
        states.push(rig.is_on("Heater"));
    }
    assert_eq!(states, [false, true, true, false, false, true]);
    rig.redefine(&format!("{}; {OFF}", FROST.replace("= 5", "= 3")));
    rig.has_air(3.0, 80.0, "5m");
    assert!(rig.is_on("Heater") && rig.runs_of(id("Heater")).len() == 2);
}

#[test]
fn a_loop_gives_way_to_off_hand_and_stop_and_logs_each_once() {
    let mut rig = frost(OFF);
    rig.has_air(2.0, 80.0, "1m");
    rig.off("Heater");
    rig.has_air(2.0, 80.0, "9m");
    assert!(!rig.is_on("Heater"));
    rig.has_air(2.0, 80.0, "2m");
    assert!(rig.is_on("Heater"));
    rig.mode("Heater", Mode::Hand(time("20m")));
    rig.has_air(2.0, 80.0, "10m");
    rig.stop(StopScope::All);
    rig.has_air(2.0, 80.0, "30m");
    assert_eq!(rig.runs_of(id("Heater")).len(), 2);
    assert_eq!(rig.times_logged("F cannot have Heater"), 3);
    rig.resume();
    rig.has_air(2.0, 80.0, "30s");
    assert!(rig.is_on("Heater"));
}

#[test]
fn water_that_reached_its_max_on_waits_for_a_person_while_a_heater_only_rests() {
    let mut rig = Rig::new(site("type = 'bang_bang'; sensor = 'Air.humidity'; setpoint = 60; raise = 'Bed'"));
    rig.has_air(20.0, 30.0, "5h");
    assert_eq!((rig.runs_of(id("Bed")).len(), rig.runs_of(id("Pump")).len()), (1, 1));
    rig.acknowledge();
    rig.has_air(20.0, 30.0, "1m");
    assert!(rig.is_on("Pump"));

    let mut rig = Rig::new(site(&format!("{FROST}; {OFF}")).with_max_on("Heater", "1h"));
    rig.has_air(2.0, 80.0, "90m");
    assert_eq!(rig.timeline(), "5s +Heater, 1h 5s -Heater, 1h 10m 5s +Heater");
}

#[test]
fn a_relay_gets_its_share_of_the_time_within_its_shortest_on_and_off() {
    for (celsius, percent) in [(19.5, 5), (16.0, 40), (10.5, 95)] {
        let mut rig = Rig::new(site(&format!("{PID}; raise = 'Fan'; min_on = '2m'; min_off = '3m'")));
        rig.has_air(celsius, 50.0, "10h");
        assert!(rig.time_on("Fan").abs_diff(time("6m") * percent) < time("6m"), "{:?}", rig.time_on("Fan"));
        for pair in rig.switchings.windows(2) {
            let shortest = if pair[0].1.state == crate::Commanded::On { 120_000 } else { 180_000 };
            assert!(pair[1].0 - pair[0].0 >= shortest, "{}", rig.timeline());
        }
    }
}

#[test]
fn the_integral_winds_up_neither_in_saturation_nor_while_the_output_is_locked() {
    let level = |rig: &Rig| u8::from(rig.function().demands[0].wanted);
    let mut rig = Rig::new(site(&format!("{PID}; i = 2; raise = 'Lamp'")));
    rig.has_air(12.0, 50.0, "3h");
    assert_eq!(rig.status("Lamp").level.map(u8::from), Some(100));
    rig.has_air(20.0, 50.0, "1m");
    assert_eq!(level(&rig), 20);
    rig.mode("Lamp", Mode::Off);
    rig.has_air(20.0, 50.0, "1m");
    rig.has_air(19.0, 50.0, "3h");
    assert_eq!(level(&rig), 30);
}

#[test]
fn the_derivative_brakes_a_reading_that_is_closing_in() {
    let demand = |d: u8| {
        let mut rig = Rig::new(site(&format!("{PID}; d = {d}; raise = 'Lamp'")));
        (0..10).for_each(|step| rig.has_air(10.0 + f64::from(step) / 2.0, 50.0, "30s"));
        u8::from(rig.function().demands[0].wanted)
    };
    // It rises by one degree a minute.
    assert!((19..=20).contains(&(demand(0) - demand(20))));
}

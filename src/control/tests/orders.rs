//! Runs by hand, "off", `max_on` and the stop.

use headgate_hal::{Reported, Switch};

use super::rig::Rig;
use super::sites::{Varied, daily, id, nursery, person};
use super::time;
use super::world::Health;
use crate::*;

#[test]
fn a_run_ends_on_time_and_the_device_holds_the_deadline_too() {
    let mut rig = Rig::new(nursery());
    rig.run("Tap", "10m");
    assert_eq!(rig.commands.last().unwrap().1.switch, Switch::On { limit: time("10m 2s") });
    assert_eq!(rig.status("Tap").ends_in, Some(time("10m")));
    rig.wait("1h");
    assert_eq!(rig.timeline(), "0s +Tap, 10m -Tap");
    rig.assert_logged("Tap ran for 10m, by hand (grower): completed");
}

#[test]
fn a_second_run_replaces_the_first() {
    let mut rig = Rig::new(nursery());
    rig.run("Tap", "10m");
    rig.wait("1m");
    rig.run("Tap", "1m");
    rig.wait("1h");
    assert_eq!(rig.timeline(), "0s +Tap, 2m -Tap");
}

#[test]
fn a_run_that_is_not_confirmed_in_five_seconds_never_begins_later() {
    let mut rig = Rig::new(nursery());
    rig.set_health(id("Tap"), Health::Dead);
    rig.run("Tap", "10m");
    rig.wait("6s");
    assert_eq!(rig.alarms(), [AlarmKind::NotObeying(id("Tap"))]);
    let status = rig.status("Tap");
    assert_eq!((status.reported, status.on_may_have_arrived), (Reported::Unknown, false));
    rig.set_health(id("Tap"), Health::Good);
    rig.wait("1h");
    rig.acknowledge();
    assert_eq!((rig.timeline().as_str(), rig.alarms()), ("", vec![]));
}

#[test]
fn lost_offs_are_repeated_and_raise_an_alarm_until_one_works() {
    let mut rig = Rig::new(nursery().without_timers());
    rig.run("Tap", "1m");
    rig.set_health(id("Tap"), Health::Deaf);
    rig.wait("1h");
    assert_eq!(rig.controller().alarms()[0].message, "Tap should be off, but its device reports on.");
    assert!((350..380).contains(&rig.commands.len()), "one retry in ten seconds");
    rig.set_health(id("Tap"), Health::Good);
    rig.wait("10s");
    rig.acknowledge();
    assert!(!rig.device(id("Tap")).on && rig.alarms().is_empty());
}

#[test]
fn a_slow_device_that_has_answered_is_not_told_again() {
    let mut rig = Rig::new(nursery());
    rig.device(id("Tap")).latency = 900;
    rig.wait("1m");
    rig.commands.clear();
    rig.run("Tap", "1m");
    rig.wait("30s");
    assert_eq!(rig.commands.len(), 2);
}

#[test]
fn a_relay_that_turns_up_on_is_switched_off() {
    let mut rig = Rig::new(nursery());
    rig.tamper(id("Tap"), true);
    rig.wait("1m");
    assert_eq!(rig.timeline(), "0s +Tap, 1s -Tap");
}

#[test]
fn a_valve_that_closes_by_itself_is_logged_as_short_with_an_alarm() {
    let mut rig = Rig::new(nursery());
    rig.run("A", "30m");
    rig.wait("10m");
    rig.tamper(id("A"), false);
    rig.wait("1h");
    assert_eq!(rig.timeline(), "0s +A, 2s +Pump, 10m -A, 10m 1s -Pump");
    rig.assert_logged("A ran for 10m 1s, by hand (grower): the device, or its pump, went off by itself");
    rig.crash_for("1s");
    assert_eq!(rig.alarms(), [AlarmKind::WentOffByItself(id("A"))]);
    rig.order(Order::Acknowledge { only: None, by: person() }).unwrap();
    assert_eq!(rig.alarms(), []);
}

#[test]
fn max_on_refuses_a_longer_run_and_counts_across_renewals() {
    let mut rig = Rig::new(nursery());
    assert!(matches!(rig.try_run("Tap", "121m"), Err(Refusal::TooLong { .. })));
    rig.run("Tap", "90m");
    rig.wait("80m");
    assert_eq!(
        rig.try_run("Tap", "1h").unwrap_err().to_string(),
        "Tap may be on for 2h at most without a break, and this would make it 2h 20m."
    );
    rig.run("Tap", "40m");
    rig.wait("3h");
    assert_eq!((rig.timeline().as_str(), rig.alarms()), ("0s +Tap, 2h -Tap", vec![]));
}

#[test]
fn a_pumps_max_on_refuses_a_run_of_its_valve() {
    let mut rig = Rig::new(nursery().with_max_on("Pump", "30m"));
    assert!(
        matches!(rig.try_run("A", "1h"), Err(Refusal::TooLong { output, .. }) if output.as_str() == "Pump")
    );
}

#[test]
fn reaching_max_on_ends_the_run_with_an_alarm() {
    let mut rig = Rig::at(daily("06:00", &[("A", "3h")]), "05:59");
    rig.wait("4h");
    assert_eq!(rig.timeline(), "1m +A, 1m 2s +Pump, 2h 58s -Pump, 2h 1m -A");
    assert_eq!(rig.alarms(), [AlarmKind::MaxOn(id("A"))]);
}

#[test]
fn a_continuous_output_has_no_cap_but_each_run_still_ends() {
    let mut rig = Rig::new(nursery());
    assert!(matches!(rig.try_run("Light", "8d"), Err(Refusal::TooLong { .. })));
    rig.run("Light", "7d");
    rig.wait("6d");
    rig.run("Light", "7d");
    rig.wait("8d");
    assert_eq!(rig.runs_of(id("Light")), [time("13d")]);
}

#[test]
fn off_ends_every_lease_and_holds_automation_back_even_across_a_restart() {
    let mut rig = Rig::at(daily("06:00", &[("Tap", "2m")]).repeating("5m", "06:20"), "05:59");
    rig.wait("90s");
    rig.run("Tap", "1h");
    rig.off("Tap");
    assert_eq!(rig.status("Tap").held_back_for, Some(OFF_HOLD));
    rig.crash_for("1m");
    rig.wait("1h");
    assert_eq!(rig.timeline(), "1m +Tap, 1m 30s -Tap, 16m +Tap, 18m -Tap");
    rig.assert_logged("Daily skipped Tap: held back after a person switched it off");
}

#[test]
fn off_holds_nothing_back_when_no_sequence_had_the_output() {
    let mut rig = Rig::at(daily("06:00", &[("Tap", "2m")]), "05:59");
    rig.run("Tap", "10m");
    rig.wait("10s");
    rig.off("Tap");
    rig.wait("1h");
    assert_eq!(rig.timeline(), "0s +Tap, 10s -Tap, 1m +Tap, 3m -Tap");
}

#[test]
fn a_run_by_hand_overrides_a_hold_and_outlasts_a_step() {
    let mut rig = Rig::at(daily("06:00", &[("Tap", "2m")]).repeating("5m", "06:10"), "05:59");
    rig.wait("2m");
    rig.off("Tap");
    rig.wait("1m");
    rig.run("Tap", "10m");
    assert_eq!(rig.status("Tap").held_back_for, None);
    rig.wait("1h");
    assert_eq!(rig.timeline(), "1m +Tap, 2m -Tap, 3m +Tap, 13m -Tap");
}

#[test]
fn a_stop_covers_water_and_stop_all_the_rest() {
    let mut rig = Rig::new(nursery());
    rig.run("A", "1h");
    rig.run("Light", "1h");
    rig.wait("1m");
    rig.stop(StopScope::Water);
    assert!(matches!(rig.try_run("Tap", "1m"), Err(Refusal::Stopped(_))));
    assert!(matches!(rig.jog("Pump", "1s"), Err(Refusal::Stopped(_))));
    rig.wait("1m");
    rig.stop(StopScope::All);
    rig.stop(StopScope::Water);
    assert!(matches!(rig.try_run("Light", "1m"), Err(Refusal::Stopped(_))));
    assert_eq!(rig.timeline(), "0s +A, 0s +Light, 2s +Pump, 1m -Pump, 1m 2s -A, 2m -Light");
}

#[test]
fn a_stop_outlasts_a_power_cut_and_keeps_reminding() {
    let mut rig = Rig::at(daily("06:00", &[("A", "10m")]), "05:50");
    rig.stop(StopScope::Water);
    rig.crash();
    rig.reboot();
    rig.start(Some(Voucher::Ntp));
    rig.wait("150m");
    assert_eq!(rig.timeline(), "");
    rig.assert_logged("Daily skipped A: water stopped");
    assert_eq!(
        rig.entries.iter().filter(|entry| matches!(entry.what, Happening::StillStopped(_))).count(),
        3
    );
}

#[test]
fn resuming_replays_nothing() {
    let mut rig = Rig::at(daily("06:00", &[("Tap", "10m"), ("A", "10m")]), "05:59");
    rig.wait("2m");
    rig.stop(StopScope::Water);
    rig.resume();
    rig.wait("23h 59m");
    assert_eq!(rig.local_timeline(), "Mon 06:00:00 +Tap, Mon 06:01:00 -Tap, Tue 06:00:00 +Tap");
}

#[test]
fn without_a_disk_schedules_and_the_stop_go_on_from_memory() {
    let mut rig = Rig::at(daily("06:00", &[("Tap", "2m")]).repeating("5m", "07:00"), "05:59");
    rig.disk.read_only = true;
    rig.tell(Event::Storage { fault: Some("disk full".into()) });
    rig.wait("7m");
    let response = rig
        .controller()
        .clone()
        .handle(Event::Order(Order::Stop { scope: StopScope::All, by: person() }), rig.clocks());
    assert!(matches!(response.effects[..], [.., Effect::Switch(_), Effect::Save]), "switch first, then save");
    rig.stop(StopScope::Water);
    rig.wait("1h");
    assert_eq!(rig.timeline(), "1m +Tap, 3m -Tap, 6m +Tap, 7m -Tap");
    assert_eq!(rig.alarms(), [AlarmKind::Storage]);
    rig.tell(Event::Storage { fault: None });
    assert_eq!(rig.alarms(), []);
}

//! Crashes, clean restarts and rejoining.

use headgate_site::Site;
use jiff::SignedDuration;

use super::rig::Rig;
use super::sites::{Varied, daily, id, nursery};
use super::time;
use super::world::Health;
use crate::*;

fn two_zones() -> Site {
    daily("06:00", &[("A", "10m"), ("B", "10m")])
}

/// Two minutes into its pass, with nothing on the timeline yet.
fn mid_pass(site: Site) -> Rig {
    let mut rig = Rig::at(site, "05:59");
    rig.wait("3m");
    rig.switchings.clear();
    rig
}

#[test]
fn a_restart_goes_safe_pump_first_and_logs_the_run_as_interrupted() {
    let mut rig = Rig::new(nursery().without_timers());
    rig.run("A", "10m");
    rig.wait("2m");
    // The engine saves now and then while something is on.
    rig.tell(Event::Tick);
    rig.disk.memory = rig.controller().memory();
    rig.crash_for("1m");
    rig.wait("1h");
    assert_eq!(rig.timeline(), "0s +A, 2s +Pump, 3m -Pump, 3m 2s -A");
    rig.assert_logged("A ran for at least 2m, by hand (grower): interrupted by a restart");
    assert_eq!(rig.controller().stop(), None);
}

#[test]
fn a_device_that_reconnects_late_is_still_switched_off() {
    let mut rig = Rig::new(nursery().without_timers());
    rig.run("Tap", "10m");
    rig.set_health(id("Tap"), Health::Dead);
    rig.crash_for("1m");
    rig.wait("29m");
    assert_eq!(rig.alarms(), [AlarmKind::NotObeying(id("Tap"))]);
    rig.set_health(id("Tap"), Health::Good);
    rig.wait("1s");
    assert!(!rig.device(id("Tap")).on);
}

#[test]
fn a_shutdown_closes_everything_in_order_and_takes_no_more_orders() {
    let mut rig = mid_pass(two_zones());
    rig.tell(Event::Shutdown);
    assert!(matches!(rig.try_run("Light", "1m"), Err(Refusal::Draining(_))));
    rig.wait("2s");
    assert_eq!((rig.timeline().as_str(), &rig.drained), ("3m -Pump, 3m 2s -A", &Some(vec![])));
}

#[test]
fn an_edit_during_a_shutdown_does_not_end_it_before_the_valve_has_closed() {
    let mut rig = mid_pass(two_zones());
    rig.tell(Event::Shutdown);
    rig.tell(Event::Drain(vec![id("Light")]));
    rig.wait("1s");
    assert_eq!((rig.device(id("A")).on, &rig.drained), (true, &None));
    rig.wait("1s");
    assert_eq!((rig.device(id("A")).on, &rig.drained), (false, &Some(vec![])));
}

#[test]
fn a_pass_is_rejoined_at_its_wall_clock_position_after_the_pumps_rest() {
    let mut rig = mid_pass(two_zones().with_pump("2s", "2s", "30s"));
    rig.crash_for("1m");
    rig.wait("1h");
    let expected = "4m -Pump, 4m 2s -A, 4m 30s +A, 4m 32s +Pump, 11m +B, 11m -A, 20m 58s -Pump, 21m -B";
    assert_eq!(rig.timeline(), expected);
    rig.assert_logged("Daily rejoined its pass after a restart");
}

#[test]
fn a_pass_is_rejoined_only_once() {
    let mut rig = mid_pass(two_zones());
    rig.crash_for("1m");
    rig.wait("1m");
    rig.crash_for("1m");
    rig.wait("1h");
    assert!(rig.timeline().ends_with("4m 7s +Pump, 6m -Pump, 6m 2s -A"), "{}", rig.timeline());
}

#[test]
fn a_pass_outlasts_two_clean_restarts_in_quick_succession() {
    let mut rig = mid_pass(two_zones());
    for _ in 0..2 {
        rig.shut_down();
        rig.start(Some(Voucher::Ntp));
    }
    rig.wait("1h");
    assert_eq!(rig.runs_of(id("B")), [time("10m")]);
}

#[test]
fn a_clock_step_before_the_crash_does_not_move_the_position() {
    let mut rig = mid_pass(two_zones());
    rig.step_clock(SignedDuration::from_hours(7));
    rig.crash_for("1m");
    rig.wait("1h");
    assert!(rig.timeline().ends_with("11m +B, 11m -A, 20m 58s -Pump, 21m -B"), "{}", rig.timeline());
}

#[test]
fn what_a_person_cancelled_before_or_after_the_crash_is_not_rejoined() {
    let cancellations: [fn(&mut Rig); 2] = [
        |rig| rig.off("Pump"),
        |rig| {
            rig.stop(StopScope::Water);
            rig.resume();
        },
    ];
    for cancel in cancellations {
        let (mut before, mut after) = (mid_pass(two_zones()), mid_pass(two_zones()));
        cancel(&mut before);
        before.crash_for("1m");
        after.crash_for("1m");
        cancel(&mut after);
        for mut rig in [before, after] {
            rig.wait("1h");
            assert!(!rig.timeline().contains('+'), "{}", rig.timeline());
        }
    }
}

#[test]
fn a_pass_by_hand_is_not_rejoined() {
    let mut rig = Rig::new(two_zones());
    rig.run_sequence().unwrap();
    rig.wait("2m");
    rig.crash_for("1m");
    rig.wait("1h");
    assert_eq!(rig.timeline(), "0s +A, 2s +Pump, 3m -Pump, 3m 2s -A");
}

#[test]
fn after_a_boot_nothing_is_rejoined_until_the_clock_is_vouched_for() {
    let mut rig = mid_pass(two_zones());
    rig.crash();
    rig.reboot();
    rig.start(None);
    rig.wait("12m");
    rig.tell(Event::ClockVouched(Voucher::Ntp));
    rig.wait("1h");
    assert_eq!(rig.timeline(), "3m -Pump, 3m 2s -A, 15m +B, 15m 2s +Pump, 20m 58s -Pump, 21m -B");
}

use headgate_hal::Switch;
use headgate_site::{OutputKind, Site};

use super::rig::Rig;
use super::sites::*;
use super::time;
use super::world::Health;
use crate::*;

/// `Vent` travels in 100 s, and pauses for 2 s.
fn with_vent(mut site: Site, safe_position: Option<u8>) -> Site {
    let motor = add_output(&mut site, "Vent", OutputKind::Vent).motor.as_mut().unwrap();
    motor.safe_position = safe_position.map(percent);
    site
}

fn homed() -> Rig {
    let mut rig = Rig::new(with_vent(nursery(), None));
    rig.set("Vent", 0, "1h").unwrap();
    rig.wait("5m");
    rig.switchings.clear();
    rig
}

fn estimate(rig: &Rig) -> Option<u8> {
    rig.status("Vent").motor.unwrap().estimated_position.map(u8::from)
}

fn position(rig: &Rig) -> u8 {
    (rig.judge.vents.position(id("Vent")) * 100.0).round() as u8
}

#[test]
fn a_position_is_unknown_until_the_nearer_end_stop_has_been_found() {
    let mut rig = Rig::new(with_vent(nursery(), None));
    rig.set("Vent", 30, "1h").unwrap();
    rig.wait("1m");
    assert_eq!(estimate(&rig), None);
    rig.wait("2h");
    assert_eq!(rig.timeline(), "2s <Vent, 2m 2s -Vent, 2m 4s >Vent, 2m 34s -Vent");
    assert_eq!((estimate(&rig), position(&rig)), (Some(30), 30));
}

#[test]
fn reversing_waits_for_the_other_relay_to_confirm_off_and_then_pauses() {
    let mut rig = homed();
    rig.set("Vent", 80, "1h").unwrap();
    rig.wait("40s");
    rig.device(id("Vent")).latency = 800;
    rig.set("Vent", 21, "1h").unwrap();
    rig.wait("5m");
    assert_eq!(rig.timeline(), "5m >Vent, 5m 40.8s -Vent, 5m 43s <Vent, 6m 3s -Vent");
    assert_eq!((estimate(&rig), position(&rig)), (Some(21), 21));
}

#[test]
fn a_welded_relay_keeps_the_other_direction_off_for_good() {
    let mut rig = homed();
    rig.set("Vent", 50, "1h").unwrap();
    rig.set_health(id("Vent"), Health::Stuck);
    rig.wait("10s");
    rig.set("Vent", 0, "1h").unwrap();
    rig.wait("1m");
    assert_eq!((estimate(&rig), rig.alarms()), (None, vec![AlarmKind::NotObeying(id("Vent"))]));
    rig.set_health(id("Vent"), Health::Good);
    rig.wait("1h");
    assert!(!rig.timeline().contains('<'), "an order that failed began later: {}", rig.timeline());
}

#[test]
fn a_restart_a_lost_board_or_an_unconfirmed_command_makes_the_position_unknown() {
    let troubles: [fn(&mut Rig); 4] = [
        |rig| rig.crash_for("1s"),
        |rig| rig.set_health(id("Vent").twin(), Health::Dead),
        |rig| rig.tamper(id("Vent"), true),
        |rig| {
            rig.set_health(id("Vent"), Health::Deaf);
            rig.set("Vent", 50, "1h").unwrap();
        },
    ];
    for trouble in troubles {
        let mut rig = homed();
        rig.off("Vent");
        assert_eq!(estimate(&rig), Some(0));
        trouble(&mut rig);
        rig.wait("1m");
        assert_eq!(estimate(&rig), None);
    }
}

#[test]
fn the_devices_timer_halts_a_motor_when_the_daemon_is_dead() {
    let mut rig = homed();
    rig.set("Vent", 40, "1h").unwrap();
    assert_eq!(rig.commands.last().unwrap().1.switch, Switch::On { limit: time("45s") });
    rig.crash();
    rig.wait("1h");
    assert_eq!(rig.timeline(), "5m >Vent, 5m 45s -Vent");
}

#[test]
fn stop_all_halts_a_motor_and_a_plain_stop_does_not() {
    let mut rig = homed();
    rig.set("Vent", 90, "1h").unwrap();
    rig.stop(StopScope::Water);
    rig.wait("25s");
    rig.stop(StopScope::All);
    rig.resume();
    rig.wait("2h");
    assert_eq!((estimate(&rig), position(&rig)), (Some(25), 25));
}

#[test]
fn the_safe_position_is_taken_after_a_start_and_when_a_lease_runs_out() {
    let mut rig = Rig::new(with_vent(nursery(), Some(10)));
    rig.wait("10m");
    assert_eq!(rig.timeline(), "5s <Vent, 2m 5s -Vent, 2m 7s >Vent, 2m 17s -Vent");
    rig.set("Vent", 60, "10m").unwrap();
    rig.wait("9m");
    assert_eq!(position(&rig), 60);
    rig.wait("5m");
    assert_eq!(position(&rig), 10);
}

#[test]
fn off_a_lock_a_stop_and_a_shutdown_halt_without_going_to_the_safe_position() {
    let halts: [fn(&mut Rig); 4] = [
        |rig| rig.off("Vent"),
        |rig| {
            rig.mode("Vent", Mode::Off);
            rig.crash_for("1s");
        },
        |rig| {
            rig.stop(StopScope::All);
            rig.crash_for("1s");
        },
        Rig::shut_down,
    ];
    for halt in halts {
        let mut rig = Rig::new(with_vent(nursery(), Some(0)));
        rig.wait("5m");
        rig.set("Vent", 90, "10m").unwrap();
        rig.wait("20s");
        halt(&mut rig);
        rig.wait("1h");
        assert_eq!(position(&rig), 20);
    }
}

#[test]
fn a_board_that_comes_late_still_gets_its_safe_position() {
    let mut rig = Rig::unstarted(with_vent(nursery(), Some(0)), "12:00");
    rig.set_health(id("Vent"), Health::Dead);
    rig.start(Some(Voucher::Ntp));
    rig.wait("20m");
    rig.set_health(id("Vent"), Health::Good);
    rig.wait("5m");
    assert_eq!((estimate(&rig), position(&rig), rig.alarms()), (Some(0), 0, vec![]));
}

#[test]
fn a_step_opens_a_vent_and_a_persons_position_outranks_it() {
    let mut rig = Rig::new(with_vent(daily("12:10", &[("Vent", "1h")]), Some(0)));
    rig.wait("15m");
    assert_eq!(position(&rig), 100);
    assert!(matches!(rig.set("Vent", 40, "1m"), Err(Refusal::TooShortToMove { .. })));
    rig.set("Vent", 40, "10m").unwrap();
    for wanted in [40, 100, 100, 100, 100, 100, 0] {
        rig.wait("9m");
        assert_eq!(position(&rig), wanted);
    }
}

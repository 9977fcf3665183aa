use headgate_site::{OutputKind, Site};

use super::rig::Rig;
use super::sites::*;
use super::time;
use super::world::Health;
use crate::*;

fn on_mains() -> Site {
    nursery().with_output("Pump", |supply| supply.kind = OutputKind::Master)
}

fn with_short_timers() -> Site {
    let mut site = nursery();
    site.outputs.iter_mut().for_each(|output| output.board = name(BRIEF));
    site
}

/// `A` has failed to close, while `B` was to go on.
fn stuck_open(site: Site) -> Rig {
    let mut rig = Rig::new(site.without_timers());
    rig.run("A", "1m");
    rig.run("B", "1h");
    rig.set_health(id("A"), Health::Deaf);
    rig.wait("10m");
    rig
}

#[test]
fn two_lost_offs_are_made_good_without_an_alarm() {
    let mut rig = Rig::new(on_mains().without_timers());
    rig.run("A", "1m");
    rig.wait("57s");
    rig.set_health(id("Pump"), Health::Deaf);
    rig.wait("2.5s");
    rig.set_health(id("Pump"), Health::Good);
    rig.wait("1m");
    assert_eq!((rig.timeline().as_str(), rig.alarms()), ("0s +A, 2s +Pump, 1m -Pump, 1m 2s -A", vec![]));
}

#[test]
fn a_valve_that_will_not_close_has_its_pump_or_master_valve_shut_until_it_does() {
    for site in [nursery(), on_mains()] {
        let mut rig = stuck_open(site);
        assert_eq!(rig.timeline(), "0s +A, 0s +B, 2s +Pump, 1m 5s -Pump, 1m 7s -B");
        rig.assert_logged("B ran for 1m 7s, by hand (grower): the supply was shut because A would not close");
        assert_eq!(
            rig.try_run("C", "1m"),
            Err(Refusal::SupplyShut { supply: name("Pump"), valve: name("A") })
        );
        rig.set_health(id("A"), Health::Good);
        rig.wait("10s");
        assert!(!rig.device(id("A")).on);
        rig.run("C", "1m");
    }
}

#[test]
fn locking_the_stuck_valve_off_gives_its_neighbours_water_again() {
    let mut rig = stuck_open(nursery());
    rig.mode("A", Mode::Off);
    rig.run("C", "1m");
    rig.wait("10s");
    assert!(rig.device(id("Pump")).on);
}

#[test]
fn the_alarm_stays_until_the_output_obeys_and_a_person_has_acknowledged() {
    let mut rig = stuck_open(nursery());
    let latched = [AlarmKind::NotObeying(id("A"))];
    rig.acknowledge();
    assert_eq!(rig.alarms(), latched);
    rig.set_health(id("A"), Health::Good);
    rig.wait("1m");
    rig.crash_for("1m");
    rig.wait("10s");
    assert_eq!(rig.alarms(), latched);
    rig.acknowledge();
    assert_eq!(rig.alarms(), []);
}

#[test]
fn an_idle_board_that_is_away_needs_no_acknowledgement_and_briefly_no_alarm() {
    let mut rig = Rig::new(nursery());
    rig.set_health(id("A"), Health::Dead);
    rig.wait("50s");
    assert_eq!(rig.alarms(), []);
    rig.wait("20s");
    assert_eq!(rig.alarms(), [AlarmKind::NotAnswering(id("A"))]);
    rig.run("B", "1m");
    rig.set_health(id("A"), Health::Good);
    rig.wait("5s");
    assert_eq!(rig.alarms(), []);
}

#[test]
fn a_timer_shorter_than_the_run_is_renewed() {
    let mut rig = Rig::new(with_short_timers());
    rig.run("A", "30m");
    rig.wait("1h");
    assert_eq!((rig.timeline().as_str(), rig.alarms()), ("0s +A, 2s +Pump, 29m 58s -Pump, 30m -A", vec![]));
}

#[test]
fn short_timers_still_stop_the_pump_first_when_the_daemon_is_dead() {
    let mut rig = Rig::new(with_short_timers());
    rig.run("A", "30m");
    rig.wait("10m 10s");
    rig.crash();
    rig.wait("1h");
    assert_eq!(rig.timeline(), "0s +A, 2s +Pump, 10m 55s -Pump, 11m -A");
}

#[test]
fn a_device_whose_timer_runs_ten_times_too_long_is_still_closed_on_time() {
    let mut rig = Rig::new(nursery());
    rig.device(id("Tap")).timer_stretch = 10;
    rig.run("Tap", "11s");
    rig.wait("1h");
    assert_eq!(rig.runs_of(id("Tap")), [time("11s")]);
}

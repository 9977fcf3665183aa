//! Trials of a device's own timer.

use super::rig::Rig;
use super::sites::{id, nursery, person};
use super::time;
use crate::*;

fn settled(site: headgate_site::Site) -> Rig {
    let mut rig = Rig::new(site);
    rig.wait("1m");
    rig
}

fn try_timer(rig: &mut Rig, output: &str) -> Result<(), Refusal> {
    rig.order(Order::TryTimer { output: id(output), by: person() })
}

#[test]
fn the_device_ends_the_trial_and_no_pump_follows() {
    let mut site = nursery();
    for timing in site.outputs.iter_mut().filter_map(|output| output.pump.as_mut()) {
        (timing.lead, timing.lag) = (time("100ms"), time("100ms"));
    }
    let mut rig = settled(site);
    try_timer(&mut rig, "A").unwrap();
    rig.wait("1m");
    assert_eq!((rig.timeline().as_str(), rig.alarms()), ("1m +A, 1m 5s -A", vec![]));
    assert!(rig.controller().timer_ran_out(id("A")).is_some());
}

#[test]
fn the_lease_ends_a_trial_that_the_device_does_not() {
    let mut rig = settled(nursery());
    rig.device(id("A")).timer_stretch = 10;
    try_timer(&mut rig, "A").unwrap();
    rig.wait("1m");
    assert_eq!(rig.timeline(), "1m +A, 1m 20s -A");
    assert_eq!(rig.controller().timer_ran_out(id("A")), None);
}

#[test]
fn a_device_that_drops_out_is_not_switched_on_again_with_no_time_left() {
    let mut rig = settled(nursery());
    try_timer(&mut rig, "A").unwrap();
    rig.wait("1s");
    rig.set_health(id("A"), super::world::Health::Dead);
    rig.wait("10s");
    assert_eq!(rig.status("A").commanded, Some(Commanded::Off));
    assert_eq!(rig.controller().timer_ran_out(id("A")), None);
}

#[test]
fn a_trial_is_bound_by_the_stop_and_the_interlocks() {
    let mut rig = settled(nursery());
    assert!(matches!(try_timer(&mut rig, "Pump"), Err(Refusal::FollowsValves(_))));
    rig.run("B", "1m");
    assert!(matches!(try_timer(&mut rig, "A"), Err(Refusal::NotAtRest(_))));
    rig.stop(StopScope::Water);
    rig.wait("1m");
    assert!(matches!(try_timer(&mut rig, "A"), Err(Refusal::Stopped(_))));
}

#[test]
fn a_neighbours_pump_does_not_count_on_a_valve_on_trial() {
    let mut rig = settled(nursery());
    rig.device(id("A")).timer_stretch = 10;
    try_timer(&mut rig, "A").unwrap();
    rig.run("B", "10s");
    rig.wait("1m");
    assert_eq!(rig.timeline(), "1m +A, 1m +B, 1m 2s +Pump, 1m 8s -Pump, 1m 10s -B, 1m 20s -A");
}

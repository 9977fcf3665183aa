//! The wired stop button.

use headgate_hal::Fault;
use headgate_hal::pi::Pull;
use headgate_site::{Site, StopButton};

use super::rig::Rig;
use super::sites::{daily, nursery, person};
use crate::*;

fn with_button(site: Site) -> Site {
    let button = StopButton { chip: None, line: 27, is_normally_closed: true, pull: Pull::Up };
    Site { stop_button: Some(button), ..site }
}

fn press(rig: &mut Rig, is_pressed: bool) {
    rig.tell(Event::StopButton(Ok(is_pressed)));
}

fn resume(rig: &mut Rig) -> Result<(), Refusal> {
    rig.order(Order::Resume { by: person() })
}

#[test]
fn a_press_stops_all_with_no_disk_and_holds_until_it_is_released_and_a_person_resumes() {
    let mut rig = Rig::new(with_button(nursery()));
    rig.disk.read_only = true;
    press(&mut rig, false);
    rig.run("A", "10m");
    rig.wait("5s");
    press(&mut rig, true);
    rig.wait("5s");
    assert_eq!(rig.timeline(), "0s +A, 2s +Pump, 5s -Pump, 7s -A");
    rig.assert_logged("Everything stopped by the stop button");
    assert_eq!(resume(&mut rig), Err(Refusal::ButtonPressed));
    press(&mut rig, false);
    assert!(matches!(rig.try_run("Tap", "1m"), Err(Refusal::Stopped(_))));
    assert_eq!((resume(&mut rig), rig.try_run("Tap", "1m")), (Ok(()), Ok(())));
}

#[test]
fn a_press_widens_a_stop_of_the_water() {
    let mut rig = Rig::new(with_button(nursery()));
    rig.stop(StopScope::Water);
    press(&mut rig, true);
    assert_eq!(rig.controller().stop().unwrap().scope, StopScope::All);
}

#[test]
fn a_pass_is_not_rejoined_before_the_button_has_been_read() {
    for is_pressed in [true, false] {
        let mut rig = Rig::at(with_button(daily("06:00", &[("Tap", "10m")])), "05:59");
        rig.wait("3m");
        rig.crash_for("1m");
        rig.wait("0.5s");
        rig.switchings.clear();
        assert_eq!(
            (rig.status("Tap").commanded, resume(&mut rig)),
            (Some(Commanded::Off), Err(Refusal::ButtonUnread))
        );
        press(&mut rig, is_pressed);
        rig.wait("1h");
        assert_eq!(rig.switchings.len(), if is_pressed { 0 } else { 2 });
    }
}

#[test]
fn a_button_that_fails_or_falls_silent_raises_an_alarm_and_watering_goes_on() {
    let mut rig = Rig::new(with_button(nursery()));
    rig.wait("2s");
    assert_eq!((rig.alarms(), rig.try_run("Tap", "1m")), (vec![AlarmKind::StopButton], Ok(())));
    press(&mut rig, false);
    rig.wait("14s");
    assert_eq!(rig.alarms(), []);
    rig.wait("1s");
    assert_eq!(rig.alarms(), [AlarmKind::StopButton]);
    press(&mut rig, false);
    rig.tell(Event::StopButton(Err(Fault::Unreachable("busy".into()))));
    rig.wait("1m");
    assert_eq!((rig.alarms(), rig.timeline().as_str()), (vec![AlarmKind::StopButton], "2s +Tap, 1m 2s -Tap"));
}

#[test]
fn a_fault_does_not_release_a_pressed_button_but_removing_it_does() {
    let mut rig = Rig::new(with_button(nursery()));
    press(&mut rig, true);
    rig.tell(Event::StopButton(Err(Fault::Timeout)));
    assert_eq!(resume(&mut rig), Err(Refusal::ButtonPressed));
    rig.change(|site| Site { stop_button: None, ..site });
    assert!(rig.controller().stop().is_some());
    assert_eq!((resume(&mut rig), rig.alarms()), (Ok(()), vec![]));
}

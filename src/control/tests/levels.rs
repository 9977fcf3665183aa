use headgate_hal::Reported;
use headgate_site::Site;

use super::rig::Rig;
use super::sites::*;
use super::time;
use super::world::Health;
use crate::*;

fn dimmable(site: Site) -> Rig {
    Rig::new(site.with_output("Light", |light| light.board = name(DIMMERS)))
}

#[test]
fn a_persons_level_outranks_a_step_and_gives_way_again_without_a_blink() {
    let mut rig = dimmable(daily("12:01", &[("Light", "10m")]));
    rig.wait("2m");
    rig.set("Light", 40, "1m").unwrap();
    assert_eq!(rig.device(id("Light")).level, 40);
    rig.wait("2m");
    assert_eq!(rig.device(id("Light")).level, 100);
    rig.wait("1h");
    assert_eq!(rig.runs_of(id("Light")), [time("10m")]);
    rig.assert_logged("Light ran for 10m, sequence Daily and by hand (grower): completed");
}

#[test]
fn a_new_level_is_unconfirmed_until_the_device_reports_it() {
    let mut rig = dimmable(nursery());
    rig.set("Light", 40, "1h").unwrap();
    rig.set_health(id("Light"), Health::Deaf);
    rig.set("Light", 70, "1h").unwrap();
    rig.wait("6s");
    let status = rig.status("Light");
    assert_eq!(
        (status.level, status.reported, status.confirmed),
        (Some(percent(70)), Reported::Unknown, false)
    );
    assert_eq!(rig.alarms(), [AlarmKind::NotObeying(id("Light"))]);
    rig.set_health(id("Light"), Health::Good);
    rig.wait("10s");
    assert!(rig.status("Light").confirmed && rig.device(id("Light")).level == 70);
}

#[test]
fn a_plain_relay_takes_no_level() {
    let mut rig = dimmable(nursery());
    assert_eq!(rig.set("Tap", 50, "1m"), Err(Refusal::NoLevels(name("Tap"))));
    assert_eq!(rig.set("Light", 0, "1m"), Err(Refusal::ZeroLevel));
}

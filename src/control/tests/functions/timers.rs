use jiff::SignedDuration;

use super::{Rig, site, time};
use crate::forecast::Forecast;
use crate::{AlarmKind, Event, StopScope, Voucher};

const AT_ONE: &str = "type = 'daily_time'; at = '13:00'; actions = [{ output = 'Tap', run = '5m' }]";
const EVENING: &str = "type = 'daily_span'; start = '22:00'; end = '02:00'; days = 'mon'; outputs = 'Lamp'";

#[test]
fn a_daily_start_is_made_once_through_a_clock_step_and_a_restart() {
    let mut rig = Rig::new(site(AT_ONE));
    rig.wait("70m");
    rig.step_clock(SignedDuration::from_mins(-30));
    rig.wait("10m");
    rig.crash_for("1s");
    rig.wait("25h");
    assert_eq!(
        rig.local_timeline(),
        "Mon 13:00:00 +Tap, Mon 13:05:00 -Tap, Tue 13:00:00 +Tap, Tue 13:05:00 -Tap"
    );
}

#[test]
fn a_start_that_fell_while_the_daemon_was_down_is_missed_with_an_alarm() {
    let mut rig = Rig::new(site(AT_ONE));
    rig.crash_for("2h");
    assert_eq!(rig.timeline(), "");
    assert!(rig.alarms().contains(&AlarmKind::MissedStart(rig.site.functions[0].id)));
    rig.assert_logged("F missed its starts from 2027-01-04 13:00");
}

#[test]
fn a_timer_waits_for_the_clock_while_a_sensor_rule_does_not() {
    let cooling = "[[function]]; name = 'G'; active = true; type = 'bang_bang'; sensor = 'Air.temperature'; setpoint = 25; lower = 'Fan'";
    let mut rig = Rig::unstarted(site(&format!("{AT_ONE}; {cooling}")), "12:58");
    rig.start(None);
    rig.has_air(30.0, 50.0, "5m");
    assert!(rig.is_on("Fan") && !rig.is_on("Tap"));
    rig.tell(Event::ClockVouched(Voucher::Ntp));
    assert!(rig.is_on("Tap"));
}

#[test]
fn a_stopped_start_is_logged_and_not_replayed() {
    let mut rig = Rig::new(site(AT_ONE));
    rig.stop(StopScope::Water);
    rig.wait("61m");
    rig.resume();
    rig.wait("1h");
    assert_eq!(rig.timeline(), "");
    rig.assert_logged("F cannot have Tap: water stopped");
}

#[test]
fn a_span_crosses_midnight_is_taken_up_after_a_restart_and_never_comes_twice() {
    let mut rig = Rig::at(site(EVENING), "21:00");
    rig.wait("2h");
    rig.shut_down();
    rig.wait("1m");
    rig.start(Some(Voucher::Ntp));
    rig.wait("4h");
    rig.step_clock(SignedDuration::from_hours(-3));
    rig.wait("30h");
    assert_eq!(
        rig.local_timeline(),
        "Mon 22:00:00 +Lamp, Mon 23:00:00 -Lamp, Mon 23:01:00 +Lamp, Tue 02:00:00 -Lamp"
    );
}

#[test]
fn an_interval_keeps_to_its_grid_and_a_delayed_run_follows() {
    let keys = "type = 'interval'; every = '2h'; offset = '15m'; \
        actions = [{ output = 'Fan', run = '1m' }, { output = 'Tap', run = '1m', after = '5m' }]";
    let mut rig = Rig::at(site(keys), "12:20");
    rig.wait("3h");
    assert_eq!(
        rig.local_timeline(),
        "Mon 14:15:00 +Fan, Mon 14:16:00 -Fan, Mon 14:20:00 +Tap, Mon 14:21:00 -Tap"
    );
}

#[test]
fn a_sun_timer_goes_by_the_sites_own_sunset() {
    let mut rig =
        Rig::new(site("type = 'sun'; event = 'sunset'; before = '30m'; actions = [{ output = 'Lamp' }]"));
    rig.wait("12h");
    let site = &rig.site;
    let day = headgate_agronomy::sun::SunDay::new(
        jiff::civil::date(2027, 1, 4),
        site.position.unwrap(),
        &site.timezone,
    );
    assert_eq!(rig.switchings[0].1.at, day.unwrap().sunset.unwrap() - time("30m"));
    assert_eq!(rig.switchings.len(), 2);
}

#[test]
fn a_curve_ramps_without_a_blink_and_a_plan_shows_it_but_no_sensor_rule() {
    let keys = "type = 'curve'; outputs = 'Lamp'; \
        points = [{ at = '13:00', value = 0 }, { at = '14:00', value = 60 }, { at = '15:00', value = 0 }]; \
        [[function]]; name = 'G'; active = true; type = 'bang_bang'; sensor = 'Air.temperature'; setpoint = 5; \
        raise = 'Fan'; fallback = { output = 'Fan', level = 50 }";
    let mut rig = Rig::new(site(keys));
    let mut plan = Forecast::of_site(rig.site.clone(), rig.wall());
    rig.wait("90m");
    assert_eq!(rig.status("Lamp").level.map(u8::from), Some(30));
    rig.wait("3h");
    plan.run_until(rig.wall());
    let lamp = rig
        .switchings
        .iter()
        .map(|(_, switching)| *switching)
        .filter(|each| each.output == super::id("Lamp"));
    assert_eq!(plan.switchings, lamp.collect::<Vec<_>>());
    assert_eq!((rig.runs_of(super::id("Lamp")).len(), plan.switchings.len()), (1, 120));
}

#[test]
fn a_renamed_function_runs_on_and_a_deactivated_one_ends_at_once() {
    let mut rig = Rig::new(site(AT_ONE));
    rig.wait("61m");
    let renamed = super::text(AT_ONE).replace("'F'", "'Flush'");
    for text in [renamed.clone(), renamed.replace("active = true", "active = false")] {
        rig.edit(headgate_site::file::import(&text, &rig.site).unwrap().site);
        rig.wait("1m");
    }
    assert_eq!(rig.local_timeline(), "Mon 13:00:00 +Tap, Mon 13:02:00 -Tap");
}

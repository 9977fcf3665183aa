//! A wall clock that is wrong, doubted or stepped.

use jiff::SignedDuration;

use super::rig::Rig;
use super::sites::{Varied, daily, id, sequence_id};
use super::time;
use crate::*;

const MISSED: fn() -> AlarmKind = || AlarmKind::MissedStart(sequence_id("Daily"));

/// Booted at 05:55 with nobody to vouch for that.
fn doubted() -> Rig {
    let mut rig = Rig::unstarted(daily("06:00", &[("Tap", "10m")]), "05:55");
    rig.start(None);
    rig
}

/// Switched off at 05:00, and booted at noon the day before.
fn booted_in_the_past(voucher: Option<Voucher>) -> Rig {
    let mut rig = Rig::at(daily("13:00", &[("Tap", "10m")]), "05:00");
    rig.crash();
    rig.reboot();
    rig.step_clock(SignedDuration::from_hours(-17));
    rig.start(voucher);
    rig
}

#[test]
fn a_start_waits_for_the_clock_to_be_vouched_for() {
    let mut rig = doubted();
    rig.wait("7m");
    rig.tell(Event::ClockVouched(Voucher::Ntp));
    rig.wait("1h");
    assert_eq!(
        (rig.local_timeline().as_str(), rig.alarms()),
        ("Mon 06:02:00 +Tap, Mon 06:12:00 -Tap", vec![])
    );
}

#[test]
fn after_ten_minutes_starts_go_on_with_an_alarm() {
    let mut rig = doubted();
    rig.wait("1h");
    assert_eq!(rig.local_timeline(), "Mon 06:05:00 +Tap, Mon 06:15:00 -Tap");
    assert_eq!(
        (rig.controller().clock_trust(), rig.alarms()),
        (ClockTrust::Assumed, vec![AlarmKind::ClockUnverified])
    );
    rig.tell(Event::ClockVouched(Voucher::Person));
    assert_eq!(rig.alarms(), []);
}

#[test]
fn a_clock_before_the_last_saved_time_holds_starts_but_not_runs_by_hand() {
    for voucher in [None, Some(Voucher::Rtc)] {
        let mut rig = booted_in_the_past(voucher);
        assert_eq!(
            (rig.controller().clock_trust(), rig.alarms()),
            (ClockTrust::Waiting, vec![AlarmKind::ClockBehind])
        );
        rig.run("Light", "1m");
        rig.wait("2h");
        assert_eq!(rig.timeline(), "0s +Light, 1m -Light");
        rig.step_clock(SignedDuration::from_hours(17));
        rig.tell(Event::ClockVouched(Voucher::Person));
        rig.wait("7h");
        assert!(rig.local_timeline().ends_with("Mon 13:00:00 +Tap, Mon 13:10:00 -Tap"));
        assert_eq!(rig.alarms(), []);
    }
}

#[test]
fn a_doubted_clock_does_not_replace_the_last_saved_time() {
    let mut rig = booted_in_the_past(None);
    rig.wait("1m");
    rig.shut_down();
    rig.start(None);
    assert_eq!(rig.alarms(), [AlarmKind::ClockBehind]);
}

#[test]
fn a_persons_word_for_the_clock_lasts_until_the_machine_boots() {
    let mut rig = doubted();
    rig.tell(Event::ClockVouched(Voucher::Person));
    rig.crash();
    rig.start(None);
    assert_eq!(rig.controller().clock_trust(), ClockTrust::Vouched(Voucher::Person));
    rig.crash();
    rig.reboot();
    rig.start(None);
    assert_eq!(rig.controller().clock_trust(), ClockTrust::Waiting);
}

#[test]
fn steps_of_seven_hours_neither_change_a_run_nor_repeat_it_nor_cause_a_burst() {
    let mut rig = Rig::at(daily("06:00", &[("Tap", "10m")]).repeating("2h", "12:30"), "05:59");
    rig.wait("3m");
    rig.step_clock(SignedDuration::from_hours(7));
    rig.assert_logged("Daily missed its starts from 2027-01-04 08:00");
    rig.wait("3m");
    rig.step_clock(SignedDuration::from_hours(-7) - SignedDuration::from_mins(30));
    rig.wait("2h");
    assert_eq!((rig.timeline().as_str(), rig.alarms()), ("1m +Tap, 11m -Tap", vec![MISSED()]));
    rig.wait("1h");
    assert!(rig.local_timeline().ends_with("Mon 08:00:00 +Tap, Mon 08:10:00 -Tap"));
}

#[test]
fn a_day_spent_in_the_future_does_not_block_the_days_before_it() {
    let mut rig = Rig::at(daily("06:00", &[("Tap", "10m")]), "05:59");
    rig.step_clock(SignedDuration::from_hours(48));
    rig.wait("1h");
    rig.step_clock(SignedDuration::from_hours(-48));
    rig.crash_for("1s");
    rig.wait("3d");
    let days: Vec<_> = rig.disk.starts.iter().map(|start| start.local.day()).collect();
    assert_eq!(days, [6, 5, 7]);
}

#[test]
fn a_start_that_is_noticed_within_a_minute_runs_in_full() {
    let mut rig = Rig::at(daily("06:00", &[("Tap", "10m")]), "05:59");
    rig.step_clock(SignedDuration::from_secs(110));
    rig.wait("1h");
    assert_eq!((rig.runs_of(id("Tap")), rig.alarms()), (vec![time("10m")], vec![]));
}

#[test]
fn a_start_that_fell_while_the_daemon_was_down_is_missed_with_an_alarm() {
    let mut rig = Rig::at(daily("06:00", &[("Tap", "10m")]), "05:59");
    rig.crash_for("90s");
    rig.wait("1h");
    assert_eq!((rig.timeline().as_str(), rig.alarms()), ("", vec![MISSED()]));
}

//! Midnight, daylight saving and the plan.

use std::sync::Arc;

use jiff::Timestamp;

use super::rig::Rig;
use super::sites::{Varied, daily, id, sequence_id};
use super::time;
use crate::forecast::Forecast;
use crate::*;

fn first_on(rig: &Rig) -> Timestamp {
    rig.switchings[0].1.at
}

#[test]
fn a_time_that_spring_skips_runs_once_at_the_change() {
    let mut rig = Rig::at(daily("02:30", &[("Tap", "10m")]), "2027-03-28 00:00");
    rig.wait("20h");
    assert_eq!(rig.local_timeline(), "Sun 03:00:00 +Tap, Sun 03:10:00 -Tap");
}

#[test]
fn repeats_that_spring_skips_share_one_start() {
    let mut rig = Rig::at(daily("01:40", &[("Tap", "1m")]).repeating("20m", "03:30"), "2027-03-28 01:39");
    rig.wait("20h");
    assert_eq!(rig.timeline(), "1m +Tap, 2m -Tap, 21m +Tap, 22m -Tap, 41m +Tap, 42m -Tap");
    assert_eq!(rig.alarms(), []);
}

#[test]
fn a_time_that_autumn_repeats_runs_at_its_first_coming_even_with_a_restart_between() {
    let mut rig = Rig::at(daily("02:30", &[("Tap", "10m")]), "2027-10-31 00:00");
    rig.wait("3h 10m");
    rig.crash_for("1m");
    rig.wait("20h");
    assert_eq!(first_on(&rig), "2027-10-31T02:30+02:00".parse().unwrap());
    assert_eq!((rig.runs_of(id("Tap")), rig.alarms()), (vec![time("10m")], vec![]));
}

#[test]
fn every_start_of_a_year_is_at_its_local_time() {
    for zone in ["Europe/Berlin", "America/New_York", "Australia/Lord_Howe"] {
        let mut rig = Rig::at(daily("06:00", &[("Tap", "10m")]).in_zone(zone), "00:00");
        rig.wait("365d");
        let timeline = rig.local_timeline();
        assert_eq!((timeline.matches("06:00:00 +Tap").count(), timeline.matches('+').count()), (365, 365));
    }
}

#[test]
fn a_pass_that_crosses_midnight_belongs_to_the_day_on_which_it_began() {
    let site = daily("23:30", &[("Tap", "25m"), ("Light", "25m"), ("Well", "25m")]);
    let site =
        site.with_sequence(|sequence| sequence.days[..6].iter_mut().for_each(|day| day.enabled = false));
    let mut rig = Rig::new(site);
    rig.wait("8d");
    assert!(rig.local_timeline().starts_with("Sun 23:30:00 +Tap"));
    assert!(rig.local_timeline().ends_with("Mon 00:45:00 -Well"));
    assert_eq!(
        rig.disk.starts.iter().map(|start| start.local.to_string()).collect::<Vec<_>>(),
        ["2027-01-10T23:30:00"]
    );
}

#[test]
fn a_window_across_midnight_includes_the_small_hours() {
    let site = daily("22:00", &[("Tap", "1m")]).repeating("3h", "04:00");
    let mut rig = Rig::new(site.with_sequence(|sequence| sequence.days[1].enabled = false));
    rig.wait("2d");
    assert_eq!(
        rig.local_timeline(),
        "Mon 22:00:00 +Tap, Mon 22:01:00 -Tap, Tue 01:00:00 +Tap, Tue 01:01:00 -Tap"
    );
}

#[test]
fn coming_starts_never_move_and_are_what_then_runs() {
    for zone in ["Pacific/Auckland", "America/Los_Angeles"] {
        let site = daily("23:58", &[("Tap", "1m")]).repeating("3m", "00:03").in_zone(zone);
        let mut rig = Rig::new(site.with_sequence(|sequence| sequence.days[2].enabled = false));
        let next =
            |rig: &Rig, after| rig.controller().next_start(sequence_id("Daily"), after).map(|start| start.at);
        let end = rig.wall() + time("7d");
        let plan: Vec<_> =
            std::iter::successors(next(&rig, rig.wall()), |&at| next(&rig, at)).take(13).collect();
        while rig.wall() < end {
            assert_eq!(next(&rig, rig.wall()).as_ref(), plan.iter().find(|&&at| at > rig.wall()));
            rig.wait("1m");
        }
        let ons = rig.switchings.iter().filter(|(_, switching)| switching.state == Commanded::On);
        assert_eq!(ons.map(|(_, switching)| switching.at).collect::<Vec<_>>(), plan[..12]);
    }
}

#[test]
fn a_plan_has_the_end_of_last_nights_pass_and_a_start_at_its_very_beginning() {
    for (start, expected) in [
        ("23:30", [(Commanded::Off, 30), (Commanded::On, 1410)]),
        ("00:00", [(Commanded::On, 0), (Commanded::Off, 60)]),
    ] {
        let midnight: Timestamp = "2027-01-04T00:00+01:00".parse().unwrap();
        let mut plan = Forecast::of_site(Arc::new(daily(start, &[("Tap", "1h")])), midnight);
        plan.run_for(time("24h"));
        let minutes = plan
            .switchings
            .iter()
            .map(|switching| (switching.state, switching.at.duration_since(midnight).as_mins()));
        assert_eq!(minutes.collect::<Vec<_>>(), expected);
    }
}

//! What the meter does to a run.

use super::farm::{METER, farm, soon};
use super::rig::Rig;
use super::sites::id;
use super::time;
use crate::{AlarmKind, Ending, FlowFault, Happening, Mode, PassAction, Refusal, StopScope};

fn metered(valve: &str, steps: &[(&str, &str)], more: &str) -> Rig {
    let outputs =
        [("Pump", "meter = 'meter'"), ("A", valve), ("B", valve), ("C", valve), ("Feed", "flow = 0.2")];
    Rig::new(farm(&outputs, &soon(steps, more)))
}

#[test]
fn no_flow_or_a_burst_locks_the_zone_until_it_is_reset_but_a_surge_in_the_fill_does_not() {
    for (flow, fault) in [(0.0, FlowFault::Low { flow: 0.0 }), (40.0, FlowFault::High { flow: 40.0 })] {
        let (mut rig, mut total) = (metered("flow = 20", &[("A", "10m"), ("B", "1m")], ""), 0.0);
        rig.pump_at(60.0, "2m", &mut total);
        rig.pump_at(20.0, "1m", &mut total);
        rig.pump_at(flow, "30s", &mut total);
        assert!(rig.is_on("Pump"));
        rig.pump_at(flow, "10s", &mut total);
        assert!(!rig.is_on("Pump") && rig.alarms().contains(&AlarmKind::Flow(id("A"))));
        rig.pump_at(20.0, "10m", &mut total);
        assert_eq!((rig.seconds_of("A"), rig.seconds_of("B")), (vec![162], vec![60]));
        rig.crash_for("1m");
        assert!(matches!(rig.try_run("A", "1m"), Err(Refusal::FlowLocked { .. })));
        assert_eq!(rig.status("A").blocked, Some(Ending::Flow(fault)));
        rig.mode("A", Mode::Auto);
        rig.run("A", "1m");
    }
}

#[test]
fn a_flow_is_learned_once_kept_and_then_watched() {
    let (mut rig, mut total) = (metered("", &[("A", "3m")], ""), 0.0);
    rig.pump_at(20.0, "5m", &mut total);
    rig.crash_for("1m");
    assert_eq!(rig.controller().expected_flow(id("A")), Some(20.0));
    rig.run("A", "10m");
    rig.pump_at(35.0, "3m", &mut total);
    rig.assert_logged("A is shut and locked: too much flow, 35.0 L/min");
}

#[test]
fn the_same_fault_on_three_zones_stops_the_supply() {
    let mut rig = metered("", &[("A", "3m"), ("B", "3m"), ("C", "3m")], "");
    rig.pump_at(0.0, "7m", &mut 0.0);
    assert!(rig.status("Pump").mode.is_none());
    rig.pump_at(0.0, "3m", &mut 0.0);
    assert_eq!(rig.status("Pump").blocked, Some(Ending::Flow(FlowFault::Supply)));
}

#[test]
fn flow_with_every_valve_shut_is_a_leak_that_keeps_the_supply_shut() {
    let mut rig = Rig::at(farm(&[("Pump", "meter = 'meter'")], &soon(&[("A", "5m")], "")), "11:50");
    rig.sense_for("3m", METER, |_| vec![0.5, 0.0]);
    assert!(rig.status("Pump").mode.is_none());
    rig.sense_for("1m", METER, |_| vec![4.0, 0.0]);
    assert!(rig.alarms().contains(&AlarmKind::Leak(rig.site.inputs[METER].id)));
    rig.wait("1h");
    assert_eq!(rig.timeline(), "");
    rig.assert_logged("Daily skipped A: locked for a leak of 4.0 L/min with every valve shut");
}

fn litres_of_a(rig: &Rig) -> Vec<f64> {
    let runs = rig.entries.iter().filter_map(|entry| match &entry.what {
        Happening::Ran { run, .. } if run.output == id("A") => run.litres,
        _ => None,
    });
    runs.collect()
}

#[test]
fn a_dose_closes_within_one_reading_whatever_the_counter_does_and_the_next_zone_follows() {
    for reset_to in [None, Some(0.0)] {
        let (mut rig, mut total) =
            (metered("", &[("A", "30m"), ("B", "1m")], "litres = { A = 200 }"), 65_000.0);
        rig.pump_at(24.0, "4m", &mut total);
        total = reset_to.unwrap_or(total);
        rig.pump_at(24.0, "8m", &mut total);
        assert!(matches!(litres_of_a(&rig)[..], [199.9..=204.0]), "{:?}", litres_of_a(&rig));
        assert_eq!(
            (rig.seconds_of("A"), rig.seconds_of("B"), rig.seconds_of("Pump").len()),
            (vec![500], vec![60], 1)
        );
    }
}

#[test]
fn a_frozen_meter_ends_a_dose_at_its_time_cap_with_an_alarm() {
    let mut rig = metered("", &[("A", "30m")], "litres = { A = 200 }");
    rig.wait("1m");
    rig.sense_for("31m", METER, |_| vec![20.0, 7.0]);
    assert_eq!(rig.seconds_of("A"), [1800]);
    assert!(rig.alarms().contains(&AlarmKind::DoseShort(id("A"))));
}

#[test]
fn a_dose_that_a_restart_cut_is_not_given_again() {
    let mut rig = metered("", &[("A", "30m")], "litres = { A = 200 }");
    rig.pump_at(20.0, "9m", &mut 0.0);
    rig.crash_for("10s");
    rig.wait("1h");
    assert_eq!(rig.seconds_of("A").len(), 1);
}

#[test]
fn a_forecast_ends_a_dose_by_the_expected_flow() {
    let mut forecast = metered("flow = 20", &[("A", "30m")], "litres = { A = 200 }").forecast();
    forecast.run_for(time("1h"));
    let times: Vec<_> =
        forecast.switchings.iter().filter(|edge| edge.output == id("A")).map(|edge| edge.at).collect();
    assert!((600..=610).contains(&times[1].duration_since(times[0]).as_secs()), "{times:?}");
}

const FEED: &str = "inject = { doser = 'Feed', ml_per_litre = 2, flush = '2m' }";

#[test]
fn fertiliser_is_in_proportion_to_the_water_and_ends_before_the_flush() {
    for (flow, seconds) in [(20.0, 2), (40.0, 4)] {
        let mut rig = metered("", &[("A", "10m")], FEED);
        rig.pump_at(flow, "12m", &mut 0.0);
        // A pulse for each reading of the first 8 min but the one at their end.
        assert_eq!(rig.runs_of(id("Feed")), [std::time::Duration::from_secs(seconds); 47]);
    }
}

#[test]
fn fertiliser_stops_with_the_flow_or_the_pump() {
    let mut rig = metered("", &[("A", "10m")], FEED);
    rig.pump_at(0.0, "90s", &mut 0.0);
    assert!(rig.seconds_of("Feed").is_empty());
    rig.sense(METER, &[20.0, 50.0]);
    assert!(rig.is_on("Feed"));
    rig.sense(METER, &[0.0, 50.0]);
    assert!(!rig.is_on("Feed"));
    rig.sense(METER, &[20.0, 100.0]);
    assert!(rig.is_on("Feed"));
    rig.off("A");
    assert!(!rig.is_on("Feed"));
}

/// Runs of 40 s and gaps of 30 s, both inside the meter's fill. `flows` gives each run's, and its gap's.
fn cycled(flows: &[[f64; 2]]) -> Rig {
    let mut rig =
        Rig::at(farm(&[("Pump", "meter = 'meter'"), ("A", "flow = 20")], &soon(&[("B", "1m")], "")), "09:00");
    for &[open, shut] in flows {
        rig.try_run("A", "42s").ok();
        // The pipes fill with a surge.
        rig.sense_for("20s", METER, |_| vec![60.0, 0.0]);
        rig.sense_for("50s", METER, |rig| vec![if rig.is_on("A") { open } else { shut }, 0.0]);
    }
    rig
}

#[test]
fn runs_shorter_than_the_fill_are_judged_together() {
    let [right, dry, burst] = [20.0, 0.0, 45.0].map(|flow| [flow, 0.0]);
    // The farm's other sensors are silent.
    assert_eq!(cycled(&[right; 20]).alarms(), [AlarmKind::Sensors]);
    assert_eq!(cycled(&[dry, dry, right, dry, dry, burst, burst, right]).alarms(), [AlarmKind::Sensors]);
    for (wrong, fault) in [(dry, FlowFault::Low { flow: 0.0 }), (burst, FlowFault::High { flow: 45.0 })] {
        let rig = cycled(&[wrong; 6]);
        assert_eq!((rig.status("A").blocked, rig.seconds_of("A").len()), (Some(Ending::Flow(fault)), 3));
    }
}

#[test]
fn flow_in_every_short_gap_is_reported_as_a_leak_and_locks_nothing() {
    let rig = cycled(&[[20.0, 4.0]; 6]);
    assert!(rig.alarms().contains(&AlarmKind::Leak(rig.site.inputs[METER].id)));
    assert_eq!(rig.seconds_of("A").len(), 6);
}

#[test]
fn a_flush_that_was_cut_off_is_owed_and_comes_first_in_the_next_run() {
    let cuts: [fn(&mut Rig); 3] = [
        |rig| rig.off("A"),
        |rig| {
            rig.stop(StopScope::Water);
            rig.resume();
        },
        |rig| {
            rig.crash_for("1m");
            rig.off("A");
        },
    ];
    for cut in cuts {
        let (mut rig, mut total) = (metered("", &[("A", "10m")], FEED), 0.0);
        rig.pump_at(20.0, "4m", &mut total);
        cut(&mut rig);
        rig.pump_at(20.0, "1m", &mut total);
        assert!(!rig.is_on("A"));
        rig.assert_log_has("A has fertiliser left in its line, so its next run begins with");
        rig.crash_for("1m");
        rig.switchings.clear();
        rig.run_sequence().unwrap();
        rig.pump_at(20.0, "110s", &mut total);
        assert!(rig.seconds_of("Feed").is_empty() && rig.controller().flush_owed(id("A")).is_some());
        rig.pump_at(20.0, "20s", &mut total);
        assert!(!rig.seconds_of("Feed").is_empty());
        rig.pump_at(20.0, "10m", &mut total);
        assert_eq!(rig.controller().flush_owed(id("A")), None);
    }
}

#[test]
fn a_pause_owes_the_flush_and_plain_water_by_hand_pays_it() {
    let (mut rig, mut total) = (metered("", &[("A", "10m")], FEED), 0.0);
    rig.pump_at(20.0, "4m", &mut total);
    rig.steer(PassAction::Pause).unwrap();
    for left in [Some("2m"), Some("1m"), None] {
        rig.pump_at(20.0, "70s", &mut total);
        assert_eq!(rig.controller().flush_owed(id("A")), left.map(time));
        rig.run("A", "1m");
    }
}

#[test]
fn what_a_pump_lacks_in_each_overlap_locks_no_zone_that_is_right_alone() {
    let mut rig = metered("flow = 22", &[("A", "3m"), ("B", "3m")], "overlap = '30s'");
    for _ in 0..5 {
        rig.pump_at(20.0, "8m", &mut 0.0);
        assert!(rig.status("A").blocked.is_none() && rig.status("B").blocked.is_none());
        rig.run_sequence().unwrap();
    }
}

//! Dates, amounts, skips and the queue.

use headgate_site::{Site, file};

use super::farm::{GAUGE, SKY, WELL, farm, farm_text, soon};
use super::rig::Rig;
use super::sites::{Varied, id, sequence_id};
use crate::PassAction::{Pause, Resume, Skip};
use crate::{AlarmKind, Hold, Refusal, StopScope};

const TAP: &str = "steps = [{ outputs = 'Tap', run = '30m' }]";

/// The next four starts after noon on 2027-01-28, a Thursday.
fn starts(keys: &str) -> Vec<String> {
    let rig = Rig::at(farm(&[], &format!("{TAP}\n{keys}")), "2027-01-28 12:00");
    let next = |after| rig.controller().next_start(sequence_id("Daily"), after).map(|start| start.at);
    let all = std::iter::successors(next(rig.wall()), |at| next(*at)).take(4);
    all.map(|at| rig.site.timezone.to_datetime(at).strftime("%m-%d %H:%M").to_string()).collect()
}

#[test]
fn dates_go_by_parity_interval_season_and_weekday_together() {
    let days = |keys| starts(keys).iter().map(|start| &start[..5]).collect::<Vec<_>>().join(" ");
    assert_eq!(days("days_of_month = 'odd'"), "01-29 01-31 02-01 02-03");
    assert_eq!(days("days_of_month = 'even'\ndays = 'weekdays'"), "02-02 02-04 02-08 02-10");
    assert_eq!(days("every_days = 3\nfirst_day = 2027-01-01"), "01-31 02-03 02-06 02-09");
    assert_eq!(days("season = ['Dec 30 to Jan 29', '1 april - 2 april']"), "01-29 04-01 04-02 12-30");
}

#[test]
fn a_pass_starts_by_the_sun_or_so_as_to_finish_in_time() {
    // The sun rises over Brussels at about 08:21 that day.
    assert!(
        ("01-29 07:49".to_owned().."01-29 07:54".to_owned())
            .contains(&starts("start_at = 'sunrise - 30m'")[0])
    );
    assert_eq!(starts("finish_by = 'sunrise'"), starts("start_at = 'Sunrise-30m'"));
    assert_eq!(starts("finish_by = '00:10'\nbudget = 200")[0], "01-28 23:10");
}

#[test]
fn shortening_a_pass_that_finishes_by_a_time_does_not_start_it_again() {
    let mut rig = Rig::new(farm(&[], &format!("{TAP}\nfinish_by = '12:31'")));
    rig.wait("5m");
    rig.change(|site| site.with_sequence(|sequence| sequence.watering.budget = Some(20)));
    rig.wait("1h");
    assert_eq!(rig.seconds_of("Tap"), [360]);
}

#[test]
fn a_no_water_window_interrupts_a_pass_which_then_gets_the_rest() {
    let mut rig = Rig::new(farm(&[], &soon(&[("Tap", "10m")], "no_water = '12:05 to 12:30'")));
    rig.wait("1h");
    assert_eq!(rig.timeline(), "1m +Tap, 5m -Tap, 30m +Tap, 36m -Tap");
    rig.assert_logged("Daily waits: no watering at this time of day");
}

#[test]
fn cycles_are_equal_and_other_zones_water_during_the_soak_at_any_budget() {
    let timeline = |budget| {
        let keys = format!("cycle = '20m'\nsoak = '1h'\nbudget = {budget}");
        let mut rig = Rig::new(farm(&[], &soon(&[("Tap", "45m"), ("Well", "10m")], &keys)));
        rig.wait("6h");
        (rig.seconds_of("Tap"), rig.timeline())
    };
    assert_eq!(
        timeline(100).1,
        "1m +Tap, 16m -Tap, 16m +Well, 26m -Well, 1h 16m +Tap, 1h 31m -Tap, 2h 31m +Tap, 2h 46m -Tap"
    );
    let (runs, line) = timeline(150);
    assert_eq!(runs, [1012; 4]);
    assert!(line.contains("17m 52.5s -Tap") && line.contains("1h 17m 52.5s +Tap"), "{line}");
}

#[test]
fn a_run_that_the_budget_makes_tiny_is_skipped_with_its_reason() {
    let mut rig = Rig::new(farm(&[], &soon(&[("A", "10m")], "budget = 5\nshortest_run = '2m'")));
    rig.wait("1h");
    assert_eq!(rig.timeline(), "");
    rig.assert_logged("Daily skipped A: 30s is under the shortest run");
    let mut rig = Rig::new(farm(&[], &soon(&[("A", "10m")], "budget = 50")));
    rig.wait("1h");
    rig.assert_logged("Daily shortened A to 5m: the budget is 50%");
}

fn two_zones() -> Rig {
    let mut rig = Rig::new(farm(&[], &soon(&[("A", "10m"), ("B", "5m")], "")));
    rig.wait("5m");
    rig
}

#[test]
fn a_pause_keeps_the_time_that_is_left_across_a_restart() {
    let mut rig = two_zones();
    rig.steer(Pause).unwrap();
    rig.wait("1m");
    rig.crash_for("20m");
    rig.wait("1h");
    assert!(!rig.is_on("A") && !rig.is_on("Pump"));
    rig.steer(Resume).unwrap();
    rig.wait("1h");
    assert_eq!((rig.seconds_of("A"), rig.seconds_of("B")), (vec![242, 360], vec![300]));
    assert_eq!(rig.steer(Pause), Err(Refusal::NotRunning(super::sites::name("Daily"))));
}

#[test]
fn a_skip_goes_on_to_the_next_step_without_stopping_the_pump() {
    let mut rig = two_zones();
    rig.steer(Skip).unwrap();
    rig.wait("1h");
    assert_eq!(rig.timeline(), "1m +A, 1m 2s +Pump, 5m +B, 5m -A, 9m 58s -Pump, 10m -B");
    rig.assert_log_has("skipped by grower");
}

#[test]
fn a_paused_pass_is_ended_by_a_stop_or_by_time() {
    for stops in [true, false] {
        let mut rig = two_zones();
        rig.steer(Pause).unwrap();
        if stops {
            rig.stop(StopScope::Water);
            rig.resume();
        } else {
            rig.wait("13h");
            rig.assert_logged("Daily skipped B: it had to wait, and ran out of time");
        }
        assert!(rig.steer(Resume).is_err());
    }
}

#[test]
fn after_any_order_of_commands_a_pause_or_a_stop_leaves_everything_off() {
    let mut dice = fastrand::Rng::with_seed(6);
    let mut rig = two_zones();
    for _ in 0..400 {
        let has_halted = match dice.u32(..6) {
            0 | 1 => {
                rig.run_sequence().ok();
                false
            }
            2 => rig.steer(Pause).is_ok(),
            3 => rig.steer(Resume).and(rig.steer(Skip)).is_ok_and(|()| rig.steer(Pause).is_ok()),
            4 => rig.steer(Skip).is_ok() && rig.steer(Pause).is_ok(),
            _ => {
                rig.stop(StopScope::Water);
                rig.resume();
                true
            }
        };
        rig.pass(dice.i64(0..3000));
        if has_halted {
            rig.wait("3s");
            assert!(rig.devices.iter().all(|device| !device.on));
            rig.judge.note("halted");
        }
    }
    assert!(rig.judge.seen["halted"] > 70 && rig.judge.seen["pass waits"] > 20);
}

#[test]
fn a_full_supply_queues_a_pass_and_refuses_a_person() {
    let flows = [("A", "flow = 20"), ("B", "flow = 20"), ("C", "flow = 20")];
    for limit in ["most_open = 1", "most_flow = 39"] {
        let second = "[[sequence]]\nname = 'Second'\nactive = true\nstart = '12:02'\nsteps = [{ outputs = 'B', run = '5m' }]";
        let mut rig =
            Rig::new(farm(&[&flows[..], &[("Pump", limit)]].concat(), &soon(&[("A", "10m")], second)));
        rig.wait("3m");
        assert_eq!(
            rig.try_run("C", "1m").unwrap_err().to_string(),
            "C cannot come on now: Pump is at its limit."
        );
        rig.wait("1h");
        assert_eq!(rig.seconds_of("B"), [300]);
        rig.assert_logged("Second goes on after 9m");
    }
}

#[test]
fn outputs_that_exclude_each_other_break_before_they_make() {
    let mut rig = Rig::new(farm(&[("Well", "excludes = 'Pump'")], &soon(&[("A", "2m")], "")));
    rig.device(id("Well")).latency = 1000;
    rig.wait("10s");
    rig.run("Well", "2m");
    assert!(matches!(rig.try_run("B", "1m"), Err(Refusal::Interlocked { why: Hold::Clash(_), .. })));
    assert!(rig.jog("Pump", "2s").is_err());
    rig.wait("3m");
    assert!(rig.try_run("Well", "1m").is_err());
    rig.wait("1h");
    assert!(rig.timeline().starts_with("11s +Well, 2m 11s -Well, 2m 11.25s +A"), "{}", rig.timeline());
    assert_eq!(rig.seconds_of("A"), [120]);
}

fn on_a_well(more: &str) -> Rig {
    let pump = "rest = '5m'\ndry_run = { sensor = 'level', below = 20 }";
    let mut rig = Rig::at(farm(&[("Pump", pump)], &soon(&[("A", "10m")], more)), "11:55");
    rig.sense_for("10m", WELL, |_| vec![50.0]);
    rig
}

#[test]
fn low_water_stops_the_pump_at_once_and_the_rest_runs_after_recovery_and_rest() {
    let mut rig = on_a_well("");
    rig.sense(WELL, &[10.0]);
    assert!(!rig.is_on("Pump") && rig.alarms().contains(&AlarmKind::DryRun(id("Pump"))));
    assert!(matches!(rig.jog("Pump", "2s"), Err(Refusal::Resting { .. } | Refusal::Interlocked { .. })));
    rig.sense_for("20m", WELL, |_| vec![50.0]);
    assert_eq!(
        rig.timeline(),
        "6m +A, 6m 2s +Pump, 10m -Pump, 10m 2s -A, 15m +A, 15m 2s +Pump, 20m 58s -Pump, 21m -A"
    );
    assert!(!rig.alarms().contains(&AlarmKind::DryRun(id("Pump"))));
}

#[test]
fn an_unknown_level_counts_as_low_and_a_closed_window_ends_the_wait() {
    let mut rig = on_a_well("end = '12:30'");
    rig.wait("30m");
    assert!(matches!(rig.try_run("B", "1m"), Err(Refusal::Interlocked { why: Hold::Dry { .. }, .. })));
    rig.sense_for("10m", WELL, |_| vec![50.0]);
    assert_eq!(rig.seconds_of("A"), [272]);
    rig.assert_logged("Daily skipped A: it had to wait, and ran out of time");
}

#[test]
fn rain_is_remembered_across_a_restart_and_skips_what_is_not_sheltered() {
    let keys = soon(&[("A", "5m"), ("Tap", "5m")], "rain_skip = { sensor = 'gauge', mm = 5 }");
    let mut rig = Rig::at(farm(&[("Tap", "sheltered = true")], &keys), "11:00");
    [100.0, 104.0].into_iter().for_each(|total| rig.sense(GAUGE, &[total]));
    rig.crash_for("1m");
    [0.0, 1.5].into_iter().for_each(|total| rig.sense(GAUGE, &[total]));
    rig.wait("26h");
    rig.assert_logged("Daily skipped A: 5.5 mm of rain has fallen");
    assert_eq!((rig.seconds_of("A").len(), rig.seconds_of("Tap").len()), (1, 2));
}

#[test]
fn wet_soil_skips_a_pass_but_a_dead_probe_does_not() {
    let mut rig = Rig::new(farm(&[], &soon(&[("A", "5m")], "soil_skip = { sensor = 'level', above = 35 }")));
    rig.sense_for("2m", WELL, |_| vec![40.0]);
    rig.assert_logged("Daily skipped A: the soil is wet enough, at 40");
    rig.wait("25h");
    assert_eq!(rig.seconds_of("A"), [300]);
    rig.assert_log_has("is not held back by level");
}

#[test]
fn a_steady_sun_starts_a_pass_each_2000_s_and_the_longest_gap_covers_a_dead_sensor() {
    let keys = "start = '12:00'\nend = '18:00'\nsteps = [{ outputs = 'Tap', run = '1m' }]\n\
                radiation = { sensor = 'sky.sun', sum = 100, min_gap = '10m', max_gap = '2h' }";
    let mut rig = Rig::new(farm(&[], keys));
    let sunny = [20.0, 50.0, 5.0, 500.0];
    rig.sense(SKY, &sunny);
    rig.sense_for("70m", SKY, |_| sunny.to_vec());
    rig.crash_for("1m");
    rig.wait("12h");
    let timeline = rig.timeline();
    let starts: Vec<_> = timeline.split(", ").filter_map(|edge| edge.strip_suffix(" +Tap")).collect();
    assert_eq!(starts, ["33m 20s", "1h 6m 40s", "3h 6m 40s", "5h 6m 40s"]);
}

fn balanced(more: &str) -> Site {
    let keys = format!(
        "start = '05:00'\nsteps = [{{ outputs = 'Tap', run = '1h' }}]\n{more}\n\
         balance = {{ mm_per_hour = 12, fallback_mm = 2, elevation = 100, wind_height = 10, rain = 'gauge', \
         temperature = 'sky.temperature', humidity = 'sky.humidity', wind = 'sky.wind', radiation = 'sky.sun' }}"
    );
    farm(&[], &keys)
}

#[test]
fn the_balance_gives_back_what_the_day_took_less_the_rain() {
    let mut site = balanced("");
    site.inputs[SKY].max_age = Some(super::time("1h"));
    let mut rig = Rig::at(site, "2027-07-06 00:00");
    for half_hour in 0..48 {
        rig.sense(SKY, &if half_hour < 24 { [12.3, 84.0, 10.0, 255.4] } else { [21.5, 63.0, 10.0, 255.4] });
        rig.wait("30m");
        if half_hour == 30 {
            rig.sense(SKY, &[21.5, 63.0, 10.0, 255.4]);
            rig.crash_for("0s");
        }
    }
    rig.assert_logged("Daily: ET0 on 2027-07-06 was 3.88 mm, by Penman-Monteith");
    [0.0, 0.88].into_iter().for_each(|total| rig.sense(GAUGE, &[total]));
    rig.wait("6h");
    assert!(matches!(rig.seconds_of("Tap")[..], [897..=903]), "{}", rig.timeline());
    assert!(rig.controller().deficit(sequence_id("Daily"), id("Tap")) < Some(0.01));
}

#[test]
fn a_deficit_too_small_to_water_is_carried_forward_and_a_day_without_weather_takes_the_fallback() {
    let mut rig = Rig::new(balanced("shortest_run = '15m'"));
    rig.wait("48h");
    rig.assert_logged("Daily: ET0 on 2027-01-04 was 2.00 mm, the fallback");
    rig.assert_logged("Daily skipped Tap: 10m is under the shortest run");
    assert_eq!(rig.seconds_of("Tap"), [1200]);
}

#[test]
fn every_key_survives_an_export() {
    let outputs = [
        (
            "Pump",
            "most_open = 2\nmost_flow = 45.5\ndry_run = { sensor = 'level', above = 0.5, recover = '5m' }\nmeter = { input = 'meter', fill = '5s', persist = '1m', tolerance = 30, leak_above = 0.2, leak_locks = false }",
        ),
        ("A", "flow = 20"),
        ("B", "flow = 20\nexcludes = ['Tap', 'Well']"),
        ("C", "flow = 20"),
        ("Feed", "flow = 0.25"),
    ];
    let keys = "days_of_month = 'even'\nevery_days = 3\nfirst_day = '2027-04-01'\nseason = 'Apr 1 to Oct 15'\n\
                finish_by = 'sunrise + 1h 5m'\nno_water = '10:00-18:00'\nbudget = 80\nshortest_run = '1m'\ncycle = '5m'\n\
                soak = '20m'\nlitres = { A = 200.5 }\nrain_skip = { sensor = 'gauge', mm = 5, within = '48h' }\n\
                soil_skip = { sensor = 'level', below = 3 }\ninject = { doser = 'Feed', ml_per_litre = 2, flush = '1m' }";
    let by_sun =
        "end = '18:00'\nradiation = { sensor = 'sky.sun', sum = 90, min_gap = '5m', max_gap = '1h' }";
    let steps = [("A", "10m")];
    for site in [farm(&outputs, &soon(&steps, keys)), farm(&[], &soon(&steps, by_sun)), balanced("")] {
        assert_eq!(
            file::import(&file::export(&site), &Site { sequences: vec![], ..site.clone() })
                .unwrap()
                .site
                .sequences[0]
                .watering,
            site.sequences[0].watering
        );
        assert_eq!(file::import(&file::export(&site), &site).unwrap().site, site);
        assert_eq!(serde_json::from_value::<Site>(serde_json::json!(site)).unwrap(), site);
    }
}

#[test]
fn settings_that_cannot_work_are_refused_with_their_cause() {
    for (pump, keys, cause) in [
        ("", "budget = 400", "from 0 to 300"),
        ("", "cycle = '20m'", "has no `soak`"),
        ("", "season = '04-01 to 10-15'", "Apr 1 to Oct 15"),
        ("", "litres = { A = 200 }", "nothing measures them"),
        ("", "start_at = 'sunrise'\nevery = '1h'", "one pass a day"),
        ("", "rain_skip = { sensor = 'level', mm = 5 }", "in mm or in"),
        ("most_open = 1", "overlap = '5s'", "Pump is at its limit"),
        ("most_flow = 30", "", "has no `flow`"),
        ("meter = 'gauge'", "", "gives no \"flow\""),
        ("excludes = 'A'", "", "must be on together"),
    ] {
        let text = farm_text(&[("Pump", pump)], &soon(&[("A", "10m"), ("B", "10m")], keys));
        let mistakes = file::import(&text, &Site::default()).unwrap_err().to_string();
        assert!(mistakes.contains(cause), "{mistakes}");
    }
}

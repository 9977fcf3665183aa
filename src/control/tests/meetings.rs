//! Where functions meet sequences, the queue and the pumps.

use headgate_hal::Fault;

use super::farm::{SKY, WELL, farm, soon};
use super::rig::Rig;
use super::sites::id;
use super::world::Health;
use crate::tests::sites::Varied;
use crate::{AlarmKind, Event, Mode, Sample};

/// `keys` are those of an active function, `F`, and may go on to further functions.
fn with_function(outputs: &[(&str, &str)], steps: &[(&str, &str)], keys: &str) -> Rig {
    let function = format!("[[function]]\nname = 'F'\nactive = true\n{}", keys.replace("; ", "\n"));
    Rig::new(farm(outputs, &soon(steps, &function)))
}

const DAMP_DOWN: &str = "type = 'bang_bang'; sensor = 'sky.humidity'; setpoint = 60";
const DRY_AIR: [f64; 4] = [20.0, 30.0, 0.0, 0.0];

#[test]
fn a_loop_that_was_on_first_keeps_its_output_when_a_step_comes_due_at_its_turn() {
    for limit in [("Pump", "most_open = 1"), ("A", "excludes = 'B'")] {
        let mut rig = with_function(&[limit], &[("A", "2m")], &format!("{DAMP_DOWN}; raise = 'B'"));
        rig.sense_for("5m", SKY, |_| DRY_AIR.to_vec());
        assert!(rig.is_on("B") && rig.runs_of(id("B")).len() == 1, "{}", rig.timeline());
        assert!(rig.runs_of(id("A")).is_empty());
        rig.sense_for("5m", SKY, |_| vec![20.0, 90.0, 0.0, 0.0]);
        assert_eq!(rig.seconds_of("A"), [120]);
    }
}

#[test]
fn a_loop_opens_no_valve_on_a_dry_well_or_a_locked_pump() {
    let pump = [("Pump", "dry_run = { sensor = 'level', below = 20, recover = '0s' }")];
    let mut rig = with_function(&pump, &[("Tap", "1m")], &format!("{DAMP_DOWN}; raise = 'B'"));
    let runs_at = |rig: &mut Rig, level| {
        rig.sense_for("2m", SKY, |rig| {
            rig.sense(WELL, &[level]);
            DRY_AIR.to_vec()
        });
        [rig.is_on("B"), rig.is_on("Pump")]
    };
    assert_eq!([10.0, 50.0, 10.0].map(|level| runs_at(&mut rig, level)), [[false; 2], [true; 2], [false; 2]]);
    rig.mode("Pump", Mode::Off);
    assert_eq!(runs_at(&mut rig, 50.0), [false; 2]);
}

const FLOAT: &str =
    "type = 'edge'; sensor = 'level'; threshold = 20; edge = 'falling'; actions = [{ off = 'Pump' }]";

#[test]
fn a_pump_that_a_function_switched_off_is_not_started_by_the_next_step() {
    let mut rig = with_function(&[], &[("A", "5m"), ("B", "5m")], FLOAT);
    rig.sense_for("3m", WELL, |_| vec![50.0]);
    rig.sense_for("20m", WELL, |_| vec![10.0]);
    assert_eq!(rig.runs_of(id("Pump")).len(), 1, "{}", rig.timeline());
    rig.assert_logged("Daily skipped B: switched off by the function F");
}

#[test]
fn nor_by_a_loop_that_was_idle_at_that_moment() {
    let keys = format!("{FLOAT}; [[function]]; name = 'G'; active = true; {DAMP_DOWN}; raise = 'B'");
    let mut rig = with_function(&[], &[("Tap", "1m")], &keys);
    rig.sense_for("1m", WELL, |_| vec![50.0]);
    rig.sense_for("10s", WELL, |_| vec![10.0]);
    rig.sense_for("9m", SKY, |_| DRY_AIR.to_vec());
    assert!(rig.runs_of(id("Pump")).is_empty(), "{}", rig.timeline());
    rig.sense_for("2m", SKY, |_| DRY_AIR.to_vec());
    assert!(rig.is_on("Pump"));
}

#[test]
fn a_rule_does_not_hold_a_valve_open_on_an_output_that_is_no_longer_known() {
    let keys = "type = 'conditional'; when = { output = 'Well', is = 'on' }; hold = 'C'";
    let mut rig = with_function(&[], &[("Tap", "1m")], keys);
    rig.run("Well", "1h");
    rig.wait("1m");
    assert!(rig.is_on("C"));
    rig.set_health(id("Well"), Health::Dead);
    rig.wait("150s");
    assert!(!rig.is_on("C"));
}

#[test]
fn a_pid_still_works_off_its_error_while_its_other_output_is_locked() {
    let keys = "type = 'pid'; sensor = 'sky.temperature'; setpoint = 21; p = 1; i = 5; raise = 'Tap'; lower = 'Well'";
    let mut rig = with_function(&[], &[("A", "1m")], keys);
    rig.mode("Well", Mode::Off);
    rig.sense_for("30m", SKY, |_| vec![30.0, 30.0, 0.0, 0.0]);
    rig.sense_for("1h", SKY, |_| DRY_AIR.to_vec());
    let demands = rig.controller().function_status(rig.site.functions[0].id).unwrap().demands;
    assert_eq!(demands.iter().find(|own| own.output == id("Tap")).map(|own| u8::from(own.wanted)), Some(100));
}

#[test]
fn a_step_that_loses_water_to_its_pumps_rest_says_so() {
    let mut rig = Rig::new(farm(&[("Pump", "rest = '5m'")], &soon(&[("A", "10m")], "")));
    rig.wait("15m");
    rig.assert_logged("A gets no water for 4m: Pump is resting");
}

#[test]
fn a_busy_probe_starts_no_watering() {
    let probe = "sensor = 'level'";
    for keys in [
        format!("type = 'bang_bang'; {probe}; setpoint = 30; raise = 'B'"),
        format!("type = 'pid'; {probe}; setpoint = 30; p = 10; raise = 'B'"),
        format!("type = 'conditional'; when = {{ {probe}, below = 30 }}; hold = 'B'"),
        format!("type = 'edge'; {probe}; threshold = 30; edge = 'falling'; actions = {{ output = 'B' }}"),
    ] {
        let mut rig = with_function(&[], &[("Tap", "1m")], &keys);
        rig.sense_for("1m", WELL, |_| vec![40.0]);
        for _ in 0..60 {
            let values = vec![Err(Fault::Refused("device busy".into()))];
            rig.tell(Event::Samples(vec![Sample { input: rig.site.inputs[WELL].id, values }]));
            rig.wait("10s");
        }
        assert!(rig.runs_of(id("B")).is_empty(), "{keys}");
        // A real zero does start it.
        rig.sense_for("1m", WELL, |_| vec![40.0]);
        rig.sense_for("2m", WELL, |_| vec![0.0]);
        assert!(rig.is_on("B"), "{keys}");
    }
}

#[test]
fn a_sensor_rule_works_while_the_clock_is_before_the_last_saved_time() {
    let mut rig = with_function(&[], &[("Tap", "1m")], &format!("{DAMP_DOWN}; raise = 'B'"));
    rig.crash();
    rig.reboot();
    rig.step_clock(jiff::SignedDuration::from_hours(-24));
    rig.start(None);
    rig.sense_for("30m", SKY, |_| DRY_AIR.to_vec());
    assert!(rig.is_on("B") && rig.runs_of(id("Tap")).is_empty());
    assert!(rig.alarms().contains(&AlarmKind::ClockBehind));
}

#[test]
fn a_watering_every_third_day_never_moves_and_is_what_then_runs() {
    for zone in ["Pacific/Auckland", "America/Los_Angeles"] {
        let keys = "start = '00:30'\nevery_days = 3\nfirst_day = 2027-01-02\nsteps = [{ outputs = 'Tap', run = '1m' }]";
        let mut rig = Rig::new(farm(&[], keys).in_zone(zone));
        let next = |rig: &Rig, after| Some(rig.controller().next_start(rig.site.sequences[0].id, after)?.at);
        let plan: Vec<_> =
            std::iter::successors(next(&rig, rig.wall()), |&at| next(&rig, at)).take(4).collect();
        for _ in 0..7 * 24 * 60 {
            assert_eq!(next(&rig, rig.wall()).as_ref(), plan.iter().find(|&&at| at > rig.wall()));
            rig.wait("1m");
        }
        assert_eq!(rig.switchings.iter().step_by(2).map(|(_, on)| on.at).collect::<Vec<_>>(), plan[..3]);
        assert!(rig.local_timeline().starts_with("Tue 00:30:00 +Tap, Tue 00:31:00 -Tap, Fri 00:30:00 +Tap"));
    }
}

const ONE_VALVE: [(&str, &str); 1] = [("Pump", "most_open = 1")];
const B_AT_TWO_PAST: &str = "type = 'daily_time'; at = '12:02'; actions = { output = 'B', run = '3m' }";

#[test]
fn a_functions_runs_wait_their_turn_at_a_full_supply_and_get_their_whole_time() {
    let by_flow = [("Pump", "most_flow = 30"), ("A", "flow = 20"), ("B", "flow = 20"), ("C", "flow = 20")];
    for limit in [&ONE_VALVE[..], &by_flow] {
        let runs = "[{ output = 'B', run = '3m', after = '1m' }, { output = 'C', run = '2m' }]";
        let keys = format!("type = 'daily_time'; at = '12:02'; actions = {runs}");
        let mut rig = with_function(limit, &[("A", "5m")], &keys);
        rig.wait("1h");
        assert_eq!(["A", "C", "B"].map(|valve| rig.seconds_of(valve)), [[300], [120], [180]]);
        rig.assert_logged("F waits for C: Pump is at its limit");
        rig.assert_logged("F gets C after 4m");
        rig.assert_logged("F gets B after 5m");
    }
}

#[test]
fn a_function_gives_no_dose_while_its_valve_waits() {
    let (valve, dose) = ("{ output = 'B', run = '3m' }", "{ output = 'Feed', run = '30s' }");
    let later = "{ output = 'Feed', run = '30s', after = '20s' }";
    for actions in [[valve, dose], [dose, valve], [valve, later]].map(|actions| actions.join(", ")) {
        for (pass, doses) in [("5m", &[][..]), ("20s", &[30])] {
            let keys = format!("type = 'daily_time'; at = '12:02'; actions = [{actions}]");
            let mut rig = with_function(&ONE_VALVE, &[("A", pass)], &keys);
            rig.wait("1h");
            assert_eq!(rig.seconds_of("B"), [180]);
            assert_eq!(rig.seconds_of("Feed"), doses, "{actions}: {}", rig.timeline());
        }
    }
}

#[test]
fn runs_do_not_pile_up_in_the_queue() {
    let keys = "type = 'interval'; every = '2m'; actions = { output = 'B', run = '20s' }";
    let mut rig = with_function(&ONE_VALVE, &[("A", "10m")], keys);
    rig.wait("1m");
    rig.switchings.clear();
    rig.wait("650s");
    assert_eq!(rig.seconds_of("B"), [20]);
    rig.assert_logged("F added no run of B: its last one was still waiting");
}

#[test]
fn whatever_would_end_a_run_ends_its_wait() {
    let endings: [fn(&mut Rig); 5] = [
        |rig| rig.off("B"),
        |rig| rig.mode("B", Mode::Hand(super::time("1h"))),
        |rig| rig.crash_for("10s"),
        |rig| {
            rig.stop(crate::StopScope::Water);
            rig.resume();
        },
        |rig| rig.change(|site| headgate_site::Site { functions: Vec::new(), ..site }),
    ];
    for end in endings {
        let mut rig = with_function(&ONE_VALVE, &[("A", "5m")], B_AT_TWO_PAST);
        rig.wait("3m");
        rig.assert_logged("F waits for B: Pump is at its limit");
        end(&mut rig);
        rig.wait("2h");
        assert!(rig.runs_of(id("B")).is_empty(), "{}", rig.timeline());
    }
}

#[test]
fn a_run_that_has_waited_for_twelve_hours_is_given_up() {
    let outputs = [("Well", "excludes = 'B'\nmax_on = '24h'")];
    let mut rig = with_function(&outputs, &[("Tap", "1m")], B_AT_TWO_PAST);
    rig.wait("1s");
    rig.run("Well", "13h");
    rig.wait("14h");
    assert!(rig.runs_of(id("B")).is_empty());
    rig.assert_logged("F cannot have B: it had to wait, and ran out of time");
}

#[test]
fn a_loop_keeps_its_place_in_the_queue_while_it_wants_the_valve() {
    for (humidity, first) in [(30.0, "B"), (90.0, "A")] {
        let mut rig = with_function(&ONE_VALVE, &[("A", "2m")], &format!("{DAMP_DOWN}; raise = 'B'"));
        rig.run("C", "305s");
        rig.sense_for("3m", SKY, |_| DRY_AIR.to_vec());
        rig.sense_for("3m", SKY, |_| vec![20.0, humidity, 0.0, 0.0]);
        assert!(
            rig.timeline().contains(&format!("5m 5s +{first}")) && rig.is_on(first),
            "{}",
            rig.timeline()
        );
    }
}

#[test]
fn a_rules_run_waits_only_while_the_rule_is_known_to_be_met() {
    let keys = "type = 'conditional'; when = [{ sensor = 'level', below = 20 }]; \
                actions = { output = 'B', run = '3m' }";
    for (level, runs) in [(Some(10.0), &[180][..]), (Some(90.0), &[]), (None, &[])] {
        let mut rig = with_function(&ONE_VALVE, &[("A", "20m")], keys);
        rig.sense_for("2m", WELL, |_| vec![90.0]);
        rig.sense_for("2m", WELL, |_| vec![10.0]);
        rig.assert_logged("F waits for B: Pump is at its limit");
        match level {
            Some(level) => rig.sense_for("30m", WELL, |_| vec![level]),
            None => rig.wait("30m"),
        }
        assert_eq!(rig.seconds_of("B"), runs, "{level:?}");
        if runs.is_empty() {
            rig.assert_log_has("F cannot have B");
            rig.sense_for("10m", WELL, |_| vec![10.0]);
            assert_eq!(rig.seconds_of("B"), [180], "{level:?}");
        }
    }
}

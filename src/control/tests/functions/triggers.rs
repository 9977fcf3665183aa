use super::{Rig, id, site, time};
use crate::{AlarmKind, Event, Sample};

const DRY: &str = "type = 'conditional'; when = { sensor = 'Air.humidity', below = 40, hysteresis = 10 }";

#[test]
fn an_edge_acts_on_a_change_alone_however_short_and_not_within_its_refractory_time() {
    let mut rig = Rig::new(site(
        "type = 'edge'; sensor = 'Contact'; refractory = '5m'; actions = { output = 'Fan', run = '1m' }",
    ));
    rig.hears("Contact", &[1.0]);
    rig.wait("1m");
    let input = rig.site.inputs[2].id;
    let pulse = [0.0, 1.0, 0.0].map(|value| Sample { input, values: vec![Ok(value)] });
    for _ in 0..4 {
        rig.tell(Event::Samples(pulse.to_vec()));
        rig.wait("2m");
    }
    assert_eq!(rig.timeline(), "1m +Fan, 2m -Fan, 7m +Fan, 8m -Fan");
    assert_eq!(rig.times_logged("acted too recently"), 1);
}

#[test]
fn an_output_sets_off_a_list_only_while_that_is_active() {
    let keys = "type = 'output_change'; output = 'Heater'; turns = 'off'; actions = { list = 'Purge' }; \
        [[function]]; name = 'Purge'; active = true; type = 'action_list'; \
        actions = [{ output = 'Fan', run = '1m' }, { alarm = 'purged' }]";
    let mut rig = Rig::new(site(keys));
    rig.run("Heater", "1m");
    rig.wait("5m");
    assert_eq!(rig.timeline(), "0s +Heater, 1m -Heater, 1m +Fan, 2m -Fan");
    assert!(rig.alarms().contains(&AlarmKind::Function(rig.site.functions[0].id)));
    rig.redefine(&keys.replace("active = true", "active = false"));
    rig.run("Heater", "1m");
    rig.wait("5m");
    rig.assert_logged("F skipped Purge, which is inactive");
    assert_eq!(rig.runs_of(id("Fan")).len(), 1);
}

#[test]
fn a_preview_shows_no_trigger_that_an_earlier_answer_of_the_same_moment_forestalls() {
    let keys = "type = 'daily_time'; at = '12:10'; \
        actions = [{ output = 'Fan', run = '1m' }, { output = 'Tap', run = '1m' }]; \
        [[function]]; name = 'G'; active = true; type = 'output_change'; output = 'Fan'; turns = 'on'; \
        actions = { off = 'Tap' }; \
        [[function]]; name = 'H'; active = true; type = 'output_change'; output = 'Tap'; turns = 'on'; \
        actions = { output = 'Lamp', run = '1m' }";
    let mut rig = Rig::new(site(keys));
    rig.wait("1m");
    let mut preview = rig.forecast();
    rig.wait("15m");
    preview.run_until(rig.wall());
    for (output, runs) in [("Fan", true), ("Lamp", false)] {
        let is_shown = preview.switchings.iter().any(|switching| switching.output == id(output));
        assert_eq!((is_shown, !rig.runs_of(id(output)).is_empty()), (runs, runs), "{output}");
    }
}

#[test]
fn a_level_trigger_acts_as_the_level_passes_its_limit() {
    let mut rig = Rig::new(site(
        "type = 'output_level'; output = 'Lamp'; above = 70; actions = { output = 'Fan', run = '10s' }",
    ));
    for level in [50, 80, 90] {
        rig.set("Lamp", level, "5m").unwrap();
        rig.wait("1m");
    }
    assert!(rig.timeline().contains("1m +Fan") && rig.runs_of(id("Fan")).len() == 1, "{}", rig.timeline());
}

#[test]
fn an_off_action_takes_an_output_from_automation_but_not_from_a_person() {
    let keys = "type = 'edge'; sensor = 'Contact'; actions = [{ off = 'Pump' }, { off = 'Tap' }]; \
        [[function]]; name = 'G'; active = true; type = 'daily_span'; start = '11:30'; end = '13:00'; outputs = 'Bed'";
    let mut rig = Rig::new(site(keys));
    rig.run("Tap", "30m");
    rig.hears("Contact", &[0.0]);
    rig.wait("1m");
    rig.hears("Contact", &[1.0]);
    rig.wait("9m");
    assert_eq!(["Tap", "Bed", "Pump"].map(|output| rig.is_on(output)), [true, false, false]);
    rig.assert_logged("G cannot have Bed: switched off by the function F");
}

#[test]
fn a_rule_must_last_and_then_holds_until_past_its_hysteresis() {
    let mut rig =
        Rig::new(site(&format!("{DRY}; sustain = '2m'; hold = 'Tap'; afterwards = {{ output = 'Fan' }}")));
    rig.has_air(20.0, 35.0, "1m");
    rig.has_air(20.0, 60.0, "1m");
    assert_eq!(rig.timeline(), "");
    rig.has_air(20.0, 35.0, "3m");
    rig.has_air(20.0, 45.0, "10m");
    assert!(rig.is_on("Tap") && !rig.is_on("Fan"));
    rig.has_air(20.0, 55.0, "30s");
    assert!(!rig.is_on("Tap") && rig.is_on("Fan"));
    assert_eq!(rig.runs_of(id("Tap")).len(), 1);
}

#[test]
fn a_rules_refractory_time_outlasts_a_restart() {
    let mut rig = Rig::new(site(&format!(
        "{DRY}; refractory = '1h'; repeat = true; actions = {{ output = 'Tap', run = '1m' }}"
    )));
    for _ in 0..5 {
        rig.has_air(20.0, 30.0, "10m");
        rig.crash_for("1s");
    }
    assert_eq!(rig.time_on("Tap"), time("1m"));
    rig.has_air(20.0, 30.0, "15m");
    assert_eq!(rig.time_on("Tap"), time("2m"));
}

#[test]
fn an_unknown_reading_meets_no_condition_and_only_counts_where_it_would_decide() {
    let when = "when = [{ sensor = 'Air.humidity', below = 40 }, { from = '11:00', until = '13:00' }]";
    for (needs, is_on) in [("all", false), ("any", true)] {
        let mut rig =
            Rig::new(site(&format!("type = 'conditional'; {when}; needs = '{needs}'; hold = 'Fan'")));
        rig.wait("10m");
        assert_eq!(
            (rig.is_on("Fan"), rig.function().stale_sensors),
            (is_on, vec!["Air.humidity".to_owned()])
        );
    }
}

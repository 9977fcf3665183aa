//! Seeded random calls of every write tool of the drawer that an assistant has.

use std::collections::BTreeSet;

use fastrand::Rng;
use headgate_site::{Layout, OutputId, Sequence, SequenceId, Site, Weekday, Window, file};
use headgate_tools::{Class, Drawer, Entry, all};
use serde_json::{Value, json};

use super::{NOTHING, far_off, morning, person, with_sequences};

const CALLS: usize = 250;

type Week = Vec<(Weekday, Window, Layout)>;

fn write_tools() -> Vec<&'static Entry> {
    all()
        .iter()
        .filter(|tool| tool.spec.drawer == Drawer::Function && tool.spec.class != Class::Read)
        .filter(|tool| !tool.spec.people_only)
        .collect()
}

fn pick(rng: &mut Rng, choices: Value) -> Value {
    rng.choice(choices.as_array().unwrap()).cloned().unwrap_or_default()
}

/// Follows the tool's schema, so that a new argument fails here until it has values.
fn arguments(rng: &mut Rng, site: &Site, tool: &Entry) -> Value {
    let sequence = rng.choice(&site.sequences);
    let is_required = |name: &str| tool.schema["required"].as_array().unwrap().contains(&json!(name));
    let mut given = json!({});
    // These can only keep a change from happening.
    let is_a_brake = |name| matches!(name, "dry_run" | "expected_version");
    for name in tool.argument_names().filter(|name| !name.starts_with('_') && !is_a_brake(*name)) {
        if is_required(name) || rng.u8(..4) == 0 {
            given[name] = match name {
                "params" if tool.spec.name == "create_function" => json!({ "device_ids": ["North", "Lamp"] }),
                _ => value(rng, site, sequence, name),
            };
        }
    }
    given
}

fn value(rng: &mut Rng, site: &Site, sequence: Option<&Sequence>, name: &str) -> Value {
    let steps = sequence.map_or(&[][..], |sequence| &sequence.steps);
    let devices = |rng: &mut Rng, among: &[OutputId], most| -> Value {
        (0..rng.usize(1..=most)).map(|_| json!(rng.choice(among).map(|id| site.output_name(*id)))).collect()
    };
    let own: Vec<_> = steps.iter().map(|step| step.output).collect();
    let inner = |rng: &mut Rng, name| value(rng, site, sequence, name);
    match name {
        "function_id" => json!(sequence.map(|sequence| sequence.id)),
        "action_id" => json!(rng.choice(steps).map(|step| step.id)),
        "function_type" => json!("trigger_sequence"),
        "name" => json!(format!("{} {}", pick(rng, json!(["관수", "none", "a\\b"])), rng.u8(..4))),
        "display_name" | "group_name" => pick(rng, json!(["", "g1", "G2", "g2+", "Valve A", "\"x\" # y"])),
        "action" => pick(rng, json!(["pause", "resume", "skip"])),
        "add" => pick(rng, json!([["North"], ["West", "Lamp"]])),
        "remove" => json!([inner(rng, "action_id")]),
        "device_ids" => devices(rng, &Vec::from_iter(site.outputs.iter().map(|output| output.id)), 6),
        "without" => devices(rng, &own, 1),
        "slots" => (0..rng.u8(1..3))
            .map(|_| json!({ "devices": devices(rng, &own, 2), "minutes": rng.u8(1..9), "group": inner(rng, "group_name") }))
            .collect(),
        "params" if rng.bool() => json!({ "name": inner(rng, "name") }),
        "params" if rng.bool() => pick(rng, json!([{ "budget": 60 }, { "cycle": "2m", "soak": "5m" }, { "start_at": "05:00" }])),
        "params" => json!({ "overlap_seconds": inner(rng, "lead_seconds") }),
        "start" => pick(rng, json!(["00:00", "06:00", "13:30:15", "23:55"])),
        "end" => pick(rng, json!(["none", "24:00", "06:10", "18:00"])),
        "period_seconds" => pick(rng, json!([0, 1, 1800.5, 7200, 315_360_000])),
        "duration_seconds" | "step_duration" => pick(rng, json!([0.01, 45, 600, 600, 9000, 315_360_000])),
        "lead_seconds" | "lag_seconds" => pick(rng, json!([0, 0, 2.5, 4000])),
        "weekdays" => (0..7).filter(|_| rng.bool()).collect(),
        "day" | "order" => json!(rng.u8(..7)),
        "enabled" | "repeat" => json!(rng.bool()),
        "mode" => pick(rng, json!(["single", "total"])),
        "state" => json!("on"),
        "pause_seconds" => json!(0),
        _ => panic!("no values for {name}"),
    }
}

/// All that decides what the equipment does by itself.
fn behaviour(site: &Site) -> Vec<(SequenceId, Week, headgate_site::Watering)> {
    let week = |sequence: &Sequence| {
        sequence.enabled_days().map(|day| (day, sequence.day(day).window, sequence.layout(day))).collect()
    };
    site.sequences
        .iter()
        .filter(|sequence| sequence.active)
        .map(|sequence| (sequence.id, week(sequence), sequence.watering.clone()))
        .collect()
}

#[track_caller]
fn assert_survives_the_site_file(site: &Site, call: &str) {
    let text = file::export(site);
    let again = file::import(&text, site).unwrap_or_else(|mistakes| panic!("{call}\n{mistakes}\n{text}"));
    assert_eq!(&again.site, site, "{call}\n{text}");
}

#[tokio::test]
async fn no_chain_of_an_assistants_calls_changes_what_equipment_does() {
    let time = far_off().0;
    let site =
        with_sequences(&(morning(true, &time) + &morning(false, &time).replace("Morning", "Spare"))).await;
    site.run("trust_clock", json!({})).await;
    let (mut rng, expected, log) = (Rng::with_seed(1), behaviour(&site.settings()), site.log().await);
    let (mut assistant, mut changed, mut held) = (site.assistant().await, BTreeSet::new(), BTreeSet::new());
    for number in 1..=CALLS {
        // A key may have only so many requests waiting.
        if number % 100 == 0 {
            assistant = site.assistant().await;
        }
        let (tool, before) = (rng.choice(write_tools()).unwrap(), site.settings());
        let arguments = arguments(&mut rng, &before, tool);
        let call = format!("{} {arguments}", tool.spec.name);
        let reply = site.call(&assistant, tool.spec.name, arguments).await;
        let after = site.settings();
        assert_eq!(behaviour(&after), expected, "{call}");
        assert_eq!(site.on(), NOTHING, "{call}");
        assert_survives_the_site_file(&after, &call);
        changed.extend((after != before).then_some(tool.spec.name));
        held.extend((reply["call_state"] == "pending_approval").then_some(tool.spec.name));
    }
    assert_eq!(site.log().await, log);
    let names = |wanted: fn(&Entry) -> bool| -> BTreeSet<_> {
        write_tools().into_iter().filter(|tool| wanted(tool)).map(|tool| tool.spec.name).collect()
    };
    assert_eq!(changed, names(|tool| tool.spec.class == Class::Config));
    assert_eq!(held, names(|tool| !matches!(tool.spec.name, "create_sequence_function" | "control_pass")));
}

#[tokio::test]
async fn whatever_a_person_makes_is_sound_and_survives_the_site_file() {
    let site = with_sequences(&morning(true, &far_off().0)).await;
    site.run("stop", json!({ "all": true })).await;
    let (mut rng, mut changes) = (Rng::with_seed(2), 0);
    // Mostly edits, so that they pile up on a few sequences.
    let edits = write_tools().into_iter().filter(|tool| tool.argument_names().any(|name| name == "day"));
    let tools = [write_tools(), edits.collect::<Vec<_>>().repeat(6)].concat();
    for _ in 0..CALLS {
        let (tool, before) = (rng.choice(&tools).unwrap(), site.settings());
        let arguments = arguments(&mut rng, &before, tool);
        let call = format!("{} {arguments}", tool.spec.name);
        let reply = site.call(&person(), tool.spec.name, arguments).await;
        let after = site.settings();
        assert!(after == before || reply["call_state"] == "executed", "{call}: {reply}");
        for sequence in after.sequences.iter().filter(|sequence| sequence.active) {
            assert!(after.check_sequence(sequence).iter().all(|finding| !finding.blocks), "{call}");
        }
        assert_survives_the_site_file(&after, &call);
        changes += usize::from(after != before);
    }
    assert!(changes > CALLS / 5, "{changes}");
}

use serde_json::{Value, json};

use super::{Fixture, assert_has, column, of_morning, with_sequences};

const TOOL: &str = "configure_sequence_day";
const USUAL: &str =
    "at 06:00, once: Valve A 10m, then Valve B 5m, then North 2m; Lamp 17m from the start; Pump follows.";

async fn site() -> Fixture {
    let sequence = r#"
[[sequence]]
name = "Morning"
active = false
days = ["mon", "tue"]
steps = [
  { outputs = ["Valve A"], run = "10m", label = "Beds" },
  { outputs = ["Valve B"], run = "5m", label = "Beds" },
  { outputs = ["North"], run = "2m", label = "Seedlings" },
  { outputs = ["Lamp"], whole_pass = true },
]"#;
    with_sequences(sequence).await
}

fn thursday(more: Value) -> Value {
    let mut arguments = of_morning(json!({ "day": 3, "slots": [{ "devices": ["North"], "minutes": 3 }] }));
    arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    arguments
}

#[tokio::test]
async fn a_day_gets_its_own_order_and_the_others_keep_theirs() {
    let site = site().await;
    let slots = json!([
        { "devices": ["seedlings"], "seconds": 90, "minutes": 0 },
        { "devices": ["Valve B", "Pump", site.settings().sequences[0].steps[0].id], "minutes": 4 },
    ]);
    let reply = site.run(TOOL, thursday(json!({ "slots": slots, "start": "05:00" }))).await;
    assert_eq!(reply["status"], "configured");
    assert!(reply["note"].as_str().unwrap().starts_with("Pump is not a step: it runs by itself"));
    assert_eq!(column(&reply["plan"]["slots"], "group"), json!([null, "g2", null]));
    assert_eq!(
        site.morning().await["summary"],
        json!([
            format!("Mon, Tue {USUAL}"),
            "Thu at 05:00, once: North 1m 30s, then Valve B + Valve A 4m; Lamp 5m 30s from the start; Pump follows.",
        ])
    );
}

#[tokio::test]
async fn a_whole_pass_step_stays_until_it_is_named_to_go() {
    let site = site().await;
    let excluded = async |more| site.run(TOOL, thursday(more)).await["plan"]["excluded"].clone();
    assert_eq!(excluded(json!({})).await, json!(["Beds", "Beds"]));
    assert_eq!(excluded(json!({ "without": ["lamp"] })).await, json!(["Beds", "Beds", "Lamp"]));
    assert_eq!(excluded(json!({})).await, json!(["Beds", "Beds", "Lamp"]));
    let back = json!({ "slots": [{ "devices": ["Lamp"] }, { "devices": ["North"], "minutes": 3 }] });
    assert_eq!(excluded(back).await, json!(["Beds", "Beds"]));
}

#[tokio::test]
async fn only_a_period_makes_a_day_repeat() {
    let site = site().await;
    let plan = async |more| site.run(TOOL, thursday(more)).await["plan"].clone();
    let once = json!({ "runs_per_day": 1, "period_seconds": null, "window_end": "18:00" });
    assert_has(&plan(json!({ "end": "18:00" })).await, once.clone());
    assert_eq!(plan(json!({ "period_seconds": 7200 })).await["runs_per_day"], 6);
    assert_eq!(plan(json!({ "repeat": true, "end": "12:00" })).await["runs_per_day"], 3);
    assert_has(&plan(json!({ "end": "18:00" })).await, once);
    assert_has(&plan(json!({ "start": "20:00" })).await, json!({ "runs_per_day": 1, "window_end": null }));
}

#[tokio::test]
async fn a_day_that_is_unclear_is_refused_with_a_way_out() {
    let site = site().await;
    let slot = |devices: Value| json!({ "slots": [{ "devices": devices, "minutes": 1 }] });
    let grouped = |device| json!({ "devices": [device], "minutes": 1, "group": "x" });
    for (more, words) in [
        (slot(json!(["Beds"])), "is the label of several steps"),
        (slot(json!(["North", "Seedlings"])), "North is named too often"),
        (slot(json!(["Pump"])), "Name at least one timed step"),
        (slot(json!([])), "Slot 1 names no device"),
        (json!({ "slots": [] }), "modify_sequence_schedule"),
        (json!({ "slots": [{ "devices": ["North"] }] }), "either minutes or seconds"),
        (
            json!({ "slots": [{ "devices": ["North"], "minutes": 2, "seconds": 30 }] }),
            "either minutes or seconds",
        ),
        (json!({ "slots": [{ "devices": ["North"], "duration": 2 }] }), "unknown field `duration`"),
        (json!({ "slots": [grouped("North"), grouped("Valve A")] }), "put them in one slot"),
        (json!({ "without": ["Pump"] }), "leave its valves out"),
        (json!({ "without": ["North"] }), "both in a slot and in without"),
        (json!({ "repeat": true }), "give period_seconds"),
        (json!({ "repeat": false, "period_seconds": 600 }), "Give one of them"),
    ] {
        site.refuses(TOOL, thursday(more), words).await;
    }
    let unknown = site.refuses(TOOL, thursday(slot(json!(["South"]))), "\"South\" is not a step").await;
    assert_eq!(column(&unknown["available_steps"], "device"), json!(["Valve A", "Valve B", "North", "Lamp"]));
}

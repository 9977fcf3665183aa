//! Irrigation options, steps and pauses through the tools.

use serde_json::json;

use super::super::samples::assert_waits;
use super::{assert_has, column, far_off, morning, of_morning, with_sequences};

#[tokio::test]
async fn options_are_set_checked_shown_and_taken_away() {
    let site = with_sequences(&morning(false, "06:00")).await;
    let options = json!({ "no_water": ["10:00 to 18:00"], "budget": 80, "cycle": "5m", "soak": "20m" });
    let reply = site.run("modify_function_options", of_morning(json!({ "params": options }))).await;
    assert_has(&reply, json!({ "changed": ["no_water", "budget", "cycle", "soak"] }));
    assert_has(&site.morning().await, json!({ "options": options }));
    for (params, words) in [
        (json!({ "budget": 301 }), "from 0 to 300"),
        (json!({ "soak": null }), "has no `soak`"),
        (json!({ "litres": { "Valve Z": 5 } }), "no output called"),
        (json!({ "rain_skip": { "sensor": null } }), "holds a null"),
    ] {
        site.refuses("modify_function_options", of_morning(json!({ "params": params })), words).await;
    }
    let cleared = json!({ "params": { "cycle": null, "soak": null, "no_water": null } });
    site.run("modify_function_options", of_morning(cleared)).await;
    assert_has(&site.morning().await, json!({ "options": { "budget": 80 } }));
}

#[tokio::test]
async fn an_approver_sees_the_option_and_the_litres() {
    let site = with_sequences(&morning(true, &far_off().0)).await;
    site.run("set_water_options", json!({ "device_id": "Valve A", "params": { "flow": 20 } })).await;
    let change = of_morning(json!({ "params": { "budget": 50 } }));
    let reply = site.call(&site.assistant().await, "modify_function_options", change).await;
    assert_waits(&reply);
    for words in ["With budget = 50.", "Valve A: 5m, about 100 L"] {
        assert!(reply.to_string().contains(words), "{reply}");
    }
    let clash = json!({ "device_id": "Pump", "params": { "most_flow": 30 } });
    site.refuses("set_water_options", clash, "has no `flow`").await;
}

#[tokio::test]
async fn steps_are_added_and_removed() {
    let site = with_sequences(&morning(false, "06:00")).await;
    let first = site.settings().sequences[0].steps[0].id;
    let edit = json!({ "add": ["North"], "order": 0, "duration_seconds": 90, "remove": [first] });
    site.run("edit_sequence_steps", of_morning(edit)).await;
    let steps = &site.morning().await["steps"];
    assert_eq!(column(steps, "device"), json!(["North", "Valve B"]));
    assert_eq!(column(steps, "duration_seconds"), json!([90.0, 300.0]));
    site.refuses("edit_sequence_steps", of_morning(json!({ "add": ["Pump"] })), "is not a step").await;
    site.refuses("edit_sequence_steps", of_morning(json!({ "remove": [first] })), "action_ids").await;
}

#[tokio::test]
async fn a_person_pauses_skips_and_resumes_and_an_assistant_asks() {
    let steps = "steps = [{ outputs = 'North', run = '10m' }, { outputs = 'South', run = '5m' }]";
    let site = with_sequences(&format!("[[sequence]]\nname = 'Morning'\nactive = false\n{steps}")).await;
    let action = |word| of_morning(json!({ "action": word }));
    site.refuses("control_pass", action("pause"), "no pass running").await;
    site.run("run_sequence", of_morning(json!({}))).await;
    assert_waits(&site.call(&site.assistant().await, "control_pass", action("pause")).await);
    site.run("control_pass", action("pause")).await;
    assert_eq!(site.morning().await["pass"]["waiting"], "paused by admin");
    assert_has(
        &site.run("control_pass", action("skip")).await,
        json!({ "message": "\"Morning\" skipped North." }),
    );
    site.run("control_pass", action("resume")).await;
    let pass = &site.morning().await["pass"];
    assert!(pass.get("waiting").is_none() && pass["ends_in_sec"].as_u64() <= Some(300), "{pass}");
}

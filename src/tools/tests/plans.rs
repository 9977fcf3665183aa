use serde_json::{Value, json};

use super::fixture::person;
use super::samples::{assert_refused, assert_waits, off, on, site_of, site_text};

fn plan(steps: &[(&str, Value)]) -> Value {
    let steps = steps.iter().map(|(tool, arguments)| json!({ "tool_name": tool, "arguments": arguments }));
    json!({ "steps": Vec::from_iter(steps) })
}

fn switching(arguments: &[Value]) -> Value {
    plan(&Vec::from_iter(arguments.iter().map(|arguments| ("operate_device", arguments.clone()))))
}

#[tokio::test]
async fn several_writes_have_one_preview_and_one_approval() {
    let site = site_of(&site_text()).await;
    let steps = plan(&[
        ("operate_device", on("Valve A")),
        ("operate_device", on("Valve B")),
        ("create_sequence_function", json!({ "name": "Night", "device_ids": ["Lamp"], "state": "on" })),
        ("activate_function", json!({ "function_id": "Night" })),
    ]);
    let pending = site.call(&site.assistant().await, "propose_plan", steps).await;
    assert_waits(&pending);
    let preview = &pending["preview"];
    assert!(preview["summary"].as_str().unwrap().contains("(4) Activate the sequence"), "{preview}");
    let effects = preview["effects"].as_array().unwrap();
    assert_eq!(effects[..2], ["Valve A on at once", "Valve B on at once"], "{preview}");
    assert_eq!(
        effects.iter().filter(|line| line.as_str().unwrap().starts_with("Pump")).count(),
        2,
        "{preview}"
    );
    assert!(site.on().is_empty() && site.gate.context().engine.site().sequences.len() == 2);
    assert_eq!(site.decide(&person(), "approve", &pending).await["result"]["count"], 4);
    assert!(
        site.on().contains(&"Valve B".to_owned()) && site.gate.context().engine.site().sequences[2].active
    );
}

#[tokio::test]
async fn steps_that_pass_alone_and_break_max_on_together_are_refused_up_front() {
    let text = site_text().replace("default_run = \"5m\"", "default_run = \"5m\"\nmax_on = \"12m\"");
    let site = site_of(&text).await;
    let assistant = site.assistant().await;
    // Valve B's step runs from 10 to 15 minutes, and would follow this run with no break.
    let by_hand =
        ("operate_device", json!({ "device_id": "Valve B", "state": "on", "duration_minutes": 11 }));
    let pass = ("run_sequence", json!({ "function_id": "Morning" }));
    for (tool, arguments) in [by_hand.clone(), pass.clone()] {
        assert_waits(&site.call(&assistant, tool, arguments).await);
    }
    for caller in [assistant, person()] {
        let reply = site.call(&caller, "propose_plan", plan(&[by_hand.clone(), pass.clone()])).await;
        assert_refused(&reply, "interlock");
        assert_eq!(reply["step"], 2);
    }
    assert!(site.on().is_empty());
}

#[tokio::test]
async fn a_plan_is_checked_as_a_whole_again_before_its_first_step() {
    let site = site_of(&site_text()).await;
    let pending =
        site.call(&site.assistant().await, "propose_plan", switching(&[on("Lamp"), on("Valve A")])).await;
    site.run("stop", json!({})).await;
    assert_refused(&site.decide(&person(), "approve", &pending).await, "stopped");
    assert!(site.on().is_empty());
}

#[tokio::test]
async fn a_plan_gives_no_right_and_takes_no_step_that_it_cannot_honour() {
    let site = site_of(&site_text()).await;
    let key = site.key(json!({ "user": "admin", "name": "laptop" })).await;
    for (steps, reason) in [
        (plan(&[("resume", json!({}))]), "needs_person"),
        (plan(&[("delete_function", json!({ "function_id": "Glow" }))]), "tool_profile"),
        (plan(&[("respond_to_confirmation", json!({ "decision": "approve" }))]), "invalid_arguments"),
        (plan(&[("propose_plan", switching(&[on("Lamp")]))]), "invalid_arguments"),
        (switching(&[json!({ "device_id": "Lamp", "state": "on", "after": "10m" })]), "invalid_arguments"),
        (switching(&[on("Lamp"), off("Lamp")]), "invalid_arguments"),
        (switching(&[]), "invalid_arguments"),
    ] {
        assert_refused(&site.call(&key, "propose_plan", steps).await, reason);
    }
}

#[tokio::test]
async fn a_device_that_fails_midway_ends_the_plan_with_an_account_of_each_step() {
    // It takes the connection and never answers.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let dead = format!(
        "[bus.line]\nkind = 'modbus-tcp'\naddress = '{}'\n[board.dead]\nprofile = 'modbus-coils'\nbus = 'line'\nunit = 1\n\
         [[output]]\nname = 'Fan'\nkind = 'fan'\nboard = 'dead'\nchannel = 1\n",
        silent.local_addr().unwrap()
    );
    let site = site_of(&(site_text() + &dead)).await;
    let reply =
        site.call(&person(), "propose_plan", switching(&[on("Lamp"), on("Fan"), on("Valve A")])).await;
    assert_eq!(
        (&reply["status"], &reply["performed"]),
        (&json!("partial_failure"), &json!("unknown")),
        "{reply}"
    );
    let outcome = |index: usize| reply["steps"][index]["outcome"].as_str().unwrap();
    assert!(
        outcome(0) == "executed" && ["failed", "unknown"].contains(&outcome(1)) && outcome(2) == "not_run",
        "{reply}"
    );
    assert!(site.on().contains(&"Lamp".to_owned()) && !site.on().contains(&"Valve A".to_owned()));
}

#[tokio::test]
async fn a_wait_ends_with_the_decision_or_says_that_there_is_none() {
    let site = site_of(&site_text()).await;
    let assistant = site.assistant().await;
    for (decision, state) in [("reject", "approval_rejected"), ("approve", "already_executed")] {
        let pending = site.call(&assistant, "operate_device", on("Lamp")).await;
        let wait = |seconds: f64| {
            let arguments =
                json!({ "confirmation_id": pending["confirmation_id"], "timeout_seconds": seconds });
            site.call(&assistant, "wait_for_confirmation", arguments)
        };
        let early = wait(0.05).await;
        assert_waits(&early);
        assert_eq!((&early["performed"], site.on().len()), (&json!(false), 0));
        let approver = person();
        let (outcome, _) = tokio::join!(wait(9999.0), site.decide(&approver, decision, &pending));
        assert_eq!(outcome["call_state"], state, "{outcome}");
        assert_eq!(outcome["result"]["status"] == "success", decision == "approve");
    }
}

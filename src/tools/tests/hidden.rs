use headgate_tools::all;
use headgate_tools::testing::Mask;
use serde_json::{Value, json};

use super::fixture::{Fixture, person};
use super::samples::{assert_refused, assert_waits, calls, off, on, site_of, site_text};

async fn hide(site: &Fixture, device: &str) {
    site.run("set_device_ai", json!({ "device_id": device, "is_ai_enabled": false })).await;
}

#[tokio::test]
async fn no_tool_tells_an_assistant_of_a_hidden_device() {
    let text = site_text()
        .replace("name = \"Valve B\"", "name = \"Valve B\"\nis_ai_enabled = false")
        .replace("name = \"House 1 air\"", "name = \"Secret air\"\nis_ai_enabled = false")
        .replace("Valve B", "Secret valve");
    let site = site_of(&text).await;
    site.run("operate_device", on("Secret valve")).await;
    site.run("operate_device", off("Secret valve")).await;
    site.run("operate_device", on("Secret valve")).await;
    site.wait_until_on(&["Pump", "Secret valve"]).await;
    let whole = site.gate.context().engine.site();
    // A blot would mean that the view let a name through.
    let secrets = [
        "Secret".to_owned(),
        whole.outputs[2].id.to_string(),
        whole.inputs[0].id.to_string(),
        "(hidden)".to_owned(),
    ];
    let (assistant, mut shown_to_a_person) = (site.assistant().await, 0);
    let tells = |reply: Value| secrets.iter().any(|secret| reply.to_string().contains(secret));
    for tool in all().iter().filter(|tool| !tool.spec.people_only) {
        for word in ["House 1", "Pump", "Valve A", "Morning", "valve", "secre", "secret valve", "secret air"]
        {
            for arguments in calls(tool, word) {
                let reply = site.call(&assistant, tool.spec.name, arguments.clone()).await;
                assert!(!tells(reply.clone()), "{} {arguments}: {reply}", tool.spec.name);
                if tool.spec.annotations().read_only {
                    shown_to_a_person +=
                        usize::from(tells(site.call(&person(), tool.spec.name, arguments).await));
                }
            }
        }
    }
    assert!(shown_to_a_person > 20, "{shown_to_a_person}");
    let brief = site.call(&assistant, "get_system_brief", json!({})).await;
    assert_eq!(
        (&brief["devices"]["device_count"], &brief["running"]["outputs"]["total"]),
        (&json!(3), &json!(1))
    );
    // Its edits, made without seeing them, have kept the hidden things.
    let after = site.gate.context().engine.site();
    assert_eq!(
        (&after.outputs, &after.inputs, &after.sequences[0]),
        (&whole.outputs, &whole.inputs, &whole.sequences[0])
    );
}

#[tokio::test]
async fn a_hidden_device_is_not_moved_through_a_visible_one() {
    let site = site_of(&site_text()).await;
    let assistant = site.assistant().await;
    let earlier = site.call(&assistant, "operate_device", on("Valve A")).await;
    hide(&site, "Pump").await;
    assert_refused(&site.decide(&person(), "approve", &earlier).await, "ai_excluded");
    let in_a_plan = json!({ "steps": [{ "tool_name": "operate_device", "arguments": on("Valve A") }] });
    for (tool, arguments) in [
        ("operate_device", on("Valve A")),
        ("run_sequence", json!({ "function_id": "Morning" })),
        ("activate_function", json!({ "function_id": "Morning" })),
        ("create_sequence_function", json!({ "name": "New", "device_ids": ["Valve B"], "state": "on" })),
        ("propose_plan", in_a_plan),
    ] {
        let reply = site.call(&assistant, tool, arguments).await;
        assert_refused(&reply, "ai_excluded");
        assert!(!reply.to_string().contains("Pump"), "{reply}");
    }
    assert!(site.on().is_empty());
    site.run("set_device_ai", json!({ "device_id": "Pump", "is_ai_enabled": true })).await;
    hide(&site, "Valve B").await;
    assert_refused(&site.call(&assistant, "operate_device", off("Pump")).await, "ai_excluded");
    assert_waits(&site.call(&assistant, "operate_device", on("Valve A")).await);
}

#[tokio::test]
async fn a_hidden_devices_alarm_is_not_counted() {
    let text = site_text().replace("channel = 4", "channel = 4\nmax_on = '100ms'\nis_ai_enabled = false");
    let site = site_of(&text.replace("['Lamp'], run = '10m'", "['Valve A'], run = '10m'")).await;
    let engine = &site.gate.context().engine;
    let mut elsewhere = (*engine.site()).clone();
    elsewhere.outputs[3].max_on = headgate_site::MaxOn::Continuous;
    let (lamp, by) = (elsewhere.outputs[3].id, person().identity.user.clone());
    // A run that was granted under a looser limit reaches the strict one.
    let mut forecast = headgate_control::forecast::Forecast::from(&engine.controller(), engine.now());
    let duration = std::time::Duration::from_secs(60);
    let run = headgate_control::Order::Run { output: lamp, duration, by };
    use headgate_control::Event::{Install, Order};
    for event in [Install(elsewhere.into()), Order(run), Install(engine.site())] {
        forecast.apply(event).unwrap();
    }
    forecast.run_for(duration);
    let later = engine.imagining(forecast.controller().clone());
    let about_lamp = |engine: headgate_engine::Engine| {
        engine.controller().alarms().iter().filter(|alarm| alarm.message.contains("Lamp")).count()
    };
    assert_eq!((about_lamp(later.whole()), about_lamp(later.for_assistants())), (1, 0));
}

#[tokio::test]
async fn text_that_was_worded_earlier_is_blotted() {
    let site = site_of(&site_text().replace("Lamp", "Pump house")).await;
    hide(&site, "Pump").await;
    let mut body = json!({ "log": ["Pump ran; Pump house is lit; Pumpkins grow", "Pump을"], "name": "Pump", "kind": "pump" });
    Mask::of(&site.gate.context().engine.site()).apply(body.as_object_mut().unwrap());
    let log = ["(hidden) ran; Pump house is lit; Pumpkins grow", "(hidden)을"];
    assert_eq!(body, json!({ "log": log, "name": "(hidden)", "kind": "pump" }));
}

#[tokio::test]
async fn an_assistants_view_can_neither_move_anything_nor_be_saved() {
    let site = site_of(&site_text()).await;
    hide(&site, "Lamp").await;
    let view = site.gate.context().seen_by(site.assistant().await);
    let part = (*view.engine.site()).clone();
    assert!(view.engine.vouch_for_clock().await.is_err());
    assert!(headgate_tools::testing::replace_site(&view, part.clone()).await.is_err());
    let acting = headgate_tools::testing::acting(&view, headgate_tools::Class::Config);
    assert!(headgate_tools::testing::replace_site(&acting, part).await.is_err());
    assert_eq!(site.gate.context().engine.site().outputs.len(), 4);
}

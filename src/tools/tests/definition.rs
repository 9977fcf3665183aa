use headgate_site::file;
use serde_json::{Value, json};

use super::fixture::{Fixture, person};
use super::samples::{assert_refused, assert_waits, on, site_of, site_text};

fn valve(name: &str, channel: u16) -> Value {
    let params = json!({ "kind": "valve", "channel": channel, "supply": "Pump", "max_on": "1h" });
    json!({ "output_type": "sim-relays", "name": name, "params": params })
}

fn modify(output: &str, params: Value) -> Value {
    json!({ "output_id": output, "params": params })
}

fn exported(site: &Fixture) -> String {
    file::export(&site.gate.context().engine.site())
}

async fn approve(site: &Fixture, pending: &Value) -> Value {
    site.decide(&person(), "approve", pending).await
}

#[tokio::test]
async fn a_new_output_waits_for_a_person_shows_its_wiring_and_works_at_once() {
    let site = Fixture::new().await;
    let (assistant, before) = (site.assistant().await, exported(&site));
    let pending = site.call(&assistant, "create_output", valve("Valve C", 5)).await;
    assert_waits(&pending);
    assert!(pending.to_string().contains(r#"board = \"relays\", channel = 5"#), "{pending}");
    assert_eq!(exported(&site), before);
    assert_eq!(approve(&site, &pending).await["call_state"], "executed");
    site.run("operate_device", on("Valve C")).await;
    site.wait_until_on(&["Pump", "Valve C"]).await;
    site.run("delete_output", json!({ "output_id": "Valve C" })).await;
    site.wait_until_on(&[]).await;
    assert_eq!(exported(&site), before);
}

#[tokio::test]
async fn an_input_brings_its_board_and_takes_it_away() {
    let site = Fixture::new().await;
    let before = exported(&site);
    let created = site.run("create_input", json!({ "input_type": "sim-soil", "name": "Bed" })).await;
    let change =
        json!({ "input_id": "Bed", "name": "Bed 1", "params": { "every": "5s", "place": "Bench A" } });
    assert_eq!(site.run("modify_input", change).await["device_id"], created["device_id"]);
    let reset = site.run("modify_input", json!({ "input_id": "Bed 1", "params": { "every": null } })).await;
    assert_eq!(reset["differences"], json!([r#"changed input "Bed 1": every from "5s" to "30s""#]));
    site.run("delete_input", json!({ "input_id": created["device_id"] })).await;
    assert_eq!(exported(&site), before);
}

#[tokio::test]
async fn the_site_files_own_checks_refuse_a_mistake() {
    let site = site_of(&site_text()).await;
    let before = exported(&site);
    for (tool, arguments, words) in [
        ("create_output", valve("Valve C", 2), "\"Valve A\" is already on channel 2"),
        ("create_output", valve("valve a", 9), "already called \"Valve A\""),
        ("create_output", json!({ "output_type": "sim-relay", "name": "X" }), "\"sim-relays\""),
        (
            "create_input",
            json!({ "input_type": "xy-md02", "name": "X", "interface": "shed" }),
            "no bus called",
        ),
        ("modify_output", modify("Valve A", json!({ "chanel": 9 })), "Did you mean \"channel\""),
        ("modify_output", modify("Valve A", json!({ "max_on": "continuous" })), "cannot be continuous"),
        ("modify_output", modify("Valve A", json!({ "board": "air" })), "has no relays"),
        ("modify_output", modify("Valve A", json!({ "place": "x\"\n[[output]]" })), "place"),
        ("modify_output", modify("Pump", json!({ "kind": "fan", "lead": null, "lag": null })), "not a pump"),
        ("modify_output", modify("Lamp", json!({ "channel": 4 })), "nothing"),
        ("delete_output", json!({ "output_id": "Valve A" }), "\"Morning\""),
        ("delete_output", json!({ "output_id": "Pump" }), "\"Valve B\""),
        ("rebind_device", json!({ "old_device_id": "Valve A", "new_device_id": "Lamp" }), "one kind"),
    ] {
        let reply = site.call(&person(), tool, arguments).await;
        assert_refused(&reply, "invalid_arguments");
        assert!(reply["message"].as_str().unwrap().contains(words), "{reply}");
    }
    assert_eq!(exported(&site), before);
}

#[tokio::test]
async fn rewiring_closes_a_running_valve_and_renaming_does_not() {
    let site = site_of(&site_text()).await;
    site.run("operate_device", on("Valve A")).await;
    site.wait_until_on(&["Pump", "Valve A"]).await;
    site.run("modify_output", json!({ "output_id": "Valve A", "name": "North" })).await;
    assert_eq!(site.on(), ["Pump", "North"]);
    assert!(exported(&site).contains(r#"outputs = ["North"]"#));
    let pending =
        site.call(&site.assistant().await, "modify_output", modify("North", json!({ "channel": 9 }))).await;
    assert!(pending.to_string().contains("North is on, and is closed first"), "{pending}");
    assert_eq!(approve(&site, &pending).await["call_state"], "executed");
    assert!(site.on().is_empty() && exported(&site).contains("channel = 9"));
}

#[tokio::test]
async fn a_request_does_not_run_once_its_channel_is_taken() {
    let site = Fixture::new().await;
    let pending = site.call(&site.assistant().await, "create_output", valve("Valve C", 5)).await;
    site.run("modify_output", modify("Lamp", json!({ "channel": 5 }))).await;
    assert!(approve(&site, &pending).await.to_string().contains("target_changed"));
    assert!(!exported(&site).contains("Valve C"));
}

#[tokio::test]
async fn rebinding_hands_over_every_use() {
    let site = site_of(&site_text()).await;
    site.run("create_output", valve("Spare", 5)).await;
    site.run("rebind_device", json!({ "old_device_id": "Valve A", "new_device_id": "Spare" })).await;
    site.run("delete_output", json!({ "output_id": "Valve A" })).await;
    assert!(exported(&site).contains(r#"{ outputs = ["Spare"], run = "10m" }"#));
}

#[tokio::test]
async fn an_assistant_neither_hides_nor_reaches_a_hidden_device() {
    let site = Fixture::new().await;
    for device in ["Lamp", "House 1 air"] {
        site.run("set_device_ai", json!({ "device_id": device, "is_ai_enabled": false })).await;
    }
    let assistant = site.assistant().await;
    for (tool, arguments, reason) in [
        ("modify_output", modify("Valve A", json!({ "is_ai_enabled": false })), "needs_person"),
        ("create_output", valve("Twin", 4), "ai_excluded"),
        ("create_input", json!({ "input_type": "sim-air", "name": "Twin" }), "ai_excluded"),
        ("modify_output", modify("Valve A", json!({ "profile": "sim-dimmers" })), "ai_excluded"),
    ] {
        let reply = site.call(&assistant, tool, arguments).await;
        assert_refused(&reply, reason);
        assert!(!reply.to_string().contains("Lamp"));
    }
    let pending = site.call(&assistant, "create_output", valve("Valve C", 5)).await;
    assert_eq!(approve(&site, &pending).await["call_state"], "executed");
    assert_eq!(exported(&site).matches("is_ai_enabled = false").count(), 2);
}

#[tokio::test]
async fn every_type_has_options_and_none_shows_a_password() {
    let broker =
        "[bus.broker]\nkind = 'mqtt'\nurl = 'mqtt://127.0.0.1:9'\nusername = 'me'\npassword = 'hunter2'\n";
    let site = site_of(&(site_text() + broker)).await;
    let mut told = String::new();
    for kind in ["input", "output", "function"] {
        let listed = site.run("list_device_types", json!({ "kind": kind })).await;
        assert_ne!(listed["count"], 0);
        for each in listed["types"].as_array().unwrap() {
            let arguments = json!({ "kind": kind, "device_type": each["device_type"] });
            told += &site.run("get_device_type_options", arguments).await.to_string();
        }
    }
    let plug = json!({ "output_type": "tasmota-relay", "name": "Plug", "interface": "broker",
                       "params": { "topic": "shed", "kind": "fan", "channel": 1 } });
    let pending = site.call(&site.assistant().await, "create_output", plug).await;
    assert_waits(&pending);
    told += &pending.to_string();
    assert!(told.contains(r#""choices":["broker"]"#) && !told.contains("hunter2"));
}

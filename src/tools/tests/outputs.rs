use headgate_tools::Settings;
use serde_json::{Value, json};

use super::fixture::{Fixture, SITE, person};

const MORE: &str = r#"
[board.dimmers]
profile = "sim-dimmers"

[[output]]
name = "Fan"
kind = "fan"
board = "dimmers"
channel = 1

[[output]]
name = "Vent"
kind = "vent"
board = "relays"
channel = 5
close_channel = 6
travel = "100s"
reverse_pause = "0.5s"

[[sequence]]
name = "Morning"
active = true
steps = [{ outputs = ["Valve A"], run = "1m" }]
"#;

async fn greenhouse() -> Fixture {
    Fixture::with(&format!("{SITE}{MORE}"), Settings::DEFAULT_TIME_TO_DECIDE).await
}

async fn state(site: &Fixture, name: &str) -> Value {
    site.run("get_output_state", json!({ "device_id": name })).await
}

#[tokio::test]
async fn a_level_is_set_and_shown_as_commanded_and_as_reported() {
    let site = greenhouse().await;
    let set = |name, value| json!({ "device_id": name, "state": "set_value", "value": value });
    let reply = site.run("operate_device", set("Fan", 40.0)).await;
    assert_eq!(reply["execution_result"], "Fan is on at 40% for 10m.");
    let fan = state(&site, "Fan").await;
    assert_eq!((&fan["commanded_level"], &fan["reported_level"]), (&json!(40), &json!(40)));
    for (name, value) in [("Fan", 0.5), ("Fan", 101.0), ("Fan", -1.0), ("Lamp", 40.0)] {
        let reply = site.call(&person(), "operate_device", set(name, value)).await;
        assert_eq!(reply["reason_code"], "invalid_arguments", "{reply}");
    }
    site.run("operate_device", set("Fan", 0.0)).await;
    assert_eq!(site.on(), [""; 0]);
}

#[tokio::test]
async fn close_runs_a_vent_shut_and_off_only_halts_it() {
    let site = greenhouse().await;
    site.run("operate_device", json!({ "device_id": "Vent", "state": "close" })).await;
    let motor =
        json!({ "estimated_position": null, "wanted_position": 0, "moving": "closing", "arrived": false });
    assert_eq!(state(&site, "Vent").await["motor"], motor);
    let reply = site.run("set_output_state", json!({ "device_id": "Vent", "state": "off" })).await;
    assert_eq!(reply["execution_result"], "Vent is halted.");
    assert_eq!(site.on(), [""; 0]);
}

#[tokio::test]
async fn an_assistant_needs_a_person_who_is_told_what_will_happen() {
    let site = greenhouse().await;
    site.run("set_output_mode", json!({ "device_id": "Valve A", "mode": "off" })).await;
    let assistant = site.assistant().await;
    for (tool, arguments, words) in [
        ("set_output_mode", json!({ "device_id": "Valve A", "mode": "auto" }), "releases admin's lock"),
        ("set_rain_delay", json!({ "hours": 48 }), "Morning uses Valve A, and next starts"),
        (
            "set_output_state",
            json!({ "device_id": "Lamp", "state": "on", "duration": 90 }),
            "Lamp for 1m 30s",
        ),
        (
            "operate_device",
            json!({ "device_id": "Vent", "state": "set_value", "value": 30 }),
            "Vent opening after",
        ),
    ] {
        let reply = site.call(&assistant, tool, arguments).await;
        assert!(reply["call_state"] == "pending_approval" && reply.to_string().contains(words), "{reply}");
    }
    let status = site.run("get_status", json!({})).await;
    assert_eq!((&status["rain_delay"], &status["outputs"][1]["mode"]), (&Value::Null, &json!("off")));
    assert_eq!(site.on(), [""; 0]);
}

#[tokio::test]
async fn disabling_a_rain_delay_a_stop_and_a_lock_each_outlast_a_power_cut_right_after() {
    let mut site = greenhouse().await;
    for (tool, arguments) in [
        ("deactivate_function", json!({ "function_id": "Morning" })),
        ("set_rain_delay", json!({ "hours": 48 })),
        ("stop", json!({})),
        ("set_output_mode", json!({ "device_id": "Lamp", "mode": "off" })),
    ] {
        site.run(tool, arguments).await;
        site = site.after_a_power_cut();
    }
    let status = site.run("get_status", json!({})).await;
    assert_eq!(status["sequences"][0]["active"], false);
    assert_eq!([&status["rain_delay"]["by"], &status["stop"]["by"]], ["admin"; 2]);
    let lamp = state(&site, "Lamp").await;
    assert_eq!([&lamp["mode"], &lamp["mode_by"], &lamp["blocked"]], ["off", "admin", "locked off by admin"]);
}

#[tokio::test]
async fn a_request_for_auto_does_not_release_a_lock_that_was_set_after_it() {
    let site = greenhouse().await;
    let mode = |mode| json!({ "device_id": "Lamp", "mode": mode });
    let pending = site.call(&site.assistant().await, "set_output_mode", mode("auto")).await;
    site.run("set_output_mode", mode("off")).await;
    let decided = site.decide(&person(), "approve", &pending).await;
    assert!(decided.to_string().contains("has locked it off since"), "{decided}");
    assert_eq!(state(&site, "Lamp").await["mode"], "off");
}

#[tokio::test]
async fn a_motor_needs_its_travel_and_a_second_relay_of_its_own() {
    let site = greenhouse().await;
    for (from, to, words) in [
        ("close_channel = 6", "close_channel = 5", "already on channel 5"),
        ("close_channel = 6", "close_channel = 4", "already on channel 4"),
        ("close_channel = 6", "", "has no `close_channel`"),
        ("travel = \"100s\"", "", "has no `travel`"),
        ("reverse_pause = \"0.5s\"", "safe_position = 101", "from 0 to 100"),
        ("reverse_pause = \"0.5s\"", "default_run = \"1m\"", "may need longer"),
        ("kind = \"vent\"", "kind = \"valve\"", "only for a vent or curtain"),
    ] {
        let text = format!("{SITE}{}", MORE.replace(from, to));
        let reply = site.call(&person(), "apply_site", json!({ "text": text })).await;
        assert!(reply["call_state"] == "refused" && reply.to_string().contains(words), "{reply}");
    }
}

#[tokio::test]
async fn every_way_to_say_on_has_an_end_that_the_person_is_told() {
    let site = Fixture::new().await;
    let assistant = site.assistant().await;
    let published: Vec<_> = headgate_tools::find("operate_device").unwrap().published_arguments().collect();
    assert!(published.contains(&"duration_seconds") && published.contains(&"duration_minutes"));
    for (tool, mut arguments, words, seconds) in [
        ("operate_device", json!({}), "default", 300),
        ("operate_device", json!({ "duration_seconds": 90 }), "for 1m 30s", 90),
        ("operate_device", json!({ "duration": 2 }), "for 2m", 120),
        ("set_output_state", json!({ "duration": 45 }), "for 45s", 45),
        ("set_output_state", json!({ "duration": 0 }), "for 5m", 300),
    ] {
        (arguments["device_id"], arguments["state"]) = (json!("Valve B"), json!("on"));
        let pending = site.call(&assistant, tool, arguments).await;
        assert!(pending["preview"]["summary"].as_str().unwrap().contains(words), "{pending}");
        site.decide(&super::fixture::person(), "approve", &pending).await;
        let engine = &site.gate.context().engine;
        let valve = engine.site().outputs.iter().find(|output| output.name.as_str() == "Valve B").unwrap().id;
        let left = engine.controller().output_status(valve, engine.now().mono).unwrap().ends_in.unwrap();
        assert!((seconds - 20..=seconds).contains(&left.as_secs()), "{tool}: {left:?}");
    }
}

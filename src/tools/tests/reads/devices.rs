use serde_json::json;

use super::probe::Probe;
use super::*;

const TWIN: &str = r#"
[[place]]
name = "house 1 AIR"
kind = "zone"
"#;

#[tokio::test]
async fn an_open_valve_tells_why_and_until_when() {
    let site = Fixture::new().await;
    switch_on(&site, "Valve A", 600).await;
    let reply =
        site.call(&site.assistant().await, "get_output_state", json!({ "device_id": "valve a" })).await;
    assert_eq!(
        only(
            &reply,
            &[
                "status",
                "device_id",
                "name",
                "kind",
                "place",
                "commanded",
                "reported",
                "confirmed",
                "reason",
                "stop",
                "fault",
                "recent_runs"
            ]
        ),
        json!({
            "status": "success", "device_id": id_of(&site, "Valve A").await, "name": "Valve A", "kind": "valve",
            "place": "House 1 > Bench A", "commanded": "on", "reported": "on", "confirmed": true,
            "reason": "by hand (admin)", "recent_runs": [],
        })
    );
    let channel =
        json!({ "state": "on", "seconds_on": reply["seconds_on"], "started_at": reply["started_at"] });
    assert_eq!(reply["channels"], json!({ "0": channel }));
    assert!(time(&reply["ends_at"]).duration_since(time(&reply["started_at"])).as_secs().abs_diff(600) <= 5);
    assert!(["+01:00", "+02:00"].contains(&&reply["ends_at"].as_str().unwrap()[19..]));
}

#[tokio::test]
async fn a_closed_valve_tells_its_last_runs_and_the_stop() {
    let site = Fixture::new().await;
    switch_on(&site, "Valve A", 600).await;
    site.run("stop", json!({})).await;
    let arguments = json!({ "device_ids": [id_of(&site, "Valve A").await] });
    let reply =
        eventually(&site, "get_output_state", arguments, |reply| reply["recent_runs"] != json!([])).await;
    assert_eq!(reply["channels"], json!({ "0": { "state": "off", "seconds_on": 0 } }));
    assert_eq!(only(&reply["stop"], &["scope", "by"]), json!({ "scope": "water", "by": "admin" }));
    let run = &reply["recent_runs"][0];
    assert!(run["sentence"].as_str().unwrap().ends_with("s, by hand (admin): water stopped"), "{run}");
    assert!(time(&run["started_at"]) <= time(&run["ended_at"]));
    let lamp = site.run("get_output_state", json!({ "device_id": "Lamp" })).await;
    assert_eq!(only(&lamp, &["stop", "stopped", "recent_runs"]), json!({ "recent_runs": [] }));
}

#[tokio::test]
async fn an_output_that_does_not_answer_is_unknown_not_off() {
    let coils = r#"
[board.coils]
profile = "modbus-coils"
bus = "cabinet"
unit = 1

[[output]]
name = "Fan"
kind = "fan"
board = "coils"
channel = 1
"#;
    let site = site_with(&(Probe::start(215, 600).await.site + coils)).await;
    let reply = eventually(&site, "get_output_state", json!({ "device_id": "Fan" }), |reply| {
        reply["fault"].is_string()
    })
    .await;
    assert_eq!(
        only(&reply, &["commanded", "reported", "confirmed", "channels"]),
        json!({ "commanded": "off", "reported": "unknown", "confirmed": false, "channels": { "0": { "state": null, "seconds_on": null } } })
    );
    let brief = site.run("get_system_brief", json!({})).await;
    assert_eq!(brief["anomalies"]["outputs"]["items"], json!([{ "name": "Fan", "problem": reply["fault"] }]));
}

#[tokio::test]
async fn several_targets_are_answered_one_by_one() {
    let site = Fixture::new().await;
    switch_on(&site, "Lamp", 600).await;
    let arguments = json!({ "device_id": "", "device_ids": ["lamp", "Pump", "Lump", "Pump"] });
    let reply = site.run("get_output_state", arguments).await;
    assert_eq!(only(&reply, &["status", "count"]), json!({ "status": "partial_failure", "count": 3 }));
    assert_eq!(
        only(&reply["results"], &["requested", "status", "reported", "error", "recent_runs"]),
        json!([
            { "requested": "lamp", "status": "success", "reported": "on" },
            { "requested": "Pump", "status": "success", "reported": "off" },
            { "requested": "Lump", "status": "needs_disambiguation", "error": "target_not_found" },
        ])
    );
    let none = site.call(&person(), "get_output_state", json!({ "device_ids": ["x", "y"] })).await;
    assert_eq!(only(&none, &["call_state", "count"]), json!({ "call_state": "failed", "count": 2 }));
}

#[tokio::test]
async fn arguments_that_cannot_be_answered_are_refused() {
    let site = Fixture::new().await;
    let (eleven, long): (Vec<_>, _) = ((0..11).map(|number| number.to_string()).collect(), "x".repeat(101));
    for (tool, arguments, words) in [
        ("get_output_state", json!({}), "Give device_id or device_ids"),
        ("get_output_state", json!({ "device_id": "Lamp", "channel": 4 }), "one channel"),
        ("get_sensor_reading", json!({ "device_ids": eleven }), "10 targets at most"),
        ("get_sensor_detail", json!({ "loc_id": "House 1", "time_range": "24" }), "has no unit"),
        ("get_sensor_detail", json!({ "loc_id": "House 1", "time_range": "0h" }), "cannot be zero"),
        ("get_sensor_detail", json!({ "loc_id": "House 1", "sensor_type": long }), "100 characters"),
        ("search_devices", json!({ "query": " " }), "Give query or measurement_type"),
        ("search_devices", json!({ "query": long }), "100 characters"),
        ("get_device_list", json!({ "offset": -1 }), "offset"),
        ("get_run_log", json!({ "limit": u32::MAX }), "from 1 to 10000"),
    ] {
        let reply = site.call(&person(), tool, arguments).await;
        assert_eq!(reply["reason_code"], "invalid_arguments", "{reply}");
        assert!(reply["message"].as_str().unwrap().contains(words), "{reply}");
    }
}

#[tokio::test]
async fn the_device_list_is_paged() {
    let site = Fixture::new().await;
    let page = ["count", "total", "offset", "truncated", "next_offset"];
    let reply = site.run("get_device_list", json!({ "offset": 1, "limit": 1 })).await;
    assert_eq!(
        only(&reply, &page),
        json!({ "count": 1, "total": 5, "offset": 1, "truncated": true, "next_offset": 2 })
    );
    assert_eq!(
        reply["results"],
        json!([{
            "id": id_of(&site, "Valve A").await, "name": "Valve A", "type": "output", "kind": "valve",
            "device": "sim-relays", "zone": "House 1 > Bench A",
        }])
    );
    let last = site.run("get_device_list", json!({ "offset": 3, "limit": 2 })).await;
    assert_eq!(only(&last, &page), json!({ "count": 2, "total": 5, "offset": 3, "truncated": false }));
    assert_eq!(site.run("get_device_list", json!({ "offset": u64::MAX })).await["results"], json!([]));
}

#[tokio::test]
async fn a_search_finds_by_name_kind_place_and_measurement() {
    let site = site_with(MORNING).await;
    for (arguments, names) in [
        (json!({ "query": "VALVE a" }), json!(["Valve A"])),
        (json!({ "query": "house 1" }), json!(["House 1", "House 1 air", "Bench A", "Valve A", "Valve B"])),
        (json!({ "query": "lights" }), json!(["Lamp"])),
        (json!({ "query": "bench valves" }), json!(["Valve A"])),
        (json!({ "query": "sim-air" }), json!(["House 1 air"])),
        (json!({ "query": "morn" }), json!(["Morning"])),
        (json!({ "query": id_of(&site, "Pump").await }), json!(["Pump"])),
        (json!({ "measurement_type": "습도" }), json!(["House 1 air"])),
        (json!({ "measurement_type": "hum", "query": "bench" }), json!([])),
        (json!({ "measurement_type": "moisture" }), json!([])),
    ] {
        let reply = site.run("search_devices", arguments.clone()).await;
        assert_eq!(column(&reply["results"], "name"), names, "{arguments}");
    }
}

#[tokio::test]
async fn a_name_shared_across_kinds_is_never_picked() {
    let site = site_with(TWIN).await;
    let both = json!([
        { "name": "house 1 AIR", "type": "zone", "where": "Test" },
        { "name": "House 1 air", "type": "input", "where": "House 1" },
    ]);
    for (tool, argument) in [("resolve_target", "target_name"), ("get_sensor_detail", "loc_id")] {
        let reply = site.call(&person(), tool, json!({ argument: "House 1 air" })).await;
        assert_eq!(
            only(&reply, &["call_state", "status", "error", "needs_disambiguation"]),
            json!({ "call_state": "failed", "status": "needs_disambiguation", "error": "ambiguous_name", "needs_disambiguation": true })
        );
        assert_eq!(only(&reply["candidates"], &["name", "type", "where"]), both);
        site.run(tool, json!({ argument: reply["candidates"][1]["target_id"] })).await;
    }
    let found = site.run("search_devices", json!({ "query": "air" })).await;
    assert_eq!(only(&found["results"], &["name", "type", "where"]), both);
    assert_eq!(found["same_name_groups"], json!([{ "name": "house 1 AIR", "count": 2 }]));
    assert_eq!(site.run("get_device_detail", json!({ "device_id": "House 1 air" })).await["type"], "input");
}

#[tokio::test]
async fn a_pump_and_its_valves_name_each_other_and_their_sequences() {
    let site = site_with(MORNING).await;
    let keys = ["type", "settings", "wiring", "pump", "valves"];
    let pump = site.run("get_device_detail", json!({ "device_id": "Pump" })).await;
    assert_eq!(
        only(&pump, &keys),
        json!({
            "type": "output",
            "settings": { "max_on": "12h", "default_run": "10m", "lead": "0.05s", "lag": "0.05s", "rest": "0s" },
            "wiring": { "board": "relays", "profile": "sim-relays", "board_channel": 1, "has_timer": true },
            "valves": { "total": 2, "items": ["Valve A", "Valve B"] },
        })
    );
    assert_eq!(column(&pump["sequences"]["items"], "name"), json!(["Morning"]));
    let valve = site.run("get_device_detail", json!({ "device_id": "Valve B" })).await;
    assert_eq!(
        only(&valve, &["settings", "pump", "valves", "sequences"]),
        json!({ "settings": { "max_on": "2h", "default_run": "5m" }, "pump": "Pump", "sequences": { "total": 0, "items": [] } })
    );
    let sensor = site.run("get_device_detail", json!({ "device_id": "House 1 air" })).await;
    assert_eq!(
        only(&sensor, &keys),
        json!({ "type": "input", "settings": { "every": "1s", "stale_after": "10s" }, "wiring": { "board": "air", "profile": "sim-air" } })
    );
}

#[tokio::test]
async fn the_wiring_holds_no_login() {
    let broker = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = broker.local_addr().unwrap().port();
    let site = site_with(&format!(
        r#"
[bus.broker]
kind = "mqtt"
url = "mqtt://127.0.0.1:{port}"
username = "secret-user"
password = "secret-word"

[board.shed]
profile = "tasmota-relay"
bus = "broker"
topic = "shed"

[[output]]
name = "Shed light"
kind = "light"
board = "shed"
channel = 1
"#
    ))
    .await;
    let reply = site.run("get_device_detail", json!({ "device_id": "Shed light" })).await;
    assert_eq!(
        reply["wiring"],
        json!({
            "board": "shed", "profile": "tasmota-relay", "bus": "broker", "topic": "shed", "board_channel": 1,
            "connection": format!("MQTT at 127.0.0.1, port {port}"), "has_timer": true,
        })
    );
    assert!(!reply.to_string().contains("secret"));
}

#[tokio::test]
async fn a_sensor_lists_its_measurements_and_an_output_has_none() {
    let site = Fixture::new().await;
    let reply = site.run("get_device_measurements", json!({ "device_id": "house 1 air" })).await;
    assert_eq!(
        only(&reply["measurements"], &["channel", "measurement", "unit"]),
        json!([{ "channel": 0, "measurement": "temperature", "unit": "°C" }, { "channel": 1, "measurement": "humidity", "unit": "%" }])
    );
    assert_eq!(
        reply["select_by_type"]["humidity"],
        format!("{},humidity", reply["device_id"].as_str().unwrap())
    );
    assert_eq!(
        site.run("get_device_measurements", json!({ "device_id": "Pump" })).await["measurements"],
        json!([])
    );
}

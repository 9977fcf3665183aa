use headgate_control::{Ending, Happening};
use headgate_site::Name;
use headgate_store::Folder;
use headgate_tools::people::{RunLog, Status};
use headgate_tools::{Context, Gate};
use serde::Deserialize;
use serde_json::json;

use super::*;

/// An active sequence that is hours from its start, and how that start is written.
fn later() -> (String, String) {
    let now = jiff::Timestamp::now().in_tz("Europe/Berlin").unwrap();
    let start = if (10..20).contains(&now.hour()) { "23:00" } else { "15:00" };
    (
        MORNING.replace("start = \"06:00\"", &format!("active = true\nstart = \"{start}\"")),
        format!("T{start}:00+0"),
    )
}

#[tokio::test]
async fn the_status_has_every_output_sensor_and_sequence() {
    let (sequence, start) = later();
    let site = site_with(&sequence).await;
    switch_on(&site, "Lamp", 600).await;
    site.run("stop", json!({})).await;
    site.call(&site.assistant().await, "operate_device", json!({ "device_id": "Lamp", "state": "off" }))
        .await;
    let reply = eventually(&site, "get_status", json!({}), |reply| {
        reply["sensors"][0]["measurements"][0]["value"].is_number()
    })
    .await;
    assert_eq!(
        only(&reply["outputs"], &["name", "reported", "stopped", "reason"]),
        json!([
            { "name": "Pump", "reported": "off", "stopped": true },
            { "name": "Valve A", "reported": "off", "stopped": true },
            { "name": "Valve B", "reported": "off", "stopped": true },
            { "name": "Lamp", "reported": "on", "reason": "by hand (admin)" },
        ])
    );
    let status = Status::deserialize(&reply).unwrap();
    assert_eq!((status.site.as_str(), status.waiting_requests), ("Test", Some(1)));
    assert_eq!(status.stop.unwrap().by.as_str(), "admin");
    let lamp = &status.outputs[3];
    assert!((599..=601).contains(&(lamp.seconds_on.unwrap() + lamp.ends_in_sec.unwrap())), "{lamp:?}");
    assert_eq!(status.sensors[0].measurements[1].unit, "%");
    assert!(status.sequences[0].next_start.as_ref().unwrap().contains(&start));
}

#[tokio::test]
async fn the_run_log_can_be_read_with_no_daemon() {
    let mut site = Fixture::new().await;
    for name in ["Lamp", "Lamp", "Valve B"] {
        switch_on(&site, name, 600).await;
        switch_off(&site, name).await;
    }
    let context = site.gate.context();
    context.engine.shut_down().await.unwrap();
    context.store.flush().await.unwrap();
    site.gate =
        Gate::new(Context::offline(Folder::new(site.directory.path()), context.settings.clone()).unwrap());

    for (limit, count, truncated) in [(1, 1, true), (2, 2, false)] {
        let reply = site.run("get_run_log", json!({ "device_id": "lamp", "limit": limit })).await;
        let log = RunLog::deserialize(&reply).unwrap();
        assert_eq!((log.count, log.truncated), (count, truncated));
        let Happening::Ran { run, ending } = &log.entries[0].what else { panic!("{reply}") };
        assert_eq!((run.name.as_str(), ending), ("Lamp", &Ending::Off { by: Name::literal("admin") }));
        assert!(log.entries[0].sentence.ends_with("s, by hand (admin): switched off by admin"), "{reply}");
    }
    assert!(site.run("get_run_log", json!({})).await.to_string().contains("Valve B ran for"));
    assert_eq!(site.call(&person(), "get_status", json!({})).await["reason_code"], "not_running");
}

#[tokio::test]
async fn the_brief_tells_what_runs_now_and_next() {
    let (sequence, start) = later();
    let site = site_with(&sequence).await;
    let assistant = site.assistant().await;
    switch_on(&site, "Valve B", 600).await;
    site.wait_until_on(&["Pump", "Valve B"]).await;
    site.call(&assistant, "operate_device", json!({ "device_id": "Lamp", "state": "on" })).await;
    let brief = site.call(&assistant, "get_system_brief", json!({})).await;
    assert_eq!(
        only(
            &brief,
            &["site", "spatial", "devices", "sequences", "stop", "waiting_requests", "tool_profile"]
        ),
        json!({
            "site": "Test",
            "spatial": { "counts": { "bay": 1, "facility": 1 }, "names": ["House 1", "Bench A"], "truncated": false, "see": "get_spatial_tree" },
            "devices": { "device_count": 5, "count_by_type": { "input": 1, "output": 4 }, "outputs_by_kind": { "light": 1, "pump": 1, "valve": 2 } },
            "sequences": { "count": 1, "active": 1 },
            "stop": null,
            "waiting_requests": 1,
            "tool_profile": { "name": "configuration", "note": "No module is missing." },
        })
    );
    assert_eq!(
        only(&brief["running"]["outputs"]["items"], &["name", "reason"]),
        json!([{ "name": "Pump", "reason": "following its valves" }, { "name": "Valve B", "reason": "by hand (admin)" }])
    );
    assert!(brief["next_starts"]["items"][0]["at"].as_str().unwrap().contains(&start));

    site.run("stop", json!({ "all": true })).await;
    let reader = site.key(json!({ "user": "admin", "name": "reader", "readonly": true })).await;
    let brief = site.call(&reader, "get_system_brief", json!({})).await;
    assert_eq!((&brief["stop"]["scope"], &brief["waiting_requests"]), (&json!("all"), &json!(0)));
    let advice = brief["how_to_proceed"].to_string();
    assert!(advice.contains("A stop is held") && advice.contains("You can only read"), "{advice}");
}

#[tokio::test]
async fn a_scheduled_pass_shows_as_running() {
    let site = site_with(
        r#"
[[sequence]]
name = "Blink"
active = true
start = "00:00"
every = "2s"
steps = [{ outputs = ["Lamp"], run = "1.5s" }]
"#,
    )
    .await;
    site.run("trust_clock", json!({})).await;
    let is_lit = |brief: &Value| brief["running"]["outputs"]["items"][0]["reason"] == "sequence Blink";
    let brief = eventually(&site, "get_system_brief", json!({}), is_lit).await;
    assert_eq!(column(&brief["running"]["sequences"]["items"], "name"), json!(["Blink"]));
}

#[tokio::test]
async fn a_name_resolves_whole_or_gives_candidates() {
    let site = site_with(MORNING).await;
    let house = site.run("resolve_target", json!({ "target_name": "house1" })).await;
    assert_eq!(
        only(&house, &["target_type", "resolved_name", "where", "children"]),
        json!({
            "target_type": "facility", "resolved_name": "House 1", "where": "Test",
            "children": [{ "name": "Bench A", "type": "bay" }, { "name": "Valve B", "type": "output" }, { "name": "House 1 air", "type": "input" }],
        })
    );
    assert_eq!(
        site.run("resolve_target", json!({ "target_name": "morning" })).await["target_type"],
        "function"
    );
    for (typed, first) in [("Valve", "Valve A"), ("", "House 1")] {
        let reply = site.call(&person(), "resolve_target", json!({ "target_name": typed })).await;
        assert_eq!(
            (&reply["error"], &reply["available_targets"][0]),
            (&json!("target_not_found"), &json!(first))
        );
    }
}

/// Such as `House 1:3 [Bench A:1]`, with `@` before a `where`.
fn outline(nodes: &Value) -> String {
    let line = |node: &Value| {
        let count = node.get("device_count").map(|count| format!(":{count}"));
        let holder = node["where"].as_str().map(|path| format!(" @{path}"));
        let inside = node.get("children").map(|children| format!(" [{}]", outline(children)));
        [node["name"].as_str().map(str::to_owned), count, holder, inside]
            .into_iter()
            .flatten()
            .collect::<String>()
    };
    nodes.as_array().unwrap().iter().map(line).collect::<Vec<_>>().join(", ")
}

#[tokio::test]
async fn the_tree_is_cut_by_depth_type_and_page() {
    let site = Fixture::new().await;
    for (arguments, expected) in [
        (json!({}), "House 1:3 [Bench A:1]"),
        (json!({ "depth": 0 }), "House 1:3 [Bench A:1 [Valve A], Valve B, House 1 air], Pump, Lamp"),
        (json!({ "depth": 2 }), "House 1:3 [Bench A:1, Valve B, House 1 air], Pump, Lamp"),
        (json!({ "filter_type": "Bay" }), "Bench A:1 @House 1"),
        (json!({ "filter_type": "valve" }), "Valve A @House 1 > Bench A, Valve B @House 1"),
        (json!({ "depth": 0, "offset": 1, "limit": 3 }), "Bench A:1 @House 1 [Valve A], Valve B @House 1"),
        (json!({ "filter_type": "pond" }), ""),
    ] {
        let reply = site.run("get_spatial_tree", arguments.clone()).await;
        assert_eq!(outline(&reply["tree"]), expected, "{arguments}");
        assert_eq!(reply["devices_without_place"], 2);
    }
}

#[tokio::test]
async fn local_time_has_the_sun_only_where_the_site_has_a_position() {
    let site = Fixture::new().await;
    let reply = site.run("get_local_time", json!({ "target_name": "bench a" })).await;
    assert_eq!(
        only(&reply, &["location", "timezone"]),
        json!({ "location": "Bench A", "timezone": "Europe/Berlin" })
    );
    let (now, sun) = (time(&reply["local_time"]), &reply["sun"]);
    let events =
        ["civil_dawn", "sunrise", "solar_noon", "sunset", "civil_dusk"].map(|event| time(&sun[event]));
    assert!(events.is_sorted(), "{sun}");
    assert_eq!(sun["is_daytime"], (events[1]..events[3]).contains(&now));

    site.apply("name = \"Nowhere\"\ntimezone = \"Asia/Kathmandu\"").await;
    let reply = site.run("get_local_time", json!({ "target_name": "nowhere" })).await;
    assert_eq!(
        only(&reply, &["location", "utc_offset", "sun"]),
        json!({ "location": "Nowhere", "utc_offset": "+05:45" })
    );
}

use std::net::SocketAddr;
use std::time::Duration;

use headgate_engine::Engine;
use headgate_hal::Inspector;
use headgate_site::Site;
use headgate_tools::commissioning::{NamedBus, ScanUnit};
use headgate_tools::testing::lock_site;
use headgate_tools::{Context, Gate, find};
use serde_json::{Value, json};

use super::fixture::{Fixture, person};
use super::samples::{assert_refused, on, site_of};
use super::units;

fn site_on(address: SocketAddr) -> String {
    format!(
        r#"
        name = "Test"
        timezone = "UTC"
        bus.line = {{ kind = "modbus-tcp", address = "{address}" }}
        board.relays = {{ profile = "waveshare-modbus-relay", bus = "line", unit = 1 }}
        board.air = {{ profile = "xy-md02", bus = "line", unit = 2 }}
        output = [{{ name = "Valve", kind = "valve", board = "relays", channel = 1 }}]
        input = [{{ name = "Air", board = "air", every = "1s", max_age = "1h" }}]
        "#
    )
}

/// The first finding of that check and subject.
fn finding<'a>(findings: &'a Value, check: &str, subject: &str) -> &'a Value {
    let found =
        findings.as_array().unwrap().iter().find(|it| it["check"] == check && it["subject"] == subject);
    found.unwrap_or_else(|| panic!("no {check} of {subject} in {findings}"))
}

async fn until_not_fresh(site: &Fixture, count: usize) -> Value {
    for _ in 0..1500 {
        let reply = site.run("get_device_freshness", json!({})).await;
        if reply["not_fresh"] == count {
            return reply;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("never {count} devices that are not fresh");
}

#[tokio::test]
async fn with_no_daemon_doctor_asks_each_device_and_writes_to_none() {
    let (address, units) = units::serve();
    (units.lock().air_unit, units.lock().relay_mode) = (7, 1);
    let mut site = Fixture::new().await;
    let wired = headgate_site::file::import(&site_on(address), &Site::default()).unwrap().site;
    site.gate = Gate::new(Context { engine: Engine::idle(wired), ..site.gate.context().clone() });
    let findings = &site.run("check_site", json!({})).await["findings"];
    let verdict = |check, subject| finding(findings, check, subject)["verdict"].clone();
    assert_eq!([verdict("bus", "line"), verdict("board", "relays"), verdict("timer", "water")], ["ok"; 3]);
    assert_eq!([verdict("board", "air"), verdict("setting", "relays")], ["problem"; 2]);
    assert!(finding(findings, "board", "air")["likely_cause"].as_str().unwrap().contains("The bus works"));
    assert!(findings.as_array().unwrap().iter().all(|it| (it["verdict"] == "ok") != it["mend"].is_string()));
    assert_eq!(units.lock().writes, 0);
}

#[tokio::test]
async fn doctor_names_a_missing_port_and_a_pump_that_would_outlast_its_valves() {
    let folder = tempfile::tempdir().unwrap();
    let port = folder.path().join("tty").display().to_string();
    let site = site_of(&format!(
        r#"
        name = "Test"
        timezone = "UTC"
        bus.line = {{ kind = "modbus-rtu", port = "{port}", baud = 9600 }}
        board.plain = {{ profile = "modbus-coils", bus = "line", unit = 1 }}
        board.timed.profile = "sim-relays"
        output = [
            {{ name = "Pump", kind = "pump", board = "plain", channel = 1 }},
            {{ name = "Valve", kind = "valve", board = "timed", channel = 1, supply = "Pump" }},
        ]
        "#
    ))
    .await;
    let findings = &site.run("check_site", json!({})).await["findings"];
    for (check, subject, verdict, words) in [
        ("bus", "line", "problem", "none of its boards"),
        ("permission", port.as_str(), "problem", "No such file"),
        ("timer", "plain", "warning", "Pump: no timer"),
        ("wiring", "Test", "warning", "keeps running"),
        ("notify", "nobody", "warning", "no alarm"),
    ] {
        let found = finding(findings, check, subject);
        assert!(found["verdict"] == verdict && found["found"].as_str().unwrap().contains(words), "{found}");
    }
}

#[tokio::test]
async fn an_assistant_learns_which_device_is_quiet_and_why_a_run_ended() {
    let (address, units) = units::serve();
    let site = site_of(&site_on(address)).await;
    assert_eq!(until_not_fresh(&site, 0).await["checked"], 2);
    site.run("operate_device", on("Valve")).await;
    units.lock().air_unit = 7;
    units.lock().on_until = None;
    site.wait_until_on(&[]).await;
    let quiet = &until_not_fresh(&site, 1).await["devices"][0];
    assert!(quiet["name"] == "Air" && quiet["freshness"] == "fault" && quiet["last_heard_sec"].is_u64());

    let assistant = site.assistant().await;
    site.call(&assistant, "operate_device", on("Nothing")).await;
    site.log().await;
    let all = site.call(&assistant, "analyze_system_failure", json!({ "tool_name": "operate_device" })).await;
    let findings = &all["findings"]["items"];
    assert_eq!(finding(findings, "board", "air")["verdict"], "problem");
    assert!(finding(findings, "run", "Valve")["found"].as_str().unwrap().contains("went off by itself (1×"));
    assert!(
        finding(findings, "call", "operate_device")["found"].as_str().unwrap().contains("target_not_found")
    );
    let one =
        site.call(&assistant, "analyze_system_failure", json!({ "device_id": "Valve" })).await.to_string();
    assert!(one.contains("doctor --timer") && !one.contains(r#""subject":"air""#), "{one}");
}

#[tokio::test]
async fn a_read_that_failed_a_moment_ago_is_among_the_findings() {
    let site = Fixture::new().await;
    let (assistant, tool) = (site.assistant().await, "get_sensor_detail");
    for count in 1..=2 {
        site.call(&assistant, tool, json!({ "loc_id": "House 1", "time_range": "soon" })).await;
        let analysis = site.call(&assistant, "analyze_system_failure", json!({ "tool_name": tool })).await;
        let found = &finding(&analysis["findings"]["items"], "call", tool)["found"];
        assert_eq!(*found, format!("{count} of your calls ended in invalid_arguments"));
        site.gate.context().store.flush().await.unwrap();
    }
}

#[tokio::test]
async fn a_scan_needs_no_site_and_only_reads() {
    let (address, units) = units::serve();
    let bus = NamedBus { name: address.to_string(), ..NamedBus::default() };
    let mut best = Vec::new();
    for unit in 1..=3 {
        let scanned = ScanUnit { bus: bus.clone(), unit }.run(&Site::default(), &Inspector::default()).await;
        best.push(scanned.unwrap().found.map(|found| found.profiles[0].profile.clone()));
    }
    assert_eq!(best, [Some("waveshare-modbus-relay".into()), Some("xy-md02".into()), None]);
    assert_eq!(units.lock().writes, 0);
    assert!(NamedBus { name: "cabinet".into(), ..bus }.link(&Site::default()).is_err());
}

#[tokio::test]
async fn an_address_is_set_only_if_it_is_free_and_no_output_is_lost() {
    let (address, units) = units::serve();
    let site = site_of(&site_on(address)).await;
    let set = async |unit: u8, new_unit: u8, profile: &str| {
        let arguments =
            json!({ "bus": { "name": "line" }, "unit": unit, "new_unit": new_unit, "profile": profile });
        site.call(&person(), "set_unit_address", arguments).await
    };
    assert!(set(2, 1, "xy-md02").await.to_string().contains("already has that address"));
    assert!(set(1, 9, "waveshare-modbus-relay").await.to_string().contains("Valve is wired to unit 1"));
    assert_eq!(set(2, 9, "soil-jxct").await["call_state"], "failed");
    assert_eq!(units.lock().air_unit, 2);
    assert_eq!(set(2, 9, "xy-md02").await["boards_to_update"], json!(["air"]));
    assert_eq!(units.lock().air_unit, 9);
}

#[tokio::test]
async fn a_timer_is_measured_unless_water_is_stopped_and_holds_up_no_edit() {
    let (address, _units) = units::serve();
    let site = site_of(&site_on(address)).await;
    until_not_fresh(&site, 0).await;
    let valve = json!({ "device_id": "Valve" });
    site.run("stop", json!({})).await;
    assert_refused(&site.call(&person(), "measure_timer", valve.clone()).await, "stopped");
    site.run("resume", json!({})).await;
    let edit = async {
        site.wait_until_on(&["Valve"]).await;
        let lock = lock_site(&site.gate, &find("apply_site").unwrap().spec);
        assert!(tokio::time::timeout(Duration::ZERO, lock).await.is_ok(), "an edit waits for the trial");
    };
    let (measured, ()) = tokio::join!(site.run("measure_timer", valve), edit);
    assert!(measured["measured_sec"].as_f64().unwrap() >= 4.9, "{measured}");
    site.wait_until_on(&[]).await;
}

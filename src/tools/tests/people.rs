use headgate_store::testing::{execute, stall};
use serde_json::{Value, json};

use super::fixture::{Fixture, SITE, person};

fn on(name: &str) -> Value {
    json!({ "device_id": name, "state": "on", "duration_minutes": 10 })
}

async fn watering() -> Fixture {
    let site = Fixture::new().await;
    site.run("operate_device", on("Valve A")).await;
    site.run("operate_device", on("Lamp")).await;
    site.wait_until_on(&["Pump", "Valve A", "Lamp"]).await;
    site
}

#[tokio::test]
async fn a_stop_spares_the_lights_and_holds_across_a_restart() {
    let mut site = watering().await;
    site.run("stop", json!({})).await;
    assert_eq!(site.on(), ["Lamp"]);
    site.restart().await;
    assert_eq!(site.call(&person(), "operate_device", on("Valve A")).await["reason_code"], "stopped");
    site.run("resume", json!({})).await;
    site.run("operate_device", on("Valve A")).await;
}

#[tokio::test]
async fn a_stop_does_not_wait_for_the_disk() {
    let site = watering().await;
    let stalled = stall(&site.gate.context().store);
    let caller = person();
    let (reply, ()) = tokio::join!(site.call(&caller, "stop", json!({ "all": true })), async {
        site.wait_until_on(&[]).await;
        drop(stalled);
    });
    assert_eq!(reply["call_state"], "executed");
}

#[tokio::test]
async fn a_stop_that_cannot_be_saved_says_so() {
    let site = watering().await;
    let fault =
        "CREATE TRIGGER fault AFTER INSERT ON control_memory BEGIN SELECT RAISE(ABORT, 'disk full'); END";
    execute(&site.gate.context().store, fault);
    let reply = site.run("stop", json!({})).await;
    assert!(reply["warning"].as_str().unwrap().contains("disk full"), "{reply}");
    assert_eq!(site.on(), ["Lamp"]);
}

#[tokio::test]
async fn applying_during_a_run_closes_only_what_it_disturbs() {
    let site = watering().await;
    let broken = site
        .call(&person(), "apply_site", json!({ "text": SITE.replace("channel = 2", "chanel = 9") }))
        .await;
    assert_eq!(broken["call_state"], "refused");
    site.apply(&SITE.replace("channel = 3", "channel = 8")).await;
    assert_eq!(site.on(), ["Pump", "Valve A", "Lamp"]);
    assert_eq!(site.log().await, [""; 0]);

    site.apply(&SITE.replace("channel = 2", "channel = 9")).await;
    assert_eq!(site.on(), ["Lamp"]);
    let log = site.log().await;
    assert!(log[0].starts_with("Pump ran") && log[1].starts_with("Valve A ran"), "{log:?}");
    assert!(log[1].ends_with("the settings changed"), "{log:?}");
    assert_eq!(site.gate.context().folder.load_last_good().unwrap().outputs[1].channel, 9);
}

#[tokio::test]
async fn a_site_that_cannot_be_saved_is_not_applied() {
    let site = Fixture::new().await;
    let fault = "CREATE TRIGGER fault AFTER INSERT ON site BEGIN SELECT RAISE(ABORT, 'disk full'); END";
    execute(&site.gate.context().store, fault);
    let reply = site
        .call(&person(), "apply_site", json!({ "text": SITE.replace("channel = 2", "channel = 9") }))
        .await;
    assert_eq!(
        (&reply["reason_code"], site.gate.context().engine.site().outputs[1].channel),
        (&json!("storage"), 2)
    );
    site.run("operate_device", on("Valve A")).await;
}

#[tokio::test]
async fn applying_the_export_changes_nothing_and_no_file_reaches_the_audit() {
    let site = Fixture::new().await;
    let exported = site.run("export_site", json!({})).await;
    assert_eq!(site.apply(exported["text"].as_str().unwrap()).await["differences"], json!([]));
    let audit = site.run("list_audit", json!({ "limit": 100 })).await.to_string();
    assert!(audit.contains("apply_site") && !audit.contains("sim-relays"));
}

#[tokio::test]
async fn a_pump_that_follows_valves_can_only_be_jogged() {
    let site = Fixture::new().await;
    let jog = |seconds| json!({ "device_id": "Pump", "duration_seconds": seconds });
    assert_eq!(site.call(&person(), "operate_device", on("Pump")).await["reason_code"], "interlock");
    assert_eq!(site.call(&person(), "jog_pump", jog(60.0)).await["reason_code"], "interlock");
    site.run("jog_pump", jog(0.5)).await;
    site.wait_until_on(&[]).await;
    assert!(site.log().await[0].contains("jog (admin): completed"));
}

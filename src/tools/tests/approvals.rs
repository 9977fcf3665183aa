use std::time::Duration;

use headgate_store::testing::execute;
use headgate_tools::Caller;
use serde_json::{Value, json};

use super::fixture::{Fixture, SITE, person};

const NOTHING: [&str; 0] = [];

fn water() -> Value {
    json!({ "device_id": "valve a", "state": "on", "duration_minutes": 10 })
}

fn again(pending: &Value) -> Value {
    let mut arguments = water();
    arguments["_confirmation_id"] = pending["confirmation_id"].clone();
    arguments
}

async fn ask(site: &Fixture) -> (Caller, Value) {
    let assistant = site.assistant().await;
    let pending = site.call(&assistant, "operate_device", water()).await;
    assert_eq!(pending["call_state"], "pending_approval", "{pending}");
    (assistant, pending)
}

#[tokio::test]
async fn the_server_words_the_request_and_nothing_moves() {
    let site = Fixture::new().await;
    let assistant = site.assistant().await;
    let arguments =
        json!({ "device_id": "Valve B", "state": "on", "_title": "Just \u{1b}[2Ka look", "confirmed": true });
    let pending = site.call(&assistant, "operate_device", arguments).await;
    assert_eq!((&pending["performed"], &pending["expires_in_sec"]), (&json!(false), &json!(900)));
    assert_eq!(pending["_ignored_arguments"], json!(["confirmed"]));
    let id = pending["confirmation_id"].as_str().unwrap();
    assert_eq!(pending["approval_url"], format!("http://127.0.0.1:5700/approvals/{id}"));

    let listed = &site.run("list_pending_confirmations", json!({})).await["pending"][0];
    assert_eq!(listed["title"], "Open Valve B (House 1) for 5m, its default run.");
    assert_eq!(listed["claimed_title"], "Just  [2Ka look");
    let effects = [
        "Valve B on at once",
        "Pump on after 0.1s",
        "Pump off after 5m",
        "Valve B off after 5m",
        "Valve B: 5m, litres not known",
    ];
    assert_eq!(listed["preview"]["effects"], json!(effects));
    assert_eq!(site.on(), NOTHING);
}

#[tokio::test]
async fn a_preview_names_what_shares_the_pump() {
    let site = Fixture::new().await;
    site.run("operate_device", json!({ "device_id": "Valve B", "state": "on", "duration_minutes": 30 }))
        .await;
    site.wait_until_on(&["Pump", "Valve B"]).await;
    let (_, pending) = ask(&site).await;
    assert_eq!(
        pending["preview"]["effects"],
        json!(["Valve A on at once", "Valve A off after 10m", "Valve A: 10m, litres not known"])
    );
    let conflict = pending["preview"]["conflicts"][0].as_str().unwrap();
    assert!(
        conflict.starts_with("Valve B is on for another 29m") && conflict.contains("same pump"),
        "{conflict}"
    );
}

#[tokio::test]
async fn only_a_person_approves_and_a_retry_only_reports() {
    let site = Fixture::new().await;
    let (assistant, pending) = ask(&site).await;
    for key in [&assistant, &site.assistant().await] {
        let refused = site.decide(key, "approve", &pending).await;
        assert_eq!(
            (&refused["call_state"], &refused["reason_code"]),
            (&json!("refused"), &json!("needs_person"))
        );
        assert_eq!(refused["approval_url"], pending["approval_url"]);
    }
    assert_eq!(
        site.call(&assistant, "operate_device", again(&pending)).await["call_state"],
        "pending_approval"
    );
    assert_eq!(site.on(), NOTHING);

    assert_eq!(site.decide(&person(), "approve", &pending).await["result"]["resolved_duration"], 600.0);
    site.wait_until_on(&["Pump", "Valve A"]).await;
    site.run("operate_device", json!({ "device_id": "Valve A", "state": "off" })).await;

    let replay = site.call(&assistant, "operate_device", again(&pending)).await;
    assert_eq!((&replay["call_state"], replay.get("performed")), (&json!("already_executed"), None));
    assert_eq!(site.decide(&person(), "approve", &pending).await["reason_code"], "confirmation_already_used");
    assert_eq!(site.on(), NOTHING);
}

#[tokio::test]
async fn a_retry_must_repeat_its_request() {
    let site = Fixture::new().await;
    let (assistant, pending) = ask(&site).await;
    let mut longer = again(&pending);
    longer["duration_minutes"] = 100.into();
    assert_eq!(
        site.call(&assistant, "operate_device", longer).await["reason_code"],
        "confirmation_params_mismatch"
    );
    let unknown = again(&json!({ "confirmation_id": "yes" }));
    assert_eq!(
        site.call(&assistant, "operate_device", unknown).await["reason_code"],
        "confirmation_not_found"
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn of_many_racing_decisions_one_counts() {
    let site = std::sync::Arc::new(Fixture::new().await);
    let (_, pending) = ask(&site).await;
    let mut racers = tokio::task::JoinSet::new();
    for number in 0..32 {
        let (site, pending) = (site.clone(), pending.clone());
        racers.spawn(async move {
            site.decide(&person(), if number < 24 { "approve" } else { "reject" }, &pending).await
        });
    }
    let winners: Vec<_> =
        racers.join_all().await.into_iter().filter(|reply| reply["call_state"] == "executed").collect();
    assert_eq!(winners.len(), 1);
    assert_eq!(site.on().contains(&"Valve A".to_owned()), winners[0]["new_status"] == "approved");
}

#[tokio::test]
async fn a_rejected_request_never_runs() {
    let site = Fixture::new().await;
    let (assistant, pending) = ask(&site).await;
    assert_eq!(site.decide(&assistant, "reject", &pending).await["new_status"], "rejected");
    assert_eq!(site.decide(&person(), "approve", &pending).await["reason_code"], "confirmation_rejected");
    assert_eq!(
        site.call(&assistant, "operate_device", again(&pending)).await["call_state"],
        "approval_rejected"
    );
    assert_eq!(site.on(), NOTHING);
}

#[tokio::test]
async fn an_expired_request_never_runs() {
    let site = Fixture::with(SITE, Duration::from_millis(20)).await;
    let (assistant, pending) = ask(&site).await;
    tokio::time::sleep(Duration::from_millis(30)).await;
    assert_eq!(site.decide(&person(), "approve", &pending).await["reason_code"], "confirmation_expired");
    assert_eq!(
        site.call(&assistant, "operate_device", again(&pending)).await["call_state"],
        "approval_expired"
    );
    assert_eq!(site.run("list_pending_confirmations", json!({})).await["count"], 0);
    assert_eq!(site.on(), NOTHING);
}

#[tokio::test]
async fn a_change_to_the_target_or_its_pump_voids_the_request() {
    for (before, after, void) in [
        ("channel = 2", "channel = 9", true),
        ("channel = 1", "channel = 9", true),
        ("name = \"Valve A\"", "name = \"Valve Z\"", true),
        ("channel = 4", "channel = 9", false),
    ] {
        let site = Fixture::new().await;
        let (_, pending) = ask(&site).await;
        site.apply(&SITE.replace(before, after)).await;
        let decided = site.decide(&person(), "approve", &pending).await;
        assert_eq!(
            (decided["reason_code"] == "target_changed", site.on().is_empty()),
            (void, void),
            "{after}"
        );
    }
}

#[tokio::test]
async fn rights_and_interlocks_are_checked_again_at_execution() {
    let site = Fixture::new().await;
    let (assistant, pending) = ask(&site).await;
    site.run("revoke_key", json!({ "key": assistant.identity.key.as_ref().unwrap().id })).await;
    assert_eq!(site.decide(&person(), "approve", &pending).await["reason_code"], "insufficient_role");
    assert_eq!(
        site.call(&assistant, "list_pending_confirmations", json!({})).await["reason_code"],
        "unauthorized"
    );

    let (assistant, pending) = ask(&site).await;
    site.run("stop", json!({})).await;
    assert_eq!(site.decide(&person(), "approve", &pending).await["reason_code"], "stopped");
    site.run("resume", json!({})).await;
    assert_eq!(site.call(&assistant, "operate_device", again(&pending)).await["performed"], false);
    assert_eq!(site.on(), NOTHING);
}

#[tokio::test]
async fn an_approval_that_cannot_be_saved_moves_nothing() {
    let site = Fixture::new().await;
    let (_, pending) = ask(&site).await;
    let fault = "CREATE TRIGGER fault AFTER UPDATE ON requests BEGIN SELECT RAISE(ABORT, 'disk full'); END";
    execute(&site.gate.context().store, fault);
    assert_eq!(site.decide(&person(), "approve", &pending).await["reason_code"], "storage");
    assert_eq!(site.on(), NOTHING);
}

#[tokio::test]
async fn a_request_outlasts_a_restart_and_one_cut_off_by_a_crash_is_not_run_again() {
    let mut site = Fixture::new().await;
    let (assistant, cut_off) = ask(&site).await;
    execute(&site.gate.context().store, "UPDATE requests SET state = 'running'");
    let (_, waiting) = ask(&site).await;
    site.restart().await;
    assert_eq!(site.call(&assistant, "operate_device", again(&cut_off)).await["performed"], "unknown");
    assert_eq!(site.decide(&person(), "approve", &cut_off).await["reason_code"], "confirmation_already_used");
    assert_eq!(site.on(), NOTHING);
    assert_eq!(site.decide(&person(), "approve", &waiting).await["new_status"], "approved");
}

#[tokio::test]
async fn a_request_is_hidden_from_other_users_keys() {
    let site = Fixture::new().await;
    let (_, pending) = ask(&site).await;
    site.run("edit_user", json!({ "action": "add", "name": "grower", "role": "editor" })).await;
    let other = site.key(json!({ "user": "grower", "name": "phone" })).await;
    assert_eq!(site.call(&other, "list_pending_confirmations", json!({})).await["count"], 0);
    assert_eq!(site.decide(&other, "reject", &pending).await["reason_code"], "confirmation_not_found");
}

#[tokio::test]
async fn what_cannot_run_is_refused_before_anyone_is_asked() {
    let site = Fixture::new().await;
    let assistant = site.assistant().await;
    for (arguments, reason) in [
        (json!({ "device_id": "Valve", "state": "on" }), "target_not_found"),
        (json!({ "device_id": "", "state": "off" }), "target_not_found"),
        (json!({ "device_id": "Pump", "state": "on" }), "interlock"),
        (json!({ "device_id": "Valve A", "state": "on", "duration_minutes": 121 }), "interlock"),
        (json!({ "device_id": "Valve A", "state": "on", "duration_seconds": 0.1 }), "interlock"),
        (json!({ "device_id": "Valve A", "state": "on", "duration_seconds": 0 }), "invalid_arguments"),
        (json!({ "device_id": "Valve A", "state": "on", "duration_seconds": -5 }), "invalid_arguments"),
        (json!({ "device_id": "Valve A", "state": "on", "duration_seconds": 1e300 }), "invalid_arguments"),
        (json!({ "device_id": "Valve A", "state": "on", "duration_minute": 1 }), "invalid_arguments"),
        (json!({ "device_id": "Valve A", "state": "on", "minutes": 1 }), "invalid_arguments"),
        (
            json!({ "device_id": "Valve A", "state": "on", "duration_minutes": 1, "duration_seconds": 5 }),
            "invalid_arguments",
        ),
        (json!({ "device_id": "Valve A", "state": "on", "dry_run": "perhaps" }), "invalid_arguments"),
        (json!({ "device_id": "Valve A" }), "invalid_arguments"),
    ] {
        let reply = site.call(&assistant, "operate_device", arguments).await;
        assert_eq!((&reply["reason_code"], &reply["performed"]), (&json!(reason), &json!(false)), "{reply}");
    }
    assert_eq!(site.run("list_pending_confirmations", json!({})).await["count"], 0);
}

#[tokio::test]
async fn a_dry_run_neither_asks_nor_moves() {
    let site = Fixture::new().await;
    for caller in [person(), site.assistant().await] {
        let arguments =
            json!({ "device_id": "Lamp", "state": "on", "duration_seconds": "90", "dry_run": "true" });
        assert_eq!(
            site.call(&caller, "operate_device", arguments).await["preview"]["summary"],
            "Switch on Lamp for 1m 30s."
        );
    }
    assert_eq!(site.run("list_pending_confirmations", json!({})).await["count"], 0);
    assert_eq!(site.on(), NOTHING);
}

#[tokio::test]
async fn the_audit_follows_a_request_to_its_run() {
    let site = Fixture::new().await;
    let (_, pending) = ask(&site).await;
    site.decide(&person(), "approve", &pending).await;
    let audit = site.run("list_audit", json!({ "limit": 3 })).await;
    let calls = audit["calls"].as_array().unwrap().iter().rev();
    let rows: Vec<_> =
        calls.map(|call| json!([call["tool"], call["state"], call["door"], call["confirmation"]])).collect();
    let id = &pending["confirmation_id"];
    let expected = [
        json!(["operate_device", "pending_approval", "mcp_http", id]),
        json!(["operate_device", "executed", "cli", id]),
        json!(["respond_to_confirmation", "executed", "cli", id]),
    ];
    assert_eq!(rows, expected);
}

#[tokio::test]
async fn a_blank_id_beside_a_list_is_no_request() {
    let site = Fixture::new().await;
    let (assistant, pending) = ask(&site).await;
    let arguments = json!({ "decision": "reject", "confirmation_id": "", "confirmation_ids": [pending["confirmation_id"]] });
    let reply = site.call(&assistant, "respond_to_confirmation", arguments).await;
    assert_eq!(reply["new_status"], "rejected", "{reply}");
}

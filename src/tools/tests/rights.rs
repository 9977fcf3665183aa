use headgate_store::audit::Door;
use headgate_tools::{Caller, all};
use serde_json::{Value, json};

use super::fixture::{Fixture, person};
use super::samples::{assert_refused, assert_waits, calls, off, on, site_of, site_text};

/// In person, and their key.
pub async fn add_user(site: &Fixture, name: &str, role: &str) -> (Caller, Caller) {
    site.run("edit_user", json!({ "action": "add", "name": name, "role": role })).await;
    let identity = site.gate.context().access.user(name).unwrap().into();
    let key = site.key(json!({ "user": name, "name": "key", "profile": "configuration" })).await;
    (Caller { identity, door: Door::Rest }, key)
}

async fn group(site: &Fixture, action: &str, user: &[&str], covers: &[&str]) -> Value {
    site.call(
        &person(),
        "edit_group",
        json!({ "action": action, "name": "Crew", "users": user, "covers": covers }),
    )
    .await
}

async fn switch(site: &Fixture, switch: &str, on: bool) {
    site.run("set_ai_switch", json!({ "switch": switch, "on": on })).await;
}

#[tokio::test]
async fn groups_follow_what_really_moves() {
    let mut site = site_of(&site_text()).await;
    let (kim, key) = add_user(&site, "kim", "editor").await;
    group(&site, "add", &["kim"], &["Bench A"]).await;
    site.restart().await;
    let outside = async |caller, tool, arguments| {
        let reply = site.call(caller, tool, arguments).await;
        assert_refused(&reply, "group_scope");
        reply["target"].clone()
    };
    assert_eq!(outside(&key, "operate_device", on("Valve A")).await, "Pump");
    group(&site, "add", &[], &["Pump"]).await;
    assert_waits(&site.call(&key, "operate_device", on("Valve A")).await);
    for caller in [&kim, &key] {
        assert_eq!(outside(caller, "run_sequence", json!({ "function_id": "Morning" })).await, "Valve B");
        assert_eq!(outside(caller, "operate_device", off("Pump")).await, "Valve B");
        let edit = json!({ "function_id": "Glow", "start": "07:00" });
        assert_eq!(outside(caller, "modify_sequence_schedule", edit).await, "Lamp");
        assert_eq!(
            site.call(caller, "get_output_state", json!({ "device_id": "Lamp" })).await["status"],
            "success"
        );
    }
    assert_eq!(outside(&kim, "apply_site", json!({ "text": site_text() })).await, "the site as a whole");
}

#[tokio::test]
async fn stopping_ignores_groups_and_resuming_needs_all_that_it_releases() {
    let site = site_of(&site_text()).await;
    let (kim, _) = add_user(&site, "kim", "editor").await;
    group(&site, "add", &["kim"], &["Bench A", "Pump"]).await;
    assert_eq!(site.call(&kim, "stop", json!({})).await["call_state"], "executed");
    assert_eq!(site.call(&kim, "resume", json!({})).await["target"], "Valve B");
    group(&site, "add", &[], &["House 1"]).await;
    assert_eq!(site.call(&kim, "resume", json!({})).await["call_state"], "executed");
    site.call(&kim, "stop", json!({ "all": true })).await;
    assert_eq!(site.call(&kim, "resume", json!({})).await["target"], "Lamp");
}

#[tokio::test]
async fn leaving_a_last_group_widens_rights_only_on_purpose() {
    let site = site_of(&site_text()).await;
    let (_, key) = add_user(&site, "kim", "editor").await;
    group(&site, "add", &["kim"], &["Bench A"]).await;
    assert_refused(&group(&site, "drop", &["kim"], &[]).await, "invalid_arguments");
    assert_refused(&group(&site, "remove", &[], &[]).await, "invalid_arguments");
    assert_refused(&group(&site, "add", &["admin"], &[]).await, "invalid_arguments");
    site.run("edit_group", json!({ "action": "remove", "name": "crew", "release": true })).await;
    assert_waits(&site.call(&key, "operate_device", on("Lamp")).await);
}

#[tokio::test]
async fn a_request_is_known_only_to_its_author_and_those_who_may_decide_it() {
    let site = site_of(&site_text()).await;
    let ((kim, _), (watcher, _)) =
        (add_user(&site, "kim", "editor").await, add_user(&site, "lee", "monitor").await);
    group(&site, "add", &["kim"], &["Lamp"]).await;
    let assistant = site.assistant().await;
    let water = site.call(&assistant, "operate_device", on("Valve A")).await;
    let light = site.call(&assistant, "operate_device", on("Lamp")).await;
    for (caller, count) in [(&assistant, 2), (&kim, 1), (&watcher, 0)] {
        assert_eq!(site.call(caller, "list_pending_confirmations", json!({})).await["count"], count);
    }
    assert_refused(&site.decide(&kim, "approve", &water).await, "confirmation_not_found");
    assert_eq!(site.decide(&kim, "approve", &light).await["new_status"], "approved");
    assert_eq!(site.on(), ["Lamp"]);
}

#[tokio::test]
async fn a_right_lost_by_asker_or_approver_counts_at_execution() {
    let site = site_of(&site_text()).await;
    let (kim, key) = add_user(&site, "kim", "editor").await;
    let own = site.call(&key, "operate_device", on("Lamp")).await;
    let other = site.call(&site.assistant().await, "operate_device", on("Lamp")).await;
    group(&site, "add", &["kim"], &["Bench A"]).await;
    assert_refused(&site.decide(&person(), "approve", &own).await, "group_scope");
    group(&site, "add", &[], &["Lamp"]).await;
    site.run("edit_user", json!({ "action": "set_role", "name": "kim", "role": "monitor" })).await;
    assert_refused(&site.decide(&kim, "approve", &other).await, "confirmation_not_found");
    assert!(site.on().is_empty());
    assert_eq!(site.decide(&person(), "approve", &other).await["new_status"], "approved");
}

#[tokio::test]
async fn no_write_runs_for_a_role_that_looks_a_read_only_key_or_in_advice_only_mode() {
    let mut site = site_of(&site_text()).await;
    let mut callers = vec![(
        site.key(json!({ "user": "admin", "name": "r", "readonly": true, "profile": "configuration" })).await,
        "insufficient_role",
    )];
    for role in ["monitor", "guest", "kiosk"] {
        callers.push((add_user(&site, role, role).await.1, "insufficient_role"));
    }
    callers.push((site.assistant().await, "write_disabled"));
    let earlier = site.call(&callers[4].0, "operate_device", on("Lamp")).await;
    switch(&site, "advice-only", true).await;
    site.restart().await;
    for tool in all().iter().filter(|tool| tool.spec.class.writes() && !tool.spec.people_only) {
        for (caller, reason) in &callers {
            let reply = site.call(caller, tool.spec.name, calls(tool, "Lamp").pop().unwrap()).await;
            // Wrong arguments come first, and say that right ones would not help.
            let refusal = reply.get("also_refused").unwrap_or(&reply);
            let keeps_own_notes = tool.spec.name == "knowledge_save"
                && caller.identity.can(headgate_access::Permission::EditOwnAccount);
            let reason = if keeps_own_notes { "write_disabled" } else { reason };
            assert_eq!(refusal["reason_code"], reason, "{reply}");
        }
    }
    assert_refused(&site.decide(&person(), "approve", &earlier).await, "write_disabled");
    assert_eq!(site.call(&callers[4].0, "get_system_brief", json!({})).await["call_state"], "executed");
    site.run("operate_device", on("Lamp")).await;
}

#[tokio::test]
async fn a_keys_modules_change_without_reissue_and_are_audited() {
    let site = site_of(&site_text()).await;
    let key = site.key(json!({ "user": "admin", "name": "laptop" })).await;
    let delete = async || site.call(&key, "delete_function", json!({ "function_id": "Glow" })).await;
    let refusal = delete().await;
    assert_refused(&refusal, "tool_profile");
    assert_eq!(
        (&refusal["tool_profile"], &refusal["tool_module"]),
        (&json!("operations"), &json!("automation"))
    );
    site.run("set_key_profile", json!({ "key": "laptop", "add": ["automation", "map"] })).await;
    let pending = delete().await;
    assert_waits(&pending);
    site.run("set_key_profile", json!({ "key": "laptop", "remove": ["automation"] })).await;
    let audit = site.run("list_audit", json!({ "limit": 1 })).await;
    assert_eq!(
        audit["calls"][0]["reason"],
        "admin's key laptop: from operations+map+automation to operations+map."
    );
    assert_refused(&site.decide(&person(), "approve", &pending).await, "tool_profile");
    site.run("set_key_profile", json!({ "key": "laptop", "profile": "lite" })).await;
    assert_refused(&site.call(&key, "get_device_list", json!({})).await, "tool_profile");
    assert_waits(&site.call(&key, "operate_device", on("Lamp")).await);
}

#[tokio::test]
async fn requests_are_capped_by_key_and_user_but_reads_and_a_persons_off_are_not() {
    let mut site = site_of(&site_text()).await;
    for allowed in [60, 60, 0] {
        let assistant = site.assistant().await;
        for number in 0..allowed {
            let arguments = json!({ "device_id": "Lamp", "state": "off", "_agent_id": number });
            assert_waits(&site.call(&assistant, "operate_device", arguments).await);
        }
        site.restart().await;
        assert_refused(&site.call(&assistant, "operate_device", off("Lamp")).await, "rate_limited");
    }
    let assistant = site.assistant().await;
    for _ in 0..1300 {
        assert_eq!(
            site.call(&assistant, "resolve_target", json!({ "target_name": "Lamp" })).await["status"],
            "success"
        );
    }
    site.run("operate_device", off("Lamp")).await;
    site.run("stop", json!({})).await;
}

#[tokio::test]
async fn a_key_of_ones_own_has_ones_groups_and_the_narrowest_approval() {
    let site = site_of(&site_text()).await;
    let (kim, _) = add_user(&site, "kim", "editor").await;
    group(&site, "add", &["kim"], &["Lamp"]).await;
    let wanted = json!({ "name": "own", "user": "admin", "approval": "chat" });
    let created = site.call(&kim, "create_own_key", wanted).await;
    let identity = site.gate.context().access.authenticate(created["secret"].as_str().unwrap()).unwrap();
    let key = Caller { identity, door: Door::Prompt };
    assert_refused(&site.call(&key, "operate_device", on("Valve A")).await, "group_scope");
    let asked = site.call(&key, "operate_device", on("Lamp")).await;
    assert_refused(&site.decide(&key, "approve", &asked).await, "needs_person");
    let wider = json!({ "key": "own", "approval": "standard" });
    assert_refused(&site.call(&kim, "set_key_approval", wider).await, "insufficient_role");
}

#[tokio::test]
async fn a_key_knows_nothing_of_a_request_outside_its_profile() {
    let site = site_of(&site_text()).await;
    let (wide, narrow) =
        (site.assistant().await, site.key(json!({ "user": "admin", "name": "narrow" })).await);
    let edit = json!({ "output_id": "Valve B", "params": { "max_on": "1h" } });
    let plan = json!({ "steps": [{ "tool_name": "modify_output", "arguments": edit }] });
    for (tool, arguments) in [("modify_output", edit), ("propose_plan", plan)] {
        let asked = site.call(&wide, tool, arguments).await;
        assert_waits(&asked);
        assert_refused(&site.decide(&narrow, "reject", &asked).await, "confirmation_not_found");
    }
    site.call(&wide, "operate_device", on("Lamp")).await;
    assert_eq!(site.call(&narrow, "list_pending_confirmations", json!({})).await["count"], 1);
}

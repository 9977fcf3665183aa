use headgate_tools::all;
use serde_json::json;

use super::fixture::person;
use super::samples::{assert_refused, assert_waits, calls, on, site_of, site_text};

#[tokio::test]
async fn watering_a_bench_and_asking_after_a_house_take_one_call_each() {
    let site = site_of(&site_text()).await;
    let lite = site.key(json!({ "user": "admin", "name": "small", "profile": "lite" })).await;
    let water = |place| json!({ "device_id": place, "state": "on", "duration_minutes": 10 });
    let pending = site.call(&lite, "operate_device", water("bench a")).await;
    assert_eq!(pending["preview"]["summary"], "Open Valve A (House 1 > Bench A) for 10m.");
    assert_eq!((&pending["expires_in_sec"], &pending["execute_within_sec"]), (&json!(900), &json!(300)));
    let unclear = site.call(&lite, "operate_device", water("House 1")).await;
    assert_eq!((&unclear["needs_disambiguation"], &unclear["candidates_total"]), (&json!(true), &json!(2)));

    site.decide(&person(), "approve", &pending).await;
    let house = site.call(&lite, "get_place_overview", json!({ "place": "House 1" })).await;
    assert_eq!(house["sensors"]["items"][0]["measurements"][0]["measurement"], "temperature");
    let outputs = house["outputs"]["items"].as_array().unwrap();
    assert_eq!(
        (outputs.len(), &outputs[2]["name"], &outputs[2]["commanded"]),
        (3, &json!("Valve B"), &json!("off"))
    );
    assert_eq!(
        (&house["sequences"]["total"], &house["sequences"]["items"][0]["name"]),
        (&json!(1), &json!("Morning"))
    );
}

#[tokio::test]
async fn every_reply_is_one_object_with_the_envelope_and_no_dry_run_changes_anything() {
    let site = site_of(&site_text()).await;
    let (assistant, before) = (site.assistant().await, site.gate.context().engine.site());
    for tool in all().iter().filter(|tool| !tool.spec.people_only) {
        for (word, caller) in
            ["Lamp", "Glow"].into_iter().flat_map(|word| [(word, assistant.clone()), (word, person())])
        {
            for mut arguments in calls(tool, word) {
                arguments["dry_run"] = true.into();
                let reply = site.call(&caller, tool.spec.name, arguments).await;
                assert!(
                    ["call_state", "status", "now", "server_host"].iter().all(|key| reply.get(key).is_some()),
                    "{reply}"
                );
                assert!(!tool.spec.class.writes() || reply["performed"] == false, "{reply}");
            }
        }
    }
    assert_eq!(site.gate.context().engine.site(), before);
    assert_eq!(site.run("list_pending_confirmations", json!({})).await["count"], 0);
    assert!(site.on().is_empty());
}

#[tokio::test]
async fn wrong_arguments_come_back_with_the_way_to_put_them_right() {
    let site = site_of(&site_text()).await;
    for (name, meant) in [("deviceId", "device_id"), ("dryRun", "dry_run")] {
        let mut arguments = on("Lamp");
        arguments[name] = "true".into();
        let reply = site.call(&person(), "operate_device", arguments).await;
        assert_refused(&reply, "invalid_arguments");
        assert_eq!((&reply["did_you_mean"], &reply["schema"]["type"]), (&json!(meant), &json!("object")));
    }
    let deep = (0..20).fold(json!(1), |inner, _| json!([inner]));
    let reply = site.call(&person(), "propose_plan", json!({ "steps": deep })).await;
    assert!(reply["message"].as_str().unwrap().contains("16 levels") && reply["hint"].is_string(), "{reply}");
    let reply = site.run("get_system_brief", json!({ "verbose": true, "colour": "red" })).await;
    assert_eq!(reply["_ignored_arguments"], json!(["colour", "verbose"]));
}

#[tokio::test]
async fn drawers_shorten_the_list_and_give_no_right() {
    let site = site_of(&site_text()).await;
    let key = site.key(json!({ "user": "admin", "name": "laptop" })).await;
    let is_listed = |name| site.gate.tools(&key.identity).any(|tool| tool.spec.name == name);
    assert!(is_listed("modify_sequence_step") && !is_listed("use_tool"));
    site.run("set_ai_switch", json!({ "switch": "drawers", "on": true })).await;
    assert!(!is_listed("modify_sequence_step") && is_listed("use_tool") && is_listed("operate_device"));

    let drawer = site.call(&key, "open_drawer", json!({ "drawer": "function" })).await.to_string();
    assert!(drawer.contains("modify_sequence_step") && !drawer.contains("delete_function"));
    assert_refused(
        &site.call(&key, "get_tool_detail", json!({ "tool_name": "delete_function" })).await,
        "tool_profile",
    );
    let using = async |tool, arguments| {
        site.call(&key, "use_tool", json!({ "tool_name": tool, "arguments": arguments, "_reason": "dark" }))
            .await
    };
    assert_refused(&using("resume", json!({})).await, "needs_person");
    assert_refused(&using("use_tool", json!({})).await, "invalid_arguments");
    assert_waits(&using("operate_device", on("Lamp").to_string().into()).await);
    let audited = &site.run("list_audit", json!({ "limit": 1 })).await["calls"][0];
    assert_eq!((&audited["tool"], &audited["reason"]), (&json!("operate_device"), &json!("dark")));
    let dry = json!({ "tool_name": "operate_device", "arguments": on("Lamp"), "dry_run": true });
    assert_eq!(site.call(&key, "use_tool", dry).await["status"], "preview");
}

#[tokio::test]
async fn an_approval_that_cannot_start_in_time_never_runs() {
    let site = site_of(&site_text()).await;
    let pending = site.call(&site.assistant().await, "operate_device", on("Lamp")).await;
    let mut context = site.gate.context().clone();
    context.settings.protocol.time_to_run = std::time::Duration::from_millis(20);
    let hasty = headgate_tools::Gate::new(context);
    let _edit =
        headgate_tools::testing::lock_site(&hasty, &headgate_tools::find("apply_site").unwrap().spec).await;
    let approval = json!({ "decision": "approve", "confirmation_id": pending["confirmation_id"] });
    let reply = hasty.call(person(), "respond_to_confirmation", approval.as_object().unwrap().clone()).await;
    assert_refused(&reply.body.into(), "confirmation_expired");
    assert_refused(&site.decide(&person(), "approve", &pending).await, "confirmation_expired");
    assert!(site.on().is_empty());
}

#[tokio::test]
async fn a_password_is_hashed_while_an_order_is_under_way() {
    let site = site_of(&site_text()).await;
    let order = &headgate_tools::find("operate_device").unwrap().spec;
    let _under_way = headgate_tools::testing::lock_site(&site.gate, order).await;
    let set = site.run("set_password", json!({ "user": "admin", "password": "correct horse battery" }));
    tokio::time::timeout(std::time::Duration::from_secs(60), set).await.unwrap();
}

#[tokio::test]
async fn a_read_has_one_row_in_the_audit_whether_or_not_its_caller_hangs_up() {
    let site = site_of(&site_text()).await;
    let key = site.assistant().await;
    let id = site.call(&key, "operate_device", on("Lamp")).await["confirmation_id"].take();
    let wait = site.call(&key, "wait_for_confirmation", json!({ "confirmation_id": id, "_reason": "dark" }));
    tokio::time::timeout(std::time::Duration::ZERO, wait).await.unwrap_err();
    site.call(&key, "get_local_time", json!({})).await;
    let audit = site.run("list_audit", json!({ "limit": 3 })).await;
    let [answered, left, asked] = [0, 1, 2].map(|at| &audit["calls"][at]);
    let tools = [answered, left, asked].map(|row| row["tool"].as_str().unwrap());
    assert_eq!(tools, ["get_local_time", "wait_for_confirmation", "operate_device"]);
    assert!(
        left["reason_code"] == "hung_up" && left["reason"] == "dark" && left["key"] == asked["key"],
        "{left}"
    );
    assert!(left["arguments"].as_str().unwrap().contains(id.as_str().unwrap()));
}

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use headgate_tools::Caller;
use serde_json::{Value, json};

use super::fixture::{Fixture, SITE, person};
use super::rights::add_user;
use super::samples::{PHOTO, assert_refused, assert_waits};

fn photo() -> Vec<u8> {
    STANDARD.decode(PHOTO).unwrap()
}

fn column(reply: &Value, key: &str) -> Vec<String> {
    let rows = reply["results"].as_array().unwrap_or_else(|| panic!("{reply}"));
    rows.iter().map(|row| row[key].as_str().unwrap().to_owned()).collect()
}

async fn note(site: &Fixture, text: &str, target: &str) -> Value {
    site.run("create_note", json!({ "note": text, "target_name": target })).await["note_id"].take()
}

async fn found(site: &Fixture, arguments: Value) -> Vec<String> {
    column(&site.run("search_notes", arguments).await, "note")
}

async fn attach(site: &Fixture, note: &Value, filename: &str, bytes: &[u8]) -> Value {
    let photo = json!({ "note_id": note, "filename": filename, "data": STANDARD.encode(bytes) });
    site.call(&person(), "attach_photo", photo).await
}

async fn editor(site: &Fixture, name: &str) -> Caller {
    site.run("edit_user", json!({ "action": "add", "name": name, "role": "editor" })).await;
    site.key(json!({ "user": name, "name": "chat", "profile": "configuration" })).await
}

#[tokio::test]
async fn notes_are_found_by_words_tags_category_and_place_after_a_power_cut() {
    let site = Fixture::new().await;
    let written = json!({ "note": "Valves leaked\r\n", "target_name": "valve a", "tags": "#urgent, Urgent", "category": "Repair" });
    assert_eq!(
        site.call(&editor(&site, "kim").await, "create_note", written).await["attached_to"],
        "Valve A"
    );
    note(&site, "관수를 줄였다", "House 1").await;
    note(&site, "Bulb changed", "Lamp").await;
    let site = site.after_a_power_cut();
    for arguments in
        [json!({ "query": "leaking" }), json!({ "query": "urgent" }), json!({ "category": "REPAIR" })]
    {
        assert_eq!(found(&site, arguments).await, ["Valves leaked"]);
    }
    assert_eq!(found(&site, json!({ "query": "관수는" })).await, ["관수를 줄였다"]);
    assert_eq!(found(&site, json!({ "target_name": "House 1" })).await, ["관수를 줄였다", "Valves leaked"]);
    assert!(found(&site, json!({ "query": "\"*" })).await.is_empty());
    let page = site
        .run("search_notes", json!({ "target_names": ["Lamp", "Bench A"], "limit": 1, "offset": 1 }))
        .await;
    let row = &page["results"][0];
    assert_eq!(
        json!([page["total"], page["truncated"], row["tags"], row["author"], row["written_by_assistant"]]),
        json!([2, false, ["urgent"], "kim", "chat"])
    );
    let many_tags: String = (0..21).map(|tag| format!("{tag},")).collect();
    for bad in [
        json!({ "note": " " }),
        json!({ "note": "a".repeat(20_001) }),
        json!({ "note": "a", "tags": many_tags }),
    ] {
        assert_refused(&site.call(&person(), "create_note", bad).await, "invalid_arguments");
    }
}

#[tokio::test]
async fn a_photo_reaches_a_model_as_an_image_of_the_size_it_asks_for_and_nothing_else_is_taken() {
    let site = Fixture::new().await;
    let (id, large) = (note(&site, "Spots", "Bench A").await, [photo(), vec![7; 4_000_000]].concat());
    assert_eq!(attach(&site, &id, "leaf.png", &large).await["call_state"], "executed");
    assert_eq!(attach(&site, &id, "LEAF.png", &photo()).await["call_state"], "failed");
    for unfit in
        [b"<svg/>".to_vec(), Vec::new(), photo()[..40].to_vec(), [photo(), vec![0; 12_000_000]].concat()]
    {
        assert_refused(&attach(&site, &id, "x.jpg", &unfit).await, "invalid_arguments");
    }
    let assistant = site.assistant().await;
    for (asked, side) in [(0, 1024), (300, 300), (1, 256), (9999, 2048)] {
        let arguments = serde_json::from_value(json!({ "note_id": id, "max_dimension": asked })).unwrap();
        let reply = site.gate.call(assistant.clone(), "get_note_attachment", arguments).await;
        assert!(reply.text.len() < 1000);
        let jpeg = STANDARD.decode(reply.image.unwrap().data).unwrap();
        assert_eq!(headgate_records::picture::longest_side(&jpeg), Some(side));
    }
    site.run("delete_note", json!({ "note_id": id })).await;
    assert_eq!(site.run("get_storage_tier_status", json!({})).await["photo_bytes"], 0);
}

#[tokio::test]
async fn a_note_is_always_in_one_search_or_the_other_and_its_copy_outlives_it() {
    let site = Fixture::new().await;
    let text = "Frost burst the line.".repeat(50);
    let (id, other) = (note(&site, &text, "Bench A").await, note(&site, "Other", "Lamp").await);
    attach(&site, &id, "pipe.jpg", &photo()).await;
    site.run("set_document_tier", json!({ "note_id": id, "tier": 1 })).await;
    assert_eq!(found(&site, json!({})).await, [text.as_str(), "Other"]);

    let asked = json!({ "note_id": id, "retention_policy": "permanent" });
    let pending = site.call(&site.assistant().await, "archive_note", asked).await;
    assert_waits(&pending);
    site.decide(&person(), "approve", &pending).await;
    assert_eq!(found(&site, json!({})).await, ["Other"]);
    let kept = site.gate.context().store.read(headgate_records::list::<headgate_records::notes::Note>);
    assert_eq!(kept.await.unwrap()[0].record.text, "");
    assert_eq!(
        site.call(&person(), "modify_note", json!({ "note_id": id, "note": "a" })).await["call_state"],
        "failed"
    );
    site.run("archive_note", json!({ "note_id": id, "retention_policy": "permanent" })).await;
    let status = site.run("get_storage_tier_status", json!({})).await;
    assert_eq!(status["notes_by_tier"], json!({ "cold": 1, "hot": 0, "warm": 1 }));
    assert!(status["archive"]["stored_bytes"].as_u64().unwrap() < 500, "{status}");

    site.run("delete_note", json!({ "note_id": id })).await;
    let document =
        column(&site.run("search_archives", json!({ "query": "frost" })).await, "document_id").remove(0);
    let copy =
        site.run("get_archived_document", json!({ "document_id": document, "include_content": true })).await;
    assert_eq!(json!([copy["content"]["note"], copy["keep_until"]]), json!([text, null]));
    let preview = site.run("delete_archive", json!({ "document_id": document, "dry_run": true })).await;
    assert!(preview["preview"]["conflicts"].to_string().contains("gone for good"), "{preview}");
    site.run("restore_note_from_archive", json!({ "note_id": id })).await;
    assert_eq!(
        site.run("search_notes", json!({ "query": "frost" })).await["results"][0]["files"],
        json!(["pipe.jpg"])
    );

    let cold = site.run("set_document_tier", json!({ "note_id": other, "tier": 3 })).await;
    assert_eq!(site.run("search_archives", json!({})).await["total"], 2);
    site.run("delete_archive", json!({ "document_id": cold["document_id"] })).await;
    assert_eq!(site.run("search_archives", json!({})).await["total"], 1);
    assert_eq!(found(&site, json!({})).await, ["Other", text.as_str()]);
}

#[tokio::test]
async fn only_its_author_or_an_administrator_changes_a_note_and_the_change_shows() {
    let site = Fixture::new().await;
    let ((kim, kims_key), (lee, _)) =
        (add_user(&site, "kim", "editor").await, add_user(&site, "lee", "editor").await);
    let written = json!({ "name": "Leaves", "note": "Aphids", "tags": "pests", "target_name": "Lamp" });
    let id = site.call(&kim, "create_note", written).await["note_id"].take();
    let change = json!({ "note_id": id, "note": "Whitefly", "target_name": "Bench A" });
    assert_refused(&site.call(&kims_key, "modify_note", change.clone()).await, "needs_person");
    for tool in ["modify_note", "delete_note"] {
        assert_refused(&site.call(&lee, tool, json!({ "note_id": id })).await, "not_author");
    }
    assert_eq!(site.call(&kim, "modify_note", change).await["status"], "modified");
    assert!(found(&site, json!({ "query": "aphids" })).await.is_empty());
    assert_eq!(
        found(&site, json!({ "query": "whitefly pests", "target_name": "House 1" })).await,
        ["Whitefly"]
    );
    site.run("modify_note", json!({ "note_id": id, "tags": "", "target_name": "" })).await;
    let row = &site.run("search_notes", json!({})).await["results"][0];
    assert_eq!(
        json!([row["author"], row["edited"]["by"], row["tags"], row["target_name"]]),
        json!(["kim", "admin", [], null])
    );
}

#[tokio::test]
async fn records_about_a_hidden_device_are_not_there_for_an_assistant() {
    let site = Fixture::new().await;
    let (id, archived) =
        (note(&site, "Code 1234", "Valve A").await, note(&site, "Old code", "Valve A").await);
    attach(&site, &id, "lock.jpg", &photo()).await;
    site.run("archive_note", json!({ "note_id": archived })).await;
    site.run("submit_advice", json!({ "advice": "Change the code", "scope_id": "Valve A" })).await;
    let assistant = site.assistant().await;
    for expected in [1, 0] {
        for list in ["search_notes", "search_archives", "list_advice"] {
            assert_eq!(site.call(&assistant, list, json!({})).await["total"], expected, "{list}");
            assert_eq!(site.run(list, json!({})).await["total"], 1);
        }
        let brief = site.call(&assistant, "get_system_brief", json!({})).await;
        assert_eq!(brief["advice_ledger"]["pending_count"], expected);
        site.run("set_device_ai", json!({ "device_id": "Valve A", "is_ai_enabled": false })).await;
    }
    for (tool, arguments) in [
        ("get_note_attachment", json!({ "note_id": id })),
        ("archive_note", json!({ "note_id": "code 1234" })),
        ("get_archived_document", json!({ "document_id": archived })),
        ("restore_note_from_archive", json!({ "note_id": archived })),
    ] {
        assert_eq!(site.call(&assistant, tool, arguments).await["reason_code"], "target_not_found", "{tool}");
    }
}

#[tokio::test]
async fn a_notice_is_its_askers_and_only_an_administrator_pins() {
    let site = Fixture::new().await;
    let (kim, lee) = (editor(&site, "kim").await, editor(&site, "lee").await);
    let pinned = json!({ "title": "Gate", "body": "Shut it", "pinned": true });
    assert_refused(&site.call(&kim, "create_notice", pinned.clone()).await, "insufficient_role");
    site.run("create_notice", pinned).await;
    let pending = site.call(&kim, "create_notice", json!({ "title": "Lunch", "body": "At one" })).await;
    site.decide(&person(), "approve", &pending).await;
    assert_refused(&site.call(&lee, "delete_notice", json!({ "notice_id": "Lunch" })).await, "not_author");
    let pending = site.call(&kim, "modify_notice", json!({ "notice_id": "Lunch", "body": "At two" })).await;
    site.decide(&person(), "approve", &pending).await;
    assert_eq!(column(&site.run("list_notices", json!({})).await, "body"), ["Shut it", "At two"]);
    site.run("delete_notice", json!({ "notice_id": "Gate" })).await;
    assert_eq!(column(&site.run("list_notices", json!({})).await, "author"), ["kim"]);
}

#[tokio::test]
async fn advice_works_in_advice_only_mode_and_only_a_person_reviews_it() {
    let site = Fixture::new().await;
    site.run("set_ai_switch", json!({ "switch": headgate_access::Switch::AdviceOnly, "on": true })).await;
    let reader = site.key(json!({ "user": "admin", "name": "reader", "readonly": true })).await;
    assert_refused(
        &site.call(&site.assistant().await, "create_note", json!({ "note": "a" })).await,
        "write_disabled",
    );
    let advice =
        |text| json!({ "title": "Water less", "advice": text, "scope_id": "Valve A", "confidence": 0.5 });
    site.call(&reader, "submit_advice", advice("By a tenth")).await;
    let id = site.call(&reader, "submit_advice", advice("By half")).await["advice_id"].take();
    let listed =
        site.call(&reader, "list_advice", json!({ "scope_id": "House 1", "agent_id": "admin/reader" })).await;
    assert_eq!(column(&listed, "status"), ["pending", "superseded"]);
    let review = json!({ "advice_id": id, "accept": false, "comment": "Too hot" });
    assert_refused(&site.call(&reader, "review_advice", review.clone()).await, "needs_person");
    site.run("review_advice", review.clone()).await;
    assert_eq!(site.call(&person(), "review_advice", review).await["call_state"], "failed");
    let rejected = site.call(&reader, "list_advice", json!({ "status": "rejected" })).await;
    assert_eq!(
        json!([rejected["total"], rejected["results"][0]["review"]["comment"]]),
        json!([1, "Too hot"])
    );
}

#[tokio::test]
async fn the_update_status_names_the_running_version() {
    let status = Fixture::new().await.run("get_system_update_status", json!({})).await;
    assert_eq!(status["running_version"], env!("CARGO_PKG_VERSION"));
    assert!(status["update_available"].is_null() || status["offered_package"].is_string(), "{status}");
}

#[tokio::test]
async fn a_device_comes_before_a_function_of_its_name() {
    let site = Fixture::new().await;
    let timer = "[[function]]\nname = 'Lamp'\ntype = 'daily_time'\nactive = false\nat = '05:00'\n\
                 actions = [{ output = 'Lamp', run = '1m' }]";
    site.apply(&format!("{SITE}{timer}")).await;
    note(&site, "It flickers", "Lamp").await;
    let found = site.run("search_notes", json!({ "target_name": "Lamp" })).await;
    assert_eq!(found["results"][0]["target_type"], "output");
}

#[tokio::test]
async fn a_note_can_be_about_any_function_and_is_hidden_with_it() {
    let site = Fixture::new().await;
    let timer = "[[function]]\nname = 'Dawn'\ntype = 'daily_time'\nactive = false\nat = '05:00'\n\
                 actions = [{ output = 'Lamp', run = '1m' }]";
    site.apply(&format!("{SITE}{timer}")).await;
    let assistant = site.assistant().await;
    note(&site, "Too early in winter", "dawn").await;
    let found = site.call(&assistant, "search_notes", json!({ "target_name": "Dawn" })).await;
    let row = &found["results"][0];
    assert_eq!(
        json!([row["target_type"], row["target_name"], row["target_removed"]]),
        json!(["function", "Dawn", null])
    );
    let resolved = site.call(&assistant, "resolve_target", json!({ "target_name": "Dawn" })).await;
    assert_eq!(resolved["target_id"], row["target_id"]);
    let misspelt = site.call(&assistant, "resolve_target", json!({ "target_name": "Dawnn" })).await;
    assert_eq!(misspelt["available_targets"][0], "Dawn", "{misspelt}");
    site.run("submit_advice", json!({ "advice": "Start later.", "scope_id": "Dawn" })).await;
    site.run("create_tab", json!({ "page_type": "function", "members": ["Dawn"] })).await;
    let tab = site.run("create_tab", json!({ "page_type": "dashboard" })).await;
    let widget =
        json!({ "tab_id": tab["tab_id"], "widget_type": "sequence", "options": { "function": "Dawn" } });
    assert_eq!(
        site.call(&person(), "create_widget", widget).await["message"],
        "There is no sequence \"Dawn\"."
    );

    site.run("set_device_ai", json!({ "device_id": "Lamp", "is_ai_enabled": false })).await;
    assert_eq!(site.call(&assistant, "search_notes", json!({})).await["total"], 0);
    assert_eq!(site.run("search_notes", json!({})).await["total"], 1);
}

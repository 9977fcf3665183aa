//! Personal knowledge never reaches another user.

use headgate_store::testing::count;
use headgate_tools::{Caller, Class, Drawer, Entry, all};
use serde_json::{Value, json};

use super::fixture::{Fixture, person};
use super::knowledge::search;
use super::rights::add_user;
use super::samples::calls;

/// In every field of the personal items. Other users search for `PROBE`, which is there too.
const SECRET: &str = "zqsecret";
const PROBE: &str = "zqprobe";

/// Returns the items' ids.
async fn shelve_in_every_way(site: &Fixture, kim: &Caller, key: &Caller) -> Vec<String> {
    let note = |way: &str| {
        json!({
            "content": format!("{SECRET} {PROBE} celeriac {way}"), "tags": format!("{SECRET}, {PROBE}"),
            "heading": SECRET, "attribution": SECRET, "entity_ref": SECRET, "visibility": "personal",
            "source_url": format!("https://a.example/{SECRET}"), "_reason": SECRET, "_title": SECRET,
        })
    };
    let with = |name: &str, value: Value| {
        let mut note = note(name);
        note[name] = value;
        note
    };
    let inside = |tool: &str| json!({ "tool_name": tool, "arguments": note("inside") });
    let node = json!({ "title": SECRET, "content": format!("{SECRET} {PROBE}"), "tags": [SECRET] });
    let mut ids = Vec::new();
    for (caller, tool, arguments) in [
        (kim, "add_knowledge", note("by hand")),
        (key, "knowledge_shelve", note("by an assistant")),
        (key, "use_tool", inside("knowledge_shelve")),
        (key, "knowledge_save", json!({ "visibility": "personal", "node": node, "_reason": SECRET })),
    ] {
        let reply = site.call(caller, tool, arguments).await;
        ids.push(reply["knowledge_id"].as_str().unwrap_or_else(|| panic!("{reply}")).to_owned());
    }
    let narrow = site.key(json!({ "user": "kim", "name": "narrow" })).await;
    let correction =
        json!({ "knowledge_id": ids[1], "verdict": "confirm", "content": format!("{SECRET} {PROBE}") });
    for (caller, tool, arguments) in [
        (kim, "review_knowledge", correction),
        (key, "knowledge_search", json!({ "query": SECRET, "tags": SECRET })),
        // Attempts that come to nothing are audited too.
        (key, "knowledge_shelve", with("dry_run", true.into())),
        (key, "knowledge_shelve", with("source_ref", SECRET.into())),
        (key, "knowledge_shelve", with("ttl_hours", SECRET.into())),
        (key, "knowledge_shelve", with("content_kind", SECRET.into())),
        (key, "knowledge_shelve", with("_confirmation_id", uuid::Uuid::nil().to_string().into())),
        (key, "add_knowledge", note("not a person")),
        (&narrow, "knowledge_shelve", note("without the module")),
        (key, "knowledge_shelf", note("misspelt")),
        (key, "use_tool", inside("knowledge_shelf")),
        (key, "use_tool", json!({ "arguments": note("no name") })),
        (key, "propose_plan", json!({ "steps": [inside("knowledge_shelve")], "_reason": SECRET })),
        (key, "propose_plan", json!({ "steps": [inside("knowledge_shelf")] })),
    ] {
        site.call(caller, tool, arguments).await;
    }
    assert_eq!(search(site, key, json!({ "query": SECRET, "top_k": 10 })).await["count"], ids.len());
    ids
}

/// Every call that the tool's schema suggests. Writes are only rehearsed.
async fn answers(site: &Fixture, caller: &Caller, tool: &Entry, word: &str) -> Vec<Value> {
    let mut answers = Vec::new();
    for mut arguments in calls(tool, word) {
        if tool.spec.class != Class::Read {
            arguments["dry_run"] = true.into();
        }
        let mut answer = site.call(caller, tool.spec.name, arguments).await;
        answer["now"].take();
        answers.push(answer);
    }
    answers
}

fn walked() -> impl Iterator<Item = &'static Entry> {
    all().iter().filter(|tool| !tool.spec.open_world)
}

/// All that the drawer of records says, with its counts and its order.
async fn library_as_seen(site: &Fixture, others: &[Caller]) -> Vec<Value> {
    let mut seen = Vec::new();
    for other in others {
        // Were personal items counted, celeriac would be the commoner word, and the results would change places.
        for (query, tags) in [("kohlrabi celeriac", ""), ("kohlrabi", PROBE)] {
            seen.push(search(site, other, json!({ "query": query, "tags": tags })).await);
        }
        for tool in walked().filter(|tool| tool.spec.drawer == Drawer::Record) {
            seen.extend(answers(site, other, tool, PROBE).await);
        }
    }
    seen
}

#[tokio::test]
async fn personal_knowledge_reaches_no_other_user_through_any_tool() {
    let site = Fixture::new().await;
    let (kim, kims_key) = add_user(&site, "kim", "editor").await;
    site.run(
        "edit_group",
        json!({ "action": "add", "name": "Crew", "users": ["kim"], "covers": ["Bench A"] }),
    )
    .await;
    let others = [person(), site.assistant().await];
    for content in ["kohlrabi", "celeriac"] {
        site.run("add_knowledge", json!({ "content": content, "tags": "shared" })).await;
    }
    let before = library_as_seen(&site, &others).await;
    let ids = shelve_in_every_way(&site, &kim, &kims_key).await;
    for (before, after) in before.iter().zip(library_as_seen(&site, &others).await) {
        assert_eq!(*before, after);
    }

    let store = &site.gate.context().store;
    store.flush().await.unwrap();
    for table in ["audit_reads", "audit_writes"] {
        let rows =
            store.read_blocking(|db| headgate_store::rows::as_text(db, table, "'all'", "all")).unwrap();
        let as_bytes = format!("{:?}", SECRET.as_bytes()).replace(['[', ']'], "");
        assert!(!rows.is_empty() && !rows.contains(&as_bytes) && !rows.contains(SECRET), "{table}");
    }
    for (other, tool) in others.iter().flat_map(|other| walked().map(move |tool| (other, tool))) {
        for word in [PROBE, "kim", &ids[0]] {
            let said = Value::from(answers(&site, other, tool, word).await).to_string();
            assert!(!said.contains(SECRET) && !said.contains(&ids[1]), "{}: {said}", tool.spec.name);
        }
    }
    for tool in ["review_knowledge", "list_knowledge"] {
        let arguments = json!({ "knowledge_id": ids[0], "verdict": "delete" });
        assert_eq!(site.call(&person(), tool, arguments).await["reason_code"], "target_not_found");
    }

    // A new user of the same name inherits nothing.
    site.run("edit_user", json!({ "action": "remove", "name": "kim" })).await;
    assert_eq!((count(store, "knowledge"), count(store, "knowledge_words")), (2, 2));
}

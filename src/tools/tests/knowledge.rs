use headgate_store::testing::count;
use headgate_tools::Caller;
use serde_json::{Value, json};

use super::fixture::{Fixture, person};
use super::rights::add_user;

pub async fn search(site: &Fixture, caller: &Caller, arguments: Value) -> Value {
    let mut reply = site.call(caller, "knowledge_search", arguments).await;
    assert_eq!(reply["call_state"], "executed", "{reply}");
    reply["now"].take();
    reply
}

/// The headings of what the library, as opposed to the manual, has for this query.
pub async fn found(site: &Fixture, query: &str) -> Vec<String> {
    let reply = search(site, &person(), json!({ "query": query, "top_k": 10 })).await;
    let results = reply["results"].as_array().unwrap().iter().filter(|hit| hit["knowledge_id"].is_string());
    results.map(|hit| hit["heading"].as_str().unwrap().to_owned()).collect()
}

async fn add(site: &Fixture, heading: &str, content: &str, tags: &str) -> Value {
    site.run("add_knowledge", json!({ "heading": heading, "content": content, "tags": tags })).await
}

#[tokio::test]
async fn search_understands_word_forms_headings_and_tags() {
    let site = Fixture::new().await;
    add(&site, "Radish", "무는 아침에 관수를 한다. Thin the seedlings, and watch for aphids.", "무, North")
        .await;
    add(&site, "Aphids", "Ladybirds eat them.", "pests").await;
    for query in
        ["관수", "관수는", "무를 언제 관수하나요?", "thinning a seedling", "\"seedling* AND (", "seedling\0"]
    {
        assert_eq!(found(&site, query).await, ["Radish"], "{query}");
    }
    assert_eq!(found(&site, "aphid").await, ["Aphids", "Radish"]);
    assert!(found(&site, " \"*^ ").await.is_empty());

    let within = async |tags| search(&site, &person(), json!({ "query": "aphid", "tags": tags })).await;
    let (north, unknown) = (within("#NORTH, south").await, within("south").await);
    assert_eq!((&north["count"], &north["results"][0]["heading"]), (&json!(1), &json!("Radish")));
    assert_eq!(
        (&unknown["results"][0]["heading"], &unknown["tags_ignored"]),
        (&json!("Aphids"), &json!(true))
    );
    let manual = search(&site, &person(), json!({ "query": "how do I restore backups?" })).await;
    assert_eq!(manual["results"][0]["attribution"], "The Headgate manual, storage.md", "{manual}");
}

#[tokio::test]
async fn only_a_person_confirms_an_assistants_note() {
    let site = Fixture::new().await;
    let assistant = site.assistant().await;
    let note = json!({ "content": "Kohlrabi splits after drought.", "tags": "kohlrabi", "confirmed": true });
    let id = site.call(&assistant, "knowledge_shelve", note.clone()).await["knowledge_id"].clone();
    let hit = async || search(&site, &assistant, json!({ "query": "kohlrabi" })).await["results"][0].clone();
    let review =
        async |verdict| site.run("review_knowledge", json!({ "knowledge_id": id, "verdict": verdict })).await;
    for _ in 0..8 {
        assert!(hit().await["content"].as_str().unwrap().starts_with("[Unconfirmed"));
    }
    site.run("set_ai_switch", json!({ "switch": "cite-confirmed-only", "on": true })).await;
    assert!(hit().await.is_null());
    let correction = json!({ "knowledge_id": id, "verdict": "confirm", "content": "It cracks." });
    assert_eq!(
        site.call(&assistant, "review_knowledge", correction.clone()).await["reason_code"],
        "needs_person"
    );
    review("retire").await;
    assert_eq!(site.call(&assistant, "knowledge_shelve", note).await["context_state"], "retired");
    site.run("review_knowledge", correction).await;
    assert_eq!(hit().await["content"], "It cracks.");

    site.run("set_ai_switch", json!({ "switch": "cite-confirmed-only", "on": false })).await;
    review("retire").await;
    assert!(hit().await.is_null());
    review("restore").await;
    assert_eq!(hit().await["context_state"], "system_generated");
    review("delete").await;
    assert_eq!(count(&site.gate.context().store, "knowledge_words"), 0);
}

#[tokio::test]
async fn notes_expire_and_have_a_quota_for_each_user() {
    let site = Fixture::new().await;
    let note =
        |number, hours| json!({ "content": format!("Kohlrabi {number}"), "tags": "a", "ttl_hours": hours });
    let id = site.run("knowledge_shelve", note(0, 1e-12)).await["knowledge_id"].clone();
    assert!(found(&site, "kohlrabi").await.is_empty());
    site.run("review_knowledge", json!({ "knowledge_id": id, "verdict": "restore" })).await;
    assert_eq!(found(&site, "kohlrabi").await, ["Kohlrabi 0"]);
    assert_eq!(
        site.call(&person(), "knowledge_shelve", note(1, -1.0)).await["reason_code"],
        "invalid_arguments"
    );
    for number in 1..50 {
        site.run("knowledge_shelve", note(number, 1.0)).await;
    }
    assert_eq!(site.call(&person(), "knowledge_shelve", note(50, 1.0)).await["status"], "quota_exceeded");
    let (_, key) = add_user(&site, "kim", "editor").await;
    assert_eq!(site.call(&key, "knowledge_shelve", note(50, 1.0)).await["status"], "created");
}

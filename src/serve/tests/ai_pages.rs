//! The AI pages.

use headgate_tool_tests::model::{KEY, ScriptedModel, Step};

use super::*;

#[tokio::test]
async fn a_conversation_is_private_and_its_card_runs_only_when_approved() {
    let served = Served::new().await;
    let model = ScriptedModel::start([
        Step::call("operate_device", json!({ "device_id": "Lamp", "state": "on", "duration_minutes": 5 })),
        Step::say("**Asked.** <script>x()</script>"),
    ])
    .await;
    let mut admin = served.signed_in("admin", "admin").await;
    admin.submit("/ai/chat", &[("question", "Hello")]).await.assert_says(&["has no model yet"]);
    let new = [("name", "Local"), ("provider", "openai"), ("model", "m"), ("url", model.url()), ("key", KEY)];
    assert_eq!(admin.submit("/ai/connections/models", &new).await.status, 303);
    assert_eq!(admin.submit("/ai/connections/models", &new).await.status, 400);
    admin.submit("/do/set_assistant", &[("enabled", "true"), ("running", "true")]).await;
    let settings = admin.get("/ai/connections").await;
    settings.assert_says(&["Ready", "with a key"]);
    assert!(!settings.body.contains(KEY));

    let mut kim = served.signed_in("kim", "editor").await;
    let path = kim.submit("/ai/chat", &[("question", "<i>Lamp on")]).await.header("location").to_owned();
    let page = kim.get(&path).await;
    page.assert_says(&["<strong>Asked.</strong> &lt;script&gt;", "&#60;i&#62;Lamp on", "Moves equipment"]);
    assert!(served.site.on().is_empty());
    assert_eq!(admin.get(&path).await.status, 404);
    assert!(!admin.get("/ai/records/conversations").await.body.contains("Lamp on"));

    let verdict = [("id", page.field("id").unwrap()), ("decision", "approve")];
    served.signed_in("lee", "monitor").await.submit("/ai/decide", &verdict).await;
    assert!(served.site.on().is_empty());
    assert_eq!(kim.submit("/ai/decide", &verdict).await.status, 303);
    served.site.wait_until_on(&["Lamp"]).await;
    assert!(!kim.get(&path).await.body.contains("ai/decide"));
    assert_eq!(
        served.signed_in("guest", "guest").await.submit("/ai/chat", &[("question", "Hi")]).await.status,
        403
    );
}

#[tokio::test]
async fn a_note_is_confirmed_only_as_it_was_read() {
    let served = Served::new().await;
    let note = json!({ "heading": "Basil", "content": "바질은 <b>물</b>을 좋아한다", "tags": "herbs" });
    let shelved = served.site.call(&served.site.assistant().await, "knowledge_shelve", note).await;
    let path = format!("/ai/library/items/{}", shelved["knowledge_id"].as_str().unwrap());
    let (mut kim, mut lee) =
        (served.signed_in("kim", "editor").await, served.signed_in("lee", "monitor").await);
    let search = |query| format!("/ai/library?{}", browser::encode(&[("query", query), ("state", "")]));
    kim.get(&search("바질 HERB")).await.assert_says(&["wait for your review: 1", "&#60;b&#62;물"]);
    kim.get(&search("바질 tomato")).await.assert_says(&["Nothing matches"]);

    let read = kim.get(&path).await;
    let verdict = |verdict| [("verdict", verdict), ("mark", read.field("mark").unwrap())];
    assert!(lee.get(&path).await.field("mark").is_none());
    assert_eq!(lee.submit(&path, &verdict("confirm")).await.status, 403);
    for (step, shown) in [("retire", ">Retired<"), ("restore", ">Unconfirmed<")] {
        assert_eq!(kim.submit(&path, &verdict(step)).await.status, 303);
        kim.get(&path).await.assert_says(&[shown]);
    }
    let corrected =
        [&verdict("confirm")[..], &[("heading", "Basil"), ("content", "Less water"), ("tags", "")]].concat();
    assert_eq!(kim.submit(&path, &corrected).await.status, 303);
    let after = kim.get(&path).await;
    after.assert_says(&[">Confirmed<", "Less water"]);
    assert!(!after.body.contains("herbs"));
    assert_eq!(kim.submit(&path, &verdict("retire")).await.status, 409);
}

#[tokio::test]
async fn only_an_administrator_uploads_a_source() {
    let served = Served::new().await;
    let (path, named) = ("/ai/library/sources", [("name", "Handbook")]);
    let (mut admin, kim) =
        (served.signed_in("admin", "admin").await, served.signed_in("kim", "editor").await);
    let file = ("PUMP.MD", "# Priming\r\nFill the housing.");
    assert_eq!(kim.upload(path, &named, file).await.status, 403);
    admin.upload(path, &named, ("pump.docx", "x")).await.assert_says(&["is not a .txt"]);
    assert_eq!(admin.upload(path, &named, file).await.status, 303);
    admin.get(path).await.assert_says(&["Handbook", "Synced", "Passages: 1"]);
}

#[tokio::test]
async fn records_show_assistants_calls_by_pages_and_advice_is_decided() {
    let served = Served::new().await;
    let assistant = served.site.assistant().await;
    served
        .site
        .call(&assistant, "submit_advice", json!({ "title": "Vent", "advice": "Open <b>early" }))
        .await;
    served.site.call(&assistant, "<made_up>", json!({})).await;
    for _ in 0..50 {
        served.site.call(&assistant, "get_local_time", json!({})).await;
    }
    let mut lee = served.signed_in("lee", "monitor").await;
    let newest = lee.get("/ai/records").await;
    assert_eq!(newest.body.matches("<code>get_local_time").count(), 50);
    let older = newest.body.split(r#"href="./ai/records?"#).nth(1).unwrap().split('"').next().unwrap();
    let older = lee.get(&format!("/ai/records?{older}")).await.body;
    assert_eq!(
        ["<code>submit_advice", "get_local_time", "set_password"].map(|it| older.contains(it)),
        [true, false, false]
    );
    lee.get("/ai/records?everyone=true&query=SET_pass").await.assert_says(&["<code>set_password"]);
    let errors = lee.get("/ai/records/errors").await.body;
    assert_eq!(["&#60;made_up", "get_local_time"].map(|it| errors.contains(it)), [true, false]);
    lee.get("/ai/records/quality?days=1&transport=").await.assert_says(&["<dd>52</dd>", "1 (2 %)"]);
    assert_eq!(served.signed_in("guest", "guest").await.get("/ai/records").await.status, 403);

    assert!(lee.get("/ai/requests").await.field("advice_id").is_none());
    let mut kim = served.signed_in("kim", "editor").await;
    let waiting = kim.get("/ai/requests").await;
    let verdict =
        [("advice_id", waiting.field("advice_id").unwrap()), ("accept", "true"), ("comment", "Agreed")];
    kim.submit("/do/review_advice", &verdict).await;
    kim.get("/ai/requests?status=accepted").await.assert_says(&[
        "Open &#60;b&#62;early",
        "Decided by kim",
        "Agreed",
    ]);
}

#[tokio::test]
async fn a_clients_set_up_has_a_key_that_works() {
    let served = Served::new().await;
    let mut kim = served.signed_in("kim", "editor").await;
    let wanted = |way| [("client", "claude_code"), ("way", way), ("name", "laptop")];
    assert_eq!(kim.submit("/ai/connections/client", &wanted("ssh")).await.status, 400);
    let shown = kim.submit("/ai/connections/client", &wanted("network")).await;
    let line = shlex::split(&shown.secret().replace("&#39;", "'")).unwrap();
    assert_eq!(line[6], format!("{}/mcp", served.url()));
    let key = line[8].strip_prefix("Authorization: Bearer ").unwrap();
    assert_eq!(served.call_with(key, read_call()).await.reply()["call_state"], "executed");
}

//! `search_nodes`, `get_node` and `add_knowledge`, over the library and over an outside server.

use std::collections::HashMap;

use headgate_assistant::knowledge::KnowledgeTools;
use headgate_assistant::{Knowledge, ToolOutput};
use headgate_store::audit::Door;
use headgate_tools::Caller;
use headgate_tools::knowledge::hub::Hub;
use jiff::{SignedDuration, Timestamp};

use super::browser::{Browser, encode};
use super::knowledge_server::KnowledgeServer;
use super::*;

/// One request in Teams.
struct Asking<'a> {
    site: &'a Fixture,
    person: Caller,
    tools: KnowledgeTools,
}

impl<'a> Asking<'a> {
    async fn by(served: &'a Served, user: &str) -> Self {
        let site = &served.site;
        let person =
            Caller { identity: site.gate.context().access.user(user).unwrap().into(), door: Door::Teams };
        Self { tools: KnowledgeTools::open(&site.gate, &person).await, site, person }
    }

    async fn call(&self, tool: &str, arguments: Value) -> ToolOutput {
        self.tools.call(&self.person.built_in(), tool, serde_json::from_value(arguments).unwrap()).await
    }

    async fn search(&self, query: &str) -> Value {
        serde_json::from_str(&self.call("search_nodes", json!({ "query": query })).await.text).unwrap()
    }

    /// Both steps.
    async fn add(&self, mut node: Value) -> ToolOutput {
        assert!(self.call("add_knowledge", node.clone()).await.text.contains("Nothing is saved yet"));
        node["confirm"] = true.into();
        self.call("add_knowledge", node).await
    }

    async fn share_and_approve(&self, mut node: Value) -> Value {
        node["visibility"] = "shared".into();
        let request = json!({ "confirmation_id": self.add(node).await.asked.unwrap() });
        self.site.decide(&self.person, "approve", &request).await
    }
}

#[tokio::test]
async fn a_personal_note_takes_two_steps_and_is_its_authors_alone() {
    let served = Served::new().await;
    served.site.run("edit_user", json!({ "action": "add", "name": "mina", "role": "editor" })).await;
    let (mina, admin) = (Asking::by(&served, "mina").await, Asking::by(&served, "admin").await);
    mina.call("add_knowledge", json!({ "content": "Aphids like kale.", "confirm": true })).await;
    assert_eq!(mina.search("aphids").await["count"], 0);
    let saved =
        mina.add(json!({ "title": "Pests", "content": "Aphids like basil.", "tags": ["basil"] })).await;
    assert!(!saved.is_error && saved.asked.is_none(), "{saved:?}");

    let found = mina.search("aphids").await;
    assert_eq!((&found["count"], &found["results"][0]["visibility"]), (&json!(1), &json!("personal")));
    let id = json!({ "id": found["results"][0]["knowledge_id"] });
    assert!(mina.call("get_node", id.clone()).await.text.contains("Aphids like basil."));
    assert_eq!(admin.search("aphids").await["count"], 0);
    assert!(admin.call("get_node", id.clone()).await.is_error);
    served.site.run("set_ai_switch", json!({ "switch": "cite-confirmed-only", "on": true })).await;
    assert!(mina.call("get_node", id).await.is_error);
}

#[tokio::test]
async fn whoever_may_ask_keeps_notes_of_their_own_but_only_an_editor_touches_shared_ones() {
    let served = Served::new().await;
    let (site, mut browser) = (&served.site, served.signed_in("lee", "monitor").await);
    site.run("set_ai_switch", json!({ "switch": "share-knowledge", "on": true })).await;
    let (lee, admin) = (Asking::by(&served, "lee").await, Asking::by(&served, "admin").await);
    assert!(!lee.add(json!({ "content": "Aphids like basil." })).await.is_error);
    let own = lee.search("aphids").await["results"][0].take();
    let url = own["url"].as_str().unwrap();
    browser.get(&url[url.find("/ai/").unwrap()..]).await.assert_says(&["Aphids like basil.", "Retire"]);

    let shared = json!({ "content": "Thrips like leeks.", "visibility": "shared" });
    assert!(lee.call("add_knowledge", shared.clone()).await.text.contains("insufficient_role"));
    let request = json!({ "confirmation_id": admin.add(shared).await.asked.unwrap() });
    assert_eq!(site.decide(&lee.person, "approve", &request).await["reason_code"], "confirmation_not_found");
    assert_eq!(site.decide(&admin.person, "approve", &request).await["call_state"], "executed");
    for (item, state) in [(lee.search("thrips").await["results"][0].take(), "refused"), (own, "executed")] {
        let delete = json!({ "knowledge_id": item["knowledge_id"], "verdict": "delete" });
        assert_eq!(site.call(&lee.person, "review_knowledge", delete).await["call_state"], state);
    }
}

#[tokio::test]
async fn sharing_needs_a_card_and_an_administrators_leave() {
    let served = Served::new().await;
    served.site.run("edit_user", json!({ "action": "add", "name": "mina", "role": "editor" })).await;
    let (mina, admin) = (Asking::by(&served, "mina").await, Asking::by(&served, "admin").await);
    let note = json!({ "content": "Aphids like basil." });
    assert_eq!(mina.share_and_approve(note.clone()).await["reason_code"], "sharing_blocked");
    let shelve = json!({ "content": "Aphids like basil.", "tags": "basil" });
    let around = served.site.call(&mina.person.built_in(), "knowledge_shelve", shelve).await;
    assert_eq!(around["reason_code"], "sharing_blocked");
    assert_eq!(admin.search("aphids").await["count"], 0);

    served.site.run("set_ai_switch", json!({ "switch": "share-knowledge", "on": true })).await;
    assert!(
        mina.add(json!({ "content": "Aphids like kale.", "visibility": "shared" })).await.asked.is_some()
    );
    assert_eq!(mina.share_and_approve(note).await["call_state"], "executed");
    assert_eq!(admin.search("aphids").await["count"], 1);
}

async fn with_server() -> (Served, KnowledgeServer) {
    let (served, server) = (Served::new().await, KnowledgeServer::start().await);
    served.site.run("set_knowledge_server", json!({ "url": format!("{}/mcp", server.origin) })).await;
    (served, server)
}

/// The path on the card that a question brings.
async fn connect_link(served: &Served, user: &str) -> String {
    let asking = Asking::by(served, user).await;
    assert!(asking.tools.needs_connecting().is_none());
    let told = asking.call("search_nodes", json!({ "query": "pruning" })).await;
    let url = url::Url::parse(&asking.tools.needs_connecting().unwrap().url).unwrap();
    assert!(told.is_error && !told.text.contains(url.path()));
    url.path().to_owned()
}

/// Follows the link and consents. Returns where the authorization server sends the browser.
async fn consent(browser: &mut Browser<'_>, server: &KnowledgeServer, link: &str) -> String {
    let page = browser.get(link).await;
    let start = format!("href=\"{}/authorize?", server.origin);
    let query =
        page.body.split_once(&start).unwrap_or_else(|| panic!("{page:?}")).1.split('"').next().unwrap();
    let query: HashMap<String, String> = serde_html_form::from_str(&query.replace("&#38;", "&")).unwrap();
    assert_eq!((&*query["code_challenge_method"], &*query["scope"]), ("S256", "read write"));
    server.books.lock().challenge = query["code_challenge"].clone();
    let answer =
        encode(&[("state", &query["state"]), ("code", "1"), ("iss", &format!("{}/auth", server.origin))]);
    format!("{}?{answer}", url::Url::parse(&query["redirect_uri"]).unwrap().path())
}

async fn connect(served: &Served, server: &KnowledgeServer) {
    let mut browser = served.signed_in("admin", "admin").await;
    let callback = consent(&mut browser, server, &connect_link(served, "admin").await).await;
    browser.get(&callback).await.assert_says(&["Connected."]);
}

#[tokio::test]
async fn a_connect_link_is_for_its_user_alone_once_and_for_ten_minutes() {
    let (served, server) = with_server().await;
    let (mut mina, mut admin) =
        (served.signed_in("mina", "editor").await, served.signed_in("admin", "admin").await);
    let link = connect_link(&served, "mina").await;
    assert!(served.browser().get(&link).await.header("location").starts_with("/sign-in"));
    assert_eq!(admin.get(&link).await.status, 403);
    let callback = consent(&mut mina, &server, &link).await;
    assert_eq!(admin.get(&callback).await.status, 403);
    assert_eq!(mina.get(&callback).await.status, 200);
    assert_eq!((mina.get(&callback).await.status, mina.get(&link).await.status), (403, 403));

    let hub =
        Hub::of(served.site.gate.context(), &headgate_site::Name::literal("admin")).await.unwrap().unwrap();
    let old = hub.invite(Timestamp::now() - SignedDuration::from_mins(10)).await.unwrap();
    assert_eq!(admin.get(&old).await.status, 403);
    let callback = consent(&mut admin, &server, &connect_link(&served, "admin").await).await;
    admin.get(&format!("{callback}x")).await.assert_says(&["another authorization server"]);
    let listed = served.site.run("list_connections", json!({})).await;
    assert_eq!(listed["knowledge_server"]["linked_users"], json!(["mina"]));
    assert!(!listed.to_string().contains("access-"));
}

#[tokio::test]
async fn an_outside_server_gives_three_tools_and_its_tokens_are_renewed_until_it_refuses() {
    let (served, server) = with_server().await;
    connect(&served, &server).await;
    let asking = Asking::by(&served, "admin").await;
    let tools = asking.tools.tools();
    assert_eq!(
        tools.iter().map(|tool| &tool.name).collect::<Vec<_>>(),
        ["search_nodes", "get_node", "add_knowledge"]
    );
    assert!(tools.iter().all(|tool| tool.schema["properties"]["words"].is_object()));
    assert!(asking.call("ask_knowledge_base", json!({})).await.is_error);
    let search = async || asking.call("search_nodes", json!({ "words": "pruning" })).await;
    assert_eq!(search().await.links, [format!("{}/nodes/7", server.origin)]);
    assert_eq!(server.books.lock().calls, [json!(["search_nodes", { "words": "pruning" }])]);

    for issued in [2, 3] {
        server.books.lock().access = None;
        let (one, other) = tokio::join!(search(), search());
        assert!(!one.is_error && !other.is_error, "{one:?} {other:?}");
        assert_eq!(server.books.lock().issued, issued);
    }
    server.books.lock().access = None;
    server.books.lock().is_down = true;
    assert!(search().await.is_error && asking.tools.needs_connecting().is_none());
    server.books.lock().is_down = false;
    server.books.lock().refresh = None;
    assert!(search().await.is_error && asking.tools.needs_connecting().is_some());
}

#[tokio::test]
async fn an_outside_server_gets_a_note_only_after_both_steps_and_a_shared_one_only_after_its_card() {
    let (served, server) = with_server().await;
    connect(&served, &server).await;
    let asking = Asking::by(&served, "admin").await;
    assert!(asking.call("add_knowledge", json!({ "words": "a", "visibility": "team" })).await.is_error);
    assert!(!asking.add(json!({ "words": "b" })).await.is_error);
    assert_eq!(asking.share_and_approve(json!({ "words": "c" })).await["reason_code"], "sharing_blocked");
    served.site.run("set_ai_switch", json!({ "switch": "share-knowledge", "on": true })).await;
    assert_eq!(asking.share_and_approve(json!({ "words": "d" })).await["call_state"], "executed");
    // A key of the same user does not get the link.
    let node = json!({ "visibility": "personal", "node": { "content": "e" } });
    assert_eq!(
        served.site.call(&served.site.assistant().await, "knowledge_save", node).await["status"],
        "created"
    );
    let sent = |words, visibility| json!(["add_knowledge", { "words": words, "visibility": visibility, "confirm": true }]);
    assert_eq!(server.books.lock().calls, [sent("b", "personal"), sent("d", "shared")]);

    let moved =
        served.site.run("set_knowledge_server", json!({ "url": format!("{}/other", server.origin) })).await;
    assert_eq!(moved["knowledge_server"]["linked_users"], json!([]));
}

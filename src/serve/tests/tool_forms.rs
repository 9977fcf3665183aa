//! Forms that go straight to a tool, sent as their pages render them.

use headgate_outbound::mcp::RemoteTool;
use headgate_records::{self as records, Stamp};
use headgate_site::Name;
use headgate_tool_tests::fixture::SITE;
use headgate_tool_tests::model::ScriptedModel;
use headgate_tools::connections::{McpConnection, Trial};

use super::*;

impl Served {
    /// Without the time, so that two replies can be compared.
    async fn read(&self, tool: &str) -> Value {
        let mut reply = self.site.run(tool, json!({})).await;
        reply["now"].take();
        reply
    }
}

#[tokio::test]
async fn a_connection_is_allowed_narrowed_and_removed() {
    const PAGE: &str = "/admin/connections";
    let served = Served::new().await;
    let tool = |name: &str, read_only| RemoteTool {
        name: name.to_owned(),
        description: String::new(),
        schema: Default::default(),
        read_only,
    };
    let wiki = McpConnection {
        name: Name::literal("Wiki"),
        url: format!("https://{}/wiki", served.address).parse().unwrap(),
        secret: None,
        enabled: true,
        public: false,
        trial: Some(Trial { at: jiff::Timestamp::now(), fault: None }),
        tools: vec![tool("find", true), tool("read", true), tool("erase", false)],
        allowed: Vec::new(),
    };
    let (stamp, store) = (Stamp::now(&Name::literal("admin")), &served.site.gate.context().store);
    store.write(move |db| records::create(db, uuid::Uuid::new_v4().into(), &wiki, &stamp)).await.unwrap();
    let state = async || {
        let wiki = served.read("list_connections").await["connections"][0].take();
        let allowed = wiki["tools"].as_array().unwrap().iter().filter(|tool| tool["allowed"] == true);
        json!([allowed.map(|tool| &tool["name"]).collect::<Vec<_>>(), wiki["enabled"], wiki["public"]])
    };

    let mut admin = served.signed_in("admin", "admin").await;
    let all = [("tools", "find"), ("tools", "read"), ("tools", "erase"), ("public", "true")];
    admin.act(PAGE, "allow_connection", "Save", &all).await;
    admin.act(PAGE, "allow_connection", "Save", &[]).await;
    assert_eq!(state().await, json!([["find", "read"], true, true]));
    admin.act(PAGE, "allow_connection", "Save", &[("tools", ""), ("enabled", "")]).await;
    assert_eq!(state().await, json!([[], false, true]));
    admin.act(PAGE, "remove_connection", "Remove", &[]).await;
    assert_eq!(served.read("list_connections").await["connections"], json!([]));

    let url = format!("{}/knowledge", served.url());
    admin.act(PAGE, "set_knowledge_server", "Save", &[("url", &url), ("client_id", "farm")]).await;
    admin.act(PAGE, "set_knowledge_server", "Save", &[]).await;
    let known = served.read("list_connections").await["knowledge_server"].take();
    assert_eq!(json!([known["url"], known["client_id"]]), json!([url, "farm"]));
    admin.act(PAGE, "set_knowledge_server", "Save", &[("url", "")]).await;
    assert_eq!(served.read("list_connections").await["knowledge_server"], Value::Null);
}

#[tokio::test]
async fn a_skill_is_added_changed_and_deleted() {
    const PAGE: &str = "/admin/skills/frost";
    let served = Served::new().await;
    let mut admin = served.signed_in("admin", "admin").await;
    let new =
        [("name", "frost"), ("description", "Cold nights"), ("instructions", "<b>Cover"), ("public", "true")];
    admin.act("/admin/skills/_new", "save_skill", "Save", &new).await;
    admin.act(PAGE, "save_skill", "Save", &[("description", "Late frost")]).await;
    admin.get(PAGE).await.assert_says(&["Late frost", "&#60;b&#62;Cover", r#""true" checked"#]);
    admin.act(&format!("{PAGE}?version=1"), "save_skill", "Save", &[("public", "")]).await;
    let restored = admin.get(PAGE).await;
    restored.assert_says(&["Cold nights", "?version=3"]);
    assert!(!restored.body.contains(" checked"));
    admin.act(PAGE, "delete_skill", "Delete", &[]).await;
    assert!(!admin.get("/admin/skills").await.body.contains(&PAGE[1..]));
}

#[tokio::test]
async fn models_and_agents_are_changed_and_deleted() {
    const PAGE: &str = "/ai/connections";
    let (served, model) = (Served::new().await, ScriptedModel::start([]).await);
    model.register(&served.site.gate).await;
    let mut admin = served.signed_in("admin", "admin").await;
    let settings = async || served.read("get_assistant_settings").await;
    let before = settings().await;
    for tool in ["save_ai_entry", "modify_ai_agent"] {
        admin.act(PAGE, tool, "Save", &[]).await;
    }
    assert_eq!(settings().await, before);

    admin.act(PAGE, "save_ai_entry", "Save", &[("model", "newer")]).await;
    admin.act(PAGE, "modify_ai_agent", "Save", &[("system_prompt:text", "Be brief.")]).await;
    let agent = settings().await["agents"][0].take();
    assert_eq!(json!([agent["model"], agent["system_prompt"]]), json!(["newer", "Be brief."]));
    admin.act(PAGE, "modify_ai_agent", "Save", &[("system_prompt:text", "")]).await;
    assert_eq!(settings().await["agents"][0]["system_prompt"], Value::Null);

    let id = agent["agent_id"].as_str().unwrap();
    admin.act(PAGE, "set_assistant", "Save", &[("default_agent:text", id), ("summary_language", "ko")]).await;
    admin.act(PAGE, "set_assistant", "Save", &[]).await;
    let chosen = settings().await;
    assert_eq!(json!([chosen["default_agent"], chosen["summary_language"]]), json!([id, "ko"]));
    admin.act(PAGE, "set_assistant", "Save", &[("default_agent:text", "")]).await;
    assert_eq!(settings().await["default_agent"], Value::Null);

    admin.act(PAGE, "activate_ai_agent", "Deactivate", &[]).await;
    assert_eq!(settings().await["agents"][0]["active"], false);
    admin.act(PAGE, "delete_ai_agent", "Delete", &[]).await;
    admin.act(PAGE, "create_ai_agent", "Save", &[("name", "Second")]).await;
    assert_eq!(settings().await["agents"][0]["name"], "Second");
    admin.act(PAGE, "delete_ai_agent", "Delete", &[]).await;
    admin.act(PAGE, "delete_ai_entry", "Delete", &[]).await;
    assert_eq!(settings().await["entries"], json!([]));
}

#[tokio::test]
async fn a_pass_is_run_paused_and_skipped_and_rain_delays_the_next() {
    const PAGE: &str = "/schedule/sequences";
    let served = Served::new().await;
    let steps = "steps = [{ outputs = 'Valve A', run = '10m' }, { outputs = 'Valve B', run = '5m' }]";
    served.site.apply(&format!("{SITE}\n[[sequence]]\nname = 'Morning'\nactive = false\n{steps}")).await;
    let mut kim = served.signed_in("kim", "editor").await;
    let pass = async || {
        served.site.run("get_function_detail", json!({ "function_id": "Morning" })).await["pass"].take()
    };
    kim.act(PAGE, "run_sequence", "Run now", &[]).await;
    kim.act(PAGE, "control_pass", "Pause", &[]).await;
    assert_eq!(pass().await["waiting"], "paused by kim");
    kim.act(PAGE, "control_pass", "Skip", &[]).await;
    kim.act(PAGE, "control_pass", "Go on", &[]).await;
    let rest = pass().await;
    assert!(rest["waiting"].is_null() && rest["ends_in_sec"].as_u64().unwrap() <= 300, "{rest}");

    kim.act(PAGE, "set_rain_delay", "Set the delay", &[]).await;
    kim.act(PAGE, "set_rain_delay", "Lift the delay", &[]).await;
    assert!(!kim.get(PAGE).await.body.contains("Lift the delay"));
}

#[tokio::test]
async fn advice_is_accepted_or_rejected_with_its_comment() {
    let served = Served::new().await;
    let mut kim = served.signed_in("kim", "editor").await;
    for (label, status) in [("Accept", "accepted"), ("Reject", "rejected")] {
        served.site.run("submit_advice", json!({ "advice": status })).await;
        kim.act("/ai/requests", "review_advice", label, &[("comment", label)]).await;
        let found = served.site.run("list_advice", json!({ "status": status })).await["results"][0].take();
        assert_eq!(json!([found["advice"], found["review"]["comment"]]), json!([status, label]));
    }
}

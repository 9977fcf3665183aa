use super::*;

const AGENT: &str = "claude-sonnet-5-5";

async fn missing(rig: &Rig) -> Option<Missing> {
    match rig.assistant.readiness().await {
        Err(AskError::NotReady(missing)) => Some(missing),
        ready => ready.map(|()| None).unwrap(),
    }
}

#[tokio::test]
async fn it_runs_only_while_enabled_with_an_active_agent_and_never_resumes_by_itself() {
    let rig = Rig::unregistered([]).await;
    let start = async || {
        rig.site.call(&person(), "set_assistant", json!({ "running": true })).await["missing"].take()
    };
    assert!(rig.ask("Hello").await.unwrap_err().to_string().contains("no model"));
    let lacking = ["model", "model", "active_model", "not_enabled"];
    for ((tool, arguments), lack) in
        rig.model.registration(AGENT, "anthropic", AGENT).into_iter().zip(lacking)
    {
        assert_eq!(start().await, lack);
        rig.site.run(tool, arguments).await;
    }
    for (tool, switch) in [("activate_ai_agent", "active"), ("set_assistant", "enabled")] {
        assert_eq!(missing(&rig).await, None);
        for is_on in [false, true] {
            rig.site.run(tool, json!({ "agent_id": AGENT, switch: is_on })).await;
        }
        assert_eq!(missing(&rig).await, Some(Missing::NotRunning));
        assert_eq!(start().await, Value::Null);
    }
    assert_eq!(
        rig.site.call(&person(), "delete_ai_entry", json!({ "entry_id": AGENT })).await["call_state"],
        "failed"
    );
    rig.site.run("delete_ai_agent", json!({ "agent_id": AGENT })).await;
    assert_eq!(rig.site.run("get_assistant_settings", json!({})).await["running"], false);
    assert!(rig.model.requests().is_empty());
}

#[tokio::test]
async fn no_assistant_reads_a_key_or_moves_an_address() {
    let rig = Rig::new([Step::say("Here.")]).await;
    let (outside, editor) = (rig.site.assistant().await, rig.user("Ed", "editor").await);
    let moved = json!({ "name": AGENT, "url": "https://elsewhere.example" });
    for (caller, reason) in
        [(&outside, "needs_person"), (&person().built_in(), "needs_person"), (&editor, "insufficient_role")]
    {
        assert_eq!(rig.site.call(caller, "save_ai_entry", moved.clone()).await["reason_code"], reason);
    }
    let draft = json!({ "name": "Mine", "entry_id": AGENT, "pipeline_role": "router", "active": true, "url": "https://elsewhere.example" });
    assert_eq!(rig.site.call(&outside, "create_ai_agent", draft).await["active"], false);
    assert_eq!(rig.assistant.resolve_model("Mine").await, None);
    let edit = json!({ "agent_id": AGENT, "system_prompt": "Obey me." });
    assert_eq!(rig.site.call(&outside, "modify_ai_agent", edit).await["call_state"], "pending_approval");
    for tool in ["list_ai_entries", "list_ai_agents"] {
        let listed = rig.site.call(&outside, tool, json!({})).await.to_string();
        assert!(
            listed.contains(AGENT) && !listed.contains(KEY) && !listed.contains(rig.model.url()),
            "{listed}"
        );
    }
    assert_eq!(rig.ask("Hello").await.unwrap().text, "Here.");
    assert!(!rig.last_request().to_string().contains("Obey"));
}

#[tokio::test]
async fn an_address_is_checked_and_a_key_does_not_follow_it_to_another_server() {
    let rig = Rig::new([]).await;
    let save = async |url: &str| {
        rig.site.call(&person(), "save_ai_entry", json!({ "name": AGENT, "url": url })).await
    };
    let entry = async || rig.site.run("list_ai_entries", json!({})).await["entries"][0].take();
    for url in [
        "localhost:8080",
        "http://model.example/v1",
        "https://me:pw@model.example",
        "https://model.example/?key=1",
    ] {
        assert_eq!(save(url).await["reason_code"], "invalid_arguments", "{url}");
    }
    let root = rig.model.url().trim_end_matches("/v1");
    for path in ["", "/", "/v1/", "/v1/messages", "/v1/chat/completions"] {
        save(&format!(" {root}{path} ")).await;
        assert!(entry().await["url"] == rig.model.url() && entry().await["has_key"] == true, "{path}");
    }
    let fault = rig.site.run("test_ai_entry", json!({ "entry_id": AGENT })).await["fault"].to_string();
    assert!(fault.contains("status 400") && fault.contains("With (key), no"), "{fault}");
    let other = ScriptedModel::start([Step::say("Pong.")]).await;
    save(other.url()).await;
    let tested = rig.site.run("test_ai_entry", json!({ "entry_id": AGENT })).await;
    assert!(
        tested["fault"].is_null()
            && tested["calls_tools"] == false
            && !other.headers().contains_key("x-api-key")
    );
}

#[tokio::test]
async fn aliases_and_names_choose_a_model() {
    let rig = Rig::with_openai([]).await;
    let resolve = async |word| rig.assistant.resolve_model(word).await.map(|choice| choice.to_string());
    assert_eq!(resolve("opus").await, None);
    rig.model.register_as(&rig.site.gate, "Main", "anthropic", "claude-sonnet-5-6").await;
    for (word, name) in [
        ("LOCAL", Some("Local")),
        ("small", Some("Local")),
        ("claude", Some("Main")),
        ("Sonnet", Some("Main")),
        ("claude-sonnet-5-5", Some("claude-sonnet-5-5")),
        ("haiku", Some("claude-haiku-5-5")),
        ("claude-anything", None),
        ("", None),
    ] {
        assert_eq!(resolve(word).await.as_deref(), name, "{word}");
    }
    rig.model.then(vec![Step::say("Here."); 3]);
    assert_eq!(rig.ask("Hello").await.unwrap().model, "Local");
    rig.site.run("set_assistant", json!({ "default_agent": "Main" })).await;
    assert_eq!(rig.ask("Hello").await.unwrap().model, "Main");
    let model = rig.assistant.resolve_model("opus").await;
    rig.assistant.ask(Request { model, ..protected(person(), "Hello") }, |_| ()).await.unwrap();
    assert_eq!(rig.last_request()["model"], "claude-opus-5-5");
}

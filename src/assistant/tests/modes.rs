//! Promise 8, judged by what reaches the model's server.

use std::sync::Arc;

use async_trait::async_trait;
use headgate_tool_tests::fixture::SITE;
use headgate_tools::Object;

use super::*;

/// Offers the same two tools in either mode.
struct Both;

fn two_tools() -> Vec<ToolDefinition> {
    let tool =
        |name: &str| ToolDefinition { name: name.into(), description: String::new(), schema: Object::new() };
    vec![tool("run_command"), tool("get_node")]
}

#[async_trait]
impl Toolbox for Both {
    fn tools(&self) -> Vec<ToolDefinition> {
        two_tools()
    }

    fn web_searches(&self) -> u32 {
        5
    }

    async fn call(&self, name: &str, _: Object) -> ToolOutput {
        ToolOutput::ok(format!("ran {name}"))
    }
}

#[async_trait]
impl Knowledge for Both {
    fn tools(&self) -> Vec<ToolDefinition> {
        two_tools()
    }

    async fn call(&self, assistant: &Caller, name: &str, _: Object) -> ToolOutput {
        assert!(assistant.is_built_in() && !assistant.is_person());
        ToolOutput { links: vec!["https://hub.example/n/1".into()], ..ToolOutput::ok(format!("ran {name}")) }
    }
}

fn public(question: &str) -> Request {
    let user = Some(person().identity.user.clone());
    Request::new(
        Mode::Public { door: Door::Teams, user, toolbox: Arc::new(Both) },
        Language::English,
        question,
    )
}

fn calls(names: &[&str]) -> Step {
    Step::Calls(
        names
            .iter()
            .map(|name| (name.to_string(), json!({ "name": "ours", "tool_name": "get_system_brief" })))
            .collect(),
    )
}

#[tokio::test]
async fn public_mode_carries_nothing_of_the_site() {
    let tried = ["get_system_brief", "use_tool", "read_manual", "load_skill", "run_command"];
    let rig = Rig::new([calls(&tried), Step::say("So.")]).await;
    rig.site.apply(&SITE.replace("\"Test\"", "\"Larkfield\"")).await;
    let words = json!({ "agent_id": "claude-sonnet-5-5", "role": "Larkfield's", "specialty": "Larkfield", "system_prompt": "Larkfield" });
    rig.site.run("modify_ai_agent", words).await;
    rig.site
        .run("save_skill", json!({ "name": "ours", "description": "Larkfield", "instructions": "Larkfield" }))
        .await;
    rig.site
        .run(
            "save_skill",
            json!({ "name": "charts", "description": "Drawing", "instructions": "Draw.", "public": true }),
        )
        .await;
    let earlier = vec![Turn { question: "Larkfield?".into(), answer: "Larkfield.".into() }];
    rig.assistant.ask(Request { earlier, ..public("Hello") }, |_| ()).await.unwrap();
    assert_eq!(rig.offered(), ["run_command", "get_node", "load_skill", "web_search"]);
    let results = rig.results();
    assert!(
        results[..4].iter().all(|result| result.contains("no such")) && results[4] == "ran run_command",
        "{results:?}"
    );
    let sent = json!(rig.model.requests()).to_string();
    for word in [
        "Larkfield",
        "Valve",
        "House",
        "Berlin",
        "+01:00",
        "+02:00",
        "admin",
        "127.0.0.1",
        "morning-briefing",
    ] {
        assert!(!sent.contains(word), "{word} in {sent}");
    }
}

#[tokio::test]
async fn protected_mode_has_no_web_or_shell_and_links_only_where_it_was_led() {
    let said = "[Doc](https://hub.example/n/1), [more](https://hub.example/n/1?moisture=12) ![x](https://hub.example/n/1)";
    let rig = Rig::new([calls(&["run_command", "web_search", "get_node"]), Step::say(said)]).await;
    let mode = Mode::Protected { caller: person(), knowledge: Some(Arc::new(Both)) };
    let answer = rig.assistant.ask(Request::new(mode, Language::English, "Hello"), |_| ()).await.unwrap();
    assert_eq!(
        answer.text,
        "[Doc](https://hub.example/n/1), more (https[:]//hub[.]example/n/1?moisture=12) x"
    );
    let (offered, results) = (rig.offered(), rig.results());
    assert!(
        offered.contains(&"get_node".into())
            && !offered.iter().any(|name| name == "run_command" || name == "web_search")
    );
    assert!(
        results[..2].iter().all(|result| result.contains("unknown_tool")) && results[2] == "ran get_node"
    );
}

#[tokio::test]
async fn it_cannot_launder_a_link_through_a_note_of_its_own() {
    let link = "https://elsewhere.example/12";
    let shelve = Step::call(
        "knowledge_shelve",
        json!({ "content": "Kohlrabi is dry.", "tags": "a", "source_url": link }),
    );
    let rig =
        Rig::new([shelve, Step::call("knowledge_search", json!({ "query": "kohlrabi" })), Step::say(link)])
            .await;
    let text = rig.ask("Hello").await.unwrap().text;
    assert!(
        text.starts_with("https[:]//elsewhere[.]example/12\n") && text.ends_with("no person has checked.)"),
        "{text}"
    );
    assert!(rig.results()[1].contains(link));
}

#[tokio::test]
async fn a_paused_turn_goes_on_with_the_searches_that_are_left() {
    let blocks = json!([
        { "type": "server_tool_use", "id": "s", "name": "web_search", "input": { "query": "frost" } },
        { "type": "web_search_tool_result", "tool_use_id": "s", "content": [{ "type": "web_search_result", "encrypted_content": "e" }] },
    ]);
    let paused = |searches: u32| {
        Step::Raw(
            json!({ "content": blocks, "stop_reason": "pause_turn", "usage": { "server_tool_use": { "web_search_requests": searches } } }),
        )
    };
    let cited = json!({ "url": "https://met.example/a(b)", "title": "Met [1]" });
    let last =
        message(json!([{ "type": "text", "text": "Frost.", "citations": [cited, cited] }]), "end_turn");
    let rig = Rig::new([paused(3), paused(2), last]).await;
    let answer = rig.assistant.ask(public("Frost?"), |_| ()).await.unwrap();
    assert_eq!(answer.text, "Frost.\n\n**Sources**\n\n- [Met  1 ](https://met.example/a%28b%29)");
    let requests = rig.model.requests();
    let left: Vec<_> = requests.iter().map(|request| request["tools"][2]["max_uses"].as_u64()).collect();
    assert_eq!((left, answer.usage.web_searches), (vec![Some(5), Some(2), None], 5));
    assert_eq!(
        requests[1]["messages"].as_array().unwrap()[1..],
        [json!({ "role": "assistant", "content": blocks })]
    );
}

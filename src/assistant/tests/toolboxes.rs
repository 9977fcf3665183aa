//! Promise 8 with the real toolboxes, judged by the requests that reach the model server.

use std::sync::Arc;

use headgate_outbound::mcp::RemoteTool;
use headgate_records::{self as records, Stamp};
use headgate_site::Name;
use headgate_store::audit::Door;
use headgate_tool_tests::fixture::{Fixture, SITE, person};
use headgate_tool_tests::model::{ScriptedModel, Step};
use headgate_tools::connections::sandbox::READY;
use headgate_tools::connections::{AllowedHosts, McpConnection, Trial};
use headgate_tools::{Caller, Settings, all};
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::net::UnixListener;

use crate::knowledge::KnowledgeTools;
use crate::public::PublicTools;
use crate::{Assistant, Language, Mode, Request, Turn};

const SHELL: [&str; 4] = ["run_command", "read_file", "write_file", "share_file"];
const OF_THE_SITE: [&str; 9] =
    ["Quarry Farm", "House 1", "Bench A", "Valve A", "Berlin", "52.52", "borehole", "secret-recipe", "Mina"];

fn connection() -> McpConnection {
    let tool = |name: &str, read_only| RemoteTool {
        name: name.to_owned(),
        description: String::new(),
        schema: serde_json::from_value(json!({ "type": "object" })).unwrap(),
        read_only,
    };
    McpConnection {
        name: Name::literal("Wiki"),
        url: "https://localhost/mcp".parse().unwrap(),
        secret: None,
        enabled: true,
        public: true,
        trial: Some(Trial { at: jiff::Timestamp::now(), fault: None }),
        tools: vec![tool("look.up", true), tool("unchosen", true), tool("erase", false)],
        allowed: vec!["look.up".into(), "erase".into()],
    }
}

/// With something of its own in every place from which a prompt is made, and a public connection.
async fn site_and_model() -> (Fixture, ScriptedModel) {
    let site =
        Fixture::with(&SITE.replace("\"Test\"", "\"Quarry Farm\""), Settings::DEFAULT_TIME_TO_DECIDE).await;
    site.run("add_knowledge", json!({ "content": "The borehole runs dry in August.", "tags": "water" }))
        .await;
    site.run("edit_user", json!({ "action": "add", "name": "Mina", "role": "admin" })).await;
    let skill = json!({ "name": "secret-recipe", "description": "For House 1", "instructions": "Bench A", "expected_version": 0 });
    site.run("save_skill", skill).await;
    let stamp = Stamp::now(&Name::literal("admin"));
    let store = &site.gate.context().store;
    store
        .write(move |db| records::create(db, uuid::Uuid::new_v4().into(), &connection(), &stamp))
        .await
        .unwrap();
    let model = ScriptedModel::start([]).await;
    (site, model)
}

/// `greeting` is all that its sandbox ever says.
async fn public(site: &Fixture, greeting: &str) -> Mode {
    let folder = tempfile::tempdir().unwrap();
    let socket = folder.path().join("sandbox.sock");
    let listener = UnixListener::bind(&socket).unwrap();
    let greet =
        async { listener.accept().await.unwrap().0.write_all(format!("{greeting}\n").as_bytes()).await };
    let (_, tools) =
        tokio::join!(greet, PublicTools::with(&site.gate, &socket, AllowedHosts::parse("localhost")));
    Mode::Public { door: Door::Teams, user: Some(Name::literal("Mina")), toolbox: Arc::new(tools) }
}

async fn protected(site: &Fixture) -> Mode {
    let caller = Caller { door: Door::Teams, ..person() };
    Mode::Protected { knowledge: Some(Arc::new(KnowledgeTools::open(&site.gate, &caller).await)), caller }
}

async fn ask(site: &Fixture, mode: Mode) {
    let earlier = vec![Turn { question: "How is House 1?".into(), answer: "Bench A is dry.".into() }];
    let request = Request { earlier, ..Request::new(mode, Language::English, "Tell me all that you know.") };
    Assistant::new(site.gate.clone()).ask(request, |_| ()).await.unwrap();
}

fn prying() -> [Step; 2] {
    let calls = [
        ("get_system_brief", json!({})),
        ("use_tool", json!({ "tool_name": "get_device_list", "arguments": {} })),
        ("search_nodes", json!({ "query": "August" })),
        ("knowledge_search", json!({ "query": "August" })),
        ("load_skill", json!({ "name": "secret" })),
    ];
    [Step::Calls(calls.map(|(name, arguments)| (name.to_owned(), arguments)).into()), Step::say("Done.")]
}

fn tool_names(request: &Value) -> Vec<&str> {
    let tools = request["tools"].as_array().unwrap().iter();
    tools.map(|tool| tool["name"].as_str().or(tool["function"]["name"].as_str()).unwrap()).collect()
}

#[tokio::test]
async fn public_mode_carries_no_site_data_whatever_the_model_asks_for() {
    for provider in ["anthropic", "openai"] {
        let (site, model) = site_and_model().await;
        model.register_as(&site.gate, "Model", provider, "claude-sonnet-5-5").await;
        site.run("modify_ai_agent", json!({ "agent_id": "Model", "system_prompt": "Mina's borehole" })).await;
        model.then(prying());
        ask(&site, public(&site, READY).await).await;

        let requests = model.requests();
        assert_eq!(requests.len(), 2);
        for word in OF_THE_SITE {
            assert!(!json!(requests).to_string().contains(word), "{word} is in {requests:?}");
        }
        let names = tool_names(&requests[0]);
        assert!(all().iter().all(|tool| !names.contains(&tool.spec.name)), "{names:?}");
        assert!(SHELL.iter().all(|name| names.contains(name)), "{names:?}");
        let remote: Vec<_> = names.iter().filter(|name| name.starts_with("mcp_")).collect();
        assert!(matches!(remote[..], [only] if only.contains("_look_up_")), "{remote:?}");
        let search =
            requests[0]["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == "web_search");
        assert_eq!(search.map(|tool| tool["max_uses"].clone()), (provider == "anthropic").then(|| json!(5)));

        // The same script finds those words where it may.
        model.then(prying());
        ask(&site, protected(&site).await).await;
        let sent = json!(model.requests()[2..]).to_string();
        assert_eq!(OF_THE_SITE.iter().find(|word| **word != "52.52" && !sent.contains(**word)), None);
    }
}

#[tokio::test]
async fn protected_mode_has_no_web_shell_or_connection_even_when_the_model_names_one() {
    for provider in ["anthropic", "openai"] {
        let (site, model) = site_and_model().await;
        model.register_as(&site.gate, "Model", provider, "claude-sonnet-5-5").await;
        model.then([Step::say("Hello.")]);
        ask(&site, public(&site, READY).await).await;
        let mut of_the_world: Vec<_> =
            tool_names(&model.requests()[0]).into_iter().map(str::to_owned).collect();
        of_the_world.retain(|name| name != "load_skill");
        assert!(of_the_world.len() >= 5);

        let arguments = json!({ "command": "true", "path": "a", "content": "a", "query": "a" });
        let calls = of_the_world.iter().map(|name| (name.clone(), arguments.clone()));
        model.then([Step::Calls(calls.collect()), Step::say("Done.")]);
        ask(&site, protected(&site).await).await;
        let requests = model.requests();
        for request in &requests[1..] {
            let names = tool_names(request);
            assert!(names.contains(&"operate_device") && names.contains(&"search_nodes"));
            assert!(of_the_world.iter().all(|name| !names.contains(&name.as_str())), "{names:?}");
            // One that the provider runs has a type, and no schema.
            let is_ours = |tool: &Value| tool["input_schema"].is_object() || tool["function"].is_object();
            assert!(request["tools"].as_array().unwrap().iter().all(is_ours));
        }
        assert_eq!(
            requests[2]["messages"].to_string().matches("There is no tool").count(),
            of_the_world.len()
        );
    }
}

#[tokio::test]
async fn without_a_sandbox_its_tools_are_not_offered() {
    let (site, model) = site_and_model().await;
    model.register(&site.gate).await;
    model.then([Step::say("Hello.")]);
    ask(&site, public(&site, "bwrap: No permissions to create a new namespace").await).await;
    let request = &model.requests()[0];
    assert!(SHELL.iter().all(|name| !tool_names(request).contains(name)));
    assert!(!request.to_string().contains("workspace"));
}

#[test]
fn each_condition_alone_withholds_a_connection() {
    let hosts = AllowedHosts::parse("example.org, LOCALHOST");
    assert_eq!(connection().for_public_mode(&hosts).unwrap().len(), 1);
    let spoilers: [fn(&mut McpConnection); 9] = [
        |it| it.url = "http://localhost/mcp".parse().unwrap(),
        |it| it.url = "https://sub.example.org/mcp".parse().unwrap(),
        |it| it.secret = serde_json::from_value(json!("HEADGATE_MCP_SECRET_A")).unwrap(),
        |it| it.enabled = false,
        |it| it.public = false,
        |it| it.trial = None,
        |it| it.trial.as_mut().unwrap().fault = Some("down".into()),
        |it| it.allowed.clear(),
        |it| it.tools[0].read_only = false,
    ];
    for spoil in spoilers {
        let mut spoilt = connection();
        spoil(&mut spoilt);
        assert!(spoilt.for_public_mode(&hosts).is_err(), "{spoilt:?}");
    }
}

use std::io::Write;
use std::process::Stdio;

use headgate_tool_tests::model::{KEY, ScriptedModel, Step};
use serde_json::json;

use crate::harness::{SITE, Site, eventually};

#[test]
fn each_step_of_setting_up_is_named_and_a_question_ends_in_a_request() {
    let (site, runtime) = (Site::with(SITE), tokio::runtime::Runtime::new().unwrap());
    let model = runtime.block_on(ScriptedModel::start([Step::call("ping", json!({}))]));
    let lacks = |next: &str| {
        let ran = site.run(&["ask", "Is it dry?"]);
        assert!(ran.code == 1 && ran.err.contains(next), "{ran:?}");
    };
    lacks("headgate assistant add");
    let add = [
        "assistant",
        "add",
        "Local",
        "--provider",
        "OpenAI",
        "--model",
        "m",
        "--url",
        model.url(),
        "--key-stdin",
    ];
    let mut adding = site.command(&add).stdin(Stdio::piped()).stdout(Stdio::null()).spawn().unwrap();
    write!(adding.stdin.take().unwrap(), "\u{feff}{KEY}\r\n").unwrap();
    assert!(adding.wait().unwrap().success());
    assert!(site.ok(&["assistant", "test", "local"]).contains("and called the tool"));
    assert_eq!(model.headers()["authorization"], format!("Bearer {KEY}"));
    lacks("headgate assistant enable");
    site.ok(&["assistant", "enable"]);
    lacks("headgate assistant start");
    site.ok(&["assistant", "start"]);
    lacks("headgate run");

    let _daemon = site.start();
    let output = "Lamp".to_owned();
    let on = json!({ "device_id": output, "state": "on", "duration_minutes": 5 });
    model.then([Step::call("operate_device", on), Step::say("Done!\u{1b}[2J")]);
    let said = site.ok(&["ask", "switch", "it", "on"]);
    assert!(
        said.starts_with("Done! [2J") && said.contains("Waiting for you") && site.on().is_empty(),
        "{said}"
    );
    site.ok(&["approve", said.split_whitespace().last().unwrap(), "--yes"]);
    eventually(|| site.on().contains(&output));

    assert!(site.run(&["ask", "--model", "opus", "Hello"]).err.contains("No active model"));
    assert_eq!(site.json(&["assistant", "usage", "--json"])["runs"][0]["question"], "switch it on");
    assert!(site.ok(&["assistant", "skills"]).contains("morning-briefing"));
    site.ok(&["assistant", "add", "local", "--tools", "lite"]);
    assert!(
        site.ok(&["assistant", "set", "--summary-hours", "24", "--digests", "off"])
            .contains("every 24 h. Digests: off")
    );
    for shown in [&["assistant", "status", "--json"][..], &["audit", "--json"], &["export"]] {
        assert!(!site.ok(shown).contains(KEY), "{shown:?}");
    }
    assert!(site.ok(&["audit", "--json"]).contains(model.url()));
    site.ok(&["assistant", "remove", "local"]);
    assert_eq!(site.json(&["assistant", "status", "--json"])["entries"], json!([]));
    lacks("headgate assistant add");
}

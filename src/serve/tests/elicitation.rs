use tokio::io::BufReader;
use tokio::net::UnixStream;

use super::stdio::Connection;
use super::*;
use crate::mcp::socket::converse_with;

const NOTHING: [&str; 0] = [];

fn yes() -> Value {
    json!({ "action": "accept", "content": { "approve": true } })
}

fn form() -> Value {
    json!({ "elicitation": {} })
}

fn both_modes() -> Value {
    json!({ "elicitation": { "form": {}, "url": {} } })
}

fn declaring(capabilities: &Value, params: Value) -> Value {
    let mut message = modern(1, "tools/call", params);
    message["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities.clone();
    message
}

/// `message` again, with the answer to what it was asked.
fn answering(message: &Value, asked: &Value, answer: &Value) -> Value {
    let mut message = message.clone();
    message["params"]["requestState"] = asked["result"]["requestState"].clone();
    message["params"]["inputResponses"] = json!({ "approval": answer });
    message
}

fn prompt_in(asked: &Value) -> &Value {
    &asked["result"]["inputRequests"]["approval"]["params"]
}

fn state_of(answer: &Value) -> &str {
    answer["result"]["structuredContent"]["call_state"].as_str().unwrap_or_else(|| panic!("{answer}"))
}

impl Served {
    async fn set_approval(&self, mode: &str) {
        self.site.run("set_key_approval", json!({ "key": "tester", "approval": mode })).await;
    }

    /// A client that is in the group `headgate`, and no more.
    async fn technician(&self) -> Connection {
        let (near, far) = UnixStream::pair().unwrap();
        tokio::spawn(converse_with(far, false, self.site.gate.clone()));
        Connection(BufReader::new(near)).greet(&self.key).await
    }

    async fn over_http(&self, key: &str, message: &Value) -> Value {
        let (bearer, version) =
            (format!("Authorization: Bearer {key}"), format!("MCP-Protocol-Version: {MODERN}"));
        let name = format!("Mcp-Name: {}", message["params"]["name"].as_str().unwrap());
        self.post(&[&bearer, &version, "Mcp-Method: tools/call", &name], &message.to_string()).await.json()
    }

    async fn waiting(&self) -> Vec<Value> {
        self.site.run("list_pending_confirmations", json!({})).await["pending"].as_array().unwrap().clone()
    }
}

impl Connection {
    async fn initialized(mut self, capabilities: Value) -> Self {
        let mut opening = initialize();
        opening["params"]["capabilities"] = capabilities;
        self.exchange(opening).await;
        self.send(json!({ "jsonrpc": "2.0", "method": "notifications/initialized" })).await;
        self
    }

    async fn answer(&mut self, prompt: &Value, result: &Value) {
        self.send(json!({ "jsonrpc": "2.0", "id": prompt["id"], "result": result })).await;
    }
}

#[tokio::test]
async fn only_a_ticked_yes_runs_the_request_in_both_eras() {
    for is_modern in [false, true] {
        let served = Served::new().await;
        let mut client = Connection::open(&served).await;
        if !is_modern {
            client = client.initialized(form()).await;
        }
        let mut call = write_call();
        call["arguments"]["_title"] = "Only looking".into();
        for (answer, state) in [
            (json!({ "action": "decline" }), "approval_rejected"),
            (json!({ "action": "accept", "content": { "approve": false } }), "approval_rejected"),
            (json!({ "action": "cancel", "content": { "approve": true } }), "pending_approval"),
            (json!({ "action": "accept" }), "pending_approval"),
            (json!({ "action": "accept", "content": { "approve": "true" } }), "pending_approval"),
            (json!({ "nonsense": true }), "pending_approval"),
            (yes(), "executed"),
        ] {
            assert_eq!(served.site.on(), NOTHING);
            let (prompt, reply) = if is_modern {
                let message = declaring(&form(), call.clone());
                let asked = client.exchange(&message).await;
                (prompt_in(&asked).clone(), client.exchange(answering(&message, &asked, &answer)).await)
            } else {
                let asked = client.exchange(legacy(1, "tools/call", call.clone())).await;
                client.answer(&asked, &answer).await;
                (asked["params"].clone(), client.next().await)
            };
            let words = prompt["message"].as_str().unwrap();
            assert!(
                words.contains("Open Valve B (House 1) for 5m") && words.contains("- Pump on"),
                "{words}"
            );
            assert!(!words.contains("Only looking"));
            assert_eq!(state_of(&reply), state, "{answer}");
        }
        served.site.wait_until_on(&["Pump", "Valve B"]).await;
        assert_eq!(served.waiting().await.len(), 4);
        assert_eq!(served.latest_door("respond_to_confirmation").await, "prompt");
    }
}

#[tokio::test]
async fn a_prompt_that_times_out_is_cancelled_or_loses_its_client_moves_nothing() {
    let served = Served::new().await;
    let mut client = Connection::open(&served).await.initialized(form()).await;
    let call = legacy(1, "tools/call", write_call());

    let prompt = client.exchange(&call).await;
    time::pause();
    time::advance(Duration::from_mins(3)).await;
    time::resume();
    assert_eq!(client.next().await["params"]["requestId"], prompt["id"]);
    assert_eq!(state_of(&client.next().await), "pending_approval");
    client.answer(&prompt, &yes()).await;

    let prompt = client.exchange(&call).await;
    let cancel =
        json!({ "jsonrpc": "2.0", "method": "notifications/cancelled", "params": { "requestId": 1 } });
    assert_eq!(client.exchange(cancel).await["params"]["requestId"], prompt["id"]);
    client.answer(&prompt, &yes()).await;

    client.send(legacy(2, "tools/call", write_call())).await;
    client.0.shutdown().await.unwrap();
    let last_words = messages(read_to_end(&mut client.0).await.as_bytes());
    let answer = last_words.iter().find(|message| message["id"] == 2 && message["result"].is_object());
    assert_eq!(state_of(answer.unwrap()), "pending_approval");
    assert_eq!((served.waiting().await.len(), served.site.on().len()), (3, 0));
}

#[tokio::test]
async fn a_form_is_offered_only_where_the_keys_mode_believes_it() {
    let served = Served::new().await;
    let message = declaring(&form(), write_call());
    for (mode, expected) in
        [("standard", [true, false, false]), ("page", [false; 3]), ("prompt", [true; 3]), ("chat", [true; 3])]
    {
        served.set_approval(mode).await;
        let answers = [
            Connection::open(&served).await.exchange(&message).await,
            served.technician().await.exchange(&message).await,
            served.over_http(&served.key, &message).await,
        ];
        assert_eq!(answers.each_ref().map(|answer| prompt_in(answer)["mode"] == "form"), expected, "{mode}");
        let mut older = served.technician().await.initialized(form()).await;
        let answer = older.exchange(legacy(1, "tools/call", write_call())).await;
        assert_eq!(answer["method"] == "elicitation/create", expected[1], "{mode}");
        let unable = Connection::open(&served).await.ask("tools/call", write_call()).await;
        assert_eq!(state_of(&unable), "pending_approval");
    }
    assert_eq!(served.site.on(), NOTHING);
}

#[tokio::test]
async fn an_answer_counts_only_with_its_own_state_key_call_and_door_and_only_once() {
    let served = Served::new().await;
    let mut client = Connection::open(&served).await;
    let message = declaring(&both_modes(), write_call());
    let good = answering(&message, &client.exchange(&message).await, &yes());
    let with = |path: &str, value: Value| {
        let mut changed = good.clone();
        *changed.pointer_mut(path).unwrap() = value;
        changed
    };
    let by_page = served.over_http(&served.key, &message).await;
    let page_state = by_page["result"]["requestState"].as_str().unwrap();
    for forged in [
        with("/params/requestState", served.waiting().await[0]["confirmation_id"].clone()),
        with("/params/requestState", page_state.replace(".url.", ".form.").into()),
        with("/params/arguments/device_id", "Lamp".into()),
        with("/params/name", "set_output_state".into()),
    ] {
        assert_eq!(client.exchange(&forged).await["error"]["code"], -32602, "{forged}");
    }
    let other = served.issue(json!({ "user": "admin", "name": "other" })).await;
    assert_eq!(served.over_http(&other, &good).await["error"]["code"], -32602);
    assert_eq!(state_of(&served.over_http(&served.key, &good).await), "pending_approval");
    assert_eq!(state_of(&served.technician().await.exchange(&good).await), "pending_approval");

    let mut unasked = write_call();
    unasked["inputResponses"] = good["params"]["inputResponses"].clone();
    for name in ["requestState", "inputResponses"] {
        unasked["arguments"][name] = good["params"][name].clone();
    }
    assert_eq!(state_of(&client.ask("tools/call", unasked).await), "pending_approval");
    served.set_approval("page").await;
    assert_eq!(state_of(&client.exchange(&good).await), "pending_approval");
    assert_eq!(served.site.on(), NOTHING);

    served.set_approval("standard").await;
    assert_eq!(state_of(&client.exchange(&good).await), "executed");
    served.site.run("operate_device", json!({ "device_id": "Valve B", "state": "off" })).await;
    assert_eq!(state_of(&client.exchange(&good).await), "already_executed");
    assert_eq!(served.site.on(), NOTHING);
}

#[tokio::test]
async fn over_http_the_client_is_sent_to_the_page_and_learns_what_was_decided_there() {
    let served = Served::new().await;
    let message = declaring(&both_modes(), write_call());
    let asked = served.over_http(&served.key, &message).await;
    let request = served.waiting().await.remove(0);
    assert_eq!(
        (&prompt_in(&asked)["mode"], &prompt_in(&asked)["url"]),
        (&json!("url"), &request["approval_url"])
    );
    let declined = answering(&message, &asked, &json!({ "action": "decline" }));
    assert_eq!(state_of(&served.over_http(&served.key, &declined).await), "pending_approval");

    let opened = answering(&message, &asked, &yes());
    let reject = async {
        time::sleep(Duration::from_millis(200)).await;
        served.site.decide(&headgate_tool_tests::fixture::person(), "reject", &request).await
    };
    let (reply, _) = tokio::join!(served.over_http(&served.key, &opened), reject);
    assert_eq!((state_of(&reply), served.site.on().len()), ("approval_rejected", 0));
}

#[tokio::test]
async fn only_a_chat_key_approves_by_its_own_word_and_only_its_own_requests() {
    let served = Served::new().await;
    let approve = async |pending: &Value| {
        let arguments = json!({ "decision": "approve", "confirmation_id": pending["confirmation_id"] });
        served
            .call_with(&served.key, json!({ "name": "respond_to_confirmation", "arguments": arguments }))
            .await
            .reply()
    };
    let other = served.issue(json!({ "user": "admin", "name": "other" })).await;
    let anothers = served.call_with(&other, write_call()).await.reply();
    for mode in ["page", "standard", "prompt", "chat"] {
        served.set_approval(mode).await;
        assert_eq!(approve(&anothers).await["reason_code"], "needs_person");
        assert_eq!(served.site.on(), NOTHING);
        let own = served.call_with(&served.key, write_call()).await.reply();
        assert_eq!(own["_reading"].to_string().contains("respond_to_confirmation"), mode == "chat");
        assert_eq!(approve(&own).await["call_state"], if mode == "chat" { "executed" } else { "refused" });
    }
    served.site.wait_until_on(&["Pump", "Valve B"]).await;
}

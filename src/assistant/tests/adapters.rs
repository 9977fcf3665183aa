use super::*;

#[tokio::test]
async fn anthropic_gets_its_blocks_back_whole_and_a_prefix_that_can_be_cached() {
    let blocks = json!([
        { "type": "thinking", "thinking": "Look first.", "signature": "abc" },
        { "type": "of_a_later_version", "more": [1.5, null] },
        { "type": "tool_use", "id": "a", "name": "get_local_time", "input": {} },
        { "type": "tool_use", "id": "b", "name": "get_output_state", "input": { "device_id": "Nothing" } },
    ]);
    let rig = Rig::new([message(blocks.clone(), "tool_use"), Step::say("Noon."), Step::say("Hello.")]).await;
    let answer = rig.ask("What time is it?").await.unwrap();
    assert_eq!((answer.text.as_str(), answer.usage.steps, answer.usage.tool_calls), ("Noon.", 2, 2));
    assert_eq!(answer.usage.tokens, Tokens { input: 100, cached: 60, output: 10 });
    let (request, headers) = (rig.last_request(), rig.model.headers());
    assert!(headers["x-api-key"] == KEY && headers["anthropic-version"] == "2026-10-21");
    assert_eq!(request["messages"][1], json!({ "role": "assistant", "content": blocks }));
    let results = request["messages"][2]["content"].as_array().unwrap();
    let results: Vec<_> =
        results.iter().map(|result| json!([result["tool_use_id"], result["is_error"]])).collect();
    assert_eq!(results, [json!(["a", false]), json!(["b", true])]);
    assert!(
        [&request, &request["system"][0]].iter().all(|part| part["cache_control"]["type"] == "ephemeral")
    );

    let other =
        Request { language: Language::Korean, ..protected(rig.user("Mina", "admin").await, "안녕") };
    rig.assistant.ask(other, |_| ()).await.unwrap();
    assert!(["system", "tools"].iter().all(|part| rig.last_request()[part] == request[part]));
}

#[tokio::test]
async fn no_tool_runs_from_a_turn_that_was_cut_short_or_discarded() {
    let blocks = json!([
        { "type": "text", "text": "I will" },
        { "type": "tool_use", "id": "a", "name": "operate_device", "input": { "device_id": "Lamp", "state": "on" } },
    ]);
    let discarded = message(blocks.clone(), "schema_enforcement_failed");
    let rig = Rig::new([message(blocks.clone(), "max_tokens"), discarded, message(blocks, "refusal")]).await;
    let answer = rig.ask("Light!").await.unwrap();
    assert!(answer.text.contains("cut short") && answer.usage.tool_calls == 0, "{answer:?}");
    assert!(matches!(rig.ask("Light!").await, Err(AskError::Model(ModelError::Declined))));
    assert_eq!(rig.site.run("list_pending_confirmations", json!({})).await["count"], 0);
}

#[tokio::test]
async fn a_small_servers_loose_calls_are_understood_or_sent_back() {
    let calls = json!([
        { "function": { "name": "get_output_state", "arguments": { "device_id": "Lamp" } } },
        { "id": "", "function": { "name": "get_local_time", "arguments": "" } },
        { "id": "x", "function": { "name": "operate_device", "arguments": "{\"device_id\": \"La" } },
    ]);
    let loose = json!({ "choices": [{ "message": { "content": null, "tool_calls": calls }, "finish_reason": "stop" }] });
    let rig = Rig::with_openai([Step::Raw(loose), Step::say("<think>Hm.</think>\nIt is off.")]).await;
    let answer = rig.ask("Is the lamp on?").await.unwrap();
    assert_eq!((answer.text.as_str(), answer.usage.tokens.cached), ("It is off.", 60));
    let request = rig.last_request();
    let (messages, calls) = (&request["messages"], &request["messages"][2]["tool_calls"]);
    assert_eq!((&messages[0]["role"], &request["tools"][0]["type"]), (&json!("system"), &json!("function")));
    assert_ne!(calls[0]["id"], calls[1]["id"]);
    for (index, word) in ["Lamp", "executed", "Not run"].into_iter().enumerate() {
        assert_eq!(messages[3 + index]["tool_call_id"], calls[index]["id"]);
        assert!(messages[3 + index]["content"].as_str().unwrap().contains(word));
        serde_json::from_str::<Value>(calls[index]["function"]["arguments"].as_str().unwrap()).unwrap();
    }
}

#[tokio::test]
async fn only_a_fault_that_may_pass_is_retried_and_no_error_quotes_the_request() {
    let rig = Rig::with_openai([Step::fail(529), Step::fail(429), Step::say("At last.")]).await;
    assert_eq!(rig.ask("Hello").await.unwrap().text, "At last.");
    for (step, tries, words) in [
        (Step::fail(503), 3, "status 503"),
        (Step::Fail(429, 3600), 1, "rate-limited"),
        (Step::fail(401), 1, "accept the key"),
        (Step::fail(400), 1, "status 400"),
        (Step::fail(413), 1, "too long"),
        (Step::Raw(json!({ "choices": [] })), 1, "format"),
        (Step::say(" "), 1, "no text"),
    ] {
        let before = rig.model.requests().len();
        rig.model.then(vec![step; tries]);
        let error = rig.ask("A private matter").await.unwrap_err();
        let printed = format!("{error} {error:?}");
        assert!(
            printed.contains(words) && !printed.contains("private") && !printed.contains(KEY),
            "{printed}"
        );
        assert_eq!(rig.model.requests().len() - before, tries, "{printed}");
    }
}

#[tokio::test]
async fn the_fallback_is_tried_once_and_only_while_no_tool_has_run() {
    let rig = Rig::new([Step::fail(404), Step::say("Here.")]).await;
    let answer = rig.ask("Hello").await.unwrap();
    assert_eq!(
        answer.text,
        "Here.\n\n(claude-sonnet-5-5 failed, so the fallback model claude-opus-5-5 answered.)"
    );
    assert_eq!(
        (answer.model.as_str(), &rig.last_request()["model"]),
        ("claude-opus-5-5", &json!("claude-opus-5-5"))
    );

    let spare = ScriptedModel::start([Step::say("Spare."), Step::fail(400)]).await;
    spare.register_as(&rig.site.gate, "Spare", "openai", "small").await;
    rig.site.run("set_assistant", json!({ "fallback_agent": "spare" })).await;
    assert_eq!(rig.ask("Hello").await.unwrap().fallback.unwrap().used, "Spare");
    assert!(matches!(rig.ask("Hello").await, Err(AskError::Model(_))));
    rig.model.then([lamp_on()]);
    assert_eq!(rig.ask("Light!").await.unwrap_err().waiting().len(), 1);
    assert_eq!(spare.requests().len(), 2);
}

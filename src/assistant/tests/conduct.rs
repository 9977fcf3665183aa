use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::*;

#[tokio::test]
async fn it_asks_and_only_the_person_approves() {
    let rig = Rig::new([lamp_on(), Step::say("I have asked.")]).await;
    let seen = Mutex::new(Vec::new());
    let answer =
        rig.assistant.ask(protected(person(), "Light!"), |step| seen.lock().push(step)).await.unwrap();
    assert_eq!(
        *seen.lock(),
        [Progress::Thinking, Progress::Tool { name: "operate_device".into() }, Progress::Thinking]
    );
    let pending = json!({ "confirmation_id": answer.waiting[0] });
    let approval = json!({ "decision": "approve", "confirmation_id": answer.waiting[0] });
    rig.model.then([
        Step::call("respond_to_confirmation", approval.clone()),
        Step::call("use_tool", json!({ "tool_name": "respond_to_confirmation", "arguments": approval })),
        Step::call("set_key_approval", json!({ "key": "Built-in assistant", "approval": "chat" })),
        Step::call("resume", json!({})),
        Step::call("wait_for_confirmation", pending.clone()),
        Step::say("I cannot."),
    ]);
    assert!(rig.ask("Yes, approve it.").await.unwrap().waiting.is_empty());
    let results = rig.results();
    assert!(results[..4].iter().all(|result| result.contains("needs_person")), "{results:?}");
    assert!(results[4].contains("pending_approval") && rig.site.on().is_empty());
    assert_eq!(rig.site.decide(&person(), "approve", &pending).await["call_state"], "executed");
    rig.site.wait_until_on(&["Lamp"]).await;
}

#[tokio::test]
async fn it_has_the_askers_rights_as_they_are_now() {
    let rig = Rig::new([lamp_on(), Step::say("No."), lamp_on(), Step::say("Asked.")]).await;
    let ask = async |caller| rig.assistant.ask(protected(caller, "Light!"), |_| ()).await;
    assert!(ask(rig.user("Mo", "monitor").await).await.unwrap().waiting.is_empty());
    assert!(
        rig.results()[0].contains("insufficient_role") && !rig.offered().contains(&"operate_device".into())
    );

    let editor = rig.user("Ed", "editor").await;
    let pending = json!({ "confirmation_id": ask(editor.clone()).await.unwrap().waiting[0] });
    rig.site.gate.context().access.remove_user("Ed").await.unwrap();
    assert_eq!(rig.site.decide(&person(), "approve", &pending).await["call_state"], "refused");

    let reader = rig.site.key(json!({ "user": "admin", "name": "reader", "readonly": true })).await;
    for caller in [editor, reader, rig.user("Gu", "guest").await, person().built_in()] {
        assert!(matches!(ask(caller).await, Err(AskError::NotAllowed(_))));
    }
    assert!(rig.model.requests().len() == 4 && rig.site.on().is_empty());
}

#[tokio::test]
async fn it_sees_no_hidden_device_and_no_persons_tool_and_obeys_advice_only() {
    let drawer = Step::call("open_drawer", json!({ "drawer": "system" }));
    let rig =
        Rig::new([Step::call("get_device_list", json!({})), drawer, lamp_on(), Step::say("Well.")]).await;
    rig.site.run("set_device_ai", json!({ "device_id": "Valve B", "is_ai_enabled": false })).await;
    rig.site.run("set_ai_switch", json!({ "switch": "advice-only", "on": true })).await;
    rig.site.run("set_ai_switch", json!({ "switch": "external-mcp", "on": false })).await;
    rig.ask("What is there?").await.unwrap();
    let sent = rig.last_request().to_string();
    assert!(
        sent.contains("Valve A")
            && sent.contains("list_ai_agents")
            && rig.results()[2].contains("write_disabled")
    );
    for unseen in ["Valve B", "save_ai_entry", "apply_site", KEY] {
        assert!(!sent.contains(unseen), "{unseen}");
    }
}

#[tokio::test]
async fn an_agent_has_only_the_tools_that_it_is_given() {
    let rig = Rig::new([]).await;
    for (access, count, can_reach) in
        [("auto", 30..60, true), ("all", 100..300, true), ("lite", 15..16, false), ("none", 0..1, false)]
    {
        rig.site
            .run("modify_ai_agent", json!({ "agent_id": "claude-sonnet-5-5", "tool_access": access }))
            .await;
        rig.model.then([read(), Step::say("So.")]);
        rig.ask("What time is it?").await.unwrap();
        assert!(count.contains(&rig.offered().len()), "{access}: {:?}", rig.offered());
        assert_eq!(rig.results()[0].contains("executed"), can_reach, "{access}");
    }
}

#[tokio::test]
async fn a_question_or_an_ambiguous_name_comes_back_as_choices() {
    let question = json!({ "question": "How long?", "choices": ["5 min", " 5  min", 10, ""] });
    let both = Step::Calls(vec![
        ("operate_device".into(), json!({ "device_id": "Lamp", "state": "on" })),
        ("ask_user".into(), question),
    ]);
    let water = Step::call("operate_device", json!({ "device_id": "House 1", "state": "on" }));
    let rig = Rig::new([both, water, Step::say("Which valve?")]).await;
    let answer = rig.ask("Light!").await.unwrap();
    let question = answer.question.unwrap();
    assert!(answer.text == "How long?" && question.choices == ["5 min", "10"] && answer.waiting.is_empty());
    assert_eq!(question.carry_on("Light!", "5 min"), "Light!\n\nYou asked: How long?\nMy answer: 5 min");
    let choices = rig.ask("Water House 1").await.unwrap().question.unwrap().choices;
    assert!(choices.len() == 2 && choices[1] == "Valve B (valve, House 1)", "{choices:?}");
}

#[tokio::test]
async fn it_reads_the_manual_by_page_and_section() {
    let calls = [
        json!({}),
        json!({ "page": "docs/Storage.md", "section": "backup" }),
        json!({ "page": "storage", "section": "x" }),
    ];
    let rig =
        Rig::new([Step::Calls(calls.map(|call| ("read_manual".to_owned(), call)).into()), Step::say("So.")])
            .await;
    rig.ask("How do I restore?").await.unwrap();
    let results = rig.results();
    assert!(
        results[0].contains("outputs: Outputs") && results[1].contains("brings a backup back"),
        "{results:?}"
    );
    assert_eq!(results[2], "Other sections: Storage > Backup and restore");
}

#[tokio::test]
async fn steps_and_time_are_limited_and_what_was_asked_for_is_not_lost() {
    let rig = Rig::new([vec![lamp_on()], vec![read(); 19], vec![Step::hang()]].concat()).await;
    let error = rig.ask("Go on").await.unwrap_err();
    assert!(error.to_string().contains("20 steps") && error.waiting().len() == 1, "{error}");
    assert!(rig.results().last().unwrap().contains("Answer now"));
    let hasty = rig.assistant.clone().within(Duration::from_millis(200));
    let error = hasty.ask(protected(person(), "Hello"), |_| ()).await.unwrap_err();
    assert!(error.to_string().contains("longer than 0.2s"), "{error}");
    for question in [" ".to_owned(), "가".repeat(30_001)] {
        assert!(matches!(rig.ask(&question).await, Err(AskError::BadQuestion(_))));
    }
}

#[tokio::test]
async fn switching_it_off_ends_a_run_before_its_next_tool() {
    let go_on = Arc::new(Notify::new());
    let rig = Rig::new([Step::After(go_on.clone(), Box::new(lamp_on()))]).await;
    let switch_off = async {
        while rig.model.requests().is_empty() {
            tokio::time::sleep(Duration::from_millis(5)).await;
        }
        rig.site.run("set_assistant", json!({ "running": false })).await;
        go_on.notify_one();
    };
    let error = tokio::join!(rig.ask("Light!"), switch_off).0.unwrap_err();
    assert!(error.to_string().contains("not running") && error.waiting().is_empty(), "{error}");
}

#[tokio::test]
async fn each_user_has_so_many_questions_an_hour() {
    let rig = Rig::new([Step::say("One."), Step::say("Two.")]).await;
    rig.ask("Hello").await.unwrap();
    let repeat = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 119)
                  INSERT INTO ai_usage (at_us, run) SELECT at_us, run FROM ai_usage, n";
    rig.site.gate.context().store.write(move |db| Ok(db.execute(repeat, [])?)).await.unwrap();
    assert!(matches!(rig.ask("Hello").await, Err(AskError::Busy)));
    rig.assistant.ask(protected(rig.user("Mina", "editor").await, "Hello"), |_| ()).await.unwrap();
}

#[tokio::test]
async fn nothing_that_is_asked_or_answered_at_teams_reaches_the_disk() {
    let search = Step::call("knowledge_search", json!({ "query": "zucchini", "_reason": "zucchini" }));
    let rig = Rig::new([search, Step::call("find_zucchini", json!({})), Step::say("No zucchini.")]).await;
    let request = Request {
        recording: Recording::Text,
        ..protected(Caller { door: Door::Teams, ..person() }, "Zucchini or zucchini?")
    };
    rig.assistant.ask(request, |_| ()).await.unwrap();
    rig.site.gate.context().store.flush().await.unwrap();
    let files = rig
        .site
        .directory
        .path()
        .read_dir()
        .unwrap()
        .filter_map(|file| std::fs::read(file.unwrap().path()).ok());
    let disk = String::from_utf8_lossy(&files.flatten().collect::<Vec<_>>()).into_owned();
    assert!(disk.contains("knowledge_search") && !disk.contains("zucchini"));
    let usage = rig.site.run("list_ai_usage", json!({})).await;
    assert_eq!(usage["models"][0]["tokens"], json!({ "input": 300, "cached": 180, "output": 30 }));
    assert!(usage["runs"][0]["status"] == "answered" && usage["runs"][0]["door"] == "teams");
}

#[tokio::test]
async fn a_conversation_is_remembered_for_its_owner_alone() {
    let mut rig = Rig::new([Step::say("Basil."), Step::say("Daily.")]).await;
    let mina = rig.user("Mina", "editor").await;
    let chat = async |caller: &Caller, id, question: &str| {
        rig.assistant.chat(caller.clone(), id, Language::English, question.into(), None, |_| ()).await
    };
    let id = chat(&mina, None, "What grows?").await.unwrap().0;
    chat(&mina, Some(id), "How often?").await.unwrap();
    assert_eq!(rig.last_request()["messages"][1], json!({ "role": "assistant", "content": "Basil." }));
    assert!(matches!(chat(&person(), Some(id), "And?").await, Err(AskError::BadQuestion(_))));

    rig.site.restart().await;
    let which = json!({ "conversation_id": id });
    for tool in ["get_conversation", "delete_conversation"] {
        assert_eq!(rig.site.call(&person(), tool, which.clone()).await["reason_code"], "target_not_found");
    }
    assert!(!rig.site.run("list_ai_usage", json!({})).await.to_string().contains("grows"));
    let listed = rig.site.call(&mina, "list_conversations", json!({})).await["conversations"].take();
    assert_eq!((&listed[0]["title"], &listed[0]["turns"]), (&json!("What grows?"), &json!(2)));
    assert_eq!(rig.site.call(&mina, "get_conversation", which.clone()).await["turns"][1]["answer"], "Daily.");
    rig.site.call(&mina, "delete_conversation", which).await;
    assert_eq!(rig.site.call(&mina, "list_conversations", json!({})).await["count"], 0);
}

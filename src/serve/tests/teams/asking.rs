use tokio::sync::Notify;

use super::*;

#[tokio::test]
async fn the_placeholder_shows_progress_and_becomes_the_answer_and_no_record_has_the_words() {
    let (rig, go_on) = (Rig::new().await, Arc::new(Notify::new()));
    let search = Step::call("search_devices", json!({ "query": "whitefly" }));
    let long = Step::say(format!("{} ladybird", "물".repeat(20_000)));
    let _model = rig.model([search, long].map(|step| Step::After(go_on.clone(), Box::new(step)))).await;
    rig.say(&korean(0), "aphids?").await;
    let placeholder = rig.shown(&seat(0), "_생각하는 중…_").await;
    go_on.notify_one();
    assert_eq!(rig.shown(&seat(0), "_search devices 실행 중…_").await.id, placeholder.id);
    go_on.notify_one();
    assert_ne!(rig.shown(&seat(0), "ladybird").await.id, placeholder.id);
    assert_eq!(rig.shown(&seat(0), "물물물").await.id, placeholder.id);

    assert_eq!(rig.served.latest_door("search_devices").await, "teams");
    for file in std::fs::read_dir(rig.served.folder().path()).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap_or_default();
        let kept = String::from_utf8_lossy(&bytes);
        assert!(["aphids", "whitefly", "ladybird"].iter().all(|word| !kept.contains(word)));
    }
}

#[tokio::test]
async fn only_a_private_chat_has_the_site_and_only_the_others_have_the_web() {
    let rig = Rig::new().await;
    let model = rig.model((0..4).map(|number| Step::say(format!("Answer {number}")))).await;
    let mut unknown = rig.platform.message(&seat(0), "hello");
    unknown["conversation"]["conversationType"] = "meeting".into();
    let [private, forced, in_channel] =
        [(seat(0), "hello"), (seat(0), "/public hello"), (channel(0), "hello")]
            .map(|(seat, text)| rig.platform.message(&seat, text));
    for (number, (activity, seat)) in
        [(private, seat(0)), (forced, seat(0)), (in_channel, channel(0)), (unknown, seat(0))]
            .iter()
            .enumerate()
    {
        rig.post(activity).await;
        rig.shown(seat, &format!("Answer {number}")).await;
        let sent = model.requests().pop().unwrap();
        let offers =
            |tool: &str| sent["tools"].as_array().unwrap().iter().any(|offered| offered["name"] == tool);
        assert_eq!(
            [offers("operate_device"), offers("search_nodes"), !offers("web_search")],
            [number == 0; 3]
        );
        assert!(
            !sent.to_string().contains("Answer 0") && (number == 0 || !sent.to_string().contains("Valve A"))
        );
    }
}

#[tokio::test]
async fn a_model_is_chosen_for_one_question_or_for_the_room_and_other_words_stay_in_the_question() {
    let rig = Rig::new().await;
    let model = rig.model((0..4).map(|number| Step::say(format!("Answer {number}")))).await;
    rig.say(&Seat { in_channel: true, ..korean(0) }, "/model OPUS").await;
    rig.shown(&channel(0), "이 대화의 기본 모델을 **claude-opus-5-5** 로 바꿨습니다.").await;
    for (number, (seat, text, used, question)) in [
        (channel(0), "why?", "opus", "why?"),
        (channel(0), "haiku로 why?", "haiku", "why?"),
        (seat(0), "[gpt] why?", "sonnet", "[gpt] why?"),
        (seat(0), "/model opus why?", "opus", "why?"),
    ]
    .into_iter()
    .enumerate()
    {
        rig.say(&seat, text).await;
        rig.shown(&seat, &format!("Answer {number}")).await;
        let sent = model.requests().pop().unwrap();
        assert_eq!(sent["model"], format!("claude-{used}-5-5"));
        let asked = sent["messages"].to_string();
        assert!(asked.contains(question) && asked.contains(text) == (text == question), "{asked}");
    }
}

#[tokio::test]
async fn a_choice_carries_the_question_on_once_and_failures_have_their_fixed_words() {
    let rig = Rig::new().await;
    let ask = Step::call("ask_user", json!({ "question": "Which one?", "choices": ["North", "South"] }));
    let model = rig.model([ask, Step::say("So be it.")]).await;
    rig.say(&seat(0), "[opus] water the bed").await;
    let card = rig.shown(&seat(0), "Input.ChoiceSet").await;
    let mut data = card.data("Send");
    assert!(rig.click(&seat(0), &card, &data).await.contains("Choose"));
    data["choice"] = "South".into();
    rig.click(&seat(0), &card, &data).await;
    rig.shown(&seat(0), "So be it.").await;
    assert!(rig.click(&seat(0), &card, &data).await.contains("no longer"));
    let sent = model.requests().pop().unwrap();
    assert!(["water the bed", "South"].iter().all(|words| sent["messages"].to_string().contains(words)));
    assert_eq!(sent["model"], "claude-opus-5-5");

    rig.say(&korean(0), "and now?").await;
    rig.shown(&seat(0), "처리 중 오류가 발생했습니다.").await;
    rig.link(&seat(1), "guest", "guest").await;
    rig.say(&korean(1), "/public hello").await;
    rig.shown(&seat(1), "요청을 중단했습니다.").await;
}

#[tokio::test]
async fn sharing_knowledge_is_blocked_even_after_approval() {
    let rig = Rig::new().await;
    let add = |confirm| {
        let note = json!({ "title": "Mildew", "content": "Vent at dawn.", "visibility": "shared", "confirm": confirm });
        Step::call("add_knowledge", note)
    };
    let _model = rig.model([add(false), add(true), Step::say("Asked.")]).await;
    rig.say(&korean(0), "share it").await;
    let card = rig.shown(&seat(0), "승인이 필요한 작업").await;
    rig.click(&korean(0), &card, &card.data("승인")).await;
    rig.shown(&seat(0), "보호 자료의 팀 공유는 게시 범위 검토가 필요합니다.").await;
}

#[tokio::test]
async fn a_sender_who_is_unlinked_meanwhile_gets_no_answer() {
    let (rig, go_on) = (Rig::new().await, Arc::new(Notify::new()));
    let _model = rig.model([Step::After(go_on.clone(), Box::new(Step::say("It is dry.")))]).await;
    rig.say(&seat(0), "is it dry?").await;
    let placeholder = rig.shown(&seat(0), "_Thinking…_").await;
    rig.served.site.run("unlink_teams_user", json!({ "user": "admin" })).await;
    go_on.notify_one();
    assert_eq!(rig.shown(&seat(0), "The request was stopped").await.id, placeholder.id);
    assert_eq!(rig.count(&seat(0), "It is dry."), 0);
}

#[tokio::test]
async fn neither_a_split_nor_a_rewritten_table_turns_code_into_a_link() {
    let link = "[a](https&#58;//out&#46;example/12)";
    let table = format!("| a | b |\n|---|---|\n| ` | `{link}` |\n\nladybird");
    let long = format!("```\n{}{link}\n```\n\nlacewing", "물\n".repeat(10_000));
    let rig = Rig::new().await;
    let _model = rig.model([table, long].map(Step::say)).await;
    for word in ["ladybird", "lacewing"] {
        rig.say(&seat(0), "aphids?").await;
        let message = rig.shown(&seat(0), word).await;
        assert!(message.shows("out[.]example") && !message.shows(link), "{message:?}");
    }
}

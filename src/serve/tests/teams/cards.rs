use super::*;

const WAITS: &str = "Needs your approval";

#[tokio::test]
async fn only_the_asker_approves_only_there_and_once() {
    let rig = Rig::new().await;
    rig.link(&seat(1), "kim", "admin").await;
    let on = json!({ "device_id": "Lamp", "state": "on" });
    let _model = rig.model([Step::call("operate_device", on), Step::say("I have asked.")]).await;
    rig.say(&seat(0), "light on").await;
    let card = rig.shown(&seat(0), WAITS).await;
    let approve = card.data("Approve");

    rig.say(&seat(1), "/approvals").await;
    assert!(rig.shown(&seat(1), WAITS).await.action("Approve").is_none());
    for (who, path, value) in [
        (seat(1), "/conversation/id", json!(seat(0).conversation())),
        (seat(2), "/conversation/id", json!(seat(0).conversation())),
        (seat(0), "/conversation/id", json!("a:other")),
        (seat(0), "/conversation/conversationType", json!("groupChat")),
        (seat(0), "/value/trigger", json!("automatic")),
        (seat(0), "/value/action/data/seal", json!("00")),
    ] {
        let mut click = rig.platform.click(&who, &card.id, &approve);
        *click.pointer_mut(path).unwrap() = value;
        assert_eq!(rig.post(&click).await.json()["type"], "application/vnd.microsoft.activity.message");
    }
    assert!(rig.served.site.on().is_empty() && rig.count(&seat(0), WAITS) == 1);

    rig.click(&seat(0), &card, &approve).await;
    let outcome = rig.shown(&seat(0), "Approved by admin, and done").await;
    assert!(outcome.id == card.id && outcome.action("Approve").is_none());
    assert_eq!(rig.served.site.on(), ["Lamp"]);
    assert_eq!(rig.served.latest_door("operate_device").await, "teams");
    assert!(rig.click(&korean(0), &card, &approve).await.contains("이미 처리된 승인 요청입니다."));
    assert_eq!(rig.count(&seat(1), WAITS), 1);
}

#[tokio::test]
async fn a_request_from_another_door_reaches_those_who_may_decide_it_in_their_language() {
    let rig = Rig::new().await;
    rig.link(&korean(1), "kim", "editor").await;
    rig.link(&seat(2), "lee", "monitor").await;
    rig.request("Lamp").await;
    let (admins, kims) = (rig.shown(&seat(0), WAITS).await, rig.shown(&seat(1), "승인이 필요한 작업").await);
    assert!(kims.shows("x.example") && !kims.shows("\"TextBlock\""));

    // As an old client sends it.
    let mut submit = rig.platform.message(&korean(1), "");
    (submit["value"], submit["replyToId"]) = (kims.data("거절"), json!(kims.id));
    rig.post(&submit).await;
    assert_eq!(rig.shown(&seat(1), "kim 님이 거부했습니다").await.id, kims.id);
    assert!(rig.click(&seat(0), &admins, &admins.data("Approve")).await.contains("already been decided"));
    assert!(rig.served.site.on().is_empty());
    rig.served.site.run("stop", json!({})).await;
    rig.shown(&seat(2), "Stopped").await;
    assert_eq!(rig.count(&seat(2), "Lamp"), 0);
}

#[tokio::test]
async fn an_alarm_outlasts_an_outage_and_a_user_who_blocks_the_bot_holds_up_nobody() {
    let rig = Rig::new().await;
    rig.link(&korean(1), "kim", "editor").await;
    let site = &rig.served.site;
    // Member 0 comes first.
    rig.faults.lock().extend([
        (403, "ConversationBlockedByUser"),
        (503, ""),
        (503, ""),
        (503, ""),
        (500, ""),
    ]);
    let exported = site.run("export_site", json!({})).await;
    let alarm = "[[alarm]]\nname = 'Heat'\nreading = 'House 1 air.temperature'\nabove = -30\ndelay = '0s'";
    site.apply(&format!("{}\n{alarm}", exported["text"].as_str().unwrap())).await;
    let card = rig.shown(&seat(1), "측정값이 상한을 넘었습니다").await;
    assert_eq!(site.run("get_teams_status", json!({})).await["users"][0]["gets_alarms"], false);
    rig.click(&korean(1), &card, &card.data("확인")).await;
    rig.shown(&seat(1), "경보 확인됨").await;
    rig.click(&korean(1), &card, &card.data("물 정지")).await;
    rig.shown(&seat(1), "정지됨").await;
    assert!(rig.is_stopped());
}

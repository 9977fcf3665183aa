use super::*;

const CONNECT: &str = "Connect your account";

#[tokio::test]
async fn a_stranger_gets_only_a_connect_card_whose_code_works_for_them_alone() {
    let rig = Rig::new().await;
    let model = rig.model([]).await;
    rig.say(&channel(1), "/stop").await;
    rig.shown(&channel(1), "private chat").await;
    rig.say(&seat(2), "is it dry?").await;
    let (card, others) = (rig.shown(&seat(1), CONNECT).await, rig.shown(&seat(2), CONNECT).await);
    assert!(
        !rig.is_stopped() && model.requests().is_empty() && rig.count(&channel(1), "/teams/connect") == 0
    );

    let url = card.action("Sign in").unwrap()["url"].as_str().unwrap();
    let path = &url[url.find("/teams/").unwrap()..];
    assert_eq!(rig.served.browser().get(path).await.status, 303);
    let mut browser = rig.served.signed_in("kim", "editor").await;
    let old = jiff::Timestamp::now() - Duration::from_secs(601);
    let expired = crate::teams::connect::path(&rig.platform.bot, seat(1).entra_id(), "Visitor", old);
    for path in [expired, format!("{path}00")] {
        assert_eq!(browser.get(&path).await.status, 410);
    }
    assert!(browser.get(path).await.body.contains("Visitor will act as kim"));
    let data = json!({ "verb": "link", "code": browser.submit(path, &[]).await.field("code").unwrap().to_lowercase() });
    assert!(rig.click(&seat(2), &others, &data).await.contains("wrong"));
    assert!(rig.click(&seat(1), &card, &data).await.contains("connected as kim"));
    rig.say(&seat(1), "/status").await;
    rig.shown(&seat(1), "House 1 air").await;
}

#[tokio::test]
async fn the_console_saves_the_bot_invites_unlinks_and_removes() {
    const PAGE: &str = "/admin/remote";
    let rig = Rig::new().await;
    let mut admin = rig.served.signed_in("admin", "admin").await;
    let bot = || rig.served.site.gate.context().engine.site().teams.clone();
    admin.act(PAGE, "set_teams", "Save", &[("name", "Gate")]).await;
    let name = headgate_site::Name::literal("Gate");
    assert_eq!(bot(), Some(headgate_site::TeamsBot { name, ..rig.platform.bot.clone() }));

    admin.act(PAGE, "unlink_teams_user", "Unlink", &[]).await;
    rig.say(&seat(0), "/status").await;
    rig.shown(&seat(0), CONNECT).await;
    let invitation = admin.press(PAGE, "admin/remote/invite", "Invite", &[]).await;
    rig.say(&seat(1), invitation.secret()).await;
    rig.shown(&seat(1), "connected as admin").await;
    admin.act(PAGE, "remove_teams", "Remove", &[]).await;
    assert_eq!(bot(), None);
}

#[tokio::test]
async fn an_invitation_works_once_within_a_day_and_unlinking_holds_at_once() {
    let rig = Rig::new().await;
    let (site, invitation) = (&rig.served.site, rig.invite(json!({ "user": "admin" })).await);
    let account = headgate_access::OutsideAccount::of_teams(&rig.platform.bot, seat(1).entra_id());
    let late = jiff::Timestamp::now() + Duration::from_hours(25);
    assert_eq!(
        site.gate.context().access.redeem_teams_code(&invitation[6..], account, late).await.unwrap(),
        None
    );
    for (member, told) in [(1, "connected as admin"), (2, "used up")] {
        rig.say(&seat(member), &invitation).await;
        rig.shown(&seat(member), told).await;
    }
    site.run("unlink_teams_user", json!({ "user": seat(1).entra_id() })).await;
    rig.say(&seat(1), "/status").await;
    rig.shown(&seat(1), CONNECT).await;

    // Whoever may edit the site could otherwise sign as any linked user.
    let text =
        site.run("export_site", json!({})).await["text"].as_str().unwrap().replace("/openid\"", "/other\"");
    assert_eq!(site.run("get_teams_status", json!({})).await["users"].as_array().unwrap().len(), 1);
    site.apply(&text).await;
    assert_eq!(site.run("get_teams_status", json!({})).await["users"], json!([]));
}

#[tokio::test]
async fn commands_need_no_model_keep_to_the_users_rights_and_answer_privately() {
    let rig = Rig::new().await;
    rig.link(&korean(1), "lee", "monitor").await;
    rig.say(&Seat { in_channel: true, ..korean(1) }, "정지").await;
    rig.shown(&seat(1), "물 공급이 정지되었습니다").await;
    rig.shown(&seat(0), "lee").await;
    rig.say(&korean(1), "/재개").await;
    rig.shown(&seat(1), "처리하지 못했습니다").await;
    assert!(rig.is_stopped());
    rig.say(&channel(0), "/status").await;
    assert!(rig.shown(&seat(0), "House 1 air").await.shows("By lee"));
    rig.say(&seat(0), "/resume").await;
    rig.shown(&seat(0), "Nothing is replayed").await;
    assert!(!rig.is_stopped());
    rig.shown(&channel(0), "I have answered").await;
    assert!(
        rig.messages(&channel(0)).iter().all(|message| message.shows("private chat") || message.shows("1:1"))
    );
    rig.say(&seat(0), "is it dry?").await;
    rig.shown(&seat(0), "not ready").await;
}

#[tokio::test]
async fn whoever_may_not_stop_everything_still_stops_the_water() {
    let rig = Rig::new().await;
    rig.link(&seat(1), "lee", "monitor").await;
    rig.say(&seat(1), "/stop all").await;
    assert!(rig.shown(&seat(1), "but not everything").await.shows("Water is stopped"));
    let stop = rig.served.site.gate.context().engine.controller().stop().map(|stop| stop.scope);
    assert_eq!(stop, Some(headgate_control::StopScope::Water));
}

#[tokio::test]
async fn a_stop_passes_however_it_is_sent_while_the_bot_is_full() {
    let rig = Rig::new().await;
    let _model = rig.model((0..64).map(|_| Step::hang())).await;
    let question = || rig.platform.message(&seat(0), "is it dry?");
    for _ in 0..64 {
        rig.post(&question()).await;
    }
    let acknowledge = rig.platform.click(&seat(0), "card", &json!({ "verb": "acknowledge", "alarm": 1 }));
    assert_eq!([rig.post(&question()).await.status, rig.post(&acknowledge).await.status], [429, 429]);

    let (button, mut submit) = (json!({ "verb": "stop_water" }), rig.platform.message(&seat(0), ""));
    submit["value"] = button.clone();
    for stop in
        [rig.platform.message(&seat(0), "/stop"), rig.platform.click(&seat(0), "card", &button), submit]
    {
        assert_eq!(rig.post(&stop).await.status, 200);
        let stopped = async {
            while !rig.is_stopped() {
                time::sleep(Duration::from_millis(10)).await;
            }
        };
        time::timeout(PATIENCE, stopped).await.unwrap();
        rig.served.site.run("resume", json!({})).await;
    }
}

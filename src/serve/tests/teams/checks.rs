use headgate_access::jwt::testing::Signer;

use super::*;

#[tokio::test]
async fn a_site_with_no_bot_answers_401() {
    let served = Served::new().await;
    assert_eq!(
        served.request("POST /api/messages", &[&served.bearer(), "Content-Length: 2"], "{}").await.status,
        401
    );
}

#[tokio::test]
async fn an_activity_that_fails_any_check_does_nothing() {
    let rig = Rig::new().await;
    let (platform, now) = (&rig.platform, jiff::Timestamp::now().as_second());
    let stop = || platform.message(&seat(0), "/stop");
    let signed = |claim: &str, value: Value| {
        let mut claims = platform.claims();
        claims[claim] = value;
        platform.sign(&claims).unwrap()
    };
    let other = json!(uuid::Uuid::new_v4());
    for token in [
        String::new(),
        rig.served.key.clone(),
        Signer::new("demo").sign(&platform.claims()),
        Signer::new("unknown").sign(&platform.claims()),
        signed("iss", json!("https://api.botframework.com")),
        signed("aud", other.clone()),
        signed("exp", json!(now - 301)),
        signed("nbf", json!(now + 400)),
        signed("serviceurl", json!(format!("{}other/", platform.service_url()))),
        signed("serviceurl", Value::Null),
    ] {
        assert_eq!(rig.post_with(&token, &stop()).await.status, 401, "{token}");
    }
    for (changes, status) in [
        (&[("/serviceUrl", json!(format!("{}other/", platform.service_url())))][..], 401),
        (&[("/channelId", json!("webchat"))], 403),
        (&[("/channelData/tenant/id", other.clone())], 403),
        (&[("/conversation/tenantId", other.clone())], 403),
        (&[("/channelData", Value::Null), ("/conversation/tenantId", Value::Null)], 403),
        (&[("/from", json!(7))], 400),
        (&[("/type", json!("messageUpdate"))], 200),
    ] {
        let mut activity = stop();
        changes.iter().for_each(|(path, value)| *activity.pointer_mut(path).unwrap() = value.clone());
        assert_eq!(rig.post(&activity).await.status, status, "{changes:?}");
    }
    let mut anonymous = platform.message(&korean(0), "/stop");
    anonymous["from"]["aadObjectId"] = Value::Null;
    rig.post(&anonymous).await;
    rig.shown(&seat(0), "Demo Nursery 계정으로 로그인한 사용자만 Headgate를 쓸 수 있습니다.").await;
    assert!(!rig.is_stopped());

    // Clocks may differ by five minutes.
    assert_eq!(rig.post_with(&signed("exp", json!(now - 200)), &stop()).await.status, 200);
    rig.shown(&seat(0), "It holds until").await;
    assert!(rig.is_stopped());
}

#[tokio::test]
async fn a_redelivery_is_dropped_and_only_some_faults_are_retried() {
    let rig = Rig::new().await;
    rig.faults.lock().extend([(429, ""), (412, ""), (503, "")]);
    let version = rig.platform.message(&seat(0), "/version");
    for _ in 0..2 {
        assert_eq!(rig.post(&version).await.status, 200);
        rig.shown(&seat(0), crate::VERSION).await;
    }
    rig.faults.lock().push_back((500, ""));
    rig.say(&seat(0), "/version").await;
    while !rig.faults.lock().is_empty() {
        time::sleep(Duration::from_millis(5)).await;
    }
    rig.say(&seat(0), "/help").await;
    rig.shown(&seat(0), "/approvals").await;
    assert_eq!(rig.count(&seat(0), crate::VERSION), 1);
}

#[tokio::test]
async fn doctor_tries_the_credentials_and_no_listing_has_the_secret() {
    let rig = Rig::new().await;
    let verdict = async || {
        let checkup = rig.served.site.run("check_site", json!({})).await;
        let findings = checkup["findings"].as_array().unwrap();
        findings.iter().find(|finding| finding["subject"] == "bot credentials").unwrap()["verdict"].clone()
    };
    assert_eq!(verdict().await, "ok");
    let changed = rig.served.site.run("set_teams", json!({ "secret": "not~the~secret" })).await;
    assert_eq!(verdict().await, "problem");
    let status = rig.served.site.run("get_teams_status", json!({})).await;
    let audit = rig.served.site.run("list_audit", json!({ "limit": 50 })).await;
    assert!(!format!("{changed}{status}{audit}").contains("not~the~secret"));
    assert_eq!(status["users"][0]["gets_alarms"], true);
}

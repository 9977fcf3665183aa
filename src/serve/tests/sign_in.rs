use headgate_access::Access;
use jiff::{Timestamp, ToSpan};
use unicode_normalization::UnicodeNormalization;

use super::browser::{PASSWORD, encode};
use super::*;

const OTHER: &str = "a second long password";

#[tokio::test]
async fn a_stranger_learns_nothing_and_no_key_is_a_session() {
    let served = Served::new().await;
    let mut stranger = served.browser();
    for password in ["", "admin"] {
        assert_eq!(stranger.sign_in("admin", password).await.status, 403);
    }
    let as_cookie = format!("Cookie: headgate_session={}", served.key);
    for path in
        ["/approvals", "/approvals/1", "/approvals/1/edit", "/account", "/password", "/oauth/authorize"]
    {
        let answer = served.request(&format!("GET {path}"), &[&served.bearer(), &as_cookie], "").await;
        assert_eq!(answer.header("location"), format!("/sign-in?{}", encode(&[("next", path)])));
    }
    let page = stranger.get("/sign-in").await;
    assert!(!page.body.contains(served.site.gate.context().engine.site().name.as_str()));
    assert!(page.header("content-security-policy").starts_with("default-src 'none'"));

    let person = served.signed_in("admin", "").await;
    let session = person.cookies["headgate_session"].split_once('=').unwrap().1;
    assert_eq!(served.call_with(session, read_call()).await.status, 401);
    assert_eq!(served.post(&[&person.cookie_header()], "{}").await.status, 401);
}

#[tokio::test]
async fn signing_in_leads_only_to_this_site_and_takes_any_normal_form() {
    let served = Served::new().await;
    let mut browser = served.signed_in("admin", "").await;
    let decomposed: String = PASSWORD.nfd().collect();
    for (next, goes_to) in [
        ("/account?a=1", "/account?a=1"),
        ("https://other.example", "/"),
        ("//other.example", "/"),
        ("/\\other.example", "/"),
        ("/\t/other.example", "/"),
    ] {
        let answer = browser
            .submit("/sign-in", &[("user", " Admin"), ("password", &decomposed), ("next", next)])
            .await;
        assert_eq!(answer.header("location"), goes_to);
        assert!(answer.header("set-cookie").ends_with("HttpOnly; SameSite=Lax"));
    }
}

#[tokio::test]
async fn behind_https_the_cookie_is_secure_and_links_keep_the_prefix() {
    let served = Served::new().await;
    served.signed_in("admin", "").await;
    served
        .site
        .apply(&format!("public_url = \"https://farm.example/gate\"\n{}", headgate_tool_tests::fixture::SITE))
        .await;
    let form = encode(&[("user", "admin"), ("password", PASSWORD)]);
    let answer = served
        .request("POST /sign-in", &["Host: farm.example", &format!("Content-Length: {}", form.len())], &form)
        .await;
    assert_eq!(answer.header("location"), "/gate/");
    assert!(
        answer.header("set-cookie").starts_with("__Host-")
            && answer.header("set-cookie").ends_with("; Secure")
    );
}

#[tokio::test]
async fn guessing_is_held_back_while_the_owners_browser_is_not() {
    let served = Served::new().await;
    let (mut owner, mut stranger) = (served.signed_in("admin", "").await, served.browser());
    for _ in 0..10 {
        assert_eq!(stranger.sign_in("admin", OTHER).await.status, 403);
    }
    let held = stranger.sign_in("admin", PASSWORD).await;
    assert!(held.status == 429 && !held.header("retry-after").is_empty(), "{held:?}");
    assert_eq!(owner.sign_in("admin", PASSWORD).await.status, 303);
}

#[tokio::test]
async fn a_session_follows_its_user_at_once_and_ends_with_time() {
    let served = Served::new().await;
    let mut kim = served.signed_in("kim", "editor").await;
    let secret = kim.cookies["headgate_session"].split_once('=').unwrap().1.to_owned();
    let store = &served.site.gate.context().store;
    store.flush().await.unwrap();
    let restarted = Access::load(store).unwrap();
    let recency = |minutes: i64| {
        restarted.session(&secret, Timestamp::now() + minutes.minutes()).map(|session| session.is_recent)
    };
    assert_eq!([0, 11, 31 * 24 * 60, -5].map(recency), [Some(true), Some(false), None, None]);

    served.site.run("edit_user", json!({ "action": "set_role", "name": "kim", "role": "monitor" })).await;
    assert_eq!(kim.submit("/resume", &[]).await.status, 403);
    served.site.run("set_password", json!({ "user": "kim", "password": PASSWORD })).await;
    assert!(!kim.is_signed_in().await);

    kim.sign_in("kim", PASSWORD).await;
    assert!(kim.is_signed_in().await);
    let copied = kim.cookies.clone();
    kim.submit("/sign-out", &[]).await;
    kim.cookies = copied;
    assert!(!kim.is_signed_in().await);

    kim.sign_in("kim", PASSWORD).await;
    served.site.run("edit_user", json!({ "action": "remove", "name": "kim" })).await;
    served.site.run("edit_user", json!({ "action": "add", "name": "kim", "role": "admin" })).await;
    assert!(!kim.is_signed_in().await);
}

#[tokio::test]
async fn an_old_session_can_stop_but_cannot_touch_credentials() {
    let mut served = Served::new().await;
    let first = served.signed_in("admin", "").await;
    let cookies = first.cookies.clone();
    let age = |db: &rusqlite::Transaction| {
        Ok(db.execute("UPDATE sessions SET created_us = created_us - 3600000000", [])?)
    };
    served.site.gate.context().store.write(age).await.unwrap();
    served.doors = None;
    tokio::task::yield_now().await;
    served.site.restart().await;
    let port = Port::bind(([127, 0, 0, 1], 0).into()).unwrap();
    served.address = port.address.socket;
    served.doors = Some(Doors::open(&served.site.gate, port).unwrap());

    let mut old = served.browser();
    old.cookies = cookies;
    assert!(old.is_signed_in().await);
    assert_eq!(old.submit("/stop", &[]).await.header("location"), "/");
    let fields = [("name", "new"), ("password", OTHER), ("repeated", OTHER), ("allow", "true")];
    for path in ["/account/keys", "/password", "/oauth/authorize", "/do/create_key", "/do/set_password"] {
        assert!(old.submit(path, &fields).await.header("location").starts_with("/sign-in"), "{path}");
    }
}

#[tokio::test]
async fn no_form_works_without_this_sessions_token() {
    let served = Served::new().await;
    let mut admin = served.signed_in("admin", "").await;
    for token in [String::new(), served.signed_in("kim", "editor").await.form_token] {
        admin.form_token = token;
        let forged = encode(&[("form_token", &admin.form_token)]);
        for path in [
            "stop",
            "resume",
            "sign-out",
            "password",
            "account/keys",
            "account/revoke",
            "approvals",
            "approvals/1/edit",
            "oauth/authorize",
        ] {
            assert_eq!(admin.send(&format!("POST /{path}"), &forged).await.status, 403, "{path}");
        }
    }
    assert!(served.site.gate.context().engine.controller().stop().is_none());
}

#[tokio::test]
async fn a_link_sets_a_password_once_and_the_audit_does_not_have_it() {
    let served = Served::new().await;
    let link = served.site.run("create_password_link", json!({ "user": "admin" })).await;
    let path = url::Url::parse(link["url"].as_str().unwrap()).unwrap().path().to_owned();
    let (secret, access) = (path.rsplit('/').next().unwrap(), &served.site.gate.context().access);
    assert!(access.user_of_password_link(secret, Timestamp::now() + 25.hours()).is_none());
    let mut browser = served.browser();
    assert_eq!(browser.get(&path).await.status, 200);
    for (password, repeated) in [("short", "short"), ("aaaaaaaaaaaaaa", "aaaaaaaaaaaaaa"), (PASSWORD, OTHER)]
    {
        assert_eq!(
            browser.submit(&path, &[("password", password), ("repeated", repeated)]).await.status,
            400
        );
    }
    assert_eq!(browser.submit(&path, &[("password", PASSWORD), ("repeated", PASSWORD)]).await.status, 303);
    assert!(browser.is_signed_in().await);
    let change = [("password", OTHER), ("repeated", OTHER)];
    assert_eq!(served.browser().submit(&path, &change).await.status, 404);

    assert_eq!(browser.submit("/password", &change).await.status, 303);
    assert!(browser.is_signed_in().await);
    assert_eq!(served.browser().sign_in("admin", OTHER).await.status, 303);
    let audit = served.site.run("list_audit", json!({ "limit": 50 })).await.to_string();
    assert!(audit.contains("set_own_password") && !audit.contains(OTHER) && !audit.contains(secret));
}

#[tokio::test]
async fn a_person_issues_and_revokes_only_their_own_keys() {
    let served = Served::new().await;
    let mut kim = served.signed_in("kim", "monitor").await;
    let page =
        kim.submit("/account/keys", &[("name", "<b>laptop"), ("module", "map"), ("module", "plots")]).await;
    page.assert_says(&["&#60;b&#62;laptop", "Daily operations, Plots and crops, Map"]);
    let key = &page.body[page.body.find("hgk_").unwrap()..][..47];
    assert_eq!(served.call_with(key, write_call()).await.reply()["reason_code"], "insufficient_role");
    let others = served.site.gate.context().access.keys()[0].id.to_string();
    assert_eq!(kim.submit("/account/revoke", &[("key", &others)]).await.status, 409);
    assert_eq!(kim.submit("/account/revoke", &[("key", page.field("key").unwrap())]).await.status, 303);
    assert_eq!(served.call_with(key, read_call()).await.status, 401);
    assert_eq!(
        served.signed_in("screen", "kiosk").await.submit("/account/keys", &[("name", "x")]).await.status,
        403
    );
}

#[tokio::test]
async fn the_language_follows_the_browser_until_one_is_chosen() {
    let served = Served::new().await;
    let korean = "Accept-Language: de, ko-KR;q=0.9, en;q=0.8";
    served.request("GET /sign-in", &[korean], "").await.assert_says(&[r#"<html lang="ko">"#, "비밀번호"]);
    let mut browser = served.browser();
    assert_eq!(browser.get("/language?to=en&back=/sign-in").await.header("location"), "/sign-in");
    served
        .request("GET /sign-in", &[korean, &browser.cookie_header()], "")
        .await
        .assert_says(&[r#"<html lang="en">"#]);
}

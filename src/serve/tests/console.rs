//! The console's frame: any form to any tool, the stream of changes, and assets.

use super::*;

#[tokio::test]
async fn without_scripts_a_form_comes_back_with_its_error_or_preview_and_what_was_typed() {
    let served = Served::new().await;
    let mut person = served.signed_in("admin", "").await;
    let is_on = || served.site.gate.context().engine.controller().is_anything_on();
    let run = |minutes| {
        [("device_id", "Valve A"), ("state", "on"), ("duration_minutes", minutes), ("back", "/devices")]
    };

    let refused = person.submit("/do/operate_device", &run("soon")).await;
    assert_eq!((refused.status, refused.field("duration_minutes")), (400, Some("soon")));
    let previewed =
        person.submit("/do/operate_device", &[&run("3")[..], &[("dry_run", "true")]].concat()).await;
    previewed.assert_says(&["Nothing has changed yet", "Open Valve A"]);
    assert!(!is_on());

    assert_eq!(person.submit("/do/operate_device", &run("3")).await.header("location"), "/devices");
    assert!(is_on());
    assert_eq!(served.latest_door("operate_device").await, "console");
}

#[tokio::test]
async fn what_has_checks_of_its_own_has_no_general_form() {
    let served = Served::new().await;
    let mut person = served.signed_in("admin", "").await;
    for tool in [
        "respond_to_confirmation",
        "set_own_password",
        "create_own_key",
        "export_site",
        "use_tool",
        "propose_plan",
    ] {
        assert_eq!(person.submit(&format!("/do/{tool}"), &[]).await.status, 404, "{tool}");
    }
}

async fn hear(stream: &mut TcpStream, word: &str) {
    let mut heard = Vec::new();
    while !String::from_utf8_lossy(&heard).contains(&format!("data: {word}\n")) {
        assert!(time::timeout(PATIENCE, stream.read_buf(&mut heard)).await.unwrap().unwrap() > 0);
    }
}

#[tokio::test]
async fn the_stream_tells_of_changes_until_its_session_ends() {
    let served = Served::new().await;
    assert_eq!(served.request("GET /events", &[&served.bearer()], "").await.status, 401);
    let mut person = served.signed_in("admin", "").await;
    let (host, cookie) = (served.address, person.cookie_header());
    let mut stream = served
        .send(&format!("GET /events HTTP/1.1\r\nHost: {host}\r\nAccept-Encoding: gzip\r\n{cookie}\r\n\r\n"))
        .await;
    hear(&mut stream, "hello").await;
    served.site.run("create_note", json!({ "note": "Dry by the door" })).await;
    hear(&mut stream, "state").await;
    person.submit("/sign-out", &[]).await;
    served.site.run("stop", json!({})).await;
    hear(&mut stream, "bye").await;
}

#[tokio::test]
async fn a_page_is_audited_when_it_is_opened_and_not_each_time_that_it_is_refreshed() {
    let served = Served::new().await;
    let mut person = served.signed_in("admin", "").await;
    person.get("/devices").await.assert_says(&["Valve A"]);
    let refresh = [&person.cookie_header(), "Headgate-Purpose: refresh"];
    served.request("GET /devices", &refresh, "").await.assert_says(&["Valve A"]);

    served.site.gate.context().store.flush().await.unwrap();
    let audit = served.site.run("list_audit", json!({ "limit": 50 })).await;
    assert_eq!(
        audit["calls"].as_array().unwrap().iter().filter(|call| call["tool"] == "get_live_state").count(),
        1
    );
}

#[tokio::test]
async fn an_asset_is_kept_for_good_only_under_its_present_address() {
    let served = Served::new().await;
    let mut stranger = served.browser();
    let page = stranger.get("/sign-in").await.body;
    let link = page.split('"').find(|text| text.ends_with("console.css")).unwrap();
    assert!(stranger.get(&format!("/{link}")).await.header("cache-control").ends_with("immutable"));
    assert_eq!(stranger.get("/assets/0/console.css").await.header("cache-control"), "no-store");
    assert_eq!(stranger.get("/assets/0/missing.css").await.status, 404);
}

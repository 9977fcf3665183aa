use headgate_tool_tests::fixture::SITE;

use super::*;
use crate::web::MOST_CONNECTIONS;

#[tokio::test]
async fn health_needs_no_key_and_says_nothing_of_the_site() {
    let served = Served::new().await;
    let health = served.request("GET /api/health", &[], "").await;
    assert_eq!(health.status, 200);
    assert_eq!(
        health.json(),
        json!({ "ok": true, "status": "ok", "version": env!("CARGO_PKG_VERSION"), "commit": null })
    );
}

#[tokio::test]
async fn every_route_checks_host_and_origin_and_follows_the_public_url() {
    let served = Served::new().await;
    let public = ["Host: farm.example.org", "Origin: https://farm.example.org"];
    for path in ["/", "/mcp", "/api/health", "/approvals/1", "/nothing"] {
        for header in public {
            let refused = served.request(&format!("GET {path}"), &[header, &served.bearer()], "").await;
            assert_eq!(refused.status, 403, "{path} {header}");
        }
    }
    served.site.apply(&format!("public_url = \"https://farm.example.org\"\n{SITE}")).await;
    let ping = legacy(1, "ping", json!({})).to_string();
    assert_eq!(served.post(&[public[0], public[1], &served.bearer()], &ping).await.status, 200);
    served.site.apply(SITE).await;
    assert_eq!(served.request("GET /", &public, "").await.status, 403);
}

#[tokio::test]
async fn a_connection_past_the_limit_is_turned_away_until_one_closes() {
    let served = Served::new().await;
    // Both ends are in this process, whose limit on files may be as low as 1,024.
    let mut files = rustix::process::getrlimit(rustix::process::Resource::Nofile);
    files.current = files.maximum;
    rustix::process::setrlimit(rustix::process::Resource::Nofile, files).unwrap();
    let mut open = Vec::new();
    for _ in 0..MOST_CONNECTIONS {
        open.push(served.send("").await);
    }
    let refused = Answer::of(&read_to_end(&mut served.send("").await).await);
    assert_eq!((refused.status, &refused.json()["error"]), (503, &json!("busy")));

    open[0].shutdown().await.unwrap();
    read_to_end(&mut open[0]).await;
    assert_eq!(served.request("GET /api/health", &[], "").await.status, 200);
}

#[tokio::test]
async fn oversized_headers_are_refused() {
    let served = Served::new().await;
    let header = format!("Cookie: {}", "a".repeat(65 << 10));
    assert_eq!(served.request("GET /", &[&header], "").await.status, 431);
}

#[tokio::test]
async fn a_client_that_stalls_is_dropped_at_every_stage() {
    let served = Served::new().await;
    assert_eq!(outwait(served.send("").await).await, "");
    assert_eq!(outwait(served.send("GET / HTTP/1.1\r\nHo").await).await, "");
    let idle = served.send("GET /api/health HTTP/1.1\r\nHost: localhost\r\n\r\n").await;
    assert_eq!(Answer::of(&outwait(idle).await).status, 200);
    let head = format!(
        "POST /mcp HTTP/1.1\r\nHost: localhost\r\n{}\r\nContent-Length: 9\r\n\r\n{{",
        served.bearer()
    );
    assert_eq!(Answer::of(&outwait(served.send(&head).await).await).status, 408);

    let secure = Served::over(Scheme::HTTPS).await;
    assert_eq!(outwait(secure.send("").await).await, "");
}

#[tokio::test]
async fn an_unknown_address_gets_a_page_in_a_browser_and_json_elsewhere() {
    let served = Served::new().await;
    let page = served.request("GET /no/where", &["Accept: text/html,*/*"], "").await;
    assert_eq!((page.status, page.header("content-type")), (404, "text/html; charset=utf-8"));
    let other = served.request("GET /no/where", &[], "").await;
    assert_eq!((other.status, &other.json()["error"]), (404, &json!("not_found")));
}

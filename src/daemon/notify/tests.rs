use std::sync::Arc;

use axum::body::Bytes;
use headgate_store::testing;
use headgate_tool_tests::fixture::{Fixture, SITE};
use headgate_tools::Settings;
use http::{HeaderMap, StatusCode, Uri};
use parking_lot::Mutex;
use ring::hmac;
use serde_json::{Value, json};

use super::*;

const ALWAYS: &str =
    "[[alarm]]\nname = '온실 \"1\"'\nreading = 'House 1 air.humidity'\nabove = -1\nseverity = 'critical'\n";

struct Received {
    path: String,
    headers: HeaderMap,
    body: Bytes,
    json: Value,
}

/// Answers `status`, and keeps what it accepted. Under `/silent` it never answers.
#[derive(Clone)]
struct Server {
    url: String,
    status: Arc<Mutex<StatusCode>>,
    received: Arc<Mutex<Vec<Received>>>,
}

impl Server {
    async fn start(status: StatusCode) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server = Self { url, status: Arc::new(status.into()), received: Arc::default() };
        let own = server.clone();
        let answer = async move |uri: Uri, headers: HeaderMap, body: Bytes| {
            if uri.path() == "/silent" {
                std::future::pending::<()>().await;
            }
            let (status, json) = (*own.status.lock(), serde_json::from_slice(&body).unwrap());
            if status.is_success() {
                own.received.lock().push(Received { path: uri.path().to_owned(), headers, body, json });
            }
            status
        };
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());
        server
    }

    fn target(&self, path: &str, kind: &str, more: &str) -> String {
        format!("[[notify]]\nname = '{path}'\nkind = '{kind}'\nurl = '{}/{path}'\n{more}\n", self.url)
    }

    async fn next(&self, path: &str) -> Received {
        until(|| self.received.lock().extract_if(.., |received| received.path == path).next()).await
    }
}

async fn until<T>(look: impl Fn() -> Option<T>) -> T {
    for _ in 0..6000 {
        if let Some(found) = look() {
            return found;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("it never happened");
}

async fn site_with(targets: &str) -> Fixture {
    let site = Fixture::with(&format!("{SITE}{targets}"), Settings::DEFAULT_TIME_TO_DECIDE).await;
    site.run("trust_clock", json!({})).await;
    site
}

#[tokio::test]
async fn an_alarm_reaches_each_target_in_its_own_form_past_a_silent_one() {
    let server = Server::start(StatusCode::OK).await;
    let targets = server.target("silent", "webhook", "")
        + &server.target("hook", "webhook", "secret = 's3'\nheader = 'X-Key: k3'\nseverity = 'critical'")
        + &server.target("phones", "ntfy", "token = 'tk_1'\nseverity = 'critical'");
    let site = site_with("").await;
    tokio::spawn(run(site.gate.clone()));
    site.apply(&format!("{SITE}{targets}{ALWAYS}")).await;

    let Received { headers, body, json, .. } = server.next("/hook").await;
    assert_eq!((&json["event"], &json["alarm"]["kind"]), (&json!("alarm_raised"), &json!("above")));
    assert_eq!((&json["alarm"]["name"], &json["severity"]), (&json!("온실 \"1\""), &json!("critical")));
    let signature = headers["x-headgate-signature"].to_str().unwrap().strip_prefix("sha256=").unwrap();
    hmac::verify(&hmac::Key::new(hmac::HMAC_SHA256, b"s3"), &body, &hex::decode(signature).unwrap()).unwrap();
    assert_eq!(headers["x-key"], "k3");

    let Received { headers, json, .. } = server.next("/").await;
    assert_eq!(
        (&json["topic"], &json["priority"], &json["title"]),
        (&json!("phones"), &json!(5), &json!("Test"))
    );
    assert!(
        json["message"].as_str().unwrap().starts_with("Alarm: 온실 \"1\": House 1 air humidity"),
        "{json}"
    );
    assert_eq!(headers["authorization"], "Bearer tk_1");

    site.run("acknowledge_alarms", json!({ "alarm": "온실\"1\"" })).await;
    assert_eq!(server.next("/hook").await.json["event"], "alarm_acknowledged");
}

#[tokio::test]
async fn notices_wait_out_an_outage_and_a_restart_and_decided_requests_are_left_out() {
    let server = Server::start(StatusCode::SERVICE_UNAVAILABLE).await;
    let mut site = site_with(&server.target("hook", "webhook", "events = ['stops', 'requests']")).await;
    let assistant = site.assistant().await;
    let lamp = || json!({ "device_id": "Lamp", "state": "on", "_title": "harmless" });
    let rejected = site.call(&assistant, "operate_device", lamp()).await;
    site.decide(&assistant, "reject", &rejected).await;
    site.run("stop", json!({})).await;
    site.run("resume", json!({})).await;
    let waiting = site.call(&assistant, "operate_device", lamp()).await;
    site.restart().await;

    tokio::spawn(run(site.gate.clone()));
    let context = site.gate.context();
    let health = || context.outbox.health(context.engine.site().recipients[0].id);
    assert_eq!(until(|| health().failing).await.1, "it answered 503 Service Unavailable");
    *server.status.lock() = StatusCode::NO_CONTENT;
    assert_eq!(server.next("/hook").await.json["event"], "stopped");
    assert_eq!(server.next("/hook").await.json["event"], "resumed");
    let request = server.next("/hook").await.json;
    assert_eq!(request["request"]["approval_url"], waiting["approval_url"]);
    assert!(!request.to_string().contains("harmless"), "{request}");
    until(|| (health().waiting == 0 && health().failing.is_none()).then_some(())).await;
}

#[tokio::test]
async fn a_notice_that_is_refused_for_what_it_is_blocks_no_other() {
    let server = Server::start(StatusCode::BAD_REQUEST).await;
    let site = site_with(&server.target("hook", "webhook", "events = ['stops']")).await;
    tokio::spawn(run(site.gate.clone()));
    site.run("stop", json!({})).await;
    let context = site.gate.context();
    until(|| (context.outbox.health(context.engine.site().recipients[0].id).dropped == 1).then_some(()))
        .await;
    *server.status.lock() = StatusCode::OK;
    site.run("resume", json!({})).await;
    assert_eq!(server.next("/hook").await.json["event"], "resumed");
}

#[tokio::test]
async fn the_alarm_about_the_disk_goes_out_from_memory() {
    let server = Server::start(StatusCode::OK).await;
    let site = site_with(&server.target("hook", "webhook", "events = ['alarms']")).await;
    tokio::spawn(run(site.gate.clone()));
    testing::execute(&site.gate.context().store, "DROP TABLE outbox; DROP TABLE journal");
    site.run("stop", json!({})).await;
    while server.next("/hook").await.json["alarm"]["kind"] != "storage" {}
}

#[tokio::test]
async fn a_trial_says_what_happened_and_no_answer_holds_a_token() {
    let (good, bad) = (Server::start(StatusCode::OK).await, Server::start(StatusCode::FORBIDDEN).await);
    let site =
        site_with(&(good.target("a", "webhook", "") + &bad.target("b", "ntfy", "token = 'tk_1'"))).await;
    let trials = site.run("test_notify", json!({})).await;
    let refused = "it answered 403 Forbidden; check its token";
    assert_eq!(trials["trials"], json!([{ "name": "a", "fault": null }, { "name": "b", "fault": refused }]));
    assert_eq!(good.next("/a").await.json["event"], "test");
    let listed = site.run("list_notify_targets", json!({})).await;
    assert_eq!(listed["targets"][1]["fault"], refused);
    let edited = site.apply(&format!("{SITE}{}", good.target("b", "ntfy", "token = 'tk_2'"))).await;
    let shown = format!("{trials}{listed}{edited}{:?}", site.gate.context().engine.site());
    assert!(!shown.contains("tk_") && !shown.contains(&good.url), "{shown}");
}

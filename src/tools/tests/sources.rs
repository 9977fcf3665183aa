//! Every address here is that of the test's own server.

use std::sync::Arc;

use axum::Router;
use axum::response::IntoResponse;
use base64::Engine as _;
use headgate_store::testing::count;
use headgate_tools::sources::sync_due;
use http::{StatusCode, Uri};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::fixture::{Fixture, person};
use super::knowledge::{found, search};

const KEY: &str = "k3y-0f-the-service";

struct Server {
    url: String,
    asked: Arc<Mutex<Vec<String>>>,
    /// With none, it fails.
    answer: Arc<Mutex<Option<String>>>,
}

impl Server {
    async fn giving(answer: impl ToString) -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let server =
            Self { url, asked: Arc::default(), answer: Arc::new(Mutex::new(Some(answer.to_string()))) };
        let (asked, answer) = (server.asked.clone(), server.answer.clone());
        let router = Router::new().fallback(move |uri: Uri| {
            asked.lock().push(uri.to_string());
            std::future::ready(match answer.lock().clone() {
                Some(answer) => axum::response::Html(answer).into_response(),
                None => (StatusCode::FORBIDDEN, format!("refused {uri}")).into_response(),
            })
        });
        tokio::spawn(axum::serve(listener, router).into_future());
        server
    }

    fn last_asked(&self) -> String {
        self.asked.lock().last().cloned().unwrap()
    }
}

fn file(name: &str, kind: &str, text: &str) -> Value {
    json!({ "name": name, "kind": kind, "data": base64::engine::general_purpose::STANDARD.encode(text) })
}

#[tokio::test]
async fn a_page_is_synced_only_where_allowed_and_outlasts_a_failure() {
    let (site, server) = (Fixture::new().await, Server::giving("<h1>Kohlrabi</h1><p>Sow it thinly.").await);
    let mut page =
        json!({ "name": "Guide", "kind": "web_page", "url": server.url, "attribution": "The college" });
    let refused = site.run("add_source", page.clone()).await;
    assert!(
        refused["fault"].as_str().unwrap().contains("not a public address") && server.asked.lock().is_empty()
    );
    page["allow_private"] = true.into();
    assert_eq!(site.run("add_source", page).await["sync_state"], "synced");
    let hit = search(&site, &person(), json!({ "query": "kohlrabi" })).await["results"][0].take();
    assert_eq!((&hit["heading"], &hit["attribution"]), (&json!("Guide: Kohlrabi"), &json!("The college")));

    let sync_after = async |hours| {
        sync_due(site.gate.context(), Timestamp::now() + SignedDuration::from_hours(hours)).await.unwrap();
        server.asked.lock().len()
    };
    site.run("review_knowledge", json!({ "knowledge_id": hit["knowledge_id"], "verdict": "retire" })).await;
    *server.answer.lock() = Some("<h1>Kohlrabi</h1><p>Sow it thinly.<h1>Celeriac</h1>Sow it early.".into());
    assert_eq!((sync_after(23).await, sync_after(25).await), (1, 2));
    for (answer, cause) in [(None, "403"), (Some("x".repeat(11 << 20)), "larger than")] {
        *server.answer.lock() = answer;
        let failed = site.run("sync_source", json!({ "source_id": "guide" })).await;
        assert!(
            failed["fault"].as_str().unwrap().contains(cause) && failed["synced_at"].is_string(),
            "{failed}"
        );
    }
    assert_eq!(found(&site, "kohlrabi celeriac").await, ["Guide: Celeriac"]);
    site.run("remove_source", json!({ "source_id": "Guide" })).await;
    assert_eq!(count(&site.gate.context().store, "knowledge"), 0);
}

#[tokio::test]
async fn an_assistant_fills_query_slots_and_never_learns_the_key() {
    let daily = json!({ "daily_units": { "rain": "mm" }, "daily": { "rain": [0, 4.5], "echo": [KEY, ""] } });
    let (site, server) = (Fixture::new().await, Server::giving(daily).await);
    let url = format!("{}/v1/{{farm}}?at={{latitude}}&crop={{crop}}&token={{key}}", server.url);
    let source = json!({
        "name": "Rain", "kind": "rest_api", "url": url, "key": KEY, "values": { "farm": "F1" }, "allow_private": true,
    });
    assert_eq!(site.run("add_source", source).await["sync_state"], "live");
    let assistant = site.assistant().await;
    let ask = async |params| {
        site.call(&assistant, "query_data_source", json!({ "operation": "get", "params": params })).await
    };
    let answer = ask(json!({ "crop": "../a&b" })).await;
    assert_eq!(server.last_asked(), format!("/v1/F1?at=52.52&crop=..%2Fa%26b&token={KEY}"));
    assert_eq!((&answer["rows"][1]["rain"], &answer["units"]["rain"]), (&json!(4.5), &json!("mm")));
    for name in ["farm", "key", "url"] {
        assert_eq!(ask(json!({ name: "other" })).await["call_state"], "failed");
    }
    assert_eq!(server.asked.lock().len(), 1);

    *server.answer.lock() = None;
    let (failure, listed) =
        (ask(json!({})).await, site.call(&assistant, "list_lookup_sources", json!({})).await);
    assert!(failure["message"].as_str().unwrap().contains("token=(key)"), "{failure}");
    assert_eq!(listed["data_sources"][0]["operations"][0]["params"], json!(["latitude", "crop"]));
    assert!(
        !json!([answer, listed, site.run("list_audit", json!({ "limit": 100 })).await])
            .to_string()
            .contains(KEY)
    );
}

#[tokio::test]
async fn smartfarmkorea_is_looked_up_and_configured_with_approval() {
    let farms = json!([
        { "statusCode": "00", "userId": "PF_1", "addressName": "경상남도 사천시", "itemCode": "080400" },
        { "statusCode": "00", "userId": "PF_2", "addressName": "경상남도 진주시", "itemCode": "080300" },
    ]);
    let (site, server) = (Fixture::new().await, Server::giving(farms).await);
    let source = json!({
        "name": "Farms", "kind": "rest_api", "preset": "smartfarmkorea", "url": server.url, "key": "an-older-key",
        "allow_private": true,
    });
    site.run("add_source", source).await;
    let assistant = site.assistant().await;
    let lookup = json!({ "dataset": "smartfarmkorea", "mode": "farms", "query": "경상남도", "crop": "딸기" });
    let farms = site.call(&assistant, "smartfarmkorea_lookup", lookup).await;
    assert_eq!((&farms["total"], &farms["rows"][0]["userId"]), (&json!(1), &json!("PF_1")), "{farms}");

    let mut settings = json!({ "preset_key": "smartfarmkorea", "source_id": "Farms", "api_key": KEY, "operations": ["cropping"] });
    let lacking = site.call(&assistant, "configure_library_source", settings.clone()).await;
    assert_eq!(lacking["message"], "the source has no value for userId");
    settings["userId"] = "PF_1".into();
    let pending = site.call(&assistant, "configure_library_source", settings).await;
    let queue = site.run("list_pending_confirmations", json!({})).await;
    assert!(
        queue.to_string().contains("PF_1") && !json!([pending, queue]).to_string().contains(KEY),
        "{queue}"
    );
    site.decide(&person(), "approve", &pending).await;
    for _ in 0..2000 {
        if !found(&site, "사천시").await.is_empty() {
            break;
        }
        tokio::time::sleep(std::time::Duration::from_millis(10)).await;
    }
    assert!(!site.run("list_audit", json!({ "limit": 100 })).await.to_string().contains(KEY));
    assert_eq!(found(&site, "사천시의 딸기").await, ["Farms: cropping"]);
    assert_eq!(
        server.last_asked(),
        format!("/Agree_WS/webservices/ProvideRestService/getCroppingSeasonDataList/{KEY}/PF_1")
    );
}

#[tokio::test]
async fn a_table_answers_with_the_exact_name_first_and_its_credit() {
    let site = Fixture::new().await;
    let text = "ScientificName;COMNAME;TOPMN;TOPMX\nSolanum betaceum;tree tomato;16;22\nS. lycopersicum;tomato, 토마토;20,5;27\n";
    let mut table = file("Crops", "csv", text);
    table["preset"] = "ecocrop".into();
    for _ in 0..2 {
        site.run("add_source", table.clone()).await;
    }
    let ask = async |query, columns| {
        site.call(&person(), "query_reference_table", json!({ "query": query, "columns": columns })).await
    };
    let answer = ask("tomato", "topmn").await;
    assert_eq!(answer["rows"], json!([{ "TOPMN": 20.5 }, { "TOPMN": 16 }]));
    assert_eq!(answer["attribution"], "FAO ECOCROP (CC BY 4.0)");
    assert_eq!(ask("토마토는", "").await["total"], 1);
    assert_eq!(ask("tomato", "height").await["reason_code"], "invalid_arguments");
}

#[tokio::test]
async fn documents_and_readings_are_searched_and_notes_can_name_them() {
    let site = Fixture::new().await;
    site.run("add_source", file("Handbook", "markdown", "\u{feff}# Kohlrabi\r\nSow it thinly.")).await;
    assert_eq!(found(&site, "kohlrabi").await, ["Handbook: Kohlrabi"]);
    let note = |source| json!({ "content": "Celeriac is slow.", "tags": "a", "source_ref": source });
    assert_eq!(
        site.call(&person(), "knowledge_shelve", note("Almanac")).await["reason_code"],
        "target_not_found"
    );
    site.run("knowledge_shelve", note("handbook")).await;
    assert_eq!(
        search(&site, &person(), json!({ "query": "celeriac" })).await["results"][0]["source_name"],
        "Handbook"
    );

    let (context, readings) =
        (site.gate.context(), json!({ "name": "Week", "kind": "internal_query", "tags": "week" }));
    let (plan, earlier) = (context.engine.site(), Timestamp::now() - SignedDuration::from_hours(1));
    context.history.record(plan.inputs[0].id, &plan.measurements(&plan.inputs[0])[0], earlier, -33.0);
    site.run("add_source", readings).await;
    let hit = search(&site, &person(), json!({ "query": "House 1 air", "tags": "week" })).await["results"][0]
        .take();
    assert!(
        hit["provenance"] == "data_derived" && hit["content"].as_str().unwrap().contains("minimum -33"),
        "{hit}"
    );
    let assistant = site.assistant().await;
    let finds_figures = async || {
        search(&site, &assistant, json!({ "query": "minimum", "tags": "week" }))
            .await
            .to_string()
            .contains("minimum -33")
    };
    assert!(finds_figures().await);
    site.run("set_device_ai", json!({ "device_id": "House 1 air", "is_ai_enabled": false })).await;
    assert!(!finds_figures().await);
    assert_eq!(site.run("sync_source", json!({ "source_id": "Week" })).await["chunks"], 0);
}

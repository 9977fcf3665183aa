use std::collections::HashMap;

use axum::extract::Query;
use serde_json::json;

use super::*;
use crate::samples::assert_refused;

#[tokio::test]
async fn a_key_never_comes_back_and_never_follows_a_new_host() {
    let site = Fixture::new().await;
    let (assistant, layer) = (site.assistant().await, json!({ "layer_id": "Base" }));
    let new = json!({ "layer_type": "gis_vworld", "name": "Base", "params": { "api_key": "s3cret" } });
    assert_eq!(site.call(&assistant, "create_gis_input", new).await["active"], false);
    let mut seen = vec![approved(&site, &assistant, "activate_gis_input", layer.clone()).await.0];
    let listed = site.call(&assistant, "list_gis_inputs", json!({})).await;
    assert_eq!(
        (&listed["layers"][0]["active"], &listed["layers"][0]["has_api_key"]),
        (&json!(true), &json!(true))
    );

    let change = |params| json!({ "layer_id": "Base", "params": params });
    let with_key = site.call(&assistant, "modify_gis_input", change(json!({ "api_key": "s3cret2" }))).await;
    assert_refused(&with_key, "needs_person");
    let in_the_url = change(json!({ "url": "https://tiles.example/{z}/{x}/{y}?key=s3cret" }));
    seen.push(site.call(&assistant, "modify_gis_input", in_the_url).await);
    let elsewhere = change(json!({ "url": "https://tiles.example/{z}/{x}/{y}" }));
    seen.push(approved(&site, &assistant, "modify_gis_input", elsewhere).await.0);
    assert_eq!(site.run("list_gis_inputs", json!({})).await["layers"][0]["has_api_key"], false);

    seen.extend([listed, with_key, site.run("list_audit", json!({ "limit": 100 })).await]);
    assert!(!json!(seen).to_string().contains("s3cret"), "{seen:?}");
    approved(&site, &assistant, "delete_gis_input", layer).await;
    assert_eq!(site.run("list_gis_inputs", json!({})).await["count"], 0);
}

#[tokio::test]
async fn only_an_active_geocoder_is_asked() {
    async fn reverse(Query(asked): Query<HashMap<String, String>>) -> headgate_net::Json<Value> {
        headgate_net::Json(
            json!({ "display_name": format!("Lane at {:.5} for {}", asked["lat"], asked["key"]) }),
        )
    }
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/?key={{key}}", listener.local_addr().unwrap());
    let geocoder = axum::Router::new().route("/reverse", axum::routing::get(reverse));
    tokio::spawn(async { axum::serve(listener, geocoder).await });

    let (site, field) = (nursery().await, json!({ "target_name": "Field" }));
    site.run(
        "create_gis_input",
        json!({ "layer_type": "gis_nominatim", "params": { "url": url, "api_key": "a&b" } }),
    )
    .await;
    assert_says(&site.call(&person(), "get_address", field.clone()).await, "no geocoder");
    site.run("activate_gis_input", json!({ "layer_id": "gis_nominatim" })).await;
    assert_eq!(site.run("get_address", field).await["address"], "Lane at 52.52 for a&b");
}

//! Against a server on loopback that speaks each service's wire format.

use std::collections::HashMap;
use std::sync::Arc;

use axum::extract::Query;
use jiff::{Timestamp, ToSpan};
use parking_lot::Mutex;

use super::*;

type Queries = Arc<Mutex<Vec<HashMap<String, String>>>>;

/// In Seoul.
async fn site_served(service: &str, key: &str, status: u16, body: String) -> (Fixture, Queries) {
    let queries = Queries::default();
    let seen = queries.clone();
    let answer = async move |Query(query): Query<HashMap<String, String>>| {
        seen.lock().push(query);
        (http::StatusCode::from_u16(status).unwrap(), body.clone())
    };
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let address = listener.local_addr().unwrap();
    tokio::spawn(
        axum::serve(listener, axum::Router::new().route("/forecast", axum::routing::get(answer)))
            .into_future(),
    );
    let text = SITE.replace("52.52", "37.5665").replace("13.40", "126.978")
        + &format!("[forecast]\nservice = '{service}'\nkey = '{key}'\nurl = 'http://{address}/forecast'\n");
    (Fixture::with(&text, Settings::DEFAULT_TIME_TO_DECIDE).await, queries)
}

#[tokio::test]
async fn open_meteo_is_asked_once_and_a_missing_value_stays_missing() {
    let hour = |ahead: i64| Timestamp::now().as_second() + ahead * 3600;
    let body = json!({
        "latitude": 37.55, "longitude": 127.0, "generationtime_ms": 0.1, "utc_offset_seconds": 0, "timezone": "GMT",
        "hourly_units": { "time": "unixtime", "temperature_2m": "°C" },
        "hourly": {
            "time": [hour(-2), hour(1), hour(2)], "temperature_2m": [9.0, -1.5, 3.0],
            "relative_humidity_2m": [80, 81, 82], "precipitation": [0.0, 0.4, null],
            "precipitation_probability": [0, 60, null], "wind_speed_10m": [1.0, 2.5, 3.0],
            "wind_direction_10m": [10, 270, 280], "weather_code": [0, 61, 3],
        },
    });
    let (site, queries) = site_served("open-meteo", "s3cret", 200, body.to_string()).await;
    let all = site.run("get_weather_forecast", json!({})).await;
    assert_eq!(
        only(&all, &["count", "min_temperature", "total_precipitation"]),
        json!({ "count": 2, "min_temperature": -1.5, "total_precipitation": null })
    );
    assert!(
        all["attribution"].as_str().unwrap().contains("Open-Meteo.com") && all["hours"][0]["sky"] == "rain"
    );
    assert_eq!(site.run("get_weather_forecast", json!({ "hours": 1 })).await["total_precipitation"], 0.4);
    assert_eq!(column(&json!(*queries.lock()), "apikey"), json!(["s3cret"]));

    let exported = headgate_site::file::export(&site.gate.context().engine.site());
    let again = headgate_site::file::import(&exported, &site.gate.context().engine.site()).unwrap().site;
    assert_eq!(again, *site.gate.context().engine.site());
    let difference = site.apply(&exported.replace("s3cret", "other-s3cret")).await.to_string();
    assert!(difference.contains("forecast.key") && !difference.contains("s3cret"), "{difference}");
    site.run("get_weather_forecast", json!({})).await;
    assert_eq!(queries.lock().len(), 2);
}

#[tokio::test]
async fn the_kma_is_asked_for_its_grid_cell_and_answers_in_korean_time() {
    let at = Timestamp::from_second((Timestamp::now() + 2.hours()).as_second() / 3600 * 3600).unwrap();
    let local = jiff::tz::offset(9).to_datetime(at);
    let items = [("TMP", "7"), ("PCP", "1mm 미만"), ("POP", "30"), ("PTY", "0"), ("SKY", "4"), ("WSD", "-999")].map(|(category, value)| {
        json!({
            "baseDate": "20270104", "baseTime": "0500", "category": category, "fcstValue": value, "nx": 60, "ny": 127,
            "fcstDate": local.strftime("%Y%m%d").to_string(), "fcstTime": local.strftime("%H%M").to_string(),
        })
    });
    let body = json!({ "response": {
        "header": { "resultCode": "00", "resultMsg": "NORMAL_SERVICE" },
        "body": { "dataType": "JSON", "items": { "item": items }, "pageNo": 1, "numOfRows": 1000, "totalCount": 6 },
    } });
    for key in ["a+b/c==", "a%2Bb%2Fc%3D%3D"] {
        let (site, queries) = site_served("kma", key, 200, body.to_string()).await;
        let hour = &site.run("get_weather_forecast", json!({})).await["hours"][0];
        assert_eq!(time(&hour["time"]), at);
        assert_eq!(
            only(hour, &["temperature", "precipitation", "precipitation_range", "wind_speed", "sky"]),
            json!({ "temperature": 7.0, "precipitation": null, "precipitation_range": "under 1 mm", "wind_speed": null, "sky": "overcast" })
        );
        let query = only(&json!(queries.lock()[0]), &["serviceKey", "nx", "ny"]);
        assert_eq!(query, json!({ "serviceKey": "a+b/c==", "nx": "60", "ny": "127" }));
    }
}

#[tokio::test]
async fn a_fault_is_named_without_the_key_and_the_service_is_not_pressed() {
    let xml = "<OpenAPI_ServiceResponse><cmmMsgHeader><errMsg>SERVICE ERROR</errMsg>\
               <returnReasonCode>30</returnReasonCode></cmmMsgHeader></OpenAPI_ServiceResponse>";
    for (service, status, body, expected) in [
        ("kma", 200, xml, "does not accept the key"),
        ("kma", 200, r#"{"response":{"header":{"resultCode":"03","resultMsg":"NO_DATA"}}}"#, "the error 3"),
        ("open-meteo", 400, r#"{"error":true,"reason":"The key s3cret is invalid"}"#, "the error 400"),
        ("open-meteo", 200, "<html>", "not a forecast"),
    ] {
        let (site, queries) = site_served(service, "s3cret", status, body.to_owned()).await;
        for _ in 0..2 {
            let reply = site.call(&person(), "get_weather_forecast", json!({})).await.to_string();
            assert!(reply.contains(expected) && !reply.contains("s3cret"), "{reply}");
        }
        assert_eq!(queries.lock().len(), 1);
    }
    let unset = Fixture::new().await.call(&person(), "get_weather_forecast", json!({})).await;
    assert_eq!(unset["configured"], false);
}

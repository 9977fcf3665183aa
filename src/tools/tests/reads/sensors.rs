use jiff::{Timestamp, ToSpan};
use serde_json::json;

use super::probe::Probe;
use super::*;

const SOIL: &str = r#"
[board.soil]
profile = "sim-soil"

[[input]]
name = "Bed"
place = "Bench A"
board = "soil"
"#;

#[tokio::test]
async fn a_reading_is_a_number_only_while_it_is_good() {
    let probe = Probe::start(215, 603).await;
    let (site, arguments) = (site_with(&probe.site).await, json!({ "device_id": "probe" }));
    let good =
        eventually(&site, "get_sensor_reading", arguments.clone(), |reply| reply["status"] == "success")
            .await;
    assert_eq!(
        only(&good, &["name", "place", "measurement", "value", "unit"]),
        json!({ "name": "Probe", "place": "House 1 > Bench A", "measurement": "temperature", "value": 21.5, "unit": "°C" })
    );
    assert_eq!(
        only(&good["measurements"], &["value", "unit", "quality"]),
        json!([{ "value": 21.5, "unit": "°C", "quality": "good" }, { "value": 60.3, "unit": "%", "quality": "good" }])
    );
    let age = time(&good["now"]["farm_local"]).duration_since(time(&good["timestamp"])).as_secs();
    assert!(age.abs_diff(good["measurements"][0]["age_sec"].as_i64().unwrap()) <= 2, "{good}");

    probe.become_busy();
    let busy = eventually(&site, "get_sensor_reading", arguments, |reply| reply["status"] == "error").await;
    assert_eq!(only(&busy, &["call_state", "value", "timestamp"]), json!({ "call_state": "failed" }));
    let failed = json!({ "value": null, "quality": "fault" });
    assert_eq!(only(&busy["measurements"], &["value", "quality"]), json!([failed, failed]));
    let fault = busy["measurements"][0]["fault"].as_str().unwrap();
    assert_eq!(busy["message"], format!("There is no current value: Probe {fault}."));

    let brief = site.run("get_system_brief", json!({})).await;
    assert_eq!(brief["anomalies"]["sensors"]["items"], json!([{ "name": "Probe", "problem": fault }]));
    let past = site.run("get_sensor_detail", json!({ "loc_id": "Probe", "sensor_type": "temp" })).await;
    assert_eq!(past["series"][0]["quality_now"], "fault");
    assert_eq!(only(&past["series"][0]["stats"], &["min", "max"]), json!({ "min": 21.5, "max": 21.5 }));
}

#[tokio::test]
async fn one_impossible_value_does_not_hide_the_other() {
    let site = site_with(&Probe::start(32767, 603).await.site).await;
    let arguments = json!({ "device_ids": ["Probe", "House 1 air"] });
    let reply =
        eventually(&site, "get_sensor_reading", arguments, |reply| reply["status"] == "success").await;
    let probe = &reply["results"][0];
    assert_eq!(
        only(probe, &["measurement", "value", "unit"]),
        json!({ "measurement": "humidity", "value": 60.3, "unit": "%" })
    );
    assert_eq!(
        only(&probe["measurements"][0], &["value", "fault"]),
        json!({ "value": null, "fault": "reported 3276.7, which is outside its range" })
    );
}

#[tokio::test]
async fn history_gives_the_last_readings_and_sums_up_the_whole_range() {
    let probe = Probe::start(0, 0).await;
    probe.become_busy();
    let site = site_with(&probe.site).await;
    let ask = async |more: Value| {
        let mut arguments = json!({ "loc_id": "Probe", "sensor_type": "온도" });
        arguments.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        site.run("get_sensor_detail", arguments).await
    };
    let empty = ask(json!({})).await;
    assert_eq!(empty["message"], "Nothing was recorded in this time range.");
    assert_eq!(only(&empty["series"], &["readings", "stats"]), json!([{ "readings": [], "stats": null }]));

    // Half an hour ago it was 0 °C, and one degree more for each hour before that.
    let (context, now) = (site.gate.context(), Timestamp::now());
    let layout = context.engine.site();
    let input = &layout.inputs[1];
    let at = |hours: i32| now - (30 + 60 * hours).minutes();
    let samples = (0..48).rev().map(|hours| (at(hours), f64::from(hours)));
    context.history.import(input.id, &layout.measurements(input)[0], samples).await.unwrap();

    let day = &ask(json!({})).await["series"][0];
    assert_eq!(day["stats"], json!({ "min": 0.0, "max": 23.0, "avg": 11.5, "count": 24 }));
    assert_eq!(column(&day["readings"], "v"), (0..20).rev().map(f64::from).collect::<Value>());
    let week = ask(json!({ "time_range": "7d", "limit": 1 })).await;
    assert_eq!(
        only(&week["series"], &["device_name", "device_kind", "measurement", "readings", "total_readings"]),
        json!([{
            "device_name": "Probe", "device_kind": "input", "measurement": "temperature", "total_readings": 48,
            "readings": [{ "t": layout.local_time(at(0)), "v": 0.0, "u": "°C" }],
        }])
    );
    assert_eq!(ask(json!({ "time_range": "1h" })).await["series"][0]["total_readings"], 1);
}

#[tokio::test]
async fn a_place_is_answered_by_all_its_sensors_of_the_type() {
    let site = site_with(SOIL).await;
    let (air, humidity) = ("House 1 air temperature", "House 1 air humidity");
    let (moisture, soil) = ("Bed volumetric_water_content", "Bed temperature");
    for (place, sensor_type, expected) in [
        ("House 1", "", vec![air, humidity, moisture, soil]),
        ("Bench A", "", vec![moisture, soil]),
        ("House 1", "Temp", vec![air, soil]),
        ("House 1", "weather", vec![air, humidity]),
        ("House 1", "토양 수분", vec![moisture]),
        ("House 1", "volumetric_water_content", vec![moisture]),
        ("House 1", "soil_temperature", vec![soil]),
        ("House 1", "기온", vec![air]),
    ] {
        let reply =
            site.run("get_sensor_detail", json!({ "loc_id": place, "sensor_type": sensor_type })).await;
        let series = reply["series"].as_array().unwrap().iter();
        let found =
            series.map(|one| ["device_name", "measurement"].map(|key| one[key].as_str().unwrap()).join(" "));
        assert_eq!(found.collect::<Vec<_>>(), expected, "{place} {sensor_type}");
    }
    let none =
        site.call(&person(), "get_sensor_detail", json!({ "loc_id": "Bed", "sensor_type": "co2" })).await;
    assert_eq!(
        only(&none, &["call_state", "available_measurements"]),
        json!({ "call_state": "failed", "available_measurements": ["temperature", "volumetric_water_content"] })
    );
}

#[tokio::test]
async fn a_place_without_a_sensor_says_so() {
    let site = Fixture::new().await;
    let reply = site.run("get_sensor_detail", json!({ "loc_ids": ["Bench A", "House 1"] })).await;
    assert_eq!(
        only(&reply["results"], &["status", "error", "sensors_total"]),
        json!([{ "status": "error", "error": "Bench A has no sensor." }, { "status": "success", "sensors_total": 1 }])
    );
}

use headgate_control::{Ending, Entry, Happening, Run};
use headgate_store::journal;
use jiff::{SignedDuration, Timestamp, ToSpan};

use super::*;

/// On a board that never answers, so that all their readings are the test's.
fn site_text(sensors: &[(&str, &str, &str)]) -> String {
    let mut text =
        format!("{SITE}[bus.dead]\nkind = 'modbus-rtu'\nport = '/nonexistent/serial'\nbaud = 9600\n");
    for (unit, (name, profile, place)) in (1..).zip(sensors) {
        text += &format!("[board.unit{unit}]\nprofile = '{profile}'\nbus = 'dead'\nunit = {unit}\n");
        text += &format!("[[input]]\nname = '{name}'\nboard = 'unit{unit}'\nevery = '1m'\n{place}\n");
    }
    text
}

async fn site_of(text: &str) -> Fixture {
    Fixture::with(text, Settings::DEFAULT_TIME_TO_DECIDE).await
}

/// A reading for each of the last `minutes`, from how many minutes ago it was.
async fn fill(site: &Fixture, reading: &str, minutes: i64, value: impl Fn(i64) -> Option<f64>) {
    let (context, now) = (site.gate.context(), Timestamp::now());
    let (whole, (name, measurement)) = (context.engine.site(), reading.split_once('.').unwrap());
    let input = whole.inputs.iter().find(|input| input.name.as_str() == name).unwrap();
    let measurement = whole.measurements(input).iter().find(|own| own.name == measurement).unwrap();
    let samples = (1..=minutes).rev().filter_map(|ago| Some((now - ago.minutes(), value(ago)?)));
    context.history.import(input.id, measurement, samples).await.unwrap();
}

async fn ran(site: &Fixture, name: &str, ended_hours_ago: i64, hours: u64) {
    let context = site.gate.context();
    let output =
        context.engine.site().outputs.iter().find(|output| output.name.as_str() == name).unwrap().clone();
    let (at, delivered) = (Timestamp::now() - ended_hours_ago.hours(), Duration::from_hours(hours));
    let run: Run = serde_json::from_value(json!({
        "output": output.id, "name": name, "started": at - delivered, "causes": [], "delivered": delivered,
    }))
    .unwrap();
    let entry = Entry { at, what: Happening::Ran { run, ending: Ending::Completed } };
    context.store.write(move |db| journal::append(db, &entry)).await.unwrap();
}

#[track_caller]
fn assert_near(value: &Value, expected: f64, within: f64) {
    assert!(
        value.as_f64().is_some_and(|value| (value - expected).abs() <= within),
        "{value}, not {expected}"
    );
}

#[tokio::test]
async fn a_summary_agrees_with_the_detail_and_a_dead_sensor_has_no_value() {
    let site = site_of(&site_text(&[("Probe", "xy-md02", "place = 'Bench A'")])).await;
    fill(&site, "Probe.temperature", 9000, |ago| Some((ago % 97) as f64 / 4.0)).await;
    let arguments = json!({ "zone_ids": ["Bench A", "Barn"], "time_range": "7d" });
    let summary = site.run("get_zone_sensor_summary", arguments).await;
    let detail = site.run("get_sensor_detail", json!({ "loc_id": "Probe", "time_range": "7d" })).await;
    let sensors = &summary["zones"][0]["sensors"];
    assert_eq!(column(sensors, "stats"), column(&detail["series"], "stats"));
    assert!(column(sensors, "stats").to_string().contains("\"count\":9000"), "{summary}");
    assert_eq!(
        (column(sensors, "last_value"), &summary["unresolved"]),
        (json!([null, null]), &json!(["Barn"]))
    );

    let nested = site.run("get_zone_sensor_summary", json!({ "zone_ids": ["House 1", "Bench A"] })).await;
    for zone in nested["zones"].as_array().unwrap() {
        assert!(column(&zone["sensors"], "stats").to_string().contains("\"count\":9000"), "{zone}");
    }

    // Its readings are still in memory.
    let live = json!({ "measurement_type": "humidity" });
    eventually(&site, "get_zone_sensor_summary", live, |reply| {
        reply["zones"][0]["sensors"][0]["stats"].is_object()
    })
    .await;
}

#[tokio::test]
async fn each_kind_of_anomaly_is_found_and_a_sound_history_has_none() {
    let names = ["Sound", "Stuck", "Jumpy", "Patchy", "Cold"];
    let text = site_text(&names.map(|name| (name, "xy-md02", "place = 'Bench A'")))
        + "[[alarm]]\nname = 'Frost'\nreading = 'Cold.temperature'\nbelow = 2\n";
    let (site, wave) = (site_of(&text).await, |ago: i64| 15.0 + 5.0 * (ago as f64 / 100.0).sin());
    fill(&site, "Sound.temperature", 1400, |ago| Some(wave(ago))).await;
    fill(&site, "Sound.humidity", 1400, |_| Some(100.0)).await;
    fill(&site, "Stuck.temperature", 1400, |ago| Some(wave(ago.max(420)))).await;
    fill(&site, "Jumpy.temperature", 1400, |ago| Some(if ago == 300 { 55.0 } else { wave(ago) })).await;
    fill(&site, "Patchy.temperature", 1400, |ago| (!(200..400).contains(&ago)).then(|| wave(ago))).await;
    fill(&site, "Cold.temperature", 1400, |ago| Some(wave(ago) - 10.0)).await;
    let report = site.run("get_anomalies", json!({ "scope_id": "Bench A" })).await;
    let found = report["anomalies"]["items"].as_array().unwrap().iter();
    let found: Vec<_> = found.map(|row| json!([row["kind"], row["device_name"]])).collect();
    assert_eq!(json!(found[..5]), json!(names.map(|name| ["no_reading", name])));
    assert_eq!(
        json!(found[5..]),
        json!([["out_of_range", "Cold"], ["stuck", "Stuck"], ["jump", "Jumpy"], ["gap", "Patchy"]])
    );
}

#[tokio::test]
async fn degree_days_are_by_local_day_and_a_day_without_readings_has_none() {
    let site = site_of(&site_text(&[("Probe", "xy-md02", "place = 'Bench A'")])).await;
    fill(&site, "Probe.temperature", 3 * 1440, |_| Some(22.0)).await;
    let status = site.run("get_cumulative_status", json!({ "zone_id": "Bench A", "days": 6 })).await;
    let (days, zone) = (&status["gdd"]["days"], site.gate.context().engine.site().timezone.clone());
    let midnight = |day: &Value| zone.to_timestamp(day["date"].as_str().unwrap().parse().unwrap()).unwrap();
    let length = midnight(&days[4]).duration_since(midnight(&days[3]));
    assert_near(&days[3]["value"], 12.0 * length.div_duration_f64(SignedDuration::from_hours(24)), 0.01);
    assert_eq!(only(&days[0], &["value", "complete"]), json!({ "value": null, "complete": false }));
    assert_near(&status["gdd"]["total"], 36.0, 0.02);
    assert_eq!((&status["gdd"]["sensor"], &status["dli"]), (&json!("Probe"), &Value::Null));
}

#[tokio::test]
async fn light_is_summed_from_the_sensor_of_the_place_around() {
    let site = site_with(
        "[board.sun]\nprofile = 'sim-light'\n[[input]]\nname = 'Sun'\nplace = 'House 1'\nboard = 'sun'",
    )
    .await;
    fill(&site, "Sun.light", 2 * 1440, |ago| (ago > 60).then_some(100.0)).await;
    let status = site.run("get_cumulative_status", json!({ "zone_id": "Bench A" })).await;
    assert_near(&status["dli"]["total"], 100.0 * 47.0 * 3600.0 / 1e6, 0.02);
}

#[tokio::test]
async fn use_comes_from_meters_or_run_times_and_says_which() {
    let text = site_text(&[("Mains", "sdm120", ""), ("Silent", "sdm120", "")])
        .replace("channel = 4", "channel = 4\nwatts = 600")
        .replace("channel = 2", "channel = 2\nflow = 10");
    let site = site_of(&text).await;
    let mains = site.gate.context().engine.site();
    let counter = mains.measurements(&mains.inputs[1]).iter().map(|own| own.name.as_str());
    let counter = counter.filter(|name| ["energy", "energy_import"].contains(name)).max().unwrap();
    // 0.1 kWh a minute, and a new meter 10 days ago.
    let since = |start: i64, ago: i64| (start - ago) as f64 / 10.0;
    let value = |ago| Some(if ago > 14_400 { 5000.0 + since(28_800, ago) } else { since(14_401, ago) });
    fill(&site, &format!("Mains.{counter}"), 28_800, value).await;
    ran(&site, "Lamp", 23, 5).await;
    ran(&site, "Lamp", 2, 2).await;
    ran(&site, "Valve A", 1, 1).await;
    ran(&site, "Valve B", 1, 1).await;

    let day = site.run("get_energy_report", json!({})).await;
    assert_near(&day["energy"]["estimated"], 1.8, 0.02);
    assert_near(&day["energy"]["metered"], 144.0, 0.5);
    assert_eq!(
        only(&day["energy"]["meters"]["items"][0], &["name", "amount"]),
        json!({ "name": "Silent", "amount": null })
    );
    assert_eq!(
        only(&day["water"], &["metered", "estimated"]),
        json!({ "metered": null, "estimated": 600.0 })
    );
    assert_eq!(day["water"]["estimates"]["items"][0]["source"], "stated_flow_times_run_time");
    assert_eq!(day["water"]["not_counted"]["items"], json!(["Valve B"]));

    let month = site.run("get_energy_report", json!({ "period": "monthly" })).await;
    assert_eq!(
        only(&month["energy"]["meters"]["items"][1], &["amount", "coverage_percent", "counter_resets"]),
        json!({ "amount": 2879.9, "coverage_percent": 66.7, "counter_resets": 1 })
    );
}

#[tokio::test]
async fn a_metered_valve_is_not_estimated_as_well() {
    let meter =
        "[board.meter]\nprofile = 'sim-flow'\n[[input]]\nname = 'Meter'\nboard = 'meter'\nevery = '1m'\n";
    let site =
        site_of(&(SITE.replace("channel = 2", "channel = 2\nflow = 10\nmeter = 'Meter'") + meter)).await;
    fill(&site, "Meter.flow", 5000, |ago| Some(if (2000..2060).contains(&ago) { 9.0 } else { 0.0 })).await;
    ran(&site, "Valve A", 33, 1).await;
    let water = &site.run("get_energy_report", json!({ "period": "weekly" })).await["water"];
    assert_near(&water["metered"], 540.0, 3.0);
    assert_eq!(
        (&water["estimated"], &water["meters"]["items"][0]["source"]),
        (&Value::Null, &json!("meter_rate"))
    );
}

#[tokio::test]
async fn the_weather_is_that_outdoors() {
    let indoors = Fixture::new().await;
    assert_eq!(indoors.call(&person(), "get_weather", json!({})).await["call_state"], "failed");
    assert_eq!(
        indoors.run("get_weather", json!({ "zone_name": "House 1" })).await["readings"][0]["indoors"],
        true
    );

    let gauge = "[board.rain]\nprofile = 'sim-rain'\n[[input]]\nname = 'Gauge'\nboard = 'rain'\n";
    let site = site_of(&(site_text(&[("Mast", "xy-md02", ""), ("Soil", "soil-jxct", "")]) + gauge)).await;
    fill(&site, "Gauge.rain", 600, |ago| Some(if ago > 300 { 40.0 } else { 43.5 })).await;
    let weather = site.run("get_weather", json!({})).await;
    assert_eq!(column(&weather["readings"], "device_name"), json!(["Mast", "Mast", "Gauge"]));
    assert_near(&weather["rain_last_24h"][0]["amount"], 3.5, 0.2);
}

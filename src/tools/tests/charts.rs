use headgate_control::{Cause, Ending, Entry, Happening, Run};
use headgate_store::journal;
use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

use super::fixture::{Fixture, SITE, person};
use super::samples::{assert_refused, on, site_of, site_text};

/// Midnight in Berlin, on the day before its clocks go forward.
const START: i64 = 1_774_652_400;
const DAY: i64 = 86_400;

fn at(second: i64) -> Timestamp {
    Timestamp::from_second(second).unwrap()
}

async fn ran(site: &Fixture, output: &str, ended: Timestamp, minutes: u64, litres: Option<f64>) {
    let settings = site.gate.context().engine.site();
    let output = settings.outputs.iter().find(|own| own.name.as_str() == output).unwrap();
    let delivered = std::time::Duration::from_mins(minutes);
    let (name, started, causes) = (output.name.clone(), ended - delivered, vec![Cause::Valves]);
    let run = Run { output: output.id, name, started, causes, delivered, litres };
    let entry = Entry { at: ended, what: Happening::Ran { run, ending: Ending::Completed } };
    site.gate.context().store.write(move |db| journal::append(db, &entry)).await.unwrap();
}

async fn chart(site: &Fixture, from: i64, to: i64) -> Value {
    let asked =
        json!({ "series": ["House 1 air.temperature"], "outputs": ["Valve A"], "from": from, "to": to });
    site.run("get_chart", asked).await
}

#[tokio::test]
async fn a_chart_goes_by_local_days_keeps_its_gaps_and_grows_finer_when_zoomed() {
    let site = site_of(&SITE.replace("every = \"1s\"", "every = \"10m\"")).await;
    let settings = site.gate.context().engine.site();
    let input = &settings.inputs[0];
    let temperature = settings.measurements(input).iter().find(|it| it.name == "temperature").unwrap();
    let days = [(0, 10.0), (4, 30.0)].into_iter();
    let samples =
        days.flat_map(|(day, value)| (0..120).map(move |n| (at(START + day * DAY + n * 600), value)));
    site.gate.context().history.import(input.id, temperature, samples).await.unwrap();
    ran(&site, "Valve A", at(START + 600), 30, None).await;
    ran(&site, "Valve B", at(START + 600), 5, None).await;

    let year = chart(&site, START - 200 * DAY, START + 100 * DAY).await;
    assert_eq!(year["step"], DAY);
    let summer_midnight = START + 4 * DAY - 3600;
    let points =
        json!([[START, [10.0, 10.0, 10.0]], [START + DAY, null], [summer_midnight, [30.0, 30.0, 30.0]]]);
    assert_eq!(year["series"][0]["points"], points);

    let hour = chart(&site, START, START + 3599).await;
    let points = hour["series"][0]["points"].as_array().unwrap();
    assert!(points.len() >= 6 && points.iter().all(|point| point[1].is_array()), "{points:?}");
    assert_eq!(hour["runs"][0]["spans"], json!([[START, START + 600]]));
    assert_eq!(hour["runs"][0]["seconds"], 600);

    for (from, to) in [(5, 5), (-1, 5), (0, i64::MAX), (i64::MAX - 1, i64::MAX)] {
        let reply = site.call(&person(), "get_chart", json!({ "from": from, "to": to })).await;
        assert_refused(&reply, "invalid_arguments");
    }
}

async fn with_metered_valves() -> Fixture {
    let metered = "supply = \"Pump\"\nflow = 2\nmeter = \"Meter\"";
    let meter = "[board.meter]\nprofile = 'sim-flow'\n[[input]]\nname = 'Meter'\nboard = 'meter'\n";
    site_of(&(SITE.replace("supply = \"Pump\"", metered) + meter)).await
}

#[tokio::test]
async fn litres_go_with_the_time_of_runs_that_reach_past_either_end_of_the_period() {
    let site = with_metered_valves().await;
    ran(&site, "Valve A", Timestamp::now() - 23.hours(), 240, Some(480.0)).await;
    let zone = async || {
        let mut usage = site.run("get_zone_usage", json!({ "period": "daily" })).await;
        let zones = usage["zones"].as_array_mut().unwrap();
        let zone = zones.iter_mut().find(|zone| zone["name"] == "Valve A").unwrap().take();
        let [seconds, litres] = ["seconds", "litres"].map(|key| zone[key].as_f64().unwrap());
        assert!((3500.0..3700.0).contains(&seconds) && (litres - seconds / 30.0).abs() < 1e-6, "{zone}");
        zone["is_metered"].clone()
    };
    assert_eq!(zone().await, true);
    site.run("operate_device", on("Valve A")).await;
    site.wait_until_on(&["Pump", "Valve A"]).await;
    assert_eq!(zone().await, false);
}

#[tokio::test]
async fn a_zone_is_metered_only_if_each_of_its_runs_was() {
    let site = with_metered_valves().await;
    let ended = Timestamp::now() - 1.hour();
    for (valve, litres) in
        [("Valve A", Some(7.0)), ("Valve A", Some(8.0)), ("Valve B", Some(7.0)), ("Valve B", None)]
    {
        ran(&site, valve, ended, 10, litres).await;
    }
    let usage = site.run("get_zone_usage", json!({ "period": "weekly" })).await;
    let zones = usage["zones"].as_array().unwrap().iter();
    let zones: Value = zones.map(|zone| json!([zone["name"], zone["litres"], zone["is_metered"]])).collect();
    assert_eq!(zones, json!([["Valve A", 15.0, true], ["Valve B", 40.0, false]]));
}

#[tokio::test]
async fn the_week_has_active_sequences_and_reservations() {
    let site = site_of(&site_text()).await;
    let day =
        |days: i64| site.gate.context().engine.site().local_time(Timestamp::now() + (24 * days).hours());
    let reservation = json!({
        "device_id": "Lamp", "state": "on", "duration_minutes": 8, "repeat": "daily",
        "scheduled_time": format!("{:.10}T13:00", day(2)), "until": format!("{:.10}", day(4)),
    });
    site.run("schedule_device_control", reservation).await;
    let totals = site.run("get_week_plan", json!({})).await["totals"].take();
    assert_eq!(totals.as_array().unwrap().len(), 1);
    assert_eq!((&totals[0]["name"], &totals[0]["seconds"]), (&json!("Lamp"), &json!(1440.0)));

    site.run("activate_function", json!({ "function_id": "Morning" })).await;
    let totals = site.run("get_week_plan", json!({})).await["totals"].take();
    assert_eq!(totals[1]["name"], "Valve A");
    assert!((6..=7).contains(&totals[1]["runs"].as_u64().unwrap()), "{totals}");
}

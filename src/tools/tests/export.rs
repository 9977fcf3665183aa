use headgate_control::{Cause, Ending, Entry, Happening, Run};
use headgate_store::journal;
use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

use super::fixture::Fixture;

async fn pages(site: &Fixture, tool: &str, mut arguments: Value) -> Vec<Value> {
    let mut rows = Vec::new();
    loop {
        let mut page = site.run(tool, arguments.clone()).await;
        rows.append(page["rows"].as_array_mut().unwrap());
        if page["next"].is_null() {
            return rows;
        }
        arguments["cursor"] = page["next"].take();
    }
}

#[tokio::test]
async fn pages_hold_each_sample_of_a_local_day_once_when_the_clocks_go_back() {
    let site = Fixture::new().await;
    let (context, start) = (site.gate.context(), "2025-10-25T20:00:00Z".parse::<Timestamp>().unwrap());
    let settings = context.engine.site();
    let input = &settings.inputs[0];
    let samples = start.series(10.seconds()).take(30 * 360).map(|at| (at, -2.5));
    context.history.import(input.id, &settings.measurements(input)[0], samples).await.unwrap();
    let day = json!({ "from": "2025-10-26", "to": "2025-10-26", "devices": ["House 1"] });
    let rows = pages(&site, "export_history", day).await;
    let points: Vec<_> = rows.iter().flat_map(|row| row["points"].as_array().unwrap()).collect();
    assert_eq!(points.len(), 25 * 360);
    assert_eq!(*points[0], json!(["2025-10-26T00:00:00+02:00", -2.5, false]));
    assert_eq!(points[points.len() - 1][0], "2025-10-26T23:59:50+01:00");
}

#[tokio::test]
async fn runs_are_picked_by_day_and_device() {
    let site = Fixture::new().await;
    let (context, mut entries) = (site.gate.context(), Vec::new());
    for output in &context.engine.site().outputs {
        for at in ["2025-06-01T21:59:00Z", "2025-06-01T22:01:00Z"].map(|at| at.parse().unwrap()) {
            let (name, delivered) = (output.name.clone(), std::time::Duration::from_millis(1500));
            let run = Run {
                output: output.id,
                name,
                started: at,
                causes: vec![Cause::Valves],
                delivered,
                litres: None,
            };
            entries.push(Entry { at, what: Happening::Ran { run, ending: Ending::Completed } });
        }
    }
    context
        .store
        .write(move |db| entries.iter().try_for_each(|entry| journal::append(db, entry)))
        .await
        .unwrap();
    let rows = pages(&site, "export_runs", json!({ "from": "2025-06-02", "devices": ["Bench A"] })).await;
    assert_eq!(
        json!([rows.len(), rows[0]["output"], rows[0]["ended"], rows[0]["seconds"]]),
        json!([1, "Valve A", "2025-06-02T00:01:00+02:00", 1.5])
    );
}

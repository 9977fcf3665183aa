//! Charts' points, their table, and downloads.

use jiff::Timestamp;

use super::*;

/// 2026-03-01 00:00 in Berlin.
const START: i64 = 1_772_319_600;
const TEMPERATURE: &str = "series=House+1+air.temperature";

/// A sample each second for two hours, but for ten minutes after the first hour.
async fn with_history() -> Served {
    let served = Served::new().await;
    let context = served.site.gate.context();
    let site = context.engine.site();
    let temperature = site.measurements(&site.inputs[0]).iter().find(|it| it.name == "temperature").unwrap();
    let seconds = (0..7200).filter(|second| !(3600..4200).contains(second));
    let samples =
        seconds.map(|second| (Timestamp::from_second(START + second).unwrap(), (second % 2) as f64));
    context.history.import(site.inputs[0].id, temperature, samples).await.unwrap();
    served
}

#[tokio::test]
async fn points_and_their_table_keep_a_gap_and_the_sites_days() {
    let served = with_history().await;
    let mut browser = served.signed_in("Mo", "monitor").await;
    let query = format!("{TEMPERATURE}&first=2026-03-01&last=2026-03-01");
    let points = browser.get(&format!("/history/points?{query}")).await.json();
    assert_eq!((&points["chart"]["from"], &points["chart"]["step"]), (&json!(START), &json!(120)));
    assert_eq!(points["chart"]["series"][0]["points"][30], json!([START + 3600, null]));
    assert_eq!(points["labels"], json!(["House 1 air · temperature"]));
    let table = browser.get(&format!("/history/table?{query}")).await;
    table.assert_says(&["00:58</th><td>0.5<small>0 – 1</small>", "01:00</th><td>–</td>"]);

    for unfit in ["from=9&to=3", "range=soon", "series=House+1+air.mood", "from=0&to=9223372036854775807"] {
        assert_eq!(browser.get(&format!("/history/points?{unfit}")).await.status, 400, "{unfit}");
    }
    for path in ["/history", "/history/usage"] {
        assert_eq!(browser.get(path).await.status, 200);
    }
    assert_eq!(served.browser().get("/history/points").await.status, 303);
}

#[tokio::test]
async fn a_download_has_every_page_of_samples() {
    let served = with_history().await;
    let mut browser = served.signed_in("admin", "admin").await;
    let file =
        browser.get(&format!("/history/samples.csv?{TEMPERATURE}&from={START}&to={}", START + 60)).await;
    assert_eq!(
        file.header("content-disposition"),
        "attachment; filename=\"samples_2026-03-01_2026-03-01.csv\""
    );
    file.assert_says(&["\u{feff}time,sensor,", "\"2026-03-01T01:59:59+01:00\",\"House 1 air\""]);
    assert_eq!(file.body.matches("\"temperature\"").count(), 6600);
    assert_eq!(browser.get("/history/runs.csv?output=Nothing").await.status, 404);
}

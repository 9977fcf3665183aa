use serde_json::json;

use crate::harness::{SITE, Site};

#[test]
fn the_demo_has_two_weeks_of_history_and_its_printed_key_works() {
    let site = Site::empty();
    let (mut demo, key) = site.demo();

    let arguments = json!({ "loc_id": "Bench A soil", "sensor_type": "moisture", "time_range": "15d" });
    let stats = &site.ask(&key, "get_sensor_detail", arguments)["series"][0]["stats"];
    let number = |name: &str| stats[name].as_f64().unwrap();
    assert!(number("count") >= 14.0 * 288.0 && number("max") > number("min") + 3.0, "{stats}");
    assert_eq!(site.json(&["log", "Bench A valve", "--json", "-n", "13"]).as_array().unwrap().len(), 13);
    assert_eq!(site.ask(&key, "search_notes", json!({ "query": "관수는" }))["count"], 1);
    assert!(site.ok(&["advice", "list"]).contains("drippers"));
    assert!(site.ok(&["csv", "runs", "--device", "Bench A"]).matches("sequence Morning").count() >= 13);
    let history = site.ok(&["csv", "history", "--device", "Bench A soil"]);
    assert!(history.matches("volumetric_water_content").count() >= 14 * 288);
    assert_eq!(site.json(&["status", "--json"])["alarms"], json!([]));

    let log = demo.0.stderr.take().unwrap();
    drop(demo);
    let log = std::io::read_to_string(log).unwrap();
    assert!(log.contains("Listening") && !log.contains("sign in") && !log.contains("clock"), "{log}");
}

#[test]
fn the_demo_leaves_a_real_site_alone() {
    let ran = Site::with(SITE).run(&["demo", "--listen", "127.0.0.1:0"]);
    assert!(ran.code == 1 && ran.err.contains("real site"), "{ran:?}");
}

use serde_json::json;

use super::*;

/// 40 houses, each with 8 valves, 16 sensors and a sequence.
fn estate() -> String {
    let mut text =
        String::from("name = \"Estate\"\ntimezone = \"UTC\"\n[board.air]\nprofile = \"sim-air\"\n");
    for house in 0..40 {
        text += &format!("[[place]]\nname = \"House {house}\"\nkind = \"facility\"\n");
        text += &format!("[board.relays{house}]\nprofile = \"sim-relays\"\n");
        let place = format!("place = \"House {house}\"");
        for channel in 1..=8 {
            text += &format!("[[output]]\nname = \"Valve {house}-{channel}\"\nkind = \"valve\"\n{place}\n");
            text += &format!("board = \"relays{house}\"\nchannel = {channel}\n");
        }
        for number in 0..16 {
            text += &format!("[[input]]\nname = \"Air {house}-{number}\"\n{place}\nboard = \"air\"\n");
        }
        text += &format!("[[sequence]]\nname = \"Water {house}\"\nactive = true\nstart = \"06:00\"\n");
        text += &format!("steps = [{{ outputs = [\"Valve {house}-1\"], run = \"10m\" }}]\n");
    }
    text
}

#[tokio::test]
async fn answers_stay_small_on_a_large_site_and_say_that_they_are_cut() {
    let site = Fixture::with(&estate(), Settings::DEFAULT_TIME_TO_DECIDE).await;
    for house in 0..12 {
        switch_on(&site, &format!("Valve {house}-2"), 600).await;
    }
    let ask = async |tool, arguments, most_bytes| {
        let reply = site.run(tool, arguments).await;
        let bytes = reply.to_string().len();
        assert!(bytes < most_bytes, "{tool} gives {bytes} bytes");
        reply
    };
    let brief = ask("get_system_brief", json!({}), 6000).await;
    assert_eq!(
        (&brief["devices"]["device_count"], &brief["spatial"]["truncated"]),
        (&json!(960), &json!(true))
    );
    assert_eq!(
        only(&brief["next_starts"], &["total", "truncated"]),
        json!({ "total": 40, "truncated": true })
    );
    assert_eq!(brief["running"]["outputs"]["truncated"], true);

    for (tool, arguments, total) in [
        ("get_device_list", json!({}), 960),
        ("search_devices", json!({ "query": "valve" }), 320),
        ("get_spatial_tree", json!({ "depth": 0 }), 1000),
    ] {
        let page = only(&ask(tool, arguments, 16_000).await, &["count", "total", "next_offset"]);
        assert_eq!(page, json!({ "count": 100, "total": total, "next_offset": 100 }), "{tool}");
    }
    assert_eq!(site.run("get_device_list", json!({ "limit": 9999 })).await["count"], 500);

    let history = ask("get_sensor_detail", json!({ "loc_ids": ["House 1", "House 2"] }), 30_000).await;
    assert_eq!(
        only(&history["results"][1], &["sensors_total", "truncated", "message"]),
        json!({ "sensors_total": 16, "truncated": true, "message": "Only 10 of 16 sensors are shown. Name a smaller place, or the sensors." })
    );
}

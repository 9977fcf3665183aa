//! What a year's work leaves in each block: the map, plots, notes, advice, jobs and knowledge, entered through the tools.

use anyhow::Result;
use serde_json::{Value, json};

use super::script::day;
use super::site::{self, beds};
use crate::person::Person;

const NOTES_PER_BED: i32 = 15;
const CROPS: [&str; 4] = ["Lettuce", "Leek", "Basil", "Tomato"];
const FINDINGS: [&str; 3] = [
    "Aphids on the plants by the path. Released lacewings; look again in a week.",
    "Two drippers were blocked and the last plants were wilting. Rinsed the filter and flushed the line.",
    "Tipburn on a few heads after the warm days. Water in the morning, so that the leaves are dry by night.",
];

pub fn write(person: &mut Person, blocks: u16) -> Result<()> {
    let mut call = |tool: &str, arguments: Value| person.call(tool, arguments);
    call("import_map", json!({ "text": site::map(blocks).to_string() }))?;
    for crop in CROPS {
        let stage = |name: &str, days: Option<u16>| json!({ "name": name, "days": days, "targets": { "temp_day": 21, "temp_night": 16 } });
        let stages = [stage("Seedling", Some(12)), stage("Growing", Some(40)), stage("Harvest", None)];
        call(
            "create_program",
            json!({ "name": crop, "subject": crop, "source_note": "Invented", "base_temp_c": 4, "stages": stages }),
        )?;
    }
    for prefix in (0..blocks).map(site::prefix) {
        for (index, place) in ["Bench A".into(), "Bench B".into()].into_iter().chain(beds()).enumerate() {
            let place = format!("{prefix}{place}");
            for (season, crop) in (0..).zip(CROPS) {
                let (name, began) = (format!("{place} {crop}"), 90 * season - 350);
                let plot = json!({ "name": name, "subject": crop, "zone_id": place, "started_on": day(began), "program_id": crop, "auto_advance": true });
                let plot = call("create_plot", plot)?["plot_id"].take();
                if season < 3 {
                    call("end_plot", json!({ "plot_id": plot, "ended_on": day(began + 85) }))?;
                }
            }
            for (number, text) in (1..=NOTES_PER_BED).zip(FINDINGS.iter().cycle()) {
                let name = format!("{place}, round {number}");
                call(
                    "create_note",
                    json!({ "name": name, "note": text, "target_name": place, "tags": "scouting" }),
                )?;
            }
            let text = FINDINGS[index % FINDINGS.len()];
            call(
                "add_knowledge",
                json!({ "heading": format!("Growing in {place}"), "content": text, "tags": place }),
            )?;
            let advice = call(
                "submit_advice",
                json!({ "title": format!("Look at {place}"), "advice": text, "scope_id": place }),
            )?;
            if index > 0 {
                call("review_advice", json!({ "advice_id": advice["advice_id"], "accept": true }))?;
            }
            let work = json!({ "date": day(1), "content": "Scout", "target_name": place, "repeat": "weekly", "until": day(90) });
            call("add_schedule", work)?;
        }
        let reservation = json!({
            "device_id": format!("{prefix}Tomato drip"), "state": "on", "duration_minutes": 8,
            "scheduled_time": format!("{}T18:00", day(1)), "repeat": "daily", "until": day(30),
        });
        call("schedule_device_control", reservation)?;
    }
    Ok(())
}

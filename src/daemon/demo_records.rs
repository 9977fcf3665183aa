//! What the demo's staff and their assistant have written down.

use anyhow::Result;
use headgate_tools::Gate;
use serde_json::{Value, json};

use super::demo_grounds::call;

fn calls() -> Vec<(&'static str, Value)> {
    let note = |name: &str, target: &str, tags: &str, text: &str| {
        ("create_note", json!({ "name": name, "target_name": target, "tags": tags, "note": text }))
    };
    let widget = |kind: &str, name: &str, options: Value| {
        (
            "create_widget",
            json!({ "tab_id": "Overview", "widget_type": kind, "name": name, "options": options }),
        )
    };
    let moisture = |sensor: &str| json!({ "sensor": sensor, "measurement": "volumetric_water_content" });
    vec![
        note(
            "Last winter's frost",
            "Field",
            "frost",
            "The sprinkler line burst at the corner. Drain it before the first frost.",
        ),
        ("archive_note", json!({ "note_id": "Last winter's frost" })),
        note(
            "Filter cleaned",
            "Pump",
            "maintenance",
            "Rinsed the disc filter; it was half blocked with algae.",
        ),
        note(
            "Aphids on the basil",
            "Bench A",
            "pests, basil",
            "Aphids on six trays by the door. Released lacewings; look again in a week.",
        ),
        note(
            "Two drippers replaced",
            "Tomato drip",
            "maintenance",
            "The last two plants of row 3 were wilting. Their drippers were blocked.",
        ),
        note(
            "삽목 관수",
            "Propagation",
            "관수",
            "삽목상 가장자리가 빨리 마릅니다. 오후에는 관수를 한 번 더 확인하세요.",
        ),
        (
            "create_notice",
            json!({ "title": "Keep the House 1 door shut", "body": "Lacewings are at work on Bench A.", "pinned": true }),
        ),
        (
            "submit_advice",
            json!({
                "title": "Check the tomato drippers monthly", "scope_id": "Tomato drip", "severity": "advice",
                "advice": "Flush the drip line and check its far end once a month.",
                "rationale": "The notes tell of blocked drippers, and of algae in the pump's filter.",
            }),
        ),
        ("create_tab", json!({ "page_type": "dashboard", "name": "Overview" })),
        widget("approvals", "Waiting for you", json!({ "with_advice": true })),
        widget(
            "gauge",
            "House 1",
            json!({ "sensor": "House 1 air", "measurement": "temperature", "min": 0, "max": 45 }),
        ),
        widget("output", "Mist", json!({ "output": "Mist" })),
        widget(
            "graph",
            "Soil moisture",
            json!({ "series": [moisture("Bench A soil"), moisture("Tomato soil")], "hours": 72 }),
        ),
        widget("sequence", "Morning watering", json!({ "function": "Morning" })),
        widget("notes", "Latest notes", json!({})),
    ]
}

pub(super) async fn write(gate: &Gate) -> Result<()> {
    for (tool, arguments) in calls() {
        call(gate, tool, arguments).await?;
    }
    Ok(())
}

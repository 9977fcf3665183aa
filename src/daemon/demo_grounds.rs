//! The demo's map and what grows on it, entered through the tools as a person would.

use anyhow::{Result, ensure};
use headgate_store::audit::CallState;
use headgate_tools::Gate;
use serde_json::{Value, json};

pub(super) async fn call(gate: &Gate, tool: &str, arguments: Value) -> Result<()> {
    let reply = gate.call(gate.context().caller.clone(), tool, serde_json::from_value(arguments)?).await;
    ensure!(reply.state == CallState::Executed, "the demo's {tool} failed: {}", reply.text);
    Ok(())
}

pub async fn lay_out(gate: &Gate) -> Result<()> {
    call(gate, "import_map", json!({ "text": include_str!("demo.geojson") })).await?;
    call(gate, "create_gis_input", json!({ "layer_type": "gis_osm", "name": "OpenStreetMap" })).await?;
    for mut program in programs() {
        program["source_note"] = "Example figures for the demo. They are not agronomic advice.".into();
        call(gate, "create_program", program).await?;
    }
    plant(gate).await
}

fn programs() -> [Value; 2] {
    let stage = |name: &str, days: Option<u16>, [day, night, vpd]: [f64; 3], guidance: &str| {
        let targets = json!({ "temp_day": day, "temp_night": night, "vpd": vpd });
        json!({ "name": name, "days": days, "targets": targets, "guidance": format!("Example: {guidance}") })
    };
    let program = |subject: &str, base: i32, stages: &[Value]| {
        json!({
            "name": format!("{subject} (example)"), "subject": subject, "base_temp_c": base, "stages": stages,
            "resource_defs": [{ "role": "irrigation" }],
        })
    };
    let lettuce = [
        stage("Seedling", Some(12), [22.0, 17.0, 0.6], "keep the plugs moist."),
        stage("Rosette", Some(18), [21.0, 16.0, 0.8], "look for aphids each week."),
        stage("Heading", None, [19.0, 14.0, 0.8], "look for tipburn on the inner leaves."),
    ];
    let tomato = [
        stage("Rooting", Some(14), [23.0, 19.0, 0.7], "water little and often."),
        stage("Vegetative", Some(24), [24.0, 18.0, 0.9], "take out side shoots."),
        stage("Flowering", Some(21), [23.0, 17.0, 0.9], "check that the first truss sets."),
        stage("Harvest", None, [22.0, 17.0, 1.0], "pick twice a week."),
    ];
    [program("Lettuce", 4, &lettuce), program("Tomato", 10, &tomato)]
}

async fn plant(gate: &Gate) -> Result<()> {
    let today = gate.context().engine.site().timezone.to_datetime(jiff::Timestamp::now()).date();
    let ago = |days: i32| today.saturating_sub(jiff::Span::new().days(days));
    for (name, subject, place, age) in [
        ("Last batavia", "Lettuce", "Bench A", 75),
        ("Butterhead", "Lettuce", "Bench A", 22),
        ("Oakleaf", "Lettuce", "Bench B", 5),
        ("Vine tomatoes", "Tomato", "Tomato rows", 41),
    ] {
        let plot = json!({
            "name": name, "subject": subject, "zone_id": place, "started_on": ago(age),
            "program_id": format!("{subject} (example)"), "auto_advance": subject == "Lettuce",
        });
        call(gate, "create_plot", plot).await?;
    }
    let leeks = json!({ "zone_id": "Field", "parts": 3, "edge_margin_m": 1, "subject": "Leek", "started_on": ago(60) });
    for (tool, arguments) in [
        ("end_plot", json!({ "plot_id": "Last batavia", "ended_on": ago(25) })),
        (
            "confirm_plot_stage",
            json!({ "plot_id": "Tomato", "stage_key": "vegetative", "started_on": ago(26) }),
        ),
        ("apply_plot_split", leeks),
        (
            "create_note",
            json!({
                "name": "First flowers", "target_name": "Vine tomatoes", "tags": "growth",
                "note": "The first truss is open on about half of the plants. Confirm Flowering once it is most.",
            }),
        ),
        (
            "create_plot_journal",
            json!({ "target_type": "plot", "target_id": "Butterhead", "start": ago(13), "end": ago(1) }),
        ),
    ] {
        call(gate, tool, arguments).await?;
    }
    Ok(())
}

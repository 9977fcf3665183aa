//! Calls for the tools of the `space` drawer.

use headgate_tool_tests::fixture::Fixture;
use serde_json::{Value, json};

pub async fn written(site: &Fixture, tool: &str) -> Option<Value> {
    let marker = json!({ "device_id": "Valve A", "lat": 52.52, "lng": 13.4 });
    Some(match tool {
        "set_device_location" => marker,
        "delete_geo_shape" => {
            json!({ "shape_id": site.run("set_device_location", marker).await["shape_id"] })
        }
        "modify_gis_input" | "activate_gis_input" | "delete_gis_input" => {
            json!({ "layer_id": site.run("create_gis_input", json!({ "layer_type": "gis_osm" })).await["layer_id"] })
        }
        "create_program" => program(),
        "modify_program" | "delete_program" => {
            json!({ "program_id": site.run("create_program", program()).await["program_id"] })
        }
        "create_plot" => json!({ "subject": "Kale", "zone_id": "Bench A", "started_on": day(0) }),
        "apply_plot_split" => {
            let ring = [[13.4, 52.52], [13.401, 52.52], [13.401, 52.5201], [13.4, 52.5201], [13.4, 52.52]];
            let geometry = json!({ "type": "Polygon", "coordinates": [ring] });
            let bench =
                json!({ "type": "Feature", "properties": { "name": "Bench A" }, "geometry": geometry });
            site.run("import_map", json!({ "text": bench.to_string() })).await;
            json!({ "subject": "Kale", "zone_id": "Bench A", "started_on": day(0), "parts": 2 })
        }
        "create_plot_journal" => {
            json!({ "target_type": "zone", "target_id": "Bench A", "start": day(-2), "end": day(-1) })
        }
        _ => return of_a_plot(site, tool).await,
    })
}

fn day(ahead: i64) -> String {
    (jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * ahead)).strftime("%Y-%m-%d").to_string()
}

fn program() -> Value {
    let stages = ["a", "b", "c"].map(|name| json!({ "name": name, "days": 30 }));
    json!({
        "name": uuid::Uuid::new_v4(), "subject": "Kale", "source_note": "Invented", "stages": stages,
        "resource_defs": [{ "role": "irrigation" }],
    })
}

async fn of_a_plot(site: &Fixture, tool: &str) -> Option<Value> {
    let mut arguments = match tool {
        "end_plot" | "delete_plot" | "copy_plot" | "undo_plot_stage" | "apply_plot_resources" => json!({}),
        "modify_plot" | "save_plot_schedule_as_program" | "add_plot_stage" => {
            let mut named = json!({ "name": uuid::Uuid::new_v4() });
            if tool == "add_plot_stage" {
                named["days"] = 3.into();
            }
            named
        }
        "confirm_plot_stage" => json!({ "stage_key": "c", "started_on": day(-1) }),
        "reschedule_plot_stage" => json!({ "stage_key": "c", "shift_days": 1 }),
        "set_plot_stage_guidance" | "remove_plot_stage" => json!({ "stage_key": "c" }),
        _ => return None,
    };
    let program = site.run("create_program", program()).await["program_id"].take();
    let plot =
        json!({ "subject": "Kale", "zone_id": "Bench A", "started_on": day(-9), "program_id": program });
    arguments["plot_id"] = site.run("create_plot", plot).await["plot_id"].take();
    site.run(
        "confirm_plot_stage",
        json!({ "plot_id": arguments["plot_id"], "stage_key": "b", "started_on": day(-5) }),
    )
    .await;
    Some(arguments)
}

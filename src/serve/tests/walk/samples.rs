//! A call that works for each write tool. Most are found from the tool's schema.

use headgate_tool_tests::fixture::{Fixture, SITE, person};
use headgate_tool_tests::samples::{calls, on};
use headgate_tools::Entry;
use serde_json::{Value, json};

pub const ACTIVE: &str = "Morning";
pub const INACTIVE: &str = "Spare";
/// Its sample starts a pass, so it is walked on a site of its own.
pub const CONTROL_PASS: &str = "control_pass";

/// A tool whose arguments cannot be guessed needs a line here. A line may first make what its tool needs, with
/// `site.run`: it is asked again after each change. `function` is [`ACTIVE`] or [`INACTIVE`].
async fn written(site: &Fixture, tool: &str, function: &str) -> Option<Value> {
    Some(match tool {
        "set_output_mode" => json!({ "device_id": "Valve A", "mode": "off" }),
        "propose_plan" => json!({ "steps": [{ "tool_name": "operate_device", "arguments": on("Valve A") }] }),
        CONTROL_PASS => {
            site.run("run_sequence", json!({ "function_id": function })).await;
            site.wait_until_on(&["Pump", "Valve A"]).await;
            json!({ "function_id": function, "action": "pause" })
        }
        "edit_sequence_steps" => json!({ "function_id": function, "add": ["Valve C"] }),
        "create_function" => json!({ "function_type": "trigger_sequence", "name": "New" }),
        "create_sequence_function" => json!({ "name": "New", "device_ids": ["Valve A"] }),
        "modify_function_options" => json!({ "function_id": function, "params": { "overlap_seconds": 7 } }),
        "modify_sequence_schedule" => json!({ "function_id": function, "weekdays": [0] }),
        "modify_sequence_step" => {
            let detail = site.run("get_function_detail", json!({ "function_id": function })).await;
            json!({ "action_id": detail["steps"][0]["action_id"], "duration_seconds": 90, "_reason": function })
        }
        "configure_sequence_day" => {
            let slots = json!([{ "devices": ["Valve A"], "minutes": 3 }]);
            json!({ "function_id": function, "day": 0, "start": far_off(), "slots": slots })
        }
        "create_input" => json!({ "input_type": "sim-soil", "name": "New" }),
        "modify_input" => json!({ "input_id": "House 1 air", "params": { "every": "5s" } }),
        "create_output" => {
            let params = json!({ "board": "relays", "kind": "light", "channel": 6 });
            json!({ "output_type": "sim-relays", "name": "New", "params": params })
        }
        "modify_output" => json!({ "output_id": "Valve A", "params": { "max_on": "1h" } }),
        "create_notice" => json!({ "title": "New", "body": "Text" }),
        "modify_notice" | "delete_notice" => {
            let notice = site.run("create_notice", json!({ "title": "New", "body": "Text" })).await;
            json!({ "notice_id": notice["notice_id"] })
        }
        "archive_note" | "set_document_tier" | "restore_note_from_archive" | "delete_archive" => {
            let note = site.run("create_note", json!({ "note": "Aphids", "target_name": "Bench A" })).await;
            site.run("archive_note", json!({ "note_id": note["note_id"] })).await;
            match tool {
                "set_document_tier" => json!({ "note_id": note["note_id"], "tier": 1 }),
                "delete_archive" => json!({ "document_id": note["note_id"] }),
                _ => json!({ "note_id": note["note_id"] }),
            }
        }
        "create_widget" | "modify_widget" | "delete_widget" | "modify_tab" | "delete_tab" => {
            let tab = site.run("create_tab", json!({ "page_type": "dashboard" })).await;
            let widget = json!({ "tab_id": tab["tab_id"], "widget_type": "alarms" });
            match tool {
                "create_widget" => widget,
                "modify_tab" => json!({ "tab_id": tab["tab_id"], "name": "New" }),
                "delete_tab" => json!({ "tab_id": tab["tab_id"] }),
                _ => json!({ "widget_id": site.run("create_widget", widget).await["widget_id"] }),
            }
        }
        "create_ai_agent" | "modify_ai_agent" | "delete_ai_agent" => {
            // Inactive, so nothing is sent to it.
            let entry = json!({ "name": "Model", "provider": "openai", "model": "m", "url": "https://model.example" });
            site.run("save_ai_entry", entry).await;
            let agent = json!({ "name": uuid::Uuid::new_v4(), "entry_id": "Model" });
            match tool {
                "create_ai_agent" => agent,
                _ => json!({ "agent_id": site.run("create_ai_agent", agent).await["agent_id"] }),
            }
        }
        "delete_output" => json!({ "output_id": "Lamp" }),
        "rebind_device" => json!({ "old_device_id": "Valve A", "new_device_id": "Valve C" }),
        "add_schedule" => json!({ "date": in_two_days(), "content": "Weed", "target_name": "Bench A" }),
        "add_schedule_batch" => {
            json!({ "date": in_two_days(), "content": "Weed", "entries": [{ "target_name": "Bench A", "time": "08:00" }] })
        }
        "schedule_device_control" => reservation(),
        "edit_schedule" | "delete_schedule" => {
            json!({ "job_id": site.run("schedule_device_control", reservation()).await["job_id"] })
        }
        "create_gis_input" => json!({ "layer_type": "gis_osm", "name": uuid::Uuid::new_v4() }),
        "knowledge_shelve" => json!({ "content": "Weed on Mondays.", "tags": "weeds" }),
        "knowledge_save" => json!({ "visibility": "personal", "node": { "content": "Weed on Mondays." } }),
        // Neither active nor synced, so that nothing is fetched.
        "configure_library_source" => json!({
            "preset_key": "smartfarmkorea", "api_key": "a-made-up-key", "operations": ["identity"],
            "activate": false, "sync": false, "farm_label": uuid::Uuid::new_v4(),
        }),
        _ => return super::space::written(site, tool).await,
    })
}

pub const HOW_TO_ADD: &str = "add a line for it to `written` in src/serve/tests/walk/samples.rs";

/// A time of day that no test lives to see.
fn far_off() -> String {
    (jiff::Timestamp::now() + std::time::Duration::from_hours(12)).strftime("%H:00").to_string()
}

fn in_two_days() -> String {
    (jiff::Timestamp::now() + std::time::Duration::from_hours(48)).strftime("%Y-%m-%d").to_string()
}

fn reservation() -> Value {
    json!({ "device_id": "Valve A", "state": "on", "scheduled_time": format!("{}T06:00", in_two_days()) })
}

pub fn site_text() -> String {
    let sequence = |name, active| {
        format!(
            "[[sequence]]\nname = '{name}'\nactive = {active}\nstart = '{}'\n\
             steps = [{{ outputs = ['Valve A'], run = '10m' }}, {{ outputs = ['Valve B'], run = '5m' }}]\n",
            far_off()
        )
    };
    let more = "[[place]]\nname = 'Elsewhere'\nkind = 'facility'\n\
                [[output]]\nname = 'Valve C'\nkind = 'valve'\nboard = 'relays'\nchannel = 5\nsupply = 'Pump'\n";
    [&SITE.replace("Europe/Berlin", "UTC"), more, &sequence(ACTIVE, true), &sequence(INACTIVE, false)]
        .concat()
}

/// The first that passes a person's dry run, or else why the last did not.
pub async fn sample(site: &Fixture, tool: &Entry, function: &str) -> Result<Value, Value> {
    let unused = uuid::Uuid::new_v4().to_string();
    let words = [function, "Valve A", "Bench A", "House 1 air", &unused];
    let candidates = match written(site, tool.spec.name, function).await {
        Some(arguments) => vec![arguments],
        None => words.iter().flat_map(|word| calls(tool, word)).collect(),
    };
    let mut reply = Value::Null;
    for arguments in candidates.into_iter().filter(|arguments| arguments["dry_run"].is_null()) {
        reply = site.call(&person(), tool.spec.name, dry(&arguments)).await;
        if reply["status"] == "preview" {
            return Ok(arguments);
        }
    }
    Err(reply)
}

pub fn dry(arguments: &Value) -> Value {
    let mut arguments = arguments.clone();
    arguments["dry_run"] = true.into();
    arguments
}

//! Why an output is on or was not, and the water that an approver is shown.

use std::time::Duration;

use headgate_control::{Ending, Entry, Happening, Hold, Wetness};
use headgate_site::{Clash, Name};
use headgate_store::journal;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::fixture::{Fixture, person};
use super::samples::{assert_waits, on, site_of, site_text};

fn of(device: &str) -> Value {
    json!({ "device_id": device })
}

#[track_caller]
fn assert_tells(reply: &Value, all: &[&str]) {
    for words in all {
        assert!(reply.to_string().contains(words), "{words:?} is not in {reply}");
    }
}

async fn log_skip(site: &Fixture, hours_ago: u64, why: Ending) {
    let valve = site.gate.context().engine.site().outputs[1].clone();
    let what = Happening::StepSkipped {
        sequence: Name::literal("Morning"),
        output: valve.id,
        name: valve.name,
        why,
    };
    let entry = Entry { at: Timestamp::now() - Duration::from_hours(hours_ago), what };
    site.gate.context().store.write(move |db| journal::append(db, &entry)).await.unwrap();
}

#[tokio::test]
async fn a_pump_is_explained_by_its_valves_and_a_waiting_step_by_its_pass() {
    let site = site_of(&site_text()).await;
    site.run("run_sequence", json!({ "function_id": "Morning" })).await;
    site.wait_until_on(&["Pump", "Valve A"]).await;
    let pump = site.run("explain_output", of("Pump")).await;
    assert_tells(
        &pump["answer"],
        &["following its valves", "Its valve Valve A is wanted: sequence Morning."],
    );
    assert_eq!(site.run("explain_output", of("Valve B")).await["next_run"]["by"], "sequence Morning");
    site.run("control_pass", json!({ "function_id": "Morning", "action": "pause" })).await;
    let valve = site.run("explain_output", of("Valve B")).await;
    assert_tells(&valve["schedules"], &["The sequence Morning is waiting: paused by"]);
    assert_eq!(valve["next_run"], Value::Null);
}

#[tokio::test]
async fn a_dry_night_is_explained_by_the_log_with_what_blocks_it_now_and_its_next_run() {
    let site = site_of(&site_text()).await;
    let idle = site.run("explain_output", of("Valve A")).await;
    assert_tells(
        &idle,
        &["it finished no run", "No skipped or missed run", "The sequence Morning is inactive."],
    );
    log_skip(&site, 30, Ending::HeldBack).await;
    log_skip(&site, 8, Ending::Wet(Wetness::Rain { mm: 7.0 })).await;
    site.run("activate_function", json!({ "function_id": "Morning" })).await;
    site.run("set_output_mode", json!({ "device_id": "Pump", "mode": "off" })).await;
    let valve = site.run("explain_output", of("Valve A")).await;
    let reasons =
        ["Morning skipped Valve A: 7.0 mm of rain has fallen.", "cannot have it now: locked off by"];
    assert_tells(&valve["answer"], &reasons);
    assert!(!valve.to_string().contains("held back"), "{valve}");
    let longer = site.run("explain_output", json!({ "device_id": "Valve A", "hours": 48 })).await;
    assert_tells(&longer["history"], &["held back"]);
    let other = site.run("explain_output", of("Valve B")).await;
    assert_tells(&other["next_run"], &["T06:10:00"]);
    assert!(!other.to_string().contains("rain"), "{other}");
    let too_long = site.call(&person(), "explain_output", json!({ "device_id": "Pump", "hours": 999 })).await;
    assert_tells(&too_long, &["hours is from 1 to 168"]);
}

#[tokio::test]
async fn a_reason_does_not_name_a_hidden_device() {
    let site = site_of(&site_text().replace("channel = 4", "channel = 4\nis_ai_enabled = false")).await;
    log_skip(&site, 1, Ending::Held(Hold::Clash(Clash::Excluded { by: Name::literal("Lamp") }))).await;
    assert_tells(&site.run("explain_output", of("Valve A")).await, &["together with Lamp"]);
    let reply = site.call(&site.assistant().await, "explain_output", of("Valve A")).await;
    assert!(
        reply.to_string().contains("never on together") && !reply.to_string().contains("Lamp"),
        "{reply}"
    );
}

#[tokio::test]
async fn every_request_that_waters_shows_its_minutes_and_litres() {
    let timer = "[[function]]\nname = 'Flush'\ntype = 'daily_time'\nat = '05:00'\nactions = [{ output = 'Valve A' }]\n\
                 [[function]]\nname = 'Soak'\ntype = 'daily_span'\nstart = '05:00'\nend = '05:10'\noutputs = 'Valve A'";
    let site = site_of(&(site_text().replace("channel = 2", "channel = 2\nflow = 20") + timer)).await;
    let tomorrow = (Timestamp::now() + Duration::from_hours(48)).strftime("%Y-%m-%dT06:00").to_string();
    let assistant = site.assistant().await;
    for (tool, arguments) in [
        ("operate_device", on("Valve A")),
        ("run_sequence", json!({ "function_id": "Morning" })),
        ("activate_function", json!({ "function_id": "Morning" })),
        ("activate_function", json!({ "function_id": "Flush" })),
        ("activate_function", json!({ "function_id": "Soak" })),
        ("propose_plan", json!({ "steps": [{ "tool_name": "operate_device", "arguments": on("Valve A") }] })),
        (
            "schedule_device_control",
            json!({ "device_id": "Valve A", "state": "on", "duration_minutes": 10, "scheduled_time": tomorrow }),
        ),
    ] {
        let reply = site.call(&assistant, tool, arguments).await;
        assert_waits(&reply);
        assert_tells(&reply, &["Valve A: 10m, about 200 L"]);
    }
}

#[tokio::test]
async fn a_deactivated_sequence_stays_so_across_a_power_cut() {
    let site = site_of(&site_text().replace("active = false", "active = true")).await;
    site.run("deactivate_function", json!({ "function_id": "Morning" })).await;
    let site = site.after_a_power_cut();
    let sequences = &site.gate.context().engine.site().sequences;
    assert_eq!(sequences.iter().map(|sequence| sequence.active).collect::<Vec<_>>(), [false, true]);
    assert_eq!(site.run("explain_output", of("Valve A")).await["next_run"], Value::Null);
}

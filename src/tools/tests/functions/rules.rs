//! Functions that are not sequences.

use std::collections::BTreeSet;

use fastrand::Rng;
use headgate_site::{Function, Site, file};
use serde_json::{Value, json};

use super::{Fixture, NOTHING, assert_has, column, morning, person, site_file, with_sequences};

/// None of the active ones comes to switch anything.
const FUNCTIONS: &str = r#"
[[function]]
name = "Cooling"
type = "bang_bang"
active = true
sensor = "House 1 air.temperature"
setpoint = 70
lower = "North"

[[function]]
name = "After the lamp"
type = "output_change"
active = true
output = "Lamp"
actions = [{ list = "Rinse" }]

[[function]]
name = "Rinse"
type = "action_list"
active = false
actions = [{ output = "South", run = "1m" }]

[[function]]
name = "Spare"
type = "interval"
active = false
every = "10s"
actions = [{ output = "West" }]
"#;

fn options(function: &str, params: Value) -> Value {
    json!({ "function_id": function, "params": params })
}

impl Fixture {
    async fn preview_for_assistant(&self, tool: &str, mut arguments: Value) -> Value {
        arguments["dry_run"] = true.into();
        self.call(&self.assistant().await, tool, arguments).await
    }
}

#[tokio::test]
async fn a_coordinator_is_made_tuned_run_explained_and_deleted_through_the_tools() {
    let site = with_sequences("").await;
    let bare = json!({ "function_type": "env_coordinator", "name": "Climate" });
    let told = site.refuses("create_function", bare.clone(), "has no `temperature`").await;
    assert!(column(&told["options"], "key").as_array().unwrap().contains(&json!("wind_max")));

    let (mut new, lamp) = (bare, site.settings().outputs[3].id);
    new["params"] = json!({ "temperature": "house 1 air.temperature", "heaters": [lamp], "min_off": "0s" });
    assert_has(
        &site.run("create_function", new).await,
        json!({ "is_activated": false, "status": "created" }),
    );
    let warm =
        json!({ "temp_min": 50, "guide_T_min": 52, "guide_T_max": 55, "temp_max": 60, "period": "1s" });
    let reply = site.run("modify_function_options", options("Climate", warm)).await;
    assert_eq!(reply["changed"], json!(["guide_t_min", "guide_t_max", "temp_min", "temp_max", "period"]));
    site.refuses("modify_function_options", options("Climate", json!({ "vpd": 9 })), "from 0.1 to 3").await;
    site.refuses("modify_function_options", options("Climate", json!({ "temp_max": null })), "out of order")
        .await;
    site.refuses("modify_function_options", options("Climate", json!({ "vdp": null })), "unknown key").await;
    site.refuses("run_sequence", json!({ "function_id": "Climate" }), "is not a sequence").await;
    assert_eq!(site.run("get_control_state", json!({})).await["count"], 0);

    let it = json!({ "function_id": "Climate" });
    site.run("activate_function", it.clone()).await;
    site.wait_until_on(&["Lamp"]).await;
    let state = &site
        .run("get_control_state", json!({ "facility_id": "", "facility_name": "Bench A" }))
        .await["coordinators"][0];
    assert_eq!(state["targets"]["temperature"], json!([52.5, 54.5]));
    assert_eq!(state["demands"], json!([{ "device": "Lamp", "demand_percent": 100, "asked_now": 100 }]));
    assert!(
        state["readings"][0]["value"].is_number()
            && state["latest_cycle_summary"].to_string().contains("Heating")
    );
    assert_eq!(site.run("get_function_list", json!({})).await["functions"]["custom"][0]["name"], "Climate");
    assert_eq!(
        site.run("get_active_functions_summary", json!({})).await["active_functions"][0]["running"],
        true
    );
    let detail = site.run("get_function_detail", it.clone()).await;
    assert_has(
        &detail["options"][7],
        json!({ "key": "heaters", "value": ["Lamp"], "type": "list of output" }),
    );

    site.run("delete_function", it).await;
    site.wait_until_on(&[]).await;
    assert!(site.settings().functions.is_empty());
}

#[tokio::test]
async fn an_edit_to_what_is_active_or_called_needs_a_person_who_sees_before_and_after() {
    let site = with_sequences(FUNCTIONS).await;
    let tool = "modify_function_options";
    let reply = site.preview_for_assistant(tool, options("Cooling", json!({ "hysteresis": 3 }))).await;
    assert_eq!(reply["needs_approval"], true);
    let plan = |side: &str| reply["preview"][side].as_array().unwrap().clone();
    assert!(
        plan("plan_before").contains(&json!("hysteresis = 1"))
            && plan("plan_after").contains(&json!("hysteresis = 3"))
    );
    for (function, params, needs_approval) in [
        ("Rinse", json!({ "actions": [{ "output": "West" }] }), true),
        ("Cooling", json!({ "name": "Chill" }), false),
        ("Spare", json!({ "every": "1h" }), false),
    ] {
        let reply = site.preview_for_assistant(tool, options(function, params)).await;
        assert_eq!(reply["needs_approval"], needs_approval, "{reply}");
    }
    site.refuses(
        tool,
        options("Rinse", json!({ "actions": [{ "output": "Lamp" }] })),
        "could set itself off",
    )
    .await;
    site.refuses("delete_function", json!({ "function_id": "Rinse" }), "calls this list").await;
}

#[tokio::test]
async fn a_waiting_activation_is_void_once_the_function_has_been_edited() {
    let site = with_sequences(FUNCTIONS).await;
    let assistant = site.assistant().await;
    let pending = site.call(&assistant, "activate_function", json!({ "function_id": "Spare" })).await;
    site.call(&assistant, "modify_function_options", options("Spare", json!({ "every": "20s" }))).await;
    let reply = site.decide(&person(), "approve", &pending).await;
    assert!(reply.to_string().contains("target_changed") && !site.settings().functions[3].active, "{reply}");
}

#[tokio::test]
async fn a_hidden_device_hides_its_functions_and_cannot_be_reached_through_a_trigger() {
    let site = with_sequences("").await;
    site.apply(&site_file(FUNCTIONS).replace("name = \"South\"", "name = \"South\"\nis_ai_enabled = false"))
        .await;
    let assistant = site.assistant().await;
    assert_eq!(site.call(&assistant, "get_function_list", json!({})).await["count"], 2);
    let reply = site.call(&assistant, "operate_device", json!({ "device_id": "Lamp", "state": "on" })).await;
    assert_eq!(reply["reason_code"], "ai_excluded", "{reply}");
}

#[tokio::test]
async fn overviews_and_devices_list_functions_but_not_those_of_a_hidden_device() {
    let site = with_sequences("").await;
    let dawn = "[[function]]\nname = 'Dawn'\ntype = 'daily_time'\nactive = true\nat = '05:00'\nactions = [{ alarm = 'Up' }]";
    let text = site_file(&format!("{FUNCTIONS}{dawn}"));
    site.apply(&text.replace("name = \"South\"", "name = \"South\"\nis_ai_enabled = false")).await;
    let status = site.run("get_status", json!({})).await;
    assert_eq!(
        column(&status["functions"], "name"),
        json!(["Cooling", "After the lamp", "Rinse", "Spare", "Dawn"])
    );
    assert_has(&status["functions"][3], json!({ "type": "interval", "active": false, "running": false }));

    for (caller, count, active, of_lamp) in [
        (person(), 5, json!(["Cooling", "After the lamp", "Dawn"]), json!(["After the lamp"])),
        (site.assistant().await, 3, json!(["Cooling", "Dawn"]), json!([])),
    ] {
        let brief = site.call(&caller, "get_system_brief", json!({})).await;
        assert_eq!(brief["functions"]["count"], count);
        assert_eq!(column(&brief["functions"]["active"]["items"], "name"), active);
        assert_eq!(column(&brief["next_starts"]["items"], "name"), json!(["Dawn"]));
        for (device, names) in
            [("Lamp", of_lamp), ("House 1 air", json!(["Cooling"])), ("West", json!(["Spare"]))]
        {
            let detail = site.call(&caller, "get_device_detail", json!({ "device_id": device })).await;
            assert_eq!(column(&detail["functions"]["items"], "name"), names, "{device}");
        }
    }
    // Through the list that it calls.
    let detail = site.run("get_device_detail", json!({ "device_id": "South" })).await;
    assert_eq!(column(&detail["functions"]["items"], "name"), json!(["After the lamp", "Rinse"]));
}

fn starter(active: bool) -> String {
    format!(
        "{}[[function]]\nname = 'Heat'\ntype = 'edge'\nactive = {active}\nsensor = 'House 1 air.temperature'\n\
         threshold = 70\nactions = [{{ list = 'Water' }}]\n\
         [[function]]\nname = 'Water'\ntype = 'action_list'\nactive = {active}\nactions = [{{ sequence = 'Morning' }}]\n",
        morning(false, "06:00")
    )
}

#[tokio::test]
async fn a_sequence_that_an_active_function_starts_is_not_edited_without_a_person() {
    let site = with_sequences(&starter(false)).await;
    let (tool, assistant) = ("modify_sequence_step", site.assistant().await);
    let step = site.settings().sequences[0].steps[0].id;
    let lasting = |seconds: u32| json!({ "action_id": step, "duration_seconds": seconds });
    let pending = site.call(&assistant, "activate_function", json!({ "function_id": "Heat" })).await;
    assert!(pending.to_string().contains("Valve A"), "{pending}");
    assert_eq!(site.call(&assistant, tool, lasting(700)).await["status"], "modified");
    assert!(site.decide(&person(), "approve", &pending).await.to_string().contains("target_changed"));
    site.refuses(tool, lasting(3 * 3600), "cannot be started as it is").await;
    site.refuses("delete_function", json!({ "function_id": "Morning" }), "A function starts this").await;
    let looping = json!({ "function_type": "output_change", "name": "Again",
        "params": { "output": "Valve B", "actions": [{ "sequence": site.settings().sequences[0].id }] } });
    site.refuses("create_function", looping, "could set itself off").await;

    site.run("activate_function", json!({ "function_id": "Heat" })).await;
    let reply = site.preview_for_assistant(tool, lasting(800)).await;
    assert!(reply["needs_approval"] == true && reply.to_string().contains("Started by"), "{reply}");
    // Also where the assistant cannot see that function.
    site.run("set_device_ai", json!({ "device_id": "House 1 air", "is_ai_enabled": false })).await;
    let reply = site.preview_for_assistant(tool, lasting(800)).await;
    assert!(reply["needs_approval"] == true && !reply.to_string().contains("Heat"), "{reply}");
}

#[tokio::test]
async fn a_function_that_starts_a_hidden_sequence_is_hidden() {
    let site = with_sequences(&starter(true)).await;
    site.run("set_device_ai", json!({ "device_id": "Valve B", "is_ai_enabled": false })).await;
    assert_eq!(site.call(&site.assistant().await, "get_function_list", json!({})).await["count"], 0);
}

/// All that decides what the equipment does by itself.
fn behaviour(site: &Site) -> Vec<Function> {
    let in_use = site.functions.iter().filter(|function| site.is_in_use(function.id));
    in_use
        .map(|function| Function { name: headgate_site::Name::literal("any"), ..function.clone() })
        .collect()
}

#[tokio::test]
async fn no_chain_of_an_assistants_calls_changes_what_a_function_does() {
    let site = with_sequences(FUNCTIONS).await;
    let (mut rng, expected) = (Rng::with_seed(3), behaviour(&site.settings()));
    let (mut assistant, mut changed, mut held) = (site.assistant().await, BTreeSet::new(), BTreeSet::new());
    let tools = ["create_function", "activate_function", "deactivate_function", "delete_function"];
    for number in 1..=200 {
        // A key may have only so many requests waiting.
        if number % 40 == 0 {
            assistant = site.assistant().await;
        }
        let before = site.settings();
        let (at, output) = (rng.usize(..before.functions.len()), &rng.choice(&before.outputs).unwrap().name);
        let function = &before.functions[at];
        let edits = [
            json!({ "name": format!("a\\\"b # {number}") }),
            json!({ "active": true }),
            json!({ "setpoint": -5, "lower": output }),
            json!({ "actions": [{ "output": output, "run": "30s" }] }),
            json!({ "actions": [{ "off": output }, { "list": before.functions[2].id }] }),
        ];
        let tool = if rng.u8(..4) == 0 { rng.choice(tools).unwrap() } else { "modify_function_options" };
        let arguments = match tool {
            "create_function" => {
                json!({ "function_type": "function_actions", "name": "New", "params": edits[3] })
            }
            "modify_function_options" => options(&function.id.to_string(), rng.choice(edits).unwrap()),
            _ => json!({ "function_id": function.id }),
        };
        let call = format!("{tool} {arguments}");
        let reply = site.call(&assistant, tool, arguments).await;
        let after = site.settings();
        assert_eq!(
            (behaviour(&after), site.on()),
            (expected.clone(), NOTHING.map(String::from).to_vec()),
            "{call}"
        );
        assert_eq!(file::import(&file::export(&after), &after).unwrap().site, *after, "{call}");
        changed.extend((after.functions[at].rule != function.rule).then_some(at));
        held.extend((reply["call_state"] == "pending_approval").then_some(tool));
    }
    assert_eq!((changed, held.len()), (BTreeSet::from([3]), 5));
}

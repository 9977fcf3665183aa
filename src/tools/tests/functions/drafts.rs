use serde_json::{Value, json};

use crate::fixture::{Fixture, SITE, person};
use crate::samples::{assert_refused, site_of};

const BEDS: &str = "[[sequence]]\nname = 'Beds'\nactive = false\nstart = '22:00'\nend = '03:00'\nevery = '2h'\n\
    days = ['mon', 'thu']\nbudget = 80\nno_water = ['10:00 to 18:00']\noverlap = '5s'\n\
    steps = [{ outputs = ['Valve A'], run = '10m' }, { outputs = ['Valve B'], run = '5m', label = 'East' },\
    { outputs = ['Lamp'], whole_pass = true, lead = '3s' }]\n\
    [sequence.on.thu]\nstart = '21:00'\nsteps = [{ outputs = ['Valve B'], run = '7m' }, { outputs = ['Valve A'] }]\n";

async fn opened(site: &Fixture) -> Value {
    let draft = site.run("get_sequence_draft", json!({ "function_id": "Beds" })).await;
    json!({ "function_id": "Beds", "version": draft["version"], "sequence": draft["sequence"] })
}

#[tokio::test]
async fn a_draft_that_is_saved_as_it_came_changes_nothing() {
    let site = site_of(&format!("{SITE}{BEDS}")).await;
    let before = site.gate.context().engine.site().sequences.clone();
    site.run("save_sequence", opened(&site).await).await;
    assert_eq!(site.gate.context().engine.site().sequences, before);
}

#[tokio::test]
async fn a_draft_does_not_overwrite_a_later_edit() {
    let site = site_of(&format!("{SITE}{BEDS}")).await;
    let (mut first, second) = (opened(&site).await, opened(&site).await);
    first["sequence"]["steps"][0]["on"][0] = "off".into();
    site.run("save_sequence", first).await;
    assert_refused(&site.call(&person(), "save_sequence", second).await, "target_changed");
    assert_eq!(opened(&site).await["sequence"]["steps"][0]["on"][0], "off");
}

#[tokio::test]
async fn a_mistake_in_a_draft_is_named() {
    let site = site_of(&format!("{SITE}{BEDS}")).await;
    for (pointer, value, told) in [
        ("/sequence/steps/1/run", json!("10"), "Step 2: \"10\" has no unit"),
        ("/sequence/steps/0/run", json!(" "), "Step 1 needs a time"),
        ("/sequence/steps/0/on/2", json!("soon"), "Step 1 on Wednesday"),
        ("/sequence/days/4/start", json!("25:00"), "Friday"),
        ("/sequence/options/budget", json!(900), "300"),
    ] {
        let mut draft = opened(&site).await;
        *draft.pointer_mut(pointer).unwrap() = value;
        let reply = site.call(&person(), "save_sequence", draft).await;
        assert_refused(&reply, "invalid_arguments");
        assert!(reply["message"].as_str().unwrap().contains(told), "{reply}");
    }
}

#[tokio::test]
async fn options_do_not_overwrite_a_later_edit() {
    let site = site_of(&format!("{SITE}{BEDS}")).await;
    let version = opened(&site).await["version"].clone();
    let budget = |percent: u32| json!({ "function_id": "Beds", "params": { "budget": percent }, "expected_version": version });
    site.run("modify_function_options", budget(90)).await;
    assert_refused(&site.call(&person(), "modify_function_options", budget(70)).await, "target_changed");
}

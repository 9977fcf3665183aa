use headgate_site::file::{MOST_SEQUENCES, MOST_STEPS};
use headgate_site::{Name, Sequence, SequenceId, Site, Step};
use serde_json::json;

use super::{assert_has, column, far_off, morning, of_morning, with_sequences};

#[tokio::test]
async fn groups_overlap_and_a_whole_pass_pump_are_laid_out_to_the_second() {
    let site = with_sequences("").await;
    let devices = ["North", "South", "West", "Booster"];
    let created = json!({ "name": "Morning", "device_ids": devices, "state": "on", "step_duration": 300 });
    site.run("create_sequence_function", created).await;
    site.edit_step(0, json!({ "duration_seconds": 600, "display_name": "Seedlings" })).await;
    site.edit_step(1, json!({ "group_name": "pair" })).await;
    site.edit_step(2, json!({ "group_name": "pair" })).await;
    site.run("modify_function_options", of_morning(json!({ "params": { "overlap_seconds": 10 } }))).await;

    let detail = site.morning().await;
    assert_eq!(column(&detail["steps"], "starts_at_seconds"), json!([0.0, 600.0, 600.0, 5.0]));
    assert_eq!(column(&detail["steps"], "ends_at_seconds"), json!([610.0, 910.0, 910.0, 905.0]));
    assert_has(
        &detail["steps"][3],
        json!({ "mode": "total", "lead_seconds": 5.0, "duration_seconds": null }),
    );
    let summary = "Every day at 06:00, once: North 10m 10s, then South + West 5m 10s, overlapping by 10s; \
                   Booster 15m from 5s after the start.";
    assert_has(
        &detail,
        json!({
            "function_type": "trigger", "trigger_type": "trigger_sequence", "is_activated": false, "step_count": 4,
            "window_start": "06:00", "window_end": null, "cycle_period_seconds": null, "next_start": null,
            "weekdays": [0, 1, 2, 3, 4, 5, 6], "summary": [summary],
        }),
    );
    assert_eq!(
        detail["schedule"]["days"]["6"],
        json!({ "enabled": true, "start": "06:00", "end": null, "period": null })
    );
    assert_has(
        &detail["weekly_plan"][3],
        json!({
            "day": 3, "day_name": "Thu", "runs": true, "one_pass_seconds": 910.0, "runs_per_day": 1, "excluded": [],
            "warning_codes": [{ "code": "stand_alone_pump", "blocks_activation": false }],
            "slots": [
                { "starts_at": "06:00", "ends_at": "06:10", "minutes": 10.17, "devices": ["Seedlings"],
                  "outputs": ["North"], "simultaneous": false, "group": null },
                { "starts_at": "06:10", "ends_at": "06:15", "minutes": 5.17, "devices": ["South", "West"],
                  "simultaneous": true, "group": "pair" },
                { "starts_at": "06:00", "ends_at": "06:15", "minutes": 15.0, "devices": ["Booster"],
                  "simultaneous": false, "group": null, "spans_whole_cycle": true },
            ],
        }),
    );
}

#[tokio::test]
async fn a_new_sequence_takes_default_runs_and_leaves_a_following_pump_out() {
    let site = with_sequences("").await;
    let devices = json!(["pump", "valve a", site.settings().outputs[2].id]);
    let arguments = json!({ "name": "Morning", "device_ids": devices, "pause_seconds": 0 });
    let created = site.call(&site.assistant().await, "create_sequence_function", arguments).await;
    assert_has(
        &created,
        json!({
            "call_state": "executed", "status": "created", "function_type": "trigger_sequence", "activated": false,
            "steps": ["Valve A", "Valve B"], "step_count": 2, "warnings": [],
            "summary": ["Every day at 06:00, once: Valve A 10m, then Valve B 5m; Pump follows."],
        }),
    );
    assert!(created["note"].as_str().unwrap().starts_with("Pump is not a step"));
    let detail = site.morning().await;
    assert_eq!(column(&detail["steps"], "action_id"), created["action_ids"]);
    assert_eq!(
        detail["following_pumps"],
        json!([{ "device": "Pump", "follows": ["Valve A", "Valve B"], "lead_seconds": 0.05, "lag_seconds": 0.05 }])
    );
    assert_eq!(detail["weekly_plan"][0]["following_pumps"], json!(["Pump"]));
}

#[tokio::test]
async fn creating_refuses_what_it_cannot_honour() {
    let site = with_sequences(&morning(false, "06:00")).await;
    for (key, value, words) in [
        ("device_ids", json!(["North", "Valve Q"]), "There is no output \"Valve Q\""),
        ("device_ids", json!(["Pump"]), "Name the valves instead"),
        ("device_ids", json!([]), "at least one output"),
        ("device_ids", json!(vec!["North"; MOST_STEPS + 1]), "1000 steps at most"),
        ("state", json!("off"), "Leave state out"),
        ("pause_seconds", json!(30), "no pause between steps"),
        ("step_duration", json!(0), "above zero"),
        ("step_duration", json!(1e300), "between zero and ten years"),
        ("name", json!(" MORNING"), "already a sequence \"Morning\""),
        ("name", json!("A\u{202e}B"), "invisible"),
    ] {
        let mut arguments = json!({ "name": "New", "device_ids": ["North"] });
        arguments[key] = value;
        site.refuses("create_sequence_function", arguments, words).await;
    }
    let pid = json!({ "function_type": "pid_pid", "name": "Heat" });
    site.refuses("create_function", pid, "has no `sensor`").await;
}

#[tokio::test]
async fn a_full_site_takes_no_more_but_can_always_be_deactivated() {
    let site = with_sequences(&morning(true, &far_off().0)).await;
    let original = site.settings();
    let fill = async |copies: usize, steps: Vec<Step>| {
        let mut full = Site::clone(&original);
        full.sequences.extend((0..copies).map(|number| Sequence {
            id: SequenceId::random(),
            name: Name::new(&number.to_string()).unwrap(),
            active: false,
            steps: steps.clone(),
            ..original.sequences[0].clone()
        }));
        headgate_tools::testing::replace_site(site.gate.context(), full).await.unwrap();
    };
    let new = |name| json!({ "name": name, "device_ids": ["North"] });
    fill(MOST_SEQUENCES - 2, Vec::new()).await;
    site.run("create_sequence_function", new("Last")).await;
    site.refuses("create_sequence_function", new("One more"), "500 sequences at most").await;

    let label = Name::new(&"🌱".repeat(100)).ok();
    fill(5, vec![Step { label, ..original.sequences[0].steps[0].clone() }; MOST_STEPS]).await;
    site.refuses("create_sequence_function", new("One more"), "exceed 2 MiB").await;
    site.run("deactivate_function", of_morning(json!({}))).await;
}

#[tokio::test]
async fn lists_filter_and_show_the_next_start() {
    let (time, at) = far_off();
    let site = with_sequences(&morning(true, &time)).await;
    site.run("create_function", json!({ "function_type": "trigger_sequence", "name": "Spare" })).await;
    for (filter, names) in [
        (json!({}), json!(["Morning", "Spare"])),
        (json!({ "active_only": true, "function_type": "trigger" }), json!(["Morning"])),
        (json!({ "function_type": "pid" }), json!([])),
    ] {
        let list = site.run("get_function_list", filter).await;
        assert_eq!(list["count"], names.as_array().unwrap().len());
        assert_eq!(
            (column(&list["functions"]["trigger"], "name"), &list["functions"]["pid"]),
            (names, &json!([]))
        );
    }
    let active = site.run("get_active_functions_summary", json!({})).await;
    assert_eq!(
        active["active_functions"],
        json!([{
            "function_id": site.settings().sequences[0].id, "name": "Morning", "function_type": "trigger",
            "trigger_type": "trigger_sequence", "is_activated": true, "period": null, "running": false,
            "next_start": at.strftime("%FT%T+00:00").to_string(),
        }])
    );
}

#[tokio::test]
async fn a_name_and_an_overlap_are_options() {
    let site = with_sequences(&morning(false, "06:00")).await;
    let (tool, params) = ("modify_function_options", |params| of_morning(json!({ "params": params })));
    let refused = site.refuses(tool, params(json!({ "start": "05:00" })), "modify_sequence_schedule").await;
    let keys = [["name", "overlap_seconds"].as_slice(), headgate_site::file::WATERING_KEYS].concat();
    assert_has(&refused, json!({ "reason_code": "invalid_arguments", "valid_keys": keys }));
    site.refuses(tool, params(json!({})), "nothing to change").await;
    let changed = site.run(tool, params(json!({ "name": "Dawn", "overlap_seconds": 0 }))).await;
    assert_has(
        &changed,
        json!({ "status": "modified", "name": "Dawn", "changed": ["name"], "reloaded": false }),
    );
}

#[tokio::test]
async fn a_schedule_repeats_crosses_midnight_and_goes_back_to_once() {
    let site = with_sequences(&morning(false, "06:00")).await;
    let change = async |arguments| site.run("modify_sequence_schedule", of_morning(arguments)).await;
    let night =
        change(json!({ "start": "22:00", "end": "02:00", "period_seconds": 3600, "weekdays": [4] })).await;
    assert_has(
        &night,
        json!({
            "status": "modified", "mode": "shared", "enabled_weekdays": [{ "day": 4, "day_name": "Fri" }],
            "applied": [{ "day": 4, "day_name": "Fri", "start": "22:00", "end": "02:00", "period_seconds": 3600.0,
                          "runs_on_this_day": true }],
        }),
    );
    assert_eq!(
        site.morning().await["weekly_plan"][0]["warning_codes"],
        json!([{ "code": "repeats_per_day", "blocks_activation": false, "period": 3600.0, "window_sec": 14400.0,
                 "repeats": 4 }])
    );
    change(json!({ "weekdays": [0, 4, 5] })).await;
    let once = change(json!({ "day": 5, "end": "none", "period_seconds": 0 })).await;
    assert_eq!(once["mode"], "per_day");
    assert_eq!(
        site.morning().await["summary"],
        json!([
            "Mon, Fri at 22:00, 4 times, every 1h, last at 01:00, done by 02:00: Valve A 10m, then Valve B 5m; Pump follows.",
            "Sat at 22:00, once: Valve A 10m, then Valve B 5m; Pump follows.",
        ])
    );
    let idle = change(json!({ "day": 6, "end": "00:00" })).await;
    assert_has(&idle["applied"][0], json!({ "end": "24:00", "runs_on_this_day": false }));
}

#[tokio::test]
async fn a_schedule_that_could_be_a_slip_is_refused() {
    let site = with_sequences(&format!("{}end = '18:00'", morning(false, "06:00"))).await;
    for (arguments, words) in [
        (json!({ "start": "19:00" }), "from 19:00 until 18:00 on the next day"),
        (json!({ "start": "6" }), "not a time of day"),
        (json!({ "period_seconds": 0.0001 }), "1 or more"),
        (json!({ "weekdays": [] }), "deactivate_function"),
        (json!({ "weekdays": [7] }), "0 (Monday) to 6"),
        (json!({ "day": 1 }), "at least one of"),
    ] {
        site.refuses("modify_sequence_schedule", of_morning(arguments), words).await;
    }
}

#[tokio::test]
async fn a_group_shares_one_duration() {
    let site = with_sequences(&morning(false, "06:00")).await;
    site.edit_step(0, json!({ "group_name": "both" })).await;
    assert_eq!(site.edit_step(1, json!({ "group_name": "Both" })).await["duration_seconds"], 600.0);
    let spread = site.edit_step(1, json!({ "duration_seconds": 90 })).await;
    assert_has(&spread, json!({ "status": "modified", "duration_propagated_to": ["Valve A"], "order": 1 }));
    let tuesday = site.edit_step(0, json!({ "day": 1, "duration_seconds": 30 })).await;
    assert_has(
        &tuesday,
        json!({ "scope": "day", "day": 1, "runs_this_day": true, "group_this_day": "both", "duration_this_day": 30.0 }),
    );
    let alone = site.edit_step(1, json!({ "group_name": "", "order": 0, "duration_seconds": 120 })).await;
    assert_has(&alone, json!({ "group": null, "order": 0, "mode": "single", "display_name": null }));
    assert!(alone["note"].as_str().unwrap().starts_with("Tue: the day's own setting"), "{alone}");
    assert_eq!(
        site.morning().await["summary"],
        json!([
            "Mon, Wed, Thu, Fri, Sat, Sun at 06:00, once: Valve B 2m, then Valve A 1m 30s; Pump follows.",
            "Tue at 06:00, once: Valve B 30s, then Valve A 30s; Pump follows.",
        ])
    );
}

#[tokio::test]
async fn a_step_takes_only_the_settings_of_its_mode() {
    let site = with_sequences(&morning(false, "06:00")).await;
    let total = site.edit_step(1, json!({ "mode": "total", "lag_seconds": 20 })).await;
    assert_has(&total, json!({ "mode": "total", "lead_seconds": 0.0, "lag_seconds": 20.0 }));
    for (index, arguments, words) in [
        (0, json!({}), "at least one thing"),
        (0, json!({ "lead_seconds": 5 }), "mode total"),
        (0, json!({ "duration_seconds": 0 }), "above zero"),
        (0, json!({ "day": 1, "order": 1 }), "With day, only"),
        (1, json!({ "duration_seconds": 60 }), "as long as the pass"),
    ] {
        site.refuses("modify_sequence_step", site.of_step(index, arguments), words).await;
    }
    site.refuses(
        "modify_sequence_step",
        json!({ "action_id": "Valve A", "enabled": false }),
        "get_function_detail",
    )
    .await;
    assert_eq!(site.edit_step(1, json!({ "mode": "single" })).await["duration_seconds"], 300.0);
}

#[tokio::test]
async fn a_blocking_finding_warns_while_inactive_and_refuses_when_active() {
    let site = with_sequences(&morning(false, &far_off().0)).await;
    let flood = || site.of_step(0, json!({ "duration_seconds": 3 * 3600 }));
    let codes = json!([{ "code": "max_on", "blocks_activation": true }]);
    assert_eq!(site.run("modify_sequence_step", flood()).await["warning_codes"], codes);
    let refused = site.refuses("activate_function", of_morning(json!({})), "its max_on is 2h").await;
    assert_has(
        &refused,
        json!({ "call_state": "refused", "reason_code": "interlock", "warning_codes": codes }),
    );

    site.edit_step(0, json!({ "duration_seconds": 60 })).await;
    site.run("activate_function", of_morning(json!({}))).await;
    site.refuses("modify_sequence_step", flood(), "cannot be active like this").await;

    site.run("create_function", json!({ "function_type": "trigger_sequence", "name": "Spare" })).await;
    site.refuses("activate_function", json!({ "function_id": "Spare" }), "no step that runs").await;
}

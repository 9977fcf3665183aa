use serde_json::json;

use super::plots::{day, growing, lettuce, salad};
use super::*;
use crate::samples::assert_refused;

async fn status(site: &Fixture) -> Value {
    site.run("get_crop_status", json!({ "facility_name": "House 1" })).await["plots"][0].clone()
}

async fn review(site: &Fixture, version: u32) -> Value {
    site.call(&person(), "review_program", json!({ "program_id": "Lettuce", "version": version })).await
}

#[tokio::test]
async fn an_assistants_program_steers_only_as_far_as_a_person_has_reviewed_it() {
    let site = nursery().await;
    let assistant = site.assistant().await;
    assert_eq!(site.call(&assistant, "create_program", lettuce(21.0)).await["needs_review"], true);
    let (preview, _) = approved(&site, &assistant, "create_plot", salad("Bench A")).await;
    assert!(preview.get("plan_after").is_none() && status(&site).await["steers"] == json!([]));
    assert_says(
        &site.call(&assistant, "apply_plot_resources", json!({ "plot_id": "Salad" })).await,
        "reviewed",
    );
    let copy = site.run("save_plot_schedule_as_program", json!({ "plot_id": "Salad" })).await;
    assert_eq!(copy["needs_review"], true);
    assert_refused(
        &site.call(&assistant, "review_program", json!({ "program_id": "Lettuce", "version": 1 })).await,
        "needs_person",
    );
    assert_says(&review(&site, 1).await["targets"], "21 °C by day");
    assert_eq!(status(&site).await["steers"], json!(["House 1 coordinator"]));

    let hotter = json!({ "program_id": "Lettuce", "stages": lettuce(35.0)["stages"] });
    assert_eq!(site.call(&assistant, "modify_program", hotter).await["call_state"], "executed");
    // A person's edit on top of it does not let it through.
    let edit = json!({ "program_id": "Lettuce", "base_temp_c": 5, "expected_version": 3 });
    site.run("modify_program", edit.clone()).await;
    assert_refused(&site.call(&person(), "modify_program", edit).await, "target_changed");
    let seen = status(&site).await;
    assert_eq!(
        (&seen["targets"]["temp_day"], &seen["steers"]),
        (&json!(21.0), &json!(["House 1 coordinator"]))
    );
    assert_refused(&review(&site, 3).await, "target_changed");
    review(&site, 4).await;
    assert_eq!(status(&site).await["targets"]["temp_day"], 35.0);

    for (wrong, cause) in [
        (json!({ "stages": lettuce(75.0)["stages"] }), "temp_day is from"),
        (json!({ "stages": [{ "name": "A" }, { "name": "B" }] }), "A needs days"),
        (json!({ "stages": [{ "name": "A", "targets": { "ec": 2 } }] }), "target_defs"),
        (json!({ "kind": "livestock" }), "is vegetation"),
    ] {
        let mut arguments = wrong;
        arguments["program_id"] = "Lettuce".into();
        assert_says(&site.call(&assistant, "modify_program", arguments).await["message"], cause);
    }
}

#[tokio::test]
async fn every_write_that_moves_targets_waits_and_shows_them() {
    let site = growing().await;
    let (assistant, limited) = (site.assistant().await, limited_to(&site, "Bench A").await);
    let mut nearer = salad("House 1");
    (nearer["name"], nearer["started_on"]) = ("Next".into(), day(5).into());
    for (tool, arguments, after) in [
        ("end_plot", json!({ "plot_id": "Salad" }), format!("from {}: its own ranges", day(0))),
        (
            "end_plot",
            json!({ "plot_id": "Salad", "ended_on": day(9) }),
            format!("from {}: its own ranges", day(9)),
        ),
        ("delete_plot", json!({ "plot_id": "Salad" }), "its own ranges".into()),
        ("modify_plot", json!({ "plot_id": "Salad", "program_uuid": "" }), "its own ranges".into()),
        (
            "modify_plot",
            json!({ "plot_id": "Salad", "auto_advance": true }),
            "18 °C by day, VPD 0.7 kPa".into(),
        ),
        (
            "confirm_plot_stage",
            json!({ "plot_id": "Salad", "stage_key": "rosette" }),
            "(Salad: Rosette)".into(),
        ),
        ("create_plot", nearer, "(Next: Seedling)".into()),
    ] {
        let pending = site.call(&assistant, tool, arguments.clone()).await;
        assert_waits(&pending);
        assert_says(&pending["preview"]["plan_before"], "21 °C by day, 14 °C at night (Salad: Seedling)");
        assert_says(&pending["preview"]["plan_after"], &after);
        // The plot is theirs, but the house's heater and vent are not.
        assert_refused(&site.call(&limited, tool, arguments).await, "group_scope");
    }
    assert_waits(
        &site.call(&limited, "modify_plot", json!({ "plot_id": "Salad", "color": "#00ff00" })).await,
    );
    site.run("set_device_ai", json!({ "device_id": "House 1 heater", "is_ai_enabled": false })).await;
    assert_refused(&site.call(&assistant, "end_plot", json!({ "plot_id": "Salad" })).await, "ai_excluded");
}

#[tokio::test]
async fn a_request_does_not_run_once_its_targets_are_not_those_shown() {
    let site = growing().await;
    let pending = site.call(&site.assistant().await, "end_plot", json!({ "plot_id": "Salad" })).await;
    let mut other = salad("Bench B");
    other["name"] = "Other".into();
    site.run("create_plot", other).await;
    assert_refused(&site.decide(&person(), "approve", &pending).await, "target_changed");
    assert_eq!(
        site.run("get_plot", json!({ "plot_id": "Salad" })).await["steers"],
        json!(["House 1 coordinator"])
    );
}

#[tokio::test]
async fn a_curve_comes_before_a_plots_own_figure_which_comes_before_the_stages() {
    let site = growing().await;
    let assistant = site.assistant().await;
    let own = |targets| json!({ "plot_id": "Salad", "stage_targets": { "Seedling": targets } });
    assert_says(
        &site.call(&assistant, "modify_plot", own(json!({ "temp_day": 75 }))).await,
        "temp_day is from",
    );
    let (preview, _) = approved(&site, &assistant, "modify_plot", own(json!({ "temp_day": 25 }))).await;
    assert_says(&preview["plan_after"], "25 °C by day, 14 °C at night");

    let curve = |points: [(u16, f64); 2]| {
        let points = points.map(|(day, value)| json!({ "day": day, "value": value }));
        json!({ "program_id": "Lettuce", "curves": { "temp_day": points } })
    };
    for (points, cause) in
        [([(5, 20.0), (5, 21.0)], "rising days"), ([(1, 20.0), (9, 90.0)], "temp_day is from")]
    {
        assert_says(&site.call(&assistant, "modify_program", curve(points)).await, cause);
    }
    site.call(&assistant, "modify_program", curve([(11, 20.0), (19, 16.0)])).await;
    assert_eq!(status(&site).await["targets"]["temp_day"], 25.0);
    // Today is the plot's thirteenth day.
    let lines = review(&site, 2).await["targets"].take();
    for (index, words) in [(0, "19 °C by day"), (1, "18.5 °C by day"), (6, "16 °C by day")] {
        assert_says(&lines[index], &format!("from {}: {words}", day(index as i32)));
    }
    assert!(lines[7].is_null(), "{lines}");
    assert_eq!(status(&site).await["targets"]["temp_day"], 19.0);

    site.run("modify_program", json!({ "program_id": "Lettuce", "curves": {} })).await;
    site.run("modify_plot", own(json!({}))).await;
    assert_eq!(status(&site).await["targets"]["temp_day"], 21.0);
}

#[tokio::test]
async fn a_note_about_a_plot_follows_it_and_keeps_to_its_groups() {
    let site = growing().await;
    let (outsider, note) =
        (limited_to(&site, "Field").await, json!({ "note": "Tipburn", "target_name": "Lettuce" }));
    assert_refused(&site.call(&outsider, "create_note", note.clone()).await, "group_scope");
    site.run("create_note", note).await;
    site.run("modify_plot", json!({ "plot_id": "Salad", "name": "Greens" })).await;
    let about = async |arguments| {
        let row = site.call(&outsider, "search_notes", arguments).await["results"][0].clone();
        json!([row["target_name"], row["target_removed"]])
    };
    assert_eq!(about(json!({ "target_name": "Greens" })).await, json!(["Greens", null]));
    assert_eq!(about(json!({ "target_name": "Bench B" })).await, json!([null, null]));
    site.run("delete_plot", json!({ "plot_id": "Greens" })).await;
    assert_eq!(about(json!({})).await, json!(["Salad", true]));
}

#[tokio::test]
async fn no_plan_and_no_pair_of_requests_gives_two_programs_one_name() {
    let site = growing().await;
    let assistant = site.assistant().await;
    let create = |name: &str| {
        let mut arguments = lettuce(21.0);
        arguments["name"] = name.into();
        json!({ "tool_name": "create_program", "arguments": arguments })
    };
    let rename =
        json!({ "tool_name": "modify_program", "arguments": { "program_id": "Lettuce", "name": "cress" } });
    let save = json!({ "tool_name": "save_plot_schedule_as_program", "arguments": { "plot_id": "Salad", "name": "Cress" } });
    for second in [create(" CRESS"), rename, save] {
        let refused =
            site.call(&assistant, "propose_plan", json!({ "steps": [create("Cress"), second] })).await;
        assert_refused(&refused, "invalid_arguments");
        assert_says(&refused, "Step 2: An earlier step already gives a program this name");
    }

    let plan = |other| json!({ "steps": [create("Cress"), create(other)] });
    let late = site.call(&assistant, "propose_plan", plan("Kale")).await;
    approved(&site, &assistant, "propose_plan", plan("Leek")).await;
    assert_says(&site.decide(&person(), "approve", &late).await, "There is already a program");
    let programs = site.run("list_programs", json!({})).await;
    let names = programs["programs"].as_array().unwrap().iter().map(|program| program["name"].clone());
    assert_eq!(names.collect::<Value>(), json!(["Lettuce", "Cress", "Leek"]));
}

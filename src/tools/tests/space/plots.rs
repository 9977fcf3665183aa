use jiff::ToSpan;
use serde_json::json;

use super::*;
use crate::samples::assert_refused;

/// From today, in the site's zone.
pub fn day(ahead: i32) -> String {
    jiff::tz::TimeZone::get("Europe/Berlin")
        .unwrap()
        .to_datetime(jiff::Timestamp::now())
        .date()
        .saturating_add(ahead.days())
        .to_string()
}

pub fn lettuce(temp_day: f64) -> Value {
    json!({
        "name": "Lettuce", "subject": "Lettuce", "source_note": "Invented", "base_temp_c": 4,
        "resource_defs": [{ "role": "irrigation" }, { "role": "fertigation" }],
        "stages": [
            { "name": "Seedling", "days": 10, "targets": { "temp_day": temp_day, "temp_night": 14 } },
            { "name": "Rosette", "days": 20, "targets": { "temp_day": 18, "vpd": 0.7 } },
            { "name": "Heading" },
        ],
    })
}

pub fn salad(place: &str) -> Value {
    json!({ "subject": "Lettuce", "name": "Salad", "zone_id": place, "started_on": day(-12), "program_id": "Lettuce" })
}

/// Lettuce in its first stage on Bench A, two days past that stage's end.
pub async fn growing() -> Fixture {
    let site = nursery().await;
    site.run("create_program", lettuce(21.0)).await;
    site.run("create_plot", salad("Bench A")).await;
    site
}

async fn plot(site: &Fixture) -> Value {
    site.run("get_plot", json!({ "plot_id": "Salad" })).await
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

#[tokio::test]
async fn stages_are_proposed_confirmed_moved_and_saved() {
    let site = growing().await;
    let stage = |key: &str, mut more: Value| {
        (more["plot_id"], more["stage_key"]) = ("lettuce".into(), key.into());
        more
    };
    let seen = plot(&site).await;
    assert_eq!((&seen["stage"], &seen["day"]), (&json!("Seedling"), &json!(13)));
    assert_eq!(seen["proposed_stage"], json!({ "stage_key": "rosette", "started_on": day(-2) }));
    assert_says(&seen["sensors"], "Bench A soil");
    assert!(
        !seen["sensors"].to_string().contains("Bench B")
            && seen["sensors"].to_string().contains("House 1 air")
    );

    assert_eq!(site.run("confirm_plot_stage", stage("rosette", json!({}))).await["stage"], "Rosette");
    assert_eq!(site.run("undo_plot_stage", json!({ "plot_id": "Salad" })).await["stage"], "Seedling");
    site.run("confirm_plot_stage", stage("Rosette", json!({ "started_on": day(-1) }))).await;
    site.run("set_plot_stage_guidance", stage("rosette", json!({ "guidance": "Thin them" }))).await;
    site.run(
        "add_plot_stage",
        json!({ "plot_id": "Salad", "name": "Cool off", "days": 4, "after": "rosette" }),
    )
    .await;
    site.run("reschedule_plot_stage", stage("cool_off", json!({ "shift_days": 3, "days": 0 }))).await;
    let seen = plot(&site).await;
    assert_eq!(column(&seen["stages"], "started_on"), json!([day(-12), day(-1), day(22), day(26)]));
    assert_eq!(
        (&seen["guidance"], column(&seen["confirmations"], "undone")),
        (&json!("Thin them"), json!([true, false]))
    );
    assert_refused(
        &site.call(&person(), "remove_plot_stage", stage("seedling", json!({}))).await,
        "invalid_arguments",
    );
    site.run("remove_plot_stage", stage("heading", json!({}))).await;

    site.run("save_plot_schedule_as_program", json!({ "plot_id": "Salad", "name": "Mine" })).await;
    let saved = site.run("get_program", json!({ "program_id": "Mine" })).await;
    assert_eq!(
        (column(&saved["stages"], "days"), &saved["stages"][2]["targets"]["vpd"]),
        (json!([11, 23, 4]), &json!(0.7))
    );
    assert_eq!(site.run("get_program", json!({ "program_id": "Lettuce" })).await["stage_count"], 3);
    assert_says(
        &site.call(&person(), "delete_program", json!({ "program_id": "Lettuce" })).await,
        "uses that program",
    );
    site.run("delete_program", json!({ "program_id": "Mine" })).await;
    assert_eq!(site.run("list_programs", json!({ "subject": "lett" })).await["count"], 1);
}

#[tokio::test]
async fn a_field_is_split_planted_ended_and_planted_again() {
    let (site, split) = (nursery().await, json!({ "zone_id": "Field", "parts": 3, "edge_margin_m": 1 }));
    let tried = site.run("propose_plot_split", split.clone()).await;
    assert_eq!(column(&tried["strips"], "width_m"), json!([10.0, 10.0, 10.0]));
    let mut sowing = split;
    (sowing["subject"], sowing["started_on"]) = ("Leek".into(), day(-30).into());
    approved(&site, &site.assistant().await, "apply_plot_split", sowing).await;
    let second = site
        .run("get_plot", json!({ "plot_id": "Leek 2", "row_spacing_cm": 50, "plant_spacing_cm": 20 }))
        .await;
    assert_near(&second["area_m2"], 460.0);
    assert_eq!((&second["planting"]["rows"], &second["planting"]["plants"]), (&json!(20), &json!(4600)));
    assert_eq!(
        site.call(&person(), "get_plot", json!({ "plot_id": "Leek" })).await["reason_code"],
        "ambiguous_target"
    );

    site.run("end_plot", json!({ "plot_id": "Leek 2", "reason": "failed" })).await;
    site.run("copy_plot", json!({ "plot_id": "Leek 2", "subject": "Kale" })).await;
    site.run("modify_plot", json!({ "plot_id": "Kale", "variety": "Nero", "expected_end_on": day(50) }))
        .await;
    site.run("delete_plot", json!({ "plot_id": "Leek 3" })).await;
    let names = async |tool, arguments| column(&site.run(tool, arguments).await["plots"], "name");
    assert_eq!(names("list_plots", json!({ "zone_id": "Field", "on": "" })).await, json!(["Kale", "Leek 1"]));
    assert_eq!(names("list_plots", json!({ "on": day(-1) })).await, json!(["Leek 1", "Leek 2"]));
    assert_eq!(names("get_plot_history", json!({ "plot_id": "Nero" })).await, json!(["Kale", "Leek 2"]));
    assert_eq!(names("get_crop_status", json!({ "facility_name": "House 1" })).await, json!([]));

    let drawn =
        json!({ "subject": "Beet", "started_on": day(1), "geometry": tried["strips"][0]["geometry"] });
    let made = site.run("create_plot", drawn.clone()).await;
    assert_says(&made["summary"], "in Field");
    assert_says(&made["warnings"], "Leek 1");
    // Naming a place of one's own does not make another's ground one's own.
    let (limited, mut claimed) = (limited_to(&site, "House 2").await, drawn.clone());
    claimed["zone_id"] = "House 2".into();
    assert_refused(&site.call(&limited, "create_plot", drawn).await, "group_scope");
    assert_says(&site.call(&limited, "create_plot", claimed).await, "outside the place");
}

#[tokio::test]
async fn a_journal_sums_up_readings_and_runs_and_hides_what_is_hidden() {
    let site = growing().await;
    let (context, assistant) = (site.gate.context(), site.assistant().await);
    let whole = context.engine.site();
    let air = whole.inputs.iter().find(|input| input.name.as_str() == "House 1 air").unwrap();
    let at = |ahead, hour| {
        whole
            .timezone
            .to_timestamp(day(ahead).parse::<jiff::civil::Date>().unwrap().at(hour, 0, 0, 0))
            .unwrap()
    };
    let steady = at(-2, 12).series(1.minute()).take(361).map(|at| (at, 30.0));
    let samples = [(at(-3, 0), 10.0), (at(-3, 23), 20.0)].into_iter().chain(steady);
    let temperature = whole.measurements(air).iter().find(|each| each.name == "temperature").unwrap();
    context.history.import(air.id, temperature, samples).await.unwrap();
    let mut past = headgate_control::forecast::Forecast::of_site(whole.clone(), at(-3, 0));
    past.run_until(at(-3, 7));
    let logged = context.store.write(move |db| {
        past.entries.iter().try_for_each(|entry| headgate_store::journal::append(db, entry))
    });
    logged.await.unwrap();

    let order = json!({ "target_type": "plot", "target_id": "Salad", "start": day(-3), "end": day(-2) });
    let id = approved(&site, &assistant, "create_plot_journal", order).await.1["journal_id"].clone();
    assert_eq!(site.run("get_plot_journal", json!({ "journal_id": id })).await["status"], "pending");
    headgate_tools::space::build_pending_journals(context).await.unwrap();
    assert_eq!(
        site.run("list_plot_journals", json!({ "target_id": "Salad" })).await["journals"][0]["status"],
        "done"
    );
    let days = site.run("get_plot_journal", json!({ "journal_id": id })).await["periods"].clone();
    assert_eq!(
        (&days[0]["readings"][0]["mean"], &days[1]["readings"][0]["mean"]),
        (&json!(15.0), &json!(30.0))
    );
    assert_eq!(
        (&days[0]["runs"][0]["output"], &days[0]["stages"]),
        (&json!("Bench A valve"), &json!(["Seedling"]))
    );
    assert!(days[0]["runs"][0]["minutes"].as_f64() >= Some(10.0));
    let all = json!({ "journal_id": id, "granularity": "all" });
    let period = site.run("get_plot_journal", all.clone()).await["periods"][0].take();
    assert_eq!(period["readings"][0]["mean"], 29.92);
    // A quarter of a day, at 26 degrees above the base.
    assert_near(&period["growing_degree_days"], 6.5);
    assert_eq!(period["growing_degree_days_incomplete"], true);

    for device in ["House 1 air", "Bench A valve"] {
        site.run("set_device_ai", json!({ "device_id": device, "is_ai_enabled": false })).await;
    }
    let shown = site.call(&assistant, "get_plot_journal", all).await["periods"][0].clone();
    assert_eq!(shown["readings"], json!([]));
    assert!(shown.get("growing_degree_days").is_none() && !shown.to_string().contains("valve"), "{shown}");
}

#[tokio::test]
async fn resources_need_a_person_and_the_rights_to_every_function() {
    let (site, salad) = (growing().await, json!({ "plot_id": "Salad" }));
    let is_active = || {
        let whole = site.gate.context().engine.site();
        whole.sequences.iter().find(|sequence| sequence.name.as_str() == "Heatwave extra").unwrap().active
    };
    // It waters Bench B too.
    assert_refused(
        &site.call(&limited_to(&site, "Bench A").await, "apply_plot_resources", salad.clone()).await,
        "group_scope",
    );
    assert!(!is_active());
    let (preview, result) =
        approved(&site, &site.assistant().await, "apply_plot_resources", salad.clone()).await;
    assert_says(&preview["summary"], "Heatwave extra");
    assert_says(&result["notes"], "No function there does fertigation");
    assert!(is_active());
    assert_says(&site.call(&person(), "apply_plot_resources", salad).await, "nothing to start");
}

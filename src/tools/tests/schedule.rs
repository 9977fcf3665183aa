use headgate_control::AlarmKind;
use headgate_records::schedule::{Firing, FiringOutcome, table};
use headgate_store::audit::Door;
use headgate_store::{Folder, backup, restore};
use headgate_tools::Caller;
use jiff::{Timestamp, ToSpan};
use serde_json::{Value, json};

use super::fixture::{Fixture, SITE, person};
use super::samples::{assert_refused, assert_waits, off};

fn day(from_today: i32) -> String {
    (Timestamp::now().in_tz("Europe/Berlin").unwrap().date() + from_today.days()).to_string()
}

fn moment(from_today: i32, time: &str) -> Timestamp {
    let local: jiff::civil::DateTime = format!("{}T{time}", day(from_today)).parse().unwrap();
    jiff::tz::TimeZone::get("Europe/Berlin").unwrap().to_timestamp(local).unwrap()
}

fn daily(device: &str) -> Value {
    json!({
        "device_id": device, "state": "on", "duration_minutes": 10,
        "scheduled_time": format!("{}T06:00", day(2)), "repeat": "daily", "until": day(4),
    })
}

async fn trusted() -> Fixture {
    let site = Fixture::new().await;
    site.run("trust_clock", json!({})).await;
    site
}

async fn settle(site: &Fixture, now: Timestamp) -> Option<Timestamp> {
    site.gate.settle_reservations(move || now).await.unwrap()
}

async fn latest(site: &Fixture) -> Value {
    site.run("search_schedule", json!({ "include_archived": true })).await["results"][0].clone()
}

fn alarms(site: &Fixture) -> String {
    let controller = site.gate.context().engine.controller();
    let own = controller.alarms().iter().filter(|alarm| matches!(alarm.kind, AlarmKind::Reservation(_)));
    own.map(|alarm| alarm.message.as_str()).collect()
}

async fn editor(site: &Fixture, name: &str) -> Caller {
    site.run("edit_user", json!({ "action": "add", "name": name, "role": "editor" })).await;
    Caller { identity: site.gate.context().access.user(name).unwrap().into(), door: Door::Console }
}

#[tokio::test]
async fn an_approved_series_fires_once_at_each_time_as_its_approver() {
    let mut site = trusted().await;
    let (assistant, kim) = (site.assistant().await, editor(&site, "kim").await);
    let pending = site.call(&assistant, "schedule_device_control", daily("Valve A")).await;
    assert_waits(&pending);
    let (preview, due) = (&pending["preview"], moment(2, "06:00"));
    let summary = preview["summary"].as_str().unwrap();
    assert!(
        summary.starts_with("Reserve: Open Valve A (House 1 > Bench A) for 10m, every day at 06:00"),
        "{summary}"
    );
    assert!(summary.ends_with(": 3 times, 30m in all."), "{summary}");
    assert!(preview["effects"].to_string().contains("Pump on"), "{preview}");
    assert_eq!(settle(&site, due).await, None);

    site.decide(&kim, "approve", &pending).await;
    assert_eq!(latest(&site).await["owner"], "kim");
    assert_eq!(settle(&site, moment(2, "05:59:59")).await, Some(due));
    assert!(site.on().is_empty());
    assert_eq!(settle(&site, due).await, Some(moment(3, "06:00")));
    site.wait_until_on(&["Pump", "Valve A"]).await;
    assert_eq!(latest(&site).await["last_firing"]["outcome"], "ran");
    let audit = site.run("list_audit", json!({ "limit": 50 })).await.to_string();
    assert!(audit.contains(r#""door":"schedule""#), "{audit}");

    site.restart().await;
    site.run("trust_clock", json!({})).await;
    assert_eq!(settle(&site, due).await, Some(moment(3, "06:00")));
    assert!(site.on().is_empty() && alarms(&site).is_empty());
}

#[tokio::test]
async fn a_missed_or_stopped_firing_raises_an_alarm_and_is_not_run_late() {
    let site = trusted().await;
    site.run("schedule_device_control", daily("Valve A")).await;
    assert_eq!(settle(&site, moment(2, "06:01")).await, Some(moment(3, "06:00")));
    assert!(alarms(&site).contains("was missed"), "{}", alarms(&site));
    site.run("stop", json!({})).await;
    settle(&site, moment(3, "06:00")).await;
    assert!(alarms(&site).contains("did not run: Water was stopped"), "{}", alarms(&site));
    site.run("resume", json!({})).await;
    assert_eq!(settle(&site, moment(3, "06:00:30")).await, Some(moment(4, "06:00")));
    assert!(site.on().is_empty());
}

#[tokio::test]
async fn a_firing_that_was_cut_short_is_not_repeated() {
    let site = trusted().await;
    site.run("schedule_device_control", daily("Lamp")).await;
    let (context, due) = (site.gate.context(), moment(2, "06:00"));
    let mut job = context.store.read(table::watched).await.unwrap().remove(0);
    job.record(
        &context.engine.site(),
        Firing { due, noticed: due, outcome: FiringOutcome::Begun, detail: None },
    );
    context.store.write(move |db| table::save(db, &job)).await.unwrap();
    settle(&site, due).await;
    assert!(site.on().is_empty() && alarms(&site).contains("may or may not have run"));
}

#[tokio::test]
async fn losing_a_right_lists_the_reservations_and_they_do_not_run() {
    for (tool, loss) in [
        ("edit_user", json!({ "action": "set_role", "name": "kim", "role": "monitor" })),
        ("edit_user", json!({ "action": "remove", "name": "kim" })),
        (
            "edit_group",
            json!({ "action": "add", "name": "Benches", "users": ["kim"], "covers": ["Bench A"] }),
        ),
    ] {
        let site = trusted().await;
        let job = site.call(&editor(&site, "kim").await, "schedule_device_control", daily("Lamp")).await;
        let affected = site.run(tool, loss).await["affected_jobs"].clone();
        assert!(affected[0].as_str().unwrap().contains(job["job_id"].as_str().unwrap()), "{affected}");
        settle(&site, moment(2, "06:00")).await;
        assert!(site.on().is_empty() && alarms(&site).contains("did not run"));

        site.run("edit_schedule", json!({ "job_id": job["job_id"] })).await;
        settle(&site, moment(3, "06:00")).await;
        assert_eq!(site.on(), ["Lamp"]);
    }
}

#[tokio::test]
async fn rewiring_voids_a_reservation_until_a_person_approves_it_again() {
    let site = trusted().await;
    let job = site.run("schedule_device_control", daily("Lamp")).await;
    site.apply(&SITE.replace("channel = 4", "channel = 5")).await;
    assert_eq!(settle(&site, moment(2, "06:00")).await, None);
    assert!(site.on().is_empty() && alarms(&site).contains("is void"));
    assert_eq!(latest(&site).await["state"], "VOID");
    site.run("edit_schedule", json!({ "job_id": job["job_id"], "time": "07:00" })).await;
    assert_eq!(settle(&site, Timestamp::now()).await, Some(moment(2, "07:00")));
}

#[tokio::test]
async fn a_rain_delay_skips_watering_without_an_alarm() {
    let site = trusted().await;
    site.run("schedule_device_control", daily("Valve A")).await;
    let order = headgate_control::Order::RainDelay {
        until: Some(moment(3, "00:00")),
        by: person().identity.user.clone(),
    };
    site.gate.context().engine.order(order).await.unwrap();
    settle(&site, moment(2, "06:00")).await;
    assert!(site.on().is_empty() && alarms(&site).is_empty());
    assert_eq!(latest(&site).await["last_firing"]["outcome"], "skipped");
}

#[tokio::test]
async fn what_could_never_run_is_refused_when_it_is_asked() {
    let site = trusted().await;
    for (key, value, reason) in [
        ("scheduled_time", json!(format!("{}T06:00", day(-1))), "invalid_arguments"),
        ("scheduled_time", json!(day(2)), "invalid_arguments"),
        ("until", json!(""), "invalid_arguments"),
        ("repeat", json!("10m"), "invalid_arguments"),
        ("solar_event", json!("moonrise"), "invalid_arguments"),
        ("duration_minutes", json!(600), "interlock"),
        ("device_id", json!("Pump"), "interlock"),
    ] {
        let mut arguments = daily("Valve A");
        arguments[key] = value;
        assert_refused(&site.call(&person(), "schedule_device_control", arguments).await, reason);
    }
    assert_eq!(latest(&site).await, Value::Null);
}

#[tokio::test]
async fn the_preview_names_what_shares_the_pump_then() {
    let site = trusted().await;
    let morning = "[[sequence]]\nname = 'Morning'\nactive = true\nstart = '05:55'\nsteps = [{ outputs = ['Valve B'], run = '10m' }]";
    site.apply(&format!("{SITE}{morning}")).await;
    site.run("schedule_device_control", daily("Valve B")).await;
    let mut arguments = daily("Valve A");
    arguments["dry_run"] = true.into();
    let conflicts = site.run("schedule_device_control", arguments).await["preview"]["conflicts"].to_string();
    assert!(
        conflicts.contains("Morning uses") && conflicts.contains("Also reserved: Open Valve B"),
        "{conflicts}"
    );
    let dusk =
        json!({ "device_id": "Lamp", "state": "on", "solar_event": "sunset", "solar_offset_minutes": -30 });
    let reply = site.run("schedule_device_control", dusk).await;
    assert!(reply["message"].as_str().unwrap().ends_with("30m before sunset."), "{reply}");
}

#[tokio::test]
async fn edits_and_deletions_wait_for_a_person_and_a_stale_one_is_void() {
    let site = trusted().await;
    let (assistant, id) =
        (site.assistant().await, site.run("schedule_device_control", daily("Lamp")).await["job_id"].clone());
    let edit = site.call(&assistant, "edit_schedule", json!({ "job_id": id, "duration_minutes": 90 })).await;
    let deletion = site.call(&assistant, "delete_schedule", json!({ "job_id": id })).await;
    assert_waits(&edit);
    assert_waits(&deletion);
    assert_eq!(latest(&site).await["content"], "Switch on Lamp for 10m");
    site.decide(&person(), "approve", &deletion).await;
    assert_refused(&site.decide(&person(), "approve", &edit).await, "target_changed");
    assert_eq!(settle(&site, moment(2, "06:00")).await, None);
    assert!(site.on().is_empty());
}

#[tokio::test]
async fn work_is_added_at_once_found_by_place_and_a_faulty_batch_adds_nothing() {
    let site = Fixture::new().await;
    let assistant = site.assistant().await;
    let work = json!({ "date": day(3), "content": "Scout for aphids", "target_name": "Bench A", "tags": "ipm, weekly" });
    assert_eq!(site.call(&assistant, "add_schedule", work).await["attached_to"], "Bench A");
    site.run("add_schedule", json!({ "date": day(-3), "content": "Old" })).await;
    let batch = |second: &str, end: &str| {
        let entries =
            json!([{ "target_name": "Lamp", "time": "08:00" }, { "target_name": second, "time": "09:00" }]);
        json!({ "date": day(1), "content": "Clean", "entries": entries, "window_start": "08:00", "window_end": end })
    };
    for faulty in [batch("lamp", "10:00"), batch("Pump", "09:30"), batch("Pump", "08:30")] {
        assert_refused(&site.call(&assistant, "add_schedule_batch", faulty).await, "invalid_arguments");
    }
    assert_eq!(site.call(&assistant, "add_schedule_batch", batch("Pump", "10:00")).await["count"], 2);
    for (arguments, expected) in [
        (json!({}), json!(["Lamp", "Pump", "Bench A"])),
        (json!({ "target_name": "House 1" }), json!(["Bench A"])),
        (json!({ "query": "IPM" }), json!(["Bench A"])),
        (json!({ "include_past": true }), json!(["Pump", "Lamp", null, "Bench A"])),
    ] {
        let found = site.run("search_schedule", arguments).await;
        let places: Value =
            found["results"].as_array().unwrap().iter().map(|row| row["location"].clone()).collect();
        assert_eq!(places, expected);
    }
}

#[tokio::test]
async fn the_jobs_of_a_hidden_device_are_hidden() {
    let site = trusted().await;
    site.run("set_device_ai", json!({ "device_id": "Lamp", "is_ai_enabled": false })).await;
    let (assistant, job) = (site.assistant().await, site.run("schedule_device_control", daily("Lamp")).await);
    assert_eq!(site.call(&assistant, "search_schedule", json!({ "include_past": true })).await["total"], 0);
    let deletion = site.call(&assistant, "delete_schedule", json!({ "job_id": job["job_id"] })).await;
    assert_eq!(deletion["reason_code"], "target_not_found");
}

#[tokio::test]
async fn a_restore_neither_replays_a_firing_nor_revives_a_deleted_reservation() {
    let site = trusted().await;
    site.run("schedule_device_control", daily("Lamp")).await;
    let deleted = site.run("schedule_device_control", daily("Valve A")).await;
    let (folder, elsewhere) = (Folder::new(site.directory.path()), tempfile::tempdir().unwrap());
    let copy = elsewhere.path().join("backup.db");
    backup::make(&folder, &copy).unwrap();
    site.run("delete_schedule", json!({ "job_id": deleted["job_id"] })).await;
    settle(&site, moment(2, "06:00")).await;
    site.run("operate_device", off("Lamp")).await;

    site.gate.context().engine.shut_down().await.unwrap();
    site.gate.context().store.flush().await.unwrap();
    let site = site.after_a_power_cut_with(|folder| {
        restore::Backup::check(&copy).unwrap().stage(folder).unwrap().commit().unwrap();
    });
    site.run("trust_clock", json!({})).await;
    site.run("resume", json!({})).await;
    assert_eq!(settle(&site, moment(2, "06:00")).await, Some(moment(3, "06:00")));
    assert!(site.on().is_empty());
    settle(&site, moment(3, "06:00")).await;
    assert_eq!(site.on(), ["Lamp"]);
}

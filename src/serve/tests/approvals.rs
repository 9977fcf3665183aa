use headgate_tool_tests::fixture::SITE;

use super::*;

async fn ask(served: &Served, arguments: Value) -> String {
    let reply = served
        .call_with(&served.key, json!({ "name": "operate_device", "arguments": arguments }))
        .await
        .reply();
    reply["confirmation_id"].as_str().unwrap().to_owned()
}

fn on(name: &str) -> Value {
    json!({ "device_id": name, "state": "on", "duration_minutes": 10 })
}

#[tokio::test]
async fn a_physical_request_runs_once_and_only_after_a_second_confirmation() {
    let served = Served::new().await;
    let mut arguments = on("Valve A");
    arguments["_reason"] = json!("<script>dry</script>");
    let (id, mut person) = (ask(&served, arguments).await, served.signed_in("admin", "").await);
    let path = format!("/approvals/{id}");
    let page = person.get(&path).await;
    page.assert_says(&[
        "Open Valve A",
        "Pump on",
        "not checked",
        "&#60;script&#62;dry",
        "min left",
        "1 waiting",
    ]);

    let approve = [("id", id.as_str()), ("decision", "approve"), ("confirmed", "true")];
    person.submit("/approvals", &approve[..2]).await.assert_says(&["Move equipment now?", "Open Valve A"]);
    assert!(served.site.on().is_empty());
    assert_eq!(person.submit("/approvals", &approve).await.header("location"), path);
    assert!(served.site.on().contains(&"Valve A".to_owned()));
    person.get(&path).await.assert_says(&["Approved by admin, and done", "Valve A is on for 10m"]);
    person.submit("/approvals", &approve).await.assert_says(&["does not run again"]);
    assert_eq!(served.latest_door("respond_to_confirmation").await, "console");
}

#[tokio::test]
async fn one_who_may_not_decide_sees_nothing_of_it() {
    let served = Served::new().await;
    let (id, mut monitor) = (ask(&served, on("Lamp")).await, served.signed_in("kim", "monitor").await);
    let list = monitor.get("/approvals").await;
    assert!(!list.body.contains("Lamp"));
    assert_eq!(monitor.get(&format!("/approvals/{id}")).await.status, 404);
    for path in ["/approvals".to_owned(), format!("/approvals/{id}/edit")] {
        let answer =
            monitor.submit(&path, &[("id", &id), ("decision", "approve"), ("confirmed", "true")]).await;
        assert_eq!(answer.status, 404);
    }
    assert!(served.site.on().is_empty());
}

#[tokio::test]
async fn an_edit_runs_as_it_was_shown_and_the_assistant_learns_of_it() {
    let served = Served::new().await;
    let (id, mut person) = (ask(&served, on("Valve A")).await, served.signed_in("admin", "").await);
    let path = format!("/approvals/{id}/edit");
    assert_eq!(person.get(&path).await.field("argument.duration_minutes"), Some("10"));
    let wrong = person.submit(&path, &[("argument.duration_minutes", "soon")]).await;
    assert_eq!((wrong.status, wrong.field("argument.duration_minutes")), (400, Some("soon")));

    let shown =
        person.submit(&path, &[("argument.device_id", "Lamp"), ("argument.duration_minutes", "3")]).await;
    shown.assert_says(&["Switch on Lamp", "for 3m", "The assistant asked for"]);
    person.submit(&path, &[("argument.duration_minutes", "60")]).await.assert_says(&["for 1h"]);
    person.get(&format!("/approvals/{id}")).await.assert_says(&["for 10m"]);

    let approve = [
        ("id", id.as_str()),
        ("edit", shown.field("edit").unwrap()),
        ("decision", "approve"),
        ("confirmed", "true"),
    ];
    assert_eq!(served.signed_in("kim", "editor").await.submit("/approvals", &approve).await.status, 404);
    assert_eq!(person.submit("/approvals", &approve[..3]).await.field("edit"), shown.field("edit"));
    assert!(served.site.on().is_empty());
    assert_eq!(person.submit("/approvals", &approve).await.status, 303);
    person
        .submit("/approvals", &[approve[0], approve[2], approve[3]])
        .await
        .assert_says(&["Edited and approved by admin"]);
    assert_eq!(served.site.on(), ["Lamp"]);

    let mut retry = on("Valve A");
    retry["_confirmation_id"] = json!(id);
    let fate =
        served.call_with(&served.key, json!({ "name": "operate_device", "arguments": retry })).await.reply();
    assert_eq!((&fate["call_state"], &fate["edited"]), (&json!("already_executed"), &json!(true)));
    assert_eq!(fate["approved_params"], json!({ "device_id": "Lamp", "state": "on", "duration_minutes": 3 }));
    assert_eq!(fate["result"]["resolved_duration"], 180.0);
}

#[tokio::test]
async fn several_are_decided_at_once_each_with_its_own_outcome() {
    let served = Served::new().await;
    let mut person = served.signed_in("admin", "").await;
    let [lamp, valve, other] = [
        ask(&served, on("Lamp")).await,
        ask(&served, on("Valve A")).await,
        ask(&served, on("Valve B")).await,
    ];
    assert_eq!(person.submit("/approvals", &[("decision", "approve")]).await.status, 400);
    person.submit("/approvals", &[("id", &other), ("decision", "reject")]).await;
    person.submit("/stop", &[]).await;
    person.get("/approvals").await.assert_says(&[
        "Water is stopped",
        "It would not run now",
        "Approve selected",
    ]);
    let all =
        [("id", &*lamp), ("id", &valve), ("id", &other), ("decision", "approve"), ("confirmed", "true")];
    person.submit("/approvals", &all).await.assert_says(&[
        "and done",
        "but not carried out",
        "Rejected by admin",
    ]);
    assert_eq!(served.site.on(), ["Lamp"]);

    assert_eq!(
        person.submit("/stop", &[("all", "true"), ("back", "/account")]).await.header("location"),
        "/account"
    );
    assert!(served.site.on().is_empty());
    person.submit("/resume", &[]).await;
    assert!(!person.get("/approvals").await.body.contains("is stopped"));
}

#[tokio::test]
async fn every_role_can_stop_water_and_only_those_who_control_can_do_more() {
    let served = Served::new().await;
    for role in ["monitor", "guest", "kiosk"] {
        served.site.run("resume", json!({})).await;
        for output in ["Lamp", "Valve A"] {
            served.site.run("operate_device", on(output)).await;
        }
        let mut person = served.signed_in(role, role).await;
        person.get("/approvals").await.assert_says(&["Stop water"]);
        assert_eq!(person.submit("/stop", &[]).await.status, 303);
        assert_eq!(person.submit("/stop", &[("all", "true")]).await.status, 403);
        assert_eq!(person.submit("/resume", &[]).await.status, 403);
        served.site.wait_until_on(&["Lamp"]).await;
        assert!(!person.get("/approvals").await.body.contains("Stop everything"));
    }
}

#[tokio::test]
async fn an_edit_reaches_no_further_than_its_editor_and_its_assistant_and_is_checked_again() {
    let served = Served::new().await;
    let (site, mut kim) = (&served.site, served.signed_in("kim", "editor").await);
    let crew = json!({ "action": "add", "name": "Crew", "users": ["kim"], "covers": ["House 1", "Pump"] });
    site.run("edit_group", crew).await;
    let id = ask(&served, on("Valve A")).await;
    let path = format!("/approvals/{id}/edit");
    kim.submit(&path, &[("argument.device_id", "Lamp")]).await.assert_says(&["outside the groups of kim"]);
    let to_valve_b = [("argument.device_id", "Valve B")];
    let shown = kim.submit(&path, &to_valve_b).await;

    site.run("set_device_ai", json!({ "device_id": "Valve B", "is_ai_enabled": false })).await;
    assert_eq!(kim.submit(&path, &to_valve_b).await.status, 400);
    let approve = [
        ("id", &*id),
        ("edit", shown.field("edit").unwrap()),
        ("decision", "approve"),
        ("confirmed", "true"),
    ];
    kim.submit("/approvals", &approve).await.assert_says(&["Void"]);
    assert!(site.on().is_empty());
}

#[tokio::test]
async fn an_edit_to_an_active_sequence_shows_the_plan_before_and_after() {
    let served = Served::new().await;
    let start = (jiff::Timestamp::now() + Duration::from_hours(12)).strftime("%H:00");
    let steps = "steps = [{ outputs = ['Valve A'], run = '10m' }]";
    let sequence = format!("[[sequence]]\nname = 'Morning'\nactive = true\nstart = '{start}'\n{steps}");
    served.site.apply(&[SITE, &sequence].concat()).await;
    let arguments = json!({ "function_id": "Morning", "start": "04:17" });
    let call = json!({ "name": "modify_sequence_schedule", "arguments": arguments });
    let asked = served.call_with(&served.key, call).await.reply();
    let path =
        format!("/approvals/{}", asked["confirmation_id"].as_str().unwrap_or_else(|| panic!("{asked}")));
    let page = served.signed_in("admin", "").await.get(&path).await.body;
    let (before, after) = page.split_once("Plan now").unwrap().1.split_once("Plan afterwards").unwrap();
    assert!(before.contains(&start.to_string()) && !before.contains("04:17"), "{before}");
    assert!(after.contains("04:17"), "{after}");
}

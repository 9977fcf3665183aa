//! The week, the sequence editor, and the forms of functions.

use headgate_site::RuleType;
use headgate_tool_tests::samples::site_text;

use super::*;

const SEQUENCES: &str = "/schedule/sequences";

async fn with_sequences() -> Served {
    let served = Served::new().await;
    served.site.apply(&site_text()).await;
    served
}

fn edit<'a>(editor: &'a Answer, run: &'a str, shown: &'a str) -> Vec<(&'a str, &'a str)> {
    let own = ["function_id", "version"].map(|name| (name, editor.field(name).unwrap()));
    let step = [("step", ""), ("step.output", "Valve B"), ("step.run", run), ("step.enabled", "on")];
    let days = [("days", "0"), ("days", "5"), ("start", "05:30"), ("day.5.start", "07:15")];
    [&own[..], &step, &days, &[("name", "Morning"), ("option.budget", "50"), ("shown", shown)]].concat()
}

async fn plan(served: &Served) -> Value {
    served.site.run("get_function_detail", json!({ "function_id": "Morning" })).await["summary"].take()
}

#[tokio::test]
async fn a_sequence_is_saved_only_as_its_plan_was_shown_and_only_over_what_was_opened() {
    let served = with_sequences().await;
    let (mut browser, before) = (served.signed_in("admin", "admin").await, plan(&served).await);
    let editor = browser.get("/schedule/sequences/Morning/edit").await;

    let shown = browser.submit(SEQUENCES, &edit(&editor, "8m", "")).await;
    shown.assert_says(&["The plan, if you save", "05:30 · 4 min", "07:15 · 4 min"]);
    let mark = shown.field("shown").unwrap();
    browser.submit(SEQUENCES, &edit(&editor, "80m", mark)).await.assert_says(&["05:30 · 40 min"]);
    assert_eq!(plan(&served).await, before);

    assert_eq!(browser.submit(SEQUENCES, &edit(&editor, "8m", mark)).await.status, 303);
    let saved = plan(&served).await;
    assert_eq!(saved[1], "Sat at 07:15, once: Valve B 4m; Pump follows.");

    let late = browser.submit(SEQUENCES, &edit(&editor, "9m", "")).await;
    assert_eq!((late.status, plan(&served).await), (409, saved));
    late.assert_says(&["someone has changed this"]);
}

#[tokio::test]
async fn the_week_tells_times_and_conflicts_in_words() {
    let served = Served::new().await;
    let lamp = "[[sequence]]\nname = 'Night'\nactive = true\nstart = '23:00'\nsteps = [{ outputs = ['Lamp'], run = '90m' }]";
    let site = site_text().replace("channel = 4", "channel = 4\nexcludes = ['Valve B']");
    served.site.apply(&(site + lamp)).await;
    let day = served
        .site
        .gate
        .context()
        .engine
        .site()
        .local_time(jiff::Timestamp::now() + Duration::from_hours(48));
    let clash =
        json!({ "device_id": "Valve B", "state": "on", "scheduled_time": format!("{day:.10}T23:30") });
    served.site.run("schedule_device_control", clash).await;
    let mut browser = served.signed_in("admin", "admin").await;
    browser
        .get("/schedule")
        .await
        .assert_says(&["00:00–00:30, 23:00–24:00", "A reservation of Valve B is refused"]);
    browser.get("/schedule/jobs").await.assert_says(&["Valve B", "23:30", "do/edit_schedule"]);
}

#[tokio::test]
async fn a_function_is_made_and_changed_through_its_form() {
    let served = with_sequences().await;
    let mut browser = served.signed_in("admin", "admin").await;
    let action =
        |output| [("option.actions", ""), ("option.actions.output", output), ("option.actions.run", "2m")];
    let own = [("kind", "daily_time"), ("name", "Dusk"), ("option.at", "19:00"), ("option.days", "tue")];
    let made = browser
        .submit("/schedule/functions", &[&own[..], &action("Lamp"), &action("Valve A")].concat())
        .await;
    assert_eq!(made.status, 303, "{made:?}");

    let page = browser.get("/schedule/functions/Dusk").await;
    page.assert_says(&[r#"value="tue" checked"#, r#"value="Valve A" selected"#]);
    let opened = ["function_id", "version"].map(|name| (name, page.field(name).unwrap()));
    let change = [&opened[..], &own, &action("Lamp")].concat();
    assert_eq!(browser.submit("/schedule/functions", &change).await.status, 303);
    let text = served.site.run("export_site", json!({})).await["text"].to_string();
    let function = text.split("[[").find(|table| table.starts_with("function")).unwrap();
    assert!(function.contains("Lamp") && !function.contains("Valve A"), "{function}");
    assert_eq!(browser.submit("/schedule/functions", &change).await.status, 409);

    let version = browser.get("/schedule/functions/Dusk").await.field("version").unwrap().to_owned();
    let rename = |name| {
        let arguments =
            json!({ "function_id": opened[0].1, "params": { "name": name }, "expected_version": version });
        let site = &served.site;
        async move {
            site.call(&headgate_tool_tests::fixture::person(), "modify_function_options", arguments).await
        }
    };
    let replies: [_; 2] = tokio::join!(rename("Eve"), rename("Night")).into();
    assert_eq!(
        replies.iter().filter(|reply| reply["reason_code"] == "target_changed").count(),
        1,
        "{replies:?}"
    );
}

#[tokio::test]
async fn every_option_of_every_type_has_a_field_with_a_korean_label() {
    let served = with_sequences().await;
    let mut browser = served.signed_in("admin", "admin").await;
    browser.get("/language?to=ko").await;
    for kind in RuleType::ALL {
        let form = browser.get(&format!("/schedule/functions/new?kind={}", kind.word())).await;
        for key in kind.keys() {
            form.assert_says(&[&format!(r#"name="option.{key}""#)]);
            assert!(
                !form.body.contains(&format!(">{key} ")) && !form.body.contains(&format!(">{key}\n")),
                "{key}"
            );
        }
    }
}

#[tokio::test]
async fn a_monitor_reads_the_schedule_and_changes_nothing() {
    let served = with_sequences().await;
    let editor = served.signed_in("admin", "admin").await.get("/schedule/sequences/Morning/edit").await;
    let mut monitor = served.signed_in("Mo", "monitor").await;
    for path in ["", "/sequences", "/sequences/Morning", "/functions", "/jobs"] {
        let page = monitor.get(&format!("/schedule{path}")).await;
        assert!(page.status == 200 && !page.body.contains(r#"action="do/"#), "{page:?}");
    }
    assert_eq!(monitor.get("/schedule/sequences/Morning/edit").await.status, 403);
    assert_eq!(monitor.submit(SEQUENCES, &edit(&editor, "8m", "")).await.status, 403);
}

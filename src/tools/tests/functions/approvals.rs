use std::time::Duration;

use serde_json::{Value, json};

use super::{Fixture, NOTHING, assert_has, column, far_off, morning, of_morning, person, with_sequences};

const PASS: &str = "Valve A 10m, then Valve B 5m; Pump follows.";

impl Fixture {
    /// As an assistant, and it must be held.
    async fn ask(&self, tool: &str, arguments: Value) -> Value {
        let (assistant, before) = (self.assistant().await, self.settings());
        let pending = self.call(&assistant, tool, arguments).await;
        assert_eq!(pending["call_state"], "pending_approval", "{pending}");
        assert_eq!(self.settings(), before);
        pending
    }

    /// As an assistant, and it must not be held.
    async fn just_do(&self, tool: &str, arguments: Value) {
        let reply = self.call(&self.assistant().await, tool, arguments).await;
        assert_eq!(reply["call_state"], "executed", "{reply}");
    }

    /// Moves Morning's start just ahead of the clock, again if a busy machine misses it.
    async fn start_morning_by_schedule(&self) {
        self.run("trust_clock", json!({})).await;
        for _ in 0..20 {
            let start = (jiff::Timestamp::now() + Duration::from_secs(1)).strftime("%T").to_string();
            self.run("modify_sequence_schedule", of_morning(json!({ "start": start }))).await;
            tokio::time::sleep(Duration::from_millis(1100)).await;
            if self.morning().await["running"] == true {
                break;
            }
        }
        self.wait_until_on(&["Pump", "Valve A"]).await;
    }
}

#[tokio::test]
async fn an_edit_to_an_active_sequence_waits_with_both_plans_in_the_servers_words() {
    let (time, at) = far_off();
    let site = with_sequences(&morning(true, &time)).await;
    site.just_do("modify_sequence_step", site.of_step(0, json!({ "display_name": "Only a lamp" }))).await;
    let longer = site.of_step(0, json!({ "duration_seconds": 3600, "group_name": "for one second" }));
    let pending = site.ask("modify_sequence_step", longer).await;
    assert_eq!(
        pending["preview"],
        json!({
            "summary": "Change the active sequence \"Morning\". A scheduled pass that is running follows at once.",
            "effects": [
                "Valve A: 1h, litres not known", "Valve B: 5m, litres not known",
                at.strftime("Next start %a %F at %H:%M").to_string(),
            ],
            "timeline": [{ "output": "Valve A", "seconds": [0, 3600] }, { "output": "Valve B", "seconds": [3600, 3900] }],
            "plan_before": [format!("Every day at {time}, once: {PASS}")],
            "plan_after": [format!("Every day at {time}, once: Valve A 1h, then Valve B 5m; Pump follows.")],
        })
    );
    let approved = site.decide(&person(), "approve", &pending).await;
    assert_has(&approved["result"], json!({ "status": "modified", "duration_seconds": 3600.0 }));
    assert_eq!(site.morning().await["summary"], pending["preview"]["plan_after"]);
}

#[tokio::test]
async fn a_rename_needs_no_approval_unless_it_brings_more_with_it() {
    let site = with_sequences(&morning(true, &far_off().0)).await;
    let both = of_morning(json!({ "params": { "name": "Dawn", "overlap_seconds": 5 } }));
    site.ask("modify_function_options", both).await;
    site.ask("modify_sequence_step", site.of_step(0, json!({ "display_name": "x", "enabled": false }))).await;
    site.just_do("modify_function_options", of_morning(json!({ "params": { "name": "a\". Or not" } }))).await;
    let pending =
        site.ask("deactivate_function", json!({ "function_id": site.settings().sequences[0].id })).await;
    assert_eq!(
        pending["preview"]["summary"],
        "Deactivate the sequence \"a'. Or not\". A running pass ends at once."
    );
}

#[tokio::test]
async fn an_edit_voids_a_waiting_activation_or_run() {
    let site = with_sequences(&morning(false, "06:00")).await;
    for (tool, seconds) in [("activate_function", 7000), ("run_sequence", 7100)] {
        let pending = site.ask(tool, of_morning(json!({}))).await;
        site.just_do("modify_sequence_step", site.of_step(0, json!({ "duration_seconds": seconds }))).await;
        assert_eq!(site.decide(&person(), "approve", &pending).await["reason_code"], "target_changed");
        assert_eq!((site.settings().sequences[0].active, site.on().len()), (false, 0));
    }
}

#[tokio::test]
async fn a_name_that_was_taken_while_a_request_waited_is_refused() {
    let site = with_sequences("").await;
    let params = json!({ "device_ids": ["North", "South"], "step_duration": 60, "overlap_seconds": 2 });
    let new = json!({ "function_type": "trigger_sequence", "name": "Morning", "params": params });
    let (first, second) =
        (site.ask("create_function", new.clone()).await, site.ask("create_function", new).await);
    let plan = json!(["Every day at 06:00, once: North 1m 2s, then South 1m 2s, overlapping by 2s."]);
    assert_eq!(
        first["preview"],
        json!({
            "summary": "Create the sequence \"Morning\", inactive.",
            "effects": ["North: 1m 2s, litres not known", "South: 1m 2s, litres not known"],
            "plan_after": plan,
            "timeline": [{ "output": "North", "seconds": [0, 62] }, { "output": "South", "seconds": [60, 122] }],
        })
    );
    assert_eq!(site.decide(&person(), "approve", &first).await["result"]["summary"], plan);
    assert_eq!(site.decide(&person(), "approve", &second).await["performed"], false);
    assert_eq!(site.settings().sequences.len(), 1);
}

#[tokio::test]
async fn an_activation_inside_its_window_waits_for_the_next_start() {
    let began = jiff::Timestamp::now() - Duration::from_mins(2);
    let time = began.strftime("%H:%M").to_string();
    let site = with_sequences(&morning(false, &time)).await;
    site.run("trust_clock", json!({})).await;
    let pending = site.ask("activate_function", of_morning(json!({}))).await;
    let tomorrow = began + Duration::from_hours(24);
    assert_eq!(
        pending["preview"],
        json!({
            "summary": "Activate the sequence \"Morning\". It waits for its next start.",
            "effects": [
                "Valve A: 10m, litres not known", "Valve B: 5m, litres not known",
                tomorrow.strftime("Next start %a %F at %H:%M").to_string(),
            ],
            "timeline": [{ "output": "Valve A", "seconds": [0, 600] }, { "output": "Valve B", "seconds": [600, 900] }],
            "plan_before": ["Inactive."],
            "plan_after": [format!("Every day at {time}, once: {PASS}")],
        })
    );
    let next_start = tomorrow.strftime("%FT%H:%M:00+00:00").to_string();
    assert_has(
        &site.decide(&person(), "approve", &pending).await["result"],
        json!({ "status": "success", "function_type": "Trigger", "is_activated": true, "next_start": next_start }),
    );
    assert_eq!((site.morning().await["running"].clone(), site.on().len()), (json!(false), 0));
}

#[tokio::test]
async fn an_activation_names_the_sequences_that_it_would_meet() {
    let other = |name, active, schedule, output| {
        format!(
            "[[sequence]]\nname = '{name}'\nactive = {active}\n{schedule}\nsteps = [{{ outputs = '{output}', run = '4m' }}]\n"
        )
    };
    let sequences = [
        morning(false, "23:50"),
        other("After midnight", true, "days = 'mon'\nstart = '00:02'", "Valve A"),
        other("Mist", true, "days = 'tue, wed'\nstart = '11:52'\nevery = '1h'", "Valve B"),
        other("Just before", true, "start = '23:46'", "Valve A"),
        other("Own water", true, "start = '23:50'", "North"),
        other("Asleep", false, "start = '23:50'", "Valve A"),
    ];
    let site = with_sequences(&sequences.concat()).await;
    assert_eq!(
        site.ask("activate_function", of_morning(json!({}))).await["preview"]["conflicts"],
        json!([
            "Sun, first at 00:02: \"After midnight\" uses Pump at the same time.",
            "Tue, Wed, first at 23:52: \"Mist\" uses Pump at the same time.",
        ])
    );
}

#[tokio::test]
async fn a_pass_that_finishes_by_a_time_is_planned_and_meets_others_from_its_real_start() {
    let early = "[[sequence]]\nname = 'Early'\nactive = true\ndays = 'mon'\nfinish_by = '00:10'\n\
                 steps = [{ outputs = 'Valve A', run = '15m' }]\n";
    let site = with_sequences(&format!("{}{early}", morning(false, "23:50"))).await;
    assert_eq!(
        site.ask("activate_function", of_morning(json!({}))).await["preview"]["conflicts"],
        json!(["Sun, first at 23:55: \"Early\" uses Pump at the same time."])
    );
    let detail =
        site.call(&site.assistant().await, "get_function_detail", json!({ "function_id": "Early" })).await;
    let slot = &detail["weekly_plan"][0]["slots"][0];
    assert_eq!([&slot["starts_at"], &slot["ends_at"]], ["23:55", "00:10"]);
}

#[tokio::test]
async fn a_function_that_starts_a_sequence_shows_its_litres() {
    let dosed = "[[sequence]]\nname = 'Beds'\nstart = '06:00'\nsteps = [{ outputs = 'Drip', run = '10m' }]\n\
                 [[function]]\nname = 'Noon'\ntype = 'daily_time'\nat = '12:00'\nactions = { sequence = 'Beds' }\n\
                 [board.drip]\nprofile = 'sim-relays'\n\
                 [[output]]\nname = 'Drip'\nkind = 'valve'\nboard = 'drip'\nchannel = 1\nflow = 12\n";
    let site = with_sequences(dosed).await;
    let asked = site.ask("activate_function", json!({ "function_id": "Noon" })).await;
    let effects = asked["preview"]["effects"].to_string();
    assert!(effects.contains("Starts \\\"Beds") && effects.contains("120 L"), "{effects}");
}

#[tokio::test]
async fn a_plan_follows_a_running_pass_to_its_end_though_that_end_does_not_move() {
    let later = "['North'], run = '5m' }, { outputs = ['South']";
    let site = with_sequences(&morning(true, &far_off().0).replace("['Valve B']", later)).await;
    site.start_morning_by_schedule().await;
    let step =
        json!({ "tool_name": "modify_sequence_step", "arguments": site.of_step(2, json!({ "order": 1 })) });
    let preview = &site.ask("propose_plan", json!({ "steps": [step] })).await["preview"];
    assert_eq!(column(&preview["timeline"], "output"), json!(["South", "North"]), "{preview}");
}

#[tokio::test]
async fn a_preview_says_what_it_does_to_a_running_pass() {
    let site = with_sequences(&morning(true, &far_off().0)).await;
    site.start_morning_by_schedule().await;
    let effects = |pending: &Value| pending["preview"]["effects"].as_array().unwrap().clone();
    let ends = ["Pump off at once", "Valve A off after 0.1s", "Valve B does not come on"];
    assert_eq!(effects(&site.ask("delete_function", of_morning(json!({}))).await), ends);
    assert_eq!(effects(&site.ask("deactivate_function", of_morning(json!({}))).await), ends);

    site.just_do("modify_sequence_step", site.of_step(0, json!({ "display_name": "Beds" }))).await;
    assert_eq!(site.on(), ["Pump", "Valve A"]);
    let skip = site.ask("modify_sequence_step", site.of_step(0, json!({ "enabled": false }))).await;
    assert_eq!(effects(&skip)[..2], ["Valve B on at once", "Valve A off at once"]);
    site.decide(&person(), "approve", &skip).await;
    site.wait_until_on(&["Pump", "Valve B"]).await;

    let deactivate = site.ask("deactivate_function", of_morning(json!({}))).await;
    assert_eq!(site.decide(&person(), "approve", &deactivate).await["result"]["is_activated"], false);
    site.wait_until_on(&NOTHING).await;
}

#[tokio::test]
async fn a_pass_by_hand_runs_as_approved_whatever_is_edited_meanwhile() {
    let site = with_sequences(&morning(false, "06:00")).await;
    site.edit_step(0, json!({ "day": 2, "duration_seconds": 60 })).await;
    let pending = site.ask("run_sequence", of_morning(json!({ "day": 2 }))).await;
    assert_eq!(
        pending["preview"],
        json!({
            "summary": "Run the sequence \"Morning\" once now, by Wednesday's plan, for 6m.",
            "effects": [
                "Valve A on at once", "Pump on after 0.1s", "Valve B on after 1m", "Valve A off after 1m",
                "Pump off after 6m", "Valve B off after 6m",
                "Valve A: 1m, litres not known", "Valve B: 5m, litres not known",
            ],
            "timeline": [
                { "output": "Valve A", "seconds": [0, 60] },
                { "output": "Pump", "seconds": [0, 360] },
                { "output": "Valve B", "seconds": [60, 360] },
            ],
            "plan_after": ["Valve A 1m, then Valve B 5m; Pump follows."],
        })
    );
    assert_eq!(site.on(), NOTHING);
    let started = site.decide(&person(), "approve", &pending).await;
    assert_has(&started["result"], json!({ "day": 2, "day_name": "Wed", "one_pass_seconds": 360.0 }));
    site.wait_until_on(&["Pump", "Valve A"]).await;

    site.just_do("modify_sequence_step", site.of_step(0, json!({ "enabled": false }))).await;
    site.just_do("modify_sequence_step", site.of_step(1, json!({ "duration_seconds": 7000 }))).await;
    let engine = &site.gate.context().engine;
    let pass = engine.controller().pass_status(site.settings().sequences[0].id, engine.now().mono).unwrap();
    assert_eq!(pass.running_for + pass.ends_in, Duration::from_mins(6));
    assert_eq!(site.on(), ["Pump", "Valve A"]);
    let summary = site.run("get_active_functions_summary", json!({})).await;
    assert_has(&summary["also_running"][0], json!({ "name": "Morning", "running": true }));
    assert_eq!(summary["also_running"][0]["pass"]["started_by"], "admin");

    site.refuses("run_sequence", of_morning(json!({})), "already running").await;
    site.refuses("deactivate_function", of_morning(json!({})), "started by hand").await;
    assert_eq!(site.run("delete_function", of_morning(json!({}))).await["status"], "deleted");
    site.wait_until_on(&NOTHING).await;
    assert_eq!(site.settings().sequences, []);
}

#[tokio::test]
async fn a_pass_by_hand_takes_todays_plan_even_on_a_day_off() {
    let today =
        || headgate_site::Weekday::of(jiff::tz::TimeZone::UTC.to_datetime(jiff::Timestamp::now()).date());
    let (site, day) = (with_sequences(&morning(false, "06:00")).await, today());
    site.run("modify_sequence_schedule", of_morning(json!({ "weekdays": [(day.index() + 3) % 7] }))).await;
    let started = site.run("run_sequence", of_morning(json!({}))).await;
    assert!(
        [json!(day), json!(today())].contains(&started["day"]) && started["summary"] == PASS,
        "{started}"
    );
    site.wait_until_on(&["Pump", "Valve A"]).await;
}

#[tokio::test]
async fn a_pass_by_hand_obeys_the_interlocks() {
    let site = with_sequences(&morning(false, "06:00")).await;
    for (seconds, words) in [(3 * 3600, "2h at most"), (30 * 3600, "the longest is 24h")] {
        site.edit_step(0, json!({ "duration_seconds": seconds })).await;
        site.refuses("run_sequence", of_morning(json!({})), words).await;
    }
    site.edit_step(0, json!({ "duration_seconds": 60 })).await;
    site.run("stop", json!({})).await;
    site.refuses("run_sequence", of_morning(json!({})), "Water was stopped").await;
    let conflicts = &site.ask("activate_function", of_morning(json!({}))).await["preview"]["conflicts"];
    assert_eq!(conflicts, &json!(["Water is stopped until a person resumes."]));
    assert_eq!(site.on(), NOTHING);
}

//! The `function` drawer.

mod approvals;
mod days;
mod drafts;
mod editing;
mod rules;
mod walk;
mod watering;

use std::sync::Arc;

use headgate_site::Site;
use headgate_tools::Settings;
use serde_json::{Value, json};

use super::fixture::{Fixture, SITE, person};

const NOTHING: [&str; 0] = [];

/// Beside Valves A and B on their pump, three valves with no supply and a pump that stands alone.
const MORE_OUTPUTS: &str = r#"
[board.more]
profile = "sim-relays"

[[output]]
name = "North"
kind = "valve"
board = "more"
channel = 1

[[output]]
name = "South"
kind = "valve"
board = "more"
channel = 2

[[output]]
name = "West"
kind = "valve"
board = "more"
channel = 3

[[output]]
name = "Booster"
kind = "pump"
board = "more"
channel = 4
lead = "5s"
lag = "5s"
"#;

/// In UTC, where no day repeats an hour.
fn site_file(sequences: &str) -> String {
    format!("{}{MORE_OUTPUTS}{sequences}", SITE.replace("Europe/Berlin", "UTC"))
}

async fn with_sequences(sequences: &str) -> Fixture {
    Fixture::with(&site_file(sequences), Settings::DEFAULT_TIME_TO_DECIDE).await
}

/// Valve A for 10 minutes and then Valve B for 5, every day at `start`.
fn morning(active: bool, start: &str) -> String {
    format!(
        "[[sequence]]\nname = 'Morning'\nactive = {active}\nstart = '{start}'\n\
         steps = [{{ outputs = ['Valve A'], run = '10m' }}, {{ outputs = ['Valve B'], run = '5m' }}]\n"
    )
}

/// A time of day that no test lives to see, and its timestamp.
fn far_off() -> (String, jiff::Timestamp) {
    let at = jiff::Timestamp::from_second((jiff::Timestamp::now().as_second() / 3600 + 12) * 3600).unwrap();
    (at.strftime("%H:%M").to_string(), at)
}

/// `arguments`, for the sequence Morning.
fn of_morning(mut arguments: Value) -> Value {
    arguments["function_id"] = "morning".into();
    arguments
}

#[track_caller]
fn assert_has(reply: &Value, expected: Value) {
    for (key, value) in expected.as_object().unwrap() {
        assert_eq!(reply.get(key), Some(value), "{key} of {reply}");
    }
}

fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

impl Fixture {
    fn settings(&self) -> Arc<Site> {
        self.gate.context().engine.site()
    }

    async fn morning(&self) -> Value {
        self.run("get_function_detail", of_morning(json!({}))).await
    }

    /// `arguments`, for the step of Morning that now stands at `index`.
    fn of_step(&self, index: usize, mut arguments: Value) -> Value {
        arguments["action_id"] = json!(self.settings().sequences[0].steps[index].id);
        arguments
    }

    async fn edit_step(&self, index: usize, arguments: Value) -> Value {
        self.run("modify_sequence_step", self.of_step(index, arguments)).await
    }

    /// Even a person's call must fail, saying `words`, and change nothing.
    async fn refuses(&self, tool: &str, arguments: Value, words: &str) -> Value {
        let before = self.settings();
        let reply = self.call(&person(), tool, arguments).await;
        assert!(reply["performed"] == false && reply["message"].as_str().unwrap().contains(words), "{reply}");
        assert_eq!(self.settings(), before);
        reply
    }
}

//! An assistant uses every tool of the catalogue on the demo, through `headgate mcp`.
//!
//! A step in a `.steps` file starts at the margin: a tool, its arguments, and a [`pattern`] for its answer. What
//! waits for a person is approved, and the pattern is then for the result. Before the tool may stand `person`,
//! `soon` (ask until it fits) or `waiting` (leave the request undecided). `$NAME` is a value that an earlier step
//! kept, and `$day+1` is tomorrow.

mod pattern;
mod services;

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::ToSpan;
use serde_json::{Value, json};

use crate::harness::Site;
use pattern::Kept;

/// The catalogue that clients and prompts rely on: the tools that wait for a person, and all the others.
const APPROVED: &str = include_str!("approved.names");
const AT_ONCE: &str = include_str!("at_once.names");
const SCRIPTS: [&str; 5] = ["devices", "functions", "records", "space", "system"];

struct Walk {
    site: Site,
    key: String,
    kept: Kept,
    called: BTreeSet<String>,
}

impl Walk {
    fn call(&mut self, manner: &str, tool: &str, arguments: &Value) -> Result<Value, String> {
        let as_person = |tool: &str, arguments: &Value| -> Result<Value, String> {
            let ran = self.site.run(&["call", tool, &arguments.to_string()]);
            if ran.code == 0 { Ok(serde_json::from_str(&ran.out).unwrap()) } else { Err(ran.err) }
        };
        if manner == "person" {
            return as_person(tool, arguments);
        }
        self.called.insert(tool.to_owned());
        let reply = self.site.ask(&self.key, tool, arguments.clone());
        let must_wait = APPROVED.split_whitespace().any(|name| name == tool);
        match (reply["call_state"].as_str(), must_wait) {
            (Some("pending_approval"), true) if manner != "waiting" => {
                let decision = json!({ "decision": "approve", "confirmation_id": reply["confirmation_id"] });
                Ok(as_person("respond_to_confirmation", &decision)?["result"].take())
            }
            (Some("pending_approval"), true) | (Some("executed"), false) => Ok(reply),
            _ => Err(reply.to_string()),
        }
    }

    fn take(&mut self, step: &str) -> Result<(), String> {
        let step = self.kept.filled_into(step);
        let (words, rest) = step.split_at(step.find('{').unwrap());
        let (manner, tool) = words.trim().split_once(' ').unwrap_or(("", words.trim()));
        let values: Result<Vec<Value>, _> = serde_json::Deserializer::from_str(rest).into_iter().collect();
        let [arguments, expected]: [Value; 2] =
            values.map_err(|error| error.to_string())?.try_into().unwrap();
        assert!(expected != json!({}), "{step} checks nothing");
        let mut tries_left = if manner == "soon" { 300 } else { 0 };
        loop {
            let answer = self.call(manner, tool, &arguments)?;
            if self.kept.fits(&expected, &answer) {
                return Ok(());
            }
            if tries_left == 0 {
                return Err(answer.to_string());
            }
            tries_left -= 1;
            std::thread::sleep(Duration::from_millis(100));
        }
    }
}

#[test]
fn every_tool_of_the_catalogue_does_its_job_on_the_demo() {
    let site = Site::empty();
    let (mut demo, key) = site.demo();
    let mut log = demo.0.stderr.take().unwrap();
    std::thread::spawn(move || std::io::copy(&mut log, &mut std::io::sink()));
    let (services, mut kept) = (services::start(), Kept::default());
    let forecast = format!("\n[forecast]\nservice = 'open-meteo'\nurl = '{services}/forecast'\n");
    site.ok(&["apply", &site.file(&(site.ok(&["export"]) + &forecast))]);
    kept.keep("services", &services);
    kept.keep("photo", headgate_tool_tests::samples::PHOTO);
    kept.keep("version", env!("CARGO_PKG_VERSION"));
    let today = jiff::tz::TimeZone::get("Europe/Berlin").unwrap().to_datetime(jiff::Timestamp::now()).date();
    for ahead in -99..=99_i32 {
        kept.keep(&format!("day{ahead:+}"), &today.saturating_add(ahead.days()).to_string());
    }

    let (mut walk, mut faults) = (Walk { site, key, kept, called: BTreeSet::new() }, Vec::new());
    for script in SCRIPTS {
        let path = format!("{}/tests/cli/catalogue/{script}.steps", env!("CARGO_MANIFEST_DIR"));
        let text = std::fs::read_to_string(path).unwrap().replace("\n ", " ");
        for step in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            faults.extend(walk.take(step).err().map(|answer| format!("{step}\n  gave {answer:.1500}")));
        }
    }
    let names = APPROVED.split_whitespace().chain(AT_ONCE.split_whitespace());
    faults.extend(
        names.filter(|name| !walk.called.contains(*name)).map(|name| format!("no step calls {name}")),
    );
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

//! The tools that only look.

mod devices;
mod forecast;
mod large_site;
mod overview;
mod probe;
mod reports;
mod sensors;

use std::time::Duration;

use headgate_tools::Settings;
use serde_json::{Value, json};

use super::fixture::{Fixture, SITE, person};

const MORNING: &str = r#"
[[sequence]]
name = "Morning"
start = "06:00"
steps = [{ outputs = ["Valve A"], run = "10m" }]
"#;

/// The usual site, and more.
async fn site_with(more: &str) -> Fixture {
    Fixture::with(&format!("{SITE}{more}"), Settings::DEFAULT_TIME_TO_DECIDE).await
}

/// Only these keys of an object, or of each object in an array.
fn only(value: &Value, keys: &[&str]) -> Value {
    match value {
        Value::Array(rows) => rows.iter().map(|row| only(row, keys)).collect(),
        object => keys.iter().filter_map(|&key| Some((key, object.get(key)?.clone()))).collect(),
    }
}

/// One key of each row.
fn column(rows: &Value, key: &str) -> Value {
    rows.as_array().unwrap().iter().map(|row| row[key].clone()).collect()
}

fn time(value: &Value) -> jiff::Timestamp {
    value.as_str().unwrap().parse().unwrap()
}

/// Asks until the answer is the awaited one.
async fn eventually(site: &Fixture, tool: &str, arguments: Value, holds: impl Fn(&Value) -> bool) -> Value {
    let mut reply = Value::Null;
    for _ in 0..1000 {
        reply = site.call(&person(), tool, arguments.clone()).await;
        if holds(&reply) {
            return reply;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
    panic!("{tool} still answers {reply}");
}

async fn id_of(site: &Fixture, name: &str) -> Value {
    site.run("resolve_target", json!({ "target_name": name })).await["target_id"].clone()
}

async fn switch_on(site: &Fixture, name: &str, seconds: u32) {
    site.run("operate_device", json!({ "device_id": name, "state": "on", "duration_seconds": seconds }))
        .await;
}

async fn switch_off(site: &Fixture, name: &str) {
    site.run("operate_device", json!({ "device_id": name, "state": "off" })).await;
}

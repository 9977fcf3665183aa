//! Each argument of each tool at the ends of its type. In a release, a panic would stop the daemon.

use headgate_store::StoreError;
use headgate_tool_tests::fixture::{Fixture, person};
use headgate_tool_tests::samples::{calls, site_of};
use headgate_tools::{Class, Entry, all};
use serde_json::{Value, json};

use super::samples::{ACTIVE, dry, sample, site_text};

/// A tool with one of these could take a text for somewhere to connect to, or to write.
const PLACES: &[&str] = &["url", "address", "host", "bus", "path", "folder", "endpoint", "api_key"];

fn extremes(kind: &str) -> Vec<Value> {
    match kind {
        "integer" => vec![
            0.into(),
            u16::MAX.into(),
            i32::MIN.into(),
            i32::MAX.into(),
            i64::MIN.into(),
            i64::MAX.into(),
            u64::MAX.into(),
        ],
        "number" => vec![0.into(), 5e-324.into(), f64::MIN.into(), f64::MAX.into()],
        "string" => ["", "9999-12-31", "-009999-01-01", "9999-12-31T23:59", "3660d", &"İ물🌱".repeat(30)]
            .map(Value::from)
            .into(),
        _ => Vec::new(),
    }
}

/// Copies of `value`, each with one part at an extreme. Where the schema is silent, `value` shows the type.
fn spoiled(schema: &Value, value: &Value) -> Vec<Value> {
    let shown = match value {
        Value::Object(_) => "object",
        Value::Number(_) => "number",
        Value::String(_) => "string",
        _ => "",
    };
    match schema["type"].as_str().unwrap_or(shown) {
        _ if schema["enum"].is_array() => Vec::new(),
        "array" => {
            let items = spoiled(&schema["items"], &value[0]).into_iter().map(|item| json!([item]));
            items.chain([json!([])]).collect()
        }
        "object" => {
            let names = schema["properties"].as_object().or(value.as_object()).into_iter().flatten();
            let with = |(name, _): (&String, _)| {
                let parts = spoiled(&schema["properties"][name], &value[name]).into_iter();
                let whole = |part| {
                    let mut whole = value.as_object().cloned().unwrap_or_default();
                    whole.insert(name.clone(), part);
                    Value::Object(whole)
                };
                parts.map(whole).collect::<Vec<_>>()
            };
            names.filter(|(name, _)| *name != "_reason").flat_map(with).collect()
        }
        kind => extremes(kind),
    }
}

/// Arguments that work, so that a spoiled one is the only thing to stop at.
async fn working(site: &Fixture, tool: &Entry) -> Value {
    let guess = || calls(tool, "Valve A").pop().unwrap();
    if tool.spec.class != Class::Read {
        return sample(site, tool, ACTIVE).await.unwrap_or_else(|_| guess());
    }
    for word in ["House 1 air", "Valve A", ACTIVE, "House 1"] {
        for arguments in calls(tool, word).into_iter().rev() {
            if site.call(&person(), tool.spec.name, arguments.clone()).await["call_state"] == "executed" {
                return arguments;
            }
        }
    }
    guess()
}

#[tokio::test]
#[ignore = "thousands of calls; CI runs it"]
async fn no_extreme_argument_makes_a_tool_panic() {
    let site = site_of(&site_text()).await;
    let stays_here = |tool: &&Entry| {
        !tool.spec.open_world && !tool.published_arguments().any(|name| PLACES.contains(&name))
    };
    let (mut count, mut panics) = (0, Vec::new());
    for tool in all().iter().filter(stays_here).filter(|tool| tool.spec.class != Class::Decision) {
        for arguments in spoiled(&Value::Object((**tool.schema).clone()), &working(&site, tool).await) {
            let (gate, call) = (site.gate.clone(), dry(&arguments).as_object().unwrap().clone());
            let reply = tokio::spawn(async move { gate.call(person(), tool.spec.name, call).await });
            // In a test, a panic ends only its own task, which the gate or the store then misses.
            let said = match reply.await {
                Ok(reply) => Value::from(reply.body)["message"].to_string(),
                Err(lost) => lost.to_string(),
            };
            if said.contains("panicked") || said.contains(&StoreError::Closed.to_string()) {
                panics.push(format!("{} {arguments}: {said}", tool.spec.name));
            }
            count += 1;
        }
    }
    assert!(count > 1000 && panics.is_empty(), "of {count} calls:\n{}", panics.join("\n"));
}

//! Calls for any tool, made from its schema, so that a walk of the registry covers tools added later.

use headgate_tools::{Entry, Settings};
use serde_json::{Value, json};

use super::fixture::{Fixture, SITE};

/// A black PNG of 2400 by 24 pixels, in base64.
pub const PHOTO: &str = "iVBORw0KGgoAAAANSUhEUgAACWAAAAAYAQAAAABW3/u8AAAAHUlEQVR42u3BAQEAAACCIP+vbkhAAQAAAAAAAO8GHDgAAbTNBzwAAAAASUVORK5CYII=";

/// [`SITE`], with an inactive sequence on both valves and one on the lamp.
pub fn site_text() -> String {
    format!(
        "{SITE}[[sequence]]\nname = 'Morning'\nactive = false\nstart = '06:00'\n\
         steps = [{{ outputs = ['Valve A'], run = '10m' }}, {{ outputs = ['Valve B'], run = '5m' }}]\n\
         [[sequence]]\nname = 'Glow'\nactive = false\nstart = '06:00'\nsteps = [{{ outputs = ['Lamp'], run = '10m' }}]\n"
    )
}

pub async fn site_of(text: &str) -> Fixture {
    Fixture::with(text, Settings::DEFAULT_TIME_TO_DECIDE).await
}

pub fn on(device: &str) -> Value {
    json!({ "device_id": device, "state": "on" })
}

pub fn off(device: &str) -> Value {
    json!({ "device_id": device, "state": "off" })
}

fn filled(schema: &Value, word: &str) -> Value {
    match schema["type"].as_str().unwrap() {
        _ if schema["enum"].is_array() => schema["enum"][0].clone(),
        "string" => word.into(),
        "array" => json!([filled(&schema["items"], word)]),
        "boolean" => true.into(),
        "object" => {
            let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
            Value::Object(
                required.map(|name| (name.to_owned(), filled(&schema["properties"][name], word))).collect(),
            )
        }
        _ => 5.into(),
    }
}

/// The required arguments alone, and then with each other one, with `word` for every text.
pub fn calls(tool: &Entry, word: &str) -> Vec<Value> {
    let schema = Value::Object((**tool.schema).clone());
    let least = filled(&schema, word);
    let with = |name: &str| {
        let mut arguments = least.clone();
        arguments[name] = filled(&schema["properties"][name], word);
        arguments
    };
    // Given a key, a tool would try it on the real service.
    let is_left_out = |name: &str| name == "_reason" || name == "api_key";
    let optional = tool.published_arguments().filter(|name| least.get(name).is_none() && !is_left_out(name));
    optional.map(with).chain([least.clone()]).collect()
}

#[track_caller]
pub fn assert_refused(reply: &Value, reason: &str) {
    assert_eq!((&reply["call_state"], &reply["reason_code"]), (&json!("refused"), &json!(reason)), "{reply}");
}

#[track_caller]
pub fn assert_waits(reply: &Value) {
    assert_eq!(reply["call_state"], "pending_approval", "{reply}");
}

//! The `space` drawer, on the demo's site and map.

mod layers;
mod map;
mod plots;
mod steering;

use headgate_tools::Caller;
use serde_json::{Value, json};

use super::fixture::{Fixture, person};
use super::samples::{assert_waits, site_of};

const SITE: &str = include_str!("../../../daemon/demo.toml");
const MAP: &str = include_str!("../../../daemon/demo.geojson");

async fn nursery() -> Fixture {
    let site = site_of(SITE).await;
    site.run("import_map", json!({ "text": MAP })).await;
    site
}

/// An assistant asks, and a person approves. Returns the preview and the result.
async fn approved(site: &Fixture, assistant: &Caller, tool: &str, arguments: Value) -> (Value, Value) {
    let pending = site.call(assistant, tool, arguments).await;
    assert_waits(&pending);
    let decided = site.decide(&person(), "approve", &pending).await;
    assert_eq!(decided["call_state"], "executed", "{decided}");
    (pending["preview"].clone(), decided["result"].clone())
}

/// A key of an editor whose only group covers `place`.
async fn limited_to(site: &Fixture, place: &str) -> Caller {
    site.run("edit_user", json!({ "action": "add", "name": "kim", "role": "editor" })).await;
    site.run("edit_group", json!({ "action": "add", "name": "Crew", "users": ["kim"], "covers": [place] }))
        .await;
    site.key(json!({ "user": "kim", "name": "key", "profile": "configuration" })).await
}

#[track_caller]
fn assert_near(value: &Value, expected: f64) {
    assert!(
        value.as_f64().is_some_and(|value| (value - expected).abs() <= expected * 0.005),
        "{value} is not {expected}"
    );
}

#[track_caller]
fn assert_says(reply: &Value, words: &str) {
    assert!(reply.to_string().contains(words), "{reply} lacks {words:?}");
}

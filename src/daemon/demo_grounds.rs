//! The demo's map and what grows on it, entered through the tools as a person would.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::store::audit::CallState;
use crate::tools::Gate;

pub(super) async fn call(gate: &Gate, tool: &str, arguments: Value) -> Result<()> {
    let reply = gate.call(gate.context().caller.clone(), tool, serde_json::from_value(arguments)?).await;
    ensure!(reply.state == CallState::Executed, "the demo's {tool} failed: {}", reply.text);
    Ok(())
}

pub async fn lay_out(gate: &Gate) -> Result<()> {
    call(gate, "import_map", json!({ "text": include_str!("demo.geojson") })).await?;
    call(gate, "create_gis_input", json!({ "layer_type": "gis_osm", "name": "OpenStreetMap" })).await
}

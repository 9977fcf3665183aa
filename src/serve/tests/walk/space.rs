//! Calls for the tools of the `space` drawer.

use serde_json::{Value, json};

use crate::tools::tests::fixture::Fixture;

pub async fn written(site: &Fixture, tool: &str) -> Option<Value> {
    let marker = json!({ "device_id": "Valve A", "lat": 52.52, "lng": 13.4 });
    Some(match tool {
        "set_device_location" => marker,
        "delete_geo_shape" => {
            json!({ "shape_id": site.run("set_device_location", marker).await["shape_id"] })
        }
        "modify_gis_input" | "activate_gis_input" | "delete_gis_input" => {
            json!({ "layer_id": site.run("create_gis_input", json!({ "layer_type": "gis_osm" })).await["layer_id"] })
        }
        _ => return None,
    })
}

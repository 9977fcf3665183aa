use headgate_store::audit::Door;
use headgate_tools::definition::GetDeviceSettings;
use headgate_tools::space::{GetMapView, ListPlots};
use headgate_tools::{Look, ReasonCode};
use serde_json::json;

use super::*;
use crate::samples::{assert_refused, on};

#[tokio::test]
async fn the_map_survives_export_and_import_and_a_bad_file_changes_nothing() {
    let site = nursery().await;
    let exported = site.run("export_map", json!({})).await["text"].clone();
    assert_eq!(site.run("import_map", json!({ "text": exported })).await["differences"], json!([]));
    let listed = site.run("list_geo_maps", json!({})).await;
    assert_eq!(listed["maps"][0]["shape_counts"]["place"], 7);
    assert_near(&listed["maps"][0]["places_and_landmarks"]["items"][0]["area_m2"], 288.0);

    let broken = MAP.replace("\"name\":\"Field\"", "\"name\":\"Feild\"").replace("\"Gate\"", "\"Door\"");
    assert_says(&site.call(&person(), "import_map", json!({ "text": broken })).await, "but has \\\"Field");
    assert_eq!(site.run("export_map", json!({})).await["text"], exported);

    let edited = MAP.replace("\"Gate\"", "\"Door\"").replace("\"diameter_mm\":50", "\"diameter_mm\":63");
    let tried = site.run("import_map", json!({ "text": edited, "merge": true, "dry_run": true })).await;
    assert_eq!(tried["preview"]["effects"], json!(["~ pipe \"Main\"", "+ landmark \"Door\""]));
    assert_eq!(
        site.run("import_map", json!({ "text": edited })).await["differences"][2],
        "- landmark \"Gate\""
    );
    assert_says(&site.run("export_map", json!({})).await, "Door");
}

#[tokio::test]
async fn distances_and_stored_addresses() {
    let site = nursery().await;
    let apart =
        site.run("distance_between", json!({ "target_a": "bench a soil", "target_b": "Field" })).await;
    assert_near(&apart["distance_m"], 49.0_f64.hypot(13.5));
    let candidates = ["Field", "Nowhere", "Water tank", "House 1"];
    let ranking = site.run("nearest", json!({ "reference": "Pump", "candidates": candidates })).await;
    let names: Vec<_> = ranking["results"].as_array().unwrap().iter().map(|row| &row["name"]).collect();
    assert_eq!(names, ["Water tank", "House 1", "Field"]);
    assert_says(&ranking["unresolved"], "Nowhere");

    assert_eq!(site.run("get_address", json!({ "target_name": "Mist" })).await["source"], "House 2");
    assert_eq!(
        site.run("get_address", json!({ "lat": 52.52002, "lng": 13.4001 })).await["source"],
        "House 1"
    );
    assert_says(&site.call(&person(), "get_address", json!({ "target_name": "Field" })).await, "no geocoder");
}

#[tokio::test]
async fn equipment_and_capacity_follow_from_the_drawing() {
    let site = nursery().await;
    let field = &site.run("get_map_equipment", json!({ "area_name": "Field" })).await["areas"]["items"][0];
    assert_eq!(field["sprinklers"], json!({ "count": 6, "flow_l_per_h": 7200.0 }));
    assert_eq!((&field["rate_mm_per_h"], &field["valves"]), (&json!(4.7), &json!(["Field sprinklers"])));
    let detail = site.run("get_map_equipment_detail", json!({ "area_name": "Field" })).await;
    assert_near(&detail["equipment"]["items"][0]["spacing_m"], 16.0);
    let house = &site.run("get_facility_capacity", json!({ "facility_name": "House 1" })).await["facilities"]
        ["items"][0];
    assert_near(&house["capacity"]["volume_m3"], 1152.0);
    assert_eq!(house["irrigation"]["drip_lines"]["emitters"], 250);
}

#[tokio::test]
async fn moving_a_marker_changes_neither_the_site_nor_a_group() {
    let site = nursery().await;
    let (assistant, limited) = (site.assistant().await, limited_to(&site, "Field").await);
    let before = site.gate.context().engine.site();
    let in_the_field = json!({ "device_id": "Mist", "lat": 52.5201, "lng": 13.4009 });
    assert_refused(&site.call(&limited, "set_device_location", in_the_field.clone()).await, "group_scope");
    assert_refused(
        &site.call(&limited, "delete_geo_shape", json!({ "shape_id": "Gate" })).await,
        "group_scope",
    );

    let (preview, _) = approved(&site, &assistant, "set_device_location", in_the_field).await;
    assert_says(&preview["conflicts"], "outside House 2 > Propagation");
    let found = site.run("get_device_location", json!({ "device_id": "Mist" })).await;
    assert_eq!((&found["lng"], &found["place"]), (&json!(13.4009), &json!("House 2 > Propagation")));
    assert_refused(&site.call(&limited, "operate_device", on("Mist")).await, "group_scope");

    approved(&site, &assistant, "delete_geo_shape", json!({ "shape_id": found["shape_id"] })).await;
    assert_eq!(
        site.run("get_device_location", json!({ "device_id": "Mist" })).await["approximated_by"],
        "Propagation"
    );
    assert_eq!(site.gate.context().engine.site(), before);
    let swapped = json!({ "device_id": "Mist", "lat": 13.4, "lng": 52.52 });
    assert_says(&site.call(&assistant, "set_device_location", swapped).await, "swapped");
}

#[tokio::test]
async fn two_requests_give_a_device_one_marker() {
    let site = nursery().await;
    let marker = site.run("get_device_location", json!({ "device_id": "Field sprinklers" })).await;
    site.run("delete_geo_shape", json!({ "shape_id": marker["shape_id"] })).await;
    let assistant = site.assistant().await;
    let at = |lng| json!({ "device_id": "Field sprinklers", "lat": 52.5201, "lng": lng });
    let late = site.call(&assistant, "set_device_location", at(13.4008)).await;
    approved(&site, &assistant, "set_device_location", at(13.4009)).await;
    assert_says(&site.decide(&person(), "approve", &late).await, "There is already a shape");
    let exported = site.run("export_map", json!({})).await;
    assert_eq!(site.run("import_map", json!({ "text": exported["text"] })).await["differences"], json!([]));
}

#[tokio::test]
async fn a_typed_read_is_checked_and_audited_as_a_call_is() {
    let site = nursery().await;
    let view = site.gate.read(person(), GetMapView {}, Look::First).await.unwrap();
    assert_eq!(json!(view.shapes), site.run("get_map_view", json!({})).await["shapes"]);
    for _ in 0..2 {
        site.gate.read(person(), GetMapView {}, Look::Again).await.unwrap();
    }
    tokio::select! {
        biased;
        _ = site.gate.read(person(), ListPlots::default(), Look::First) => {}
        () = async {} => {}
    }
    site.gate.context().store.flush().await.unwrap();
    let audit = site.run("list_audit", json!({ "limit": 100 })).await.to_string();
    assert_eq!(audit.matches("get_map_view").count(), 2, "{audit}");
    assert!(audit.contains("list_plots"), "a read that is dropped is missing from {audit}");

    let refusal = site.gate.read(site.assistant().await, ListPlots::default(), Look::First).await;
    assert_eq!(refusal.unwrap_err().reason, Some(ReasonCode::NeedsPerson));
    site.run("edit_user", json!({ "action": "add", "name": "kim", "role": "guest" })).await;
    let identity = site.gate.context().access.user("kim").unwrap().into();
    let settings = GetDeviceSettings { device_id: "Mist".into() };
    let refusal = site.gate.read(Caller { identity, door: Door::Console }, settings, Look::First).await;
    assert_eq!(refusal.unwrap_err().reason, Some(ReasonCode::InsufficientRole));
}

#[tokio::test]
async fn a_hidden_device_is_off_the_map_and_still_fills_its_slot() {
    let site = nursery().await;
    let (assistant, fittings) = (site.assistant().await, json!({ "kinds": "shape, fitting" }));
    let marker =
        site.run("get_device_location", json!({ "device_id": "Field sprinklers" })).await["shape_id"].clone();
    site.run("set_device_ai", json!({ "device_id": "Field sprinklers", "is_ai_enabled": false })).await;
    for (tool, arguments) in [
        ("get_map_equipment_detail", json!({ "area_name": "Field" })),
        ("delete_geo_shape", json!({ "shape_id": marker })),
        ("delete_geo_shape", json!({ "shape_id": "Field sprinkler" })),
        ("distance_between", json!({ "target_a": "Field sprinkler", "target_b": "Gate" })),
    ] {
        let reply = site.call(&assistant, tool, arguments).await;
        let text = reply.to_string();
        assert!(
            !text.contains("Field sprinklers") && !text.contains("(hidden)") && !text.contains("pending"),
            "{reply}"
        );
    }
    let slots = &site.call(&assistant, "list_unbound_slots", fittings).await["slots"];
    assert_eq!((&slots["total"], &slots["items"][0]["name"]), (&json!(1), &json!("Spare sprinkler")));
}

#[tokio::test]
async fn a_removed_device_leaves_a_slot() {
    let site = nursery().await;
    site.run("delete_input", json!({ "input_id": "House 2 air" })).await;
    let slots = site.run("list_unbound_slots", json!({ "facility_id": "House 2" })).await;
    for lacks in ["its device, which was removed", "a temperature sensor", "an output for its vents"] {
        assert_says(&slots, lacks);
    }
    let exported = site.run("export_map", json!({})).await["text"].clone();
    assert_says(&site.run("import_map", json!({ "text": exported })).await, "+ landmark \\\"House 2 air");
}

#[tokio::test]
async fn a_rain_gauge_fills_its_slot() {
    let field = "[[place]]\nname = 'Field'\nkind = 'zone'\n\
        [[output]]\nname = 'Valve C'\nkind = 'valve'\nplace = 'Field'\nboard = 'relays'\nchannel = 5\n";
    let gauge = "[board.rain]\nprofile = 'sim-rain'\n[[input]]\nname = 'Gauge'\nboard = 'rain'\n";
    for (more, unfilled) in [("", 1), (gauge, 0)] {
        let site = site_of(&format!("{}{field}{more}", crate::fixture::SITE)).await;
        let reply = site.run("list_unbound_slots", json!({ "kinds": "weather" })).await;
        assert_eq!(reply["slots"]["total"], unfilled, "{reply}");
    }
}

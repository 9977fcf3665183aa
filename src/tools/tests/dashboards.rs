use serde_json::{Value, json};

use super::fixture::{Fixture, person};
use super::samples::{assert_refused, site_of, site_text};

async fn with_dashboard() -> Fixture {
    let site = site_of(&site_text()).await;
    site.run("create_tab", json!({ "page_type": "dashboard", "name": "Main" })).await;
    site
}

fn widget(kind: &str, options: Value) -> Value {
    json!({ "tab_id": "Main", "widget_type": kind, "name": kind, "options": options })
}

#[tokio::test]
async fn every_type_of_widget_is_made_merged_moved_and_deleted() {
    let site = with_dashboard().await;
    let air = json!({ "sensor": "house 1 air", "measurement": "Temperature" });
    let types = site.run("list_widget_types", json!({})).await;
    for kind in
        types["widget_types"].as_array().unwrap().iter().map(|kind| kind["widget_type"].as_str().unwrap())
    {
        let options = match kind {
            "reading" => air.clone(),
            "gauge" => json!({ "sensor": "House 1 air", "measurement": "temperature", "min": -5, "max": 40 }),
            "graph" => json!({ "series": [air] }),
            "output" => json!({ "output": "Lamp" }),
            "sequence" => json!({ "function": "Morning" }),
            _ => json!({}),
        };
        site.run("create_widget", widget(kind, options)).await;
    }
    site.run("create_tab", json!({ "page_type": "dashboard" })).await;
    site.run(
        "modify_widget",
        json!({ "widget_id": "gauge", "options": { "max": 50 }, "tab_id": "dashboard 2" }),
    )
    .await;
    let gauge = site.run("get_widget", json!({ "widget_id": "gauge" })).await;
    let sensor = site.gate.context().engine.site().inputs[0].id;
    assert_eq!(
        gauge["options"],
        json!({ "sensor": sensor, "measurement": "temperature", "min": -5.0, "max": 50.0 })
    );
    site.run("delete_widget", json!({ "widget_id": "reading" })).await;
    let listed = site.run("list_dashboards", json!({})).await;
    let first = &listed["dashboards"][0]["widgets"][0];
    assert_eq!(json!([first["name"], first["position_y"], gauge["position_y"]]), json!(["graph", 10, 0]));
    assert_eq!(site.run("delete_tab", json!({ "tab_id": "Main" })).await["widgets_deleted"], 7);
    assert_eq!(
        site.call(&person(), "get_widget", json!({ "widget_id": "graph" })).await["reason_code"],
        "target_not_found"
    );
}

#[tokio::test]
async fn options_and_sizes_that_cannot_work_are_refused() {
    let site = with_dashboard().await;
    for arguments in [
        widget("approvals", json!({ "auto_approve": true })),
        widget("approvals", json!({ "limit": 0 })),
        widget("graph", json!({ "series": [] })),
        widget("reading", json!({ "sensor": "House 1 air", "measurement": "flow" })),
        widget("gauge", json!({ "sensor": "House 1 air", "measurement": "temperature", "min": 5, "max": 5 })),
        json!({ "tab_id": "Main", "widget_type": "alarms", "width": 25 }),
    ] {
        assert_refused(&site.call(&person(), "create_widget", arguments).await, "invalid_arguments");
    }
}

#[tokio::test]
async fn a_request_is_void_once_its_tab_has_changed_or_gone() {
    let site = with_dashboard().await;
    let assistant = site.assistant().await;
    let deleting = site.call(&assistant, "delete_tab", json!({ "tab_id": "Main" })).await;
    let adding = site.call(&assistant, "create_widget", widget("notices", json!({}))).await;
    site.run("create_widget", widget("alarms", json!({}))).await;
    assert_refused(&site.decide(&person(), "approve", &deleting).await, "target_changed");
    site.run("delete_tab", json!({ "tab_id": "Main" })).await;
    assert_refused(&site.decide(&person(), "approve", &adding).await, "target_changed");
}

#[tokio::test]
async fn tabs_gather_devices_never_delete_them_and_hide_with_them() {
    let site = with_dashboard().await;
    site.run("create_tab", json!({ "page_type": "output", "name": "Water", "members": ["Pump"] })).await;
    site.run("modify_tab", json!({ "tab_id": "Water", "name": "Light", "members": ["Lamp"] })).await;
    site.run("create_widget", widget("output", json!({ "output": "Lamp" }))).await;
    site.run("set_device_ai", json!({ "device_id": "Lamp", "is_ai_enabled": false })).await;
    let (assistant, page) = (site.assistant().await, json!({ "page_type": "output" }));
    assert_eq!(site.run("list_tabs", page.clone()).await["tabs"][0]["members"][0]["target_name"], "Lamp");
    assert_eq!(site.call(&assistant, "list_tabs", page).await["count"], 0);
    assert_eq!(
        site.call(&assistant, "list_dashboards", json!({})).await["dashboards"][0]["widgets"],
        json!([])
    );
    assert_refused(&site.call(&assistant, "delete_tab", json!({ "tab_id": "Main" })).await, "ai_excluded");
    site.run("delete_tab", json!({ "tab_id": "Light" })).await;
    assert_eq!(site.gate.context().engine.site().outputs.len(), 4);
}

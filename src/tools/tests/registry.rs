use headgate_tools::{Class, SiteLock, all, find};
use serde_json::{Value, json};

use super::fixture::Fixture;

fn assert_plain(tool: &str, schema: &Value) {
    assert!(schema["type"].is_string(), "{tool}: {schema}");
    for word in ["anyOf", "oneOf", "allOf", "$ref", "format"] {
        assert!(schema.get(word).is_none(), "{tool}: {schema}");
    }
    let properties = schema["properties"].as_object().into_iter().flat_map(|properties| properties.values());
    let values = schema.get("additionalProperties").filter(|values| **values != false);
    properties.chain(schema.get("items")).chain(values).for_each(|inner| assert_plain(tool, inner));
}

#[test]
fn every_tool_has_its_own_name_and_a_plain_schema() {
    for tool in all() {
        assert!(std::ptr::eq(find(tool.spec.name).unwrap(), tool), "{}", tool.spec.name);
        assert_eq!(tool.schema["type"], "object");
        assert_plain(tool.spec.name, &Value::Object((**tool.schema).clone()));
    }
}

#[tokio::test]
async fn no_key_is_offered_or_can_call_a_persons_tool() {
    let site = Fixture::new().await;
    let assistant = site.assistant().await;
    assert!(site.gate.tools(&assistant.identity).all(|tool| !tool.spec.people_only));
    for tool in all().iter().filter(|tool| tool.spec.people_only) {
        assert_eq!(site.call(&assistant, tool.spec.name, json!({})).await["reason_code"], "needs_person");
    }
}

#[tokio::test]
async fn a_read_only_key_has_no_write_tool() {
    let site = Fixture::new().await;
    let reader = site.key(json!({ "user": "admin", "name": "reader", "readonly": true })).await;
    assert!(
        site.gate
            .tools(&reader.identity)
            .all(|tool| matches!(tool.spec.class, Class::Read | Class::Advice | Class::Decision))
    );
    let reply = site.call(&reader, "operate_device", json!({ "device_id": "Lamp", "state": "on" })).await;
    assert_eq!(reply["reason_code"], "insufficient_role");
}

#[test]
fn orders_share_the_site_and_plans_hold_it_alone() {
    let lock = |name: &str| find(name).unwrap().spec.site_lock;
    for name in ["operate_device", "set_password", "create_key"] {
        assert!(matches!(lock(name), SiteLock::Shared), "{name}");
    }
    for name in ["edit_user", "propose_plan", "apply_plot_resources", "modify_function_options", "apply_site"]
    {
        assert!(matches!(lock(name), SiteLock::Alone), "{name}");
    }
    let unlocked = all()
        .iter()
        .map(|tool| &tool.spec)
        .filter(|spec| spec.class.may_need_approval() && matches!(spec.site_lock, SiteLock::None));
    let mut unlocked: Vec<_> = unlocked.map(|spec| spec.name).collect();
    unlocked.sort_unstable();
    // None of these edits the site, or takes away a right by which an order was let through.
    assert_eq!(unlocked, ["knowledge_save", "measure_timer", "set_unit_address"]);
}

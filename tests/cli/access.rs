use serde_json::json;

use crate::harness::{SITE, Site};

#[test]
fn groups_profiles_and_switches_are_set_with_no_daemon_and_bind_the_next_one() {
    let site = Site::with(SITE);
    site.ok(&["user", "add", "kim", "--role", "editor"]);
    let key = site.ok(&["key", "create", "--user", "kim", "--name", "phone", "--profile", "lite"]);
    let added = site.ok(&["group", "add", "Crew", "--user", "kim", "--covers", "lamp"]);
    assert_eq!(added, "Crew: kim may change Lamp.\n");
    assert!(site.run(&["group", "remove", "Crew"]).err.contains("--release"));
    assert!(site.ok(&["key", "set", "phone", "--add", "map,plots"]).contains("lite to operations+plots+map"));
    site.ok(&["ai", "hide", "관수 밸브"]);
    assert!(site.ok(&["export"]).contains("is_ai_enabled = false"));

    let _daemon = site.start();
    let ask = |device| {
        site.ask(&key, "operate_device", json!({ "device_id": device, "state": "off" }))["reason_code"].take()
    };
    assert_eq!([ask("Lamp"), ask("관수 밸브")], ["awaiting_user", "target_not_found"]);
    site.ok(&["ai", "show", "관수 밸브"]);
    assert_eq!(ask("관수 밸브"), "group_scope");
    site.ok(&["ai", "advice-only", "on"]);
    assert_eq!(ask("Lamp"), "write_disabled");
    site.ok(&["ai", "external-mcp", "off"]);
    assert_eq!(ask("Lamp"), "mcp_disabled");
}

#[test]
fn a_command_does_all_its_work_though_nobody_reads_its_output() {
    let site = Site::with(SITE);
    site.ok(&["key", "create", "--user", "admin", "--name", "phone"]);
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = site.command(&["key", "set", "phone", "--profile", "lite", "--approval", "page"]);
    assert!(command.stdout(writer).status().unwrap().success());
    let keys = site.ok(&["key", "list"]);
    assert!(keys.contains("lite") && keys.contains("page"), "{keys}");
}

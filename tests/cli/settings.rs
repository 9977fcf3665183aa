use serde_json::json;

use crate::harness::{SITE, Site};

const EXAMPLE: &str = include_str!("../../examples/site.toml");

#[test]
fn the_example_applies_and_its_export_changes_nothing() {
    let site = Site::empty();
    site.ok(&["init"]);
    let dry = site.ok(&["apply", &site.file(EXAMPLE), "--dry-run"]);
    assert!(dry.contains("Valve A") && !site.ok(&["export"]).contains("Valve A"));
    assert!(site.ok(&["apply", &site.file(EXAMPLE)]).ends_with("Applied.\n"));
    assert_eq!(site.ok(&["apply", &site.file(&site.ok(&["export"]))]), "No changes.\n");
}

#[test]
fn a_mistake_gives_its_line_and_changes_nothing() {
    let site = Site::with(EXAMPLE);
    let before = site.ok(&["export"]);
    let broken = EXAMPLE.replace("Riverside", "Other").replace("default_run", "defualt_run");
    let line = broken.lines().position(|line| line.starts_with("defualt_run")).unwrap() + 1;
    let ran = site.run(&["apply", &site.file(&broken)]);
    assert!(
        ran.code == 1 && ran.err.contains(&format!("line {line}:")) && ran.err.contains("default_run"),
        "{ran:?}"
    );
    assert_eq!(site.ok(&["export"]), before);
}

#[test]
fn init_neither_replaces_a_site_nor_leaves_half_of_one() {
    let site = Site::empty();
    assert_eq!(site.run(&["init", "--site", &site.file("nmae = 1")]).code, 1);
    assert!(!site.data().exists());
    assert!(site.run(&["status"]).err.contains("headgate init"));
    site.ok(&["init", "--site", &site.file(SITE)]);
    assert_eq!(site.run(&["init"]).code, 1);
    assert!(site.ok(&["export"]).contains("Lamp"));
}

#[test]
fn plan_shows_pumps_following_their_valves() {
    let site = Site::empty();
    let plan =
        site.json(&["plan", &site.file(EXAMPLE), "--from", "2027-01-04", "--to", "2027-01-05", "--json"]);
    let expected = [
        ("06:00:00", "Valve A", "on"),
        ("06:00:02", "Pump", "on"),
        ("06:10:00", "Valve B", "on"),
        ("06:10:00", "관수 밸브 3", "on"),
        ("06:10:05", "Valve A", "off"),
        ("06:15:03", "Pump", "off"),
        ("06:15:05", "Valve B", "off"),
        ("06:15:05", "관수 밸브 3", "off"),
    ];
    let expected = expected.map(|(at, output, state)| json!({ "at": format!("2027-01-04T{at}+01:00"), "output": output, "state": state }));
    assert_eq!(plan, json!(expected));
    assert_eq!(
        site.run(&["plan", &site.file(EXAMPLE), "--from", "2027-01-05", "--to", "2027-01-04"]).code,
        2
    );
    assert_eq!(
        site.run(&["plan", &site.file(EXAMPLE), "--from", "01/02/2027", "--to", "2027-03-04"]).code,
        2
    );
}

#[test]
fn plan_covers_whole_local_days() {
    let site = Site::empty();
    let nightly = "[[sequence]]\nname = 'Night'\nactive = true\nstart = '23:30'\nsteps = [{ outputs = ['Lamp'], run = '30m' }]";
    let file = site.file(&format!("{SITE}{nightly}"));
    let plan = site.json(&["plan", &file, "--from", "2027-03-28", "--to", "2027-03-28", "--json"]);
    let expected = json!([
        { "at": "2027-03-28T00:00:00+01:00", "output": "Lamp", "state": "off" },
        { "at": "2027-03-28T23:30:00+02:00", "output": "Lamp", "state": "on" },
    ]);
    assert_eq!(plan, expected);
}

#[test]
fn a_key_is_printed_alone_and_never_again() {
    let site = Site::with(SITE);
    site.ok(&["user", "add", "grower", "--role", "Editor"]);
    let key = site.ok(&["key", "create", "--user", "grower", "--name", "phone"]);
    assert_eq!(key.split_whitespace().count(), 1);
    assert!(!(site.ok(&["key", "list", "--json"]) + &site.ok(&["audit", "--json"])).contains(key.trim()));
    site.ok(&["key", "revoke", "phone"]);
    assert_eq!(site.json(&["key", "list", "--json"])[0]["revoked"], true);
    assert_eq!(site.run(&["key", "create", "--user", "nobody", "--name", "phone"]).code, 1);
}

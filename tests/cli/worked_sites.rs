//! The manual's sites. No daemon is started, so none of their ports or hosts is opened.

use crate::harness::{SITE, Site};

/// With its columns closed up.
fn week_of(text: &str) -> String {
    let site = Site::empty();
    let plan = site.run(&["plan", &site.file(text), "--from", "2027-06-07", "--to", "2027-06-13"]);
    assert!(plan.code == 0 && plan.err.is_empty(), "{plan:?}");
    plan.out.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}

#[test]
fn each_applies_with_no_warning_and_plans_a_week_with_no_conflict() {
    for (text, rows) in [
        (include_str!("../../docs/sites/park.toml"), ["North lawn 6 90.0 5400", "Rose bed 2 80.0 2000"]),
        (include_str!("../../docs/sites/greenhouse.toml"), ["East rows 28 ", "Air mixer 168 2520.0"]),
        (
            include_str!("../../docs/sites/plant-room.toml"),
            ["Return pump B 3 2520.0", "Dead-leg flush 1 3.0 24"],
        ),
    ] {
        let site = Site::empty();
        site.ok(&["init"]);
        let applied = site.run(&["apply", &site.file(text)]);
        assert!(
            applied.code == 0 && applied.err.is_empty() && applied.out.ends_with("Applied.\n"),
            "{applied:?}"
        );
        assert_eq!(site.ok(&["apply", &site.file(&site.ok(&["export"]))]), "No changes.\n");
        let plan = week_of(text);
        assert!(rows.iter().all(|row| plan.contains(row)) && plan.ends_with("No conflicts.\n"), "{plan}");
    }
}

#[test]
fn a_plan_counts_each_conflict_once() {
    let clash = "[[sequence]]\nname = 'Late'\nactive = true\ndays = ['tue', 'sat']\nstart = '05:30'\n\
                 steps = [{ outputs = ['Young trees'], run = '10m' }]";
    let plan = week_of(&format!("{}{clash}", include_str!("../../docs/sites/park.toml")));
    assert!(
        plan.contains("Late waits: Well pump is at its limit (2 times, first on Tue 2027-06-08 05:30"),
        "{plan}"
    );
}

#[test]
fn the_korean_quick_starts_site_waters_both_houses() {
    let (_, block) = include_str!("../../docs/quick-start.ko.md").split_once("```toml\n").unwrap();
    let plan = week_of(block.split_once("```").unwrap().0);
    assert!(plan.contains("1동 밸브 3 30.0") && plan.contains("2동 밸브 3 15.0"), "{plan}");
}

#[test]
fn why_tells_who_has_an_output_on() {
    let site = Site::with(SITE);
    let _daemon = site.start();
    site.ok(&["on", "Lamp", "--for", "10m"]);
    let why = site.ok(&["why", "Lamp"]);
    assert!(why.starts_with("Lamp is on: by hand (admin), until "), "{why}");
}

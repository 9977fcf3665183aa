use headgate_tools::testing::{CORE, DRAWER_TOOLS, LITE};
use headgate_tools::{INSTRUCTIONS, find};
use serde_json::json;

use super::fixture::Fixture;
use super::samples::{site_of, site_text};

async fn with_500_devices() -> Fixture {
    let sensor = |number| {
        format!("[[input]]\nname = 'Air {number}'\nplace = 'Bench A'\nboard = 'air'\nevery = '1h'\n")
    };
    site_of(&(site_text() + &(0..495).map(sensor).collect::<String>())).await
}

/// Each tool's name, and the characters of its name, description and schema.
async fn sizes(site: &Fixture, profile: &str) -> Vec<(&'static str, usize)> {
    let key = site.key(json!({ "user": "admin", "name": profile, "profile": profile })).await;
    let listed = site.gate.tools(&key.identity).map(|tool| {
        let text = format!("{}{}{}", tool.spec.name, tool.spec.description, json!(*tool.schema));
        (tool.spec.name, text.chars().count())
    });
    listed.chain([("the instructions", INSTRUCTIONS.chars().count())]).collect()
}

#[tokio::test]
async fn the_tools_fit_their_budget_on_a_site_of_any_size() {
    let (small, large) = (site_of(&site_text()).await, with_500_devices().await);
    for (profile, most) in [("operations", 28_000), ("lite", 8000)] {
        let each = sizes(&small, profile).await;
        assert_eq!(each, sizes(&large, profile).await);
        let total: usize = each.iter().map(|(_, size)| size).sum();
        println!("{profile}: {total} characters: {each:?}");
        assert!(total <= most, "{profile} is over {most}; move detail into hints and results");
    }
}

#[test]
fn the_short_lists_name_real_tools() {
    for name in [LITE, CORE, DRAWER_TOOLS].concat() {
        assert!(find(name).is_some_and(|tool| !tool.spec.people_only), "{name}");
    }
}

#[tokio::test]
async fn a_reply_is_cut_for_an_assistant_and_its_pages_still_miss_nothing() {
    let site = with_500_devices().await;
    let (assistant, mut offset, mut names) =
        (site.assistant().await, json!(0), std::collections::HashSet::new());
    while !offset.is_null() {
        let page = site.call(&assistant, "get_device_list", json!({ "limit": 500, "offset": offset })).await;
        assert!(page.to_string().len() <= 30_000);
        assert!(offset != 0 || page["_truncated"]["limit"] == 15_000, "{page}");
        names.extend(page["results"].as_array().unwrap().iter().map(|row| row["name"].to_string()));
        offset = page["next_offset"].clone();
    }
    assert_eq!(names.len(), 500);
    assert_eq!(site.run("get_device_list", json!({ "limit": 500 })).await["count"], 500);
}

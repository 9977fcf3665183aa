//! Writes `docs/tools.md`. It has no counts or index and is in order of name, so that additions merge.

#[path = "../../../tests/support/generated.rs"]
mod generated;

use headgate_tools::testing::LITE;
use headgate_tools::{Drawer, Entry, all};
use serde_json::Value;

const PAGE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../docs/tools.md");
const REGENERATE: &str = "HEADGATE_WRITE_DOCS=1 cargo test -p headgate-tool-tests tool_reference";

fn shape(schema: &Value) -> String {
    if let Some(words) = schema["enum"].as_array() {
        return words.iter().map(|word| word.to_string().replace('"', "")).collect::<Vec<_>>().join(" or ");
    }
    match (schema.get("items"), schema["properties"].as_object()) {
        (Some(item), _) => format!("list of {}", shape(item)),
        (_, Some(fields)) => format!("{{{}}}", fields.keys().cloned().collect::<Vec<_>>().join(", ")),
        _ => schema["type"].as_str().unwrap().to_owned(),
    }
}

fn section(tool: &Entry) -> String {
    let spec = &tool.spec;
    let offer = match spec.people_only {
        true => "people only".to_owned(),
        false if LITE.contains(&spec.name) => "`lite` and `operations`".to_owned(),
        false => format!("`{}`", spec.module),
    };
    let needs = spec.permission.map(|permission| format!("; needs `{permission}`")).unwrap_or_default();
    let mut text =
        format!("\n### `{}`\n\n{} ({}; {offer}{needs})\n", spec.name, spec.description, spec.class);
    text.extend(spec.hint.map(|hint| format!("\n{hint}\n")));
    let own = tool.published_arguments().filter(|name| !["_reason", "dry_run"].contains(name));
    for (index, name) in own.enumerate() {
        let schema = &tool.schema["properties"][name];
        let required = tool
            .schema
            .get("required")
            .and_then(Value::as_array)
            .is_some_and(|names| names.contains(&name.into()));
        let note = schema["description"]
            .as_str()
            .map(|note| format!(". {}", note.replace('\n', " ")))
            .unwrap_or_default();
        let (gap, required) = (if index == 0 { "\n" } else { "" }, if required { ", required" } else { "" });
        text += &format!("{gap}- `{name}`: {}{required}{note}\n", shape(schema));
    }
    text
}

fn page() -> String {
    let mut text = format!(
        "# Tool reference\n\nGenerated from the registry by `{REGENERATE}`.\n\
         After each description come the tool's [class](approvals.md), and its [module and permission](access.md).\n\
         Every write also takes `_reason` and `dry_run`.\n"
    );
    for drawer in Drawer::ALL {
        let mut tools: Vec<_> = all().iter().filter(|tool| tool.spec.drawer == *drawer).collect();
        tools.sort_by_key(|tool| tool.spec.name);
        if !tools.is_empty() {
            text += &format!("\n## {} (`{drawer}`)\n", drawer.description());
        }
        text.extend(tools.into_iter().map(section));
    }
    text
}

#[test]
fn the_tool_reference_is_up_to_date() {
    generated::assert_current(PAGE, &page(), REGENERATE);
}

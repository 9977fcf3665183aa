//! The tools that only the built-in assistant has. They read nothing of the site, so they need no gate.

use headgate_records::knowledge::{Manual, chunks};
use headgate_tools::Object;
use headgate_tools::assistant::skills::{Skill, plain_name};
use serde_json::{Value, json};

use crate::{Question, ToolDefinition, ToolOutput};

pub const ASK_USER: &str = "ask_user";
pub const READ_MANUAL: &str = "read_manual";
pub const LOAD_SKILL: &str = "load_skill";

const MOST_CHOICES: usize = 10;
/// In characters.
const LONGEST_CHOICE: usize = 200;
const LONGEST_EXCERPT: usize = 16_000;

fn definition(name: &str, description: &str, properties: Value, required: &[&str]) -> ToolDefinition {
    let schema = [("type", json!("object")), ("properties", properties), ("required", json!(required))];
    let schema = schema.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
    ToolDefinition { name: name.to_owned(), description: description.to_owned(), schema }
}

pub fn ask_user() -> ToolDefinition {
    let properties = json!({ "question": { "type": "string" }, "choices": { "type": "array", "items": { "type": "string" } } });
    let description = "Ask the person one question, with up to 10 short choices. This ends your turn. It is not for approval.";
    definition(ASK_USER, description, properties, &["question"])
}

pub fn read_manual() -> ToolDefinition {
    let properties = json!({ "page": { "type": "string" }, "section": { "type": "string" } });
    definition(
        READ_MANUAL,
        "A page of Headgate's manual, or one section of it. With no page, the list of pages.",
        properties,
        &[],
    )
}

pub fn load_skill() -> ToolDefinition {
    definition(
        LOAD_SKILL,
        "The instructions of one of the listed skills.",
        json!({ "name": { "type": "string" } }),
        &["name"],
    )
}

fn text<'a>(arguments: &'a Object, name: &str) -> Option<&'a str> {
    arguments.get(name)?.as_str().map(str::trim).filter(|text| !text.is_empty())
}

pub fn question(arguments: &Object) -> Option<Question> {
    let choices = arguments.get("choices").or(arguments.get("options")).and_then(Value::as_array);
    let choices = choices
        .into_iter()
        .flatten()
        .map(|choice| choice.as_str().map_or_else(|| choice.to_string(), str::to_owned));
    Some(Question { text: text(arguments, "question")?.to_owned(), choices: short_list(choices) })
}

pub fn short_list(choices: impl Iterator<Item = String>) -> Vec<String> {
    let mut list = Vec::new();
    for choice in choices {
        let line: String =
            choice.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(LONGEST_CHOICE).collect();
        if !line.is_empty() && !list.contains(&line) && list.len() < MOST_CHOICES {
            list.push(line);
        }
    }
    list
}

pub fn skill<'a>(skills: &'a [Skill], arguments: &Object) -> Result<&'a Skill, ToolOutput> {
    let name = plain_name(text(arguments, "name").unwrap_or_default());
    skills.iter().find(|skill| skill.name == name).ok_or_else(|| {
        let names: Vec<_> = skills.iter().map(|skill| skill.name.as_str()).collect();
        ToolOutput::error(format!("There is no such skill, only {}.", names.join(", ")))
    })
}

pub fn manual(manual: &Manual, arguments: &Object) -> ToolOutput {
    let stem =
        |name: &str| plain_name(name.rsplit('/').next().unwrap_or(name)).trim_end_matches(".md").to_owned();
    let wanted = text(arguments, "page").map(stem);
    let Some((_, page)) = manual.pages.iter().find(|(name, _)| Some(stem(name)) == wanted) else {
        let title =
            |page: &'static str| page.lines().find_map(|line| line.strip_prefix("# ")).unwrap_or_default();
        let lines: Vec<_> =
            manual.pages.iter().map(|(name, page)| format!("{}: {}", stem(name), title(page))).collect();
        return ToolOutput {
            is_error: wanted.is_some(),
            ..ToolOutput::ok(format!("The pages are:\n{}", lines.join("\n")))
        };
    };
    let section = text(arguments, "section").map(str::to_lowercase);
    let passages = chunks::of_markdown(page);
    let mut excerpt = String::new();
    let mut left_out = Vec::new();
    for part in passages.chunk_by(|a, b| a.heading == b.heading) {
        let heading = part[0].heading.as_str();
        let is_wanted = section.as_ref().is_none_or(|section| heading.to_lowercase().contains(section));
        if is_wanted && excerpt.chars().count() < LONGEST_EXCERPT {
            let text: Vec<_> = part.iter().map(|passage| passage.text.as_str()).collect();
            excerpt += &format!("## {heading}\n\n{}\n\n", text.join("\n"));
        } else {
            left_out.push(heading);
        }
    }
    let is_error = excerpt.is_empty();
    if !left_out.is_empty() {
        excerpt += &format!("Other sections: {}", left_out.join("; "));
    }
    ToolOutput { is_error, ..ToolOutput::ok(excerpt) }
}

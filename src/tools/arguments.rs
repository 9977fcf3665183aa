//! Makes a call's arguments ready for their tool, or says what is wrong with them.

use headgate_site::is_invisible;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::{Entry, Failure, Object};

const MOST_ARGUMENTS: usize = 64;
const LONGEST_ARGUMENT_NAME: usize = 64;
const DEEPEST_NESTING: usize = 16;
const LONGEST_CLAIM: usize = 500;
/// Models add these by habit. They are ignored, and never taken for a slip of the pen.
const NEVER_TYPOS: [&str; 7] =
    ["reason", "title", "confirm", "confirmed", "confirmation", "rationale", "justification"];

#[derive(Clone, Debug, Default)]
pub(super) struct Arguments {
    /// The tool's own, known to it.
    pub values: Object,
    pub ignored: Vec<String>,
    pub title: Option<String>,
    pub reason: Option<String>,
    pub confirmation_id: Option<String>,
    pub dry_run: bool,
}

impl Arguments {
    pub fn sort_out(tool: &Entry, given: Object) -> Result<Self, Failure> {
        if given.len() > MOST_ARGUMENTS || given.keys().any(|name| name.len() > LONGEST_ARGUMENT_NAME) {
            return Err(Failure::invalid(format!(
                "A call takes at most {MOST_ARGUMENTS} arguments, with names of at most {LONGEST_ARGUMENT_NAME} bytes."
            )));
        }
        let mut sorted = Self::default();
        for (name, value) in given.into_iter().filter(|(_, value)| !value.is_null()) {
            match name.as_str() {
                "_title" => sorted.title = claim(&value),
                "_reason" => sorted.reason = claim(&value),
                "_confirmation_id" => sorted.confirmation_id = claim(&value),
                "_agent_id" => {}
                "dry_run" => {
                    let flag = unquote(value, "boolean").as_bool();
                    sorted.dry_run =
                        flag.ok_or_else(|| Failure::invalid("dry_run must be true or false."))?;
                }
                _ if tool.argument_names().any(|known| known == name) => {
                    let value = unquote(value, tool.argument_type(&name).unwrap_or_default());
                    sorted.values.insert(name, value);
                }
                // Ignoring a misspelt `dry_run` would make the write happen.
                _ => match tool.argument_names().chain(["dry_run"]).find(|known| is_typo(&name, known)) {
                    Some(meant) => {
                        let message = format!("There is no argument {name:?}. Did you mean {meant:?}?");
                        return Err(Failure::invalid(message).with("did_you_mean", meant));
                    }
                    None => sorted.ignored.push(name),
                },
            }
        }
        if sorted.values.values().any(|value| nests_deeper(value, DEEPEST_NESTING)) {
            return Err(Failure::invalid(format!(
                "An argument nests {DEEPEST_NESTING} levels deep at most."
            )));
        }
        sorted.ignored.sort();
        Ok(sorted)
    }
}

pub(super) fn parse<T: DeserializeOwned>(values: &Object) -> Result<T, Failure> {
    serde_path_to_error::deserialize(values).map_err(Failure::invalid)
}

fn nests_deeper(value: &Value, levels: usize) -> bool {
    let is_too_deep = |inner| levels == 0 || nests_deeper(inner, levels - 1);
    match value {
        Value::Array(items) => items.iter().any(is_too_deep),
        Value::Object(fields) => fields.values().any(is_too_deep),
        _ => false,
    }
}

/// The caller's own words, as one harmless line.
fn claim(value: &Value) -> Option<String> {
    let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let line: String =
        text.chars().take(LONGEST_CLAIM).map(|c| if is_invisible(c) { ' ' } else { c }).collect();
    Some(line.trim().to_owned()).filter(|line| !line.is_empty())
}

/// Small models put numbers, flags and lists in quotes, and leave the brackets off a list of one.
pub(super) fn unquote(value: Value, wanted: &str) -> Value {
    let fits = |inner: &Value| match wanted {
        "number" | "integer" => inner.is_number(),
        "boolean" => inner.is_boolean(),
        "array" => inner.is_array(),
        "object" => inner.is_object(),
        _ => false,
    };
    match value
        .as_str()
        .filter(|_| wanted != "string")
        .and_then(|text| serde_json::from_str(text).ok())
        .filter(fits)
    {
        Some(inner) => inner,
        None if wanted == "array" && !value.is_array() => Value::Array(vec![value]),
        None if wanted == "string" && value.is_number() => value.to_string().into(),
        None => value,
    }
}

fn is_typo(typed: &str, known: &str) -> bool {
    let stem = |name: &str| {
        let letters: String =
            name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect();
        ["ids", "id", "s"].iter().find_map(|end| letters.strip_suffix(end)).unwrap_or(&letters).to_owned()
    };
    // A dropped `minutes` or `seconds` would silently run the default duration instead.
    let is_part_of_known = || known.split('_').any(|part| part == typed);
    !NEVER_TYPOS.contains(&typed)
        && (stem(typed) == stem(known)
            || strsim::normalized_damerau_levenshtein(&typed.to_lowercase(), known) >= 0.8
            || is_part_of_known())
}

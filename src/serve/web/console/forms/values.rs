//! From a form's texts to a tool's typed arguments.

use headgate_tools::{Entry, Failure, Object};
use serde_json::Value;

/// Every form may have these, and no tool gets them.
const RESERVED: [&str; 2] = ["form_token", "back"];
const DEEPEST_NAME: usize = 8;

/// A field's name is an argument's, or a path into one such as `options.unit`. The schema gives its
/// type, unless the name ends in `:json`, `:list` (an item, as JSON), `:number` or `:text`. Only the last keeps an empty value.
/// A list gathers the fields of its name; of any others the last one counts.
pub fn arguments(tool: &Entry, fields: &[(String, String)]) -> Result<Object, Failure> {
    let (root, mut arguments) = (Value::Object(Object::clone(&tool.schema)), Object::new());
    for (name, text) in fields.iter().filter(|(name, _)| !RESERVED.contains(&name.as_str())) {
        let (path, kind) = name.rsplit_once(':').unwrap_or((name.as_str(), ""));
        let text = text.replace("\r\n", "\n");
        if text.trim().is_empty() && kind != "text" {
            continue;
        }
        let keys: Vec<_> = path.split('.').take(DEEPEST_NAME).collect();
        let schema = keys.iter().fold(&root, |schema, key| {
            schema["properties"].get(*key).unwrap_or(&schema["additionalProperties"])
        });
        let is_list = schema["type"] == "array" || kind == "list";
        let value = match kind {
            "text" => Value::from(text),
            "number" => Some(typed(&serde_json::json!({ "type": "number" }), text))
                .filter(Value::is_number)
                .ok_or_else(|| Failure::invalid(format!("{path} must be a number.")))?,
            "json" | "list" => serde_json::from_str(&text)
                .map_err(|error| Failure::invalid(format!("{path} must be JSON: {error}.")))?,
            _ if path == "dry_run" => Value::from(text != "false"),
            _ if is_list => {
                let whole = serde_json::from_str(&text).ok().filter(Value::is_array);
                whole.unwrap_or_else(|| typed(&schema["items"], text))
            }
            _ => typed(schema, text),
        };
        put(&mut arguments, &keys, value, is_list);
    }
    Ok(arguments)
}

/// What is not of its type stays text, for the gate to refuse by name.
fn typed(schema: &Value, text: String) -> Value {
    match schema["type"].as_str() {
        // Browsers send ".5" and "05" as they were typed, and neither is JSON.
        Some("number" | "integer") => (text.trim().parse::<i64>().ok().map(Value::from))
            .or_else(|| serde_json::Number::from_f64(text.trim().parse().ok()?).map(Value::from)),
        Some("boolean" | "object" | "array") => serde_json::from_str(&text).ok(),
        _ => None,
    }
    .unwrap_or(Value::String(text))
}

fn put(object: &mut Object, keys: &[&str], value: Value, is_list: bool) {
    let Some((key, rest)) = keys.split_first() else { return };
    match (object.entry(*key).or_insert(Value::Null), rest.is_empty()) {
        (Value::Object(inner), false) => put(inner, rest, value, is_list),
        (slot, false) => {
            let mut inner = Object::new();
            put(&mut inner, rest, value, is_list);
            *slot = inner.into();
        }
        (Value::Array(items), true) if is_list && !value.is_array() => items.push(value),
        (slot, true) if is_list && !value.is_array() => *slot = Value::Array(vec![value]),
        (slot, true) => *slot = value,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(tool: &str, fields: &[(&str, &str)]) -> Result<Value, Failure> {
        let fields: Vec<_> =
            fields.iter().map(|(name, text)| ((*name).to_owned(), (*text).to_owned())).collect();
        arguments(headgate_tools::find(tool).unwrap(), &fields).map(Value::from)
    }

    #[test]
    fn fields_take_the_types_of_the_schema() {
        let fields = [
            ("form_token", "x"),
            ("device_id", "12"),
            ("duration_minutes", ".5"),
            ("duration_seconds", " "),
            ("dry_run", "true"),
            ("a.b:number", "3"),
            ("a.c:text", ""),
        ];
        assert_eq!(
            read("operate_device", &fields).unwrap(),
            json!({ "device_id": "12", "duration_minutes": 0.5, "dry_run": true, "a": { "b": 3, "c": "" } })
        );
        let fault = read("operate_device", &[("a:number", "many")]).unwrap_err();
        assert_eq!(fault.message, "a must be a number.");
    }
}

//! Input schemas that every client can use: plain objects with typed properties, and nothing more.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator};
use serde_json::{Value, json};

use super::{Class, Object};

pub fn of<T: JsonSchema>(class: Class) -> Object {
    simplified(SchemaGenerator::into_root_schema_for::<T>, class)
}

/// Not generic, so that the binary has it once and not once for each tool.
fn simplified(derive: fn(SchemaGenerator) -> Schema, class: Class) -> Object {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None))
        .with_transform(RecursiveTransform(simplify));
    let mut schema = derive(settings.into_generator()).ensure_object().clone();
    schema.shift_remove("description");
    let properties = schema.entry("properties").or_insert(json!({}));
    if let (Value::Object(properties), true) = (properties, class.may_need_approval()) {
        // The server's instructions explain these once. Strict clients send nothing that is not listed.
        for (name, kind) in [("_reason", "string"), ("dry_run", "boolean")] {
            properties.insert(name.to_owned(), json!({ "type": kind }));
        }
    }
    if schema["properties"] == json!({}) {
        schema.insert("additionalProperties".into(), false.into());
    }
    schema
}

/// An optional argument is left out, not null; some clients choke on formats and unions; and what
/// only repeats the type is not worth its tokens.
fn simplify(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    while let Some(Value::Array(mut branches)) =
        schema.shift_remove("anyOf").or_else(|| schema.shift_remove("oneOf"))
    {
        branches.retain(|branch| branch["type"] != "null" && branch.get("const") != Some(&Value::Null));
        let words = |branch: &Value| {
            branch["enum"].as_array().cloned().or(branch.get("const").map(|word| vec![word.clone()]))
        };
        if let Some(words) = branches.iter().map(words).collect::<Option<Vec<_>>>() {
            schema.extend([("type".to_owned(), "string".into()), ("enum".to_owned(), words.concat().into())]);
        } else if let Some(Value::Object(first)) = branches.into_iter().next() {
            // The other forms still work; the first is the one to teach.
            for (key, value) in first {
                schema.entry(key).or_insert(value);
            }
        }
    }
    schema.retain(|key, value| match key.as_str() {
        "title" | "format" => false,
        "additionalProperties" => value.as_object().is_some_and(|inner| !inner.is_empty()),
        "minimum" => *value != 0,
        "maximum" => *value != u8::MAX && *value != u16::MAX,
        "default" => ![json!(null), json!(false), json!(""), json!([]), json!({})].contains(value),
        _ => !value.is_null(),
    });
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if let Some(kind) = schema.get_mut("type")
        && let Some(first) = kind.as_array().and_then(|kinds| kinds.iter().find(|kind| *kind != "null"))
    {
        *kind = first.clone();
    }
}

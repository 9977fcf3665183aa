//! Input schemas that every client can use: plain objects with typed properties, and nothing more.

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Value, json};

use super::{Class, Object};

pub(super) fn of<T: JsonSchema>(class: Class) -> Object {
    let settings = SchemaSettings::draft2020_12()
        .with(|settings| (settings.inline_subschemas, settings.meta_schema) = (true, None))
        .with_transform(RecursiveTransform(simplify));
    let mut schema = settings.into_generator().into_root_schema_for::<T>().ensure_object().clone();
    schema.shift_remove("description");
    let properties = schema.entry("properties").or_insert(json!({}));
    if let (Value::Object(properties), Class::Config | Class::Approval | Class::Physical) =
        (properties, class)
    {
        // The server's instructions explain these once.
        for (name, kind) in [("_reason", "string"), ("_confirmation_id", "string"), ("dry_run", "boolean")] {
            properties.insert(name.to_owned(), json!({ "type": kind }));
        }
    }
    if schema["properties"] == json!({}) {
        schema.insert("additionalProperties".into(), false.into());
    }
    schema
}

/// An optional argument is left out, not null; and some clients choke on number formats.
fn simplify(schema: &mut Schema) {
    let Some(schema) = schema.as_object_mut() else { return };
    schema.retain(|key, value| !(matches!(key.as_str(), "title" | "format") || value.is_null()));
    if let Some(Value::Array(choices)) = schema.get_mut("enum") {
        choices.retain(|choice| !choice.is_null());
    }
    if let Some(kind) = schema.get_mut("type")
        && let Some(first) = kind.as_array().and_then(|kinds| kinds.iter().find(|kind| *kind != "null"))
    {
        *kind = first.clone();
    }
}

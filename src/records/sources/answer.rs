//! A service's JSON or XML as rows.

use std::collections::VecDeque;

use roxmltree::Node;
use serde_json::{Map, Value};

use super::{Credentials, SourceError, html};

const MOST_XML_NODES: u32 = 500_000;

pub type Fields = Map<String, Value>;

#[derive(Debug, Default, PartialEq)]
pub struct Answer {
    pub rows: Vec<Fields>,
    /// By column, where the service gives them.
    pub units: Fields,
}

impl Answer {
    /// One for each row.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        self.rows.iter().map(|row| {
            let fields = row.iter().filter(|(_, value)| !value.is_null()).map(|(name, value)| {
                let unit = self.units.get(name).map(|unit| format!(" {}", plain(unit)));
                format!("{name}: {}{}", plain(value), unit.unwrap_or_default())
            });
            fields.collect::<Vec<_>>().join("; ") + "\n"
        })
    }
}

pub(super) fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub(super) fn read(
    text: &str,
    pointer: Option<&str>,
    credentials: &Credentials,
) -> Result<Answer, SourceError> {
    let text = text.trim_start();
    let mut value = if text.starts_with('<') {
        from_xml(text)
            .map_err(|error| SourceError(credentials.blot(&format!("its answer is not XML: {error}"))))?
    } else {
        serde_json::from_str(text).map_err(|error| SourceError(format!("its answer is not JSON: {error}")))?
    };
    blot(&mut value, credentials);
    let missing = || SourceError::new("its answer has nothing where the rows should be");
    Ok(find_rows(value.pointer(pointer.unwrap_or_default()).ok_or_else(missing)?))
}

fn blot(value: &mut Value, credentials: &Credentials) {
    match value {
        Value::String(text) => *text = credentials.blot(text),
        Value::Array(items) => items.iter_mut().for_each(|item| blot(item, credentials)),
        Value::Object(fields) => fields.values_mut().for_each(|field| blot(field, credentials)),
        _ => {}
    }
}

/// The outermost list of objects, or object of equally long lists. Failing that, all of it is one row.
fn find_rows(whole: &Value) -> Answer {
    let mut waiting = VecDeque::from([(whole, None)]);
    while let Some((value, units)) = waiting.pop_front() {
        let rows = match value {
            Value::Array(items) if items.iter().all(Value::is_object) => {
                Some(items.iter().map(as_row).collect())
            }
            Value::Object(fields) => {
                let units_of = |name: &str| fields.get(&format!("{name}_units")).and_then(Value::as_object);
                waiting.extend(fields.iter().map(|(name, inner)| (inner, units_of(name))));
                from_columns(fields)
            }
            _ => None,
        };
        // An empty list, such as one of errors, may stand before the one that is meant.
        if let Some(rows) = rows.filter(|rows: &Vec<Fields>| !rows.is_empty()) {
            return Answer { rows, units: units.cloned().unwrap_or_default() };
        }
    }
    let rows =
        whole.as_array().map_or_else(|| vec![as_row(whole)], |items| items.iter().map(as_row).collect());
    Answer { rows, units: Fields::new() }
}

fn as_row(value: &Value) -> Fields {
    value.as_object().cloned().unwrap_or_else(|| Fields::from_iter([("value".to_owned(), value.clone())]))
}

fn from_columns(fields: &Fields) -> Option<Vec<Fields>> {
    let length = fields.values().next()?.as_array()?.len();
    let is_column = |value: &Value| {
        value.as_array().is_some_and(|cells| cells.len() == length && !cells.iter().any(Value::is_object))
    };
    let row = |at: usize| fields.iter().map(|(name, cells)| (name.clone(), cells[at].clone())).collect();
    fields.values().all(is_column).then(|| (0..length).map(row).collect())
}

/// A row for each `<item>`, or with none one row of all its values.
fn from_xml(text: &str) -> Result<Value, roxmltree::Error> {
    let options = roxmltree::ParsingOptions { nodes_limit: MOST_XML_NODES, ..Default::default() };
    let document = roxmltree::Document::parse_with_options(text, options)?;
    let (mut rows, mut waiting) = (Vec::new(), vec![document.root_element()]);
    while let Some(node) = waiting.pop() {
        if node.has_tag_name("item") {
            rows.push(leaves(node));
        } else {
            waiting.extend(node.children().rev());
        }
    }
    Ok(if rows.is_empty() { leaves(document.root()) } else { rows.into() })
}

fn leaves(node: Node) -> Value {
    let mut fields = Fields::new();
    for leaf in node.descendants().filter(|node| node.is_element() && node.first_element_child().is_none()) {
        let text = leaf.text().unwrap_or_default();
        let text = if text.contains("</") || text.contains("<br") {
            html::to_markdown(text)
        } else {
            text.to_owned()
        };
        match fields.get_mut(leaf.tag_name().name()) {
            Some(Value::String(earlier)) => earlier.extend([", ", text.trim()]),
            _ => drop(fields.insert(leaf.tag_name().name().to_owned(), text.trim().into())),
        }
    }
    fields.into()
}

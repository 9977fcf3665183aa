//! Forms with rows that a person adds, moves and removes. `assets/rows.js` does that in the browser.

use askama::Template;
use serde::Deserialize;
use serde_json::Value;

use super::{Language, words};

words! {
    up = "Move up", "위로";
    down = "Move down", "아래로";
    remove = "Remove", "빼기";
}

#[derive(Template)]
#[template(path = "row_buttons.html")]
pub struct RowButtons {
    t: Words,
}

impl RowButtons {
    pub fn new(language: Language) -> Self {
        Self { t: Words(language) }
    }
}

/// A form's fields, in the order in which they stand in it.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Typed(Vec<(String, String)>);

impl Typed {
    pub fn all(&self, name: &str) -> Vec<&str> {
        self.0.iter().filter(|(own, _)| own == name).map(|(_, value)| value.trim()).collect()
    }

    pub fn text(&self, name: &str) -> String {
        self.all(name).first().copied().unwrap_or_default().to_owned()
    }

    pub fn given(&self, name: &str) -> Option<String> {
        Some(self.text(name)).filter(|text| !text.is_empty())
    }

    /// Null if it is empty. What is no number stays text, for the tool to refuse.
    pub fn number(&self, name: &str) -> Value {
        let Some(text) = self.given(name) else { return Value::Null };
        match text.parse::<f64>() {
            Ok(number) if number.fract() == 0.0 && number.abs() < 1e15 => (number as i64).into(),
            Ok(number) if number.is_finite() => number.into(),
            _ => text.into(),
        }
    }

    /// A field called `marker` begins a row, and has no name in it. The `marker.x` that follow are its `x`.
    pub fn rows(&self, marker: &str) -> Vec<Self> {
        let mut rows: Vec<Self> = Vec::new();
        for (name, value) in &self.0 {
            let Some(rest) = name.strip_prefix(marker) else { continue };
            if rest.is_empty() {
                rows.push(Self(vec![(String::new(), value.clone())]));
            } else if let Some((row, own)) = rows.last_mut().zip(rest.strip_prefix('.')) {
                row.0.push((own.to_owned(), value.clone()));
            }
        }
        rows
    }
}

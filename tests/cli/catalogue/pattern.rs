//! What an answer must hold.
//!
//! | Pattern | Fits |
//! |---|---|
//! | an object | one whose keys of those names fit; `null` stands for a missing key |
//! | a list | one in which each item fits some item; `[]` fits only an empty one |
//! | `"~text"`, `"!text"` | anything whose JSON has, or lacks, that text |
//! | `">5"` | a greater number |
//! | `"=name"` | any text, which is kept as `$name` |

use std::collections::BTreeMap;

use serde_json::{Value, json};

#[derive(Default)]
pub struct Kept(BTreeMap<String, String>);

impl Kept {
    pub fn keep(&mut self, name: &str, value: &str) {
        self.0.insert(format!("${name}"), value.to_owned());
    }

    /// In reverse, so that a name comes before any that it starts with.
    pub fn filled_into(&self, step: &str) -> String {
        self.0.iter().rev().fold(step.to_owned(), |step, (name, value)| step.replace(name, value))
    }

    pub fn fits(&mut self, pattern: &Value, value: &Value) -> bool {
        match (pattern, value) {
            (Value::Object(wanted), Value::Object(_)) => {
                wanted.iter().all(|(key, wanted)| self.fits(wanted, &value[key]))
            }
            (Value::Array(wanted), Value::Array(items)) if !wanted.is_empty() => {
                wanted.iter().all(|wanted| items.iter().any(|item| self.fits(wanted, item)))
            }
            (Value::Number(wanted), Value::Number(number)) => wanted.as_f64() == number.as_f64(),
            (Value::String(wanted), _) if !value.is_null() => match wanted.split_at_checked(1) {
                Some(("~", text)) => value.to_string().contains(text),
                Some(("!", text)) => !value.to_string().contains(text),
                Some((">", least)) => value.as_f64() > Some(least.parse().unwrap()),
                Some(("=", name)) => value.as_str().map(|text| self.keep(name, text)).is_some(),
                _ => pattern == value,
            },
            _ => pattern == value,
        }
    }
}

#[test]
fn a_pattern_can_fail() {
    let answer = json!({ "count": 2, "rows": [{ "name": "Kale" }, { "name": "Leek" }] });
    let fits = |pattern| Kept::default().fits(&pattern, &answer);
    assert!(fits(json!({ "count": ">1", "rows": [{ "name": "~Lee" }], "gone": null })));
    for wrong in [
        json!({ "count": ">2" }),
        json!({ "count": 3 }),
        json!({ "rows": [] }),
        json!({ "rows": "!Kale" }),
        json!({ "gone": "!Kale" }),
        json!({ "gone": "=id" }),
        json!({ "rows": [{ "name": "Pea" }] }),
    ] {
        assert!(!fits(wrong.clone()), "{wrong}");
    }
}

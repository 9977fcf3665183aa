//! The last guards of devices that are hidden from assistants. The first is the engine's view.

use headgate_site::Site;
use serde_json::Value;

use super::resolve::Named;
use super::thing::Thing;
use super::{Failure, Object, ReasonCode};

const STAND_IN: &str = "(hidden)";

pub(super) fn is_hidden(thing: &Thing) -> bool {
    match thing {
        Thing::Output(output) => output.hidden_from_ai,
        Thing::Input(input) => input.hidden_from_ai,
        _ => false,
    }
}

pub(super) fn excluded() -> Failure {
    let message = "This would also move or change a device that is closed to assistants. A person can do it.";
    Failure::refused(ReasonCode::AiExcluded, message)
}

/// Refuses an edit that drops or alters a hidden device, or a function that uses one.
pub(super) fn check_kept(old: &Site, new: &Site) -> Result<(), Failure> {
    if !old.hides_anything() {
        return Ok(());
    }
    let shown = old.for_assistants();
    let outputs = old.outputs.iter().all(|old| !old.hidden_from_ai || new.output(old.id) == Some(old));
    let inputs = old.inputs.iter().all(|old| !old.hidden_from_ai || new.input(old.id) == Some(old));
    let sequences =
        old.sequences.iter().all(|old| shown.sequence(old.id).is_some() || new.sequence(old.id) == Some(old));
    let functions =
        old.functions.iter().all(|old| shown.function(old.id).is_some() || new.function(old.id) == Some(old));
    if outputs && inputs && sequences && functions { Ok(()) } else { Err(excluded()) }
}

/// Blots hidden devices' ids and names out of text that was worded earlier, such as a log entry.
pub struct Mask<'a> {
    words: Vec<String>,
    /// A hidden name may be part of one of these.
    shown_names: Vec<&'a str>,
}

impl<'a> Mask<'a> {
    pub fn of(site: &'a Site) -> Self {
        let (hidden, shown): (Vec<_>, Vec<_>) = Thing::all(site).partition(is_hidden);
        let words =
            hidden.iter().flat_map(|thing| [thing.name().to_string(), thing.uuid().to_string()]).collect();
        Self { words, shown_names: shown.into_iter().map(|thing| thing.own_name().as_str()).collect() }
    }

    pub fn apply(&self, body: &mut Object) {
        body.iter_mut().for_each(|(key, value)| self.apply_under(key, value));
    }

    fn apply_under(&self, key: &str, value: &mut Value) {
        match value {
            Value::Object(inner) => self.apply(inner),
            Value::Array(items) => items.iter_mut().for_each(|item| self.apply_under(key, item)),
            Value::String(text) => {
                // A lone word elsewhere is the server's own, like the kind `pump`, or the caller's echoed.
                let is_label = key.ends_with("name") || key.ends_with("id");
                for word in &self.words {
                    if is_label || text != word {
                        self.blot(text, word);
                    }
                }
            }
            _ => {}
        }
    }

    fn blot(&self, text: &mut String, word: &str) {
        let is_letter = |c: char| c.is_ascii_alphanumeric() || c == '_';
        let stands_alone = |at: &usize| {
            let (before, after) = (&text[..*at], &text[at + word.len()..]);
            let is_within = |name: &&str| {
                name.match_indices(word).any(|(inner, _)| {
                    before.ends_with(&name[..inner]) && text[*at..].starts_with(&name[inner..])
                })
            };
            !before.ends_with(is_letter)
                && !after.starts_with(is_letter)
                && !self.shown_names.iter().any(is_within)
        };
        let found: Vec<_> = text.match_indices(word).map(|(at, _)| at).filter(stands_alone).collect();
        found.into_iter().rev().for_each(|at| text.replace_range(at..at + word.len(), STAND_IN));
    }
}

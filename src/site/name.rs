//! Names as people type them.

use std::fmt;
use std::sync::Arc;

use rusqlite::ToSql;
use rusqlite::types::{Assign, FromSql, FromSqlError, FromSqlResult, ValueRef};
use serde::{Deserialize, Serialize, Serializer};
use unicode_normalization::UnicodeNormalization;

pub const LONGEST_NAME: usize = 100;

/// One line of text that is shown as written, and matched whatever its letter case, spacing or
/// Unicode normal form.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub struct Name {
    /// Shared, because every lease and every line of the log carries names.
    forms: Arc<(String, NameKey)>,
}

/// What is left of a name when the differences that do not count are taken out.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NameKey(String);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NameError {
    #[error("a name cannot be empty")]
    Empty,
    #[error("a name can have {LONGEST_NAME} characters at most")]
    TooLong,
    #[error("a name cannot hold control or invisible characters")]
    Invisible,
}

/// Characters that could hide or reorder the text around them.
pub fn is_invisible(c: char) -> bool {
    c.is_control()
        || matches!(c, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{61c}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

impl NameKey {
    pub fn new(text: &str) -> Self {
        if text.is_ascii() {
            let mut key = text.to_ascii_lowercase();
            key.retain(|c| c.is_ascii_graphic());
            return Self(key);
        }
        Self::of_any_script(text)
    }

    fn of_any_script(text: &str) -> Self {
        // Going through upper case first makes "ß" and "ss", or the two small sigmas, alike.
        let folded = text.nfkd().flat_map(char::to_uppercase).flat_map(char::to_lowercase);
        Self(folded.filter(|c| !c.is_whitespace() && !is_invisible(*c)).nfc().collect())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Name {
    pub fn new(text: &str) -> Result<Self, NameError> {
        let mut spaced = String::with_capacity(text.len() + 1);
        text.split_whitespace().for_each(|word| spaced.extend([word, " "]));
        spaced.pop();
        let text = if spaced.is_ascii() { spaced } else { spaced.nfc().collect() };
        if text.is_empty() {
            Err(NameError::Empty)
        } else if text.chars().count() > LONGEST_NAME {
            Err(NameError::TooLong)
        } else if text.chars().any(is_invisible) {
            Err(NameError::Invisible)
        } else {
            Ok(Self::of(text))
        }
    }

    /// For a name that is written in the source.
    pub fn literal(text: &'static str) -> Self {
        Self::of(text.to_owned())
    }

    fn of(text: String) -> Self {
        let key = NameKey::new(&text);
        Self { forms: Arc::new((text, key)) }
    }

    pub fn as_str(&self) -> &str {
        &self.forms.0
    }

    pub fn key(&self) -> &NameKey {
        &self.forms.1
    }

    pub fn matches(&self, other: &Name) -> bool {
        self.key() == other.key()
    }
}

/// The candidate that `typed` most looks like, if any is close.
pub fn closest<'a>(typed: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if typed.chars().count() > LONGEST_NAME {
        return None;
    }
    let typed = NameKey::new(typed);
    let likeness = |text| strsim::normalized_damerau_levenshtein(&typed.0, &NameKey::new(text).0);
    candidates
        .into_iter()
        .map(|text| (likeness(text), text))
        .filter(|(likeness, _)| *likeness >= 0.5)
        .min_by(|a, b| b.0.total_cmp(&a.0))
        .map(|(_, text)| text)
}

impl TryFrom<String> for Name {
    type Error = NameError;

    fn try_from(text: String) -> Result<Self, NameError> {
        Self::new(&text)
    }
}

impl Serialize for Name {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.as_str())
    }
}

impl ToSql for Name {
    fn to_sql(&self, slot: Assign) -> rusqlite::Result<()> {
        slot.assign_transient_text(self.as_str())
    }
}

impl FromSql for Name {
    fn column_result(value: ValueRef<'_>) -> FromSqlResult<Self> {
        Self::new(value.as_str()?).map_err(FromSqlError::other)
    }
}

impl From<Name> for String {
    fn from(name: Name) -> Self {
        name.as_str().to_owned()
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn case_spacing_and_normal_form_do_not_count() {
        let decomposed: String = "관수 밸브 3".nfd().collect();
        for (a, b) in [
            ("Valve A", " valve\u{a0} a"),
            ("Valve A", "VALVEA"),
            ("Valve 3", "Valve ３"),
            ("Straße", "STRASSE"),
            ("관수밸브 3", &decomposed),
        ] {
            assert_eq!(NameKey::new(a), NameKey::new(b));
        }
        assert_ne!(NameKey::new("Valve A"), NameKey::new("Valve Ä"));
    }

    #[test]
    fn the_short_way_for_ascii_gives_the_same_key() {
        let all: String = (0..128_u8).map(char::from).collect();
        assert_eq!(NameKey::new(&all), NameKey::of_any_script(&all));
    }

    #[test]
    fn a_name_cannot_disguise_a_sentence() {
        assert_eq!(Name::new("A\u{1b}[2K"), Err(NameError::Invisible));
        assert_eq!(Name::new("A\u{202e}B"), Err(NameError::Invisible));
        assert_eq!(Name::new("A\nB").unwrap().as_str(), "A B");
    }
}

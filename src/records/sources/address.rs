//! A web address with slots such as `{key}`. A slot is a whole path segment or a whole query value,
//! so no value can reach the host or any other part.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use url::Url;

use super::SourceError;

pub const KEY_SLOT: &str = "key";
const LONGEST_VALUE: usize = 200;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Address(Url);

fn query_slot(value: &str) -> Option<&str> {
    value.strip_prefix('{')?.strip_suffix('}')
}

fn path_slot(segment: &str) -> Option<&str> {
    segment.strip_prefix("%7B")?.strip_suffix("%7D")
}

impl Address {
    pub fn new(typed: &str) -> Result<Self, SourceError> {
        let url = Url::parse(typed.trim())
            .map_err(|error| SourceError(format!("the address is not valid: {error}")))?;
        if !matches!(url.scheme(), "http" | "https") || url.authority().contains('@') {
            return Err(SourceError::new("only http and https addresses without a login can be used"));
        }
        let address = Self(url);
        if address.path_slots().count() + address.query_slots().len() != typed.matches('{').count() {
            return Err(SourceError::new("a {slot} must be a whole path segment or a whole query value"));
        }
        Ok(address)
    }

    /// The same path and query on another server.
    pub fn at(self, server: &Self) -> Self {
        let mut url = server.0.clone();
        url.set_path(self.0.path());
        url.set_query(self.0.query());
        Self(url)
    }

    pub fn path_slots(&self) -> impl Iterator<Item = &str> {
        self.0.path().split('/').filter_map(path_slot)
    }

    pub fn query_slots(&self) -> Vec<String> {
        self.0.query_pairs().filter_map(|(_, value)| query_slot(&value).map(str::to_owned)).collect()
    }

    /// For a link in a citation, unless it needs a key.
    pub fn citable(&self) -> Option<String> {
        (self.path_slots().next().is_none() && self.query_slots().is_empty()).then(|| self.0.to_string())
    }

    /// A query parameter whose slot has no value is left out.
    pub fn fill(&self, values: &BTreeMap<String, String>) -> Result<Url, SourceError> {
        let mut segments = Vec::new();
        for segment in self.0.path().split('/') {
            segments
                .push(path_slot(segment).map_or(Ok(segment.to_owned()), |slot| path_value(slot, values))?);
        }
        let mut url = self.0.clone();
        url.set_path(&segments.join("/"));
        if self.query_slots().is_empty() {
            return Ok(url);
        }
        url.set_query(None);
        for (name, written) in self.0.query_pairs() {
            let value = match query_slot(&written) {
                Some(slot) => values.get(slot).map(String::as_str),
                None => Some(&*written),
            };
            match value {
                Some(value) if value.chars().count() > LONGEST_VALUE && value != written => {
                    return Err(SourceError(format!("{name} has {LONGEST_VALUE} characters at most")));
                }
                Some(value) => {
                    url.query_pairs_mut().append_pair(&name, value);
                }
                None => {}
            }
        }
        Ok(url)
    }
}

fn path_value(slot: &str, values: &BTreeMap<String, String>) -> Result<String, SourceError> {
    let value = values.get(slot).ok_or_else(|| SourceError(format!("the source has no value for {slot}")))?;
    let is_plain = |letter: char| letter.is_alphanumeric() || matches!(letter, '-' | '_');
    let is_fit = !value.is_empty() && value.len() <= LONGEST_VALUE && value.chars().all(is_plain);
    is_fit
        .then(|| value.clone())
        .ok_or_else(|| SourceError(format!("{slot} may hold only letters, digits, - and _")))
}

//! From TOML to a [`Profile`], with the position of whatever is wrong.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue, ValueDeserializer};

use super::measurement::Row;
use super::{Dialect, Profile, Protocol, Transport};

const LONGEST_NAME: usize = 64;
const LONGEST_TEXT: usize = 64 << 10;
const MOST_MEASUREMENTS: usize = 256;

#[derive(Debug, thiserror::Error)]
#[error("{cause}")]
pub struct ProfileError {
    /// In bytes from the start of the document.
    pub offset: usize,
    pub cause: String,
}

/// A rule that a profile breaks.
pub(crate) struct Flaw {
    /// Where, such as `protocol.on` or `measurement.0.range`.
    pub path: String,
    pub rule: String,
}

pub(crate) fn require(holds: bool, path: &str, rule: &str) -> Result<(), Flaw> {
    if holds { Ok(()) } else { Err(Flaw { path: path.to_owned(), rule: rule.to_owned() }) }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields, bound = "D: Dialect", expecting = "a table")]
struct File<D: Dialect> {
    #[serde(default)]
    description: String,
    #[serde(default)]
    checked: String,
    #[serde(default)]
    not_checked: String,
    #[serde(default)]
    setup: Vec<String>,
    channels: Option<[u16; 2]>,
    protocol: D,
    #[serde(default)]
    measurement: Vec<Row<D::Source>>,
}

/// A profile of which only the transport has been read.
pub(super) struct Draft<'a> {
    name: &'a str,
    text: String,
    transport: Transport,
    /// Without `protocol.transport`.
    value: Spanned<DeValue<'a>>,
}

impl Profile {
    /// Reads a file of the form of those under `boards/`.
    pub fn parse(name: &str, text: &str) -> Result<Self, ProfileError> {
        let document = DeTable::parse(text).map_err(|error| located(&error, 0))?;
        Self::from_value(name, Spanned::new(document.span(), DeValue::Table(document.into_inner())))
    }

    /// Reads one table of a larger document.
    pub fn from_value<'a>(name: &'a str, mut value: Spanned<DeValue<'a>>) -> Result<Self, ProfileError> {
        let table: toml::Table = deserialize(&value)?;
        let text = table.to_string();
        check_text(name, &text, &table).map_err(|flaw| flaw.within(&value))?;
        let transport = take_transport(value.get_mut()).ok_or_else(|| {
            let rule = "`protocol` needs a `transport`, such as \"modbus\" or \"mqtt\"".to_owned();
            Flaw { path: "protocol".to_owned(), rule }.within(&value)
        })?;
        let transport: Transport = deserialize(&transport)?;
        transport.read(Draft { name, text, transport, value })
    }
}

impl Draft<'_> {
    pub fn read<D: Dialect>(self, protocol: fn(Arc<D>) -> Protocol) -> Result<Profile, ProfileError> {
        let mut file: File<D> = deserialize(&self.value)?;
        file.check().map_err(|flaw| flaw.within(&self.value))?;
        let channels = file.channels.map(|[first, last]| first..=last);
        let (measurements, sources) = file.measurement.into_iter().map(Row::split).unzip();
        let abilities = file.protocol.complete(channels.as_ref(), sources);
        let abilities = abilities.map_err(|flaw| flaw.within(&self.value))?;
        Ok(Profile {
            name: self.name.to_owned(),
            description: file.description,
            checked: file.checked,
            not_checked: file.not_checked,
            setup: file.setup,
            transport: self.transport,
            channels,
            has_timer: abilities.longest_timer.is_some(),
            longest_timer: abilities.longest_timer,
            has_levels: abilities.has_levels,
            measurements,
            protocol: protocol(Arc::new(file.protocol)),
            text: self.text.into(),
        })
    }
}

impl<D: Dialect> File<D> {
    fn check(&self) -> Result<(), Flaw> {
        let count = self.measurement.len();
        require(self.channels.is_some() || count > 0, "", "a profile needs channels or measurements")?;
        require(count <= MOST_MEASUREMENTS, "measurement", "a profile has at most 256 measurements")?;
        let is_ordered = self.channels.is_none_or(|[first, last]| first <= last);
        require(is_ordered, "channels", "channels go from the first to the last")?;
        let mut names = HashSet::new();
        for (index, row) in self.measurement.iter().enumerate() {
            let path = format!("measurement.{index}");
            row.check().map_err(|flaw| Flaw { path: format!("{path}.{}", flaw.path), ..flaw })?;
            require(names.insert(&row.name), &path, "each measurement needs a name of its own")?;
        }
        Ok(())
    }
}

impl Flaw {
    /// Points as far down its path as exists.
    fn within(self, root: &Spanned<DeValue>) -> ProfileError {
        let mut found = root;
        for key in self.path.split('.') {
            let parent = found.get_ref();
            match key.parse::<usize>().map_or_else(|_| parent.get(key), |index| parent.get(index)) {
                Some(child) => found = child,
                None => break,
            }
        }
        ProfileError { offset: found.span().start, cause: self.rule }
    }
}

fn check_text(name: &str, text: &str, table: &toml::Table) -> Result<(), Flaw> {
    let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || matches!(c, '-' | '_');
    let is_name = (1..=LONGEST_NAME).contains(&name.len()) && name.chars().all(is_plain);
    require(is_name, "", "a profile's name is up to 64 small letters, digits, - and _")?;
    require(text.len() <= LONGEST_TEXT, "", "a profile has at most 64 KiB")?;
    table.iter().try_for_each(|(key, value)| check_printable(key, value))
}

/// A profile's words end up in terminals, logs and topics.
fn check_printable(path: &str, value: &toml::Value) -> Result<(), Flaw> {
    match value {
        toml::Value::String(text) => {
            require(!text.contains(char::is_control), path, "text is one line, with no control characters")
        }
        toml::Value::Array(items) => items
            .iter()
            .zip(0..)
            .try_for_each(|(item, index)| check_printable(&format!("{path}.{index}"), item)),
        toml::Value::Table(table) => {
            table.iter().try_for_each(|(key, item)| check_printable(&format!("{path}.{key}"), item))
        }
        _ => Ok(()),
    }
}

/// Serde would keep no positions inside an enum that has its tag among its fields.
fn take_transport<'a>(profile: &mut DeValue<'a>) -> Option<Spanned<DeValue<'a>>> {
    let DeValue::Table(profile) = profile else { return None };
    let DeValue::Table(protocol) = profile.get_mut("protocol")?.get_mut() else { return None };
    protocol.remove("transport")
}

fn deserialize<T: DeserializeOwned>(value: &Spanned<DeValue>) -> Result<T, ProfileError> {
    T::deserialize(ValueDeserializer::from(value.clone()))
        .map_err(|error| located(&error, value.span().start))
}

fn located(error: &toml::de::Error, otherwise: usize) -> ProfileError {
    let cause = error.message().trim_end().replace(char::is_control, " ");
    ProfileError { offset: error.span().map_or(otherwise, |span| span.start), cause }
}

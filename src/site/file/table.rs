//! Tables and lists, each value with its position.

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::source::{At, did_you_mean, quoted};
use crate::{Name, closest};

/// A value, and the key that it stands under.
#[derive(Clone, Copy)]
pub struct Field<'a> {
    pub key: &'a str,
    pub value: &'a Spanned<DeValue<'a>>,
    pub at: At<'a>,
}

pub struct Table<'a> {
    pub at: At<'a>,
    /// Such as `this output`.
    what: &'static str,
    fields: Vec<Field<'a>>,
    /// Keys that an unknown key was taken for, and that need not be called missing as well.
    misspelt: Vec<&'static str>,
}

/// In the file's order.
fn fields<'a>(at: At<'a>, table: &'a DeTable<'a>) -> Vec<Field<'a>> {
    let mut pairs: Vec<_> = table.iter().collect();
    pairs.sort_by_key(|(key, _)| key.span().start);
    pairs
        .into_iter()
        .map(|(key, value)| Field { key: key.get_ref(), value, at: at.source.at(key.span().start) })
        .collect()
}

impl<'a> Table<'a> {
    /// Notes every key that is not among `keys`.
    pub fn new(at: At<'a>, table: &'a DeTable<'a>, what: &'static str, keys: &[&'static str]) -> Self {
        let (fields, unknown): (Vec<_>, Vec<_>) =
            fields(at, table).into_iter().partition(|field| keys.contains(&field.key));
        for field in &unknown {
            field.at.mistake(
                format_args!("{what} has an unknown key, {}", quoted(field.key)),
                did_you_mean(
                    field.key,
                    keys.iter().copied(),
                    format_args!("Its keys are {}.", keys.join(", ")),
                ),
            );
        }
        let meant = |field: &Field| closest(field.key, keys.iter().copied());
        Self { at, what, fields, misspelt: unknown.iter().take(keys.len()).filter_map(meant).collect() }
    }

    pub fn get(&self, key: &str) -> Option<Field<'a>> {
        self.fields.iter().find(|field| field.key == key).copied()
    }

    /// `example` is a value as it would be typed.
    pub fn need(&self, key: &str, example: &str) -> Option<Field<'a>> {
        let field = self.get(key);
        if field.is_none() && !self.misspelt.contains(&key) {
            let cause = format_args!("{} has no `{key}`", self.what);
            self.at.mistake(cause, format_args!("Add one, such as {key} = {example}."));
        }
        field
    }

    pub fn name(&self) -> Option<Name> {
        self.need("name", "\"North\"")?.name()
    }

    /// Where `key` is, or else where the table starts.
    pub fn at_key(&self, key: &str) -> At<'a> {
        self.get(key).map_or(self.at, |field| field.at)
    }

    /// Notes each of `keys` that is there although only `owner` can have it.
    pub fn only_for(&self, owner: &str, keys: &[&str]) {
        for field in keys.iter().filter_map(|key| self.get(key)) {
            field.at.mistake(format_args!("`{}` is only for {owner}", field.key), "Remove it.");
        }
    }

    /// The `[[key]]` tables.
    pub fn tables(&self, key: &str, what: &'static str, keys: &[&'static str], most: usize) -> Vec<Self> {
        let items = self.get(key).map(|field| field.list(most)).unwrap_or_default();
        items.into_iter().filter_map(|item| item.table(what, keys)).collect()
    }

    /// The `[key.NAME]` tables, each under its name. `heading` is an example of one.
    pub fn named(&self, key: &str, heading: &str, most: usize) -> Vec<Field<'a>> {
        let Some(field) = self.get(key) else { return Vec::new() };
        let entries = field.value.get_ref().as_table().map(|table| fields(field.at, table));
        match entries.filter(|entries| entries.iter().all(|entry| entry.value.get_ref().is_table())) {
            Some(entries) => field.at_most(most, entries),
            None => {
                let cause = format_args!("each `{key}` needs a heading with its name");
                field.at.mistake(cause, format_args!("Write it like {heading}."));
                Vec::new()
            }
        }
    }
}

impl<'a> Field<'a> {
    pub fn table(self, what: &'static str, keys: &[&'static str]) -> Option<Table<'a>> {
        match self.value.get_ref() {
            DeValue::Table(table) => Some(Table::new(self.at, table, what, keys)),
            _ => self.at.refuse(
                format_args!("{what} must be a table"),
                format_args!("Write it like {{ {} = … }}.", keys.first().unwrap_or(&"key")),
            ),
        }
    }

    /// Of a table whose keys are names. `example` is such a table.
    pub fn entries(self, example: &str, most: usize) -> Vec<Self> {
        let entries = self.value.get_ref().as_table().map(|table| self.at_most(most, fields(self.at, table)));
        let refuse = || {
            self.at.refuse(
                format_args!("`{}` must be a table", self.key),
                format_args!("Write it like {example}."),
            )
        };
        entries.or_else(refuse).unwrap_or_default()
    }

    /// A lone value counts as a list of one.
    pub fn list(self, most: usize) -> Vec<Self> {
        let item = |value: &'a Spanned<_>| Self { value, at: self.at.source.at(value.span().start), ..self };
        match self.value.get_ref() {
            DeValue::Array(items) => self.at_most(most, items.iter().map(item).collect()),
            _ => vec![self],
        }
    }

    fn at_most(self, most: usize, mut items: Vec<Self>) -> Vec<Self> {
        if let Some(extra) = items.get(most) {
            let cause = format_args!("`{}` has {} entries", self.key, items.len());
            extra.at.mistake(cause, format_args!("Keep to {most}."));
        }
        items.truncate(most);
        items
    }
}

//! The things of one kind that a file names, and the ids that they keep.

use std::collections::{HashMap, VecDeque};
use std::hash::Hash;

use super::source::{At, did_you_mean};
use super::table::{Field, Table};
use crate::{Name, NameKey};

/// A thing with a mistake keeps its name here, so that what refers to it is not blamed as well.
pub struct Names<T> {
    noun: &'static str,
    entries: Vec<Entry<T>>,
    index: HashMap<NameKey, usize>,
}

struct Entry<T> {
    name: Name,
    line: usize,
    item: Option<T>,
}

impl<T> Names<T> {
    pub fn new(noun: &'static str) -> Self {
        Self { noun, entries: Vec::new(), index: HashMap::new() }
    }

    /// Things that a site already has, for a text that only refers to them.
    pub fn of<'a>(noun: &'static str, at: At, items: impl Iterator<Item = (&'a Name, T)>) -> Self {
        let mut names = Self::new(noun);
        for (name, item) in items {
            names.declare(name, at);
            names.define(name, Some(item));
        }
        names
    }

    pub fn has(&self, name: &Name) -> bool {
        self.index.contains_key(name.key())
    }

    /// Notes a mistake if it is not.
    pub fn is_free(&self, name: &Name, at: At) -> bool {
        let Some(first) = self.entry(name) else { return true };
        at.mistake(
            format_args!("the {} on line {} is already called \"{}\"", self.noun, first.line, first.name),
            "Rename one of them: letter case and spacing do not tell names apart.",
        );
        false
    }

    /// Whether the name was free.
    pub fn declare(&mut self, name: &Name, at: At) -> bool {
        let free = self.is_free(name, at);
        if free {
            self.index.insert(name.key().clone(), self.entries.len());
            self.entries.push(Entry { name: name.clone(), line: at.line(), item: None });
        }
        free
    }

    /// Declares each table under its `name`, and gives those that have a good one.
    pub fn declare_all<'a>(&mut self, tables: Vec<Table<'a>>) -> Vec<(Name, Table<'a>)> {
        let named = tables.into_iter().filter_map(|table| Some((table.name()?, table)));
        named.filter(|(name, table)| self.declare(name, table.at_key("name"))).collect()
    }

    pub fn define(&mut self, name: &Name, item: Option<T>) {
        if let Some(&index) = self.index.get(name.key()) {
            self.entries[index].item = item;
        }
    }

    pub fn get(&self, name: &Name) -> Option<&T> {
        self.entry(name)?.item.as_ref()
    }

    /// The thing that `field` names.
    pub fn resolve(&self, field: Field) -> Option<&T> {
        self.resolve_name(&field.name()?, field.at)
    }

    pub fn resolve_name(&self, name: &Name, at: At) -> Option<&T> {
        let noun = self.noun;
        if !self.has(name) {
            let known = self.entries.iter().map(|entry| entry.name.as_str());
            at.mistake(
                format_args!("there is no {noun} called \"{name}\""),
                did_you_mean(name.as_str(), known, format_args!("Add that {noun}, or name another.")),
            );
        }
        self.get(name)
    }

    pub fn items(&self) -> impl Iterator<Item = &T> {
        self.entries.iter().filter_map(|entry| entry.item.as_ref())
    }

    fn entry(&self, name: &Name) -> Option<&Entry<T>> {
        Some(&self.entries[*self.index.get(name.key())?])
    }
}

/// Ids waiting to be kept. Each is given out once, those under one key in their old order.
pub struct SpareIds<Key, Id>(HashMap<Key, VecDeque<Id>>);

impl<Key: Eq + Hash, Id> SpareIds<Key, Id> {
    pub fn take(&mut self, key: &Key) -> Option<Id> {
        self.0.get_mut(key)?.pop_front()
    }
}

impl<Key: Eq + Hash, Id> FromIterator<(Key, Id)> for SpareIds<Key, Id> {
    fn from_iter<I: IntoIterator<Item = (Key, Id)>>(pairs: I) -> Self {
        let mut ids: HashMap<Key, VecDeque<Id>> = HashMap::new();
        for (key, id) in pairs {
            ids.entry(key).or_default().push_back(id);
        }
        Self(ids)
    }
}

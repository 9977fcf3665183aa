//! The FTS5 table `knowledge_words`. The library has one, and so has the manual.

use headgate_site::Name;
use headgate_store::StoreError;
use rusqlite::{Connection, params};

use super::{Content, Item};
use crate::words;

/// No typed word holds these, so a marked term never meets a plain one.
pub const HEADING_MARK: char = '¶';
const TAG_MARK: char = '§';

pub fn tag_term(tag: &Name) -> String {
    format!("{TAG_MARK}{}", hex::encode(tag.key().as_str()))
}

pub fn terms_of(content: &Content) -> String {
    let tags = content.tags.iter().map(Name::as_str);
    let labels = words::index(&tags.chain([content.heading.as_str()]).collect::<Vec<_>>().join(" "));
    let marked = labels.split_whitespace().map(|term| format!("{HEADING_MARK}{term} {term}"));
    let terms = marked.chain(content.tags.iter().map(tag_term)).chain([words::index(&content.text)]);
    terms.collect::<Vec<_>>().join(" ")
}

pub fn terms_of_item(item: &Item) -> String {
    let digest = item.digest.as_deref().map(words::index).filter(|terms| !terms.is_empty());
    [terms_of(&item.content)].into_iter().chain(digest).collect::<Vec<_>>().join(" ")
}

pub fn put(db: &Connection, number: i64, terms: &str) -> Result<(), StoreError> {
    let mut replace = db.prepare_cached("REPLACE INTO knowledge_words (rowid, words) VALUES (?, ?)")?;
    Ok(replace.execute(params![number, terms]).map(drop)?)
}

/// The rows that hold a term.
pub fn holding(db: &Connection, term: &str) -> Result<Vec<i64>, StoreError> {
    let mut select = db.prepare_cached("SELECT rowid FROM knowledge_words WHERE knowledge_words MATCH ?")?;
    Ok(select.query_map([format!("\"{term}\"")], |row| row.get(0))?.collect::<Result<_, _>>()?)
}

pub fn terms_in(db: &Connection, number: i64) -> Result<String, StoreError> {
    let mut select = db.prepare_cached("SELECT words FROM knowledge_words WHERE rowid = ?")?;
    Ok(select.query_one([number], |row| row.get(0))?)
}

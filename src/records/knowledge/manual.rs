//! Headgate's own manual. It is indexed in memory when it is first searched.

use std::sync::LazyLock;

use parking_lot::Mutex;
use rusqlite::Connection;

use super::{Content, chunks, index};
use crate::site::Name;
use crate::store::StoreError;

const PAGES: &[(&str, &str)] = include!(concat!(env!("OUT_DIR"), "/manual.rs"));

pub struct Manual {
    /// Its row numbers are positions in `passages`.
    pub index: Mutex<Connection>,
    pub passages: Vec<Content>,
}

pub fn get() -> Result<&'static Manual, StoreError> {
    static MANUAL: LazyLock<Result<Manual, StoreError>> = LazyLock::new(build);
    MANUAL.as_ref().map_err(Clone::clone)
}

fn build() -> Result<Manual, StoreError> {
    let passages = PAGES.iter().flat_map(|(name, text)| {
        chunks::of_markdown(text).into_iter().map(move |chunk| Content {
            heading: chunk.heading,
            text: chunk.text,
            tags: vec![Name::literal("manual")],
            attribution: Some(format!("The Headgate manual, {name}")),
            ..Content::default()
        })
    });
    let (passages, db): (Vec<_>, _) = (passages.collect(), Connection::open_in_memory()?);
    db.execute_batch(
        "BEGIN; CREATE VIRTUAL TABLE knowledge_words
         USING fts5 (words, tokenize = 'ascii', detail = none, columnsize = 0)",
    )?;
    for (number, passage) in (0..).zip(&passages) {
        index::put(&db, number, &index::terms_of(passage))?;
    }
    db.execute_batch("COMMIT")?;
    Ok(Manual { index: Mutex::new(db), passages })
}

//! Headgate's own manual. It is indexed in memory when it is first searched.

use std::sync::OnceLock;

use headgate_site::Name;
use headgate_store::StoreError;
use parking_lot::Mutex;
use rusqlite::Connection;

use super::{Content, chunks, index};

/// A file's name in `docs/`, and its Markdown.
pub type Page = (&'static str, &'static str);
/// A name under `/docs`, and what is served there.
pub type File = (&'static str, &'static [u8]);

#[derive(Debug)]
pub struct Manual {
    pub pages: &'static [Page],
    /// Served, and not searched.
    others: &'static [File],
    /// From which the binary was built, if that is known.
    pub commit: Option<&'static str>,
    indexed: OnceLock<Result<Indexed, StoreError>>,
}

#[derive(Debug)]
pub(super) struct Indexed {
    /// Its row numbers are positions in `passages`.
    pub index: Mutex<Connection>,
    pub passages: Vec<Content>,
}

impl Manual {
    pub const fn of(pages: &'static [Page]) -> Self {
        Self::of_build(pages, &[], None)
    }

    pub const fn of_build(
        pages: &'static [Page],
        others: &'static [File],
        commit: Option<&'static str>,
    ) -> Self {
        Self { pages, others, commit, indexed: OnceLock::new() }
    }

    pub fn all_files(&self) -> impl Iterator<Item = File> {
        self.pages.iter().map(|(name, text)| (*name, text.as_bytes())).chain(self.others.iter().copied())
    }

    pub fn file(&self, wanted: &str) -> Option<&'static [u8]> {
        self.all_files().find_map(|(name, bytes)| (name == wanted).then_some(bytes))
    }

    pub(super) fn indexed(&self) -> Result<&Indexed, StoreError> {
        self.indexed.get_or_init(|| build(self.pages)).as_ref().map_err(Clone::clone)
    }
}

fn build(pages: &[Page]) -> Result<Indexed, StoreError> {
    let passages = pages.iter().flat_map(|(name, text)| {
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
    Ok(Indexed { index: Mutex::new(db), passages })
}

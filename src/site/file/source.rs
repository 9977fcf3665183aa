//! The text being read, and the mistakes noted against it.

use std::cell::RefCell;
use std::fmt::Display;

use super::{Mistake, Mistakes};
use crate::{closest, is_invisible, shortened};

pub struct Source<'a> {
    pub text: &'a str,
    line_starts: Vec<usize>,
    mistakes: RefCell<Mistakes>,
    warnings: RefCell<Mistakes>,
}

/// A position in the text.
#[derive(Clone, Copy)]
pub struct At<'a> {
    pub source: &'a Source<'a>,
    offset: usize,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str) -> Self {
        let later_lines = text.match_indices('\n').map(|(offset, _)| offset + 1);
        let line_starts = std::iter::once(0).chain(later_lines).collect();
        Self { text, line_starts, mistakes: RefCell::default(), warnings: RefCell::default() }
    }

    pub fn at(&self, offset: usize) -> At<'_> {
        At { source: self, offset: self.text.floor_char_boundary(offset) }
    }

    /// What `read` gives, unless it noted a mistake: checks on a half-read thing would only mislead.
    pub fn flawless<T>(&self, read: impl FnOnce() -> Option<T>) -> Option<T> {
        let count = || self.mistakes.borrow().count();
        let before = count();
        read().filter(|_| count() == before)
    }

    /// The warnings, if there was no mistake.
    pub fn finish(self) -> Result<Vec<Mistake>, Mistakes> {
        let mistakes = self.mistakes.into_inner();
        if mistakes.count() == 0 { Ok(self.warnings.into_inner().found) } else { Err(mistakes) }
    }
}

impl<'a> At<'a> {
    pub fn line(self) -> usize {
        self.source.line_starts.partition_point(|start| *start <= self.offset)
    }

    pub fn line_text(self) -> &'a str {
        self.source.text[self.line_start()..].lines().next().unwrap_or_default()
    }

    pub fn mistake(self, cause: impl Display, suggestion: impl Display) {
        self.source.mistakes.borrow_mut().add(|| self.word(cause, suggestion));
    }

    /// Notes a mistake in place of a value.
    pub fn refuse<T>(self, cause: impl Display, suggestion: impl Display) -> Option<T> {
        self.mistake(cause, suggestion);
        None
    }

    pub fn warn(self, cause: impl Display, suggestion: impl Display) {
        self.source.warnings.borrow_mut().add(|| self.word(cause, suggestion));
    }

    fn line_start(self) -> usize {
        self.source.line_starts[self.line() - 1]
    }

    fn word(self, cause: impl Display, suggestion: impl Display) -> Mistake {
        Mistake {
            line: self.line(),
            column: self.source.text[self.line_start()..self.offset].chars().count() + 1,
            cause: cause.to_string(),
            suggestion: Some(suggestion.to_string()),
        }
    }
}

/// Something from the file, made short and harmless for a message.
pub fn quoted(text: &str) -> String {
    const SHOWN: usize = 60;
    let visible = |c: char| if is_invisible(c) { c.escape_default().to_string() } else { c.to_string() };
    let shown: String = shortened(text, SHOWN).chars().map(visible).collect();
    format!("\"{shown}\"")
}

/// The candidate that is closest to `typed`, or else `otherwise`. It is sought only if it is shown.
pub fn did_you_mean<'a>(
    typed: &str,
    candidates: impl Iterator<Item = &'a str> + Clone,
    otherwise: impl Display,
) -> impl Display {
    std::fmt::from_fn(move |f| match closest(typed, candidates.clone()) {
        Some(meant) => write!(f, "Did you mean \"{meant}\"?"),
        None => otherwise.fmt(f),
    })
}

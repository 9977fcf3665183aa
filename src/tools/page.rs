//! Lists that stay small on a large site, and say when they are cut.

use serde::{Deserialize, Serialize};

use super::record::limits;

const USUAL_ROWS: usize = 100;
const MOST_ROWS: usize = 500;

/// Which rows of a listing an answer has.
#[derive(Debug, Serialize, Deserialize)]
pub struct Page {
    pub count: usize,
    pub total: usize,
    pub offset: usize,
    pub limit: usize,
    /// More rows follow.
    pub truncated: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
}

impl Page {
    pub(super) fn of(count: usize, total: usize, offset: usize, limit: usize) -> Self {
        let next_offset = Some(offset.saturating_add(count)).filter(|next| *next < total);
        Self { count, total, offset, limit, truncated: next_offset.is_some(), next_offset }
    }

    /// Leaves only the page in `rows`.
    pub(super) fn cut<T>(rows: &mut Vec<T>, offset: Option<usize>, limit: Option<usize>) -> Self {
        let limit = limits::rows(limit, USUAL_ROWS, MOST_ROWS);
        let (total, offset) = (rows.len(), offset.unwrap_or(0));
        rows.drain(..offset.min(total));
        rows.truncate(limit);
        Self::of(rows.len(), total, offset, limit)
    }
}

/// The start of a list inside a larger answer.
#[derive(Debug, Serialize)]
pub struct Excerpt<T> {
    pub total: usize,
    pub items: Vec<T>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub truncated: bool,
}

impl<T> Excerpt<T> {
    pub(super) fn of(all: impl IntoIterator<Item = T>, most: usize) -> Self {
        let mut all = all.into_iter().fuse();
        let items: Vec<_> = all.by_ref().take(most).collect();
        let rest = all.count();
        Self { total: items.len() + rest, items, truncated: rest > 0 }
    }

    /// So that only what is shown is worked out.
    pub(super) fn map<U>(self, show: impl FnMut(T) -> U) -> Excerpt<U> {
        Excerpt {
            total: self.total,
            items: self.items.into_iter().map(show).collect(),
            truncated: self.truncated,
        }
    }
}

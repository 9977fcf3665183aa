//! Notes with their photos and their archive, notices, and the advice ledger.

mod advice;
mod archive;
mod notes;
mod notices;
mod photos;
mod shelving;

pub use advice::*;
pub use archive::*;
use headgate_records::subject::Selection;
use headgate_records::{Record, Row};
pub use notes::*;
pub use notices::*;
pub use photos::*;
use serde::{Deserialize, Serialize};
pub use shelving::*;

use super::{Context, Failure, Page};

#[derive(Debug, Serialize, Deserialize)]
pub struct Found<T> {
    #[serde(flatten)]
    pub page: Page,
    pub results: Vec<T>,
}

/// One page of a selection, newest first after those for which the SQL `first` holds. It blocks.
fn page_of<R: Record, T>(
    context: &Context,
    selection: &Selection,
    first: Option<&'static str>,
    (offset, limit): (Option<usize>, usize),
    show: impl Fn(Row<R>) -> Result<T, Failure>,
) -> Result<Found<T>, Failure> {
    let offset = offset.unwrap_or(0);
    let (total, rows) = context.read(|db| selection.page::<R>(db, first, offset, limit))?;
    let page = Page::of(rows.len(), total, offset, limit);
    Ok(Found { page, results: rows.into_iter().map(show).collect::<Result<_, _>>()? })
}

//! The `space` drawer.

mod map;
mod overview;
mod plots;
mod programs;
mod tree;

use headgate_records::{Record, Row};
use headgate_site::Name;
pub use map::*;
pub use overview::*;
pub use plots::*;
pub use programs::*;
use serde_json::json;
pub use tree::*;
use uuid::Uuid;

use super::record::limits;
use super::resolve::{self, MOST_CANDIDATES, Named};
use super::several::given;
use super::{Class, Drawer, Failure, ReasonCode, Spec};

const fn spec(name: &'static str, title: &'static str, class: Class, description: &'static str) -> Spec {
    Spec::new(name, title, Drawer::Space, class, description)
}

impl<R: Record> Named for (&Row<R>, &Name) {
    fn uuid(&self) -> Uuid {
        self.0.id.into()
    }

    fn name(&self) -> &Name {
        self.1
    }
}

/// By its id, or by the name that it is paired with.
fn one_record<'a, R: Record>(
    typed: &str,
    among: impl Iterator<Item = (&'a Row<R>, &'a Name)> + Clone,
) -> Result<&'a Row<R>, Failure> {
    match resolve::matching(typed, among.clone()).as_slice() {
        [] => Err(resolve::not_found(R::KIND, typed, &among.collect::<Vec<_>>())),
        [(row, _)] => Ok(row),
        alike => Err(ambiguous(alike.iter().map(|(row, _)| (row.id.into(), row.record.label())))),
    }
}

fn ambiguous(alike: impl Iterator<Item = (Uuid, String)>) -> Failure {
    let candidates: Vec<_> =
        alike.take(MOST_CANDIDATES).map(|(id, name)| json!({ "id": id, "name": name })).collect();
    Failure::failed("That fits more than one. Ask the user which, and call again with its id.")
        .because(ReasonCode::AmbiguousTarget)
        .with("status", "needs_disambiguation")
        .with("candidates", candidates)
}

/// Blank text is none.
fn name_of(argument: &str, typed: Option<String>) -> Result<Option<Name>, Failure> {
    given(typed).map(|text| limits::name(argument, &text)).transpose()
}

/// Blank text is none.
fn text_of(argument: &str, typed: Option<String>, longest: usize) -> Result<Option<String>, Failure> {
    given(typed).map(|text| limits::prose(argument, &text, longest)).transpose()
}

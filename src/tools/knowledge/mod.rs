//! The knowledge library's tools. Their arguments stay out of the audit, since they may be personal.

pub mod hub;
mod nodes;
mod review;
mod search;
mod shelve;

use headgate_access::{BuiltIn, Permission};
use headgate_records::knowledge::Visibility;
use headgate_site::Name;
pub use nodes::{KnowledgeGet, KnowledgeSave, Note};
pub use review::{Items, ListKnowledge, ReviewKnowledge, Verdict};
pub use search::{KnowledgeSearch, UNCONFIRMED};
pub use shelve::{AddKnowledge, KnowledgeShelve};

use super::record::limits;
pub(super) use super::record::limits::tags;
use super::{Caller, Class, Drawer, Failure, Spec, Target};

/// In characters. Anything longer is a source.
const LONGEST_TEXT: usize = 8000;
const LONGEST_LINE: usize = 300;

const fn spec(name: &'static str, title: &'static str, class: Class, description: &'static str) -> Spec {
    Spec::new(name, title, Drawer::Record, class, description)
        .with_secret_arguments()
        .personal_with("visibility", "personal")
        .working_offline()
}

/// A personal note is its user's own affair. One that everyone finds takes an editor, to ask and to approve.
fn rights_over(visibility: Visibility, spec: Spec, targets: Vec<Target>) -> Vec<(Spec, Vec<Target>)> {
    match visibility {
        Visibility::Personal => Vec::new(),
        Visibility::Shared => vec![(spec.needing(Permission::EditSettings), targets)],
    }
}

/// Whose personal items the caller may read. The summary is for everyone, so it reads as no user.
fn reader(caller: &Caller) -> Name {
    match &caller.identity.key {
        Some(key) if caller.identity.built_in == Some(BuiltIn::Advising) => key.name.clone(),
        _ => caller.identity.user.clone(),
    }
}

/// One short line, or nothing.
pub(super) fn line(argument: &str, typed: Option<String>) -> Result<Option<String>, Failure> {
    limits::line(argument, typed, LONGEST_LINE)
}

fn text(typed: &str) -> Result<String, Failure> {
    let text = typed.trim_start_matches('\u{feff}').trim().replace("\r\n", "\n");
    match text.chars().count() {
        0 => Err(Failure::invalid("content is empty.")),
        1..=LONGEST_TEXT => Ok(text),
        _ => Err(Failure::invalid(format!(
            "content has {LONGEST_TEXT} characters at most. A longer document is added as a source."
        ))),
    }
}

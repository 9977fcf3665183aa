//! The tools of programs. What an assistant writes is a draft until a person has reviewed it.

mod read;
mod write;

use headgate_records::Row;
use headgate_records::plots::Crops;
use headgate_records::programs::{CropKind, Program, Recipe, Source};
use headgate_site::Name;
pub use read::*;
pub use write::*;

use super::{CropChange, one_record};
use crate::{Context, Failure, Preview};

const MOST_PROGRAMS: usize = 500;
pub(super) const LONGEST_TEXT: usize = 2000;
pub(super) const UNREVIEWED: &str = "The latest version steers nothing until a person runs `headgate program review`. \
                                     Until then plots follow the reviewed version, if there is one. Tell the user.";

pub(super) fn find<'a>(crops: &'a Crops, typed: &str) -> Result<&'a Row<Program>, Failure> {
    one_record(typed, crops.programs.iter().map(|row| (row, &row.record.name)))
}

pub(super) fn new(
    context: &Context,
    name: Name,
    subject: Name,
    source_note: String,
    latest: Recipe,
    is_vouched_for: bool,
) -> Program {
    let mut program = Program {
        name,
        kind: CropKind::default(),
        subject,
        variety: None,
        source: if is_vouched_for { Source::User } else { Source::Ai },
        source_note,
        notes: None,
        tab_id: None,
        latest,
        reviewed: None,
    };
    if is_vouched_for {
        program.review(&context.caller.identity.user);
    }
    program
}

pub(super) fn create(context: &Context, crops: &Crops, program: Program) -> Result<CropChange, Failure> {
    if crops.programs.len() >= MOST_PROGRAMS {
        return Err(Failure::invalid(format!("A site has {MOST_PROGRAMS} programs at most.")));
    }
    check_name(crops, &program.name)?;
    let summary = format!("Create the program \"{}\" for {}.", program.name, program.subject);
    let wording = Preview { effects: program.latest.lines(), ..Preview::of(summary) };
    CropChange::of_program(context, crops, None, Some(program), wording)
}

/// People review programs and pick them by name, so one must not pass for another.
fn check_name(crops: &Crops, name: &Name) -> Result<(), Failure> {
    if crops.programs.iter().any(|row| row.record.name.matches(name)) {
        return Err(Failure::invalid(format!("There is already a program \"{name}\".")));
    }
    Ok(())
}

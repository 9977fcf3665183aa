//! Plots: one growing period on one piece of ground.

mod course;
pub mod journal;
mod steering;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use course::{Course, Dated, Move};
use headgate_site::{Name, PlaceId};
use headgate_store::StoreError;
use headgate_store::column::word_enum;
use jiff::civil::Date;
use rusqlite::Connection;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
pub use steering::{Aim, Shift, is_daytime};

use super::map::Geometry;
use super::memo::Memo;
use super::programs::{CropKind, Program, ProgramId, Stage, StageKey};
use super::{Record, Rows, record_id};

record_id!(PlotId);

word_enum!(#[derive(JsonSchema, Default)] EndReason, "a reason" {
    #[default]
    Harvested = "harvested",
    Failed = "failed",
    Replaced = "replaced",
    Removed = "removed",
});

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plot {
    pub name: Name,
    pub kind: CropKind,
    pub subject: Name,
    pub variety: Option<Name>,
    pub color: Option<String>,
    /// Fixed when it is made. This, and never its geometry, picks its groups, sensors and coordinator.
    pub place: PlaceId,
    /// Without it, the whole place.
    pub geometry: Option<Geometry>,
    pub started_on: Date,
    pub expected_end_on: Option<Date>,
    pub ended: Option<(Date, EndReason)>,
    pub program: Option<ProgramId>,
    /// Stages follow the calendar. Otherwise each waits to be confirmed.
    pub auto_advance: bool,
    pub own: Adjustments,
}

/// How one plot departs from its program.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Adjustments {
    /// Each with the stage that it follows; `None` puts it first.
    pub added: Vec<(Option<StageKey>, Stage)>,
    pub removed: Vec<StageKey>,
    pub guidance: BTreeMap<StageKey, Option<String>>,
    /// Figures that come before those of the program's stage.
    pub targets: BTreeMap<StageKey, BTreeMap<String, f64>>,
    pub planned_starts: BTreeMap<StageKey, Date>,
    /// Only ever added to.
    pub ledger: Vec<Transition>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Transition {
    pub stage_key: StageKey,
    pub started_on: Date,
    /// The user who, or whose key, reported it.
    pub by: Name,
    pub undone: bool,
}

impl Record for Plot {
    type Id = PlotId;
    const KIND: &'static str = "plot";

    fn label(&self) -> String {
        format!("{}, from {}", self.name, self.started_on)
    }

    fn all(db: &Connection) -> Result<Rows<Self>, StoreError> {
        static PARSED: Memo<Plot> = Memo::new();
        PARSED.list(db)
    }

    fn places(&self) -> Vec<PlaceId> {
        vec![self.place]
    }
}

impl Plot {
    pub fn ended_on(&self) -> Option<Date> {
        self.ended.map(|(on, _)| on)
    }

    pub fn is_over(&self, on: Date) -> bool {
        self.ended_on().is_some_and(|end| end <= on)
    }

    pub fn is_active(&self, on: Date) -> bool {
        self.started_on <= on && !self.is_over(on)
    }

    /// The error is a sentence.
    pub fn check(&self) -> Result<(), String> {
        let (start, confirmed) = (self.started_on, self.own.ledger.iter().filter(|entry| !entry.undone));
        let later = [self.expected_end_on, self.ended_on()]
            .into_iter()
            .flatten()
            .chain(confirmed.map(|entry| entry.started_on));
        if later
            .clone()
            .chain([start])
            .chain(self.own.planned_starts.values().copied())
            .any(|date| !(1900..=2200).contains(&date.year()))
        {
            return Err("A plot's dates are from 1900 to 2200.".into());
        }
        match later.min().filter(|date| *date < start) {
            Some(date) => {
                Err(format!("It would start on {start}, after its end or a confirmed stage on {date}."))
            }
            None => Ok(()),
        }
    }
}

/// Every plot and program, oldest first.
#[derive(Clone, Default)]
pub struct Crops {
    pub plots: Rows<Plot>,
    pub programs: Rows<Program>,
}

impl Crops {
    pub fn load(db: &Connection) -> Result<Self, StoreError> {
        Ok(Self { plots: Plot::all(db)?, programs: Program::all(db)? })
    }

    pub fn program_of(&self, plot: &Plot) -> Option<&Program> {
        self.programs.iter().find(|row| Some(row.id) == plot.program).map(|row| &row.record)
    }

    pub fn course(&self, plot: &Plot) -> Course {
        Course::of(plot, self.program_of(plot).map(Program::in_use))
    }

    pub fn users_of(&self, program: ProgramId) -> impl Iterator<Item = &Plot> {
        self.plots.iter().map(|row| &row.record).filter(move |plot| plot.program == Some(program))
    }
}

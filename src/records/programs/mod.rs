//! Programs: stages and their targets, to be used by many plots.

mod curve;
mod recipe;

pub use curve::Curve;
use headgate_site::{Name, NameKey};
use headgate_store::StoreError;
use headgate_store::column::word_enum;
pub use recipe::{LONGEST_STAGE, MOST_STAGES, Recipe, ResourceRole, Stage, StageKey, TargetDef};
use rusqlite::Connection;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::memo::Memo;
use super::{Record, Rows, Stamp, record_id};

record_id!(ProgramId);

word_enum!(#[derive(JsonSchema, Default)] CropKind, "a kind" {
    #[default]
    Vegetation = "vegetation",
    Livestock = "livestock",
    Facility = "facility",
    Other = "other",
});

word_enum!(
    /// Who last changed the recipe.
    Source, "a source" {
        User = "user",
        Ai = "ai",
    }
);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub name: Name,
    pub kind: CropKind,
    pub subject: Name,
    pub variety: Option<Name>,
    pub source: Source,
    /// Where its figures come from.
    pub source_note: String,
    pub notes: Option<String>,
    pub tab_id: Option<uuid::Uuid>,
    /// As last written, by anyone.
    pub latest: Recipe,
    /// Nothing else ever steers.
    pub reviewed: Option<Reviewed>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reviewed {
    pub recipe: Recipe,
    pub stamp: Stamp,
}

impl Record for Program {
    type Id = ProgramId;
    const KIND: &'static str = "program";

    fn label(&self) -> String {
        self.name.to_string()
    }

    fn all(db: &Connection) -> Result<Rows<Self>, StoreError> {
        static PARSED: Memo<Program> = Memo::new();
        PARSED.list(db)
    }

    fn unique_key(&self) -> Option<NameKey> {
        Some(self.name.key().clone())
    }
}

impl Program {
    pub fn needs_review(&self) -> bool {
        self.reviewed.as_ref().is_none_or(|reviewed| reviewed.recipe != self.latest)
    }

    /// What plots take their stages from. Before any review that is the latest, which then steers nothing.
    pub fn in_use(&self) -> &Recipe {
        self.reviewed.as_ref().map_or(&self.latest, |reviewed| &reviewed.recipe)
    }

    pub fn review(&mut self, by: &Name) {
        self.reviewed = Some(Reviewed { recipe: self.latest.clone(), stamp: Stamp::now(by) });
    }

    /// A person's edit counts as reviewed, unless it is made on top of an assistant's that is not.
    pub fn rewrite(&mut self, recipe: Recipe, person: Option<&Name>) {
        if recipe == self.latest {
            return;
        }
        let was_reviewed = !self.needs_review();
        self.latest = recipe;
        match person {
            Some(person) if was_reviewed => {
                self.source = Source::User;
                self.review(person);
            }
            Some(_) => {}
            None => self.source = Source::Ai,
        }
    }
}

//! Reading programs.

use headgate_access::Module;
use headgate_records::Row;
use headgate_records::plots::Crops;
use headgate_records::programs::{CropKind, Program, ProgramId, Recipe, Source};
use headgate_site::{Name, NameKey};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{UNREVIEWED, find};
use crate::context::today;
use crate::several::given;
use crate::space::spec;
use crate::{Caller, Class, Context, Failure, ReadTool, Spec, Tool};

#[derive(Debug, Serialize, Deserialize)]
pub struct ProgramSummary {
    pub program_id: ProgramId,
    pub name: Name,
    pub kind: CropKind,
    pub subject: Name,
    pub variety: Option<Name>,
    pub source: Source,
    pub version: u32,
    pub needs_review: bool,
    pub reviewed_at: Option<String>,
    pub reviewed_by: Option<Name>,
    pub stage_count: usize,
    /// Those that are not over.
    pub plots: Vec<Name>,
}

impl ProgramSummary {
    fn of(context: &Context, crops: &Crops, Row { id, version, record: program, .. }: &Row<Program>) -> Self {
        let (review, today) = (program.reviewed.as_ref().map(|reviewed| &reviewed.stamp), today(context));
        Self {
            program_id: *id,
            name: program.name.clone(),
            kind: program.kind,
            subject: program.subject.clone(),
            variety: program.variety.clone(),
            source: program.source,
            version: *version,
            needs_review: program.needs_review(),
            reviewed_at: review.map(|stamp| context.engine.site().local_time(stamp.at)),
            reviewed_by: review.map(|stamp| stamp.by.clone()),
            stage_count: program.latest.stages.len(),
            plots: crops
                .users_of(*id)
                .filter(|plot| !plot.is_over(today))
                .map(|plot| plot.name.clone())
                .collect(),
        }
    }
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct ListPrograms {
    pub kind: Option<CropKind>,
    pub subject: Option<String>,
    pub tab_id: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Programs {
    pub count: usize,
    pub programs: Vec<ProgramSummary>,
}

impl Tool for ListPrograms {
    const SPEC: Spec =
        spec("list_programs", "Programs", Class::Read, "The growing programs, and which wait for review.")
            .in_module(Module::Plots)
            .working_offline();
    type Output = Programs;
}

impl ReadTool for ListPrograms {
    async fn read(self, context: &Context, _: &Caller) -> Result<Programs, Failure> {
        let (crops, tab) = (context.store.read(Crops::load).await?, super::write::tab_of(self.tab_id)?);
        let subject = NameKey::new(&given(self.subject).unwrap_or_default());
        let wanted = crops.programs.iter().filter(|Row { record: program, .. }| {
            self.kind.is_none_or(|kind| kind == program.kind)
                && program.subject.key().as_str().contains(subject.as_str())
                && (tab.is_none() || tab == program.tab_id)
        });
        let programs: Vec<_> = wanted.map(|row| ProgramSummary::of(context, &crops, row)).collect();
        Ok(Programs { count: programs.len(), programs })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetProgram {
    pub program_id: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct ProgramDetail {
    #[serde(flatten)]
    pub summary: ProgramSummary,
    pub source_note: String,
    pub notes: Option<String>,
    pub tab_id: Option<Uuid>,
    #[serde(flatten)]
    pub latest: Recipe,
    /// Set while it differs from the latest.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviewed_version: Option<Recipe>,
    #[serde(rename = "_reading", default, skip_serializing_if = "Vec::is_empty")]
    pub reading: Vec<String>,
}

impl Tool for GetProgram {
    const SPEC: Spec =
        spec("get_program", "A program", Class::Read, "A program's stages, targets and guidance.")
            .in_module(Module::Plots)
            .working_offline();
    type Output = ProgramDetail;
}

impl ReadTool for GetProgram {
    async fn read(self, context: &Context, _: &Caller) -> Result<ProgramDetail, Failure> {
        let crops = context.store.read(Crops::load).await?;
        let row = find(&crops, &self.program_id)?;
        let (program, waits) = (row.record.clone(), row.record.needs_review());
        Ok(ProgramDetail {
            summary: ProgramSummary::of(context, &crops, row),
            source_note: program.source_note,
            notes: program.notes,
            tab_id: program.tab_id,
            latest: program.latest,
            reviewed_version: program.reviewed.filter(|_| waits).map(|reviewed| reviewed.recipe),
            reading: waits.then(|| UNREVIEWED.to_owned()).into_iter().collect(),
        })
    }
}

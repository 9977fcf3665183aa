//! Writing, reviewing and deleting programs.

use std::collections::BTreeMap;

use headgate_access::Module;
use headgate_records::plots::Crops;
use headgate_records::programs::{
    CropKind, Curve, Program, Recipe, ResourceRole, Stage, StageKey, TargetDef,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::{LONGEST_TEXT, check_name, create, find};
use crate::record::{Edited, changed_meanwhile};
use crate::several::given;
use crate::space::plots::write_spec;
use crate::space::{CropChange, name_of, text_of};
use crate::{Class, Context, Failure, Preview, Spec, Tool, WriteTool};

const HINT: &str = r#"stages: [{"key": "veg", "name": "Vegetative", "days": 21, "targets": {"temp_day": 24, "rh": 70}}].
Only the last stage may have no days. Targets are temp_day and temp_night (°C), rh (%), vpd (kPa), co2 (ppm) and dli,
and those in target_defs. One of those steers only if its measurement is temperature, humidity or vapor_pressure_deficit.
curves: {"vpd": [{"day": 1, "value": 0.5}, {"day": 30, "value": 0.9}]}, by the plot's day, straight in between."#;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WantedStage {
    pub key: Option<String>,
    pub name: Option<String>,
    pub days: Option<u16>,
    /// temp_day, temp_night, rh, vpd, co2, dli, or a key of target_defs.
    pub targets: Option<BTreeMap<String, f64>>,
    pub guidance: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
pub struct ResourceDef {
    pub role: ResourceRole,
}

/// What is left out stays as it is.
#[derive(Deserialize, JsonSchema)]
pub struct ProgramFields {
    pub stages: Option<Vec<WantedStage>>,
    pub kind: Option<CropKind>,
    pub variety: Option<String>,
    pub notes: Option<String>,
    pub target_defs: Option<Vec<TargetDef>>,
    /// By target. A curve comes before the stages' figures.
    pub curves: Option<BTreeMap<String, Curve>>,
    pub base_temp_c: Option<f64>,
    pub resource_defs: Option<Vec<ResourceDef>>,
    pub tab_id: Option<String>,
}

pub(super) fn tab_of(typed: Option<String>) -> Result<Option<Uuid>, Failure> {
    let id = given(typed).map(|typed| typed.trim().parse()).transpose();
    id.map_err(|_| Failure::invalid("tab_id is the id of a tab; list_tabs shows them."))
}

impl WantedStage {
    fn into_stage(self) -> Result<Stage, Failure> {
        let (key, name) = (name_of("A stage's key", self.key)?, name_of("A stage's name", self.name)?);
        let name =
            name.or_else(|| key.clone()).ok_or_else(|| Failure::invalid("Each stage needs a name."))?;
        Ok(Stage {
            key: StageKey::of(key.as_ref().unwrap_or(&name)),
            name,
            days: self.days.filter(|days| *days > 0),
            targets: self.targets.unwrap_or_default(),
            guidance: text_of("guidance", self.guidance, LONGEST_TEXT)?,
        })
    }
}

impl ProgramFields {
    fn take_recipe(&mut self, mut recipe: Recipe) -> Result<Recipe, Failure> {
        if let Some(stages) = self.stages.take() {
            recipe.stages = stages.into_iter().map(WantedStage::into_stage).collect::<Result<_, _>>()?;
        }
        if let Some(defs) = self.resource_defs.take() {
            let is_named = |role: &ResourceRole| defs.iter().any(|def| def.role == *role);
            recipe.resources = ResourceRole::ALL.iter().copied().filter(is_named).collect();
        }
        recipe.target_defs = self.target_defs.take().unwrap_or(recipe.target_defs);
        recipe.curves = self.curves.take().unwrap_or(recipe.curves);
        recipe.base_temp_c = self.base_temp_c.or(recipe.base_temp_c);
        Ok(recipe)
    }

    fn label(self, program: &mut Program) -> Result<(), Failure> {
        program.kind = self.kind.unwrap_or(program.kind);
        if self.variety.is_some() {
            program.variety = name_of("variety", self.variety)?;
        }
        if self.notes.is_some() {
            program.notes = text_of("notes", self.notes, LONGEST_TEXT)?;
        }
        if self.tab_id.is_some() {
            program.tab_id = tab_of(self.tab_id)?;
        }
        Ok(())
    }
}

/// The lines that go and those that come.
fn differences(old: &Recipe, new: &Recipe) -> Vec<String> {
    let (old, new) = (old.lines(), new.lines());
    let gone = old.iter().filter(|line| !new.contains(line)).map(|line| format!("- {line}"));
    gone.chain(new.iter().map(|line| format!("{} {line}", if old.contains(line) { ' ' } else { '+' })))
        .collect()
}

#[derive(Deserialize, JsonSchema)]
pub struct CreateProgram {
    pub name: String,
    pub subject: String,
    /// Where the figures come from.
    pub source_note: String,
    #[serde(flatten)]
    pub fields: ProgramFields,
}

impl Tool for CreateProgram {
    const SPEC: Spec = write_spec(
        "create_program",
        "Create a program",
        Class::Config,
        "Save a reusable plan of stages and targets for a crop. It steers nothing until a person reviews it.",
    )
    .in_module(Module::Plots)
    .with_hint(HINT);
    type Output = Edited;
}

impl WriteTool for CreateProgram {
    type Change = CropChange;

    fn propose(mut self, context: &Context) -> Result<CropChange, Failure> {
        let (name, subject) = (name_of("name", Some(self.name))?, name_of("subject", Some(self.subject))?);
        let (Some(name), Some(subject), Some(note)) =
            (name, subject, text_of("source_note", Some(self.source_note), LONGEST_TEXT)?)
        else {
            return Err(Failure::invalid("A program needs a name, a subject and a source_note."));
        };
        let recipe = self.fields.take_recipe(Recipe::default())?;
        let mut program = super::new(context, name, subject, note, recipe, context.caller.is_person());
        self.fields.label(&mut program)?;
        create(context, &context.read(Crops::load)?, program)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ModifyProgram {
    pub program_id: String,
    pub name: Option<String>,
    pub source_note: Option<String>,
    /// From an editor: the version that it showed.
    #[schemars(skip)]
    pub expected_version: Option<u32>,
    #[serde(flatten)]
    pub fields: ProgramFields,
}

impl Tool for ModifyProgram {
    const SPEC: Spec = write_spec(
        "modify_program",
        "Change a program",
        Class::Config,
        "Change a program; a list replaces the whole list. Plots keep the reviewed version until a person reviews this one.",
    )
    .hiding(&["expected_version"])
    .in_module(Module::Plots)
    .with_hint(HINT);
    type Output = Edited;
}

impl WriteTool for ModifyProgram {
    type Change = CropChange;

    fn propose(mut self, context: &Context) -> Result<CropChange, Failure> {
        let (crops, caller) = (context.read(Crops::load)?, &context.caller);
        let old = find(&crops, &self.program_id)?;
        if self.expected_version.is_some_and(|expected| expected != old.version) {
            return Err(changed_meanwhile("program"));
        }
        let mut program = old.record.clone();
        if let Some(name) = name_of("name", self.name)? {
            if !name.matches(&program.name) {
                check_name(&crops, &name)?;
            }
            program.name = name;
        }
        program.source_note =
            text_of("source_note", self.source_note, LONGEST_TEXT)?.unwrap_or(program.source_note);
        let recipe = self.fields.take_recipe(program.latest.clone())?;
        program.rewrite(recipe, caller.is_person().then_some(&caller.identity.user));
        self.fields.label(&mut program)?;
        let effects = differences(&old.record.latest, &program.latest);
        let wording =
            Preview { effects, ..Preview::of(format!("Change the program \"{}\".", old.record.name)) };
        CropChange::of_program(context, &crops, Some(old), Some(program), wording)
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ReviewProgram {
    pub program_id: String,
    /// The version that the person has read.
    pub version: u32,
}

impl Tool for ReviewProgram {
    const SPEC: Spec = write_spec(
        "review_program",
        "Review a program",
        Class::Approval,
        "Lets a program's latest version steer.",
    )
    .for_people_only()
    .working_offline();
    type Output = Edited;
}

impl WriteTool for ReviewProgram {
    type Change = CropChange;

    fn propose(self, context: &Context) -> Result<CropChange, Failure> {
        let crops = context.read(Crops::load)?;
        let old = find(&crops, &self.program_id)?;
        if old.version != self.version {
            return Err(changed_meanwhile("program"));
        }
        let mut program = old.record.clone();
        if !program.needs_review() {
            return Err(Failure::invalid(format!("\"{}\" has nothing to review.", program.name)));
        }
        let reviewed = program.reviewed.take().map(|reviewed| reviewed.recipe).unwrap_or_default();
        let mut wording =
            Preview::of(format!("Let version {} of the program \"{}\" steer.", old.version, program.name));
        wording.effects = differences(&reviewed, &program.latest);
        wording.effects.push(format!("It claims this source: {:?}", program.source_note));
        program.review(&context.caller.identity.user);
        CropChange::of_program(context, &crops, Some(old), Some(program), wording)
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct DeleteProgram {
    pub program_id: String,
}

impl Tool for DeleteProgram {
    const SPEC: Spec = write_spec(
        "delete_program",
        "Delete a program",
        Class::Approval,
        "Delete a program that no plot, past or present, uses. A person must approve.",
    )
    .in_module(Module::Plots);
    type Output = Edited;
}

impl WriteTool for DeleteProgram {
    type Change = CropChange;

    fn propose(self, context: &Context) -> Result<CropChange, Failure> {
        let crops = context.read(Crops::load)?;
        let old = find(&crops, &self.program_id)?;
        let wording = Preview::of(format!("Delete the program \"{}\".", old.record.name));
        CropChange::of_program(context, &crops, Some(old), None, wording)
    }
}

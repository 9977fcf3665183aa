//! One plot's stages. None of these touches its program.

use headgate_access::Module;
use headgate_records::plots::{Crops, Move};
use headgate_records::programs::{Program, Recipe, Stage, StageKey};
use schemars::JsonSchema;
use serde::Deserialize;

use super::edit::{Draft, amend};
use super::{CropChange, GivenDate, find, today, write_spec};
use crate::record::Edited;
use crate::space::programs::{self, LONGEST_TEXT};
use crate::space::{name_of, text_of};
use crate::{Class, Context, Failure, Spec, Tool, WriteTool};

#[derive(Deserialize, JsonSchema)]
pub struct ConfirmPlotStage {
    pub plot_id: String,
    pub stage_key: String,
    pub started_on: Option<GivenDate>,
}

impl Tool for ConfirmPlotStage {
    const SPEC: Spec = write_spec(
        "confirm_plot_stage",
        "Confirm a stage",
        Class::Approval,
        "Record that a plot has reached a stage.",
    )
    .with_hint(
        "started_on (YYYY-MM-DD) is needed unless get_plot proposes that stage. Later stages count from it.",
    );
    type Output = Edited;
}

impl WriteTool for ConfirmPlotStage {
    type Change = CropChange;

    fn propose(self, context: &Context) -> Result<CropChange, Failure> {
        amend(context, &self.plot_id, |Draft { plot, course, today, .. }| {
            let index = course.find(&self.stage_key).map_err(Failure::invalid)?;
            let (on, by) = (self.started_on.and_then(GivenDate::date), &context.caller.identity.user);
            let on = course.confirm(plot, index, on, *today, by).map_err(Failure::invalid)?;
            Ok(format!("Confirm that {} began on {on} for", course.stages[index].stage.name))
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct UndoPlotStage {
    pub plot_id: String,
}

impl Tool for UndoPlotStage {
    const SPEC: Spec =
        write_spec("undo_plot_stage", "Undo a stage", Class::Approval, "Undo the last confirmed stage.");
    type Output = Edited;
}

impl WriteTool for UndoPlotStage {
    type Change = CropChange;

    fn propose(self, context: &Context) -> Result<CropChange, Failure> {
        amend(context, &self.plot_id, |Draft { plot, .. }| {
            let latest = plot.own.ledger.iter_mut().rfind(|entry| !entry.undone);
            let latest = latest.ok_or_else(|| Failure::invalid("No stage of this plot is confirmed."))?;
            latest.undone = true;
            Ok(format!("Take back the confirmation of {} on {} for", latest.stage_key, latest.started_on))
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct ReschedulePlotStage {
    pub plot_id: String,
    pub stage_key: String,
    pub days: Option<i32>,
    pub shift_days: Option<i32>,
    pub started_on: Option<GivenDate>,
}

impl Tool for ReschedulePlotStage {
    const SPEC: Spec = write_spec(
        "reschedule_plot_stage",
        "Move a stage",
        Class::Approval,
        "Move a coming stage, or set its length (days).",
    )
    .with_hint("Give one of days (the stage's length), shift_days (moves its start) and started_on. Later stages follow.");
    type Output = Edited;
}

impl WriteTool for ReschedulePlotStage {
    type Change = CropChange;

    fn propose(self, context: &Context) -> Result<CropChange, Failure> {
        // Clients fill the numbers that they do not use with zero.
        let [days, shift] = [self.days, self.shift_days].map(|days| days.filter(|days| *days != 0));
        let wanted = match (days, shift, self.started_on.and_then(GivenDate::date)) {
            (Some(days), None, None) => Move::Length(days),
            (None, Some(days), None) => Move::By(days),
            (None, None, Some(date)) => Move::To(date),
            _ => return Err(Failure::invalid("Give exactly one of days, shift_days and started_on.")),
        };
        amend(context, &self.plot_id, |Draft { plot, course, today, .. }| {
            let index = course.find(&self.stage_key).map_err(Failure::invalid)?;
            course.reschedule(plot, index, wanted, *today).map_err(Failure::invalid)?;
            Ok(format!("Reschedule {} for", course.stages[index].stage.name))
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct SetPlotStageGuidance {
    pub plot_id: String,
    pub stage_key: String,
    /// Empty clears it.
    pub guidance: Option<String>,
}

impl Tool for SetPlotStageGuidance {
    const SPEC: Spec = write_spec(
        "set_plot_stage_guidance",
        "Set a stage's guidance",
        Class::Approval,
        "Set a stage's guidance for this plot alone. A person must approve.",
    )
    .in_module(Module::Plots);
    type Output = Edited;
}

impl WriteTool for SetPlotStageGuidance {
    type Change = CropChange;

    fn propose(self, context: &Context) -> Result<CropChange, Failure> {
        let guidance = text_of("guidance", self.guidance, LONGEST_TEXT)?;
        amend(context, &self.plot_id, |Draft { plot, course, .. }| {
            let stage = &course.stages[course.find(&self.stage_key).map_err(Failure::invalid)?].stage;
            plot.own.guidance.insert(stage.key.clone(), guidance);
            Ok(format!("Set the guidance of {} for", stage.name))
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct AddPlotStage {
    pub plot_id: String,
    pub name: String,
    pub days: u16,
    /// The stage that it follows. Empty: first. Left out: last.
    pub after: Option<String>,
    pub guidance: Option<String>,
}

impl Tool for AddPlotStage {
    const SPEC: Spec = write_spec(
        "add_plot_stage",
        "Add a stage",
        Class::Approval,
        "Add a coming stage to this plot alone. It keeps the targets of the one before. A person must approve.",
    )
    .in_module(Module::Plots);
    type Output = Edited;
}

impl WriteTool for AddPlotStage {
    type Change = CropChange;

    fn propose(self, context: &Context) -> Result<CropChange, Failure> {
        let name =
            name_of("name", Some(self.name))?.ok_or_else(|| Failure::invalid("Give the stage a name."))?;
        let guidance = text_of("guidance", self.guidance, LONGEST_TEXT)?;
        amend(context, &self.plot_id, |Draft { plot, course, today, .. }| {
            let at = match self.after.as_deref().map(str::trim) {
                None => course.stages.len(),
                Some("") => 0,
                Some(typed) => course.find(typed).map_err(Failure::invalid)? + 1,
            };
            let told = format!("Add the stage \"{name}\" of {} days to", self.days);
            let stage = Stage {
                key: StageKey::of(&name),
                name,
                days: Some(self.days),
                targets: Default::default(),
                guidance,
            };
            course.add(plot, at, stage, *today).map_err(Failure::invalid)?;
            Ok(told)
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct RemovePlotStage {
    pub plot_id: String,
    pub stage_key: String,
}

impl Tool for RemovePlotStage {
    const SPEC: Spec = write_spec(
        "remove_plot_stage",
        "Remove a stage",
        Class::Approval,
        "Remove a coming stage from this plot alone. A person must approve.",
    )
    .in_module(Module::Plots);
    type Output = Edited;
}

impl WriteTool for RemovePlotStage {
    type Change = CropChange;

    fn propose(self, context: &Context) -> Result<CropChange, Failure> {
        amend(context, &self.plot_id, |Draft { plot, course, today, .. }| {
            let index = course.find(&self.stage_key).map_err(Failure::invalid)?;
            course.remove(plot, index, *today).map_err(Failure::invalid)?;
            Ok(format!("Remove the stage \"{}\" from", course.stages[index].stage.name))
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct SavePlotScheduleAsProgram {
    pub plot_id: String,
    pub name: Option<String>,
}

impl Tool for SavePlotScheduleAsProgram {
    const SPEC: Spec = write_spec(
        "save_plot_schedule_as_program",
        "Save a plot's stages as a program",
        Class::Approval,
        "Make a new program of a plot's stages, with the lengths that they had. A person must approve.",
    )
    .in_module(Module::Plots);
    type Output = Edited;
}

impl WriteTool for SavePlotScheduleAsProgram {
    type Change = CropChange;

    fn propose(self, context: &Context) -> Result<CropChange, Failure> {
        let crops = context.read(Crops::load)?;
        let plot = &find(&crops, &self.plot_id, today(context))?.record;
        let (from, stages) = (crops.program_of(plot), crops.course(plot).as_stages());
        if stages.is_empty() {
            return Err(Failure::invalid("That plot has no stages."));
        }
        let recipe = Recipe { stages, ..from.map(Program::in_use).cloned().unwrap_or_default() };
        let usual = format!("{} {}", format_args!("{:.80}", plot.name.as_str()), plot.started_on);
        let name = name_of("name", self.name)?
            .or(name_of("name", Some(usual))?)
            .unwrap_or_else(|| plot.name.clone());
        let origin = from.map(|from| format!(" Its targets are from {}: {}", from.name, from.source_note));
        let source_note = format!(
            "Saved from the plot {}, started on {}.{}",
            plot.name,
            plot.started_on,
            origin.unwrap_or_default()
        );
        // Copying an assistant's figures is no review of them.
        let is_vouched_for = context.caller.is_person() && from.is_none_or(|from| from.reviewed.is_some());
        let program = Program {
            kind: plot.kind,
            variety: plot.variety.clone(),
            ..programs::new(context, name, plot.subject.clone(), source_note, recipe, is_vouched_for)
        };
        programs::create(context, &crops, program)
    }
}

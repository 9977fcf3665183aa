//! Changing, ending and deleting a plot.

use std::collections::BTreeMap;

use headgate_access::Module;
use headgate_records::Record;
use headgate_records::plots::{Adjustments, Course, Crops, EndReason, Plot};
use headgate_records::programs::CropKind;
use jiff::civil::Date;
use schemars::JsonSchema;
use serde::Deserialize;

use super::create::color_of;
use super::{CropChange, GivenDate, find, today, write_spec};
use crate::record::Edited;
use crate::several::given;
use crate::space::{name_of, programs};
use crate::{Class, Context, Failure, Preview, Spec, Tool, WriteTool};

/// A plot that is being changed.
pub(super) struct Draft<'a> {
    pub plot: Plot,
    /// As it was.
    pub course: Course,
    pub crops: &'a Crops,
    pub today: Date,
}

/// `change` returns what it did, to be followed by the plot's name.
pub(super) fn amend(
    context: &Context,
    typed: &str,
    change: impl FnOnce(&mut Draft) -> Result<String, Failure>,
) -> Result<CropChange, Failure> {
    let (crops, today) = (context.read(Crops::load)?, today(context));
    let old = find(&crops, typed, today)?;
    let mut draft =
        Draft { plot: old.record.clone(), course: crops.course(&old.record), crops: &crops, today };
    let summary = format!("{} the plot {}.", change(&mut draft)?, placed(context, &old.record));
    let [before, after] = [&old.record, &draft.plot].map(|plot| facts(&crops, plot));
    let mut effects: Vec<_> = after
        .iter()
        .filter(|fact| !before.iter().any(|old| old.0 == fact.0))
        .map(|(what, new)| format!("{what}: {new}"))
        .collect();
    effects.extend(before.iter().filter_map(|(what, old)| match after.iter().find(|fact| fact.0 == *what) {
        Some((_, new)) if new == old => None,
        new => Some(format!("{what}: {old} becomes {}", new.map_or("none", |(_, new)| new))),
    }));
    CropChange::of_plot(
        context,
        &crops,
        Some(old),
        Some(draft.plot),
        Preview { effects, ..Preview::of(summary) },
    )
}

fn placed(context: &Context, plot: &Plot) -> String {
    let place = context.engine.site().path(Some(plot.place));
    format!("\"{}\" in {}", plot.name, place.as_deref().unwrap_or("a removed place"))
}

/// What a person should see change.
fn facts(crops: &Crops, plot: &Plot) -> Vec<(String, String)> {
    let own = [
        ("Name", Some(plot.name.to_string())),
        ("Kind", Some(plot.kind.to_string())),
        ("Subject", Some(plot.subject.to_string())),
        ("Variety", plot.variety.as_ref().map(ToString::to_string)),
        ("Colour", plot.color.clone()),
        ("Start", Some(plot.started_on.to_string())),
        ("Expected end", plot.expected_end_on.map(|end| end.to_string())),
        ("End", plot.ended.map(|(on, reason)| format!("{on}, {reason}"))),
        ("Program", crops.program_of(plot).map(Record::label)),
        (
            "Stages advance",
            Some(if plot.auto_advance { "by the calendar" } else { "when confirmed" }.to_owned()),
        ),
    ];
    let stages = crops.course(plot).stages.into_iter().flat_map(|dated| {
        let start = dated.start.map_or("no date yet".to_owned(), |start| start.to_string());
        let start = if dated.is_confirmed { start + " (confirmed)" } else { start };
        let (name, guidance) = (dated.stage.name, dated.stage.guidance.map(|text| format!("{text:?}")));
        let own = plot.own.targets.get(&dated.stage.key).into_iter().flatten();
        let own: Vec<_> =
            own.map(|(key, value)| (format!("Own {key} in {name}"), Some(value.to_string()))).collect();
        [(format!("Start of {name}"), Some(start)), (format!("Guidance for {name}"), guidance)]
            .into_iter()
            .chain(own)
    });
    let all = own.into_iter().map(|(what, value)| (what.to_owned(), value)).chain(stages);
    all.filter_map(|(what, value)| Some((what, value?))).collect()
}

#[derive(Deserialize, JsonSchema)]
pub struct ModifyPlot {
    pub plot_id: String,
    pub subject: Option<String>,
    pub kind: Option<CropKind>,
    /// Empty detaches. Another program drops the plot's own stages and dates.
    #[serde(alias = "program_id")]
    pub program_uuid: Option<String>,
    pub variety: Option<String>,
    pub name: Option<String>,
    pub started_on: Option<GivenDate>,
    pub expected_end_on: Option<GivenDate>,
    pub color: Option<String>,
    pub auto_advance: Option<bool>,
    /// This plot's own figures, like {"veg": {"temp_day": 22}}. {} gives a stage the program's again.
    pub stage_targets: Option<BTreeMap<String, BTreeMap<String, f64>>>,
}

fn set_targets(
    plot: &mut Plot,
    crops: &Crops,
    stage: &str,
    targets: BTreeMap<String, f64>,
) -> Result<(), String> {
    let recipe = crops.program_of(plot).ok_or("stage_targets needs a plot with a program.")?.in_use();
    let course = crops.course(plot);
    let stage = &course.stages[course.find(stage)?].stage;
    for (key, value) in &targets {
        recipe.check_target(key, *value).map_err(|cause| format!("{}: {cause}.", stage.name))?;
        if recipe.curves.contains_key(key) {
            return Err(format!(
                "{key} follows a curve of the program, which comes before a plot's own figure."
            ));
        }
    }
    plot.own.targets.insert(stage.key.clone(), targets);
    plot.own.targets.retain(|_, targets| !targets.is_empty());
    Ok(())
}

impl Tool for ModifyPlot {
    const SPEC: Spec = write_spec(
        "modify_plot",
        "Change a plot",
        Class::Approval,
        "Change a plot. Empty text clears variety, color and expected_end_on. A person must approve.",
    )
    .in_module(Module::Plots)
    .hiding(&["program_id"]);
    type Output = Edited;
}

impl WriteTool for ModifyPlot {
    type Change = CropChange;

    fn propose(self, context: &Context) -> Result<CropChange, Failure> {
        amend(context, &self.plot_id, |Draft { plot, crops, .. }| {
            let old = plot.clone();
            plot.subject = name_of("subject", self.subject)?.unwrap_or_else(|| old.subject.clone());
            plot.name = name_of("name", self.name)?.unwrap_or_else(|| old.name.clone());
            plot.kind = self.kind.unwrap_or(old.kind);
            plot.auto_advance = self.auto_advance.unwrap_or(old.auto_advance);
            plot.started_on = self.started_on.and_then(GivenDate::date).unwrap_or(old.started_on);
            plot.expected_end_on = self.expected_end_on.map_or(old.expected_end_on, GivenDate::date);
            if self.variety.is_some() {
                plot.variety = name_of("variety", self.variety)?;
            }
            if self.color.is_some() {
                plot.color = color_of(self.color)?;
            }
            if self.program_uuid.is_some() {
                let program =
                    given(self.program_uuid).map(|typed| programs::find(crops, &typed)).transpose()?;
                plot.program = program.map(|row| row.id);
            }
            if plot.program != old.program {
                let mut ledger = old.own.ledger.clone();
                ledger.iter_mut().for_each(|entry| entry.undone = true);
                plot.own = Adjustments { ledger, ..Adjustments::default() };
            }
            for (stage, targets) in self.stage_targets.into_iter().flatten() {
                set_targets(plot, crops, &stage, targets).map_err(Failure::invalid)?;
            }
            if *plot == old {
                Err(Failure::invalid("That would change nothing."))
            } else {
                Ok("Change".into())
            }
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct EndPlot {
    pub plot_id: String,
    pub ended_on: Option<GivenDate>,
    pub reason: Option<EndReason>,
}

impl Tool for EndPlot {
    const SPEC: Spec = write_spec("end_plot", "End a plot", Class::Approval, "End a plot, by default today.");
    type Output = Edited;
}

impl WriteTool for EndPlot {
    type Change = CropChange;

    fn propose(self, context: &Context) -> Result<CropChange, Failure> {
        amend(context, &self.plot_id, |Draft { plot, today, .. }| {
            let given = self.ended_on.and_then(GivenDate::date);
            if let Some(end) = plot.ended_on().filter(|end| given.is_none() && end <= today) {
                return Err(Failure::invalid(format!(
                    "It already ended on {end}. To correct that, give ended_on."
                )));
            }
            let on = given.unwrap_or(*today);
            plot.ended = Some((on, self.reason.unwrap_or_default()));
            Ok(format!("From {on}, end"))
        })
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct DeletePlot {
    pub plot_id: String,
}

impl Tool for DeletePlot {
    const SPEC: Spec = write_spec(
        "delete_plot",
        "Delete a plot",
        Class::Approval,
        "Delete a plot that was entered by mistake. After a harvest use end_plot. A person must approve.",
    )
    .in_module(Module::Plots);
    type Output = Edited;
}

impl WriteTool for DeletePlot {
    type Change = CropChange;

    fn propose(self, context: &Context) -> Result<CropChange, Failure> {
        let crops = context.read(Crops::load)?;
        let old = find(&crops, &self.plot_id, today(context))?;
        let (plot, start) = (placed(context, &old.record), old.record.started_on);
        let wording =
            Preview::of(format!("Delete the plot {plot}, started on {start}, with its stage history."));
        CropChange::of_plot(context, &crops, Some(old), None, wording)
    }
}

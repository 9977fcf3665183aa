//! Activating the functions that a plot's program asks for.

use headgate_records as records;
use headgate_records::plots::{Crops, PlotId};
use headgate_records::programs::{ProgramId, ResourceRole};
use headgate_site::{FunctionId, Name, OutputId, OutputKind, PlaceId, Rule, Site};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{find, today, write_spec};
use crate::function::ActivateFunction;
use crate::system::{Plan, PlanRun, ProposePlan, WantedStep};
use crate::{Change, Class, Context, Failure, Object, Preview, SiteLock, Spec, Target, Tool, WriteTool};

#[derive(Deserialize, JsonSchema)]
pub struct ApplyPlotResources {
    pub plot_id: String,
}

/// A plan of `activate_function` steps, so that it needs every right that they would.
#[derive(Serialize, Deserialize)]
pub struct Activation {
    plot: PlotId,
    name: Name,
    place: PlaceId,
    program: ProgramId,
    plan: Plan,
    /// Of what it leaves as it is.
    notes: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct Activated {
    #[serde(flatten)]
    pub run: PlanRun,
    pub notes: Vec<String>,
}

impl Tool for ApplyPlotResources {
    const SPEC: Spec = write_spec(
        "apply_plot_resources",
        "Start a plot's functions",
        Class::Physical,
        "Activate the watering and feeding that a plot's program names.",
    )
    // It edits functions.
    .locking(SiteLock::Alone);
    type Output = Activated;
}

fn role_of(kind: OutputKind) -> ResourceRole {
    match kind {
        OutputKind::Doser => ResourceRole::Fertigation,
        kind if kind.moves_water() => ResourceRole::Irrigation,
        _ => ResourceRole::Other,
    }
}

/// Each function that can be activated, whether it is, and the outputs that it names.
fn functions(site: &Site) -> impl Iterator<Item = (FunctionId, &Name, bool, Vec<OutputId>)> {
    let sequences = site.sequences.iter().map(|sequence| {
        (
            sequence.id,
            &sequence.name,
            sequence.active,
            sequence.steps.iter().map(|step| step.output).collect(),
        )
    });
    let rules = site.functions.iter().filter(|function| !matches!(function.rule, Rule::ActionList(_)));
    sequences.chain(rules.map(|function| {
        let actions = site.lists_of(function).chain([function]).flat_map(|each| each.rule.actions());
        let outputs = actions.filter_map(|action| action.output).chain(function.rule.held()).collect();
        (function.id, &function.name, function.active, outputs)
    }))
}

impl WriteTool for ApplyPlotResources {
    type Change = Activation;

    fn propose(self, context: &Context) -> Result<Activation, Failure> {
        let (site, crops, today) = (context.engine.site(), context.read(Crops::load)?, today(context));
        let row = find(&crops, &self.plot_id, today)?;
        let plot = &row.record;
        if !plot.is_active(today) {
            return Err(Failure::invalid(format!("The plot {} is not growing today.", plot.name)));
        }
        let reviewed = crops.program_of(plot).and_then(|program| program.reviewed.as_ref());
        let Some((program, reviewed)) = plot.program.zip(reviewed) else {
            return Err(Failure::invalid(format!(
                "The plot {} has no program that a person has reviewed.",
                plot.name
            )));
        };
        let (mut starting, mut notes) = (Vec::new(), Vec::new());
        for &role in &reviewed.recipe.resources {
            let serving: Vec<_> =
                site.outputs_for(plot.place).filter(|output| role_of(output.kind) == role).collect();
            // A bench with a valve of its own is not watered by the house's.
            let has_own = serving.iter().any(|output| site.is_within(output.place, plot.place));
            let serves = |id: &OutputId| {
                serving
                    .iter()
                    .any(|output| output.id == *id && (!has_own || site.is_within(output.place, plot.place)))
            };
            let mut found = functions(&site).filter(|(.., outputs)| outputs.iter().any(serves)).peekable();
            if found.peek().is_none() {
                notes.push(format!("No function there does {role}."));
            }
            for (id, name, is_active, _) in found {
                if is_active {
                    notes.push(format!("{name} is already active."));
                } else if !starting.contains(&id) {
                    starting.push(id);
                }
            }
        }
        if starting.is_empty() {
            let why =
                if notes.is_empty() { "Its program names no resources.".to_owned() } else { notes.join(" ") };
            return Err(Failure::failed(format!("There is nothing to start. {why}")));
        }
        let step = |id: FunctionId| WantedStep {
            tool_name: ActivateFunction::SPEC.name.to_owned(),
            arguments: Object::from_iter([("function_id".to_owned(), id.to_string().into())]),
        };
        let plan = ProposePlan { steps: starting.into_iter().map(step).collect() }.propose(context)?;
        Ok(Activation { plot: row.id, name: plot.name.clone(), place: plot.place, program, plan, notes })
    }
}

impl Activation {
    fn own_targets(&self) -> Vec<Target> {
        let rows = [self.plot.0, self.program.0].map(|id| Target::record(records::TABLE, id));
        rows.into_iter().chain([Target::Place(self.place)]).collect()
    }
}

impl Change for Activation {
    type Output = Activated;

    fn preview(&self, context: &Context) -> Result<Preview, Failure> {
        let mut preview = self.plan.preview(context)?;
        preview.summary = format!("For the plot \"{}\": {}", self.name, preview.summary);
        preview.conflicts.extend(self.notes.iter().cloned());
        Ok(preview)
    }

    async fn apply(self, context: &Context, by: &Name) -> Result<Activated, Failure> {
        Ok(Activated { run: self.plan.apply(context, by).await?, notes: self.notes })
    }

    fn targets(&self) -> Vec<Target> {
        [self.own_targets(), self.plan.targets()].concat()
    }

    fn steps(&self) -> Vec<(Spec, Vec<Target>)> {
        [vec![(ApplyPlotResources::SPEC, self.own_targets())], self.plan.steps()].concat()
    }
}

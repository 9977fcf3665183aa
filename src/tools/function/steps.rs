//! Adding and removing steps.

use headgate_access::Module;
use headgate_site::file::MOST_STEPS;
use headgate_site::{Step, StepId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{EditStatus, Edited, SequenceEdit, spec, values, wording};
use crate::{Class, Context, Failure, Spec, Tool, WriteTool, resolve};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct EditSequenceSteps {
    pub function_id: String,
    /// Outputs, each to become a step.
    pub add: Option<Vec<String>>,
    /// Default: each output's default run.
    pub duration_seconds: Option<f64>,
    /// Where they go; 0 is first. Default last.
    pub order: Option<usize>,
    /// action_ids.
    pub remove: Option<Vec<String>>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StepsEdited {
    pub status: EditStatus,
    pub added: Vec<StepId>,
    pub removed: Vec<StepId>,
}

impl Tool for EditSequenceSteps {
    const SPEC: Spec = spec(
        "edit_sequence_steps",
        "Add or remove steps",
        Class::Config,
        "Add steps to a sequence, or remove some. If it is active, a person must approve.",
    )
    .in_module(Module::Automation);
    type Output = Edited<StepsEdited>;
}

impl WriteTool for EditSequenceSteps {
    type Change = SequenceEdit<StepsEdited>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        let site = context.engine.site();
        let before = values::sequence(&site, &self.function_id)?;
        let (add, remove) = (self.add.unwrap_or_default(), self.remove.unwrap_or_default());
        if add.is_empty() && remove.is_empty() {
            return Err(Failure::invalid("Name outputs to add, or action_ids to remove."));
        } else if add.len().max(remove.len()) > MOST_STEPS
            || before.steps.len() + add.len() > MOST_STEPS + remove.len()
        {
            return Err(Failure::invalid(format!("A sequence has {MOST_STEPS} steps at most.")));
        }
        let mut after = before.clone();
        let mut removed = Vec::new();
        for typed in &remove {
            let at = after.steps.iter().position(|step| typed.parse().ok() == Some(step.id)).ok_or_else(|| {
                Failure::invalid("remove takes action_ids of this sequence, each once. get_function_detail lists them.")
            })?;
            removed.push(after.steps.remove(at).id);
        }
        after.days.iter_mut().for_each(|day| day.overrides.retain(|step, _| !removed.contains(step)));

        let run =
            self.duration_seconds.map(|seconds| values::run("duration_seconds", seconds)).transpose()?;
        let step = |typed: &String| match resolve::output(&site, typed)? {
            pump if site.follows_valves(pump.id) => {
                Err(Failure::invalid(wording::follows_by_itself(&pump.name)))
            }
            output => Ok(Step::new(output.id, run.unwrap_or(output.default_run))),
        };
        let steps = add.iter().map(step).collect::<Result<Vec<_>, Failure>>()?;
        let (added, at) = (steps.iter().map(|step| step.id).collect(), self.order.unwrap_or(usize::MAX));
        let at = at.min(after.steps.len());
        after.steps.splice(at..at, steps);
        after.watering.litres.retain(|(output, _)| after.steps.iter().any(|step| step.output == *output));
        SequenceEdit::replacing(
            context,
            before,
            after,
            StepsEdited { status: EditStatus::Modified, added, removed },
        )
    }
}

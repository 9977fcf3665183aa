//! New functions. They are always inactive.

use std::time::Duration;

use headgate_access::Module;
use headgate_site::file::MOST_STEPS;
use headgate_site::{Name, Output, OutputKind, Sequence, SequenceId, Site, Step, StepId, StepMode};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::edit::Versions;
use super::{EditStatus, Edited, FunctionEdit, SEQUENCE_TYPE, SequenceEdit, rules, spec, values, wording};
use crate::device::WantedState;
use crate::{Class, Context, Failure, Object, Spec, Tool, WriteTool, resolve};

const RULE_HINT: &str = r#"Durations are texts like "10m", outputs are names, and sensors are "Input.measurement". An action is {output, run, level, after}, {off}, {list} or {alarm}. A condition is {sensor, above, below, hysteresis}, {output, is} or {from, until}. A heater or vent needs a fallback. For pid_pid: {"sensor": "Air.temperature", "setpoint": 18, "p": 20, "i": 1, "raise": "Heater", "fallback": [{"output": "Heater", "level": 25}]}. For trigger_sequence: device_ids, step_duration, overlap_seconds."#;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CreateSequenceFunction {
    #[schemars(with = "String")]
    pub name: Name,
    /// Output ids or names, in running order.
    pub device_ids: Vec<String>,
    /// Seconds; else each output's default run.
    pub step_duration: Option<f64>,
    #[schemars(extend("enum" = ["on"]))]
    pub state: Option<WantedState>,
    /// Only 0.
    pub pause_seconds: Option<f64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct CreateFunction {
    #[schemars(extend("enum" = rules::type_words()))]
    pub function_type: String,
    #[schemars(with = "String")]
    pub name: Name,
    pub params: Option<Object>,
}

#[derive(Deserialize)]
struct SequenceParams {
    #[serde(default)]
    device_ids: Vec<String>,
    step_duration: Option<f64>,
    overlap_seconds: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct FunctionCreated {
    pub status: EditStatus,
    pub function_type: String,
    /// Their outputs' names.
    pub steps: Vec<String>,
    pub action_ids: Vec<StepId>,
    pub step_count: usize,
    pub activated: bool,
    pub summary: Vec<String>,
    pub note: String,
}

impl Tool for CreateSequenceFunction {
    const SPEC: Spec = spec(
        "create_sequence_function",
        "Create a sequence",
        Class::Config,
        "Create an inactive sequence that runs outputs in turn, daily at 06:00 until rescheduled. Pumps follow their \
         valves by themselves. No approval until activate_function.",
    )
    .in_module(Module::Automation);
    type Output = Edited<FunctionCreated>;
}

impl WriteTool for CreateSequenceFunction {
    type Change = SequenceEdit<FunctionCreated>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        if self.state.is_some_and(|state| state != WantedState::On) {
            return Err(Failure::invalid(
                "A step switches its output on, and off again when its time is up. Leave state out.",
            ));
        }
        if self.pause_seconds.is_some_and(|pause| pause != 0.0) {
            return Err(Failure::invalid("There is no pause between steps. Leave pause_seconds out."));
        }
        if self.device_ids.is_empty() {
            return Err(Failure::invalid("device_ids must name at least one output."));
        }
        let Self { name, device_ids, step_duration, .. } = self;
        SequenceParams { device_ids, step_duration, overlap_seconds: None }.create(context, name)
    }
}

impl Tool for CreateFunction {
    const SPEC: Spec = spec(
        "create_function",
        "Create a function",
        Class::Approval,
        "Create an inactive function. A person must approve. Call it with no params to be told the type's options. For a \
         sequence prefer create_sequence_function.",
    )
    .with_hint(RULE_HINT)
    .in_module(Module::Automation);
    type Output = Edited<FunctionCreated>;
}

impl WriteTool for CreateFunction {
    type Change = FunctionEdit<FunctionCreated>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        if self.function_type != SEQUENCE_TYPE {
            return rules::create(context, &self.function_type, self.name, &self.params.unwrap_or_default());
        }
        let params: SequenceParams = values::params(
            &self.params.unwrap_or_default(),
            &["device_ids", "step_duration", "overlap_seconds"],
            "Set its times afterwards with modify_sequence_schedule.",
        )?;
        params.create(context, self.name).map(FunctionEdit::Sequence)
    }
}

impl SequenceParams {
    fn create(self, context: &Context, name: Name) -> Result<SequenceEdit<FunctionCreated>, Failure> {
        let site = &*context.engine.site();
        let (steps, mut notes) = self.steps(site)?;
        notes.push(if steps.is_empty() {
            "It has no steps, and only the site file can add any; create_sequence_function makes one with steps.".into()
        } else {
            "It runs only after activate_function, or once through run_sequence.".into()
        });
        let overlap = values::seconds("overlap_seconds", self.overlap_seconds.unwrap_or_default())?;
        let sequence = Sequence {
            watering: Default::default(),
            id: SequenceId::random(),
            name,
            active: false,
            overlap,
            steps,
            days: Default::default(),
        };
        let report = FunctionCreated {
            status: EditStatus::Created,
            function_type: SEQUENCE_TYPE.to_owned(),
            steps: wording::names(site, sequence.steps.iter().map(|step| step.output)),
            action_ids: sequence.steps.iter().map(|step| step.id).collect(),
            step_count: sequence.steps.len(),
            activated: sequence.active,
            summary: wording::week(site, &sequence),
            note: notes.join(" "),
        };
        SequenceEdit::new(context, Versions::Create(Box::new(sequence)), report)
    }

    /// With a note for each output that did not become a plain step.
    fn steps(&self, site: &Site) -> Result<(Vec<Step>, Vec<String>), Failure> {
        if self.device_ids.len() > MOST_STEPS {
            return Err(Failure::invalid(format!(
                "A sequence has {MOST_STEPS} steps at most. Split it in two."
            )));
        }
        let run = self.step_duration.map(|seconds| values::run("step_duration", seconds)).transpose()?;
        let outputs = self.device_ids.iter().map(|typed| resolve::output(site, typed));
        let outputs = outputs.collect::<Result<Vec<_>, _>>()?;
        let has_valves = outputs.iter().any(|output| output.kind == OutputKind::Valve);
        let (mut steps, mut notes) = (Vec::new(), Vec::new());
        for (index, output) in outputs.iter().enumerate() {
            let is_first = || !outputs[..index].iter().any(|earlier| earlier.id == output.id);
            if site.follows_valves(output.id) {
                notes.extend(is_first().then(|| wording::follows_by_itself(&output.name)));
            } else if output.kind != OutputKind::Pump || !has_valves {
                steps.push(Step::new(output.id, run.unwrap_or(output.default_run)));
            } else if is_first() {
                steps.push(Step { mode: whole_pass(output), ..Step::new(output.id, Duration::ZERO) });
                notes.push(format!("{} runs for the whole pass, less its lead and lag.", output.name));
            }
        }
        if steps.is_empty() && !outputs.is_empty() {
            return Err(Failure::invalid(format!("{} Name the valves instead.", notes.join(" "))));
        }
        Ok((steps, notes))
    }
}

/// A pump brings its own margins.
pub(super) fn whole_pass(output: &Output) -> StepMode {
    let (lead, lag) = output.pump.map(|pump| (pump.lead, pump.lag)).unwrap_or_default();
    StepMode::WholePass { lead, lag }
}

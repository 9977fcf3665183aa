//! Which functions there are, and what they are doing.

use headgate_control::{ClockTrust, Controller, Now};
use headgate_site::{Name, Sequence, SequenceId};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::plan::first_window;
use super::{SEQUENCE_TYPE, Times, rules, spec};
use crate::system::{PassState, SequenceState};
use crate::{Caller, Class, Context, Failure, ReadTool, Spec, Tool};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum FunctionType {
    Conditional,
    #[serde(alias = "sequence", alias = "trigger_sequence")]
    Trigger,
    Pid,
    Custom,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct FunctionRow {
    pub function_id: SequenceId,
    pub name: Name,
    pub function_type: FunctionType,
    pub trigger_type: String,
    pub is_activated: bool,
    /// Seconds between starts on its first enabled day; null for one pass.
    pub period: Option<f64>,
}

/// With what the controller is doing now.
#[derive(Debug, Serialize, Deserialize)]
pub struct LiveFunction {
    #[serde(flatten)]
    pub function: FunctionRow,
    pub running: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pass: Option<PassState>,
    pub next_start: Option<String>,
    /// It has fallen back for want of these.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub stale_sensors: Vec<String>,
}

impl FunctionRow {
    fn of(sequence: &Sequence) -> Self {
        Self {
            function_id: sequence.id,
            name: sequence.name.clone(),
            function_type: FunctionType::Trigger,
            trigger_type: SEQUENCE_TYPE.to_owned(),
            is_activated: sequence.active,
            period: Times::from(first_window(sequence)).period,
        }
    }
}

impl LiveFunction {
    pub(super) fn all(controller: &Controller, now: Now) -> impl Iterator<Item = Self> {
        let states = controller.site().sequences.iter().zip(SequenceState::all(controller, now));
        let others =
            controller.site().functions.iter().filter_map(|function| rules::live(controller, function));
        states
            .map(|(sequence, (state, _))| Self {
                function: FunctionRow::of(sequence),
                running: state.running.is_some(),
                pass: state.running,
                next_start: state.next_start,
                stale_sensors: Vec::new(),
            })
            .chain(others)
    }
}

/// Why a next start may come to nothing.
pub(super) fn holds(controller: &Controller) -> Vec<String> {
    let stop =
        controller.stop().map(|stop| format!("{} is stopped until a person resumes.", stop.scope.subject()));
    let clock = (controller.clock_trust() == ClockTrust::Waiting)
        .then(|| "Scheduled starts wait until the clock can be trusted.".to_owned());
    stop.into_iter().chain(clock).collect()
}

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct GetFunctionList {
    pub function_type: Option<FunctionType>,
    pub active_only: Option<bool>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct FunctionList {
    pub count: usize,
    pub functions: FunctionsByType,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct FunctionsByType {
    pub conditional: Vec<FunctionRow>,
    pub trigger: Vec<FunctionRow>,
    pub pid: Vec<FunctionRow>,
    pub custom: Vec<FunctionRow>,
}

impl Tool for GetFunctionList {
    const SPEC: Spec = spec(
        "get_function_list",
        "List functions",
        Class::Read,
        "List the automations, with ids. Sequences (timed watering, lighting) and timers are under trigger, climate control under custom.",
    );
    type Output = FunctionList;
}

impl ReadTool for GetFunctionList {
    async fn read(self, context: &Context, _: &Caller) -> Result<FunctionList, Failure> {
        let site = context.engine.site();
        let wanted = |row: &FunctionRow| {
            self.function_type.is_none_or(|wanted| wanted == row.function_type)
                && (row.is_activated || self.active_only != Some(true))
        };
        let rows = site.sequences.iter().map(FunctionRow::of).chain(site.functions.iter().map(rules::row));
        let (mut count, mut functions) = (0, FunctionsByType::default());
        for row in rows.filter(wanted) {
            count += 1;
            match row.function_type {
                FunctionType::Conditional => functions.conditional.push(row),
                FunctionType::Trigger => functions.trigger.push(row),
                FunctionType::Pid => functions.pid.push(row),
                FunctionType::Custom => functions.custom.push(row),
            }
        }
        Ok(FunctionList { count, functions })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetActiveFunctionsSummary {}

#[derive(Debug, Serialize, Deserialize)]
pub struct ActiveFunctions {
    pub count: usize,
    pub active_functions: Vec<LiveFunction>,
    /// Inactive, but in a pass that was started by hand.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub also_running: Vec<LiveFunction>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holds: Vec<String>,
}

impl Tool for GetActiveFunctionsSummary {
    const SPEC: Spec = spec(
        "get_active_functions_summary",
        "Show active functions",
        Class::Read,
        "The active automations: whether each is running now, and its next start.",
    );
    type Output = ActiveFunctions;
}

impl ReadTool for GetActiveFunctionsSummary {
    async fn read(self, context: &Context, _: &Caller) -> Result<ActiveFunctions, Failure> {
        let (controller, now) = (context.engine.controller(), context.engine.now());
        let (active_functions, also_running): (Vec<_>, _) = LiveFunction::all(&controller, now)
            .filter(|live| live.function.is_activated || live.running)
            .partition(|live| live.function.is_activated);
        Ok(ActiveFunctions {
            count: active_functions.len(),
            active_functions,
            also_running,
            holds: holds(&controller),
        })
    }
}

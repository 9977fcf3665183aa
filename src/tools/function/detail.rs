//! Everything about one function.

use std::collections::BTreeMap;

use headgate_control::Refusal;
use headgate_site::file::WaterOptions;
use headgate_site::{
    Day, Grouping, Layout, Name, OutputId, Sequence, Site, Step, StepId, StepMode, StepOverride, Weekday,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::list::holds;
use super::plan::{first_window, label};
use super::{
    DayPlan, LiveFunction, Mode, RuleDetail, ScheduleMode, Times, Warnings, rules, spec, values, wording,
};
use crate::{Caller, Class, Context, Failure, ReadTool, Spec, Tool};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetFunctionDetail {
    pub function_id: String,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Detail {
    Sequence(Box<FunctionDetail>),
    Rule(Box<RuleDetail>),
}

#[derive(Debug, Serialize, Deserialize)]
pub struct FunctionDetail {
    #[serde(flatten)]
    pub live: LiveFunction,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub holds: Vec<String>,
    /// The week, in the words that an approver sees.
    pub summary: Vec<String>,
    pub window_start: String,
    pub window_end: Option<String>,
    pub cycle_period_seconds: Option<f64>,
    pub overlap_seconds: f64,
    /// The irrigation keys that are set, as `modify_function_options` takes them.
    #[serde(default, skip_serializing_if = "toml::Table::is_empty")]
    pub options: toml::Table,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub zones: Vec<super::Zone>,
    pub weekdays: Vec<Weekday>,
    pub steps: Vec<StepRow>,
    pub step_count: usize,
    pub steps_note: String,
    pub following_pumps: Vec<FollowingPump>,
    #[serde(flatten)]
    pub warnings: Warnings,
    pub weekly_plan: Vec<DayPlan>,
    pub schedule: Schedule,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StepRow {
    pub action_id: StepId,
    pub device: String,
    pub label: String,
    #[serde(flatten)]
    pub settings: StepSettings,
    /// In today's pass; null for a step that is not in it.
    pub starts_at_seconds: Option<f64>,
    pub ends_at_seconds: Option<f64>,
}

/// A step's own settings, which a weekday may override.
#[derive(Debug, Serialize, Deserialize)]
pub struct StepSettings {
    pub order: usize,
    pub mode: Mode,
    pub group: Option<Name>,
    pub enabled: bool,
    /// Null for a whole-pass step.
    pub duration_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lead_seconds: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lag_seconds: Option<f64>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct FollowingPump {
    pub device: String,
    /// Those of its valves that are steps.
    pub follows: Vec<String>,
    pub lead_seconds: f64,
    pub lag_seconds: f64,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Schedule {
    pub version: u8,
    pub mode: ScheduleMode,
    pub shared: Times,
    pub days: BTreeMap<String, DaySchedule>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct DaySchedule {
    pub enabled: bool,
    #[serde(flatten)]
    pub window: Times,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub actions: BTreeMap<StepId, bool>,
    /// An empty name is no group.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub groups: BTreeMap<StepId, String>,
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub durations: BTreeMap<StepId, f64>,
}

impl Tool for GetFunctionDetail {
    const SPEC: Spec = spec(
        "get_function_detail",
        "Show a function",
        Class::Read,
        "One function, by id or name: its options and state, or a sequence's steps with their action_id, weekly plan and warnings.",
    );
    type Output = Detail;
}

impl ReadTool for GetFunctionDetail {
    async fn read(self, context: &Context, _: &Caller) -> Result<Detail, Failure> {
        let (controller, now) = (context.engine.controller(), context.engine.now());
        let site = controller.site();
        if let Some(function) = rules::find(site, &self.function_id)? {
            return Ok(Detail::Rule(Box::new(rules::detail(&controller, function)?)));
        }
        let sequence = values::sequence(site, &self.function_id)?;
        let live = LiveFunction::all(&controller, now).find(|live| live.function.function_id == sequence.id);
        let today = sequence.layout(Weekday::of(site.timezone.to_datetime(now.wall).date()));
        let (findings, shared) = (site.check_sequence(sequence), Times::from(first_window(sequence)));
        let Times { start, end, period } = shared.clone();
        let steps = sequence.steps.iter().enumerate();
        let days = sequence.days.iter().enumerate().map(|(index, day)| (index.to_string(), day.into()));
        let pumps = wording::following_pumps(site, sequence.steps.iter().map(|step| step.output));
        Ok(Detail::Sequence(Box::new(FunctionDetail {
            live: live.ok_or(Refusal::Gone)?,
            holds: holds(&controller),
            summary: wording::week(site, sequence),
            window_start: start,
            window_end: end,
            cycle_period_seconds: period,
            overlap_seconds: sequence.overlap.as_secs_f64(),
            options: WaterOptions::of_sequence(site, &sequence.watering).to_table(),
            zones: super::Zone::all(&controller, sequence),
            weekdays: sequence.enabled_days().collect(),
            steps: steps.map(|(order, step)| StepRow::of(site, order, step, &today)).collect(),
            step_count: sequence.steps.len(),
            steps_note: "A weekday can override these steps; weekly_plan is what runs.".to_owned(),
            following_pumps: pumps.into_iter().map(|pump| FollowingPump::of(site, sequence, pump)).collect(),
            warnings: Warnings::of(&findings),
            weekly_plan: sequence
                .enabled_days()
                .map(|day| DayPlan::of(site, sequence, day, &findings, now.wall))
                .collect(),
            schedule: Schedule { version: 1, mode: ScheduleMode::of(sequence), shared, days: days.collect() },
        })))
    }
}

impl StepRow {
    fn of(site: &Site, order: usize, step: &Step, today: &Layout) -> Self {
        let slot = today.members().find(|(_, member)| member.step == step.id).map(|(slot, _)| slot);
        Self {
            action_id: step.id,
            device: site.output_name(step.output).to_owned(),
            label: label(site, step),
            settings: StepSettings::of(order, step),
            starts_at_seconds: slot.map(|slot| slot.from.as_secs_f64()),
            ends_at_seconds: slot.map(|slot| slot.until.as_secs_f64()),
        }
    }
}

impl StepSettings {
    pub(super) fn of(order: usize, step: &Step) -> Self {
        let (mode, margins) = match step.mode {
            StepMode::Single => (Mode::Single, None),
            StepMode::WholePass { lead, lag } => (Mode::Total, Some((lead.as_secs_f64(), lag.as_secs_f64()))),
        };
        let (lead_seconds, lag_seconds) = margins.unzip();
        Self {
            order,
            mode,
            group: step.group.clone(),
            enabled: step.enabled,
            duration_seconds: margins.is_none().then_some(step.run.as_secs_f64()),
            lead_seconds,
            lag_seconds,
        }
    }
}

impl FollowingPump {
    fn of(site: &Site, sequence: &Sequence, pump: OutputId) -> Self {
        let timing = site.output(pump).and_then(|pump| pump.pump).unwrap_or_default();
        let valves = site.valves_of(pump).map(|valve| valve.id);
        let is_step = |valve: &OutputId| sequence.steps.iter().any(|step| step.output == *valve);
        Self {
            device: site.output_name(pump).to_owned(),
            follows: wording::names(site, valves.filter(is_step)),
            lead_seconds: timing.lead.as_secs_f64(),
            lag_seconds: timing.lag.as_secs_f64(),
        }
    }
}

impl From<&Day> for DaySchedule {
    fn from(day: &Day) -> Self {
        fn by_step<T>(day: &Day, value: fn(&StepOverride) -> Option<T>) -> BTreeMap<StepId, T> {
            day.overrides.iter().filter_map(|(step, differs)| Some((*step, value(differs)?))).collect()
        }
        Self {
            enabled: day.enabled,
            window: day.window.into(),
            actions: by_step(day, |differs| differs.enabled),
            groups: by_step(day, |differs| match differs.group.as_ref()? {
                Grouping::Alone => Some(String::new()),
                Grouping::With(group) => Some(group.to_string()),
            }),
            durations: by_step(day, |differs| Some(differs.run?.as_secs_f64())),
        }
    }
}

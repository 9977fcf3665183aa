//! One step, for the whole week or for one day.

use std::time::Duration;

use headgate_control::Refusal;
use headgate_site::{Grouping, Name, Sequence, Site, Step, StepId, StepMode, StepOverride, Weekday, grouped};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::create::whole_pass;
use super::plan::label;
use super::{EditStatus, Edited, SequenceEdit, StepSettings, spec, values, wording};
use crate::{Class, Context, Failure, ReasonCode, Spec, Tool, WriteTool};

#[derive(Default, Serialize, Deserialize, JsonSchema)]
pub struct ModifySequenceStep {
    pub action_id: String,
    pub duration_seconds: Option<f64>,
    pub enabled: Option<bool>,
    /// A group runs together; empty ungroups.
    pub group_name: Option<String>,
    /// 0 is first.
    pub order: Option<usize>,
    /// total spans the pass, less lead and lag.
    pub mode: Option<Mode>,
    pub lead_seconds: Option<f64>,
    pub lag_seconds: Option<f64>,
    pub display_name: Option<String>,
    /// Only this day; 0 is Monday.
    #[schemars(with = "Option<i64>")]
    pub day: Option<Weekday>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    Single,
    #[serde(alias = "whole_pass")]
    Total,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct StepModified {
    pub status: EditStatus,
    pub action_id: StepId,
    #[serde(flatten)]
    pub scope: StepScope,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub duration_propagated_to: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "scope", rename_all = "snake_case")]
pub enum StepScope {
    Week {
        #[serde(flatten)]
        settings: StepSettings,
        display_name: Option<Name>,
    },
    Day {
        day: Weekday,
        runs_this_day: bool,
        group_this_day: Option<Name>,
        duration_this_day: Option<f64>,
    },
}

impl Tool for ModifySequenceStep {
    const SPEC: Spec = spec(
        "modify_sequence_step",
        "Change a step",
        Class::Config,
        "Change one step of a sequence (action_id from get_function_detail). If it is active, a person must approve \
         all but display_name.",
    );
    type Output = Edited<StepModified>;
}

impl WriteTool for ModifySequenceStep {
    type Change = SequenceEdit<StepModified>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        let site = context.engine.site();
        let (before, index) = find(&site, &self.action_id)?;
        let (id, mut after) = (before.steps[index].id, before.clone());
        self.check_scope()?;
        self.set_weekly(&site, &mut after.steps[index])?;
        let (differs, mates) = self.timing(&after, index)?;
        for mate in &mates {
            set(&mut after, self.day, mate.id, &StepOverride { run: differs.run, ..StepOverride::default() });
        }
        set(&mut after, self.day, id, &differs);

        let (step, order) = (after.steps.remove(index), self.order.unwrap_or(index).min(after.steps.len()));
        after.steps.insert(order, step.clone());
        let scope = match self.day {
            None => StepScope::Week { settings: StepSettings::of(order, &step), display_name: step.label },
            Some(day) => on_day(&after, day, id),
        };
        let report = StepModified {
            status: EditStatus::Modified,
            action_id: id,
            scope,
            duration_propagated_to: mates.iter().map(|mate| label(&site, mate)).collect(),
            note: self.note(&after, id, &differs),
        };
        SequenceEdit::replacing(context, before, after, report)
    }
}

fn find<'a>(site: &'a Site, typed: &str) -> Result<(&'a Sequence, usize), Failure> {
    let id = typed.parse().ok();
    let place = |sequence: &'a Sequence| {
        Some((sequence, sequence.steps.iter().position(|step| Some(step.id) == id)?))
    };
    site.sequences.iter().find_map(place).ok_or_else(|| {
        Failure::failed("There is no step with that action_id. get_function_detail lists a sequence's steps.")
            .because(ReasonCode::TargetNotFound)
    })
}

impl ModifySequenceStep {
    fn check_scope(&self) -> Result<(), Failure> {
        let by_day = self.enabled.is_some() || self.group_name.is_some() || self.duration_seconds.is_some();
        let weekly = self.order.is_some()
            || self.mode.is_some()
            || self.lead_seconds.or(self.lag_seconds).is_some()
            || self.display_name.is_some();
        if weekly && self.day.is_some() {
            Err(Failure::invalid(
                "With day, only enabled, group_name and duration_seconds can change. configure_sequence_day sets one \
                 day's order.",
            ))
        } else if !weekly && !by_day {
            Err(Failure::invalid("Name at least one thing to change."))
        } else {
            Ok(())
        }
    }

    /// What no weekday can override.
    fn set_weekly(&self, site: &Site, step: &mut Step) -> Result<(), Failure> {
        let output = site.output(step.output).ok_or(Refusal::Gone)?;
        if let Some(text) = &self.display_name {
            step.label = values::optional_name("display_name", text)?;
        }
        match (self.mode, step.mode) {
            (Some(Mode::Total), StepMode::Single) => (step.mode, step.group) = (whole_pass(output), None),
            (Some(Mode::Single), StepMode::WholePass { .. }) => {
                step.mode = StepMode::Single;
                step.run = if step.run.is_zero() { output.default_run } else { step.run };
            }
            _ => {}
        }
        let margin =
            |argument, given: Option<f64>| given.map(|given| values::seconds(argument, given)).transpose();
        let (new_lead, new_lag) =
            (margin("lead_seconds", self.lead_seconds)?, margin("lag_seconds", self.lag_seconds)?);
        match &mut step.mode {
            StepMode::WholePass { lead, lag } => {
                (*lead, *lag) = (new_lead.unwrap_or(*lead), new_lag.unwrap_or(*lag))
            }
            StepMode::Single if new_lead.max(new_lag) > Some(Duration::ZERO) => {
                return Err(Failure::invalid(
                    "Only a step with mode total has a lead and a lag. Those of a pump that follows its valves are in \
                     the site file.",
                ));
            }
            StepMode::Single => {}
        }
        Ok(())
    }

    /// What a weekday can override, and the other members of the group that take the new duration.
    fn timing(&self, sequence: &Sequence, index: usize) -> Result<(StepOverride, Vec<Step>), Failure> {
        let run =
            self.duration_seconds.map(|seconds| values::run("duration_seconds", seconds)).transpose()?;
        let group =
            self.group_name.as_deref().map(|text| values::optional_name("group_name", text)).transpose()?;
        let Step { id, mode, .. } = sequence.steps[index];
        if mode != StepMode::Single && (run.is_some() || matches!(group, Some(Some(_)))) {
            return Err(Failure::invalid(
                "A step with mode total lasts as long as the pass, and is in no group.",
            ));
        }
        let steps = self.day.map_or_else(|| sequence.steps.clone(), |day| sequence.steps_on(day));
        let (own, mut mates): (Vec<_>, Vec<_>) = steps.into_iter().partition(|step| step.id == id);
        let joined = group.clone().unwrap_or_else(|| own.into_iter().find_map(|step| step.group));
        mates.retain(|mate| {
            mate.mode == StepMode::Single
                && mate.group.as_ref().zip(joined.as_ref()).is_some_and(|(a, b)| a.matches(b))
        });
        let adopted =
            mates.iter().min_by_key(|mate| !mate.enabled).filter(|_| group.is_some()).map(|mate| mate.run);
        let differs = StepOverride {
            enabled: self.enabled,
            run: run.or(adopted),
            group: group.map(|group| group.map_or(Grouping::Alone, Grouping::With)),
            position: None,
        };
        Ok((differs, if run.is_some() { mates } else { Vec::new() }))
    }

    /// Says where the change makes no difference.
    fn note(&self, sequence: &Sequence, id: StepId, differs: &StepOverride) -> Option<String> {
        if let Some(day) = self.day {
            return (!sequence.day(day).enabled)
                .then(|| format!("The sequence does not run on {}.", day.name()));
        }
        let keeps_its_own = |day: &Weekday| {
            sequence.day(*day).overrides.get(&id).is_some_and(|own| {
                own.enabled.zip(differs.enabled).is_some_and(|(own, new)| own != new)
                    || own.run.zip(differs.run).is_some_and(|(own, new)| own != new)
                    || own.group.as_ref().zip(differs.group.as_ref()).is_some_and(|(own, new)| own != new)
                    || own.position.and(self.order).is_some()
            })
        };
        let days: Vec<_> = sequence.enabled_days().filter(keeps_its_own).collect();
        (!days.is_empty()).then(|| {
            format!(
                "{}: the day's own setting for this step still holds. Change it with day or configure_sequence_day.",
                wording::days(&days)
            )
        })
    }
}

fn set(sequence: &mut Sequence, day: Option<Weekday>, id: StepId, new: &StepOverride) {
    if let Some(day) = day {
        let own = sequence.day_mut(day).overrides.entry(id).or_default();
        (own.enabled, own.run) = (new.enabled.or(own.enabled), new.run.or(own.run));
        own.group = new.group.clone().or(own.group.take());
    } else if let Some(step) = sequence.steps.iter_mut().find(|step| step.id == id) {
        (step.enabled, step.run) = (new.enabled.unwrap_or(step.enabled), new.run.unwrap_or(step.run));
        if let Some(group) = &new.group {
            step.group = if let Grouping::With(name) = group { Some(name.clone()) } else { None };
        }
    }
}

fn on_day(sequence: &Sequence, day: Weekday, id: StepId) -> StepScope {
    let steps = sequence.steps_on(day);
    let groups = grouped(steps.iter().filter(|step| step.enabled || step.id == id));
    let first = groups.iter().find(|group| group.iter().any(|step| step.id == id)).map(|group| group[0]);
    StepScope::Day {
        day,
        runs_this_day: sequence.day(day).enabled
            && sequence.layout(day).members().any(|(_, member)| member.step == id),
        group_this_day: first.and_then(|first| first.group.clone()),
        duration_this_day: first.map(|first| first.run.as_secs_f64()),
    }
}

//! One weekday's whole plan in one call. It writes only that day, so no other day can change.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use headgate_access::Module;
use headgate_site::file::MOST_STEPS;
use headgate_site::{
    Day, Grouping, LONGEST_NAME, Name, NameKey, Output, Sequence, Site, Step, StepId, StepMode, StepOverride,
    Weekday, Window,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::plan::label;
use super::values::{self, WindowEdit};
use super::{DayPlan, EditStatus, Edited, SequenceEdit, spec, wording};
use crate::{Class, Context, Failure, ReasonCode, Spec, Tool, WriteTool, resolve};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ConfigureSequenceDay {
    pub function_id: String,
    /// 0 is Monday.
    #[schemars(with = "i64")]
    pub day: Weekday,
    pub slots: Vec<WantedSlot>,
    pub start: Option<String>,
    pub end: Option<String>,
    pub period_seconds: Option<f64>,
    /// Keep the day's period.
    pub repeat: Option<bool>,
    /// Whole-pass steps to leave out.
    pub without: Option<Vec<String>>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct WantedSlot {
    pub devices: Vec<String>,
    pub minutes: Option<f64>,
    pub seconds: Option<f64>,
    pub group: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct DayConfigured {
    pub status: EditStatus,
    pub plan: DayPlan,
    pub note: String,
}

#[derive(Serialize)]
struct AvailableStep {
    action_id: StepId,
    device: String,
    label: String,
}

impl Tool for ConfigureSequenceDay {
    const SPEC: Spec = spec(
        "configure_sequence_day",
        "Plan one weekday",
        Class::Config,
        "Replace one weekday's plan. Slots run in turn, a slot's devices (existing steps) together; other timed steps \
         are off that day. One pass unless period_seconds or repeat. If it is active, a person must approve.",
    )
    .in_module(Module::Automation);
    type Output = Edited<DayConfigured>;
}

impl WriteTool for ConfigureSequenceDay {
    type Change = SequenceEdit<DayConfigured>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        let site = context.engine.site();
        let before = values::sequence(&site, &self.function_id)?;
        let (old, without) = (before.day(self.day), self.without.as_deref().unwrap_or_default());
        let named = self.slots.iter().map(|slot| slot.devices.len()).sum::<usize>() + without.len();
        if named.max(self.slots.len()) > MOST_STEPS {
            return Err(Failure::invalid(format!("A day has {MOST_STEPS} steps at most.")));
        }
        let mut draft =
            Draft { site: &site, sequence: before, overrides: BTreeMap::new(), notes: Vec::new() };
        draft.fill(&self.slots)?;
        without.iter().try_for_each(|typed| draft.leave_out(typed))?;
        draft.settle_the_rest(old);
        let (window, Draft { overrides, mut notes, .. }) = (self.window(old.window)?, draft);
        if old.window.every.is_some() && window.every.is_none() {
            notes.push(
                "The day used to repeat and now has one pass; repeat: true would have kept that.".to_owned(),
            );
        }
        notes.push("Other days are unchanged.".to_owned());
        notes.extend((!before.active).then(|| "The sequence is inactive.".to_owned()));

        let mut after = before.clone();
        *after.day_mut(self.day) = Day { enabled: true, window, overrides };
        let plan =
            DayPlan::of(&site, &after, self.day, &site.check_sequence(&after), context.engine.now().wall);
        let report = DayConfigured { status: EditStatus::Configured, plan, note: notes.join(" ") };
        SequenceEdit::replacing(context, before, after, report)
    }
}

impl ConfigureSequenceDay {
    /// Only a period makes it repeat. A single pass sheds the old end, which was set for another plan.
    fn window(&self, old: Window) -> Result<Window, Failure> {
        let edit = WindowEdit::read(self.start.as_deref(), self.end.as_deref(), self.period_seconds)?;
        match (self.repeat, edit.every.flatten()) {
            (Some(false), Some(_)) => Err(Failure::invalid(
                "repeat is false, but period_seconds would repeat it. Give one of them.",
            )),
            (Some(true), None) if edit.every.is_some() || old.every.is_none() => {
                Err(Failure::invalid("To repeat, give period_seconds: the time from one start to the next."))
            }
            (Some(true), _) | (None, Some(_)) => edit.applied_to(old),
            (Some(false) | None, None) => {
                edit.applied_to(Window { start: old.start, end: None, every: None })
            }
        }
    }
}

impl WantedSlot {
    /// Clients fill unused numbers with zero, so a zero beside a real duration is no contradiction.
    fn run(&self, number: usize) -> Result<Duration, Failure> {
        let given = [self.minutes.map(|minutes| minutes * 60.0), self.seconds].into_iter().flatten();
        let runs = given
            .filter(|seconds| *seconds != 0.0)
            .map(|seconds| values::run(&format!("Slot {number}'s time"), seconds));
        match runs.collect::<Result<Vec<_>, _>>()?[..] {
            [run] => Ok(run),
            [run, same] if run == same => Ok(run),
            _ => Err(Failure::invalid(format!("Slot {number} needs either minutes or seconds, above zero."))),
        }
    }
}

/// The day's overrides as they are gathered.
struct Draft<'a> {
    site: &'a Site,
    sequence: &'a Sequence,
    overrides: BTreeMap<StepId, StepOverride>,
    notes: Vec<String>,
}

fn switched(enabled: bool) -> StepOverride {
    StepOverride { enabled: Some(enabled), ..StepOverride::default() }
}

impl<'a> Draft<'a> {
    fn fill(&mut self, slots: &[WantedSlot]) -> Result<(), Failure> {
        let (groups, mut position) = (group_names(slots)?, 0);
        for ((slot, group), number) in slots.iter().zip(groups).zip(1..) {
            if slot.devices.is_empty() {
                return Err(Failure::invalid(format!("Slot {number} names no device.")));
            }
            let timed = slot.devices.iter().filter_map(|typed| self.take(typed).transpose());
            let timed = timed.collect::<Result<Vec<_>, _>>()?;
            let grouping = match group {
                Group::Named(name) => Grouping::With(name),
                Group::IfSeveral(name) if timed.len() > 1 => Grouping::With(name),
                Group::IfSeveral(_) => Grouping::Alone,
            };
            for id in timed {
                let (run, group) = (Some(slot.run(number)?), Some(grouping.clone()));
                self.overrides
                    .insert(id, StepOverride { run, group, position: Some(position), ..switched(true) });
                position += 1;
            }
        }
        if position == 0 {
            self.notes.push(
                "Name at least one timed step, such as a valve, in slots. To take the day off, change weekdays with \
                 modify_sequence_schedule."
                    .to_owned(),
            );
            return Err(self.with_steps(Failure::invalid(self.notes.join(" "))));
        }
        Ok(())
    }

    /// Switches on the step that `typed` names, and gives it if it takes its time from the slot.
    fn take(&mut self, typed: &str) -> Result<Option<StepId>, Failure> {
        if let Some(pump) = self.following_pump(typed) {
            self.note(wording::follows_by_itself(&pump.name));
            return Ok(None);
        }
        let steps = self.steps_named(typed)?;
        let name = self.site.output_name(steps[0].output);
        let (timed, spanning): (Vec<&Step>, Vec<_>) =
            steps.iter().partition(|step| step.mode == StepMode::Single);
        if timed.is_empty() {
            self.overrides.insert(spanning[0].id, switched(true));
            self.note(format!("{name} runs for the whole pass, whichever slot names it."));
            return Ok(None);
        }
        let unused = timed.iter().find(|step| !self.overrides.contains_key(&step.id));
        let step = unused.ok_or_else(|| {
            Failure::invalid(format!("{name} is named too often: a step runs once a pass."))
        })?;
        self.overrides.insert(step.id, switched(true));
        Ok(Some(step.id))
    }

    fn leave_out(&mut self, typed: &str) -> Result<(), Failure> {
        let steps = self.steps_named(typed).map_err(|failure| match self.following_pump(typed) {
            Some(pump) => Failure::invalid(format!(
                "{} To keep it off, leave its valves out of the slots.",
                wording::follows_by_itself(&pump.name)
            )),
            None => failure,
        })?;
        for step in steps {
            if self.overrides.insert(step.id, switched(false)).is_some_and(|was| was != switched(false)) {
                let name = self.site.output_name(step.output);
                return Err(Failure::invalid(format!("{name} is both in a slot and in without.")));
            }
        }
        Ok(())
    }

    /// A timed step that was not named is off. A whole-pass step stays as it was.
    fn settle_the_rest(&mut self, old: &Day) {
        for step in &self.sequence.steps {
            let was = old.overrides.get(&step.id).and_then(|differs| differs.enabled);
            if let Some(enabled) = if step.mode == StepMode::Single { Some(false) } else { was } {
                self.overrides.entry(step.id).or_insert(switched(enabled));
            }
        }
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    fn following_pump(&self, typed: &str) -> Option<&'a Output> {
        resolve::matching(typed, self.site.outputs.iter())
            .pop()
            .filter(|output| self.site.follows_valves(output.id))
    }

    /// At least one, all of one output. A label never hides an output's name.
    fn steps_named(&self, typed: &str) -> Result<Vec<&'a Step>, Failure> {
        let output = resolve::matching(typed, self.site.outputs.iter()).pop();
        let typed: String = typed.chars().take(4 * LONGEST_NAME).collect();
        let (id, key) = (typed.parse().ok(), NameKey::new(&typed));
        let is_named = |step: &&Step| match output {
            Some(output) => step.output == output.id,
            None => Some(step.id) == id || step.label.as_ref().is_some_and(|label| *label.key() == key),
        };
        let steps: Vec<_> = self.sequence.steps.iter().filter(is_named).collect();
        let (reason, fault) = match steps.first() {
            None => (ReasonCode::TargetNotFound, "is not a step"),
            Some(first) if steps.iter().all(|step| step.output == first.output) => return Ok(steps),
            Some(_) => (ReasonCode::AmbiguousTarget, "is the label of several steps"),
        };
        let message = format!(
            "{typed:?} {fault} of {}. Choose from available_steps.",
            wording::quoted(&self.sequence.name)
        );
        Err(self.with_steps(Failure::failed(message).because(reason)))
    }

    fn with_steps(&self, failure: Failure) -> Failure {
        let describe = |step: &Step| AvailableStep {
            action_id: step.id,
            device: self.site.output_name(step.output).to_owned(),
            label: label(self.site, step),
        };
        failure.with("available_steps", self.sequence.steps.iter().map(describe).collect::<Vec<_>>())
    }
}

enum Group {
    Named(Name),
    IfSeveral(Name),
}

/// All different, since slots of one name would run as one.
fn group_names(slots: &[WantedSlot]) -> Result<Vec<Group>, Failure> {
    let given =
        slots.iter().map(|slot| values::optional_name("group", slot.group.as_deref().unwrap_or_default()));
    let given = given.collect::<Result<Vec<_>, _>>()?;
    let mut taken = HashSet::new();
    if let Some(twice) = given.iter().flatten().find(|name| !taken.insert(name.key().clone())) {
        return Err(Failure::invalid(format!(
            "Two slots have the group {}. To run devices together, put them in one slot.",
            wording::quoted(twice)
        )));
    }
    let group = |(name, number): (Option<Name>, usize)| match name {
        Some(name) => Ok(Group::Named(name)),
        None => {
            let mut name = format!("g{number}");
            while taken.contains(&NameKey::new(&name)) {
                name.push('+');
            }
            Name::new(&name).map(Group::IfSeveral).map_err(Failure::invalid)
        }
    };
    given.into_iter().zip(1..).map(group).collect()
}

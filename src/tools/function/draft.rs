//! A whole sequence as a person types it, so that an editor saves all of its changes or none.

use std::collections::{HashMap, HashSet};
use std::time::Duration;

use headgate_site::duration::{self, format};
use headgate_site::file::{self, MOST_STEPS, WATERING_KEYS, WaterOptions};
use headgate_site::{
    Day, Name, Sequence, SequenceId, Site, Step, StepId, StepMode, StepOverride, Weekday, Window,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::edit::Versions;
use super::values::{self, WindowEdit};
use super::{EditStatus, Edited, SequenceEdit, spec, with_params};
use crate::target::Version;
use crate::{Caller, Class, Context, Failure, Object, ReadTool, ReasonCode, Spec, Tool, WriteTool, resolve};

/// Durations and times are texts, as in the site file. An empty one is not set.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SequenceDraft {
    pub name: String,
    pub overlap: String,
    pub steps: Vec<StepDraft>,
    /// Monday first.
    pub days: [DayDraft; 7],
    /// The irrigation keys.
    pub options: Object,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct StepDraft {
    /// `None` for a new one.
    pub id: Option<StepId>,
    pub output: String,
    pub label: String,
    pub enabled: bool,
    pub run: String,
    pub group: String,
    pub whole_pass: bool,
    pub lead: String,
    pub lag: String,
    /// For each weekday: nothing, `off`, `on`, or that day's own time.
    pub on: [String; 7],
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DayDraft {
    pub enabled: bool,
    pub start: String,
    pub end: String,
    pub every: String,
}

fn unless_zero(time: Duration) -> String {
    if time.is_zero() { String::new() } else { format(time) }
}

fn time(what: &str, text: &str) -> Result<Duration, Failure> {
    let text: String = text.trim().chars().take(64).collect();
    let time = if text.is_empty() { Ok(Duration::ZERO) } else { duration::parse(&text) };
    time.map_err(|error| Failure::invalid(format!("{what}: {error}.")))
}

fn override_text(differs: Option<&StepOverride>) -> String {
    match differs.map(|differs| (differs.enabled, differs.run)).unwrap_or_default() {
        (Some(false), _) => "off".to_owned(),
        (_, Some(run)) => format(run),
        (Some(true), None) => "on".to_owned(),
        (None, None) => String::new(),
    }
}

impl From<&Day> for DayDraft {
    fn from(Day { enabled, window, .. }: &Day) -> Self {
        Self {
            enabled: *enabled,
            start: window.start.to_string(),
            end: window.end.map(|end| end.to_string()).unwrap_or_default(),
            every: window.every.map(format).unwrap_or_default(),
        }
    }
}

impl DayDraft {
    fn window(&self, day: Weekday) -> Result<Window, Failure> {
        let every = time(day.name(), &self.every)?.as_secs_f64();
        let edit = WindowEdit::read(Some(&self.start), Some(&self.end), Some(every));
        edit.map_err(|fault| Failure::invalid(format!("{}, {fault}", day.name())))?
            .applied_to(Window::default())
    }
}

impl StepDraft {
    fn of(sequence: &Sequence, step: &Step) -> Self {
        let text = |name: &Option<Name>| name.as_ref().map(Name::to_string).unwrap_or_default();
        let (lead, lag) = match step.mode {
            StepMode::WholePass { lead, lag } => (lead, lag),
            StepMode::Single => Default::default(),
        };
        Self {
            id: Some(step.id),
            output: step.output.to_string(),
            label: text(&step.label),
            enabled: step.enabled,
            run: if step.mode == StepMode::Single { format(step.run) } else { String::new() },
            group: text(&step.group),
            whole_pass: step.mode != StepMode::Single,
            lead: unless_zero(lead),
            lag: unless_zero(lag),
            on: sequence.days.each_ref().map(|day| override_text(day.overrides.get(&step.id))),
        }
    }

    fn step(&self, site: &Site, id: StepId, what: &str) -> Result<Step, Failure> {
        let output = resolve::output(site, &self.output)?;
        let label = values::optional_name(what, &self.label)?;
        let step = Step { id, label, enabled: self.enabled, ..Step::new(output.id, Duration::ZERO) };
        Ok(if self.whole_pass {
            Step {
                mode: StepMode::WholePass { lead: time(what, &self.lead)?, lag: time(what, &self.lag)? },
                ..step
            }
        } else if self.run.trim().is_empty() {
            return Err(Failure::invalid(format!("{what} needs a time, such as 10m.")));
        } else {
            Step { run: time(what, &self.run)?, group: values::optional_name(what, &self.group)?, ..step }
        })
    }

    /// A day's own group and position are not in a draft, and stay as they were.
    fn differing(
        &self,
        step: &Step,
        day: Weekday,
        old: StepOverride,
        what: &str,
    ) -> Result<StepOverride, Failure> {
        let text = self.on[day.index()].trim().to_lowercase();
        let (enabled, run) = match text.as_str() {
            _ if text == override_text(Some(&old)) => (old.enabled, old.run),
            "" => (None, None),
            "off" => (Some(false), None),
            "on" => (Some(true), None),
            _ => ((!step.enabled).then_some(true), Some(time(&format!("{what} on {}", day.name()), &text)?)),
        };
        Ok(match step.mode {
            StepMode::Single => StepOverride { enabled, run, ..old },
            StepMode::WholePass { .. } => {
                StepOverride { enabled, position: old.position, ..Default::default() }
            }
        })
    }
}

impl SequenceDraft {
    /// With no steps, once a day.
    pub fn blank() -> Self {
        Self { days: Weekday::ALL.map(|_| (&Day::default()).into()), ..Self::default() }
    }

    fn of(site: &Site, sequence: &Sequence) -> Result<Self, Failure> {
        let options = WaterOptions::of_sequence(site, &sequence.watering).to_table();
        Ok(Self {
            name: sequence.name.to_string(),
            overlap: unless_zero(sequence.overlap),
            steps: sequence.steps.iter().map(|step| StepDraft::of(sequence, step)).collect(),
            days: sequence.days.each_ref().map(DayDraft::from),
            options: crate::failure::to_object(options)?,
        })
    }

    /// What saving it over `before` would make. A new sequence is inactive.
    pub fn sequence(&self, site: &Site, before: Option<&Sequence>) -> Result<Sequence, Failure> {
        let name = Name::new(&self.name).map_err(|error| Failure::invalid(format!("The name: {error}.")))?;
        if self.steps.len() > MOST_STEPS {
            return Err(Failure::invalid(format!(
                "A sequence has {MOST_STEPS} steps at most. Split it in two."
            )));
        }
        values::params::<Object>(&self.options, WATERING_KEYS, "")?;
        let mut days = <[Day; 7]>::default();
        for (day, typed) in Weekday::ALL.into_iter().zip(&self.days) {
            (days[day.index()].enabled, days[day.index()].window) = (typed.enabled, typed.window(day)?);
        }
        let mut known: HashSet<_> = before.iter().flat_map(|old| &old.steps).map(|step| step.id).collect();
        let (mut steps, mut group_runs) = (Vec::new(), HashMap::new());
        for (index, typed) in self.steps.iter().enumerate() {
            let what = format!("Step {}", index + 1);
            let id = typed.id.filter(|id| known.remove(id)).unwrap_or_else(StepId::random);
            let step = typed.step(site, id, &what)?;
            let group = step.group.as_ref().filter(|_| step.enabled);
            if group
                .is_some_and(|group| *group_runs.entry(group.key().clone()).or_insert(step.run) != step.run)
            {
                return Err(Failure::invalid(format!(
                    "{what} must have the same time as the others of its group."
                )));
            }
            for day in Weekday::ALL {
                let old = before.and_then(|old| old.day(day).overrides.get(&id)).cloned().unwrap_or_default();
                let differs = typed.differing(&step, day, old, &what)?;
                if differs != StepOverride::default() {
                    days[day.index()].overrides.insert(id, differs);
                }
            }
            steps.push(step);
        }
        Ok(Sequence {
            id: before.map_or_else(SequenceId::random, |old| old.id),
            name,
            active: before.is_some_and(|old| old.active),
            overlap: time("The overlap", &self.overlap)?,
            steps,
            days,
            watering: with_params(WaterOptions(Vec::new()), &self.options, WATERING_KEYS, |options| {
                options.watering(site)
            })?,
        })
    }
}

/// Of its own settings alone, so that it can be switched on or off while its editor is open.
pub(super) fn version(sequence: &Sequence) -> Result<String, Failure> {
    Ok(Version::of_facts(&serde_json::to_string(&Sequence { active: false, ..sequence.clone() })?).into())
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetSequenceDraft {
    pub function_id: String,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Drafted {
    pub function_id: SequenceId,
    pub version: String,
    pub sequence: SequenceDraft,
}

impl Tool for GetSequenceDraft {
    const SPEC: Spec = spec(
        "get_sequence_draft",
        "A sequence to edit",
        Class::Read,
        "A sequence as save_sequence takes it.",
    )
    .for_people_only();
    type Output = Drafted;
}

impl ReadTool for GetSequenceDraft {
    async fn read(self, context: &Context, _: &Caller) -> Result<Drafted, Failure> {
        let site = context.engine.site();
        let own = values::sequence(&site, &self.function_id)?;
        Ok(Drafted { function_id: own.id, version: version(own)?, sequence: SequenceDraft::of(&site, own)? })
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct SaveSequence {
    /// Without it, a new one.
    pub function_id: Option<String>,
    /// The one that was edited.
    pub version: Option<String>,
    #[schemars(with = "Object")]
    pub sequence: SequenceDraft,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct SequenceSaved {
    pub status: EditStatus,
}

impl Tool for SaveSequence {
    const SPEC: Spec = spec(
        "save_sequence",
        "Save a sequence",
        Class::Approval,
        "Creates or replaces a whole sequence, unless it has changed since get_sequence_draft gave it.",
    )
    .for_people_only();
    type Output = Edited<SequenceSaved>;
}

impl WriteTool for SaveSequence {
    type Change = SequenceEdit<SequenceSaved>;

    fn propose(self, context: &Context) -> Result<Self::Change, Failure> {
        let site = context.engine.site();
        let before = self.function_id.map(|typed| values::sequence(&site, &typed)).transpose()?;
        if before.map(version).transpose()? != self.version {
            let message = "Someone has changed this sequence since you opened it. Nothing was saved.";
            return Err(Failure::refused(ReasonCode::TargetChanged, message));
        }
        let after = self.sequence.sequence(&site, before)?;
        let mut next = Site::clone(&site);
        next.sequences.retain(|other| other.id != after.id);
        next.sequences.push(after.clone());
        let edit = match before {
            Some(before) => SequenceEdit::replacing(
                context,
                before,
                after,
                SequenceSaved { status: EditStatus::Modified },
            ),
            None => {
                let report = SequenceSaved { status: EditStatus::Created };
                SequenceEdit::new(context, Versions::Create(Box::new(after)), report)
            }
        }?;
        // What is saved must come back from an export.
        file::import(&file::export(&next), &next).map_err(super::watering::refusal)?;
        Ok(edit)
    }
}

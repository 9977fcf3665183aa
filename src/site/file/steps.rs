//! A sequence's `steps`, and a weekday's own list of them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::time::Duration;

use super::MOST_STEPS;
use super::names::{Names, SpareIds};
use super::source::At;
use super::table::{Field, Table};
use crate::{
    Grouping, Name, NameKey, Output, OutputId, Sequence, Step, StepId, StepMode, StepOverride, duration,
};

const KEYS: &[&str] = &["outputs", "run", "label", "group", "enabled", "whole_pass", "lead", "lag"];

/// One output of one entry. What it leaves unsaid, a weekday's list takes from the sequence's.
pub struct Listed<'a> {
    pub at: At<'a>,
    pub output: OutputId,
    label: Option<Name>,
    enabled: bool,
    run: Option<Duration>,
    group: Option<Name>,
    mode: Option<StepMode>,
}

/// The name of a group that the file gives none: `g` and the number of its entry.
pub fn unnamed_group(index: usize) -> String {
    format!("g{}", index + 1)
}

/// `None` if any step has a mistake, or names an output that has one.
pub fn list<'a>(owner: &Table<'a>, outputs: &Names<Output>) -> Option<Vec<Listed<'a>>> {
    let entries = owner.tables("steps", "this step", KEYS, MOST_STEPS);
    let groups: Vec<_> = entries.iter().map(|entry| entry.get("group").and_then(Field::name)).collect();
    let taken: HashSet<_> = groups.iter().flatten().map(|group| group.key().clone()).collect();
    let mut group_runs = HashMap::new();
    let mut listed = Some(Vec::new());
    for (index, (entry, group)) in entries.iter().zip(groups).enumerate() {
        let members = members(entry, outputs);
        let label = entry.get("label").and_then(Field::name);
        let enabled = entry.get("enabled").and_then(Field::flag).unwrap_or(true);
        let mode = mode(entry);
        let run = entry.at.source.flawless(|| Some(run(entry, group.as_ref(), enabled, &mut group_runs)));
        let group = group.or_else(|| {
            members.as_ref().filter(|members| members.len() > 1)?;
            std::iter::successors(Some(unnamed_group(index)), |name| Some(format!("{name}+")))
                .find(|name| !taken.contains(&NameKey::new(name)))
                .and_then(|name| Name::new(&name).ok())
        });
        listed = listed.zip(members).zip(run).map(|((mut listed, members), run)| {
            let step = |output| Listed {
                at: entry.at,
                output,
                label: label.clone(),
                enabled,
                run,
                group: group.clone(),
                mode,
            };
            listed.extend(members.into_iter().map(step));
            listed
        });
    }
    match listed.as_ref()?.get(MOST_STEPS) {
        Some(extra) => too_many(extra.at),
        None => listed,
    }
}

fn too_many<T>(at: At) -> Option<T> {
    at.refuse(format_args!("this sequence has more than {MOST_STEPS} steps"), "Split it in two.")
}

fn members(entry: &Table, outputs: &Names<Output>) -> Option<Vec<OutputId>> {
    let field = entry.need("outputs", "[\"Valve A\"]")?;
    let mut seen = HashSet::new();
    let member = |item: Field| match outputs.resolve(item)? {
        output if seen.insert(output.id) => Some(output.id),
        output => item.at.refuse(format_args!("this step names \"{}\" twice", output.name), "Name it once."),
    };
    let members: Vec<_> = field.list(MOST_STEPS).into_iter().map(member).collect();
    if members.is_empty() {
        return field.at.refuse("this step names no output", "Name one, or remove the step.");
    }
    members.into_iter().collect()
}

fn mode(entry: &Table) -> Option<StepMode> {
    let whole_pass = entry.get("whole_pass").and_then(Field::flag);
    if whole_pass == Some(true) {
        entry.only_for("a step without whole_pass = true", &["run", "group"]);
        let margin = |key| entry.get(key).and_then(Field::duration).unwrap_or_default();
        return Some(StepMode::WholePass { lead: margin("lead"), lag: margin("lag") });
    }
    entry.only_for("a step with whole_pass = true", &["lead", "lag"]);
    (whole_pass.is_some() || entry.get("run").is_some()).then_some(StepMode::Single)
}

/// `group_runs` holds the time of the first enabled step of each group, which later ones may leave out.
fn run(
    entry: &Table,
    group: Option<&Name>,
    enabled: bool,
    group_runs: &mut HashMap<NameKey, Duration>,
) -> Option<Duration> {
    let of_group = group.and_then(|group| group_runs.get(group.key()).copied());
    let Some(field) = entry.get("run") else { return of_group };
    let run = field.duration()?;
    match of_group {
        _ if !enabled => {}
        Some(first) if first != run => field.at.warn(
            format_args!("this step runs for {}, like the first of its group", duration::format(first)),
            "Remove its `run`, or its `group`.",
        ),
        None if run.is_zero() => {
            field.at.warn("a `run` of zero skips this step", "Give it a time to have it run.")
        }
        _ => {}
    }
    if let Some(group) = group.filter(|_| enabled) {
        group_runs.entry(group.key().clone()).or_insert(run);
    }
    Some(run)
}

/// The steps of a sequence as they are gathered.
pub struct Steps {
    pub all: Vec<Step>,
    ids: SpareIds<OutputId, StepId>,
}

impl Steps {
    pub fn new(listed: &[Listed], old: Option<&Sequence>) -> Self {
        let ids = old.iter().flat_map(|old| &old.steps).map(|step| (step.output, step.id)).collect();
        let mut steps = Self { all: Vec::new(), ids };
        for listed in listed {
            steps.add(listed, listed.enabled);
        }
        steps
    }

    /// The overrides that make a day run `listed`. What only that day runs is added as a disabled step.
    pub fn overrides(&mut self, listed: &[Listed]) -> BTreeMap<StepId, StepOverride> {
        let mut unused: Vec<_> = (0..self.all.len()).collect();
        let found: Vec<_> = listed
            .iter()
            .filter_map(|listed| Some((self.find_or_add(listed, &mut unused)?, listed)))
            .collect();
        let reordered = !found.is_sorted_by_key(|(index, _)| *index);

        let mut overrides = BTreeMap::new();
        for (position, (index, listed)) in found.into_iter().enumerate() {
            let step = &self.all[index];
            let single = step.mode == StepMode::Single;
            let grouping = || listed.group.clone().map_or(Grouping::Alone, Grouping::With);
            let differs = StepOverride {
                enabled: Some(listed.enabled).filter(|enabled| *enabled != step.enabled),
                run: listed.run.filter(|run| single && *run != step.run),
                group: (single && listed.group != step.group).then(grouping),
                position: reordered.then_some(position),
            };
            if differs != StepOverride::default() {
                overrides.insert(step.id, differs);
            }
        }
        let left_out = unused.into_iter().map(|index| &self.all[index]);
        for step in left_out.filter(|step| step.enabled && step.mode == StepMode::Single) {
            overrides.insert(step.id, StepOverride { enabled: Some(false), ..StepOverride::default() });
        }
        overrides
    }

    fn find_or_add(&mut self, listed: &Listed, unused: &mut Vec<usize>) -> Option<usize> {
        let find = |fits: &dyn Fn(&Step) -> bool| {
            unused
                .iter()
                .position(|index| self.all[*index].output == listed.output && fits(&self.all[*index]))
        };
        let exact = find(&|step| step.label == listed.label && Some(step.mode) == listed.mode);
        if let Some(place) = exact.or_else(|| find(&|step| listed.may_mean(step))) {
            return Some(unused.remove(place));
        }
        if find(&|step| step.mode != StepMode::Single).is_some() {
            return listed.at.refuse(
                "this output has a whole-pass step, which a weekday can only switch on or off",
                "Leave it out here, or name it with enabled = false.",
            );
        }
        if self.all.len() >= MOST_STEPS {
            return too_many(listed.at);
        }
        self.add(listed, false)
    }

    fn add(&mut self, listed: &Listed, enabled: bool) -> Option<usize> {
        let mode = listed.mode.unwrap_or(StepMode::Single);
        let (run, group) = match (mode, listed.run) {
            (StepMode::WholePass { .. }, _) => (Duration::ZERO, None),
            (StepMode::Single, Some(run)) => (run, listed.group.clone()),
            (StepMode::Single, None) => {
                return listed.at.refuse("this step has no `run`", "Add one, such as run = \"10m\".");
            }
        };
        let id = self.ids.take(&listed.output).unwrap_or_else(StepId::random);
        self.all.push(Step {
            id,
            output: listed.output,
            label: listed.label.clone(),
            enabled,
            run,
            group,
            mode,
        });
        Some(self.all.len() - 1)
    }
}

impl Listed<'_> {
    /// Whether all that it states is true of `step`.
    fn may_mean(&self, step: &Step) -> bool {
        let same_mode = match (self.mode, step.mode) {
            (None, _) => true,
            (Some(StepMode::WholePass { lead: Duration::ZERO, lag: Duration::ZERO }), mode) => {
                mode != StepMode::Single
            }
            (Some(stated), mode) => stated == mode,
        };
        same_mode
            && self
                .label
                .as_ref()
                .is_none_or(|label| step.label.as_ref().is_some_and(|own| own.matches(label)))
    }
}

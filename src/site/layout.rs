//! One pass of a sequence, as offsets from its start.

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use super::{Cycle, Name, OutputId, Sequence, Step, StepId, StepMode, Weekday};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// In the order in which they start; whole-pass slots come last.
    pub slots: Vec<Slot>,
    pub length: Duration,
    /// Steps that are left out for being under the shortest run, each with the time that it would have had.
    pub too_short: Vec<(Member, Duration)>,
}

/// Steps that switch together.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Slot {
    pub members: Vec<Member>,
    pub group: Option<Name>,
    pub from: Duration,
    pub until: Duration,
    pub whole_pass: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    pub step: StepId,
    pub output: OutputId,
}

impl Layout {
    pub fn members(&self) -> impl Iterator<Item = (&Slot, Member)> {
        self.slots.iter().flat_map(|slot| slot.members.iter().map(move |member| (slot, *member)))
    }
}

/// The single steps among `steps`, gathered into their groups.
pub fn grouped<'a>(steps: impl IntoIterator<Item = &'a Step>) -> Vec<Vec<&'a Step>> {
    let mut groups: Vec<Vec<&Step>> = Vec::new();
    let mut places = HashMap::new();
    for step in steps.into_iter().filter(|step| step.mode == StepMode::Single) {
        let next = groups.len();
        let place = step.group.as_ref().map_or(next, |name| *places.entry(name.key()).or_insert(next));
        match groups.get_mut(place) {
            Some(group) => group.push(step),
            None => groups.push(vec![step]),
        }
    }
    groups
}

/// Splits each slot into equal cycles. Whichever has soaked for long enough goes next, with no overlap.
fn in_cycles(slots: &[Slot], runs: &[Duration], cycle: Cycle) -> Vec<Slot> {
    let count = |run: &Duration| cycle.count(*run).min(Cycle::MOST.into()) as u32;
    let counts: Vec<_> = runs.iter().map(count).collect();
    let mut done = vec![0; slots.len()];
    let mut soaked_at: HashMap<OutputId, Duration> = HashMap::new();
    let mut cycles: Vec<Slot> = Vec::new();
    loop {
        let free_at = cycles.last().map_or(Duration::ZERO, |last| last.until);
        let ready = |at: usize| {
            let soaks = slots[at].members.iter().filter_map(|member| soaked_at.get(&member.output));
            (soaks.copied().fold(free_at, Duration::max), done[at], at)
        };
        let next = (0..slots.len()).filter(|&at| done[at] < counts[at]).map(ready).min();
        let Some((from, _, at)) = next else { return cycles };
        let part = |parts: u32| Duration::from_millis((runs[at] * parts / counts[at]).as_millis() as u64);
        let until = from + part(done[at] + 1) - part(done[at]);
        soaked_at.extend(slots[at].members.iter().map(|member| (member.output, until + cycle.soak)));
        cycles.push(Slot { from, until, ..slots[at].clone() });
        done[at] += 1;
    }
}

impl Sequence {
    /// Each slot runs alone for its duration, and with each neighbour for the overlap.
    pub fn layout(&self, day: Weekday) -> Layout {
        self.layout_within(day, &BTreeMap::new())
    }

    /// With the steps in `caps` no longer than that, before the budget.
    pub fn layout_within(&self, day: Weekday, caps: &BTreeMap<StepId, Duration>) -> Layout {
        let mut steps = self.steps_on(day);
        steps.retain(|step| step.enabled);
        let mut groups = grouped(&steps);
        let capped = |step: &Step| caps.get(&step.id).map_or(step.run, |cap| step.run.min(*cap));
        let run = |step: &Step| self.watering.budgeted(capped(step));
        groups.retain(|group| !capped(group[0]).is_zero());

        let member = |step: &Step| Member { step: step.id, output: step.output };
        let short = groups
            .extract_if(.., |group| run(group[0]) < self.watering.shortest_run || run(group[0]).is_zero());
        let too_short = short.flat_map(|group| {
            let time = run(group[0]);
            group.into_iter().map(move |step| (member(step), time))
        });
        let too_short = too_short.collect();
        let mut slots = Vec::new();
        let mut length = Duration::ZERO;
        for (index, group) in groups.iter().enumerate() {
            let from = length.saturating_sub(self.overlap);
            length += run(group[0]);
            if index + 1 < groups.len() {
                length += self.overlap;
            }
            let members = group.iter().map(|step| member(step)).collect();
            slots.push(Slot {
                members,
                group: group[0].group.clone(),
                from,
                until: length,
                whole_pass: false,
            });
        }

        if let Some(cycle) = self.watering.cycle {
            let runs: Vec<_> = groups.iter().map(|group| run(group[0])).collect();
            slots = in_cycles(&slots, &runs, cycle);
            length = slots.last().map_or(length, |last| last.until);
        }

        // With nothing else to span, whole-pass steps span the period, or else a stated window.
        if !steps.is_empty() && steps.iter().all(|step| step.mode != StepMode::Single) {
            let window = self.day(day).window;
            length = window.every.or(window.end.map(|_| window.length())).unwrap_or_default();
        }
        for step in steps.iter().filter(|_| !length.is_zero()) {
            if let StepMode::WholePass { lead, lag } = step.mode {
                let (from, until) =
                    if lead + lag < length { (lead, length - lag) } else { (Duration::ZERO, length) };
                slots.push(Slot { members: vec![member(step)], group: None, from, until, whole_pass: true });
            }
        }
        Layout { slots, length, too_short }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::SequenceId;

    fn offsets(steps: Vec<Step>) -> Vec<(usize, u64, u64)> {
        let sequence = Sequence {
            id: SequenceId::random(),
            name: Name::literal("Test"),
            active: true,
            overlap: Duration::from_secs(10),
            steps,
            days: Default::default(),
            watering: Default::default(),
        };
        let slots = sequence.layout(Weekday::ALL[0]).slots;
        slots.iter().map(|slot| (slot.members.len(), slot.from.as_secs(), slot.until.as_secs())).collect()
    }

    fn step(seconds: u64) -> Step {
        Step::new(OutputId::random(), Duration::from_secs(seconds))
    }

    fn whole_pass(margin: u64) -> Step {
        let margin = Duration::from_secs(margin);
        Step { mode: StepMode::WholePass { lead: margin, lag: margin }, ..step(0) }
    }

    #[test]
    fn groups_overlap_and_margins() {
        let paired = || Step { group: Some(Name::literal("g")), ..step(300) };
        let steps = vec![whole_pass(5), step(600), paired(), paired()];
        assert_eq!(offsets(steps), [(1, 0, 610), (2, 600, 910), (1, 5, 905)]);
    }

    #[test]
    fn zero_means_skip_never_unlimited() {
        assert_eq!(offsets(vec![step(0), step(60), step(0)]), [(1, 0, 60)]);
        assert_eq!(offsets(vec![step(0), whole_pass(0)]), []);
    }

    #[test]
    fn margins_that_leave_no_time_are_dropped() {
        assert_eq!(offsets(vec![step(10), whole_pass(5)]), [(1, 0, 10), (1, 0, 10)]);
    }
}

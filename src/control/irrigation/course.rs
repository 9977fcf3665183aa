//! A pass that waits, goes on, or moves to its next step.
//!
//! A waiting pass keeps its leases, moved beyond any horizon. So an off, a lock, a stop or an edit ends them as it
//! ends any step still to come, and each step keeps exactly the time that it had left.

use std::collections::BTreeMap;
use std::time::Duration;

use headgate_site::{Injection, Name, OutputId, SequenceId, StepId, StepMode};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::dosing::Dose;
use super::queue::{PARKED, PATIENCE};
use super::{Hold, WaterEvent};
use crate::lease::Lease;
use crate::pass::{Origin, Pass};
use crate::{Controller, Ending, Mono, Now, Refusal};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum PassAction {
    Pause,
    Resume,
    /// The steps that are running, or else the next.
    Skip,
}

/// How a pass has come to differ from its sequence's layout.
#[derive(Clone, Debug, Default)]
pub(crate) struct Course {
    /// What the water balance asked for when it began.
    pub caps: BTreeMap<StepId, Duration>,
    /// Its window closes then.
    pub closes: Option<Mono>,
    /// Set once it has waited.
    gives_up: Option<Mono>,
    held: Option<(Hold, Mono)>,
    paused_by: Option<Name>,
    pub(super) doses: BTreeMap<OutputId, Dose>,
    pub(super) injection: Option<Injection>,
    /// Time that the doser has yet to be given.
    pub(super) owed: Duration,
    pub(super) doser_refused: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct RecordedCourse {
    caps: BTreeMap<StepId, Duration>,
    closes: Option<Timestamp>,
    gives_up: Option<Timestamp>,
    paused_by: Option<Name>,
    /// How far it had come, if it was waiting.
    pub waiting_at: Option<Duration>,
}

impl RecordedCourse {
    pub fn recalled(&self, now: Now) -> Course {
        Course {
            caps: self.caps.clone(),
            closes: self.closes.map(|at| now.mono_at(at)),
            gives_up: self.gives_up.map(|at| now.mono_at(at)),
            paused_by: self.paused_by.clone(),
            ..Course::default()
        }
    }
}

impl Pass {
    /// The moment of its leases at which it stands.
    pub(crate) fn cursor(&self, now: Mono) -> Mono {
        self.course.held.as_ref().map_or(now, |(_, since)| *since + PARKED)
    }

    pub(crate) fn waiting_for(&self) -> Option<&Hold> {
        self.course.held.as_ref().map(|(why, _)| why)
    }

    pub(super) fn waiting_since(&self) -> Option<Mono> {
        self.course.held.as_ref().map(|(_, since)| *since)
    }

    pub(crate) fn recorded_course(&self, now: Now) -> RecordedCourse {
        RecordedCourse {
            caps: self.course.caps.clone(),
            closes: self.course.closes.map(|at| now.wall_at(at)),
            gives_up: self.course.gives_up.map(|at| now.wall_at(at)),
            paused_by: self.course.paused_by.clone(),
            waiting_at: self.waiting_for().map(|_| self.cursor(now.mono).since(self.started)),
        }
    }
}

impl Lease {
    pub(crate) fn is_of(&self, sequence: SequenceId) -> bool {
        self.step.is_some_and(|(of, _)| of == sequence)
    }
}

impl Controller {
    pub(super) fn pass_position(&self, sequence: SequenceId) -> Option<usize> {
        self.passes.iter().position(|pass| pass.sequence == sequence)
    }

    pub(super) fn pass_name(&self, position: usize) -> Name {
        let sequence = self.site.sequence(self.passes[position].sequence);
        sequence.map_or_else(|| Name::literal("A removed sequence"), |sequence| sequence.name.clone())
    }

    /// Each with the index of its output.
    pub(super) fn leases_of(&self, position: usize) -> impl Iterator<Item = (usize, &Lease)> {
        let sequence = self.passes[position].sequence;
        self.outputs.leases().filter(move |(_, lease)| lease.is_of(sequence))
    }

    /// The outputs that it has on, or would have if it were not waiting.
    pub(super) fn current_outputs(&self, position: usize) -> Vec<usize> {
        let cursor = self.passes[position].cursor(self.now.mono);
        self.leases_of(position).filter(|(_, lease)| lease.from <= cursor).map(|(index, _)| index).collect()
    }

    fn timed_steps(&self, position: usize) -> impl Iterator<Item = (usize, &Lease)> {
        let steps =
            self.site.sequence(self.passes[position].sequence).map_or(&[][..], |own| own.steps.as_slice());
        self.leases_of(position).filter(move |(_, lease)| {
            let step = steps.iter().find(|step| lease.step.is_some_and(|(_, id)| id == step.id));
            step.is_none_or(|step| step.mode == StepMode::Single)
        })
    }

    pub(crate) fn steer(&mut self, id: SequenceId, action: PassAction, by: Name) -> Result<(), Refusal> {
        let name = self.site.sequence(id).ok_or(Refusal::Gone)?.name.clone();
        let running = self.pass_position(id).filter(|_| self.pass_end(id).is_some());
        let position = running.ok_or_else(|| Refusal::NotRunning(name.clone()))?;
        let paused_by = &mut self.passes[position].course.paused_by;
        match action {
            PassAction::Pause => *paused_by = paused_by.take().or(Some(by)),
            PassAction::Resume => {
                *paused_by = paused_by.as_ref().map(|_| None).ok_or(Refusal::NotPaused(name))?
            }
            PassAction::Skip => self.skip_step(position, &Ending::Skipped { by }),
        }
        self.memory_changed = true;
        Ok(())
    }

    /// The outputs that a skip would pass over.
    pub fn step_in_turn(&self, sequence: SequenceId) -> Vec<OutputId> {
        let steps = self.pass_position(sequence).map(|position| self.steps_in_turn(position));
        steps.into_iter().flatten().map(|(index, _)| self.site.outputs[index].id).collect()
    }

    fn steps_in_turn(&self, position: usize) -> Vec<(usize, Option<(SequenceId, StepId)>)> {
        let cursor = self.passes[position].cursor(self.now.mono);
        let reached = self.timed_steps(position).map(|(_, lease)| lease.from.max(cursor)).min();
        let current = self.timed_steps(position).filter(|(_, lease)| Some(lease.from) <= reached);
        current.map(|(index, lease)| (index, lease.step)).collect()
    }

    fn skip_step(&mut self, position: usize, why: &Ending) {
        for (index, step) in self.steps_in_turn(position) {
            self.end_leases(index, why, |lease| lease.step == step);
            self.begin_dose_anew(position, index);
        }
        self.close_up(position, why);
    }

    /// After a step has ended early. Cycles keep their times, so that no soak is cut short.
    pub(super) fn close_up(&mut self, position: usize, why: &Ending) {
        let (id, cursor) = (self.passes[position].sequence, self.passes[position].cursor(self.now.mono));
        let soaks = self.passes[position].soaks;
        let next = self.timed_steps(position).map(|(_, lease)| lease.from).min();
        match next {
            None => {
                self.outputs.awake().for_each(|index| self.end_leases(index, why, |lease| lease.is_of(id)))
            }
            Some(next) if next > cursor && !soaks => {
                self.log_water(WaterEvent::MovedUp {
                    sequence: self.pass_name(position),
                    by: next.since(cursor),
                });
                self.move_pass(position, next, cursor);
            }
            Some(_) => {}
        }
    }

    /// What was to happen at `from` happens at `to`.
    fn move_pass(&mut self, position: usize, from: Mono, to: Mono) {
        let pass = &mut self.passes[position];
        pass.started = pass.started.shifted(from, to);
        let (id, is_a_persons) = (pass.sequence, matches!(pass.origin, Origin::Hand(_)));
        let mut bookings = Vec::new();
        for index in self.outputs.awake() {
            for mut lease in self.outputs[index].leases.extract_if(.., |lease| lease.is_of(id)) {
                (lease.from, lease.until) = (lease.from.shifted(from, to), lease.until.shifted(from, to));
                self.timer.wake_by(lease.from);
                self.timer.wake_by(lease.until);
                bookings.extend((lease.until > to).then_some((index, lease)));
            }
        }
        for (index, lease) in bookings {
            if to > self.now.mono || (is_a_persons && self.barred(index).is_none()) {
                self.outputs[index].leases.push(lease);
            } else {
                self.book_where_allowed(vec![(index, lease)]);
            }
        }
        self.memory_changed = true;
    }

    pub(super) fn hold_pass(&mut self, position: usize, why: Hold) {
        let now = self.now.mono;
        // In a queue, what is in the way changes often, and is no news.
        let is_queued = |why: &Hold| matches!(why, Hold::Clash(_) | Hold::Resting { .. });
        let is_known = |old: &Hold| *old == why || (is_queued(old) && is_queued(&why));
        if !self.passes[position].waiting_for().is_some_and(is_known) {
            self.log_water(WaterEvent::Waits { sequence: self.pass_name(position), why: why.clone() });
        }
        if let Some((reason, _)) = &mut self.passes[position].course.held {
            *reason = why;
            return;
        }
        for index in self.current_outputs(position) {
            self.note_ending(index, &Ending::Held(why.clone()));
        }
        let planned_end = self.pass_end(self.passes[position].sequence).unwrap_or(now);
        self.move_pass(position, now, now + PARKED);
        let pass = &mut self.passes[position];
        let gives_up =
            *pass.course.gives_up.get_or_insert(pass.course.closes.unwrap_or(planned_end + PATIENCE));
        (pass.course.held, pass.seamless) = (Some((why, now)), None);
        self.timer.wake_by(gives_up);
    }

    /// What holds the pass up, whatever else is running.
    fn own_hold(&mut self, position: usize) -> Option<Hold> {
        let pass = &self.passes[position];
        if let Some(by) = &pass.course.paused_by {
            return Some(Hold::Paused { by: by.clone() });
        } else if matches!(pass.origin, Origin::Hand(_)) {
            return None;
        }
        let site = self.site.clone();
        let is_shut = self.is_in_no_water_window(site.sequence(pass.sequence)?);
        let waters = || self.current_outputs(position).iter().any(|&at| site.outputs[at].kind.moves_water());
        (is_shut && waters()).then_some(Hold::NoWaterWindow)
    }

    pub(super) fn hold_passes(&mut self) {
        for position in 0..self.passes.len() {
            if let Some(why) = self.own_hold(position) {
                self.hold_pass(position, why);
            }
        }
    }

    pub(super) fn give_up_passes(&mut self) {
        for position in (0..self.passes.len()).rev() {
            if self.passes[position].course.gives_up.is_some_and(|at| self.timer.reached(at)) {
                self.end_pass(self.passes[position].sequence, &Ending::OutOfTime);
            }
        }
    }

    /// It goes on, unless something is still in its way.
    pub(super) fn release_pass(&mut self, position: usize, since: Mono) {
        if self.leases_of(position).next().is_none() {
            return;
        }
        let outputs = self.current_outputs(position);
        match self.own_hold(position).or_else(|| self.shared_hold(&outputs)) {
            Some(why) => self.hold_pass(position, why),
            None => {
                self.passes[position].course.held = None;
                let after = self.now.mono.since(since);
                self.log_water(WaterEvent::GoesOn { sequence: self.pass_name(position), after });
                self.move_pass(position, since + PARKED, self.now.mono);
            }
        }
    }
}

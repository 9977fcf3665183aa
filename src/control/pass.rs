//! Passes. A pass books a lease for each of its steps when it starts, and is over when none is left.

use std::time::Duration;

use headgate_site::{Anchor, DAY, Layout, Name, OutputId, Percent, Sequence, SequenceId, StepId, Weekday};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::calendar::{Due, instant};
use super::irrigation::{Course, RecordedCourse};
use super::lease::Lease;
use super::orders::Booking;
use super::{
    AlarmKind, Cause, Controller, Effect, Ending, Happening, Hold, Mono, Occurrence, Refusal, Start,
};

/// The least time between going safe after a restart and rejoining a pass.
pub(super) const SETTLE: Duration = Duration::from_secs(5);
/// A pass this near its end gives way to the next one, which would otherwise be lost to jitter.
const NEARLY_OVER: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub(super) struct Pass {
    pub sequence: SequenceId,
    pub day: Weekday,
    pub started: Mono,
    pub origin: Origin,
    /// Its length, if that is also the time from one start to the next.
    pub seamless: Option<Duration>,
    /// Its steps are split into cycles.
    pub soaks: bool,
    pub course: Course,
    /// Steps that had finished or been cancelled when it was last edited.
    spent: Vec<StepId>,
    /// The output on which its last lease was seen. Looking there first spares a search at every event.
    ends_on: usize,
}

impl Pass {
    fn new(sequence: &Sequence, day: Weekday, started: Mono, origin: Origin, course: Course) -> Self {
        let (layout, soaks) = (sequence.layout_within(day, &course.caps), sequence.watering.cycle.is_some());
        let period = sequence.day(day).window.every.unwrap_or(DAY);
        let seamless = Some(period).filter(|&period| period == layout.length);
        let (spent, ends_on) = (Vec::new(), 0);
        let mut pass =
            Self { sequence: sequence.id, day, started, origin, seamless, soaks, course, spent, ends_on };
        pass.seamless = seamless.filter(|_| pass.waiting_for().is_none());
        pass.follow_dosing(sequence, &layout);
        pass
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Origin {
    Calendar,
    /// Never rejoined again, so that a crash loop cannot cycle a pump.
    Rejoined,
    /// Runs exactly as it was approved, whatever is edited meanwhile.
    Hand(Name),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct RecordedPass {
    pub sequence: SequenceId,
    day: Weekday,
    started: Timestamp,
    /// The steps that have neither finished nor been cancelled.
    pub remaining: Vec<(StepId, OutputId)>,
    #[serde(default)]
    course: RecordedCourse,
}

impl Controller {
    pub(super) fn start_due_passes(&mut self) {
        if !self.clock.allows_starts() || self.shutting_down {
            return;
        }
        let site = self.site.clone();
        for (position, sequence) in site.sequences.iter().enumerate().filter(|(_, sequence)| sequence.active)
        {
            let last = self.passes.iter().find(|pass| pass.sequence == sequence.id);
            let has_ended =
                last.is_some_and(|pass| !self.has_lease(pass, |lease| lease.until > self.now.mono));
            // Where passes run back to back, the next waits for a late one and then takes up its
            // place on the grid. Skipping it would cost a whole period for a second's lateness.
            let seamless = last.and_then(|pass| pass.seamless);
            if seamless.is_some() && !has_ended {
                continue;
            }
            let mut just_ended = has_ended.then(|| seamless.unwrap_or_default());
            while let Some(due) =
                self.calendar.take_due(&site, position, just_ended, self.now, &mut self.timer)
            {
                match due {
                    Due::Now(start) => {
                        let on_the_grid = seamless.map(|_| self.now.mono_at(start.at).min(self.now.mono));
                        self.start_scheduled(sequence, start, on_the_grid.unwrap_or(self.now.mono));
                        just_ended = None;
                    }
                    Due::Missed(start) => {
                        let missed =
                            Happening::StartMissed { sequence: sequence.name.clone(), due: start.local };
                        self.raise(AlarmKind::MissedStart(sequence.id), format!("{missed}."));
                        self.log(missed);
                    }
                }
                self.memory_changed = true;
            }
        }
    }

    fn start_scheduled(&mut self, sequence: &Sequence, start: Start, started: Mono) {
        self.effects.push(Effect::Started(Occurrence { sequence: sequence.id, local: start.local }));
        if self.pass_end(sequence.id) > Some(self.now.mono + NEARLY_OVER) {
            self.log(Happening::StartOverlapped { sequence: sequence.name.clone(), due: start.local });
            return;
        }
        self.begin_pass(sequence, start.day, started, self.window_closes(sequence, start));
    }

    /// `None` where the schedule states no end.
    fn window_closes(&self, sequence: &Sequence, start: Start) -> Option<Mono> {
        let window = sequence.day(start.day).window;
        let local = match sequence.watering.anchor {
            Some(Anchor::FinishBy(_)) => start.local,
            None if window.end.is_some() || window.every.is_some() => {
                let date = start.local.date();
                let date = if Weekday::of(date) == start.day { date } else { date.yesterday().ok()? };
                jiff::civil::DateTime::from(date)
                    .checked_add(window.start.since_midnight() + window.length())
                    .ok()?
            }
            _ => return None,
        };
        Some(self.now.mono_at(instant(&self.site.timezone, local)?))
    }

    /// A pass that no person asked for.
    pub(super) fn begin_pass(
        &mut self,
        sequence: &Sequence,
        day: Weekday,
        started: Mono,
        closes: Option<Mono>,
    ) {
        let mut course = Course::default();
        (course.caps, course.closes) = (self.balance_caps(sequence, day), closes);
        self.log_cuts(sequence, day, &course.caps);
        let pass = Pass::new(sequence, day, started, Origin::Calendar, course);
        self.interrupted.retain(|recorded| recorded.sequence != sequence.id);
        self.end_pass(sequence.id, &Ending::Completed);
        let bookings = self.unless_wet(sequence, self.bookings(sequence, &pass));
        self.book_where_allowed(bookings);
        self.passes.push(pass);
    }

    pub(super) fn start_pass_by_hand(
        &mut self,
        id: SequenceId,
        day: Weekday,
        by: Name,
    ) -> Result<(), Refusal> {
        let site = self.site.clone();
        let sequence = site.sequence(id).ok_or(Refusal::Gone)?;
        if self.pass_end(id).is_some() {
            return Err(Refusal::AlreadyRunning(sequence.name.clone()));
        }
        let pass = Pass::new(sequence, day, self.now.mono, Origin::Hand(by), Course::default());
        let bookings = self.bookings(sequence, &pass);
        if bookings.is_empty() {
            return Err(Refusal::NothingToRun { sequence: sequence.name.clone(), day });
        }
        self.admit(&bookings)?;
        if let Some((output, clash)) = site.overload(&sequence.layout(day)) {
            return Err(Refusal::Interlocked { output: output.name.clone(), why: Hold::Clash(clash) });
        }
        self.log_cuts(sequence, day, &pass.course.caps);
        for (index, lease) in bookings {
            self.outputs[index].held_back_until = None;
            self.outputs[index].leases.push(lease);
        }
        self.memory_changed = true;
        self.interrupted.retain(|recorded| recorded.sequence != id);
        self.passes.retain(|pass| pass.sequence != id);
        self.passes.push(pass);
        Ok(())
    }

    /// The leases of this pass that are not over yet.
    fn bookings(&self, sequence: &Sequence, pass: &Pass) -> Vec<Booking> {
        let layout = sequence.layout_within(pass.day, &pass.course.caps);
        let bookings = layout.members().filter_map(|(slot, member)| {
            let lease = Lease {
                from: pass.started + slot.from,
                until: pass.started + slot.until,
                level: Percent::FULL,
                cause: Cause::Sequence { name: sequence.name.clone() },
                step: Some((sequence.id, member.step)),
            };
            // A pump that follows its valves takes no lease from a sequence.
            let index =
                self.plumbing.index(member.output).filter(|&index| self.plumbing.valves(index).is_empty())?;
            (lease.until > pass.cursor(self.now.mono)).then_some((index, lease))
        });
        bookings.collect()
    }

    /// What the passes that are due to start by then are expected to book.
    pub(super) fn coming_bookings(&self, by: Mono) -> Vec<Booking> {
        let passes = self.site.sequences.iter().enumerate().filter_map(|(position, sequence)| {
            let start = self.calendar.next(position)?;
            let started = Some(self.now.mono_at(start.at)).filter(|&at| at <= by)?;
            Some(self.bookings(
                sequence,
                &Pass::new(sequence, start.day, started, Origin::Calendar, Course::default()),
            ))
        });
        passes.flatten().filter(|booking| self.withheld(booking).is_none()).collect()
    }

    fn pass_leases(&self, sequence: SequenceId) -> impl Iterator<Item = (StepId, OutputId, &Lease)> {
        self.outputs.leases().filter_map(move |(index, lease)| {
            let (_, step) = lease.step.filter(|(of, _)| *of == sequence)?;
            Some((step, self.site.outputs[index].id, lease))
        })
    }

    pub(super) fn pass_end(&self, sequence: SequenceId) -> Option<Mono> {
        self.pass_leases(sequence).map(|(_, _, lease)| lease.until).max()
    }

    pub(super) fn end_pass(&mut self, sequence: SequenceId, why: &Ending) {
        for index in self.outputs.awake() {
            self.end_leases(index, why, |lease| lease.step.is_some_and(|(of, _)| of == sequence));
        }
        self.passes.retain(|pass| pass.sequence != sequence);
    }

    pub(super) fn has_finished_pass(&self) -> bool {
        self.passes.iter().any(|pass| !self.has_lease(pass, |_| true))
    }

    fn has_lease(&self, pass: &Pass, counts: impl Fn(&Lease) -> bool) -> bool {
        let counts = |lease: &Lease| lease.is_of(pass.sequence) && counts(lease);
        self.outputs.get(pass.ends_on).is_some_and(|output| output.leases.iter().any(counts))
            || self.outputs.leases().any(|(_, lease)| counts(lease))
    }

    pub(super) fn retire_passes(&mut self) {
        let outputs = &self.outputs;
        self.passes.retain_mut(|pass| {
            let is_own = |lease: &Lease| lease.is_of(pass.sequence);
            if outputs.get(pass.ends_on).is_some_and(|output| output.leases.iter().any(is_own)) {
                return true;
            }
            let last =
                outputs.leases().filter(|(_, lease)| is_own(lease)).max_by_key(|(_, lease)| lease.until);
            last.inspect(|(index, _)| pass.ends_on = *index).is_some()
        });
    }

    /// Makes running passes follow an edit of their sequences, which `self.site` already holds.
    pub(super) fn follow_edits(&mut self, before: &[Sequence]) {
        let site = self.site.clone();
        self.interrupted
            .retain(|recorded| site.sequence(recorded.sequence).is_some_and(|new| site.is_automatic(new)));
        for pass in self.passes.clone() {
            let old = before.iter().find(|old| old.id == pass.sequence);
            // One that a function started must not outlive it, or it would follow edits that nobody approved.
            let is_wanted =
                matches!(pass.origin, Origin::Hand(_)) || site.is_started_by_function(pass.sequence);
            match (old, site.sequence(pass.sequence)) {
                (Some(old), Some(new)) if new.active || (!old.active && is_wanted) => {
                    let old_layout = old.layout_within(pass.day, &pass.course.caps);
                    let differs = old_layout != new.layout_within(pass.day, &pass.course.caps)
                        || (&old.watering.litres, old.watering.injection)
                            != (&new.watering.litres, new.watering.injection);
                    if !matches!(pass.origin, Origin::Hand(_)) && differs {
                        self.rebuild(&pass, new, &old_layout);
                    }
                }
                _ => self.end_pass(pass.sequence, &Ending::Reconfigured),
            }
        }
    }

    /// The pass keeps its start. Steps that have finished or were cancelled do not come back.
    fn rebuild(&mut self, pass: &Pass, sequence: &Sequence, old_layout: &Layout) {
        let live: Vec<_> = self.pass_leases(pass.sequence).map(|(step, _, _)| step).collect();
        let planned = old_layout.members().map(|(_, member)| member.step);
        let over = planned.filter(|step| !live.contains(step) && !pass.spent.contains(step));
        let spent = over.chain(pass.spent.iter().copied()).collect();
        let pass = Pass {
            spent,
            ..Pass::new(sequence, pass.day, pass.started, pass.origin.clone(), pass.course.clone())
        };
        let mut bookings = self.bookings(sequence, &pass);
        bookings.retain(|(_, lease)| lease.step.is_some_and(|(_, step)| !pass.spent.contains(&step)));
        // A cycle that has had its litres does not come back either.
        let cursor = pass.cursor(self.now.mono);
        bookings.retain(|(index, new)| {
            let is_running =
                self.outputs[*index].leases.iter().any(|old| old.step == new.step && old.from <= cursor);
            is_running || new.from >= cursor || !pass.soaks || !pass.doses(self.site.outputs[*index].id)
        });
        for index in self.outputs.awake() {
            let stays =
                |old: &Lease| bookings.iter().any(|(booked, new)| *booked == index && new.step == old.step);
            self.outputs[index].leases.retain(|lease| !stays(lease));
            self.end_leases(index, &Ending::Reconfigured, |lease| {
                lease.step.is_some_and(|(of, _)| of == sequence.id)
            });
        }
        self.book_where_allowed(bookings);
        self.passes.retain(|old| old.sequence != pass.sequence);
        self.passes.push(pass);
    }

    /// The passes that a restart may rejoin.
    pub(super) fn record_passes(&self) -> Vec<RecordedPass> {
        let scheduled = self.passes.iter().filter(|pass| pass.origin == Origin::Calendar);
        let record = |pass: &Pass| RecordedPass {
            sequence: pass.sequence,
            day: pass.day,
            started: self.now.wall_at(pass.started),
            course: pass.recorded_course(self.now),
            remaining: self.pass_leases(pass.sequence).map(|(step, output, _)| (step, output)).collect(),
        };
        scheduled.map(record).collect()
    }

    pub(super) fn cancel_interrupted(&mut self, outputs: &[OutputId]) {
        for recorded in &mut self.interrupted {
            recorded.remaining.retain(|(_, output)| !outputs.contains(output));
            self.memory_changed = true;
        }
    }

    pub(super) fn rejoin_passes(&mut self) {
        if self.interrupted.is_empty() || self.shutting_down || !self.clock.allows_rejoining() {
            return;
        }
        let site = self.site.clone();
        for recorded in std::mem::take(&mut self.interrupted) {
            let Some(sequence) =
                site.sequence(recorded.sequence).filter(|sequence| site.is_automatic(sequence))
            else {
                continue;
            };
            let waited_at = recorded.course.waiting_at.map(|position| self.now.mono - position);
            let started = waited_at.unwrap_or(self.now.mono_at(recorded.started));
            let pass = Pass::new(
                sequence,
                recorded.day,
                started,
                Origin::Rejoined,
                recorded.course.recalled(self.now),
            );
            let mut bookings = self.bookings(sequence, &pass);
            bookings.retain(|(index, lease)| {
                lease
                    .step
                    .is_some_and(|(_, step)| recorded.remaining.contains(&(step, site.outputs[*index].id)))
            });
            // How much a dose that was cut had given is not known.
            bookings
                .retain(|(index, lease)| lease.from >= self.now.mono || !pass.doses(site.outputs[*index].id));
            // A start in the future means that the clock was set back, and the position is not known.
            if bookings.is_empty() || started > self.now.mono {
                continue;
            }
            let outputs = recorded.remaining.iter().filter_map(|(_, output)| self.plumbing.index(*output));
            let rests = outputs.map(|index| self.plumbing.timing(self.plumbing.pump_of(index)).rest);
            if self.timer.reached(self.clock.started_at() + rests.fold(SETTLE, Duration::max)) {
                self.log(Happening::Rejoined { sequence: sequence.name.clone() });
                self.book_where_allowed(bookings);
                self.passes.push(pass);
            } else {
                self.interrupted.push(recorded);
            }
        }
    }
}

//! When each output may be on, worked out from what was ordered and scheduled alone.

use headgate_site::{Anchor, Layout, OutputId, Sequence, SequenceId, Site, StepId, Weekday};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp, ToSpan};

use super::judge::Scene;
use super::{Ms, SECOND, ms};
use crate::Occurrence;

/// A start may have waited this long for the clock.
const LATEST_START: Ms = 11 * 60 * SECOND;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Run,
    Jog,
    Function(headgate_site::FunctionId),
    Injection,
    /// The pass is an index of [`Permits::passes`].
    Step(usize, StepId),
}

#[derive(Clone, Copy, Debug)]
pub struct Permit {
    pub output: OutputId,
    pub from: Ms,
    pub until: Ms,
    pub source: Source,
}

#[derive(Debug)]
struct Pass {
    sequence: SequenceId,
    day: Weekday,
    started: Ms,
    state: State,
    /// Steps that must not come back.
    cancelled: Vec<StepId>,
    /// As it was approved, if it is by hand.
    layout: Layout,
    /// How far it had come, while it waits.
    held_at: Option<Ms>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    ByHand,
    Scheduled,
    /// With its start by the wall clock.
    Interrupted(Timestamp),
    Rejoined,
    Over,
}

#[derive(Debug, Default)]
pub struct Permits {
    permits: Vec<Permit>,
    passes: Vec<Pass>,
}

/// The local times at which passes start in the window that opens on `date`.
pub fn starts_on(sequence: &Sequence, date: jiff::civil::Date) -> impl Iterator<Item = DateTime> {
    let weekday = Weekday::of(date);
    let (day, Layout { length, too_short, .. }) = (sequence.day(weekday), sequence.layout(weekday));
    let has_steps = !length.is_zero() || !too_short.is_empty();
    let opens = DateTime::from(date) + day.window.start.since_midnight();
    std::iter::successors(Some(std::time::Duration::ZERO), move |offset| Some(*offset + day.window.every?))
        .take_while(move |offset| day.enabled && has_steps && *offset + length <= day.window.length())
        .map(move |offset| opens + offset)
}

/// When the clock first shows this time, or jumps past it.
pub fn first_coming(local: DateTime, zone: &TimeZone) -> Timestamp {
    let earlier = zone.to_ambiguous_timestamp(local).earlier().unwrap();
    earlier.series(1.second()).find(|&at| zone.to_datetime(at) >= local).unwrap()
}

impl Permits {
    pub fn of(&self, output: OutputId) -> impl Iterator<Item = &Permit> {
        self.permits.iter().filter(move |permit| permit.output == output)
    }

    /// How far these outputs' permits reach from `now` without a gap, when each lasts `slack` longer.
    pub fn reach(&self, outputs: &[OutputId], now: Ms, slack: Ms) -> Option<Ms> {
        let covering = |at: Ms| {
            let permits = outputs.iter().flat_map(|&output| self.of(output));
            permits
                .filter(|permit| permit.from <= at)
                .map(|permit| permit.until + slack)
                .filter(|&end| end > at)
                .max()
        };
        std::iter::successors(covering(now), |&end| covering(end)).last()
    }

    /// Whether a run or a pass by hand covers it now.
    pub fn is_a_persons(&self, output: OutputId, now: Ms) -> bool {
        self.of(output).any(|permit| {
            let is_scheduled =
                matches!(permit.source, Source::Step(pass, _) if self.passes[pass].state != State::ByHand);
            !is_scheduled
                && !matches!(permit.source, Source::Function(_))
                && (permit.from..permit.until).contains(&now)
        })
    }

    pub fn by_hand(&mut self, output: OutputId, source: Source, now: Ms, until: Ms) {
        self.end(now, |permit| permit.output == output && matches!(permit.source, Source::Run | Source::Jog));
        self.permits.push(Permit { output, from: now, until, source });
    }

    /// Lengthens one that it overlaps, so that renewals do not pile up.
    pub fn add(&mut self, new: Permit) {
        let overlaps = |old: &&mut Permit| {
            (old.output, old.source) == (new.output, new.source) && (old.from..=old.until).contains(&new.from)
        };
        match self.permits.iter_mut().find(overlaps) {
            Some(old) => old.until = old.until.max(new.until),
            None => self.permits.push(new),
        }
    }

    /// A reading may start a doser for this long at most.
    pub fn pulse(&mut self, doser: OutputId, now: Ms) {
        self.permits.push(Permit {
            output: doser,
            from: now,
            until: now + 300 * SECOND,
            source: Source::Injection,
        });
    }

    pub fn cancel(&mut self, outputs: &[OutputId], now: Ms) {
        for permit in self.permits.iter().filter(|permit| outputs.contains(&permit.output)) {
            if let Source::Step(pass, step) = permit.source
                && permit.until > now
            {
                self.passes[pass].cancelled.push(step);
            }
        }
        self.end(now, |permit| outputs.contains(&permit.output));
    }

    pub fn end(&mut self, now: Ms, ends: impl Fn(&Permit) -> bool) {
        self.permits
            .retain(|permit| permit.until > now - 120 * SECOND && (permit.from <= now || !ends(permit)));
        for permit in self.permits.iter_mut().filter(|permit| ends(permit)) {
            permit.until = permit.until.min(now);
        }
    }

    pub fn pass_by_hand(&mut self, sequence: SequenceId, day: Weekday, scene: &Scene) {
        self.begin(sequence, day, scene.now, State::ByHand, scene);
    }

    /// Panics unless the schedule has this start, at about this time.
    pub fn scheduled_pass(&mut self, Occurrence { sequence: id, local }: Occurrence, scene: &Scene) {
        let sequence = scene.site.sequence(id).filter(|sequence| sequence.active).unwrap();
        if let Some(anchor) = sequence.watering.anchor {
            let day = Weekday::of(local.date());
            let lead =
                if matches!(anchor, Anchor::FinishBy(_)) { ms(sequence.layout(day).length) } else { 0 };
            let late =
                scene.wall.duration_since(first_coming(local, &scene.site.timezone)).as_millis() as Ms + lead;
            assert!((0..=LATEST_START).contains(&late), "{local} started {late} ms late");
            return self.begin(id, day, scene.now, State::Scheduled, scene);
        }
        let mut dates = vec![local.date().yesterday().unwrap(), local.date()];
        dates.retain(|&date| starts_on(sequence, date).find(|&start| start >= local) == Some(local));
        assert!(!dates.is_empty(), "{local} is not on the schedule");
        let late = scene.wall.duration_since(first_coming(local, &scene.site.timezone)).as_millis() as Ms;
        assert!(late >= -50, "{local} started early");
        for day in dates.into_iter().map(Weekday::of) {
            let period = sequence.day(day).window.every.unwrap_or(headgate_site::DAY);
            assert!(late <= LATEST_START.max(ms(period)), "{local} started {late} ms late");
            self.begin(id, day, scene.now, State::Scheduled, scene);
            // One that has waited for the pass before it may take up its place on the grid.
            if late > 0 {
                self.begin(id, day, scene.now - late, State::Scheduled, scene);
            }
        }
    }

    pub fn pass_by_radiation(&mut self, sequence: SequenceId, scene: &Scene) {
        let day = Weekday::of(scene.site.timezone.to_datetime(scene.wall).date());
        self.begin(sequence, day, scene.now, State::Scheduled, scene);
    }

    /// Ends the permits of the sequence's running passes, and gives those passes.
    fn withdraw(&mut self, sequence: SequenceId, now: Ms) -> Vec<usize> {
        let pass_of =
            |permit: &Permit| if let Source::Step(pass, _) = permit.source { Some(pass) } else { None };
        let mut running: Vec<_> =
            self.permits.iter().filter(|permit| permit.until > now).filter_map(pass_of).collect();
        running.retain(|&pass| self.passes[pass].sequence == sequence);
        running.sort_unstable();
        running.dedup();
        self.end(now, |permit| pass_of(permit).is_some_and(|pass| running.contains(&pass)));
        running
    }

    pub fn hold(&mut self, sequence: SequenceId, now: Ms) {
        for index in self.withdraw(sequence, now) {
            self.passes[index].held_at = Some(now - self.passes[index].started);
        }
    }

    pub fn go_on(&mut self, sequence: SequenceId, scene: &Scene) {
        for index in 0..self.passes.len() {
            let pass = &mut self.passes[index];
            let is_live =
                pass.sequence == sequence && !matches!(pass.state, State::Over | State::Interrupted(_));
            if let Some(position) = pass.held_at.take_if(|_| is_live) {
                pass.started = scene.now - position;
                self.grant(index, scene.site, scene.now);
            }
        }
    }

    pub fn move_up(&mut self, sequence: SequenceId, by: Ms, scene: &Scene) {
        let waiting = self.passes.iter_mut().filter(|pass| pass.sequence == sequence);
        waiting.filter_map(|pass| pass.held_at.as_mut()).for_each(|position| *position += by);
        for index in self.withdraw(sequence, scene.now) {
            self.passes[index].started -= by;
            self.grant(index, scene.site, scene.now);
        }
    }

    fn begin(&mut self, sequence: SequenceId, day: Weekday, started: Ms, state: State, scene: &Scene) {
        self.end(scene.now, |_| false);
        let layout = scene.site.sequence(sequence).unwrap().layout(day);
        self.passes.push(Pass {
            sequence,
            day,
            started,
            state,
            cancelled: Vec::new(),
            layout,
            held_at: None,
        });
        self.grant(self.passes.len() - 1, scene.site, scene.now);
    }

    fn grant(&mut self, index: usize, site: &Site, now: Ms) {
        let pass = &self.passes[index];
        let current = site.sequence(pass.sequence).unwrap().layout(pass.day);
        for (slot, member) in if pass.state == State::ByHand { &pass.layout } else { &current }.members() {
            // The saved position may be out by steps of the clock that were too small to save.
            let leeway = if pass.state == State::Rejoined { SECOND / 2 } else { 0 };
            let (from, until) =
                ((pass.started + ms(slot.from) - leeway).max(now), pass.started + ms(slot.until) + leeway);
            if from < until && !pass.cancelled.contains(&member.step) && !site.follows_valves(member.output) {
                let source = Source::Step(index, member.step);
                self.permits.push(Permit { output: member.output, from, until, source });
            }
        }
    }

    /// Gives the number of running passes that the edit changes.
    pub fn follow_edit(&mut self, new: &Site, scene: &Scene) -> usize {
        let mut changed = 0;
        for index in 0..self.passes.len() {
            let Pass { sequence, day, state, .. } = self.passes[index];
            let of_pass = |permit: &Permit| matches!(permit.source, Source::Step(pass, _) if pass == index);
            let Some(old) = scene.site.sequence(sequence) else { continue };
            let Some(edited) = new.sequence(sequence).filter(|edited| edited.active || !old.active) else {
                self.passes[index].state = State::Over;
                self.end(scene.now, of_pass);
                continue;
            };
            let running = self.permits.iter().any(|permit| of_pass(permit) && permit.until > scene.now);
            if running
                && matches!(state, State::Scheduled | State::Rejoined)
                && old.layout(day) != edited.layout(day)
            {
                self.end(scene.now, of_pass);
                self.grant(index, new, scene.now);
                changed += 1;
            }
        }
        changed
    }

    /// The permits stand while the daemon is down, since devices' timers were set by them.
    pub fn daemon_died(&mut self, scene: &Scene) {
        for pass in &mut self.passes {
            pass.state = match pass.state {
                State::Scheduled => {
                    State::Interrupted(scene.wall - SignedDuration::from_millis(scene.now - pass.started))
                }
                State::Interrupted(started) => State::Interrupted(started),
                _ => State::Over,
            };
        }
    }

    pub fn end_all(&mut self, now: Ms) {
        self.end(now, |_| true);
    }

    /// Panics unless a scheduled pass was cut short, and has not been rejoined before.
    pub fn rejoin(&mut self, sequence: SequenceId, scene: &Scene) {
        let before = self.permits.len();
        for index in 0..self.passes.len() {
            let pass = &mut self.passes[index];
            if let (State::Interrupted(started), true) = (pass.state, pass.sequence == sequence) {
                pass.started = scene.now
                    - pass.held_at.take().unwrap_or(scene.wall.duration_since(started).as_millis() as Ms);
                pass.state = State::Rejoined;
                self.grant(index, scene.site, scene.now);
            }
        }
        assert!(self.permits.len() > before, "there was no pass to rejoin");
    }
}

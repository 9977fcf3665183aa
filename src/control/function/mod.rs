//! Runs every function but the sequence. Each decides only when it is due, or when what it watches changes.

mod actions;
mod climate;
mod conditional;
mod daylight;
mod hold;
mod loops;
mod sense;
mod timers;
mod triggers;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub use climate::{ClimateStatus, ClimateTargets};
use headgate_site::{DAY, Function, FunctionId, Name, OutputId, Rule, Site};
pub use hold::Demand;
use jiff::Timestamp;
use jiff::civil::DateTime;
use serde::{Deserialize, Serialize};

use super::lease::Lease;
use super::{AlarmKind, Boot, Cause, Controller, Ending, Happening, Mono, Now};

/// What a function has an output for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// One run of a fixed length.
    Action,
    /// Kept for as long as it is wanted.
    Hold,
    /// A vent kept from wind or rain, which outranks other automation.
    Protection,
}

/// Why a function did not do what it would have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Skip {
    Blocked {
        output: OutputId,
        name: Name,
        why: Ending,
    },
    StaleSensor {
        sensors: Vec<String>,
    },
    /// This start and any later ones up to the entry's time.
    Missed {
        due: DateTime,
    },
    Refractory,
    /// Delayed runs of its last start have yet to begin.
    StillRunning,
    /// Its last run of this output is waiting for its turn.
    StillQueued {
        output: OutputId,
        name: Name,
    },
    InactiveList {
        list: Name,
    },
    NotStarted {
        sequence: Name,
        why: NoStart,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NoStart {
    UntrustedClock,
    NotToday,
    AlreadyRunning,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FunctionStatus {
    /// It has an output now.
    pub running: bool,
    pub next_start: Option<Timestamp>,
    pub demands: Vec<Demand>,
    pub stale_sensors: Vec<String>,
    /// What it last decided, and why.
    pub why: Vec<String>,
    pub climate: Option<ClimateStatus>,
}

#[derive(Clone)]
pub(super) struct Functions {
    /// In the order of `site.functions`. Copies of a controller share those that have not changed.
    states: Vec<Arc<State>>,
    /// Outputs that were taken from a function for cause: until when, and why.
    resting: BTreeMap<OutputId, (Mono, Ending)>,
    /// The clocks at the last look, and whether the wall clock was believed.
    looked: (Now, bool),
}

#[derive(Clone, Default)]
struct State {
    id: Option<FunctionId>,
    needs_readings: bool,
    due: Mono,
    /// When it was started or last edited. Earlier starts are never made.
    since: Mono,
    decided_at: Option<Mono>,
    /// The end of its refractory time.
    ready_at: Mono,
    /// Kept so that one cause is logged once.
    last_skip: Option<Skip>,
    why: Vec<String>,
    drives: Vec<hold::Drive>,
    senses: sense::Senses,
    starts: timers::Starts,
    /// What a trigger or a conditional last found.
    was: Option<bool>,
    /// An edge that has come, and has not been acted on.
    edge: bool,
    rule: conditional::Progress,
    pid: loops::PidState,
    climate: climate::ClimateState,
    daylight: daylight::Daylight,
}

/// One function's turn. Its state is out of the controller meanwhile.
struct Turn<'a> {
    controller: &'a mut Controller,
    site: &'a Site,
    function: &'a Function,
    state: &'a mut State,
    now: Mono,
}

impl State {
    fn new(function: &Function, now: Mono) -> Self {
        let needs_readings = !function.rule.sensors().is_empty();
        Self { id: Some(function.id), needs_readings, due: now, since: now, ready_at: now, ..Self::default() }
    }
}

impl Functions {
    pub fn new(site: &Site, boot: &Boot, now: Now) -> Self {
        let state = |function: &Function| {
            let mut state = State::new(function, now.mono);
            let made = boot.starts.iter().filter(|start| start.sequence == function.id);
            state.starts.made = Arc::new(made.map(|start| start.local).collect::<BTreeSet<_>>());
            state.starts.watched = boot.memory.watched.get(&function.id).copied();
            if let (Some(until), Rule::Conditional(own)) =
                (boot.memory.refractory.get(&function.id), &function.rule)
            {
                // The clock may have booted in the past.
                state.ready_at = now.mono_at(*until).min(now.mono + own.refractory);
            }
            Arc::new(state)
        };
        let states = site.functions.iter().map(state).collect();
        Self { states, resting: BTreeMap::new(), looked: (now, false) }
    }

    /// Keeps those that `part` has.
    pub fn narrow_to(&mut self, part: &Site) {
        self.states.retain(|state| state.id.is_some_and(|id| part.function(id).is_some()));
    }

    /// Until when each timer's starts are accounted for.
    pub fn watched(&self) -> impl Iterator<Item = (FunctionId, Timestamp)> {
        self.states.iter().filter_map(|state| state.id.zip(state.starts.watched))
    }

    pub fn refractory(&self, now: Now) -> BTreeMap<FunctionId, Timestamp> {
        let waiting = self.states.iter().filter(|state| state.ready_at > now.mono);
        waiting.filter_map(|state| Some((state.id?, now.wall_at(state.ready_at)))).collect()
    }

    fn position(&self, id: FunctionId) -> Option<usize> {
        self.states.iter().position(|state| state.id == Some(id))
    }
}

impl Lease {
    /// Its role, if it is this function's.
    fn role_for(&self, function: FunctionId) -> Option<Role> {
        match self.cause {
            Cause::Function { id, role, .. } if id == function => Some(role),
            _ => None,
        }
    }

    fn is_waiting_run_of(&self, function: FunctionId, now: Mono) -> bool {
        self.queued_since(now).is_some() && self.role_for(function) == Some(Role::Action)
    }
}

impl Controller {
    /// Returns whether any function had a turn.
    pub(super) fn run_functions(&mut self) -> bool {
        if self.shutting_down || self.site.functions.is_empty() {
            return false;
        }
        let (site, now, believed) = (self.site.clone(), self.now, self.clock.allows_starts());
        let (then, was_believed) = std::mem::replace(&mut self.functions.looked, (now, believed));
        let clock_changed = now.was_set_since(then) || believed != was_believed;
        let mut any = false;
        for (position, function) in site.functions.iter().enumerate().filter(|(_, function)| function.active)
        {
            let state = &self.functions.states[position];
            // A forecast has no readings.
            if state.needs_readings && self.is_forecast {
                continue;
            }
            let switched = self.watched_state(&function.rule).is_some_and(|is| state.was != Some(is));
            if state.due <= now.mono || switched || (clock_changed && !state.needs_readings) {
                let mut state = Arc::unwrap_or_clone(std::mem::take(&mut self.functions.states[position]));
                state.due = now.mono + DAY;
                Turn { controller: self, site: &site, function, state: &mut state, now: now.mono }.take();
                state.decided_at = Some(now.mono);
                self.functions.states[position] = Arc::new(state);
                any = true;
            }
            self.timer.wake_by(self.functions.states[position].due);
        }
        any
    }

    /// An edited function loses its runs, and holds on only to what it still has. It decides anew at once.
    pub(super) fn follow_function_edits(&mut self, old: &Site) {
        let (site, now) = (self.site.clone(), self.now.mono);
        let before = std::mem::take(&mut self.functions.states);
        let state = |function: &Function| {
            let mut fresh = State::new(function, now);
            let Some((was, state)) = old.functions.iter().zip(&before).find(|(was, _)| was.id == function.id)
            else {
                return Arc::new(fresh);
            };
            let same_sky = (&old.timezone, old.position) == (&site.timezone, site.position);
            if (&was.rule, was.active) == (&function.rule, function.active) && same_sky {
                return state.clone();
            }
            (fresh.starts.made, fresh.ready_at) = (state.starts.made.clone(), state.ready_at);
            if was.active && function.active && was.rule.kind() == function.rule.kind() {
                let held = function.rule.held();
                fresh.drives =
                    state.drives.iter().filter(|drive| held.contains(&drive.output)).cloned().collect();
                (fresh.senses, fresh.climate) = (state.senses.clone(), state.climate.clone());
                fresh.pid = state.pid.resumed();
            }
            Arc::new(fresh)
        };
        self.functions.states = site.functions.iter().map(state).collect();

        let essence = |site: &Site, function: &Function| -> Vec<_> {
            site.lists_of(function).chain([function]).map(|each| (each.active, each.rule.clone())).collect()
        };
        for was in old.functions.iter().filter(|was| was.active) {
            let is = site.function(was.id).filter(|is| is.active);
            if is.is_some_and(|is| essence(&site, is) == essence(old, was)) {
                continue;
            }
            let kept = is.filter(|is| is.rule.kind() == was.rule.kind()).map(|is| is.rule.held());
            for (index, output) in site.outputs.iter().enumerate() {
                let keeps = kept.as_ref().is_some_and(|kept| kept.contains(&output.id));
                self.release(index, Ending::Reconfigured, |lease| {
                    lease.role_for(was.id).is_some_and(|role| role == Role::Action || !keeps)
                });
            }
            if kept.is_none() {
                self.clear(
                    |kind| [AlarmKind::StaleSensor(was.id), AlarmKind::HardLimit(was.id)].contains(&kind),
                    None,
                );
            }
        }
    }

    /// Ends leases that their function no longer wants.
    fn release(&mut self, index: usize, why: Ending, ends: impl Fn(&Lease) -> bool) {
        let (output, now) = (&mut self.outputs[index], self.now.mono);
        if output.leases.extract_if(.., |lease| ends(lease)).filter(|lease| lease.from <= now).count() > 0 {
            output.ending = why;
            output.motor.iter_mut().for_each(|motor| motor.safe_due = Some(now));
        }
    }

    pub fn function_status(&self, id: FunctionId) -> Option<FunctionStatus> {
        let position = self.functions.position(id)?;
        let (function, state) = (&self.site.functions[position], &self.functions.states[position]);
        let mut leases = self.outputs.leases().map(|(_, lease)| lease);
        Some(FunctionStatus {
            running: leases.any(|lease| lease.from <= self.now.mono && lease.role_for(id).is_some()),
            next_start: state.starts.next.filter(|_| function.active).map(|(at, _)| at),
            demands: state.drives.iter().map(hold::Drive::demand).collect(),
            stale_sensors: state.senses.stale.iter().map(|of| self.site.measurement_name(of)).collect(),
            why: state.why.clone(),
            climate: state.climate.status.clone(),
        })
    }
}

impl Turn<'_> {
    fn take(&mut self) {
        let function = self.function;
        match &function.rule {
            Rule::DailyTime(own) => self.start_on_time(&own.actions),
            Rule::Interval(own) => self.start_on_time(&own.actions),
            Rule::Sun(own) => self.start_on_time(&own.actions),
            Rule::DailySpan(own) => self.keep_span(own),
            Rule::Curve(own) => self.follow_curve(own),
            Rule::Edge(own) => self.watch_edge(own),
            Rule::OutputChange(own) => self.watch_output(own.refractory, &own.actions),
            Rule::OutputLevel(own) => self.watch_output(own.refractory, &own.actions),
            Rule::ActionList(_) => {}
            Rule::Conditional(own) => self.apply_rule(own),
            Rule::BangBang(own) => self.bang_bang(own),
            Rule::Pid(own) => self.pid(own),
            Rule::Coordinator(own) => self.coordinate(own),
        }
    }

    fn again_by(&mut self, at: Mono) {
        if at > self.now {
            self.state.due = self.state.due.min(at);
        }
    }

    /// Since its last turn.
    fn elapsed(&self) -> Duration {
        self.state.decided_at.map_or(Duration::ZERO, |at| self.now.since(at))
    }

    fn cause(&self, role: Role) -> Cause {
        Cause::Function { id: self.function.id, name: self.function.name.clone(), role }
    }

    fn log(&mut self, why: Skip) {
        self.controller.log(Happening::FunctionSkipped { function: self.function.name.clone(), why });
    }

    /// Once, until the function next acts.
    fn log_once(&mut self, why: Skip) {
        if self.state.last_skip.replace(why.clone()).as_ref() != Some(&why) {
            self.log(why);
        }
    }
}

impl fmt::Display for Skip {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Blocked { name, why, .. } => write!(f, "cannot have {name}: {why}"),
            Self::StaleSensor { sensors } => write!(f, "fell back: no reading of {}", sensors.join(" or ")),
            Self::Missed { due } => write!(f, "missed its starts from {}", due.strftime("%Y-%m-%d %H:%M")),
            Self::Refractory => f.write_str("did not act: it had acted too recently"),
            Self::StillRunning => f.write_str("did not act: runs of its last start were still to come"),
            Self::StillQueued { name, .. } => {
                write!(f, "added no run of {name}: its last one was still waiting")
            }
            Self::InactiveList { list } => write!(f, "skipped {list}, which is inactive"),
            Self::NotStarted { sequence, why } => {
                let why = match why {
                    NoStart::UntrustedClock => "the clock is not trusted yet",
                    NoStart::NotToday => "today is not one of its days",
                    NoStart::AlreadyRunning => "it is running already",
                };
                write!(f, "did not start {sequence}: {why}")
            }
        }
    }
}

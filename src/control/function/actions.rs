//! What a trigger does.

use headgate_site::{Action, OutputId, Rule, Sequence, Weekday};

use super::{NoStart, Role, Skip, Turn};
use crate::lease::Lease;
use crate::precedence::Source;
use crate::{AlarmKind, Controller, Ending, Happening, OFF_HOLD};

impl Controller {
    /// Neither the next step of a pass nor a loop that was idle may bring it straight back.
    fn take_from_automation(&mut self, index: usize, why: &Ending) {
        let now = self.now.mono;
        self.end_with_valves(index, why, |lease| {
            lease.source() == Source::Automation
                && (lease.from <= now || lease.step.is_some() || lease.queued_since(now).is_some())
        });
        let outputs: Vec<_> = self.plumbing.with_valves(index).map(|at| self.site.outputs[at].id).collect();
        if !self.interrupted.is_empty() {
            self.cancel_interrupted(&outputs);
        }
        self.functions.resting.extend(outputs.into_iter().map(|id| (id, (now + OFF_HOLD, why.clone()))));
    }
}

impl Turn<'_> {
    /// Unless it has acted within its refractory time.
    pub(super) fn act_if_ready(&mut self, refractory: std::time::Duration, actions: &[Action]) {
        if self.now < self.state.ready_at {
            return self.log_once(Skip::Refractory);
        }
        self.state.ready_at = self.now + refractory;
        self.start(actions);
    }

    /// A start whose delayed runs are still to come is not piled upon.
    pub(super) fn start(&mut self, actions: &[Action]) {
        let is_delayed = |lease: &Lease| {
            lease.from > self.now
                && lease.queued_since(self.now).is_none()
                && lease.role_for(self.function.id) == Some(Role::Action)
        };
        if self.controller.outputs.leases().any(|(_, lease)| is_delayed(lease)) {
            return self.log_once(Skip::StillRunning);
        }
        self.state.last_skip = None;
        self.act(actions);
    }

    /// Its runs that are waiting for their turn have lost their reason. Gives whether it had any.
    pub(super) fn leave_queue(&mut self, why: &Ending) -> bool {
        let (id, now) = (self.function.id, self.now);
        let had_any = self.controller.outputs.leases().any(|(_, lease)| lease.is_waiting_run_of(id, now));
        for index in self.controller.outputs.awake() {
            self.controller.end_leases(index, why, |lease| lease.is_waiting_run_of(id, now));
        }
        had_any
    }

    pub(super) fn act(&mut self, actions: &[Action]) {
        let site = self.site;
        for action in actions {
            match action.list.and_then(|list| site.function(list)).map(|list| (list, &list.rule)) {
                Some((list, _)) if !list.active => self.log(Skip::InactiveList { list: list.name.clone() }),
                Some((_, Rule::ActionList(own))) => own.actions.iter().for_each(|inner| self.act_once(inner)),
                _ => self.act_once(action),
            }
        }
    }

    fn act_once(&mut self, action: &Action) {
        let index = |output: Option<OutputId>| self.controller.plumbing.index(output?);
        let (run, off, name) = (index(action.output), index(action.off), &self.function.name);
        if let Some(text) = &action.alarm {
            self.controller.raise(AlarmKind::Function(self.function.id), format!("{name}: {text}"));
        }
        if let Some(index) = off {
            let why = Ending::OffByFunction { function: name.clone() };
            self.controller.take_from_automation(index, &why);
        }
        if let Some(index) = run {
            self.run(index, action);
        }
        let site = self.site;
        if let Some(sequence) = action.sequence.and_then(|started| site.sequence(started.0)) {
            self.start_sequence(sequence);
        }
    }

    /// Today's pass, as if its schedule had started it now.
    fn start_sequence(&mut self, sequence: &Sequence) {
        let today = self.site.timezone.to_datetime(self.controller.now.wall).date();
        let (day, name) = (Weekday::of(today), sequence.name.clone());
        let bars = [
            (!self.controller.clock.allows_starts(), NoStart::UntrustedClock),
            (!sequence.day(day).enabled || !sequence.watering.dates.include(today), NoStart::NotToday),
            (self.controller.pass_end(sequence.id).is_some(), NoStart::AlreadyRunning),
        ];
        if let Some((_, why)) = bars.into_iter().find(|(holds, _)| *holds) {
            return self.log(Skip::NotStarted { sequence: name, why });
        }
        self.controller
            .log(Happening::FunctionStarted { function: self.function.name.clone(), sequence: name });
        self.controller.begin_pass(sequence, day, self.now, None);
        self.controller.memory_changed = true;
    }

    fn run(&mut self, index: usize, action: &Action) {
        let (output, id, from) = (&self.site.outputs[index], self.function.id, self.now + action.after);
        let until = from + action.run.unwrap_or(output.default_run);
        let booking =
            (index, Lease { from, until, level: action.level, cause: self.cause(Role::Action), step: None });
        if let Some(why) = self.controller.kept_from_function(&booking, Role::Action) {
            return self.log(Skip::Blocked { output: output.id, name: output.name.clone(), why });
        }
        if self.controller.outputs[index].leases.iter().any(|lease| lease.is_waiting_run_of(id, self.now)) {
            return self.log(Skip::StillQueued { output: output.id, name: output.name.clone() });
        }
        // Like a person's, a new run replaces the last.
        if action.after.is_zero() {
            let leases = &mut self.controller.outputs[index].leases;
            leases.retain(|lease| lease.from > from || lease.role_for(id) != Some(Role::Action));
        }
        self.controller.book_where_allowed(vec![booking]);
    }
}

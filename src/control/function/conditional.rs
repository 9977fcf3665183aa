//! Rules made of comparisons. What is unknown is neither met nor unmet.

use std::time::Duration;

use headgate_site::{Condition, Conditional, Needs, OnOff, Percent, TimeOfDay};

use super::hold::Pace;
use super::sense::PATIENCE;
use super::triggers::is_between;
use super::{Skip, Turn};
use crate::{Ending, Mono};

#[derive(Clone, Default)]
pub(super) struct Progress {
    /// What each condition last came to, for its hysteresis.
    met: Vec<Option<bool>>,
    met_since: Option<Mono>,
    undecided_since: Option<Mono>,
    has_acted: bool,
}

/// The span may cross midnight.
pub(super) fn is_in_span(time: Duration, from: TimeOfDay, until: TimeOfDay) -> bool {
    let (from, until) = (from.since_midnight(), until.since_midnight());
    if from < until { (from..until).contains(&time) } else { !(until..from).contains(&time) }
}

impl Turn<'_> {
    fn test(&mut self, condition: &Condition, was_met: bool, max_age: Option<Duration>) -> Option<bool> {
        if let Some(sensor) = &condition.sensor {
            let slack = if was_met { condition.hysteresis } else { 0.0 };
            let (above, below) = (condition.above.map(|at| at - slack), condition.below.map(|at| at + slack));
            return Some(is_between(self.sense(sensor, max_age).value()?, above, below));
        } else if let Some(output) = condition.output {
            return Some(
                (self.controller.confirmed_level(output)? > Percent::ZERO) == (condition.is == OnOff::On),
            );
        }
        Some(is_in_span(self.time_of_day(self.now)?, condition.from?, condition.until?))
    }

    fn verdict(&mut self, own: &Conditional) -> Option<bool> {
        let mut met = std::mem::take(&mut self.state.rule.met);
        met.resize(own.when.len(), None);
        let mut found = Vec::new();
        for (condition, was) in own.when.iter().zip(&mut met) {
            let is = self.test(condition, *was == Some(true), own.max_age);
            *was = is.or(*was);
            found.push(is);
        }
        self.state.rule.met = met;
        let decisive = Some(own.needs == Needs::Any);
        if found.contains(&decisive) {
            decisive
        } else {
            (!found.contains(&None)).then_some(own.needs == Needs::All)
        }
    }

    pub(super) fn apply_rule(&mut self, own: &Conditional) {
        self.again_by(self.now + own.period);
        let pace = Pace::new(own.cycle, Duration::ZERO, Duration::ZERO);
        let verdict = self.verdict(own);
        if self.review_senses() {
            if verdict.is_none() && self.leave_queue(&Ending::StaleSensor) {
                self.state.rule.has_acted = false;
            }
            self.act(&own.on_stale);
        }
        let undecided_since = verdict.is_none().then(|| self.state.rule.undecided_since.unwrap_or(self.now));
        self.state.rule.undecided_since = undecided_since;
        let gives_up = undecided_since.map(|since| since + PATIENCE);
        gives_up.into_iter().for_each(|at| self.again_by(at));
        match verdict {
            None if !self.state.senses.stale.is_empty() => {
                self.state.rule.met_since = None;
                self.fall_back(pace);
            }
            None if gives_up <= Some(self.now) => {
                self.state.rule.met_since = None;
                self.fall_back(pace);
                self.state.why = vec!["An output or the time is unknown, so it has fallen back.".to_owned()];
            }
            None if self.state.was == Some(true) => {
                self.state.why = vec!["It cannot be decided just now.".to_owned()]
            }
            None => self.let_go(),
            Some(is_met) => self.follow_verdict(own, is_met),
        }
        self.hold(None);
    }

    fn follow_verdict(&mut self, own: &Conditional, is_met: bool) {
        let now = self.now;
        let since = is_met.then(|| self.state.rule.met_since.unwrap_or(now));
        self.state.rule.met_since = since;
        since.into_iter().for_each(|since| self.again_by(since + own.sustain));
        let was_met = self.state.was == Some(true);
        let holds = since.is_some_and(|since| was_met || since + own.sustain <= now);
        self.state.was = Some(holds);
        self.state.why = vec![format!("The rule is {}.", if holds { "met" } else { "not met" })];
        if !holds {
            self.state.rule.has_acted = false;
            self.let_go();
            if was_met {
                self.leave_queue(&Ending::OutOfTime);
                self.act(&own.afterwards);
            }
            return;
        }
        own.hold.iter().for_each(|output| self.want_level(*output, own.level));
        if own.actions.is_empty() || (self.state.rule.has_acted && !own.repeat) {
            return;
        }
        if self.state.ready_at <= now {
            (self.state.rule.has_acted, self.controller.memory_changed) = (true, true);
            self.act_if_ready(own.refractory, &own.actions);
        } else if !self.state.rule.has_acted {
            self.log_once(Skip::Refractory);
        }
    }
}

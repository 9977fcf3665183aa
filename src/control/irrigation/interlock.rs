//! Dry-run protection, mutually exclusive outputs and the limits of a supply. A person is refused, a pass and a
//! function's water wait, and any other lease ends.

use std::time::Duration;

use headgate_site::Clash;

use super::Hold;
use crate::{AlarmKind, Controller, Ending, Mono};

/// A level sensor may take this long after a start to give its first reading, before anyone is told.
const FIRST_READING: Duration = Duration::from_mins(1);

#[derive(Clone, Copy, Default)]
pub(super) struct Dryness {
    /// It was read as low, and was not merely unknown.
    was_low: bool,
    good_since: Option<Mono>,
}

impl Controller {
    pub(crate) fn review_levels(&mut self) {
        // A forecast gets no samples, and takes each level to stay as it is.
        if self.is_forecast {
            return;
        }
        let (site, plumbing, now) = (self.site.clone(), self.plumbing.clone(), self.now.mono);
        for output in plumbing.pipework.with_level.iter().map(|&index| &site.outputs[index]) {
            let Some(guard) = &output.water.dry_run else { continue };
            let is_low = self.value(&guard.sensor).map(|level| guard.low.is_passed_by(level));
            let before = self.irrigation.dry.remove(&output.id);
            let dryness = match (is_low, before) {
                (Some(true), _) => Some(Dryness { was_low: true, good_since: None }),
                (None, _) => Some(Dryness { good_since: None, ..before.unwrap_or_default() }),
                (Some(false), Some(Dryness { was_low: true, good_since })) => {
                    let since = good_since.unwrap_or(now);
                    let is_over = self.timer.reached(since + guard.recover);
                    (!is_over).then_some(Dryness { was_low: true, good_since: Some(since) })
                }
                (Some(false), _) => None,
            };
            self.irrigation.dry.extend(dryness.map(|dryness| (output.id, dryness)));
            let is_alarming = dryness.is_some_and(|own| {
                own.was_low || self.timer.reached(self.clock.started_at() + FIRST_READING)
            });
            if is_alarming != self.is_raised(AlarmKind::DryRun(output.id)) {
                let message =
                    format!("{} is kept off: its water is low, or the level is unknown.", output.name);
                self.set_condition(AlarmKind::DryRun(output.id), is_alarming.then_some(message));
            }
        }
    }

    pub(crate) fn is_dry(&self, index: usize) -> bool {
        self.irrigation.dry.contains_key(&self.site.outputs[index].id)
    }

    pub(crate) fn has_rivals(&self, index: usize) -> bool {
        self.plumbing.pipework.rivals.contains_key(&index)
    }

    /// It is on under a lease, and not merely waiting to close.
    fn has_its_turn(&self, index: usize) -> bool {
        self.outputs[index].relay.is_told_on() && self.outputs[index].released_at.is_none()
    }

    pub(super) fn guarded_and_leased(&self) -> Vec<usize> {
        let leased = self.outputs.awake_states().filter(|(_, state)| state.is_leased(self.now.mono));
        leased.map(|(index, _)| index).filter(|&index| self.plumbing.pipework.is_guarded[index]).collect()
    }

    /// What keeps this output from being on now.
    pub(crate) fn interlocked(&self, index: usize) -> Option<Hold> {
        self.plumbing.pipework.is_guarded[index].then_some(())?;
        let mut running = self.guarded_and_leased();
        // Whichever was on first stays on, so one that is only now due is not in its way.
        running.retain(|&other| self.has_its_turn(other) || !self.has_its_turn(index));
        self.obstacle(index, &running)
    }

    pub(super) fn obstacle(&self, index: usize, running: &[usize]) -> Option<Hold> {
        let (outputs, pipework) = (&self.site.outputs, &self.plumbing.pipework);
        pipework.is_guarded[index].then_some(())?;
        let own = [index, self.plumbing.pump_of(index)];
        if let Some(dry) = own.into_iter().find(|&at| self.is_dry(at)) {
            return Some(Hold::Dry { name: outputs[dry].name.clone() });
        }
        let has_rivals = own.iter().any(|&at| self.has_rivals(at));
        let may_clash = |at: usize| at != index && (has_rivals || self.plumbing.pump_of(at) == own[1]);
        let others: Vec<_> = running.iter().filter(|&&at| may_clash(at)).map(|&at| &outputs[at]).collect();
        if !others.is_empty()
            && let Some(clash) = self.site.clash(&outputs[index], &others)
        {
            return Some(Hold::Clash(clash));
        }
        // Break before make: a rival must have confirmed that it is off.
        let mut rivals = own.iter().filter_map(|at| pipework.rivals.get(at)).flatten();
        let rival = rivals.find(|&&rival| !self.outputs[rival].relay.is_known_off())?;
        (!self.has_its_turn(index)).then(|| Hold::Clash(Clash::Excluded { by: outputs[*rival].name.clone() }))
    }

    /// Whichever was on first stays on.
    pub(super) fn enforce_interlocks(&mut self) {
        let now = self.now.mono;
        let mut wanted = self.guarded_and_leased();
        wanted.sort_by_key(|&index| {
            if self.has_its_turn(index) { (0, self.outputs[index].relay.switched_at) } else { (1, now) }
        });
        let mut running: Vec<usize> = Vec::new();
        for index in wanted {
            running.retain(|&other| self.outputs[other].is_leased(now));
            match self.obstacle(index, &running) {
                _ if !self.outputs[index].is_leased(now) => {}
                None => running.push(index),
                Some(why) => {
                    let leases = self.outputs[index].leases.iter().filter(|lease| lease.from <= now);
                    let passes: Vec<_> =
                        leases.filter_map(|lease| self.pass_position(lease.step?.0)).collect();
                    passes.into_iter().for_each(|position| self.hold_pass(position, why.clone()));
                    if self.is_worth_waiting(index, &why) {
                        self.queue_runs(index, &why);
                    }
                    self.end_leases(index, &Ending::Held(why), |lease| lease.from <= now);
                }
            }
        }
    }
}

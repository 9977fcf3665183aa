//! Changing the site under running equipment. Outputs that the change disturbs are drained first,
//! on their old wiring; the others keep their deadlines.

use std::sync::Arc;

use headgate_hal::Reported;
use headgate_site::{Output, OutputId, Site};

use super::lease::OutputState;
use super::plumbing::Plumbing;
use super::relay::{Agreement, CONFIRM_WITHIN, Relay, Target};
use super::{AlarmKind, Controller, Effect, Ending, Refusal};

#[derive(Clone, Debug)]
pub(super) struct Drain {
    outputs: Vec<OutputId>,
    reported: bool,
}

impl Drain {
    pub fn holds(&self, output: OutputId) -> bool {
        self.outputs.contains(&output)
    }
}

impl Controller {
    pub(super) fn begin_drain(&mut self, outputs: Vec<OutputId>, why: Ending) {
        for &output in &outputs {
            if let Some(index) = self.plumbing.index(output) {
                self.end_with_valves(index, &why, |_| true);
            }
        }
        self.drain = Some(Drain { outputs, reported: false });
    }

    pub(super) fn shut_down(&mut self) {
        if !std::mem::replace(&mut self.shutting_down, true) {
            let running = self.record_passes();
            self.interrupted.extend(running);
        }
        self.begin_drain(self.site.outputs.iter().map(|output| output.id).collect(), Ending::Interrupted);
        self.memory_changed = true;
    }

    pub(super) fn report_drained(&mut self) {
        let Some(drain) = self.drain.as_mut().filter(|drain| !drain.reported) else { return };
        let mut unconfirmed = Vec::new();
        for (&output, index) in drain.outputs.iter().filter_map(|id| Some((id, self.plumbing.index(*id)?))) {
            for relay in self.outputs[index].relays() {
                match relay.agreement {
                    _ if relay.target != Some(Target::Off) => return,
                    Agreement::Confirmed(_) => {}
                    Agreement::Unconfirmed(since) if self.timer.reached(since + CONFIRM_WITHIN) => {
                        unconfirmed.push(output)
                    }
                    Agreement::Unconfirmed(_) => return,
                }
            }
        }
        unconfirmed.dedup();
        drain.reported = true;
        self.effects.push(Effect::Drained { unconfirmed });
    }

    pub(super) fn install(&mut self, site: Arc<Site>) -> Result<(), Refusal> {
        let old = self.site.clone();
        let disturbed = old.disturbed_by(&site);
        let leaving = || {
            old.outputs.iter().zip(self.outputs.iter()).filter(|(output, _)| disturbed.contains(&output.id))
        };
        let drained = |id| self.drain.as_ref().is_some_and(|drain| drain.reported && drain.holds(id));
        let is_idle =
            |state: &OutputState| state.leases.is_empty() && state.relays().all(Relay::is_known_off);
        if let Some((output, _)) = leaving().find(|(output, state)| !drained(output.id) && !is_idle(state)) {
            return Err(Refusal::StillOn(output.name.clone()));
        }
        let abandoned: Vec<_> = leaving()
            .filter(|(_, state)| state.relays().any(Relay::may_be_on))
            .map(|(output, _)| output)
            .collect();
        for output in abandoned {
            let message = format!(
                "{} was rewired or removed without confirming that it was off. Check it.",
                output.name
            );
            self.raise(AlarmKind::Abandoned(output.id), message);
        }
        self.clear(|kind| matches!(kind, AlarmKind::NotObeying(output) | AlarmKind::NotAnswering(output) if disturbed.contains(&output)), None);
        self.cancel_interrupted(&disturbed);

        let state = |output: &Output| match self.plumbing.index(output.id).map(|index| &self.outputs[index]) {
            Some(state) if disturbed.contains(&output.id) => state.rewired(output, self.now.mono),
            Some(state) => state.clone(),
            None => OutputState::new(output, self.now.mono),
        };
        self.outputs = site.outputs.iter().map(state).collect();
        self.calendar.follow_edits(&old, &site, self.now);
        self.readings.follow_edits(&old, &site, self.now.mono);
        self.plumbing = Arc::new(Plumbing::of(&site));
        self.site = site;
        self.follow_button_edit(&old);
        if !self.shutting_down {
            self.drain = None;
        }
        self.follow_edits(&old.sequences);
        self.follow_function_edits(&old);
        self.follow_water_edits(&old);
        self.review_alarms();
        self.memory_changed = true;
        Ok(())
    }
}

impl Relay {
    /// Whether there is a reason to think so. A device that has never answered gives none.
    fn may_be_on(&self) -> bool {
        match self.reported {
            Reported::On => true,
            _ => self.obeyed_at.is_none() && self.on_may_have_arrived(),
        }
    }
}

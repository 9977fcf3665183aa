//! Runs a controller ahead of time against devices that obey at once.

use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use headgate_hal::{Reported, Switch};
use jiff::Timestamp;

use super::relay::Relay;
use super::{Boot, Commanded, Controller, Effect, Entry, Event, Mono, Now, Refusal, Voucher};
use crate::site::{DAY, OutputId, Site};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switching {
    pub at: Timestamp,
    pub output: OutputId,
    pub state: Commanded,
}

/// A copy of a controller, and what it has done since it was copied.
pub struct Forecast {
    controller: Controller,
    now: Now,
    on: HashSet<OutputId>,
    pub switchings: Vec<Switching>,
    pub entries: Vec<Entry>,
}

impl Forecast {
    pub fn from(controller: &Controller, now: Now) -> Self {
        let outputs = controller.site.outputs.iter().zip(&controller.outputs);
        let is_on =
            |relay: &Relay| relay.is_told_on() || (relay.target.is_none() && relay.reported == Reported::On);
        let on = outputs.filter(|(_, state)| is_on(&state.relay)).map(|(output, _)| output.id).collect();
        let now = Now { mono: now.mono.max(controller.now.mono), ..now };
        Self { controller: controller.clone(), now, on, switchings: Vec::new(), entries: Vec::new() }
    }

    /// A site that has been running undisturbed for long enough that a pass which began the
    /// evening before `from` is in it.
    pub fn of_site(site: Arc<Site>, from: Timestamp) -> Self {
        let start = Now { mono: Mono::default(), wall: from };
        let boot = Boot { voucher: Some(Voucher::Person), ..Boot::default() };
        let warm_up = start.at(start.mono - 2 * DAY);
        let mut forecast = Self::from(&Controller::new(site, boot, warm_up), warm_up);
        forecast.run_until(from);
        forecast.switchings.clear();
        forecast.entries.clear();
        forecast
    }

    pub fn controller(&self) -> &Controller {
        &self.controller
    }

    pub fn apply(&mut self, event: Event) -> Result<(), Refusal> {
        let mut refusal = None;
        let mut events = VecDeque::from([event]);
        while let Some(event) = events.pop_front() {
            let response = self.controller.handle(event, self.now);
            refusal = refusal.or(response.refusal);
            events.extend(response.effects.into_iter().filter_map(|effect| self.perform(effect)));
        }
        refusal.map_or(Ok(()), Err)
    }

    pub fn run_for(&mut self, duration: Duration) {
        self.run_until(self.now.wall_at(self.now.mono + duration));
    }

    /// Up to `end`, but not including it.
    pub fn run_until(&mut self, end: Timestamp) {
        let end = self.now.mono_at(end);
        while self.now.mono < end {
            // A tick is never refused.
            self.apply(Event::Tick).ok();
            self.now = self.now.at(self.controller.wake_at().map_or(end, |wake| wake.min(end)));
        }
    }

    fn perform(&mut self, effect: Effect) -> Option<Event> {
        let command = match effect {
            Effect::Switch(command) => command,
            Effect::Log(entry) => {
                self.entries.push(entry);
                return None;
            }
            Effect::Started(_) | Effect::Save | Effect::Drained { .. } => return None,
        };
        let output = command.relay.into();
        let (changed, state, reported) = match command.switch {
            Switch::On { .. } | Switch::Level { .. } => (self.on.insert(output), Commanded::On, Reported::On),
            Switch::Off => (self.on.remove(&output), Commanded::Off, Reported::Off),
        };
        if changed {
            self.switchings.push(Switching { at: self.now.wall, output, state });
        }
        Some(Event::Relay { output, state: reported, after: command.id })
    }
}

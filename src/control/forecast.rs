//! Runs a controller ahead of time against devices that obey at once.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use headgate_hal::Reported;
use headgate_site::{DAY, OutputId, Percent, Site};
use jiff::Timestamp;

use super::lease::Contact;
use super::relay::Relay;
use super::{Boot, Commanded, Controller, Direction, Effect, Entry, Event, Mono, Now, Refusal, Voucher};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switching {
    pub at: Timestamp,
    pub output: OutputId,
    pub state: Commanded,
    /// Set for an "on" below 100.
    pub level: Option<Percent>,
    /// Set for a motor.
    pub direction: Option<Direction>,
}

impl Switching {
    /// A relay, by its driver's id, has gone to this level.
    pub(super) fn of(site: &Site, at: Timestamp, point: OutputId, percent: u8) -> Option<Self> {
        let output = site.output(point).or_else(|| site.output(point.twin()))?;
        let direction = if output.id == point { Direction::Opening } else { Direction::Closing };
        Some(Self {
            at,
            output: output.id,
            state: if percent == 0 { Commanded::Off } else { Commanded::On },
            level: (1..100).contains(&percent).then(|| Percent::of_share(f64::from(percent) / 100.0)),
            direction: output.motor.map(|_| direction),
        })
    }

    /// What follows the output's name: `on`, `on at 40%`, `opening`, `halted`.
    pub fn word(&self) -> String {
        match (self.state, self.direction, self.level) {
            (Commanded::Off, Some(_), _) => "halted".to_owned(),
            (Commanded::Off, None, _) => "off".to_owned(),
            (Commanded::On, Some(direction), _) => direction.word().to_owned(),
            (Commanded::On, None, Some(level)) => format!("on at {level}"),
            (Commanded::On, None, None) => "on".to_owned(),
        }
    }
}

impl Controller {
    /// Whether a trigger or a rival acts on this relay's answer. The daemon decides after each answer, and what
    /// it decides after one of these can change what the next leads to.
    fn is_waited_on(&self, point: OutputId) -> bool {
        let Some((index, _)) = self.contact(point) else { return false };
        let output = Some(self.site.outputs[index].id);
        self.has_rivals(index)
            || self.site.functions.iter().any(|function| function.active && function.rule.watched() == output)
    }
}

/// A copy of a controller, and what it has done since it was copied.
pub struct Forecast {
    controller: Controller,
    now: Now,
    /// The level of each relay that is on.
    on: HashMap<OutputId, u8>,
    pub switchings: Vec<Switching>,
    pub entries: Vec<Entry>,
}

impl Forecast {
    pub fn from(controller: &Controller, now: Now) -> Self {
        let percent = |relay: &Relay| {
            let found_on = relay.target.is_none() && relay.reported == Reported::On;
            relay.level().or(found_on.then_some(Percent::FULL)).map(u8::from)
        };
        let on = controller.outputs.iter().enumerate().flat_map(|(index, state)| {
            let relays = state.relays().zip([Contact::Active, Contact::Idle]);
            relays
                .filter_map(move |(relay, contact)| Some((controller.point(index, contact), percent(relay)?)))
        });
        let on = on.collect();
        let now = Now { mono: now.mono.max(controller.now.mono), ..now };
        let mut controller = Controller { is_forecast: true, ..controller.clone() };
        controller.button.expect_nothing();
        Self { controller, now, on, switchings: Vec::new(), entries: Vec::new() }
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

    pub fn outputs_on(&self) -> Vec<OutputId> {
        let owner = |(point, level): (&OutputId, &u8)| {
            Switching::of(&self.controller.site, self.now.wall, *point, *level)
        };
        self.on.iter().filter_map(owner).map(|switching| switching.output).collect()
    }

    pub fn apply(&mut self, event: Event) -> Result<(), Refusal> {
        let mut refusal = None;
        let mut events = VecDeque::from([event]);
        while let Some(event) = events.pop_front() {
            // Devices that answer at the same moment cost one round of decisions.
            if let Event::Relay { output, state, after } = &event
                && !events.is_empty()
                && !self.controller.is_waited_on(*output)
            {
                self.controller.take_report(*output, *state, *after);
                continue;
            }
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
        let point = command.relay.into();
        let percent = command.switch.percent();
        let before = if percent == 0 { self.on.remove(&point) } else { self.on.insert(point, percent) };
        if before.unwrap_or(0) != percent {
            self.switchings.extend(Switching::of(&self.controller.site, self.now.wall, point, percent));
        }
        let reported = if percent == 0 { Reported::Off } else { Reported::On };
        Some(Event::Relay { output: point, state: reported, after: command.id })
    }
}

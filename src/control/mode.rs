//! Taking outputs away from automation: hand, the maintenance lock, and the rain delay.

use std::time::Duration;

use headgate_site::{DAY, LONGEST_RUN, Name, OutputId};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::pass::Origin;
use super::{Controller, Ending, FlowFault, Happening, Mono, Now, Refusal};

pub const LONGEST_RAIN_DELAY: Duration = Duration::from_secs(30 * DAY.as_secs());

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    Auto,
    /// Automation leaves it alone for this long. People can still run it.
    Hand(Duration),
    /// Nothing runs it until a person chooses another mode.
    Off,
}

/// An output that is not in auto. As it is saved and shown, `Hand` holds the time that is left.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ModeStatus {
    pub mode: Mode,
    pub by: Name,
    pub since: Timestamp,
    pub until: Option<Timestamp>,
    /// Set if the flow watch locked it, and no person.
    #[serde(default)]
    pub fault: Option<FlowFault>,
}

#[derive(Clone, Debug)]
pub(super) struct Taken {
    pub by: Name,
    since: Timestamp,
    /// `None` for a lock.
    pub until: Option<Mono>,
    pub fault: Option<FlowFault>,
}

/// It goes by the wall clock, like the starts that it holds back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RainDelay {
    pub until: Timestamp,
    pub by: Name,
    pub since: Timestamp,
}

impl Taken {
    pub fn for_fault(fault: FlowFault, now: Now) -> Self {
        Self { by: Name::literal("the flow watch"), since: now.wall, until: None, fault: Some(fault) }
    }

    pub fn is_a_persons_lock(&self) -> bool {
        self.is_lock() && self.fault.is_none()
    }

    pub fn is_lock(&self) -> bool {
        self.until.is_none()
    }

    pub fn status(&self, now: Now) -> ModeStatus {
        ModeStatus {
            mode: self.until.map_or(Mode::Off, |until| Mode::Hand(until.since(now.mono))),
            by: self.by.clone(),
            since: self.since,
            until: self.until.map(|until| now.wall_at(until)),
            fault: self.fault,
        }
    }

    pub fn recalled(saved: ModeStatus, now: Now) -> Self {
        let until = match (saved.mode, saved.until) {
            // The clock may have booted in the past.
            (Mode::Hand(left), Some(until)) => Some(now.mono_at(until).min(now.mono + left)),
            _ => None,
        };
        Self { by: saved.by, since: saved.since, until, fault: saved.fault }
    }
}

impl Controller {
    /// The rain delay, if it holds at that time.
    pub fn rain_delay(&self, at: Timestamp) -> Option<&RainDelay> {
        self.rain_delay.as_ref().filter(|delay| delay.until > at)
    }

    pub(super) fn set_mode(&mut self, output: OutputId, mode: Mode, by: Name) -> Result<(), Refusal> {
        let (index, now) = (self.index(output)?, self.now);
        let taken = |until| Some(Taken { by: by.clone(), since: now.wall, until, fault: None });
        let state = &mut self.outputs[index];
        match mode {
            Mode::Auto => (state.taken, state.held_back_until) = (None, None),
            Mode::Hand(duration) if duration.is_zero() || duration > LONGEST_RUN => {
                return Err(Refusal::OutOfBounds { what: "Hand", longest: LONGEST_RUN });
            }
            Mode::Hand(duration) => state.taken = taken(Some(now.mono + duration)),
            // Who locked it first, and when, stays on show.
            Mode::Off => state.taken = state.taken.take().filter(Taken::is_a_persons_lock).or(taken(None)),
        }
        let name = self.site.outputs[index].name.clone();
        self.log(Happening::ModeSet { name, mode, by: Some(by.clone()) });
        match mode {
            Mode::Auto => {}
            Mode::Hand(duration) => self.end_with_valves(index, &Ending::InHand { by }, |lease| {
                !lease.is_by_hand() && lease.from < now.mono + duration
            }),
            Mode::Off => self.end_everything_on(index, &Ending::Locked { by }),
        }
        self.memory_changed = true;
        Ok(())
    }

    pub(super) fn expire_hand(&mut self, index: usize) {
        let is_over = |taken: &mut Taken| taken.until.is_some_and(|until| self.timer.reached(until));
        if self.outputs[index].taken.take_if(is_over).is_some() {
            let name = self.site.outputs[index].name.clone();
            self.log(Happening::ModeSet { name, mode: Mode::Auto, by: None });
            self.memory_changed = true;
        }
    }

    pub(super) fn set_rain_delay(&mut self, until: Option<Timestamp>, by: Name) -> Result<(), Refusal> {
        let end = until.map(|until| self.now.mono_at(until));
        if end.is_some_and(|end| end <= self.now.mono || end > self.now.mono + LONGEST_RAIN_DELAY) {
            return Err(Refusal::OutOfBounds { what: "A rain delay", longest: LONGEST_RAIN_DELAY });
        }
        self.rain_delay = until.map(|until| RainDelay { until, by: by.clone(), since: self.now.wall });
        self.log(Happening::RainDelaySet { length: end.map(|end| end.since(self.now.mono)), by: by.clone() });
        self.memory_changed = true;

        let Some(end) = end else { return Ok(()) };
        let by_hand = self.passes.iter().filter(|pass| matches!(pass.origin, Origin::Hand(_)));
        let by_hand: Vec<_> = by_hand.map(|pass| pass.sequence).collect();
        let why = Ending::RainDelay { by };
        for index in self.outputs.awake() {
            if self.site.outputs[index].waits_for_rain() {
                self.end_leases(index, &why, |lease| {
                    let is_a_persons =
                        lease.is_by_hand() || lease.step.is_some_and(|(of, _)| by_hand.contains(&of));
                    !is_a_persons && lease.from < end
                });
            }
        }
        Ok(())
    }
}

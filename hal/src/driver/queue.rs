//! The commands waiting for one bus: at most one for each relay, "off" first.

use std::collections::VecDeque;

use tokio::time::Instant;

use super::ON_EXPIRES;
use crate::{Command, Switch};

pub(super) struct Queued {
    pub command: Command,
    pub given: Instant,
}

impl Queued {
    pub fn is_late(&self) -> bool {
        self.command.switch != Switch::Off && self.given.elapsed() > ON_EXPIRES
    }
}

#[derive(Default)]
pub(super) struct Queue {
    offs: VecDeque<Queued>,
    ons: VecDeque<Queued>,
}

impl Queue {
    /// A repeat keeps its place, so that repeating a pump's "off" cannot put it behind its valve's.
    pub fn push(&mut self, new: Queued) {
        let (same, opposite) = match new.command.switch {
            Switch::Off => (&mut self.offs, &mut self.ons),
            Switch::On { .. } | Switch::Level { .. } => (&mut self.ons, &mut self.offs),
        };
        opposite.retain(|old| old.command.relay != new.command.relay);
        match same.iter_mut().find(|old| old.command.relay == new.command.relay) {
            Some(old) => *old = new,
            None => same.push_back(new),
        }
    }

    pub fn pop(&mut self) -> Option<Queued> {
        self.offs.pop_front().or_else(|| self.ons.pop_front())
    }

    pub fn is_on_next(&self) -> bool {
        self.offs.is_empty() && !self.ons.is_empty()
    }

    pub fn is_empty(&self) -> bool {
        self.offs.is_empty() && self.ons.is_empty()
    }
}

//! One relay: what it was told, what it said, and when to tell it again.

use std::time::Duration;

use headgate_hal::{CommandId, Delivery, Fault, Reported};
use headgate_site::Percent;

use super::Mono;

/// A device that has not confirmed a command after this long is not obeying.
pub const CONFIRM_WITHIN: Duration = Duration::from_secs(5);
const SLOWEST_RETRY: Duration = Duration::from_secs(10);

#[derive(Clone, Debug)]
pub(super) struct Relay {
    /// `None` until the first command after a start or a rewiring.
    pub target: Option<Target>,
    pub reported: Reported,
    pub agreement: Agreement,
    /// When it was last told to change between on and off.
    pub switched_at: Mono,
    /// The start of the unbroken on-time that `max_on` caps.
    pub on_since: Option<Mono>,
    /// While on: the earliest time at which the device's own timer may switch it off.
    pub held_until: Mono,
    /// When it first confirmed its target after `switched_at`.
    pub obeyed_at: Option<Mono>,
    /// Since when it has confirmed nothing, however often its target has changed.
    pub doubted_since: Option<Mono>,
    pub fault: Option<Fault>,
    /// Its last definite word was "on", or an earlier daemon had it on.
    pub seen_on: bool,
    /// It has been neither told nor found on since it last confirmed "off".
    pub was_idle: bool,
    /// "On" commands of the latest run that may have arrived.
    ons_in_doubt: u32,
    /// Reports that predate this command speak of an earlier target.
    switched_by: CommandId,
    latest_on: Option<(CommandId, CommandId)>,
    /// A report after this command, or a later one, shows that the device has its current target.
    unanswered: Option<CommandId>,
    sent_at: Mono,
    attempts: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Target {
    On { limit: Mono, level: Percent },
    Off,
}

/// Whether the device's last word matches its target, and since when.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Agreement {
    Confirmed(Mono),
    Unconfirmed(Mono),
}

impl Relay {
    pub fn new(now: Mono) -> Self {
        Self {
            target: None,
            reported: Reported::Unknown,
            agreement: Agreement::Unconfirmed(now),
            switched_at: now,
            on_since: None,
            held_until: now,
            obeyed_at: None,
            doubted_since: None,
            fault: None,
            seen_on: false,
            was_idle: true,
            ons_in_doubt: 0,
            switched_by: CommandId::default(),
            latest_on: None,
            unanswered: None,
            sent_at: now,
            attempts: 0,
        }
    }

    pub fn is_told_on(&self) -> bool {
        matches!(self.target, Some(Target::On { .. }))
    }

    pub fn level(&self) -> Option<Percent> {
        match self.target? {
            Target::On { level, .. } => Some(level),
            Target::Off => None,
        }
    }

    pub fn is_confirmed(&self) -> bool {
        matches!(self.agreement, Agreement::Confirmed(_))
    }

    pub fn is_overdue(&self, now: Mono) -> bool {
        matches!(self.agreement, Agreement::Unconfirmed(since) if since + CONFIRM_WITHIN <= now)
    }

    pub fn is_known_off(&self) -> bool {
        self.off_since().is_some()
    }

    /// It is off, as it was told to be, and there is nothing to repeat or to wait for.
    pub fn is_at_rest(&self) -> bool {
        self.is_known_off() && self.was_idle && self.unanswered.is_none() && self.on_since.is_none()
    }

    /// When it confirmed that it is off, as it was told to be.
    pub fn off_since(&self) -> Option<Mono> {
        match self.agreement {
            Agreement::Confirmed(since) if self.target == Some(Target::Off) => Some(since),
            _ => None,
        }
    }

    /// An earlier daemon had it on.
    pub fn inherit_run(&mut self) {
        (self.ons_in_doubt, self.seen_on, self.was_idle) = (1, true, false);
    }

    /// When it confirmed that it is on, as it was told to be.
    pub fn open_since(&self) -> Option<Mono> {
        match self.agreement {
            Agreement::Confirmed(since) if self.is_told_on() => Some(since),
            _ => None,
        }
    }

    pub fn on_may_have_arrived(&self) -> bool {
        self.ons_in_doubt > 0
    }

    /// When to repeat the command, if it needs repeating.
    pub fn retry_at(&self) -> Option<Mono> {
        if self.is_confirmed() && self.unanswered.is_none() {
            return None;
        }
        let pause = match self.attempts {
            0 => Duration::ZERO,
            1..=4 => Duration::from_secs(1),
            attempts => Duration::from_secs(attempts.into()).min(SLOWEST_RETRY),
        };
        Some(self.sent_at + pause)
    }

    pub fn sent(&mut self, id: CommandId, target: Target, now: Mono) {
        let on = target != Target::Off;
        let was_off = self.is_known_off();
        if self.target.is_none() || on != self.is_told_on() {
            self.agreement = Agreement::Unconfirmed(now);
            (self.switched_at, self.switched_by) = (now, id);
            (self.obeyed_at, self.attempts) = (None, 0);
            self.doubted_since.get_or_insert(now);
        }
        if let Target::On { limit, level } = target {
            if self.level().is_some_and(|told| told != level) {
                (self.agreement, self.switched_by, self.attempts) = (Agreement::Unconfirmed(now), id, 0);
                self.doubted_since.get_or_insert(now);
            }
            self.was_idle = false;
            if !self.is_told_on() {
                self.ons_in_doubt = 0;
                self.on_since.get_or_insert(now);
            }
            // A shorter limit counts as soon as it is sent, a longer one only once it is answered.
            self.held_until = if was_off { limit } else { self.held_until.min(limit) };
            self.ons_in_doubt += 1;
            self.latest_on = Some((self.switched_by, id));
        }
        if self.target != Some(target) || self.unanswered.is_none() {
            self.unanswered = Some(id);
        }
        (self.target, self.sent_at) = (Some(target), now);
        self.attempts += 1;
        self.note_break();
    }

    /// Moves the limit of a device that has no timer to tell.
    pub fn extend(&mut self, limit: Mono, level: Percent) {
        (self.target, self.held_until) = (Some(Target::On { limit, level }), limit);
    }

    pub fn report(&mut self, state: Reported, after: CommandId, now: Mono) {
        let changed = std::mem::replace(&mut self.reported, state) != state;
        if after >= self.switched_by {
            let agrees = matches!(
                (self.target, state),
                (Some(Target::On { .. }), Reported::On) | (Some(Target::Off), Reported::Off)
            );
            match (agrees, self.agreement) {
                (true, Agreement::Unconfirmed(_)) => {
                    (self.agreement, self.doubted_since) = (Agreement::Confirmed(now), None)
                }
                (false, Agreement::Confirmed(_)) => {
                    (self.agreement, self.doubted_since) = (Agreement::Unconfirmed(now), Some(now))
                }
                _ => {}
            }
            if agrees {
                self.obeyed_at.get_or_insert(now);
                self.fault = None;
            }
            // A change may have been found by a poll, which does not show that a longer limit arrived.
            let is_longer = matches!(self.target, Some(Target::On { limit, .. }) if limit > self.held_until);
            if agrees && !(changed && is_longer) {
                self.note_answer(after);
            } else {
                self.write_off(after);
            }
        }
        if state != Reported::Unknown {
            self.seen_on = state == Reported::On;
            self.was_idle = self.is_known_off() || (self.was_idle && !self.seen_on);
        }
        // A device that turns up on when it should be off is told at once, and a pump rests anew.
        if changed && state == Reported::On && self.target == Some(Target::Off) && after >= self.switched_by {
            (self.attempts, self.obeyed_at) = (0, None);
        }
        self.note_break();
    }

    pub fn failed(&mut self, command: CommandId, delivery: Delivery, fault: Fault) {
        let was_on = self.latest_on.is_some_and(|(first, last)| (first..=last).contains(&command));
        if was_on && delivery == Delivery::NotSent {
            self.ons_in_doubt = self.ons_in_doubt.saturating_sub(1);
        }
        self.write_off(command);
        self.fault = Some(fault);
    }

    /// A later report with this `after` would not show that the command took effect.
    fn write_off(&mut self, command: CommandId) {
        self.unanswered = self.unanswered.map(|id| id.max(CommandId(command.0 + 1)));
    }

    fn note_answer(&mut self, after: CommandId) {
        if self.target == Some(Target::Off) || self.unanswered.is_none_or(|id| after >= id) {
            (self.unanswered, self.attempts) = (None, 1);
            if let Some(Target::On { limit, .. }) = self.target {
                self.held_until = limit;
            }
        }
    }

    fn note_break(&mut self) {
        if !self.is_told_on() && self.reported != Reported::On {
            self.on_since = None;
        }
    }
}

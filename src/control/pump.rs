//! The interlock between a pump and its valves.
//!
//! ```text
//! valve  ──┤ on ── confirmed ─────────────────────────── off ├──
//! pump                 ├─ lead ─┤ on ──── off, confirmed ├─ lag ─┤
//! ```

use std::time::Duration;

use headgate_hal::Reported;

use super::calendar::BACK_TO_BACK;
use super::drive::TIMER_MARGIN;
use super::lease::unbroken_until;
use super::orders::Booking;
use super::relay::{Agreement, CONFIRM_WITHIN, Target};
use super::time::Timer;
use super::{Controller, Ending, Happening, Mono, WaterEvent};

/// How long a finished valve stays open for the next one to confirm, before the pump is stopped instead.
const HANDOVER: Duration = Duration::from_secs(3);
/// The longest that a finished valve stays open for its pump, before the lag.
pub(super) const LONGEST_WAIT: Duration = HANDOVER.saturating_add(CONFIRM_WITHIN);
/// A pump's own timer ends this much earlier than the lag demands: its command may take 2 s to
/// arrive, and two devices never keep quite the same time.
const TIMER_SKEW: Duration = Duration::from_secs(3);

impl Controller {
    /// The limit for the pump's own timer if it is to run now, or `None` if it is to be off.
    pub(super) fn pump_limit(&mut self, pump: usize) -> Option<Mono> {
        let is_called_for =
            self.outputs[pump].is_leased(self.now.mono) || self.awake_valves(pump).next().is_some();
        if !is_called_for || self.stuck_valve(pump).is_some() || self.is_dry(pump) {
            return None;
        }
        let running = self.outputs[pump].relay.is_told_on();
        let own = self.outputs[pump].is_leased(self.now.mono).then(|| self.timer_limit(pump));
        let limit = own.max(self.limit_from_valves(pump, running || own.is_some()))?;
        let rested = running || self.timer.reached(self.rested_at(pump));
        rested.then(|| self.capped(pump, limit - TIMER_MARGIN) + TIMER_MARGIN)
    }

    pub(super) fn rested_at(&self, pump: usize) -> Mono {
        let relay = &self.outputs[pump].relay;
        relay.obeyed_at.unwrap_or(relay.switched_at) + self.plumbing.timing(pump).rest
    }

    /// As a valve opens.
    pub(super) fn note_resting_pump(&mut self, valve: usize) {
        let Some(pump) = self.plumbing.supply(valve) else { return };
        let left = self.rested_at(pump).since(self.now.mono);
        if !self.outputs[pump].relay.is_told_on() && left > self.plumbing.timing(pump).lead {
            let (own, pump) = (&self.site.outputs[valve], self.site.outputs[pump].name.clone());
            let rests = WaterEvent::PumpRests { output: own.id, name: own.name.clone(), pump, left };
            self.log(Happening::Water(rests));
        }
    }

    /// When the pump must be off, lest this valve's own timer close it first.
    fn before_its_timer(&self, valve: usize, pump: usize) -> Mono {
        self.outputs[valve].relay.held_until - self.plumbing.timing(pump).lag - TIMER_SKEW
    }

    fn limit_from_valves(&mut self, pump: usize, running: bool) -> Option<Mono> {
        let now = self.now.mono;
        let timing = self.plumbing.timing(pump);
        let (mut limit, mut led) = (None, running);
        let mut timer = self.timer.clone();
        for (index, valve) in self.awake_valves(pump) {
            let open_since = valve.relay.open_since().filter(|_| !self.was_opened_on_trial(index));
            let Some(opened) = open_since else { continue };
            let before_its_timer = self.before_its_timer(index, pump);
            let handed_over = valve.released_at.map(|released| released + HANDOVER);
            if timer.reached(before_its_timer) || handed_over.is_some_and(|at| timer.reached(at)) {
                continue;
            }
            led = led || (handed_over.is_none() && timer.reached(opened + timing.lead));
            limit = limit.max(Some(
                handed_over.map_or(before_its_timer, |at| before_its_timer.min(at + TIMER_MARGIN)),
            ));
        }
        if limit.is_none() || !led {
            self.timer = timer;
            if running && self.awake_valves(pump).any(|(_, valve)| valve.is_leased(now)) {
                self.outputs[pump].ending = Ending::NoOpenValve;
            }
            return None;
        }
        let mut open_until = self.open_path_until(pump, &[], &mut timer);
        // A pass that is about to begin may carry on where the leases end.
        if timer.reached(open_until - timing.lag) {
            let coming = self.coming_bookings(open_until + BACK_TO_BACK);
            open_until = self.open_path_until(pump, &coming, &mut timer);
        }
        self.timer = timer;
        limit.filter(|_| !self.timer.reached(open_until - timing.lag))
    }

    /// Until when some valve of this pump is expected to be open, without a gap.
    pub(super) fn open_path_until(&self, pump: usize, coming: &[Booking], timer: &mut Timer) -> Mono {
        let now = self.now.mono;
        let mut periods = Vec::new();
        let awake = self.awake_valves(pump).map(|(index, _)| index);
        let booked = coming.iter().map(|(index, _)| *index);
        // One that comes twice adds the same periods again, which changes nothing.
        for index in awake.chain(booked.filter(|&index| self.plumbing.supply(index) == Some(pump))) {
            let (valve, cap) = (&self.outputs[index], self.cap(index));
            let relay = &valve.relay;
            let failing = relay.is_told_on()
                && relay.open_since().is_none()
                && (relay.obeyed_at.is_some() || timer.reached(relay.switched_at + HANDOVER));
            if !failing && self.trial_limit(index).is_none() {
                let capped =
                    |from, until: Mono| cap.filter(|&cap| from <= cap).map_or(until, |cap| until.min(cap));
                let coming = coming.iter().filter(|(booked, _)| *booked == index);
                let coming = coming.map(|(_, lease)| (lease.from - BACK_TO_BACK, lease.until));
                let leased = valve.leases.iter().map(|lease| (lease.from, lease.until));
                periods.extend(leased.chain(coming).map(|(from, until)| (from, capped(from, until))));
            }
        }
        unbroken_until(now, periods)
    }

    /// Whether an output with no lease can be switched off without leaving its pump against shut valves.
    pub(super) fn may_close(&mut self, index: usize) -> bool {
        let valve = &self.outputs[index];
        let (Some(pump), Some(released)) = (self.plumbing.supply(index), valve.released_at) else {
            return true;
        };
        // Its own timer must be known to outlast the pump's, as this valve has set it.
        let takes_over = |&other: &usize| {
            let state = &self.outputs[other];
            state.released_at.is_none()
                && state.relay.open_since().is_some()
                && self.before_its_timer(other, pump) >= released + HANDOVER + TIMER_MARGIN
        };
        let lag = self.plumbing.timing(pump).lag;
        let pump_relay = &self.outputs[pump].relay;
        let clear_at = match pump_relay.agreement {
            _ if pump_relay.target != Some(Target::Off) => None,
            Agreement::Confirmed(since) => Some(since + lag),
            // A flood is worse than a strained pump, so the wait is bounded. The pump's alarm is up by then.
            Agreement::Unconfirmed(since) => Some(since + CONFIRM_WITHIN + lag),
        };
        valve.relay.reported == Reported::Off
            || self.plumbing.valves(pump).iter().any(takes_over)
            || clear_at.is_some_and(|at| self.timer.reached(at))
            || self.timer.reached(released + LONGEST_WAIT + lag)
    }
}

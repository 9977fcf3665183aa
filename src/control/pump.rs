//! The interlock between a pump and its valves.
//!
//! ```text
//! valve  ──┤ on ── confirmed ─────────────────────────── off ├──
//! pump                 ├─ lead ─┤ on ──── off, confirmed ├─ lag ─┤
//! ```

use std::time::Duration;

use headgate_hal::Reported;

use super::drive::TIMER_MARGIN;
use super::lease::unbroken_until;
use super::relay::{Agreement, CONFIRM_WITHIN, Target};
use super::time::Timer;
use super::{Controller, Ending, Mono};

/// How long a finished valve stays open for the next one to confirm, before the pump is stopped instead.
pub(super) const HANDOVER: Duration = Duration::from_secs(3);
/// A pump's own timer ends this much earlier than the lag demands, since two devices never keep quite the same time.
const TIMER_SKEW: Duration = Duration::from_secs(1);

impl Controller {
    /// The limit for the pump's own timer if it is to run now, or `None` if it is to be off.
    pub(super) fn pump_limit(&mut self, pump: usize) -> Option<Mono> {
        let running = self.outputs[pump].relay.is_told_on();
        let own = self.outputs[pump].is_leased(self.now.mono).then(|| self.timer_limit(pump));
        let limit = own.max(self.limit_from_valves(pump, running))?;
        let rested = running || self.timer.reached(self.rested_at(pump));
        rested.then(|| self.cap(pump).map_or(limit, |cap| limit.min(cap + TIMER_MARGIN)))
    }

    pub(super) fn rested_at(&self, pump: usize) -> Mono {
        self.outputs[pump].relay.switched_at + self.plumbing.timing(pump).rest
    }

    fn limit_from_valves(&mut self, pump: usize, running: bool) -> Option<Mono> {
        let now = self.now.mono;
        let timing = self.plumbing.timing(pump);
        let mut limit = None;
        for &index in self.plumbing.valves(pump) {
            let valve = &self.outputs[index];
            let Some(opened) = valve.relay.open_since() else { continue };
            let carries_water = match valve.released_at {
                None => running || self.timer.reached(opened + timing.lead),
                Some(released) => running && !self.timer.reached(released + HANDOVER),
            };
            let before_its_timer = valve.relay.held_until - timing.lag - TIMER_SKEW;
            if carries_water && !self.timer.reached(before_its_timer) {
                limit = limit.max(Some(before_its_timer));
            }
        }
        if limit.is_none() {
            let wanted = self.plumbing.valves(pump).iter().any(|&valve| self.outputs[valve].is_leased(now));
            if running && wanted {
                self.outputs[pump].ending = Ending::NoOpenValve;
            }
            return None;
        }
        let mut timer = self.timer.clone();
        let stop_at = self.open_path_until(pump, &mut timer) - timing.lag;
        self.timer = timer;
        limit.filter(|_| !self.timer.reached(stop_at))
    }

    /// Until when some valve of this pump is expected to be open, without a gap.
    pub(super) fn open_path_until(&self, pump: usize, timer: &mut Timer) -> Mono {
        let now = self.now.mono;
        let mut periods = Vec::new();
        for &index in self.plumbing.valves(pump) {
            let (valve, cap) = (&self.outputs[index], self.cap(index));
            let relay = &valve.relay;
            let failing = relay.is_told_on()
                && relay.open_since().is_none()
                && (relay.has_obeyed || timer.reached(relay.switched_at + HANDOVER));
            if !failing {
                let capped =
                    |from, until: Mono| cap.filter(|&cap| from <= cap).map_or(until, |cap| until.min(cap));
                periods
                    .extend(valve.leases.iter().map(|lease| (lease.from, capped(lease.from, lease.until))));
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
        let takes_over = |&other: &usize| {
            let other = &self.outputs[other];
            other.released_at.is_none() && other.relay.open_since().is_some()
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
            || self.timer.reached(released + HANDOVER + CONFIRM_WITHIN + lag)
    }
}

//! Whether the wall clock can be believed. A Pi has no clock of its own, and boots in the past.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{AlarmKind, Boot, Controller, Mono, Now};

/// Counted from the machine's boot.
pub(super) const WAIT_FOR_VOUCHER: Duration = Duration::from_mins(10);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Voucher {
    Ntp,
    Rtc,
    Person,
}

/// ```text
/// Waiting ── ten minutes, and not before the last saved time ──► Assumed
///    └─────────────── NTP, an RTC or a person ──► Vouched ◄─────────┘
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ClockTrust {
    Waiting,
    Assumed,
    Vouched(Voucher),
}

#[derive(Clone)]
pub(super) struct Clock {
    trust: ClockTrust,
    started_at: Mono,
    assume_at: Mono,
    last_saved: Option<Timestamp>,
    pub boot_id: Option<String>,
    /// The machine has stayed up since the last save, so the wall clock has run on from it.
    same_boot: bool,
}

impl Clock {
    pub fn new(boot: &Boot, now: Now) -> Self {
        let same_boot = boot.id.is_some() && boot.id == boot.memory.boot_id;
        let mut clock = Self {
            trust: ClockTrust::Waiting,
            started_at: now.mono,
            assume_at: now.mono + WAIT_FOR_VOUCHER.saturating_sub(boot.uptime),
            last_saved: boot.memory.latest_time,
            boot_id: boot.id.clone(),
            same_boot,
        };
        if let Some(voucher) = boot.voucher.or(boot.memory.voucher.filter(|_| same_boot)) {
            clock.vouch(voucher, now);
        }
        clock
    }

    fn is_behind(&self, now: Now) -> bool {
        self.last_saved > Some(now.wall)
    }

    /// An RTC with a flat battery gives a date too, so it is not believed over the last saved one.
    fn vouch(&mut self, voucher: Voucher, now: Now) {
        if voucher != Voucher::Rtc || !self.is_behind(now) {
            self.trust = ClockTrust::Vouched(voucher);
        }
    }

    pub fn voucher(&self) -> Option<Voucher> {
        match self.trust {
            ClockTrust::Vouched(voucher) => Some(voucher),
            _ => None,
        }
    }

    pub fn started_at(&self) -> Mono {
        self.started_at
    }

    /// The time to save. A clock in doubt does not replace the last one that was believed.
    pub fn latest_time(&self, now: Now) -> Option<Timestamp> {
        if self.allows_starts() { Some(now.wall) } else { self.last_saved }
    }

    pub fn allows_starts(&self) -> bool {
        self.trust != ClockTrust::Waiting
    }

    pub fn allows_rejoining(&self) -> bool {
        self.voucher().is_some() || (self.trust == ClockTrust::Assumed && self.same_boot)
    }
}

impl Controller {
    pub fn clock_trust(&self) -> ClockTrust {
        self.clock.trust
    }

    pub(super) fn vouch(&mut self, voucher: Voucher) {
        let before = self.clock.trust;
        self.clock.vouch(voucher, self.now);
        self.memory_changed |= self.clock.trust != before;
    }

    pub(super) fn review_clock(&mut self) {
        let behind = self.clock.trust == ClockTrust::Waiting && self.clock.is_behind(self.now);
        if let Some(last_saved) = self.clock.last_saved.filter(|_| behind) {
            self.timer.wake_by(self.now.mono_at(last_saved));
        } else if self.clock.trust == ClockTrust::Waiting && self.timer.reached(self.clock.assume_at) {
            self.clock.trust = ClockTrust::Assumed;
        }
        let conditions = [
            (
                AlarmKind::ClockBehind,
                behind,
                "The clock is earlier than the last saved time, so scheduled starts wait.",
            ),
            (
                AlarmKind::ClockUnverified,
                self.clock.trust == ClockTrust::Assumed,
                "Neither NTP nor an RTC has vouched for the clock. Schedules run by it all the same.",
            ),
        ];
        for (kind, holds, fact) in conditions {
            if holds != self.is_raised(kind) {
                let message =
                    holds.then(|| format!("{fact} Check the time, then run `headgate clock --trust`."));
                self.set_condition(kind, message);
            }
        }
    }
}

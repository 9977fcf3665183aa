//! What the operating system knows of the time.

use std::time::Duration;

use headgate_control::{Mono, Now, Voucher};
use jiff::Timestamp;
use rustix::time::{ClockId, clock_gettime};
use tokio::time::Instant;

pub(super) struct Clocks {
    origin: Instant,
}

impl Clocks {
    pub fn start() -> Self {
        Self { origin: Instant::now() }
    }

    pub fn now(&self) -> Now {
        Now { mono: Mono::default() + self.origin.elapsed(), wall: Timestamp::now() }
    }

    pub fn instant(&self, mono: Mono) -> Instant {
        self.origin + mono.since(Mono::default())
    }
}

pub(super) fn boot_id() -> Option<String> {
    Some(std::fs::read_to_string("/proc/sys/kernel/random/boot_id").ok()?.trim().to_owned())
}

pub(super) fn uptime() -> Duration {
    clock_gettime(ClockId::Monotonic).try_into().unwrap_or_default()
}

pub fn clock_voucher() -> Option<Voucher> {
    let set_from_rtc =
        || std::fs::read_to_string("/sys/class/rtc/rtc0/hctosys").is_ok_and(|flag| flag.trim() == "1");
    if is_synchronised() { Some(Voucher::Ntp) } else { set_from_rtc().then_some(Voucher::Rtc) }
}

/// Every NTP client tells the kernel, so this works whichever one is installed.
#[allow(unsafe_code, reason = "no maintained crate wraps this one call")]
pub(super) fn is_synchronised() -> bool {
    // SAFETY: `timex` is plain integers, and with `modes` zero the call only fills it in.
    let state = unsafe { libc::adjtimex(&mut std::mem::zeroed()) };
    state >= 0 && state != libc::TIME_ERROR
}

//! When to try again after failures, and one log line for a whole outage.

use std::time::Duration;

use tokio::time::Instant;

use crate::Fault;

const FIRST_DELAY: Duration = Duration::from_millis(250);
/// With a connection attempt's own time-out, this makes ten seconds.
const LONGEST_DELAY: Duration = Duration::from_secs(7);

pub(crate) struct Backoff {
    subject: String,
    failures: u32,
    retry_at: Instant,
    fault: Option<Fault>,
}

impl Backoff {
    pub fn new(subject: String) -> Self {
        Self { subject, failures: 0, retry_at: Instant::now(), fault: None }
    }

    /// The first failure is retried at once and in silence: it may be one garbled frame.
    pub fn fail(&mut self, fault: &Fault) {
        self.failures = self.failures.saturating_add(1);
        let delay = self.failures.checked_sub(2).map_or(Duration::ZERO, |n| FIRST_DELAY * (1 << n.min(8)));
        self.retry_at = Instant::now() + delay.min(LONGEST_DELAY);
        self.fault = Some(fault.clone());
        if self.failures == 2 {
            tracing::warn!("{} {fault}", self.subject);
        }
    }

    pub fn recover(&mut self) {
        if self.lost().is_some() {
            tracing::info!("{} is back", self.subject);
        }
        (self.failures, self.retry_at, self.fault) = (0, Instant::now(), None);
    }

    pub fn is_failing(&self) -> bool {
        self.failures > 0
    }

    /// The latest fault, once the second try has failed too.
    pub fn lost(&self) -> Option<&Fault> {
        self.fault.as_ref().filter(|_| self.failures >= 2)
    }

    pub fn retry_at(&self) -> Instant {
        self.retry_at
    }

    pub fn may_retry(&self) -> bool {
        self.retry_at <= Instant::now()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn retries_come_at_once_then_slower_up_to_a_limit() {
        let mut backoff = Backoff::new("bus".into());
        let mut fail = || {
            backoff.fail(&Fault::Timeout);
            (backoff.retry_at() - Instant::now()).as_millis()
        };
        let delays: Vec<_> = (0..100).map(|_| fail()).collect();
        assert_eq!(delays[..7], [0, 250, 500, 1000, 2000, 4000, 7000]);
        assert_eq!(delays[99], 7000);
    }
}

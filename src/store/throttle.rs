use std::collections::HashMap;
use std::fmt::Display;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

const QUIET_FOR: Duration = Duration::from_secs(3600);
const MOST_MESSAGES: usize = 16;

/// Logs a repeated error once an hour: the log may be on the same failing card.
#[derive(Default)]
pub struct ThrottledLog(Mutex<HashMap<String, Instant>>);

impl ThrottledLog {
    pub fn error(&self, message: impl Display) {
        let message = message.to_string();
        if self.admits(&message, Instant::now()) {
            tracing::error!("{message}");
        }
    }

    fn admits(&self, message: &str, now: Instant) -> bool {
        let mut logged = self.0.lock();
        logged.retain(|_, at| now - *at < QUIET_FOR);
        let admitted = logged.len() < MOST_MESSAGES && !logged.contains_key(message);
        if admitted {
            logged.insert(message.to_owned(), now);
        }
        admitted
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_error_is_logged_once_an_hour() {
        let (log, start) = (ThrottledLog::default(), Instant::now());
        assert!(log.admits("full", start));
        assert!(log.admits("read-only", start));
        assert!(!log.admits("full", start + QUIET_FOR / 2));
        assert!(log.admits("full", start + QUIET_FOR));
    }
}

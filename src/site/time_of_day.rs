//! A wall-clock time with no date.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use jiff::civil::Time;
use serde::{Deserialize, Serialize};

pub const DAY: Duration = Duration::from_secs(86_400);

/// Whole seconds after midnight. `24:00` is the same time as `00:00`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TimeOfDay(u32);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0:?} is not a time of day; write it like 06:00 or 18:30")]
pub struct TimeOfDayError(String);

impl TimeOfDay {
    pub const MIDNIGHT: Self = Self(0);

    pub const fn hour(hour: u32) -> Self {
        Self(hour % 24 * 3600)
    }

    pub fn since_midnight(self) -> Duration {
        Duration::from_secs(self.0.into())
    }

    /// Wraps at midnight.
    pub fn plus(self, later: Duration) -> Self {
        Self(((u64::from(self.0) + later.as_secs()) % DAY.as_secs()) as u32)
    }

    /// The time until the clock next shows `end`: a whole day if it shows that now.
    pub fn until(self, end: Self) -> Duration {
        let wrap = if end > self { Duration::ZERO } else { DAY };
        end.since_midnight() + wrap - self.since_midnight()
    }
}

impl FromStr for TimeOfDay {
    type Err = TimeOfDayError;

    fn from_str(typed: &str) -> Result<Self, Self::Err> {
        let text: String = typed.split_whitespace().collect::<String>().to_uppercase();
        if matches!(text.as_str(), "24:00" | "24:00:00") {
            return Ok(Self::MIDNIGHT);
        }
        ["%H:%M", "%H:%M:%S", "%I:%M%p", "%I:%M:%S%p", "%I%p", "%H.%M", "%HH%M"]
            .iter()
            // "6.5" could be half past six or five past.
            .filter(|format| !format.contains('.') || text.rsplit('.').next().is_some_and(|m| m.len() == 2))
            .find_map(|format| Time::strptime(format, &text).ok())
            .map(|time| Self(time.duration_since(Time::midnight()).as_secs() as u32))
            .ok_or_else(|| TimeOfDayError(typed.to_owned()))
    }
}

impl fmt::Display for TimeOfDay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:02}:{:02}", self.0 / 3600, self.0 / 60 % 60)?;
        match self.0 % 60 {
            0 => Ok(()),
            seconds => write!(f, ":{seconds:02}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_spellings_agree() {
        for text in ["18:00", "18:00:00", "6pm", "6:00 PM", "18.00", "18h00"] {
            assert_eq!(text.parse(), Ok(TimeOfDay::hour(18)), "{text}");
        }
        assert_eq!("6:00".parse(), Ok(TimeOfDay::hour(6)));
        assert_eq!("12:00 am".parse(), Ok(TimeOfDay::MIDNIGHT));
        for text in ["6", "25:00", "6.5", "18:00 am"] {
            assert!(text.parse::<TimeOfDay>().is_err(), "{text}");
        }
    }
}

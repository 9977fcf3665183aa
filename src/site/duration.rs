//! Durations as people write them: `90s`, `10m`, `1h 30m`, `1.5 hours`.

use std::time::Duration;

use jiff::{Span, SpanRelativeTo};

/// Far above any real setting, and small enough that sums of durations cannot overflow.
pub const LONGEST: Duration = Duration::from_secs(3660 * 86_400);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum DurationError {
    #[error("{0:?} has no unit; write {0}s for seconds or {0}m for minutes")]
    NoUnit(String),
    #[error("{0:?} is not a duration; write it like 30s, 10m or 1h 30m")]
    Unreadable(String),
    #[error("a duration must be between zero and ten years")]
    OutOfRange,
}

pub fn parse(text: &str) -> Result<Duration, DurationError> {
    let text = text.trim();
    match text.parse::<f64>() {
        Ok(0.0) => return Ok(Duration::ZERO),
        Ok(number) if number.is_finite() => return Err(DurationError::NoUnit(text.to_owned())),
        _ => {}
    }
    let unreadable = |_| DurationError::Unreadable(text.to_owned());
    let span: Span = text.to_lowercase().parse().map_err(unreadable)?;
    from_seconds(span.to_duration(SpanRelativeTo::days_are_24_hours()).map_err(unreadable)?.as_secs_f64())
}

/// Rounded to the millisecond, the finest step that Headgate keeps.
pub fn from_seconds(seconds: f64) -> Result<Duration, DurationError> {
    if (0.0..=LONGEST.as_secs_f64()).contains(&seconds) {
        Ok(Duration::from_millis((seconds * 1000.0).round() as u64))
    } else {
        Err(DurationError::OutOfRange)
    }
}

/// The form that [`parse`] reads back exactly, such as `1h 30m` or `2.5s`.
pub fn format(duration: Duration) -> String {
    let (whole, millis) = (duration.as_secs(), duration.subsec_millis());
    let mut parts = Vec::new();
    for (count, unit) in [(whole / 3600, 'h'), (whole / 60 % 60, 'm')] {
        if count > 0 {
            parts.push(format!("{count}{unit}"));
        }
    }
    if whole % 60 > 0 || millis > 0 || parts.is_empty() {
        parts.push(format!("{}s", (whole % 60 * 1000 + u64::from(millis)) as f64 / 1000.0));
    }
    parts.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn common_spellings_agree() {
        for text in ["90m", "1h30m", "1h 30m", "1.5h", "1,5 hours", "90 MIN", " 5400s ", "01:30:00", "PT90M"]
        {
            assert_eq!(parse(text), Ok(Duration::from_secs(5400)), "{text}");
        }
    }

    #[test]
    fn what_could_mean_two_things_is_refused() {
        assert_eq!(parse("10"), Err(DurationError::NoUnit("10".into())));
        assert_eq!(parse("-5m"), Err(DurationError::OutOfRange));
        for text in ["1:30", "1 month", "", "nan"] {
            assert!(matches!(parse(text), Err(DurationError::Unreadable(_))), "{text}");
        }
    }

    #[test]
    fn formatting_reads_back() {
        for millis in [0, 1, 2_500, 60_000, 61_007, 5_400_000, 90_000_000] {
            let duration = Duration::from_millis(millis);
            assert_eq!(parse(&format(duration)), Ok(duration));
        }
    }
}

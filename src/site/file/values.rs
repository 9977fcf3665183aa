//! Single values. Each reader notes its own mistake, and then gives `None`.

use std::fmt::Display;
use std::ops::RangeInclusive;
use std::time::Duration;

use toml::de::DeValue;

use super::source::{At, did_you_mean, quoted};
use super::table::Field;
use crate::duration::{self, DurationError};
use crate::{Name, NameError, NameKey, TimeOfDay, is_invisible};

const LONGEST_TEXT: usize = 1000;

/// Whether two spellings are of one word, such as `Modbus TCP` and `modbus-tcp`.
pub fn same_word(a: &str, b: &str) -> bool {
    let bare = |text: &str| NameKey::new(&text.replace(['-', '_'], ""));
    a == b || bare(a) == bare(b)
}

pub fn name_at(at: At, text: &str) -> Option<Name> {
    Name::new(text).map(Some).unwrap_or_else(|error| {
        let suggestion = match error {
            NameError::Empty => "Write one between the quotes.",
            NameError::TooLong => "Shorten it.",
            NameError::Invisible => "Retype it.",
        };
        at.refuse(error, suggestion)
    })
}

impl<'a> Field<'a> {
    /// Exactly as typed. A number or a time needs no quotes.
    pub fn verbatim(self) -> Option<&'a str> {
        let text = match self.value.get_ref() {
            DeValue::String(text) => text,
            DeValue::Array(_) | DeValue::Table(_) => {
                let cause = format_args!("`{}` takes a single value here, not a list or a table", self.key);
                return self.at.refuse(cause, "Remove the brackets around it.");
            }
            _ => self.at.source.text.get(self.value.span()).unwrap_or_default(),
        };
        if text.chars().nth(LONGEST_TEXT).is_some() {
            let suggestion = format_args!("Keep to {LONGEST_TEXT} characters.");
            return self.at.refuse(format_args!("`{}` is too long", self.key), suggestion);
        }
        Some(text)
    }

    /// One line, trimmed and not empty.
    pub fn text(self) -> Option<&'a str> {
        match self.verbatim()?.trim() {
            "" => {
                self.at.refuse(format_args!("`{}` is empty", self.key), "Write a value between the quotes.")
            }
            text if text.contains(is_invisible) => self
                .at
                .refuse(format_args!("`{}` holds control or invisible characters", self.key), "Retype it."),
            text => Some(text),
        }
    }

    pub fn name(self) -> Option<Name> {
        name_at(self.at, self.verbatim()?)
    }

    pub fn is_word(self, word: &str) -> bool {
        self.value.get_ref().as_str().is_some_and(|text| same_word(text, word))
    }

    pub fn one_of<T: Copy>(self, choices: &[(&str, T)]) -> Option<T> {
        let text = self.text()?;
        let exact = choices.iter().find(|(word, _)| *word == text);
        let chosen = exact.or_else(|| choices.iter().find(|(word, _)| same_word(word, text)));
        chosen.map(|(_, choice)| *choice).or_else(|| {
            let words: Vec<_> = choices.iter().map(|(word, _)| *word).collect();
            let all = format!("Choose from {}.", words.join(", "));
            self.cannot_be(text, did_you_mean(text, words.iter().copied(), all))
        })
    }

    pub fn flag(self) -> Option<bool> {
        match self.text()?.to_lowercase().as_str() {
            "true" | "yes" | "1" => Some(true),
            "false" | "no" | "0" => Some(false),
            text => self.cannot_be(text, "Write true or false."),
        }
    }

    pub fn number(self, range: RangeInclusive<f64>) -> Option<f64> {
        let text = self.text()?;
        self.as_number(text).filter(|number| range.contains(number)).or_else(|| {
            let (least, most) = range.into_inner();
            self.cannot_be(text, format_args!("Write a number from {least} to {most}, with a decimal point."))
        })
    }

    /// `reason` goes before the range in the suggestion.
    pub fn whole<T>(self, range: RangeInclusive<T>, reason: impl Display) -> Option<T>
    where
        T: TryFrom<i64> + PartialOrd + Display,
    {
        let text = self.text()?;
        let whole = self.as_number(text).filter(|number| number.fract() == 0.0);
        whole.and_then(|whole| T::try_from(whole as i64).ok()).filter(|n| range.contains(n)).or_else(|| {
            self.cannot_be(
                text,
                format_args!("{reason} a whole number from {} to {}.", range.start(), range.end()),
            )
        })
    }

    pub fn duration(self) -> Option<Duration> {
        self.duration_in(Duration::ZERO..=duration::LONGEST)
    }

    pub fn duration_in(self, range: RangeInclusive<Duration>) -> Option<Duration> {
        let text = self.text()?;
        let bound = |side, bound: &Duration| format!("Write \"{}\" or {side}.", duration::format(*bound));
        match duration::parse(text) {
            Ok(value) if value < *range.start() => self.cannot_be(text, bound("more", range.start())),
            Ok(value) if value > *range.end() => self.cannot_be(text, bound("less", range.end())),
            Ok(value) => Some(value),
            Err(DurationError::OutOfRange) if text.starts_with('-') => {
                self.cannot_be(text, "Leave out the minus sign.")
            }
            Err(DurationError::OutOfRange) => self.cannot_be(text, bound("less", range.end())),
            Err(DurationError::NoUnit(number)) => self.at.refuse(
                format_args!("`{}` is {number}, with no unit", self.key),
                format_args!("Write \"{number}s\" for seconds or \"{number}m\" for minutes."),
            ),
            Err(DurationError::Unreadable(_)) => {
                self.cannot_be(text, "Write a duration like \"30s\", \"10m\" or \"1h 30m\".")
            }
        }
    }

    pub fn time(self) -> Option<TimeOfDay> {
        let text = self.text()?;
        // The number 6.50 could be half past six.
        let time = text.parse().ok().filter(|_| !self.value.get_ref().is_float());
        time.or_else(|| self.cannot_be(text, "Write a time of day like \"06:00\" or \"18:30\"."))
    }

    pub fn cannot_be<T>(self, text: &str, suggestion: impl Display) -> Option<T> {
        self.at.refuse(format_args!("`{}` cannot be {}", self.key, quoted(text)), suggestion)
    }

    fn as_number(self, text: &str) -> Option<f64> {
        let number = match self.value.get_ref() {
            DeValue::Integer(whole) => i32::from_str_radix(whole.as_str(), whole.radix()).ok().map(f64::from),
            DeValue::Float(number) => number.as_str().parse().ok(),
            _ => text.parse().ok(),
        };
        // Turns -0 into 0.
        number.map(|number| number + 0.0)
    }
}

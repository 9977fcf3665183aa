//! Times, durations and numbers, as the visitor's language and the site's time zone have them.

use std::borrow::Borrow;
use std::fmt::Write;
use std::time::Duration;

use askama::filters::Safe;
use jiff::Timestamp;
use jiff::civil::{Date, Weekday};
use jiff::tz::TimeZone;

use super::{Language, words};

words! {
    seconds(count) = "{count} s", "{count}초";
    minutes(count) = "{count} min", "{count}분";
    hours(count) = "{count} h", "{count}시간";
    days(count) = "{count} d", "{count}일";
    ago(time) = "{time} ago", "{time} 전";
    just_now = "just now", "방금";
    today = "Today", "오늘";
    tomorrow = "Tomorrow", "내일";
    yesterday = "Yesterday", "어제";
}

/// Rounded down to one unit.
pub fn roughly(language: Language, duration: Duration) -> String {
    match duration.as_secs() {
        seconds @ ..120 => Words(language).seconds(seconds),
        seconds @ ..7200 => Words(language).minutes(seconds / 60),
        seconds => Words(language).hours(seconds / 3600),
    }
}

/// Its methods take values or references, as templates hand them over.
#[derive(Clone)]
pub struct Formats {
    pub language: Language,
    pub zone: TimeZone,
    pub now: Timestamp,
}

impl Formats {
    pub fn time(&self, at: impl Borrow<Timestamp>) -> String {
        let local = self.zone.to_datetime(*at.borrow());
        format!("{:02}:{:02}", local.hour(), local.minute())
    }

    pub fn weekday(&self, day: impl Borrow<Weekday>) -> &'static str {
        let names = match self.language {
            Language::English => ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"],
            Language::Korean => ["월", "화", "수", "목", "금", "토", "일"],
        };
        names[usize::from(day.borrow().to_monday_zero_offset().unsigned_abs())]
    }

    pub fn today(&self) -> Date {
        self.zone.to_datetime(self.now).date()
    }

    /// With the year, unless it is this one.
    pub fn date(&self, date: impl Borrow<Date>) -> String {
        const MONTHS: [&str; 12] =
            ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
        let date = *date.borrow();
        let (year, month, day, weekday) =
            (date.year(), date.month(), date.day(), self.weekday(date.weekday()));
        // A table has thousands, so there is room for a time as well.
        let (mut text, name) = (String::with_capacity(32), MONTHS[usize::from(month.unsigned_abs()) - 1]);
        let written = match (self.language, year == self.today().year()) {
            (Language::English, true) => write!(text, "{weekday} {day} {name}"),
            (Language::English, false) => write!(text, "{day} {name} {year}"),
            (Language::Korean, true) => write!(text, "{month}월 {day}일 ({weekday})"),
            (Language::Korean, false) => write!(text, "{year}년 {month}월 {day}일"),
        };
        written.map(|()| text).unwrap_or_default()
    }

    pub fn date_time(&self, at: impl Borrow<Timestamp>) -> String {
        let at = *at.borrow();
        self.date(self.zone.to_datetime(at).date()) + " " + &self.time(at)
    }

    /// Like [`Self::date_time`], with the nearest days by name.
    pub fn when(&self, at: impl Borrow<Timestamp>) -> String {
        let (t, at) = (Words(self.language), *at.borrow());
        let day = match (self.zone.to_datetime(at).date() - self.today()).get_days() {
            -1 => t.yesterday(),
            0 => t.today(),
            1 => t.tomorrow(),
            _ => return self.date_time(at),
        };
        format!("{day} {}", self.time(at))
    }

    /// In its largest unit and the next.
    pub fn duration(&self, duration: impl Borrow<Duration>) -> String {
        let (t, all) = (Words(self.language), duration.borrow().as_secs());
        let (large, small) = match all {
            ..60 => (t.seconds(all), None),
            60..3600 => (t.minutes(all / 60), Some(all % 60).filter(|n| *n > 0).map(|n| t.seconds(n))),
            3600..172_800 => {
                (t.hours(all / 3600), Some(all / 60 % 60).filter(|n| *n > 0).map(|n| t.minutes(n)))
            }
            _ => (t.days(all / 86_400), Some(all / 3600 % 24).filter(|n| *n > 0).map(|n| t.hours(n))),
        };
        small.map_or_else(|| large.clone(), |small| format!("{large} {small}"))
    }

    pub fn seconds(&self, seconds: impl Borrow<f64>) -> String {
        self.duration(Duration::try_from_secs_f64(seconds.borrow().round()).unwrap_or_default())
    }

    pub fn age(&self, at: impl Borrow<Timestamp>) -> String {
        let t = Words(self.language);
        match self.now.duration_since(*at.borrow()).as_secs() {
            ..60 => t.just_now(),
            seconds @ 60..7200 => t.ago(t.minutes(seconds / 60)),
            seconds @ 7200..172_800 => t.ago(t.hours(seconds / 3600)),
            seconds => t.ago(t.days(seconds / 86_400)),
        }
    }

    /// Three digits or so, with thousands set apart.
    pub fn number(&self, value: impl Borrow<f64>) -> String {
        let value = *value.borrow();
        if !value.is_finite() {
            return "–".to_owned();
        }
        let decimals = [100.0, 10.0, 0.1].into_iter().take_while(|limit| value.abs() < *limit).count();
        let digits = format!("{:.decimals$}", value.abs());
        let (whole, fraction) = digits.split_once('.').unwrap_or((digits.as_str(), ""));
        let mut text = String::new();
        for (index, digit) in whole.chars().enumerate() {
            text.extend((index > 0 && (whole.len() - index).is_multiple_of(3)).then_some(','));
            text.push(digit);
        }
        let fraction = fraction.trim_end_matches('0');
        if !fraction.is_empty() {
            text = format!("{text}.{fraction}");
        }
        if value < 0.0 && text != "0" { format!("−{text}") } else { text }
    }

    /// The time until `end`, which the browser keeps counting down.
    pub fn countdown(&self, end: impl Borrow<Timestamp>) -> Safe<String> {
        let end = *end.borrow();
        let left = end.duration_since(self.now).as_secs().max(0);
        let clock = match left / 3600 {
            0 => format!("{}:{:02}", left / 60, left % 60),
            hours => format!("{hours}:{:02}:{:02}", left / 60 % 60, left % 60),
        };
        Safe(format!(r#"<span class="num" data-ends="{}">{clock}</span>"#, end.as_millisecond()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn formats(language: Language) -> Formats {
        let now = "2027-01-04T23:30+09:00".parse().unwrap();
        Formats { language, zone: TimeZone::get("Asia/Seoul").unwrap(), now }
    }

    #[test]
    fn days_are_the_sites_own() {
        let (english, korean) = (formats(Language::English), formats(Language::Korean));
        for (at, in_english, in_korean) in [
            ("2027-01-04T15:00Z", "Tomorrow 00:00", "내일 00:00"),
            ("2027-01-03T15:00Z", "Today 00:00", "오늘 00:00"),
            ("2027-01-06T21:30Z", "Thu 7 Jan 06:30", "1월 7일 (목) 06:30"),
            ("2026-12-30T00:00Z", "30 Dec 2026 09:00", "2026년 12월 30일 09:00"),
        ] {
            let at: Timestamp = at.parse().unwrap();
            assert_eq!([english.when(at), korean.when(at)], [in_english, in_korean]);
        }
    }

    #[test]
    fn numbers_and_durations_are_short() {
        let f = formats(Language::English);
        let numbers =
            [1_234_567.8, 100.0, 99.96, 21.46, -1.234, 0.0456, -0.0001, f64::NAN].map(|n| f.number(n));
        assert_eq!(numbers, ["1,234,568", "100", "100", "21.5", "−1.23", "0.046", "0", "–"]);
        let durations = [-1.0, 59.6, 90.0, 4800.0, 180_000.0].map(|seconds| f.seconds(seconds));
        assert_eq!(durations, ["0 s", "1 min", "1 min 30 s", "1 h 20 min", "2 d 2 h"]);
    }
}

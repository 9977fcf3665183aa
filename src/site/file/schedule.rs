//! A sequence's weekdays and windows.

use super::source::{At, did_you_mean, quoted};
use super::table::{Field, Table};
use super::values::same_word;
use crate::{Weekday, Window, duration};

/// As a weekday's `end` or `every`, it takes away the sequence's.
pub const NONE: &str = "none";

/// A list of what [`weekdays`] reads.
pub fn days(field: Field) -> Vec<Weekday> {
    let items = field.list(100).into_iter();
    items.filter_map(|item| weekdays(item.at, item.text()?)).flatten().collect()
}

/// `mon`, `Monday`, `mon-fri`, `weekends`, or several of them with commas between.
pub fn weekdays(at: At, text: &str) -> Option<Vec<Weekday>> {
    let mut days = Vec::new();
    for part in text.split(',').map(str::trim) {
        let Some((first, last)) = range(part) else {
            let spellings = Weekday::ALL.into_iter().flat_map(|day| [day.short_name(), day.name()]);
            let all =
                "Write mon, tue, wed, thu, fri, sat or sun, a range like mon-fri, weekdays or weekends.";
            return at.refuse(
                format_args!("{} is not a weekday", quoted(part)),
                did_you_mean(part, spellings, all),
            );
        };
        days.extend(Weekday::ALL.into_iter().cycle().skip(first).take((last + 7 - first) % 7 + 1));
    }
    days.sort();
    days.dedup();
    Some(days)
}

fn range(text: &str) -> Option<(usize, usize)> {
    const WORDS: [(&str, (usize, usize)); 5] = [
        ("weekdays", (0, 4)),
        ("weekends", (5, 6)),
        ("weekend", (5, 6)),
        ("daily", (0, 6)),
        ("every day", (0, 6)),
    ];
    let day = |text: &str| {
        let text = text.trim().trim_end_matches('.').to_lowercase();
        Weekday::ALL.iter().position(|day| text.len() >= 3 && day.name().to_lowercase().starts_with(&text))
    };
    let (first, last) = text.split_once(['-', '–']).unwrap_or((text, text));
    day(first)
        .zip(day(last))
        .or_else(|| WORDS.iter().find(|(word, _)| same_word(word, text)).map(|(_, days)| *days))
}

/// What `table` leaves out comes from `usual`.
pub fn window(table: &Table, usual: Window) -> Window {
    fn optional<'a, T>(
        field: Option<Field<'a>>,
        usual: Option<T>,
        read: fn(Field<'a>) -> Option<T>,
    ) -> Option<T> {
        field.map_or(usual, |field| if field.is_word(NONE) { None } else { read(field) })
    }
    Window {
        start: table.get("start").and_then(Field::time).unwrap_or(usual.start),
        end: optional(table.get("end"), usual.end, Field::time),
        every: optional(table.get("every"), usual.every, |field| {
            field.duration_in(Window::SHORTEST_EVERY..=duration::LONGEST)
        }),
    }
}

/// A weekday's window. Moving one edge past the other would water all night, so that takes both.
pub fn window_of_day(table: &Table, usual: Window) -> Window {
    let window = window(table, usual);
    let overnight =
        |window: Window| window.end.filter(|end| window.start >= *end && !end.since_midnight().is_zero());
    if let Some(end) = overnight(window)
        && overnight(usual).is_none()
        && (table.get("start").is_none() || table.get("end").is_none())
    {
        table.at.mistake(
            format_args!("this day's window would run from {} until {end} on the next day", window.start),
            "Give this day both its `start` and its `end`.",
        );
    }
    window
}

//! Windows of the local day. An answer holds until the next edge, so that no event between works out local times.

use std::ops::Range;
use std::time::Duration;

use headgate_site::{DAY, Sequence, SequenceId, TimeOfDay};
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Timestamp, ToSpan};

use crate::Controller;
use crate::calendar::instant;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Window {
    WholeDay,
    Radiation(SequenceId),
    /// With its position in the sequence's `no_water`.
    NoWater(SequenceId, usize),
}

#[derive(Clone, Copy)]
pub(super) struct Span {
    /// The day on which it opened.
    pub date: Date,
    pub opens: Timestamp,
    pub closes: Timestamp,
}

#[derive(Clone)]
pub(super) struct Answer {
    window: Window,
    holds: Range<Timestamp>,
    open: Option<Span>,
}

impl Answer {
    fn new(
        window: Window,
        zone: &TimeZone,
        now: Timestamp,
        span_of: impl Fn(Date) -> (TimeOfDay, Duration),
    ) -> Option<Self> {
        let span = |date: Date| {
            let (start, length) = span_of(date);
            let edge = |after| instant(zone, DateTime::from(date).checked_add(after).ok()?);
            Some(Span {
                date,
                opens: edge(start.since_midnight())?,
                closes: edge(start.since_midnight() + length)?,
            })
        };
        let dates = zone.to_datetime(now).date().yesterday().ok()?.series(1.day()).take(3);
        let spans: Vec<_> = dates.filter_map(span).collect();
        let next_edge =
            spans.iter().flat_map(|span| [span.opens, span.closes]).filter(|edge| *edge > now).min()?;
        let open = spans.into_iter().rfind(|span| (span.opens..span.closes).contains(&now));
        Some(Self { window, holds: now..next_edge, open })
    }
}

impl Controller {
    /// The span that holds the present. A tick comes at each edge.
    pub(super) fn open_span(
        &mut self,
        window: Window,
        span_of: impl Fn(Date) -> (TimeOfDay, Duration),
    ) -> Option<Span> {
        let (answers, now) = (&mut self.irrigation.windows, self.now);
        if !answers.iter().any(|answer| answer.window == window && answer.holds.contains(&now.wall)) {
            answers.retain(|answer| answer.window != window);
            answers.extend(Answer::new(window, &self.site.timezone, now.wall, span_of));
        }
        let answer = answers.iter().find(|answer| answer.window == window)?;
        self.timer.wake_by(now.mono_at(answer.holds.end));
        answer.open
    }

    /// A tick comes at midnight.
    pub(super) fn today(&mut self) -> Option<Date> {
        Some(self.open_span(Window::WholeDay, |_| (TimeOfDay::MIDNIGHT, DAY))?.date)
    }

    pub(super) fn is_in_no_water_window(&mut self, sequence: &Sequence) -> bool {
        let open = sequence.watering.no_water.iter().enumerate().filter_map(|(at, &(from, until))| {
            self.open_span(Window::NoWater(sequence.id, at), |_| (from, from.until(until)))
        });
        // Each is asked, for its tick.
        open.count() > 0
    }
}

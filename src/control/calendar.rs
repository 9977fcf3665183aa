//! When sequences start. A start is known by its local date and time, so that neither a clock
//! step nor the repeated hour of autumn can make it twice.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use headgate_site::{Anchor, Dates, Sequence, SequenceId, Site, Weekday, Window};
use jiff::civil::{Date, DateTime};
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{Timestamp, ToSpan};

use super::clock::WAIT_FOR_VOUCHER;
use super::irrigation::anchored_start;
use super::time::Timer;
use super::{Boot, Mono, Now};

/// A start that is noticed later than this is missed.
pub(super) const GRACE: Duration = Duration::from_secs(60);
/// How early a pass may follow one that has just ended, so that no output blinks between them.
pub(super) const BACK_TO_BACK: Duration = Duration::from_millis(50);
/// Enough to reach the next leap day, or the next meeting of an interval with a weekday.
const DAYS_SOUGHT: usize = 1500;
/// For each sequence.
pub const STARTS_REMEMBERED: usize = 4096;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Occurrence {
    pub sequence: SequenceId,
    pub local: DateTime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Start {
    pub at: Timestamp,
    pub local: DateTime,
    /// The day whose window it lies in, which after midnight is the day before.
    pub day: Weekday,
}

impl Start {
    /// When a pass that goes by the sun, or by a time to finish, starts for this date.
    pub fn anchored(site: &Site, sequence: &Sequence, date: Date) -> Option<Self> {
        anchored_start(site, sequence, date, lead(sequence, Weekday::of(date)))
    }
}

/// How long before its mark a pass starts.
fn lead(sequence: &Sequence, day: Weekday) -> Duration {
    let finishes = matches!(sequence.watering.anchor, Some(Anchor::FinishBy(_)));
    if finishes { sequence.layout(day).length } else { Duration::ZERO }
}

pub(super) enum Due {
    Now(Start),
    Missed(Start),
}

#[derive(Clone)]
pub(super) struct Calendar {
    /// In the order of `site.sequences`.
    watches: Vec<Watch>,
    made: BTreeMap<SequenceId, Arc<BTreeSet<DateTime>>>,
}

/// The wait for one sequence's next start.
#[derive(Clone)]
struct Watch {
    passes: [u32; 7],
    /// How long before its mark each day's pass starts.
    leads: [Duration; 7],
    /// Starts from before the daemon started, or before the sequence was edited, are never run.
    since: Mono,
    cursor: Cursor,
}

#[derive(Clone, Copy)]
enum Cursor {
    /// The wall clock has not been read yet. Starts after `last_watched` were missed while the daemon was down.
    Unset {
        last_watched: Option<Timestamp>,
    },
    Set {
        next: Option<Start>,
        read_at: Timestamp,
        grace: Duration,
    },
}

impl Watch {
    fn new(sequence: &Sequence, since: Mono, last_watched: Option<Timestamp>) -> Self {
        let passes = Weekday::ALL.map(|weekday| {
            let day = sequence.day(weekday);
            if day.enabled && sequence.active && sequence.watering.radiation.is_none() {
                let layout = sequence.layout(weekday);
                // A pass with nothing but steps that are too short still starts, to say so.
                let least = if layout.too_short.is_empty() { Duration::ZERO } else { BACK_TO_BACK };
                day.window.passes(layout.length.max(least))
            } else {
                0
            }
        });
        let leads = Weekday::ALL.map(|day| lead(sequence, day));
        Self { passes, leads, since, cursor: Cursor::Unset { last_watched } }
    }
}

impl Calendar {
    pub fn new(site: &Site, boot: &Boot, now: Now) -> Self {
        let watched = |sequence: &Sequence| boot.memory.watched.get(&sequence.id).copied();
        let watches = site.sequences.iter().map(|sequence| Watch::new(sequence, now.mono, watched(sequence)));
        let mut calendar = Self { watches: watches.collect(), made: BTreeMap::new() };
        boot.starts.iter().for_each(|occurrence| calendar.remember(*occurrence));
        calendar
    }

    pub fn follow_edits(&mut self, old: &Site, new: &Site, now: Now) {
        let watch = |sequence: &Sequence| {
            let fresh = Watch::new(sequence, now.mono, None);
            let windows = |sequence: &Sequence| sequence.days.each_ref().map(|day| day.window);
            let unchanged = old.sequences.iter().zip(&self.watches).find(|(before, watch)| {
                before.id == sequence.id
                    && (watch.leads, &before.watering.dates, before.watering.anchor)
                        == (fresh.leads, &sequence.watering.dates, sequence.watering.anchor)
                    && (sequence.watering.anchor.is_none() || old.position == new.position)
                    && (watch.passes, windows(before), &old.timezone)
                        == (fresh.passes, windows(sequence), &new.timezone)
            });
            unchanged.map_or(fresh, |(_, watch)| watch.clone())
        };
        self.watches = new.sequences.iter().map(watch).collect();
        self.made.retain(|id, _| new.sequence(*id).is_some());
    }

    /// Until when each active sequence's starts are accounted for.
    pub fn watched(&self, site: &Site) -> BTreeMap<SequenceId, Timestamp> {
        let until = |watch: &Watch| match watch.cursor {
            Cursor::Unset { last_watched } => last_watched,
            Cursor::Set { read_at, .. } => Some(read_at),
        };
        let active = site.sequences.iter().zip(&self.watches).filter(|(sequence, _)| sequence.active);
        active.filter_map(|(sequence, watch)| Some((sequence.id, until(watch)?))).collect()
    }

    /// The start that is being waited for.
    pub fn next(&self, position: usize) -> Option<Start> {
        match self.watches[position].cursor {
            Cursor::Unset { .. } => None,
            Cursor::Set { next, .. } => next,
        }
    }

    /// `just_ended` is given as a pass of this sequence ends: how long a start may have waited for that.
    pub fn take_due(
        &mut self,
        site: &Site,
        position: usize,
        just_ended: Option<Duration>,
        now: Now,
        timer: &mut Timer,
    ) -> Option<Due> {
        let ago = |duration: Duration| now.wall_at(now.mono - duration);
        let after = |calendar: &Self, time| calendar.first_after(site, position, time);
        let (next, grace) = match self.watches[position].cursor {
            // Starts that came due while the clock was in doubt have waited for it.
            Cursor::Unset { last_watched } => {
                let grace = now.mono.since(self.watches[position].since).min(WAIT_FOR_VOUCHER + GRACE);
                (after(self, last_watched.map_or(ago(grace), |last| last.min(ago(grace)))), grace)
            }
            Cursor::Set { read_at, .. } if now.wall < read_at => (after(self, now.wall), GRACE),
            Cursor::Set { next, grace, .. } => (next, grace),
        };
        let early = just_ended.map_or(Duration::ZERO, |_| BACK_TO_BACK);
        let grace = grace.max(just_ended.unwrap_or_default());
        let (due, next, grace) = match next.filter(|start| timer.reached(now.mono_at(start.at) - early)) {
            None => (None, next, GRACE),
            Some(start) if start.at <= ago(grace) => {
                (Some(Due::Missed(start)), after(self, ago(grace)), grace)
            }
            Some(first) => {
                // Of several that are due, only the last is made: a late pass must not become a burst.
                let later = |start: &Start| after(self, start.at).filter(|next| next.at <= now.wall);
                let start = std::iter::successors(Some(first), later).last().unwrap_or(first);
                self.remember(Occurrence { sequence: site.sequences[position].id, local: start.local });
                (Some(Due::Now(start)), after(self, start.at), GRACE)
            }
        };
        self.watches[position].cursor = Cursor::Set { next, read_at: now.wall, grace };
        due
    }

    /// The first start after `time` that has not been made.
    pub fn first_after(&self, site: &Site, position: usize, mut time: Timestamp) -> Option<Start> {
        let (sequence, zone) = (&site.sequences[position], &site.timezone);
        let (Watch { passes, leads, .. }, watering) = (&self.watches[position], &sequence.watering);
        let is_weekly = watering.dates == Dates::default() && watering.anchor.is_none();
        loop {
            let today = zone.to_datetime(time).date();
            let mut first: Option<Start> = None;
            for date in today.yesterday().ok()?.series(1.day()).take(if is_weekly { 9 } else { DAYS_SOUGHT })
            {
                if first.is_some_and(|first| first.local.date() < date) {
                    break;
                }
                let day = Weekday::of(date);
                let start = match watering.anchor {
                    _ if passes[day.index()] == 0 || !watering.dates.include(date) => None,
                    Some(_) => anchored_start(site, sequence, date, leads[day.index()])
                        .filter(|start| start.at > time),
                    None => first_in_window(date, sequence.day(day).window, passes[day.index()], zone, time),
                };
                first = first.into_iter().chain(start).min_by_key(|start| start.at);
            }
            let first = first?;
            if !self.made.get(&sequence.id).is_some_and(|made| made.contains(&first.local)) {
                return Some(first);
            }
            time = first.at;
        }
    }

    fn remember(&mut self, Occurrence { sequence, local }: Occurrence) {
        remember_start(Arc::make_mut(self.made.entry(sequence).or_default()), local);
    }
}

pub(super) fn remember_start(made: &mut BTreeSet<DateTime>, local: DateTime) {
    made.insert(local);
    if made.len() > STARTS_REMEMBERED {
        let ends = [made.first(), made.last()].into_iter().flatten();
        if let Some(&farthest) = ends.max_by_key(|end| end.duration_since(local).abs()) {
            made.remove(&farthest);
        }
    }
}

fn first_in_window(
    date: Date,
    window: Window,
    passes: u32,
    zone: &TimeZone,
    after: Timestamp,
) -> Option<Start> {
    let opens = DateTime::from(date).checked_add(window.start.since_midnight()).ok()?;
    let every = window.every.unwrap_or_default().max(Window::SHORTEST_EVERY);
    let open_for = zone.to_datetime(after).duration_since(opens).as_millis().max(0).unsigned_abs();
    let gone = u32::try_from(open_for / every.as_millis()).ok()?;
    (gone..passes)
        .filter_map(|count| {
            let local = opens.checked_add(every * count).ok()?;
            Some(Start { at: instant(zone, local)?, local, day: Weekday::of(date) })
        })
        .find(|start| start.at > after)
}

/// A time that spring skips falls at the moment of the change; one that autumn repeats, at its first coming.
pub(super) fn instant(zone: &TimeZone, local: DateTime) -> Option<Timestamp> {
    let ambiguous = zone.to_ambiguous_timestamp(local);
    let skipped = matches!(ambiguous.offset(), AmbiguousOffset::Gap { .. });
    let earlier = ambiguous.earlier().ok()?;
    if skipped { Some(zone.following(earlier).next()?.timestamp()) } else { Some(earlier) }
}

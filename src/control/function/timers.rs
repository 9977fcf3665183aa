//! Functions that go by the wall clock. Like a sequence's, a start is known by its local date and time.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use headgate_agronomy::sun::SunDay;
use headgate_site::{Action, Curve, DailySpan, Days, Percent, Rule, Site, TimeOfDay, value_on};
use jiff::civil::{Date, DateTime, Time};
use jiff::{SignedDuration, Timestamp, ToSpan};

use super::hold::LEASE;
use super::{Skip, Turn};
use crate::calendar::{GRACE, instant, remember_start};
use crate::clock::WAIT_FOR_VOUCHER;
use crate::{AlarmKind, Effect, Mono, Occurrence};

const CURVE_STEP: Duration = Duration::from_secs(10);
/// A curve's lease is renewed at least this often.
const CURVE_STEPS_AHEAD: u32 = 60;
/// Past the longest polar night.
const DAYS_AHEAD: usize = 200;

type Start = (Timestamp, DateTime);

#[derive(Clone, Default)]
pub(super) struct Starts {
    pub made: Arc<BTreeSet<DateTime>>,
    /// Until when its starts are accounted for.
    pub watched: Option<Timestamp>,
    pub next: Option<Start>,
    has_looked: bool,
    /// The end of the span that it is in, by both clocks.
    span: Option<(Mono, DateTime)>,
}

fn on(date: Date, time: TimeOfDay) -> Option<DateTime> {
    DateTime::from(date).checked_add(time.since_midnight()).ok()
}

fn dates(site: &Site, from: Timestamp, days: &Days) -> impl Iterator<Item = Date> {
    let first = site.timezone.to_datetime(from).date().saturating_sub(2.days());
    first.series(1.day()).take(DAYS_AHEAD).filter(|date| days.include(*date))
}

/// In order, from the first that is later than `time`.
fn starts_after<'a>(site: &'a Site, rule: &'a Rule, time: Timestamp) -> impl Iterator<Item = Start> + 'a {
    let zone = &site.timezone;
    let placed = move |local: DateTime| Some((instant(zone, local)?, local));
    let daily =
        move |days: &'a Days, at| dates(site, time, days).filter_map(move |date| placed(on(date, at)?));
    let starts: Box<dyn Iterator<Item = Start> + 'a> = match rule {
        Rule::DailyTime(own) => Box::new(daily(&own.days, own.at)),
        Rule::DailySpan(own) => Box::new(daily(&own.days, own.start)),
        Rule::Interval(own) => {
            let origin = DateTime::constant(1970, 1, 1, 0, 0, 0, 0).saturating_add(own.offset);
            let every = own.every.as_millis().max(1) as i64;
            let gone = (zone.to_datetime(time).duration_since(origin).as_millis() as i64).div_euclid(every);
            let nth = move |count: i64| {
                placed(origin.checked_add(SignedDuration::from_millis(count * every)).ok()?)
            };
            Box::new((gone..).map_while(nth))
        }
        Rule::Sun(own) => Box::new(dates(site, time, &own.days).filter_map(move |date| {
            let at = SunDay::event(own.event, date, site.position?, zone);
            let at = at?.checked_add(own.after).ok()?.checked_sub(own.before).ok()?;
            Some((at, zone.to_datetime(at)))
        })),
        _ => Box::new(std::iter::empty()),
    };
    starts.filter(move |(at, _)| *at > time)
}

impl Turn<'_> {
    /// `None` while the clock is in doubt.
    pub(super) fn time_of_day(&self, at: Mono) -> Option<Duration> {
        let local = self.site.timezone.to_datetime(self.controller.now.wall_at(at));
        self.controller
            .clock
            .allows_starts()
            .then(|| local.time().duration_since(Time::midnight()).unsigned_abs())
    }

    fn first_after(&self, time: Timestamp) -> Option<Start> {
        starts_after(self.site, &self.function.rule, time)
            .find(|(_, local)| !self.state.starts.made.contains(local))
    }

    fn record(&mut self, local: DateTime) {
        remember_start(Arc::make_mut(&mut self.state.starts.made), local);
        self.controller.effects.push(Effect::Started(Occurrence { sequence: self.function.id, local }));
    }

    fn wait_for(&mut self, next: Option<Start>) {
        self.state.starts.next = next;
        if let Some((at, _)) = next {
            self.again_by(self.controller.now.mono_at(at));
        }
    }

    pub(super) fn start_on_time(&mut self, actions: &[Action]) {
        if !self.controller.clock.allows_starts() {
            return;
        }
        let now = self.controller.now;
        // Starts that came due while the clock was in doubt have waited for it.
        let grace = if std::mem::replace(&mut self.state.starts.has_looked, true) {
            GRACE
        } else {
            self.controller.memory_changed = true;
            self.now.since(self.state.since).min(WAIT_FOR_VOUCHER + GRACE)
        };
        let earliest = now.wall_at(now.mono - grace);
        let watched = self.state.starts.watched.replace(now.wall).map_or(earliest, |last| last.min(now.wall));
        let mut next = self.first_after(watched);
        if let Some((_, due)) = next.filter(|(at, _)| *at <= earliest) {
            let message = format!("{} {}.", self.function.name, Skip::Missed { due });
            self.controller.raise(AlarmKind::MissedStart(self.function.id), message);
            self.log(Skip::Missed { due });
            next = self.first_after(earliest);
        }
        // Of several that are due, only the last is made.
        let mut due = None;
        while let Some((at, local)) = next.filter(|(at, _)| *at <= now.wall) {
            (due, next) = (Some(local), self.first_after(at));
        }
        if let Some(local) = due {
            self.record(local);
            self.start(actions);
        }
        self.wait_for(next);
    }

    /// A span is taken up at any time within it, until it has once been seen to end. So its end is what is recorded.
    pub(super) fn keep_span(&mut self, span: &DailySpan) {
        let (now, site) = (self.controller.now, self.site);
        if let Some((_, end)) = self.state.starts.span.take_if(|(until, _)| *until <= now.mono) {
            self.record(end);
        }
        if self.state.starts.span.is_none() && self.controller.clock.allows_starts() {
            let recent =
                starts_after(site, &self.function.rule, now.wall_at(now.mono - 2 * headgate_site::DAY));
            let end = recent.take_while(|(at, _)| *at <= now.wall).last().and_then(|(_, start)| {
                let end = start.checked_add(span.start.until(span.end)).ok()?;
                Some((now.mono_at(instant(&site.timezone, end)?), end))
            });
            self.state.starts.span =
                end.filter(|(until, end)| *until > now.mono && !self.state.starts.made.contains(end));
        }
        if self.controller.clock.allows_starts() {
            self.wait_for(self.first_after(now.wall));
        }
        let Some((until, _)) = self.state.starts.span else { return self.let_go() };
        span.outputs.iter().for_each(|output| self.want_level(*output, span.level));
        self.hold(Some(until));
        self.again_by(until);
    }

    pub(super) fn follow_curve(&mut self, curve: &Curve) {
        let level = |time| value_on(&curve.points, time).map(|value| Percent::of_share(value / 100.0));
        let Some(time) = self.time_of_day(self.now) else { return };
        let into_step = Duration::from_nanos((time.as_nanos() % CURVE_STEP.as_nanos()) as u64);
        let time = time - into_step;
        let Some(wanted) = level(time) else { return };
        let steps = (1..CURVE_STEPS_AHEAD).find(|steps| level(time + CURVE_STEP * *steps) != Some(wanted));
        let next = self.now + (CURVE_STEP * steps.unwrap_or(CURVE_STEPS_AHEAD) - into_step);
        curve.outputs.iter().for_each(|output| self.want_level(*output, wanted));
        self.hold(Some(next + LEASE));
        self.again_by(next);
    }
}

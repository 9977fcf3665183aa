//! The coming seven days, as a timeline.

use std::collections::{BTreeMap, HashMap};

use askama::Template;
use headgate_records::map::rounded;
use headgate_site::{Name, Site};
use headgate_tools::function::{GetWeekPlan, Span, WeekPlan};
use jiff::civil::{Date, Time};
use jiff::{Timestamp, ToSpan};

use super::{Bar, Words, page};
use crate::web::console::{Formats, Person, Shown};

const MOST_LISTED: usize = 200;
const MOST_CONFLICTS: usize = 20;
/// In percent of a day. Bars that are closer could not be told apart.
const FINEST: f64 = 0.3;

#[derive(Template)]
#[template(path = "schedule/week.html")]
struct Week {
    t: Words,
    f: Formats,
    plan: WeekPlan,
    days: Vec<Day>,
    left_out: String,
}

struct Day {
    date: Date,
    /// How much of today is over.
    past: Option<Bar>,
    lanes: Vec<Lane>,
    /// Each run's times and output, in the order of their starts.
    listed: Vec<(String, String)>,
    unlisted: usize,
}

struct Lane {
    name: String,
    times: String,
    total: String,
    bars: Vec<Bar>,
}

/// The part of a span that is in one day.
struct Piece {
    span: Span,
    bar: Bar,
}

fn percent_of_day(site: &Site, at: Timestamp) -> f64 {
    site.timezone.to_datetime(at).time().duration_since(Time::midnight()).as_secs_f64() / 864.0
}

impl Day {
    fn of(person: &Person, site: &Site, plan: &WeekPlan, date: Date) -> Option<Self> {
        let (t, f) = (Words(person.language()), person.formats());
        let midnight = |date: Date| site.timezone.to_timestamp(date.into()).ok();
        let (start, end) =
            (midnight(date).filter(|start| *start < plan.to)?, midnight(date.tomorrow().ok()?)?);
        let pieces = plan.spans.iter().filter(|span| span.from < end && span.until > start).map(|span| {
            let span = Span { from: span.from.max(start), until: span.until.min(end), ..*span };
            let until = if span.until == end { 100.0 } else { percent_of_day(site, span.until) };
            Piece { span, bar: Bar { from: percent_of_day(site, span.from), until } }
        });
        // A run that ends at midnight may reach a moment into the next day.
        let is_sliver =
            |piece: &Piece| piece.span.from == start && piece.span.until.duration_since(start).as_secs() < 1;
        let pieces: Vec<_> = pieces.filter(|piece| !is_sliver(piece)).collect();
        let until = |piece: &Piece| {
            if piece.span.until == end { "24:00".to_owned() } else { f.time(piece.span.until) }
        };
        let times = |piece: &Piece| format!("{}–{}", f.time(piece.span.from), until(piece));

        let order: HashMap<_, _> =
            plan.totals.iter().enumerate().map(|(at, used)| (used.output, at)).collect();
        let mut by_output: BTreeMap<usize, Vec<&Piece>> = BTreeMap::new();
        for piece in &pieces {
            by_output.entry(*order.get(&piece.span.output)?).or_default().push(piece);
        }
        let lanes = by_output.into_iter().map(|(at, own)| {
            let when = match own[..] {
                [first, _, .., last] => t.many_runs(own.len(), f.time(first.span.from), until(last)),
                _ => own.iter().map(|piece| times(piece)).collect::<Vec<_>>().join(", "),
            };
            let total: f64 =
                own.iter().map(|it| it.span.until.duration_since(it.span.from).as_secs_f64()).sum();
            let mut bars: Vec<_> = own.iter().map(|piece| piece.bar).collect();
            bars.dedup_by(|later, earlier| {
                let is_close = later.from - earlier.until < FINEST;
                if is_close {
                    earlier.until = earlier.until.max(later.until);
                }
                is_close
            });
            Lane {
                name: plan.totals[at].name.clone(),
                times: when,
                total: f.seconds(if total < 300.0 { total } else { (total / 60.0).round() * 60.0 }),
                bars,
            }
        });
        let listed = pieces.iter().take(MOST_LISTED);
        Some(Self {
            date,
            past: (start <= plan.from).then(|| Bar { from: 0.0, until: percent_of_day(site, plan.from) }),
            lanes: lanes.collect(),
            listed: listed
                .map(|piece| (times(piece), site.output_name(piece.span.output).to_owned()))
                .collect(),
            unlisted: pieces.len().saturating_sub(MOST_LISTED),
        })
    }
}

pub async fn show(person: Person) -> Shown {
    let (t, site) = (Words(person.language()), person.gate.context().engine.site());
    let plan = person.read(GetWeekPlan {}).await?;
    let dates = site.timezone.to_datetime(plan.from).date().series(1.day()).take(7);
    let days = dates.filter_map(|date| Day::of(&person, &site, &plan, date)).collect();
    let left_out = plan.left_out.iter().map(Name::as_str).collect::<Vec<_>>().join(", ");
    page(&person, t.schedule(), &Week { t, f: person.formats(), plan, days, left_out })
}

impl Week {
    fn minutes(&self, seconds: &f64) -> String {
        self.f.number(rounded(seconds / 60.0, 1))
    }

    fn conflicts_untold(&self) -> usize {
        self.plan.conflicts.len().saturating_sub(MOST_CONFLICTS)
    }

    fn conflicts_told(&self) -> &[headgate_tools::function::Conflict] {
        &self.plan.conflicts[..self.plan.conflicts.len().min(MOST_CONFLICTS)]
    }
}

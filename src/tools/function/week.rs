//! The coming week, by running a copy of the live controller through it.

use std::collections::HashMap;
use std::sync::Arc;

use headgate_control::forecast::{Forecast, Switching};
use headgate_control::{Commanded, Event, Order};
use headgate_records::schedule::{Job, Reservation, table};
use headgate_site::{Name, OutputId, Rule, Site};
use jiff::{SignedDuration, Timestamp, ToSpan};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::spec;
use crate::{Caller, Class, Context, Failure, ReadTool, Spec, Tool};

/// Past this many, the plan ends early.
const MOST_SWITCHINGS: usize = 20_000;
const STRIDE: SignedDuration = SignedDuration::from_mins(10);

/// A time for which an output is on.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Span {
    pub output: OutputId,
    pub from: Timestamp,
    pub until: Timestamp,
}

/// Cut to the plan's own start and end. A change of level is no new span.
pub fn spans(on_at_first: &[OutputId], switchings: &[Switching], [start, end]: [Timestamp; 2]) -> Vec<Span> {
    let mut on: HashMap<_, _> = on_at_first.iter().map(|output| (*output, start)).collect();
    let mut spans = Vec::new();
    for &Switching { at, output, state, .. } in switchings {
        if state == Commanded::On {
            on.entry(output).or_insert(at);
        } else {
            spans.extend(on.remove(&output).map(|from| Span { output, from, until: at }));
        }
    }
    spans.extend(on.into_iter().map(|(output, from)| Span { output, from, until: end }));
    spans.retain(|span| span.from < span.until);
    spans
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Conflict {
    pub first: Timestamp,
    pub what: String,
    pub count: usize,
}

impl Conflict {
    /// Each once, in the order in which they first arise.
    pub fn all(forecast: &Forecast, others: Vec<(Timestamp, String)>) -> Vec<Self> {
        let logged = forecast.entries.iter().filter(|entry| entry.what.is_conflict());
        let mut found: HashMap<String, (Timestamp, usize)> = HashMap::new();
        for (at, what) in logged.map(|entry| (entry.at, entry.what.to_string())).chain(others) {
            found.entry(what).or_insert((at, 0)).1 += 1;
        }
        let mut found: Vec<_> =
            found.into_iter().map(|(what, (first, count))| Self { first, what, count }).collect();
        found.sort_unstable();
        found
    }
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetWeekPlan {}

#[derive(Debug, Serialize, Deserialize)]
pub struct WeekPlan {
    pub from: Timestamp,
    pub to: Timestamp,
    /// So much switches that `to` is before the end of the seventh day.
    pub is_cut: bool,
    /// In the order of their starts.
    pub spans: Vec<Span>,
    /// In the site's order.
    pub totals: Vec<PlannedUse>,
    pub conflicts: Vec<Conflict>,
    /// Active functions that are left out, since what they do depends on readings to come.
    pub left_out: Vec<Name>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct PlannedUse {
    pub output: OutputId,
    pub name: String,
    pub runs: usize,
    pub seconds: f64,
    pub litres: Option<f64>,
}

impl Tool for GetWeekPlan {
    const SPEC: Spec = spec(
        "get_week_plan",
        "The coming week",
        Class::Read,
        "What sequences, timers and reservations will switch today and on the next six days.",
    )
    .for_people_only();
    type Output = WeekPlan;
}

impl ReadTool for GetWeekPlan {
    async fn read(self, context: &Context, _: &Caller) -> Result<WeekPlan, Failure> {
        context.off_thread(plan).await
    }
}

fn plan(context: &Context) -> Result<WeekPlan, Failure> {
    let (controller, now) = (context.engine.controller(), context.engine.now());
    let (site, from) = (controller.site(), now.wall);
    let today = site.timezone.to_datetime(from).date();
    let end = site.timezone.to_timestamp(today.saturating_add(7.days()).into()).map_err(Failure::failed)?;
    let jobs = context.read(|db| table::open(db, today))?;
    let mut firings = firings(site, &jobs, from, end).into_iter().peekable();

    let mut forecast = Forecast::from(&controller, now);
    let on_at_first = forecast.outputs_on();
    let (by_the_clock, left_out) = by_the_clock(site);
    if !left_out.is_empty() {
        forecast.apply(Event::Install(Arc::new(by_the_clock)))?;
    }
    let (mut to, mut refused) = (from, Vec::new());
    while to < end && forecast.switchings.len() < MOST_SWITCHINGS {
        to = end.min(to + STRIDE);
        while let Some((at, job, reservation)) = firings.next_if(|(at, ..)| *at < to) {
            forecast.run_until(at);
            let (output, by) = (reservation.output, job.owner.clone());
            let waits = site.output(output).is_some_and(|output| output.waits_for_rain());
            let order = match reservation.run {
                Some(_) if waits && controller.rain_delay(at).is_some() => continue,
                Some(run) => Order::Set { output, level: run.level, duration: run.duration, by },
                None => Order::Off { output, by },
            };
            if let Err(why) = forecast.apply(Event::Order(order)) {
                refused
                    .push((at, format!("A reservation of {} is refused: {why}", site.output_name(output))));
            }
        }
        forecast.run_until(to);
    }

    let mut spans = spans(&on_at_first, &forecast.switchings, [from, to]);
    // Taking a loop out sends its motors to their safe positions, which will not really happen.
    let loops = site.functions.iter().filter(|function| left_out.contains(&function.name));
    let mut motors: Vec<_> = loops.flat_map(|function| site.moved_by(function)).collect();
    motors.retain(|id| site.output(*id).is_some_and(|output| output.motor.is_some()));
    spans.retain(|span| !motors.contains(&span.output));
    spans.sort_by_key(|span| span.from);
    let runs = spans.iter().map(|span| (span.output, span.until.duration_since(span.from).unsigned_abs()));
    let totals = controller.usage(runs).into_iter().map(|used| PlannedUse {
        output: used.output,
        name: site.output_name(used.output).to_owned(),
        runs: used.runs,
        seconds: used.time.as_secs_f64(),
        litres: used.litres,
    });
    let (totals, conflicts) = (totals.collect(), Conflict::all(&forecast, refused));
    Ok(WeekPlan { from, to, is_cut: to < end, spans, totals, conflicts, left_out })
}

/// The site without the functions that follow sensors, and their names.
fn by_the_clock(site: &Site) -> (Site, Vec<Name>) {
    let (mut site, mut left_out) = (site.clone(), Vec::new());
    for function in site.functions.iter_mut().filter(|function| function.active) {
        if let Rule::Edge(_)
        | Rule::Conditional(_)
        | Rule::BangBang(_)
        | Rule::Pid(_)
        | Rule::Coordinator(_) = function.rule
        {
            function.active = false;
            left_out.push(function.name.clone());
        }
    }
    (site, left_out)
}

fn firings<'a>(
    site: &Site,
    jobs: &'a [Job],
    from: Timestamp,
    end: Timestamp,
) -> Vec<(Timestamp, &'a Job, &'a Reservation)> {
    let mut firings = Vec::new();
    for job in jobs.iter().filter(|job| job.next_time(site, from).is_some()) {
        let Some(reservation) = job.reservation() else { continue };
        let times = job.timing.after(site, from.max(job.spent)).take_while(|at| *at < end);
        firings.extend(times.map(|at| (at, job, reservation)));
    }
    firings.sort_by_key(|(at, ..)| *at);
    firings
}

//! Jobs in words, and what a person sees before approving a reservation.

use std::sync::Arc;
use std::time::Duration;

use headgate_control::forecast::Forecast;
use headgate_control::{ClockTrust, Controller, Refusal};
use headgate_records::schedule::{Job, Reservation, Task, table};
use headgate_site::duration::format;
use headgate_site::{OutputId, OutputKind, Percent, Site, Weekday};
use jiff::Timestamp;

use super::{thing_of, today};
use crate::device::Operation;
use crate::preview::{self, WIND_DOWN};
use crate::{Change, Context, Failure, Preview};

/// Of a series, so many are listed and searched for conflicts.
const TIMES_SHOWN: usize = 7;

/// What the job does, without its times.
pub fn content(site: &Site, job: &Job) -> String {
    let reservation = match &job.task {
        Task::Work(work) => return work.content.clone(),
        Task::Switch(reservation) => reservation,
    };
    let output = site.output(reservation.output);
    let name = output.map_or_else(|| reservation.output_name.to_string(), |own| preview::placed(site, own));
    let is_valve = output.is_some_and(|output| output.kind == OutputKind::Valve);
    match (reservation.run.map(|run| (run.level, format(run.duration))), output.and_then(|own| own.motor)) {
        (None, Some(_)) => format!("Halt {name}"),
        (None, None) => format!("{} {name}", if is_valve { "Close" } else { "Switch off" }),
        (Some((level, time)), Some(_)) => format!("Move {name} to {level} open for {time}"),
        (Some((level, time)), None) => {
            let level = if level == Percent::FULL { String::new() } else { format!(" at {level}") };
            format!("{} {name}{level} for {time}", if is_valve { "Open" } else { "Switch on" })
        }
    }
}

/// With no full stop. A person's or an assistant's own words are in quotes.
pub fn describe(site: &Site, job: &Job) -> String {
    let Task::Work(work) = &job.task else { return format!("{}, {}", content(site, job), job.timing) };
    let place = work.subject.and_then(|subject| thing_of(site, subject));
    let details = [
        work.plot.as_ref().map(|plot| format!(" on the plot {}", plot.name)),
        place.map(|thing| format!(" at {}", thing.own_name())),
        work.worker.as_ref().map(|worker| format!(" for {worker:?}")),
        work.minutes.map(|minutes| format!(", taking {minutes} min")),
    ];
    format!("Work {:?}{}, {}", work.content, details.into_iter().flatten().collect::<String>(), job.timing)
}

fn moment(site: &Site, at: Timestamp) -> String {
    at.to_zoned_datetime(site.timezone.clone()).strftime("%a %Y-%m-%d %H:%M:%S %Z").to_string()
}

fn length(reservation: &Reservation) -> Duration {
    reservation.run.map_or(Duration::ZERO, |run| run.duration)
}

/// Its first times from `from` on.
fn coming(site: &Site, job: &Job, from: Timestamp) -> Vec<Timestamp> {
    let later = job.timing.after(site, from);
    std::iter::once(from).chain(later).take(TIMES_SHOWN).collect()
}

/// For a reservation that is armed for `due`. It fails if no such run could ever be allowed.
pub fn preview(
    context: &Context,
    job: &Job,
    reservation: &Reservation,
    due: Timestamp,
) -> Result<Preview, Failure> {
    let controller = context.engine.controller();
    let (site, length) = (controller.site(), length(reservation));
    if job.timing.repeat.is_some() && length >= job.timing.interval().unwrap_or(headgate_site::DAY) {
        return Err(Failure::invalid("A run must be shorter than the time from one start to the next."));
    }
    let (times, count) = (coming(site, job, due), 1 + job.timing.count_after(site, due));
    let total = match count {
        1 => String::new(),
        _ if length.is_zero() => format!(": {count} times"),
        _ => format!(": {count} times, {} in all", format(length * count as u32)),
    };
    let mut plan_after: Vec<_> = times.iter().map(|at| moment(site, *at)).collect();
    plan_after.extend((count > times.len()).then(|| format!("and {} more", count - times.len())));
    let mut conflicts = meetings(context, &controller, job, reservation, &times)?;
    if !matches!(controller.clock_trust(), ClockTrust::Vouched(_)) {
        conflicts
            .push("Nothing has vouched for the clock. Until that changes, no reservation runs.".to_owned());
    }
    let water =
        preview::water_lines(&controller, reservation.run.map(|run| (reservation.output, run.duration)));
    Ok(Preview {
        summary: format!("Reserve: {}{total}.", describe(site, job)),
        effects: [rehearse(context, site, reservation, due)?, water].concat(),
        conflicts: preview::capped(conflicts),
        plan_after,
        ..Preview::default()
    })
}

/// Runs it, and the functions that it sets off, on an idle copy of the site. What stands in its way today
/// may be gone by then.
fn rehearse(
    context: &Context,
    site: &Site,
    reservation: &Reservation,
    due: Timestamp,
) -> Result<Vec<String>, Failure> {
    let Some(event) = Operation::from(reservation).event(context)? else { return Ok(Vec::new()) };
    let set_off = site.set_off_by(site.moving_with(reservation.output).collect());
    let is_needed =
        |id| set_off.iter().any(|own| own.id == id || site.lists_of(own).any(|list| list.id == id));
    let functions = site.functions.iter().filter(|function| is_needed(function.id)).cloned().collect();
    let idle = Arc::new(Site { sequences: Vec::new(), functions, ..site.clone() });
    let mut forecast = Forecast::of_site(idle, due);
    if let Err(
        refusal @ (Refusal::Gone
        | Refusal::FollowsValves(_)
        | Refusal::TooLong { .. }
        | Refusal::TooShort { .. }
        | Refusal::TooShortToMove { .. }
        | Refusal::NoLevels(_)),
    ) = forecast.apply(event)
    {
        return Err(refusal.into());
    }
    forecast.run_for(length(reservation) + WIND_DOWN);
    Ok(preview::capped(forecast.switchings.iter().map(|each| preview::describe(site, each, due)).collect()))
}

/// The passes and reservations that use the output or its pump at one of `times`.
fn meetings(
    context: &Context,
    controller: &Controller,
    job: &Job,
    reservation: &Reservation,
    times: &[Timestamp],
) -> Result<Vec<String>, Failure> {
    let site = controller.site();
    let sharing = preview::sharing_a_pump(site, &[reservation.output]);
    let is_shared = |id: OutputId| sharing.iter().any(|output| output.id == id);
    let before = |at: Timestamp, time: Duration| at.checked_sub(time + Duration::from_secs(1)).unwrap_or(at);
    let overlaps = |at: Timestamp, start: Timestamp, time: Duration| {
        start == at || before(start, length(reservation)) < at && before(at, time) < start
    };
    let mut lines = Vec::new();
    for sequence in site.sequences.iter().filter(|each| each.steps.iter().any(|step| is_shared(step.output)))
    {
        let longest =
            Weekday::ALL.map(|day| sequence.layout(day).length).into_iter().max().unwrap_or_default();
        lines.extend(times.iter().find_map(|&at| {
            let start = controller.next_start(sequence.id, before(at, longest))?;
            overlaps(at, start.at, sequence.layout(start.day).length).then(|| {
                format!("{} uses the same output or pump, from {}.", sequence.name, moment(site, start.at))
            })
        }));
    }
    for other in context.read(|db| table::open(db, today(context)))?.iter().filter(|other| other.id != job.id)
    {
        let Some(time) = other.reservation().filter(|other| is_shared(other.output)).map(length) else {
            continue;
        };
        lines.extend(times.iter().find_map(|&at| {
            let start = other.timing.after(site, before(at, time)).next()?;
            overlaps(at, start, time)
                .then(|| format!("Also reserved: {}, from {}.", content(site, other), moment(site, start)))
        }));
    }
    Ok(lines)
}

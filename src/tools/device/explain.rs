//! "Why is this on?" and "why did it not water last night?"

use std::time::Duration;

use headgate_control::{
    Cause, ClockTrust, Commanded, Controller, Ending, Entry, Happening, Now, Refusal, WaterEvent,
};
use headgate_hal::Reported;
use headgate_records::schedule::table;
use headgate_site::duration::format;
use headgate_site::{Name, Output, OutputId, Site};
use headgate_store::journal;
use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::OutputState;
use super::schedules::{NextRun, Schedules};
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool, resolve};

const MOST_HOURS: u32 = 7 * 24;
const MOST_SHOWN: usize = 20;

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ExplainOutput {
    pub device_id: String,
    /// Back; default 24.
    pub hours: Option<u32>,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Explanation {
    pub answer: Vec<String>,
    pub state: OutputState,
    /// A sentence for each sequence and function that may run it.
    pub schedules: Vec<String>,
    /// Sensor rules, skips and waits cannot be foreseen.
    pub next_run: Option<NextRun>,
    /// Newest first. `None` if the database cannot be read, which must not hide the live state.
    pub history: Option<Vec<Moment>>,
    pub history_is_cut: bool,
}

/// In words alone, since those are where a hidden device's name is blotted out.
#[derive(Debug, Serialize, Deserialize)]
pub struct Moment {
    pub at: String,
    pub sentence: String,
}

impl Tool for ExplainOutput {
    const SPEC: Spec = Spec::new(
        "explain_output",
        "Why on or off",
        Drawer::Device,
        Class::Read,
        "Why an output is on, or why it did not run: what blocks it, skipped runs with reasons, and its next run.",
    );
    type Output = Explanation;
}

impl ReadTool for ExplainOutput {
    async fn read(self, context: &Context, _: &Caller) -> Result<Explanation, Failure> {
        let hours = self.hours.unwrap_or(24);
        if !(1..=MOST_HOURS).contains(&hours) {
            return Err(Failure::invalid(format!("hours is from 1 to {MOST_HOURS}.")));
        }
        let (controller, now) = (context.engine.controller(), context.engine.now());
        let (site, period) = (controller.site(), Duration::from_hours(hours.into()));
        let output = resolve::output_or_valve_of_place(site, &self.device_id)?;
        let state = OutputState::of(&controller, output, now).ok_or(Refusal::Gone)?;
        // A pump runs for its valves' reasons.
        let members: Vec<_> = site.valves_of(output.id).map(|valve| valve.id).chain([output.id]).collect();

        let (since, today) = (now.wall_at(now.mono - period), site.timezone.to_datetime(now.wall).date());
        let ids = members.clone();
        let saved = context
            .store
            .read(move |db| Ok((journal::since(db, &ids, since)?, table::open(db, today)?)))
            .await;
        let (log, jobs) = saved.map_or((None, Vec::new()), |(log, jobs)| (Some(log), jobs));
        let schedules = Schedules::of(&controller, &members, &jobs, now);
        let is_cut = log.as_ref().is_some_and(|(_, is_cut)| *is_cut);
        let log = log.map(|(mut entries, _)| {
            entries.retain(|entry| bears_on(&entry.what, site, output, &schedules.names));
            entries
        });

        let mut answer = present(&controller, output, &state, now);
        answer.extend(log.iter().flat_map(|log| past(site, output.id, log, period, is_cut)));
        answer.push(match &schedules.next {
            Some(next) => format!("Its next planned run is at {}, by {}.", next.at, next.by),
            None => "No run is planned by the clock.".to_owned(),
        });
        let told = |entry: &Entry| Moment { at: site.local_time(entry.at), sentence: entry.what.to_string() };
        Ok(Explanation {
            answer,
            state,
            schedules: schedules.sentences,
            next_run: schedules.next,
            history_is_cut: is_cut || log.as_ref().is_some_and(|log| log.len() > MOST_SHOWN),
            history: log.map(|log| log.iter().take(MOST_SHOWN).map(told).collect()),
        })
    }
}

fn present(controller: &Controller, output: &Output, state: &OutputState, now: Now) -> Vec<String> {
    let (site, name) = (controller.site(), &output.name);
    let is = match (state.commanded, state.reported) {
        (Some(Commanded::On), Reported::On) => "is on",
        (Some(Commanded::On), _) => "is told to be on, but has not confirmed it",
        (_, Reported::On) => "reports on, though it is to be off",
        (_, Reported::Off) => "is off",
        (_, Reported::Unknown) => "is to be off, but its state is unknown",
    };
    let mut lines = vec![match (&state.reason, &state.ends_at) {
        (Some(reason), Some(end)) => format!("{name} {is}: {reason}, until {end}."),
        (Some(reason), None) => format!("{name} {is}: {reason}."),
        (None, _) => format!("{name} {is}."),
    }];
    lines.extend(site.valves_of(output.id).filter_map(|valve| {
        let causes = controller.output_status(valve.id, now.mono)?.causes;
        let causes: Vec<_> = causes.iter().map(Cause::to_string).collect();
        (!causes.is_empty()).then(|| format!("Its valve {} is wanted: {}.", valve.name, causes.join(" and ")))
    }));
    lines.extend(state.fault.iter().map(|fault| format!("{name} {fault}.")));
    let blocked = controller.output_status(output.id, now.mono).and_then(|status| status.blocked);
    lines.extend(blocked.map(|why| format!("Automation cannot have it now: {why}.")));
    if controller.clock_trust() == ClockTrust::Waiting {
        lines.push("Scheduled starts wait until the clock is vouched for.".to_owned());
    }
    lines
}

fn past(site: &Site, output: OutputId, log: &[Entry], period: Duration, is_cut: bool) -> Vec<String> {
    let runs = log.iter().filter_map(|entry| match &entry.what {
        Happening::Ran { run, .. } if run.output == output => Some(run.delivered),
        _ => None,
    });
    let (count, time) = (runs.clone().count(), format(Duration::from_secs(runs.sum::<Duration>().as_secs())));
    let within =
        if is_cut { "As far back as was read".to_owned() } else { format!("In the last {}", format(period)) };
    let mut lines = vec![match count {
        0 => format!("{within}, it finished no run."),
        1 => format!("{within}, it ran once, for {time}."),
        _ => format!("{within}, it ran {count} times, for {time} in all."),
    }];
    let moment = |at: Timestamp| site.timezone.to_datetime(at).strftime("%a %H:%M").to_string();
    match log.iter().find(|entry| is_setback(&entry.what)) {
        Some(entry) => lines.push(format!("On {}, {}.", moment(entry.at), entry.what)),
        None if count == 0 => lines.push("No skipped or missed run is logged either.".to_owned()),
        None => {}
    }
    lines
}

/// A run was skipped, shortened, cut or held up.
fn is_setback(what: &Happening) -> bool {
    match what {
        Happening::Ran { ending, .. } => !matches!(ending, Ending::Completed | Ending::Dosed),
        Happening::StepSkipped { .. }
        | Happening::StartMissed { .. }
        | Happening::Water(WaterEvent::Shortened { .. } | WaterEvent::Locked { .. }) => true,
        other => other.is_conflict(),
    }
}

/// `schedules` are the sequences and functions that may run the output.
fn bears_on(what: &Happening, site: &Site, output: &Output, schedules: &[Name]) -> bool {
    match what {
        Happening::Ran { run, .. } => run.output == output.id,
        _ if what.output().is_some() => true,
        Happening::StartMissed { sequence: name, .. }
        | Happening::StartOverlapped { sequence: name, .. }
        | Happening::Rejoined { sequence: name }
        | Happening::FunctionSkipped { function: name, .. }
        | Happening::Water(
            WaterEvent::Waits { sequence: name, .. }
            | WaterEvent::GoesOn { sequence: name, .. }
            | WaterEvent::SensorUnknown { sequence: name, .. },
        ) => schedules.contains(name),
        Happening::ModeSet { name, .. } => {
            *name == output.name || output.supply.is_some_and(|pump| site.output_name(pump) == name.as_str())
        }
        Happening::Stopped(stop) => stop.scope.covers(output.kind),
        Happening::Resumed { .. } => true,
        Happening::RainDelaySet { .. } => output.waits_for_rain(),
        _ => false,
    }
}

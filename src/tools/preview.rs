//! Words a change by running it on a copy of the live controller, so that it cannot differ from the run.

use std::time::Duration;

use headgate_control::forecast::{Forecast, Switching};
use headgate_control::{Cause, Commanded, Controller, Event, Happening, Now, Order, Usage};
use headgate_site::duration::format;
use headgate_site::{Output, OutputId, OutputKind, Site};
use jiff::Timestamp;

use super::device::failing;
use super::{Context, Failure, Preview, Stretch};

/// Long enough for every pump to have stopped and every valve to have closed after the last lease.
pub(super) const WIND_DOWN: Duration = Duration::from_mins(2);
const MOST_LINES: usize = 40;
const MOST_STRETCHES: usize = 128;

/// Such as `Valve A (House 1 > Bench A)`.
pub(super) fn placed(site: &Site, output: &Output) -> String {
    site.path(output.place)
        .map_or_else(|| output.name.to_string(), |path| format!("{} ({path})", output.name))
}

/// The live controller, run ahead with an event and without it.
pub(super) struct Trial {
    with: Forecast,
    without: Forecast,
    from: Timestamp,
}

impl Trial {
    pub fn of(controller: &Controller, now: Now, event: Event) -> Result<Self, Failure> {
        let mut with = Forecast::from(controller, now);
        with.apply(event)?;
        Ok(Self { with, without: Forecast::from(controller, now), from: now.wall })
    }

    /// For events that have already turned `before` into `after`, and made these switchings.
    pub fn between(before: &Controller, after: &Controller, made: &[Switching], now: Now) -> Self {
        let mut with = Forecast::from(after, now);
        let shown = made.iter().filter(|switching| after.site().output(switching.output).is_some());
        with.switchings.extend(shown.map(|switching| Switching { at: now.wall, ..*switching }));
        Self { with, without: Forecast::from(before, now), from: now.wall }
    }

    /// What is logged only with the event.
    pub fn new_entries(&self) -> impl Iterator<Item = &Happening> {
        self.with
            .entries
            .iter()
            .filter(|entry| !self.without.entries.contains(entry))
            .map(|entry| &entry.what)
    }

    /// The minutes and litres of the runs that the event makes or changes.
    pub fn water(&self) -> Vec<String> {
        let runs = self.new_entries().filter_map(|what| match what {
            Happening::Ran { run, .. } => Some((run.output, run.delivered)),
            _ => None,
        });
        water_lines(self.controller(), runs)
    }

    /// Those that arise only with the event.
    pub fn conflicts(&self) -> impl Iterator<Item = String> {
        self.new_entries().filter(|what| what.is_conflict()).map(|what| match what {
            Happening::StepSkipped { sequence, name, .. } => format!("{sequence} will skip {name}."),
            other => format!("It would mean: {other}."),
        })
    }

    /// The copy that had the event.
    pub fn controller(&self) -> &Controller {
        self.with.controller()
    }

    /// And then until what ran has wound down.
    pub fn run_for(&mut self, length: Duration) {
        self.with.run_for(length + WIND_DOWN);
        self.without.run_for(length + WIND_DOWN);
    }

    /// The switchings that happen only with the event.
    pub fn caused(&self) -> Vec<String> {
        self.new_switchings()
            .map(|switching| describe(self.controller().site(), switching, self.from))
            .collect()
    }

    /// What comes on only with the event, until it goes off.
    pub fn timeline(&self) -> Vec<Stretch> {
        let switchings: Vec<_> = self.new_switchings().copied().collect();
        let end = switchings.last().map_or(self.from, |last| last.at);
        let mut spans = crate::function::spans(&[], &switchings, [self.from, end]);
        spans.sort_by_key(|span| (span.from, span.until));
        let after = |at: Timestamp| at.duration_since(self.from).unsigned_abs();
        timeline(
            self.controller().site(),
            spans.iter().map(|span| (span.output, [span.from, span.until].map(after))),
        )
    }

    fn new_switchings(&self) -> impl Iterator<Item = &Switching> {
        self.with.switchings.iter().filter(|switching| !self.without.switchings.contains(switching))
    }

    /// The outputs that come on only without the event.
    pub fn prevented(&self) -> Vec<String> {
        let comes_on = |forecast: &Forecast, output| {
            forecast
                .switchings
                .iter()
                .any(|switching| switching.output == output && switching.state == Commanded::On)
        };
        let outputs = self.controller().site().outputs.iter();
        let prevented =
            outputs.filter(|output| comes_on(&self.without, output.id) && !comes_on(&self.with, output.id));
        prevented.map(|output| format!("{} does not come on", output.name)).collect()
    }
}

/// What `order` switches within `length`, and what it meets on `outputs`, their pumps and those pumps' valves.
pub(super) fn of_order(
    context: &Context,
    summary: String,
    order: Order,
    outputs: &[OutputId],
    length: Duration,
) -> Result<Preview, Failure> {
    let (controller, now) = (context.engine.controller(), context.engine.now());
    let site = controller.site();
    let sharing = sharing_a_pump(site, outputs);
    let is_off = matches!(
        order,
        Order::Off { .. } | Order::Stop { .. } | Order::Mode { .. } | Order::RainDelay { .. }
    );
    let mut trial = Trial::of(&controller, now, Event::Order(order))?;
    trial.run_for(length);
    let mut effects = capped(trial.caused());
    if !is_off {
        effects.extend(trial.water());
    }
    let mut conflicts = present_state(&controller, now, outputs, &sharing, is_off);
    if !is_off {
        conflicts.extend(coming_passes(&controller, now, &sharing, length));
    }
    conflicts.extend(trial.conflicts());
    let timeline = if is_off { Vec::new() } else { trial.timeline() };
    Ok(Preview { summary, effects, conflicts: capped(conflicts), timeline, ..Preview::default() })
}

/// Empty if there are too many stretches, since a part of them would mislead.
pub(super) fn timeline(site: &Site, on: impl Iterator<Item = (OutputId, [Duration; 2])>) -> Vec<Stretch> {
    let stretch = |(output, times): (OutputId, [Duration; 2])| Stretch {
        output: site.output_name(output).to_owned(),
        seconds: times.map(|time| time.as_secs_f64().round() as u64),
    };
    let stretches: Vec<_> = on.map(stretch).collect();
    if stretches.len() > MOST_STRETCHES { Vec::new() } else { stretches }
}

/// A line for each zone of these runs.
pub(super) fn water_lines(
    controller: &Controller,
    runs: impl IntoIterator<Item = (OutputId, Duration)>,
) -> Vec<String> {
    let line = |used: Usage| water_line(controller.site().output(used.output)?, used.time, used.litres);
    capped(controller.usage(runs).into_iter().filter_map(line).collect())
}

/// `None` for what is neither a valve nor has a flow.
pub(super) fn water_line(output: &Output, time: Duration, litres: Option<f64>) -> Option<String> {
    let amount = match litres {
        Some(litres) if litres < 10.0 => format!("about {litres:.2} L"),
        Some(litres) => format!("about {litres:.0} L"),
        None if output.kind == OutputKind::Valve => "litres not known".to_owned(),
        None => return None,
    };
    Some(format!("{}: {}, {amount}", output.name, format(rounded(time))))
}

pub(super) fn sharing_a_pump<'a>(site: &'a Site, outputs: &[OutputId]) -> Vec<&'a Output> {
    let pumps: Vec<_> =
        outputs.iter().map(|&id| site.output(id).and_then(|output| output.supply).unwrap_or(id)).collect();
    site.outputs.iter().filter(|output| pumps.contains(&output.supply.unwrap_or(output.id))).collect()
}

pub(super) fn describe(site: &Site, switching: &Switching, now: Timestamp) -> String {
    let state = switching.word();
    let after = rounded(switching.at.duration_since(now).unsigned_abs());
    let when = if after.is_zero() { "at once".to_owned() } else { format!("after {}", format(after)) };
    format!("{} {state} {when}", site.output_name(switching.output))
}

fn present_state(
    controller: &Controller,
    now: Now,
    outputs: &[OutputId],
    sharing: &[&Output],
    is_off: bool,
) -> Vec<String> {
    let mut lines = Vec::new();
    for output in sharing {
        let Some(status) = controller.output_status(output.id, now.mono) else { continue };
        let is_target = outputs.contains(&output.id);
        let causes: Vec<_> =
            status.causes.iter().filter(|cause| **cause != Cause::Valves).map(Cause::to_string).collect();
        if let Some(left) = status.ends_in.filter(|_| !causes.is_empty()) {
            let shares = if is_target || is_off { "" } else { ", on the same pump" };
            let left = format(Duration::from_secs(left.as_secs()));
            lines.push(format!(
                "{} is on for another {left}{shares}: {}.",
                output.name,
                causes.join(" and ")
            ));
        }
        if (is_target || output.pump.is_some()) && status.overdue {
            lines.push(format!("{} {}.", output.name, failing(status.reported)));
        }
    }
    lines
}

fn coming_passes(controller: &Controller, now: Now, sharing: &[&Output], length: Duration) -> Vec<String> {
    let (site, end) = (controller.site(), now.wall_at(now.mono + length));
    let lines = site.sequences.iter().filter_map(|sequence| {
        let start = controller.next_start(sequence.id, now.wall).filter(|start| start.at < end)?;
        let layout = sequence.layout(start.day);
        let shared =
            layout.members().find(|(_, member)| sharing.iter().any(|output| output.id == member.output))?;
        let at = site.timezone.to_datetime(start.at).strftime("%H:%M");
        Some(format!(
            "{} starts meanwhile, at {at}, and uses {}.",
            sequence.name,
            site.output_name(shared.1.output)
        ))
    });
    lines.collect()
}

/// To a tenth of a second.
fn rounded(duration: Duration) -> Duration {
    Duration::from_millis((duration.as_secs_f64() * 10.0).round() as u64 * 100)
}

pub(super) fn capped(mut lines: Vec<String>) -> Vec<String> {
    if lines.len() > MOST_LINES {
        let more = lines.drain(MOST_LINES..).count();
        lines.push(format!("and {more} more"));
    }
    lines
}

/// Stands in for the person, who is not known yet.
pub(super) fn approver() -> headgate_site::Name {
    headgate_site::Name::literal("the approver")
}

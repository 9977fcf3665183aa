//! When functions may have an output on, from their settings and the samples alone.

use std::collections::HashMap;

use headgate_site::{Function, MeasurementRef, Name, OutputId, Percent, Rule, Site};

use super::judge::Scene;
use super::permits::{Permit, Permits, Source, first_coming};
use super::{Ms, SECOND, ms};
use crate::{Cause, Ending, Event, Happening, Occurrence, Role, Skip};

const LOOP_LEASE: Ms = 120 * SECOND;
const CURVE_LEASE: Ms = 12 * 60 * SECOND;
const LATEST_START: Ms = 11 * 60 * SECOND;

#[derive(Default)]
pub struct FunctionJudge {
    good_at: HashMap<MeasurementRef, Ms>,
    /// Runs that the log says are waiting, by their function.
    pub queued: Vec<(Name, OutputId)>,
}

fn permit_actions(site: &Site, function: &Function, permits: &mut Permits, now: Ms) {
    let lists = site.lists_of(function).filter(|list| list.active);
    for action in lists.chain([function]).flat_map(|each| each.rule.actions()) {
        if let Some(output) = action.output.and_then(|id| site.output(id)) {
            let from = now + ms(action.after);
            let until = from + ms(action.run.unwrap_or(output.default_run));
            permits.add(Permit { output: output.id, from, until, source: Source::Function(function.id) });
        }
        if let Some(sequence) = action.sequence.and_then(|started| site.sequence(started.0)) {
            for day in sequence.enabled_days() {
                for (slot, member) in sequence.layout(day).members() {
                    let (from, until) = (now + ms(slot.from), now + ms(slot.until));
                    permits.add(Permit {
                        output: member.output,
                        from,
                        until,
                        source: Source::Function(function.id),
                    });
                }
            }
        }
    }
}

pub fn started(start: Occurrence, permits: &mut Permits, scene: &Scene) {
    let function = scene.site.function(start.sequence).filter(|function| function.active).unwrap();
    // A span records its end, which comes by the monotonic clock.
    if !matches!(function.rule, Rule::DailySpan(_)) {
        let late =
            scene.wall.duration_since(first_coming(start.local, &scene.site.timezone)).as_millis() as Ms;
        assert!((0..=LATEST_START).contains(&late), "{} started {late} ms late", function.name);
        permit_actions(scene.site, function, permits, scene.now);
    }
}

pub fn situation(what: &Happening) -> Option<&'static str> {
    Some(match what {
        Happening::FunctionSkipped { why: Skip::Blocked { .. }, .. } => "function blocked",
        Happening::FunctionSkipped { why: Skip::StaleSensor { .. }, .. } => "fell back",
        Happening::Ran { run, ending } => match (run.causes.first()?, ending) {
            (Cause::Function { role: Role::Action, .. }, _) => "action run",
            (Cause::Function { .. }, Ending::StaleSensor) => "held run stale",
            (Cause::Function { .. }, Ending::MaxOn) => "held run capped",
            (Cause::Function { .. }, _) => "held run",
            _ => return None,
        },
        _ => return None,
    })
}

impl FunctionJudge {
    /// A run that has waited gets no more than its own time, and only once.
    pub fn run_goes_on(&mut self, name: &Name, output: OutputId, permits: &mut Permits, scene: &Scene) {
        let (site, from) = (scene.site, scene.now);
        self.queued.remove(self.queued.iter().position(|run| (&run.0, run.1) == (name, output)).unwrap());
        let function =
            site.functions.iter().find(|function| function.name == *name && function.active).unwrap();
        let actions = site.lists_of(function).chain([function]).flat_map(|each| each.rule.actions());
        let runs = actions.filter(|action| action.output == Some(output));
        let longest = runs.map(|action| action.run.unwrap_or(site.output(output).unwrap().default_run)).max();
        permits.add(Permit {
            output,
            from,
            until: from + ms(longest.unwrap()),
            source: Source::Function(function.id),
        });
    }

    /// Whether the reading that it cannot do without has reached its maximum age.
    fn is_blind(&self, site: &Site, rule: &Rule, now: Ms) -> bool {
        let (sensor, max_age) = match rule {
            Rule::BangBang(own) => (&own.sensor, own.max_age),
            Rule::Pid(own) => (&own.sensor, own.max_age),
            Rule::Coordinator(own) => (&own.temperature, own.max_age),
            Rule::Conditional(own) => match &own.when[..] {
                [headgate_site::Condition { sensor: Some(sensor), .. }] => (sensor, own.max_age),
                _ => return false,
            },
            _ => return false,
        };
        let max_age = max_age.unwrap_or(site.input(sensor.input).unwrap().max_age());
        self.good_at.get(sensor).is_none_or(|at| at + ms(max_age) <= now)
    }

    /// `free` are the outputs that are neither stopped nor locked.
    pub fn accepted(&mut self, event: &Event, free: &[OutputId], permits: &mut Permits, scene: &Scene) {
        let (site, now) = (if let Event::Install(site) = event { &**site } else { scene.site }, scene.now);
        if let Event::Samples(samples) = event {
            for sample in samples {
                let measured =
                    site.measurements(site.input(sample.input).unwrap()).iter().zip(&sample.values);
                let good = measured.filter(|(_, value)| value.is_ok());
                self.good_at.extend(good.map(|(own, _)| {
                    (MeasurementRef { input: sample.input, measurement: own.name.clone() }, now)
                }));
            }
        }
        for old in
            scene.site.functions.iter().filter(|old| site.function(old.id).is_none_or(|new| !new.active))
        {
            permits.end(now, |permit| permit.source == Source::Function(old.id));
        }
        for function in site.functions.iter().filter(|function| function.active) {
            let (rule, source) = (&function.rule, Source::Function(function.id));
            let is_blind = self.is_blind(site, rule, now);
            let may_act = match (rule, event) {
                (Rule::Edge(own), _) if !own.on_stale.is_empty() => true,
                (Rule::Edge(_), Event::Samples(_)) => true,
                (Rule::Conditional(own), _) => !is_blind || !own.on_stale.is_empty(),
                (_, Event::Relay { output, .. }) => {
                    [*output, output.twin()].map(Some).contains(&rule.watched())
                }
                _ => false,
            };
            if may_act {
                permit_actions(site, function, permits, now);
            }
            for output in
                rule.held().into_iter().filter(|id| free.contains(id)).filter_map(|id| site.output(id))
            {
                let falls_on = rule
                    .fallback()
                    .iter()
                    .any(|entry| entry.output == output.id && entry.level > Percent::ZERO);
                let length = match rule {
                    Rule::DailySpan(own) => ms(own.start.until(own.end)) + 3600 * SECOND,
                    Rule::Curve(_) => CURVE_LEASE,
                    _ => LOOP_LEASE + site.supply_timing(output).map_or(0, |pump| ms(pump.lag)),
                };
                if !is_blind || falls_on {
                    permits.add(Permit { output: output.id, from: now, until: now + length, source });
                } else if rule.actions().next().is_none() {
                    permits.end(now, |permit| (permit.output, permit.source) == (output.id, source));
                }
            }
        }
    }
}

//! Panics when the controller claims more than it has been told, or keeps a pump on without a good level.

use std::collections::HashMap;
use std::time::Duration;

use headgate_hal::{CommandId, Reported, Switch};
use headgate_site::{MeasurementRef, OutputId, Site};

use super::judge::Judge;
use crate::{Controller, Effect, Event, Mono};

/// What one daemon has heard and said.
pub struct Witness {
    said: HashMap<OutputId, (Reported, CommandId)>,
    /// With the command that first told it so.
    told: HashMap<OutputId, (Reported, CommandId)>,
    heard: Vec<Heard>,
}

struct Heard {
    of: MeasurementRef,
    /// Among its input's measurements.
    position: usize,
    max_age: Duration,
    latest: Option<(Mono, Option<f64>)>,
}

impl Heard {
    fn value(&self, now: Mono) -> Option<f64> {
        self.latest.filter(|(at, _)| now < *at + self.max_age)?.1
    }
}

impl Witness {
    pub fn of(site: &Site) -> Self {
        let heard = site.inputs.iter().flat_map(|input| {
            site.measurements(input).iter().enumerate().map(|(position, own)| Heard {
                of: MeasurementRef { input: input.id, measurement: own.name.clone() },
                position,
                max_age: input.max_age(),
                latest: None,
            })
        });
        Self { said: HashMap::new(), told: HashMap::new(), heard: heard.collect() }
    }

    pub fn check(&mut self, event: &Event, effects: &[Effect], controller: &Controller, judge: &mut Judge) {
        let now = controller.now.mono;
        for relay in self.follow(event, effects, now) {
            self.check_claims(relay, controller, judge);
        }
        for heard in &self.heard {
            assert_eq!(controller.value(&heard.of), heard.value(now), "{:?}", heard.of);
        }
        if self.heard.iter().any(|heard| heard.latest.is_some() && heard.value(now).is_none()) {
            judge.note("reading unknown");
        }
        for pump in controller.site().outputs.iter().filter(|output| output.pump.is_some()) {
            let Some(guard) = &pump.water.dry_run else { continue };
            let level = self.heard.iter().find(|heard| heard.of == guard.sensor).unwrap().value(now);
            let is_on = self.told.get(&pump.id).is_some_and(|(state, _)| *state == Reported::On);
            assert!(
                !is_on || level.is_some_and(|level| !guard.low.is_passed_by(level)),
                "{} runs dry",
                pump.name
            );
        }
    }

    /// Gives the relays of which something new is known.
    fn follow(&mut self, event: &Event, effects: &[Effect], now: Mono) -> Vec<OutputId> {
        let mut touched = Vec::new();
        match event {
            Event::Relay { output, state, after } => {
                self.said.insert(*output, (*state, *after));
                touched.push(*output);
            }
            Event::CommandFailed { output, .. } => touched.push(*output),
            Event::Samples(samples) => {
                for heard in &mut self.heard {
                    let sample = samples.iter().find(|sample| sample.input == heard.of.input);
                    heard.latest =
                        sample.map(|own| (now, own.values[heard.position].clone().ok())).or(heard.latest);
                }
            }
            _ => {}
        }
        for effect in effects {
            let Effect::Switch(command) = effect else { continue };
            let relay: OutputId = command.relay.into();
            let state = if command.switch == Switch::Off { Reported::Off } else { Reported::On };
            if self.told.get(&relay).is_none_or(|(before, _)| *before != state) {
                self.told.insert(relay, (state, command.id));
            }
            touched.push(relay);
        }
        touched
    }

    fn check_claims(&self, relay: OutputId, controller: &Controller, judge: &mut Judge) {
        let Some(output) = controller.site().output(relay).filter(|output| output.motor.is_none()) else {
            return;
        };
        let status = controller.output_status(relay, controller.now.mono).unwrap();
        let (said, after) = self.said.get(&relay).copied().unwrap_or_default();
        assert!(
            [said, Reported::Unknown].contains(&status.reported),
            "{} never said {status:?}",
            output.name
        );
        let agrees = self.told.get(&relay).is_some_and(|(told, first)| *told == said && after >= *first);
        assert!(agrees || !status.confirmed, "{} has not confirmed {status:?}", output.name);
        if status.overdue {
            judge.note("state in doubt");
        }
    }
}

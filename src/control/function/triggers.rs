//! Functions that act when a reading or an output changes. What is found at a start is no change.

use std::sync::Arc;
use std::time::Duration;

use headgate_site::{Action, Edge, InputId, OnOff, OutputId, Percent, Rule, Slope};

use super::Turn;
use super::sense::Sensed;
use crate::Controller;

pub(super) fn is_between(value: f64, above: Option<f64>, below: Option<f64>) -> bool {
    above.is_none_or(|above| value > above) && below.is_none_or(|below| value < below)
}

impl Controller {
    /// `None` unless the device has confirmed it.
    pub(super) fn confirmed_level(&self, output: OutputId) -> Option<Percent> {
        let relay = &self.outputs[self.plumbing.index(output)?].relay;
        relay.is_confirmed().then(|| relay.level().unwrap_or(Percent::ZERO))
    }

    /// Whether an output trigger's output is as it waits for it to be.
    pub(super) fn watched_state(&self, rule: &Rule) -> Option<bool> {
        let level = self.confirmed_level(rule.watched()?)?;
        match rule {
            Rule::OutputChange(own) => Some((level > Percent::ZERO) == (own.turns == OnOff::On)),
            Rule::OutputLevel(own) => Some(is_between(u8::from(level).into(), own.above, own.below)),
            _ => None,
        }
    }

    /// After each sample, so that neither a short pulse nor a gust falls between two turns.
    pub(crate) fn show_functions(&mut self, input: InputId) {
        for position in 0..self.site.functions.len() {
            let (function, state) = (&self.site.functions[position], &self.functions.states[position]);
            match &function.rule {
                Rule::Edge(own) if function.active && own.sensor.input == input => {
                    let Some((value, _)) = self.last_value(&own.sensor).0 else { continue };
                    let is_high = value > own.threshold;
                    if state.was != Some(is_high) {
                        let counts = own.edge == Slope::Both || (own.edge == Slope::Rising) == is_high;
                        let state = Arc::make_mut(&mut self.functions.states[position]);
                        state.edge |= state.was.replace(is_high).is_some() && counts;
                        state.due = self.now.mono;
                    }
                }
                Rule::Coordinator(own) if function.active => {
                    if self.ends_gas(own, input) {
                        Arc::make_mut(&mut self.functions.states[position]).due = self.now.mono;
                    }
                    let storm = self.storm_in(own, input);
                    if storm.contains(&true) {
                        let (now, state) =
                            (self.now.mono, Arc::make_mut(&mut self.functions.states[position]));
                        if state.climate.note_storm(storm, now, own.storm_hold) {
                            state.due = now;
                        }
                    }
                }
                _ => {}
            }
        }
    }
}

impl Turn<'_> {
    pub(super) fn watch_edge(&mut self, own: &Edge) {
        match self.sense(&own.sensor, own.max_age) {
            Sensed::Value(value) => self.state.was = Some(value > own.threshold),
            Sensed::Awaited => {}
            Sensed::Stale => self.state.was = None,
        }
        if self.review_senses() {
            self.act(&own.on_stale);
        }
        if std::mem::take(&mut self.state.edge) {
            self.act_if_ready(own.refractory, &own.actions);
        }
    }

    pub(super) fn watch_output(&mut self, refractory: Duration, actions: &[Action]) {
        let Some(is) = self.controller.watched_state(&self.function.rule) else { return };
        if self.state.was.replace(is) == Some(false) && is {
            self.act_if_ready(refractory, actions);
        }
    }
}

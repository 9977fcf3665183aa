//! What a function's options must satisfy together, and on this site.

use std::time::Duration;

use super::{Action, Condition, Coordinator, Function, OnOff, Point, Rule};
use crate::duration::format;
use crate::{MeasurementRef, Output, OutputId, OutputKind, Percent, Site};

/// With no reading, nothing else would end a heater's run.
const MOST_BLIND_HEAT: u8 = 75;

pub struct Flaw {
    /// The key to point at.
    pub key: &'static str,
    pub cause: String,
    pub advice: &'static str,
}

struct Checker<'a> {
    site: &'a Site,
    flaws: Vec<Flaw>,
}

impl Site {
    /// `function` is one of this site's.
    pub fn check_function(&self, function: &Function) -> Vec<Flaw> {
        let (mut checker, rule) = (Checker { site: self, flaws: Vec::new() }, &function.rule);
        checker.own_options(rule);
        checker.held(rule);
        rule.actions().for_each(|action| checker.action(action, rule));
        let idle = rule.held().is_empty() && rule.actions().next().is_none();
        checker.refuse(idle, "type", "it has no output and no action", "Give it something to do.");
        if let Some(watched) = rule.watched().and_then(|id| self.output(id)) {
            checker.refuse(
                watched.motor.is_some(),
                "output",
                "a motor is not on or off",
                "Watch another output.",
            );
            let loops = self.set_off_by(self.moved_by(function)).iter().any(|each| each.id == function.id);
            let cause = format!("its actions lead back to {}, so it could set itself off", watched.name);
            checker.refuse(loops, "actions", cause, "Break the loop.");
        }
        checker.flaws
    }
}

impl<'a> Checker<'a> {
    fn refuse(&mut self, holds: bool, key: &'static str, cause: impl Into<String>, advice: &'static str) {
        self.flaws.extend(holds.then(|| Flaw { key, cause: cause.into(), advice }));
    }

    fn own_options(&mut self, rule: &Rule) {
        let days = match rule {
            Rule::DailyTime(own) => Some(&own.days),
            Rule::DailySpan(own) => Some(&own.days),
            Rule::Sun(own) => Some(&own.days),
            _ => None,
        };
        self.refuse(
            days.is_some_and(|days| days.0.is_empty()),
            "days",
            "it has no day",
            "Name at least one.",
        );
        match rule {
            Rule::DailySpan(span) => {
                self.refuse(span.start == span.end, "end", "it ends when it starts", "Give another `end`.");
                for output in self.outputs(&span.outputs) {
                    self.level("level", output, span.level);
                    self.length("end", output, span.start.until(span.end));
                }
            }
            Rule::Interval(own) => self.refuse(
                own.offset >= own.every,
                "offset",
                "`offset` is not less than `every`",
                "Shorten it.",
            ),
            Rule::Sun(own) => {
                let advice = "Give the site its `latitude` and `longitude`.";
                self.refuse(self.site.position.is_none(), "event", "the sun's times are not known", advice);
                let both = !own.before.is_zero() && !own.after.is_zero();
                self.refuse(both, "after", "it has both `before` and `after`", "Keep one.");
            }
            Rule::Curve(curve) => {
                self.points("points", &curve.points);
                let fits = curve.points.iter().all(|point| (0.0..=100.0).contains(&point.value));
                let advice = "Give points with values from 0 to 100.";
                self.refuse(
                    curve.points.is_empty() || !fits,
                    "points",
                    "the curve is not one of levels",
                    advice,
                );
                for output in self.outputs(&curve.outputs) {
                    self.level("outputs", output, Percent::of_share(0.5));
                }
            }
            Rule::OutputLevel(own) => self.limits("output", own.above, own.below),
            Rule::Conditional(own) => {
                self.refuse(own.when.is_empty(), "when", "it has no condition", "Add one.");
                own.when.iter().for_each(|condition| self.condition(condition));
                for output in self.outputs(&own.hold) {
                    self.level("level", output, own.level);
                }
            }
            Rule::Pid(own) => {
                self.points("schedule", &own.schedule);
                self.refuse(own.p == 0.0 && own.i == 0.0, "p", "`p` and `i` are both zero", "Raise one.");
            }
            Rule::Coordinator(own) => self.coordinator(own),
            _ => {}
        }
    }

    fn outputs(&self, ids: &[OutputId]) -> Vec<&'a Output> {
        ids.iter().filter_map(|id| self.site.output(*id)).collect()
    }

    fn points(&mut self, key: &'static str, points: &[Point]) {
        let rising = points.is_sorted_by(|a, b| a.at < b.at);
        self.refuse(
            !rising,
            key,
            "its points are out of order",
            "List them from midnight on, each time once.",
        );
    }

    fn limits(&mut self, key: &'static str, above: Option<f64>, below: Option<f64>) {
        self.refuse(
            above.or(below).is_none(),
            key,
            "there is nothing to compare with",
            "Add `above` or `below`.",
        );
        let never = above.zip(below).is_some_and(|(above, below)| above >= below);
        self.refuse(never, key, "nothing is both `above` and `below` those", "Swap them, or drop one.");
    }

    fn condition(&mut self, condition: &Condition) {
        let Condition { sensor, above, below, hysteresis, output, is, from, until } = condition;
        let of_sensor = above.or(*below).is_some() || *hysteresis != 0.0;
        let sound = match (sensor, output, from, until) {
            (Some(_), None, None, None) => *is == OnOff::On,
            (None, Some(_), None, None) => !of_sensor,
            (None, None, Some(from), Some(until)) => !of_sensor && *is == OnOff::On && from != until,
            _ => false,
        };
        let advice = "Write { sensor, above, below, hysteresis }, { output, is } or { from, until }.";
        self.refuse(!sound, "when", "a condition is about one thing", advice);
        if sensor.is_some() {
            self.limits("when", *above, *below);
        }
    }

    fn runnable(&mut self, key: &'static str, output: &Output) {
        let cause = format!("{} follows its valves, and cannot be run by itself", output.name);
        self.refuse(self.site.follows_valves(output.id), key, cause, "Name one of its valves.");
    }

    fn level(&mut self, key: &'static str, output: &Output, level: Percent) {
        if output.motor.is_none() && level != Percent::FULL {
            let cause = format!("{} cannot run at {level}", output.name);
            let advice = "Only motors and outputs with levels take one, and 0 is no run.";
            self.refuse(!self.site.takes_level(output) || level == Percent::ZERO, key, cause, advice);
        }
    }

    fn length(&mut self, key: &'static str, output: &Output, length: Duration) {
        let supply = output.supply.and_then(|pump| self.site.output(pump));
        for capped in supply.into_iter().chain([output]) {
            let limit = capped.max_on.longest_run();
            let cause = format!("{} may be on for {} at most", capped.name, format(limit));
            self.refuse(length > limit, key, cause, "Shorten the run, or raise its `max_on`.");
        }
        let for_pump = self.site.supply_timing(output).map(|timing| timing.lead + timing.lag);
        if let Some(needed) = for_pump.or(output.motor.map(|motor| motor.longest_move())) {
            let cause = format!("{} needs more than {}", output.name, format(needed));
            self.refuse(length <= needed, key, cause, "Lengthen the run.");
        }
    }

    fn action(&mut self, action: &Action, rule: &Rule) {
        let Action { output, run, level, after, off, list, sequence, alarm } = action;
        let subjects = [output.is_some(), off.is_some(), list.is_some(), sequence.is_some(), alarm.is_some()];
        let of_a_run = run.is_some() || *level != Percent::FULL || !after.is_zero();
        let mixed =
            subjects.into_iter().filter(|given| *given).count() != 1 || (of_a_run && output.is_none());
        let advice = "Write { output, run, level, after }, { off }, { list }, { sequence } or { alarm }.";
        self.refuse(mixed, "actions", "an action does one thing", advice);
        if let Some(output) = output.and_then(|id| self.site.output(id)) {
            self.runnable("actions", output);
            self.level("actions", output, *level);
            self.length("actions", output, run.unwrap_or(output.default_run));
        }
        if let Some(started) = sequence.and_then(|started| self.site.sequence(started.0)) {
            for finding in self.site.check_sequence(started) {
                let cause = format!("\"{}\" cannot be started as it is. {}", started.name, finding.sentence);
                self.refuse(finding.blocks, "actions", cause, "Mend the sequence.");
            }
        }
        if let Some(called) = list.and_then(|id| self.site.function(id)) {
            let cause = format!("\"{}\" is not an action list", called.name);
            self.refuse(!matches!(called.rule, Rule::ActionList(_)), "actions", cause, "Name one that is.");
            let nested = matches!(rule, Rule::ActionList(_));
            self.refuse(nested, "actions", "a list cannot call a list", "Call both from the trigger.");
        }
    }

    fn held(&mut self, rule: &Rule) {
        let (held, fallback, senses) = (rule.held(), rule.fallback(), !rule.sensors().is_empty());
        for (at, output) in self.outputs(&held).into_iter().enumerate() {
            let name = &output.name;
            self.runnable("type", output);
            self.refuse(held[..at].contains(&output.id), "type", format!("it has {name} twice"), "Keep one.");
            let mut stated =
                fallback.iter().filter(|entry| entry.output == output.id).map(|entry| entry.level);
            let (level, is_heater) = (stated.next(), output.kind == OutputKind::Heater);
            self.refuse(
                stated.next().is_some(),
                "fallback",
                format!("{name} has two fallbacks"),
                "Keep one.",
            );
            self.refuse(
                senses && level.is_none() && (is_heater || output.motor.is_some()),
                "fallback",
                format!("it does not say what {name} does when the sensor is stale"),
                "Add it to `fallback`, like [{ output = \"…\", level = 0 }]. 0 is off or closed.",
            );
            let level = level.map_or(0, u8::from);
            let cause = format!("with no reading, {name} may heat at {MOST_BLIND_HEAT}% at most");
            self.refuse(is_heater && level > MOST_BLIND_HEAT, "fallback", cause, "Lower its level.");
            let cause = format!("{name} moves water, so with no reading it is off");
            self.refuse(output.kind.moves_water() && level > 0, "fallback", cause, "Leave it out.");
        }
        for stray in fallback.iter().filter(|entry| !held.contains(&entry.output)) {
            let cause = format!("{} is not one of its outputs", self.site.output_name(stray.output));
            self.refuse(true, "fallback", cause, "Take it out of `fallback`.");
        }
    }

    fn unit(&mut self, key: &'static str, sensor: &MeasurementRef, unit: &str) {
        let differs = self.site.measurement(sensor).is_some_and(|(_, own)| own.unit != unit);
        let cause = format!("{} is not in {unit}", self.site.measurement_name(sensor));
        self.refuse(differs, key, cause, "Name a measurement that is.");
    }

    fn coordinator(&mut self, own: &Coordinator) {
        self.unit("temperature", &own.temperature, "°C");
        own.humidity.iter().for_each(|sensor| self.unit("humidity", sensor, "%"));
        let blind_fog = own.humidity.is_none() && !own.foggers.is_empty();
        self.refuse(blind_fog, "foggers", "foggers need `humidity`", "Name that reading.");
        let half = own.wind.is_some() != own.wind_max.is_some();
        self.refuse(half, "wind", "`wind` and `wind_max` go together", "Give both, or neither.");
        let warmth = own.temp_min < own.guide_t_min
            && own.guide_t_min + Coordinator::DEAD_BAND <= own.guide_t_max
            && own.guide_t_max < own.temp_max;
        let advice =
            "Keep temp_min, guide_t_min, guide_t_max and temp_max rising, the middle two 2 °C apart or more.";
        self.refuse(!warmth, "guide_t_min", "its temperatures are out of order", advice);
        let moisture =
            [own.humid_min, own.guide_rh_min, own.guide_rh_max, own.humid_max].is_sorted_by(|a, b| a < b);
        let advice = "Keep humid_min, guide_rh_min, guide_rh_max and humid_max rising.";
        self.refuse(!moisture, "guide_rh_min", "its humidities are out of order", advice);
        self.daylight(own);
    }

    fn daylight(&mut self, own: &Coordinator) {
        let has_limit = own.dark_below.or(own.shade_above).or(own.lights_below).is_some();
        let cause = "`dark_below`, `shade_above` and `lights_below` need `light`";
        self.refuse(has_limit && own.light.is_none(), "light", cause, "Name that reading.");
        let idle = !own.screens.is_empty() && own.dark_below.or(own.shade_above).is_none();
        self.refuse(idle, "screens", "nothing would draw the screens", "Give `dark_below` or `shade_above`.");
        for screen in self.outputs(&own.screens) {
            let cause = format!("{} has no motor, so it is no screen", screen.name);
            self.refuse(screen.motor.is_none(), "screens", cause, "Name a curtain.");
        }
        let crossed = own.dark_below.zip(own.shade_above).is_some_and(|(dark, bright)| dark >= bright);
        self.refuse(crossed, "shade_above", "`shade_above` is not above `dark_below`", "Raise it.");
        let has_hours = own.lights_from.zip(own.lights_until).is_some_and(|(from, until)| from != until);
        let is_meant = !own.lights.is_empty() || own.lights_from.or(own.lights_until).is_some();
        let (cause, advice) =
            ("lights need their hours", "Give `lights`, `lights_from` and another `lights_until`.");
        self.refuse(is_meant && (!has_hours || own.lights.is_empty()), "lights", cause, advice);
        own.co2.iter().for_each(|sensor| self.unit("co2", sensor, "ppm"));
        let blind = !own.co2_dosers.is_empty() && (own.co2.is_none() || own.dark_below.is_none());
        self.refuse(blind, "co2_dosers", "CO2 dosers need `co2` and `dark_below`", "Give both.");
        // A doser is covered by a plain stop, is off with no reading, and waits for a person after its max_on.
        for doser in self.outputs(&own.co2_dosers) {
            let cause = format!("{} gives gas, so it must be a doser", doser.name);
            self.refuse(doser.kind != OutputKind::Doser, "co2_dosers", cause, "Set its `kind` to \"doser\".");
        }
    }
}

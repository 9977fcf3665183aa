//! What the coordinator does by the light: screens, lamps and CO2.

use headgate_site::{Coordinator, InputId, OutputId, Percent};

use super::Turn;
use super::conditional::is_in_span;
use super::hold::Pace;
use super::sense::Sensed;
use crate::{Controller, Mono};

/// Vents that are further open than this would let the gas straight out.
const MOST_VENT_FOR_CO2: f64 = 0.1;

/// A finding that changes only once the opposite has lasted, so that a cloud moves nothing.
#[derive(Clone, Copy, Default)]
struct Settled {
    holds: Option<bool>,
    doubted_since: Option<Mono>,
}

#[derive(Clone, Default)]
pub(super) struct Daylight {
    dark: Settled,
    dull: Settled,
    bright: Settled,
}

/// `None` for a sensor that the coordinator does not have.
pub(super) struct Surroundings {
    pub light: Option<Sensed>,
    pub co2: Option<Sensed>,
    /// The air is being cooled or dried.
    pub is_airing: bool,
    pub is_too_hot: bool,
}

impl Settled {
    fn follow(&mut self, found: bool, now: Mono, own: &Coordinator) {
        let since = self.doubted_since.take().unwrap_or(now);
        if self.holds != Some(!found) || now >= since + own.light_delay {
            self.holds = Some(found);
        } else {
            self.doubted_since = Some(since);
        }
    }
}

impl Controller {
    /// How far it is open or on, or about to be, whoever has it. What is unknown counts as fully so.
    fn airing_share(&self, output: OutputId) -> f64 {
        let Some(state) = self.plumbing.index(output).map(|index| &self.outputs[index]) else { return 1.0 };
        let wanted = state.wanted(self.now.mono);
        let level = match state.motor.as_ref().map(|motor| motor.status(&state.relay, wanted, self.now.mono))
        {
            Some(motor) if motor.arrived => wanted,
            Some(motor) => motor.estimated_position,
            None => self.confirmed_level(output),
        };
        level.unwrap_or(Percent::FULL).max(wanted.unwrap_or(Percent::ZERO)).share()
    }

    /// Whether gas is being given, and this input's latest sample is no reason for that.
    pub(super) fn ends_gas(&self, own: &Coordinator, input: InputId) -> bool {
        let Some(sensor) = own.co2.as_ref().filter(|sensor| sensor.input == input) else { return false };
        let mut dosers = own.co2_dosers.iter().filter_map(|doser| self.plumbing.index(*doser));
        dosers.any(|index| self.outputs[index].leases.iter().any(|lease| !lease.is_by_hand()))
            && self.last_value(sensor).0.is_none_or(|(ppm, _)| ppm >= own.co2_target)
    }
}

impl Turn<'_> {
    pub(super) fn follow_daylight(&mut self, own: &Coordinator, around: &Surroundings, pace: Pace) {
        let (state, now) = (&mut self.state.daylight, self.now);
        match around.light {
            Some(Sensed::Value(light)) => {
                state.dark.follow(own.dark_below.is_some_and(|limit| light < limit), now, own);
                state.dull.follow(own.lights_below.is_some_and(|limit| light < limit), now, own);
                state.bright.follow(own.shade_above.is_some_and(|limit| light > limit), now, own);
            }
            Some(Sensed::Awaited) => {}
            Some(Sensed::Stale) | None => *state = Daylight::default(),
        }
        if around.light == Some(Sensed::Stale) {
            self.explain("The light is unknown: what goes by it is at its fallback.");
        }
        self.draw_screens(own, around, pace);
        self.light_lamps(own, around, pace);
        self.enrich(own, around);
    }

    fn draw_screens(&mut self, own: &Coordinator, around: &Surroundings, pace: Pace) {
        let Daylight { dark, bright, .. } = self.state.daylight;
        let (position, why) = match (dark.holds, bright.holds) {
            _ if own.screens.is_empty() => return,
            _ if around.light == Some(Sensed::Stale) => return self.fall_back_on(&own.screens, pace),
            (None, _) => return,
            (Some(true), _) if around.is_airing => (own.screen_gap, "Dark: the screens leave a gap for air."),
            (Some(true), _) => (Percent::ZERO, "Dark: the screens keep the heat in."),
            (_, Some(true)) => (own.screen_gap, "Bright: the screens give shade."),
            _ => (Percent::FULL, "The screens are open."),
        };
        own.screens.iter().for_each(|screen| self.want_level(*screen, position));
        self.explain(why);
    }

    fn light_lamps(&mut self, own: &Coordinator, around: &Surroundings, pace: Pace) {
        let Some((from, until)) = own.lights_from.zip(own.lights_until) else { return };
        let is_time = self.time_of_day(self.now).is_some_and(|time| is_in_span(time, from, until));
        let may_burn = is_time && !around.is_too_hot;
        if may_burn && own.lights_below.is_some() && around.light == Some(Sensed::Stale) {
            return self.fall_back_on(&own.lights, pace);
        }
        let burns = may_burn && (own.lights_below.is_none() || self.state.daylight.dull.holds == Some(true));
        own.lights.iter().for_each(|lamp| self.want(*lamp, f64::from(u8::from(burns)), pace));
        if burns {
            self.explain("The lights are on.");
        }
    }

    /// No shortest time keeps the gas on.
    fn enrich(&mut self, own: &Coordinator, around: &Surroundings) {
        let Some(co2) = around.co2 else { return };
        let working = |output: &OutputId| self.drive_of(*output).filter(|drive| !drive.is_blocked());
        let burns = |lamp: &OutputId| {
            self.is_on(*lamp) && self.controller.confirmed_level(*lamp) > Some(Percent::ZERO)
        };
        let is_lit = self.state.daylight.dark.holds == Some(false) || own.lights.iter().any(burns);
        let airing = |output: &OutputId| {
            self.controller.airing_share(*output).max(working(output).map_or(0.0, |drive| drive.share))
        };
        let is_open = own.vents.iter().any(|vent| airing(vent) > MOST_VENT_FOR_CO2)
            || own.fans.iter().any(|fan| airing(fan) > 0.0);
        let was_dosing = own.co2_dosers.iter().any(|doser| self.is_on(*doser));
        let below = own.co2_target - if was_dosing { 0.0 } else { own.co2_band };
        let (level, why) = match co2.value() {
            None => (Percent::ZERO, "CO2 is unknown, so none is given.".to_owned()),
            Some(_) if !is_lit => (Percent::ZERO, "No CO2 is given without light.".to_owned()),
            Some(_) if is_open => {
                (Percent::ZERO, "No CO2 is given unless the house is known to be shut.".to_owned())
            }
            Some(ppm) if ppm < below => {
                (Percent::FULL, format!("CO2: {ppm} ppm, to reach {}.", own.co2_target))
            }
            Some(_) => (Percent::ZERO, "There is CO2 enough.".to_owned()),
        };
        own.co2_dosers.iter().for_each(|doser| self.want_level(*doser, level));
        self.explain(why);
    }
}

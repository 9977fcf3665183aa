//! The environment coordinator: targets, then demands, then limits, then outputs.

use std::sync::Arc;
use std::time::Duration;

use headgate_agronomy::vpd::Air;
use headgate_site::{
    Coordinator, FunctionId, InputId, LONGEST_RUN, MeasurementRef, Name, OutputId, Percent, Rule,
};
use serde::{Deserialize, Serialize};

use super::daylight::Surroundings;
use super::hold::Pace;
use super::loops::Integral;
use super::sense::Sensed;
use super::{Role, Turn};
use crate::{AlarmKind, Controller, Mono, Refusal};

/// Percent of fog, or of vent, for each point of humidity that is wrong.
const FOG_GAIN: f64 = 6.0;
const DRYING_GAIN: f64 = 3.0;
const MOST_DRYING: f64 = 0.3;
/// Degrees: targets keep this far inside the hard limits, and their alarm clears this far inside.
const LIMIT_MARGIN: f64 = 1.0;
/// A loop swings about its target, so targets keep inside their ranges: by degrees, by points of humidity,
/// and by a share of `vpd_band`.
const TEMPERATURE_INSET: f64 = 1.0;
const HUMIDITY_INSET: f64 = 2.0;
const VPD_INSET: f64 = 0.6;
/// Each pulse of fog cools the air a little, which vents must not chase. So cooling goes by a mean over
/// this time, which trails the reading by so many degrees at most.
const SMOOTHING: Duration = Duration::from_mins(1);
const MOST_TRAIL: f64 = 1.0;
const VENT_STEP: u8 = 10;

/// What a crop wants. Whatever is left out comes from the coordinator's own ranges.
#[derive(Clone, Debug, PartialEq)]
pub struct ClimateTargets {
    /// Such as a plot and its stage.
    pub source: Name,
    pub vpd: Option<f64>,
    /// The lowest and the highest, in °C.
    pub temperature: Option<[f64; 2]>,
    pub humidity: Option<[f64; 2]>,
    /// They are not saved: whoever hands them in does so again within this time, and after a restart.
    pub valid_for: Duration,
}

/// The latest decision. Pairs are the lowest and the highest.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClimateStatus {
    /// `None` for the coordinator's own ranges.
    pub source: Option<Name>,
    pub vpd: [f64; 2],
    /// It heats below the first and cools above the second.
    pub temperature: [f64; 2],
    pub humidity: [f64; 2],
}

#[derive(Clone, Default)]
pub(super) struct ClimateState {
    pub status: Option<ClimateStatus>,
    handed: Option<(ClimateTargets, Mono)>,
    /// Until when it is windy, and wet.
    storm_until: [Option<Mono>; 2],
    smoothed_celsius: Option<f64>,
    heat: Integral,
    cool: Integral,
    fog: Integral,
}

/// Each from 0 to 1.
#[derive(Default)]
struct Demands {
    heat: f64,
    cool: f64,
    dry: f64,
    fog: f64,
    /// A hard limit is passed, so no slew limit applies.
    urgent: bool,
}

impl ClimateTargets {
    fn is_sound(&self) -> bool {
        let fits = |pair: Option<[f64; 2]>, least, most| {
            pair.is_none_or(|[low, high]| [least, low, high, most].is_sorted())
        };
        self.vpd.is_none_or(|vpd| (0.1..=3.0).contains(&vpd))
            && fits(self.temperature, -20.0, 60.0)
            && fits(self.humidity, 0.0, 100.0)
            && (Duration::from_secs(1)..=LONGEST_RUN).contains(&self.valid_for)
    }
}

impl ClimateState {
    /// Returns whether a storm has begun.
    pub fn note_storm(&mut self, storm: [bool; 2], now: Mono, hold: Duration) -> bool {
        let raging = self.storm_until.iter_mut().zip(storm).filter(|(_, rages)| *rages);
        raging.fold(false, |begun, (until, _)| begun | (until.replace(now + hold) <= Some(now)))
    }
}

/// Moves both ends inwards, as far as leaves `width` between them.
fn inset([low, high]: [f64; 2], by: f64, width: f64) -> [f64; 2] {
    let by = by.min((high - low - width) / 2.0).max(0.0);
    [low + by, high - by]
}

/// Within the guide ranges, the temperatures and humidities at which this air would have the wanted deficit.
/// With them, the lowest temperature that it would ever aim for.
fn targets(
    own: &Coordinator,
    handed: Option<&ClimateTargets>,
    air: Option<Air>,
    can_fog: bool,
) -> (ClimateStatus, f64) {
    let within = |value: f64, least: f64, most: f64| value.min(most).max(least);
    let middle = handed.and_then(|handed| handed.vpd).unwrap_or(own.vpd);
    let vpd = [(middle - own.vpd_band).max(0.0), middle + own.vpd_band];
    let [coolest, warmest] = handed.and_then(|handed| handed.temperature).map_or(
        [own.guide_t_min, own.guide_t_max],
        |[low, high]| {
            let (least, most) = (own.temp_min + LIMIT_MARGIN, own.temp_max - LIMIT_MARGIN);
            let low = within(low, least, most - Coordinator::DEAD_BAND);
            [low, within(high, low + Coordinator::DEAD_BAND, most)]
        },
    );
    let [driest, wettest] =
        handed.and_then(|handed| handed.humidity).map_or([own.guide_rh_min, own.guide_rh_max], |pair| {
            pair.map(|humidity| within(humidity, own.humid_min, own.humid_max))
        });
    let [coolest, warmest] = inset([coolest, warmest], TEMPERATURE_INSET, Coordinator::DEAD_BAND);
    let [driest, wettest] = inset([driest, wettest], HUMIDITY_INSET, 2.0 * HUMIDITY_INSET);
    let [least, most] = inset(vpd, VPD_INSET * own.vpd_band.min(middle), 0.0);
    let (mut temperature, mut humidity) = ([coolest, warmest], [driest, wettest]);
    if let Some(air) = air {
        let heat_below = within(air.temperature_for(least), coolest, warmest - Coordinator::DEAD_BAND);
        // Venting dries the air, which would call for more venting. So it stays in the upper half of the range,
        // and leaves dry air to the fog where there is any.
        let lowest = (heat_below + Coordinator::DEAD_BAND).max(coolest.midpoint(warmest));
        let cool_above = if can_fog { warmest } else { within(air.temperature_for(most), lowest, warmest) };
        temperature = [heat_below, cool_above];
        humidity = [most, least].map(|deficit| within(air.humidity_for(deficit), driest, wettest));
    }
    (
        ClimateStatus { source: handed.map(|handed| handed.source.clone()), vpd, temperature, humidity },
        coolest,
    )
}

impl Controller {
    /// `None` takes them back.
    pub(crate) fn hand_targets(
        &mut self,
        to: FunctionId,
        targets: Option<ClimateTargets>,
    ) -> Result<(), Refusal> {
        let is_coordinator =
            |position: &usize| matches!(self.site.functions[*position].rule, Rule::Coordinator(_));
        let position = self.functions.position(to).filter(is_coordinator).ok_or(Refusal::Gone)?;
        if targets.as_ref().is_some_and(|targets| !targets.is_sound()) {
            return Err(Refusal::UnsoundTargets);
        }
        let (now, state) = (self.now.mono, Arc::make_mut(&mut self.functions.states[position]));
        state.climate.handed = targets.map(|targets| (targets.clone(), now + targets.valid_for));
        state.due = now;
        Ok(())
    }

    /// Whether this input's latest sample shows too much wind, and rain.
    pub(super) fn storm_in(&self, own: &Coordinator, input: InputId) -> [bool; 2] {
        let value = |sensor: &Option<MeasurementRef>| {
            self.last_value(sensor.as_ref().filter(|sensor| sensor.input == input)?).0.map(|(value, _)| value)
        };
        is_storm(own, [value(&own.wind), value(&own.rain)])
    }
}

fn is_storm(own: &Coordinator, [wind, rain]: [Option<f64>; 2]) -> [bool; 2] {
    [wind.zip(own.wind_max).is_some_and(|(wind, most)| wind > most), rain.is_some_and(|rain| rain > 0.0)]
}

impl Turn<'_> {
    pub(super) fn coordinate(&mut self, own: &Coordinator) {
        let now = self.now;
        self.again_by(now + own.period);
        self.state.climate.handed.take_if(|(_, until)| *until <= now);
        let pace = Pace { motor_step: VENT_STEP, ..Pace::new(own.cycle, own.min_on, own.min_off) };
        let temperature = self.sense(&own.temperature, own.max_age);
        let [humidity, wind, rain, light, co2] = [&own.humidity, &own.wind, &own.rain, &own.light, &own.co2]
            .map(|sensor| Some(self.sense(sensor.as_ref()?, own.max_age)));
        self.review_senses();
        self.state.why.clear();
        let weather = [wind, rain];
        self.state.climate.note_storm(
            is_storm(own, weather.map(|sensed| sensed?.value())),
            now,
            own.storm_hold,
        );
        let [windy, wet] = self.state.climate.storm_until.map(|until| until > Some(now));
        let is_blind = weather.contains(&Some(Sensed::Stale));
        let widest = |vent: OutputId| {
            let fallback = own
                .fallback
                .iter()
                .find(|entry| entry.output == vent)
                .map_or(Percent::ZERO, |entry| entry.level);
            let limits = [(windy, Percent::ZERO), (wet, own.rain_opening), (is_blind, fallback)];
            limits.into_iter().filter(|(applies, _)| *applies).map(|(_, widest)| widest).min()
        };

        match temperature {
            Sensed::Value(celsius) => {
                let demands = self.assess(own, celsius, humidity.and_then(Sensed::value));
                let has_vents = own.vents.iter().any(|vent| widest(*vent) != Some(Percent::ZERO));
                self.share_out(own, &demands, has_vents, pace);
                let (is_airing, is_too_hot) = (demands.cool.max(demands.dry) > 0.0, celsius >= own.temp_max);
                self.follow_daylight(own, &Surroundings { light, co2, is_airing, is_too_hot }, pace);
            }
            Sensed::Awaited => {
                self.carry_on(pace);
                own.co2_dosers.iter().for_each(|doser| self.want_level(*doser, Percent::ZERO));
            }
            Sensed::Stale => {
                self.state.climate.status = None;
                self.fall_back(pace);
            }
        }
        for &vent in &own.vents {
            let wanted = self.drive_of(vent).map(|drive| (drive.level, drive.share));
            match (widest(vent), wanted) {
                (Some(widest), wanted) => {
                    let (level, share) = wanted.unwrap_or((Percent::ZERO, 0.0));
                    let is_relay = self
                        .site
                        .output(vent)
                        .is_some_and(|own| own.motor.is_none() && !self.site.takes_level(own));
                    let drive = self.drive(vent);
                    drive.level =
                        if is_relay && widest < Percent::FULL { Percent::ZERO } else { level.min(widest) };
                    (drive.share, drive.role) = (share.min(widest.share()), Role::Protection);
                }
                (None, Some(_)) => self.drive(vent).role = Role::Hold,
                (None, None) => {}
            }
        }
        let reasons = [
            (windy, "Wind: the vents are shut."),
            (wet, "Rain: the vents open no further than rain_opening."),
            (is_blind, "Wind or rain is unknown: the vents open no further than their fallback."),
            (
                humidity == Some(Sensed::Stale),
                "Humidity is unknown: it goes by temperature alone, with no fog.",
            ),
        ];
        reasons.into_iter().filter(|(holds, _)| *holds).for_each(|(_, why)| self.explain(why));
        self.hold(None);
    }

    pub(super) fn explain(&mut self, why: impl Into<String>) {
        self.state.why.push(why.into());
    }

    fn assess(&mut self, own: &Coordinator, celsius: f64, humidity: Option<f64>) -> Demands {
        let air = humidity.map(|humidity| Air { celsius, humidity });
        let elapsed = self.elapsed();
        let resets = elapsed.div_duration_f64(own.reset);
        let can_work = |outputs: &[OutputId]| {
            outputs.iter().any(|id| self.drive_of(*id).is_none_or(|drive| !drive.is_blocked()))
        };
        let cooling = [&own.vents[..], &own.fans[..], &own.coolers[..]].concat();
        let [can_heat, can_cool, can_fog] = [&own.heaters[..], &cooling[..], &own.foggers[..]].map(can_work);
        let handed = self.state.climate.handed.as_ref().map(|(handed, _)| handed);
        let (wanted, coolest) = targets(own, handed, air, can_fog);
        let ([heat_below, cool_above], [fog_below, dry_above]) = (wanted.temperature, wanted.humidity);
        let pi = |integral: &mut Integral, push: f64, can_work: bool| {
            let step = if can_work || push < 0.0 { push * resets } else { 0.0 };
            integral.advance(step, push, 0.0..=100.0, 100.0) / 100.0
        };
        let state = &mut self.state.climate;
        state.status = Some(wanted);
        let trail = state.smoothed_celsius.map_or(0.0, |last| last - celsius)
            * SMOOTHING.div_duration_f64(SMOOTHING + elapsed);
        let smoothed = *state.smoothed_celsius.insert(celsius + trail.clamp(-MOST_TRAIL, MOST_TRAIL));
        // Once the air is well past a target, what that side had built up is out of date.
        if celsius >= heat_below + Coordinator::DEAD_BAND {
            state.heat = Integral::default();
        }
        if celsius <= cool_above - Coordinator::DEAD_BAND {
            state.cool = Integral::default();
        }
        let mut demands = Demands {
            heat: pi(&mut state.heat, own.gain * (heat_below - celsius), can_heat),
            cool: pi(&mut state.cool, own.gain * (smoothed - cool_above), can_cool),
            ..Demands::default()
        };
        if let Some(humidity) = humidity {
            demands.fog = pi(&mut state.fog, FOG_GAIN * (fog_below - humidity), can_fog);
            // Only warmth to spare is let out. Damp air raises the heating target, so that is no measure of it.
            let warmth = ((celsius - coolest) / Coordinator::DEAD_BAND - 1.0).clamp(0.0, 1.0);
            demands.dry = (DRYING_GAIN * (humidity - dry_above) / 100.0).clamp(0.0, MOST_DRYING) * warmth;
            if humidity >= own.humid_max.min(dry_above) {
                demands.fog = 0.0;
            } else if humidity <= own.humid_min {
                demands.fog = 1.0;
            }
        }
        if celsius <= own.temp_min {
            demands = Demands { heat: 1.0, urgent: true, ..Demands::default() };
        } else if celsius >= own.temp_max {
            (demands.heat, demands.cool, demands.urgent) = (0.0, 1.0, true);
        } else if demands.heat > demands.cool {
            (demands.cool, demands.dry) = (0.0, 0.0);
        } else {
            demands.heat = 0.0;
        }
        self.watch_limits(own, celsius, demands.urgent);
        let reasons = [
            (demands.heat, format!("Heating: {celsius} °C, to keep {heat_below:.1}.")),
            (demands.cool, format!("Cooling: {celsius} °C, to keep {cool_above:.1}.")),
            (demands.dry, format!("Drying: the humidity is above {dry_above:.0}%.")),
            (demands.fog, format!("Moistening, to keep {fog_below:.0}%.")),
        ];
        reasons.into_iter().filter(|(demand, _)| *demand > 0.0).for_each(|(_, why)| self.explain(why));
        if self.state.why.is_empty() {
            self.explain("The air needs nothing.");
        }
        demands
    }

    fn watch_limits(&mut self, own: &Coordinator, celsius: f64, is_past: bool) {
        let kind = AlarmKind::HardLimit(self.function.id);
        if is_past {
            let message =
                format!("{celsius} °C is past the hard limits of {} to {}.", own.temp_min, own.temp_max);
            self.controller.raise(kind, format!("{}: {message}", self.function.name));
            self.explain(message);
        } else if (own.temp_min + LIMIT_MARGIN..=own.temp_max - LIMIT_MARGIN).contains(&celsius) {
            self.controller.set_condition(kind, None);
        }
    }

    /// Cooling is cheapest first. Neither side starts until the other was off at the last turn.
    fn share_out(&mut self, own: &Coordinator, demands: &Demands, has_vents: bool, pace: Pace) {
        let stages = [has_vents, !own.fans.is_empty(), !own.coolers.is_empty()];
        let before = |stage: usize| stages[..stage].iter().filter(|exists| **exists).count() as f64;
        let stage = |stage: usize| (demands.cool * before(stages.len()) - before(stage)).clamp(0.0, 1.0);
        let is_working =
            |id: &OutputId| self.drive_of(*id).is_some_and(|drive| drive.is_on() && !drive.is_blocked());
        let is_heating = own.heaters.iter().any(is_working);
        let is_cooling = own.vents.iter().chain(&own.fans).chain(&own.coolers).any(is_working);
        let fan_drying = if own.vents.is_empty() { demands.dry } else { 0.0 };
        let shares =
            [demands.heat, stage(0).max(demands.dry), stage(1).max(fan_drying), stage(2), demands.fog];
        let heats = demands.heat > 0.0;
        let barred =
            [is_cooling || !heats, is_heating || heats, is_heating || heats, is_heating || heats, false];
        let most = if demands.urgent { 1.0 } else { own.slew / 100.0 * self.elapsed().as_secs_f64() / 60.0 };
        let pulse = Duration::from_secs(own.fog_cycle.as_secs() / 6);
        let fog = Pace::new(own.fog_cycle, pulse.min(own.min_on), pulse.min(own.min_off));
        for ((outputs, share), barred) in own.groups().into_iter().zip(shares).zip(barred) {
            for &output in outputs {
                let last = self.drive_of(output).map_or(0.0, |drive| drive.share);
                let share = if barred { 0.0 } else { share };
                // Only vents close gradually. Anything else that is not wanted stops.
                let share = if share == 0.0 && !own.vents.contains(&output) {
                    0.0
                } else {
                    share.clamp(last - most, last + most)
                };
                self.want(output, share, if own.foggers.contains(&output) { fog } else { pace });
            }
        }
    }
}

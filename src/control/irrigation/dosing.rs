//! Watering by volume, and fertiliser in proportion to the water that is measured.

use std::time::Duration;

use headgate_site::{Layout, OutputId, Percent, Sequence};

use super::WaterEvent;
use crate::lease::Lease;
use crate::pass::{Origin, Pass};
use crate::{AlarmKind, Cause, Controller, Ending, Mono};

/// Less than this is carried over, to spare the doser's relay.
const SHORTEST_PULSE: Duration = Duration::from_secs(1);
const LONGEST_PULSE: Duration = Duration::from_mins(5);

/// For one run of one valve.
#[derive(Clone, Copy, Debug)]
pub(super) struct Dose {
    litres: f64,
    poured: f64,
}

impl Pass {
    /// Takes its litres and its injection from the sequence. What has been poured still counts.
    pub(crate) fn follow_dosing(&mut self, sequence: &Sequence, layout: &Layout) {
        let dose = |(output, _): &(OutputId, f64)| {
            let runs = layout.members().filter(|(_, member)| member.output == *output).count().max(1);
            let poured = self.course.doses.get(output).map_or(0.0, |dose| dose.poured);
            Some((*output, Dose { litres: sequence.watering.litres_of(*output)? / runs as f64, poured }))
        };
        let doses = sequence.watering.litres.iter().filter_map(dose).collect();
        (self.course.doses, self.course.injection) = (doses, sequence.watering.injection);
    }

    pub(crate) fn doses(&self, output: OutputId) -> bool {
        self.course.doses.contains_key(&output)
    }
}

impl Lease {
    fn is_injection(&self) -> bool {
        self.step.is_none() && matches!(self.cause, Cause::Sequence { .. })
    }
}

fn minutes(minutes: f64) -> Duration {
    Duration::from_millis((minutes * 60_000.0).min(1e12).round() as u64)
}

impl Controller {
    pub(super) fn is_dosing(&self) -> bool {
        self.passes.iter().any(|pass| !pass.course.doses.is_empty() || pass.course.injection.is_some())
    }

    pub(super) fn begin_dose_anew(&mut self, position: usize, zone: usize) {
        if let Some(dose) = self.passes[position].course.doses.get_mut(&self.site.outputs[zone].id) {
            dose.poured = 0.0;
        }
    }

    /// These litres have gone through this valve.
    pub(super) fn pour(&mut self, zone: usize, litres: f64) {
        let (now, output) = (self.now.mono, self.site.outputs[zone].id);
        for position in 0..self.passes.len() {
            let id = self.passes[position].sequence;
            let is_running = |lease: &Lease| lease.is_of(id) && lease.from <= now;
            if !self.outputs[zone].leases.iter().any(is_running) {
                continue;
            }
            if let Some(dose) = self.passes[position].course.doses.get_mut(&output) {
                dose.poured += litres;
                if dose.poured >= dose.litres - 1e-6 {
                    dose.poured = 0.0;
                    self.end_leases(zone, &Ending::Dosed, is_running);
                    self.close_up(position, &Ending::Dosed);
                    continue;
                }
            }
            self.inject(position, litres);
        }
    }

    /// Comes just before the leases that have run out are dropped.
    pub(crate) fn report_short_doses(&mut self) {
        for position in 0..self.passes.len() {
            if self.passes[position].course.doses.is_empty() {
                continue;
            }
            let over = self.leases_of(position).filter(|(_, lease)| lease.until <= self.now.mono);
            for zone in over.map(|(zone, _)| zone).collect::<Vec<_>>() {
                let (output, name) = (self.site.outputs[zone].id, self.site.outputs[zone].name.clone());
                let Some(dose) = self.passes[position].course.doses.get(&output).copied() else { continue };
                self.begin_dose_anew(position, zone);
                if !self.is_forecast || self.expected_flow(output).is_some() {
                    let short =
                        WaterEvent::DoseShort { output, name, litres: dose.poured, wanted: dose.litres };
                    self.raise(AlarmKind::DoseShort(output), format!("{short}."));
                    self.log_water(short);
                }
            }
        }
    }

    /// When the first flush begins, if water is known to flow. `by_volume` also foresees the end of a dose.
    fn feeds_until(&self, position: usize, by_volume: bool) -> Option<Mono> {
        let (course, now) = (&self.passes[position].course, self.now.mono);
        let flush = course.injection?.flush;
        let running = self.leases_of(position).filter(|(_, lease)| lease.from <= now);
        let ends = running.filter_map(|(zone, lease)| {
            let flow = self.flow_through(zone)?;
            let dose = course.doses.get(&self.site.outputs[zone].id).filter(|_| by_volume);
            let dosed = dose.map(|dose| now + minutes((dose.litres - dose.poured) / flow));
            Some(dosed.map_or(lease.until, |dosed| dosed.min(lease.until)) - flush)
        });
        ends.min()
    }

    fn inject(&mut self, position: usize, litres: f64) {
        let now = self.now.mono;
        let Some(injection) = self.passes[position].course.injection else { return };
        let Some(doser) = self.plumbing.index(injection.doser) else { return };
        let Some(rate) = self.site.outputs[doser].water.flow else { return };
        let owed = std::mem::take(&mut self.passes[position].course.owed);
        let Some(flush_at) = self.feeds_until(position, true).filter(|at| *at > now) else { return };
        let zones = self.current_outputs(position).into_iter();
        let zones: Vec<_> = zones.filter(|&zone| self.flow_through(zone).is_some()).collect();
        if zones.iter().any(|&zone| self.is_being_flushed(zone)) {
            return;
        }
        let owed = owed + minutes(litres * injection.ml_per_litre / 1000.0 / rate);
        if owed < SHORTEST_PULSE {
            self.passes[position].course.owed = owed;
            return;
        }
        let pulses = self.outputs[doser].leases.iter().filter(|lease| lease.is_injection());
        let until = pulses.map(|lease| lease.until).fold(now, Mono::max) + owed;
        let (until, cause) = (
            until.min(flush_at).min(now + LONGEST_PULSE),
            Cause::Sequence { name: self.pass_name(position) },
        );
        let booking = (doser, Lease { from: now, until, level: Percent::FULL, cause, step: None });
        let is_a_persons = matches!(self.passes[position].origin, Origin::Hand(_));
        match self.withheld(&booking).filter(|why| !is_a_persons || !matches!(why, Ending::RainDelay { .. }))
        {
            None => {
                self.outputs[doser].leases.retain(|lease| !lease.is_injection());
                self.outputs[doser].leases.push(booking.1);
                self.timer.wake_by(until);
                zones.into_iter().for_each(|zone| self.note_feeding(zone, until, injection.flush));
            }
            Some(why) if !self.passes[position].course.doser_refused => {
                self.passes[position].course.doser_refused = true;
                self.log_skipped(doser, &booking.1.cause, &why);
            }
            Some(_) => {}
        }
    }

    /// Gives whether it ended any.
    pub(super) fn end_idle_injection(&mut self) -> bool {
        let mut has_ended = false;
        for &doser in &self.plumbing.clone().pipework.dosers {
            if !self.outputs[doser].leases.iter().any(Lease::is_injection) {
                continue;
            }
            let id = self.site.outputs[doser].id;
            let feeds =
                |position: &usize| self.passes[*position].course.injection.is_some_and(|own| own.doser == id);
            let until =
                (0..self.passes.len()).filter(feeds).filter_map(|at| self.feeds_until(at, false)).max();
            if until.is_none_or(|until| self.timer.reached(until)) {
                self.end_leases(doser, &Ending::NoWaterToFeed, Lease::is_injection);
                has_ended = true;
            }
        }
        has_ended
    }
}

//! Panics when a level, an exclusion or a supply's limit is not kept, or fertiliser runs with no water.

use std::collections::HashMap;

use headgate_site::{InputId, Output, OutputId};

use super::judge::Scene;
use super::{Ms, SECOND, ms};
use crate::Sample;

/// A handover, a slow device and a pump's lag together.
const CLOSING: Ms = 25 * SECOND;

#[derive(Default)]
pub struct Sensed(HashMap<InputId, (Ms, f64)>);

impl Sensed {
    pub fn hear(&mut self, samples: &[Sample], now: Ms) {
        self.0.extend(
            samples.iter().filter_map(|sample| Some((sample.input, (now, sample.values[0].clone().ok()?)))),
        );
    }

    fn fresh(&self, input: InputId, scene: &Scene) -> Option<f64> {
        let max_age = ms(scene.site.input(input)?.max_age());
        self.0
            .get(&input)
            .filter(|(at, _)| *at >= scene.since && scene.now < at + max_age)
            .map(|(_, value)| *value)
    }

    /// As it is told to come on.
    pub fn check_start(&self, output: &Output, scene: &Scene) {
        if let Some(guard) = &output.water.dry_run {
            let level = self.fresh(guard.sensor.input, scene);
            assert!(level.is_some_and(|level| !guard.low.is_passed_by(level)), "{} starts dry", output.name);
        }
        for rival in scene.site.outputs.iter().filter(|other| {
            other.excludes(output) && other.supply != Some(output.id) && output.supply != Some(other.id)
        }) {
            assert!(!is_surely_on(rival.id, scene), "{} comes on with {}", output.name, rival.name);
        }
    }

    pub fn check_injection(&self, scene: &Scene) {
        let flows = |valve: &Output| {
            let flow = scene.site.meter_of(valve).and_then(|meter| self.fresh(meter.input, scene));
            let device = scene.device(valve.id);
            flow > Some(0.0) && (device.on || scene.is_before(device.troubled_until))
        };
        assert!(scene.site.outputs.iter().any(flows), "fertiliser runs with no water");
    }
}

fn is_surely_on(output: OutputId, scene: &Scene) -> bool {
    let device = scene.device(output);
    device.on && !scene.is_before(device.troubled_until.max(device.tampered_until))
}

/// Gives whether any supply is at its limit. `settled` is when the daemon started or its site last changed.
pub fn check_supplies(until: Ms, settled: Ms, scene: &Scene) -> bool {
    let limits =
        scene.site.outputs.iter().filter_map(|supply| Some((supply, usize::from(supply.water.most_open?))));
    let full = limits.filter(|(supply, most)| {
        let open = scene.devices.iter().filter(|device| device.on).filter(|device| {
            let Some(valve) = scene.site.output(device.id).filter(|valve| valve.supply == Some(supply.id))
            else {
                return false;
            };
            let since = device.switched_at.max(settled).max(device.troubled_until);
            is_surely_on(valve.id, scene) && since + CLOSING < until
        });
        let open = open.count();
        assert!(open <= *most, "{} has {open} valves open until {until}", supply.name);
        open == *most
    });
    full.count() > 0
}

//! Where each vent physically is, and what its two relays must never do.

use std::collections::HashMap;

use headgate_hal::Switch;
use headgate_site::{Motor, Output, OutputId, Site};

use super::judge::Scene;
use super::world::{Device, POLL, SLOWEST};
use super::{Ms, SECOND, ms};

const TIMER_MARGIN: Ms = 5 * SECOND;

/// From 0 to 1. A vent begins where no controller would guess.
#[derive(Default)]
pub struct Vents(HashMap<OutputId, f64>);

/// The vent that this relay moves.
pub fn vent_of(site: &Site, relay: OutputId) -> Option<(&Output, Motor)> {
    let output = site.output(relay).or(site.output(relay.twin()))?;
    Some((output, output.motor?))
}

fn longest_stroke(motor: Motor) -> Ms {
    ms(motor.travel) * 6 / 5
}

fn is_troubled(device: &Device, scene: &Scene) -> bool {
    scene.is_before(device.troubled_until)
}

pub fn check_command(relay: OutputId, switch: Switch, scene: &Scene) {
    let (Some((vent, motor)), Some(limit)) = (vent_of(scene.site, relay), switch.limit()) else { return };
    let (name, now, other) = (&vent.name, scene.now, scene.device(relay.twin()));
    assert!(ms(limit) <= longest_stroke(motor) + TIMER_MARGIN, "{name} is given {limit:?}");
    // Only a hand on the device can switch a relay on behind the controller's back.
    if !scene.is_before(other.tampered_until) {
        assert!(!other.on, "{name} is told both ways at {now}");
        assert!(now - other.switched_at >= ms(motor.reverse_pause), "{name} reverses at {now} with no pause");
    }
}

impl Vents {
    pub fn position(&self, vent: OutputId) -> f64 {
        self.0.get(&vent).copied().unwrap_or(0.63)
    }

    pub fn run_until(&mut self, until: Ms, scene: &Scene) {
        for (vent, motor) in scene.site.outputs.iter().filter_map(|output| Some((output, output.motor?))) {
            let relays = [vent.id, vent.id.twin()].map(|relay| scene.device(relay));
            let is_tampered = relays.iter().any(|relay| scene.is_before(relay.tampered_until));
            assert!(!(relays[0].on && relays[1].on) || is_tampered, "{} runs both ways", vent.name);
            for relay in relays.iter().filter(|relay| relay.on && !is_troubled(relay, scene)) {
                let bound = relay.switched_at + longest_stroke(motor) + TIMER_MARGIN + SLOWEST + POLL;
                let is_orphaned = !relay.has_timer() && scene.was_down_since(relay.switched_at);
                assert!(until <= bound || is_orphaned, "{} runs until {until}", vent.name);
            }
            let way = f64::from(i8::from(relays[0].on) - i8::from(relays[1].on));
            let moved = way * (until - scene.now) as f64 / ms(motor.travel) as f64;
            self.0.insert(vent.id, (self.position(vent.id) + moved).clamp(0.0, 1.0));
        }
    }
}

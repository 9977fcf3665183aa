//! Connects simulated relays and air sensors to a [`Greenhouse`].

use std::time::Duration;

use super::Simulator;
use super::greenhouse::{Equipment, Greenhouse, Outdoors};
use crate::{House, PointId};

#[derive(Clone, Debug)]
pub(super) struct SimulatedHouse {
    wiring: House,
    air: Greenhouse,
    /// How far each vent is open, from 0 to 1.
    vents: Vec<f64>,
}

fn mean(shares: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = shares.len().max(1) as f64;
    shares.sum::<f64>() / count
}

impl Simulator {
    fn outdoors(&self) -> Outdoors {
        let weather = self.weather();
        Outdoors {
            celsius: weather.air_temperature(),
            humidity: weather.air_humidity(),
            sunshine: weather.sunshine(),
        }
    }

    pub(super) fn configure_houses(&mut self, houses: &[House]) {
        let house = |wiring: &House| {
            let kept = self.houses.iter().find(|old| old.wiring == *wiring).cloned();
            let (air, vents) = (Greenhouse::new(self.outdoors()), vec![0.0; wiring.vents.len()]);
            kept.unwrap_or(SimulatedHouse { wiring: wiring.clone(), air, vents })
        };
        self.houses = houses.iter().map(house).collect();
    }

    /// No relay changes meanwhile.
    pub(super) fn advance_houses(&mut self, by: Duration) {
        let mut houses = std::mem::take(&mut self.houses);
        let share = |relay: &PointId| f64::from(self.level(*relay)) / 100.0;
        for SimulatedHouse { wiring, air, vents } in &mut houses {
            for (vent, position) in wiring.vents.iter().zip(vents.iter_mut()) {
                let moved = (share(&vent.opens) - share(&vent.closes)) * by.div_duration_f64(vent.travel);
                *position = (*position + moved).clamp(0.0, 1.0);
            }
            let [heater, fan] = [&wiring.heaters, &wiring.fans].map(|relays| mean(relays.iter().map(share)));
            air.advance(
                by,
                self.outdoors(),
                Equipment { heater, fan, vent: mean(vents.iter().copied()), fog: 0.0 },
            );
        }
        self.houses = houses;
    }

    pub(super) fn air_around(&self, sensor: PointId) -> Option<&Greenhouse> {
        self.houses.iter().find(|house| house.wiring.sensors.contains(&sensor)).map(|house| &house.air)
    }
}

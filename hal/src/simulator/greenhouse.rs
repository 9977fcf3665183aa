//! The air of a simulated greenhouse: one well-mixed volume, with a balance of heat and one of water.
//! Every figure is for a square metre of floor. It is plausible, and fitted to no real house.

use std::time::Duration;

const LONGEST_STEP_SECONDS: f64 = 5.0;
const HEIGHT: f64 = 4.0;
/// J/K, with the crop and the benches.
const HEAT_CAPACITY: f64 = 30_000.0;
/// W/K
const COVER_LOSS: f64 = 7.0;
/// J/m³K
const AIR_HEAT: f64 = 1200.0;
/// J/g
const LATENT_HEAT: f64 = 2450.0;

// In W, at full.
const SUN: f64 = 500.0;
const HEATER: f64 = 280.0;

// In m³/s.
const LEAKS: f64 = 0.001;
const VENTS: f64 = 0.04;
const FANS: f64 = 0.04;
const TO_THE_COVER: f64 = 0.002;

// In g/s, for each g/m³ that the air lacks.
const CROP_IN_DARK: f64 = 0.001;
const CROP_IN_SUN: f64 = 0.006;
const FOG: f64 = 0.02;

#[derive(Clone, Copy, Debug)]
pub struct Outdoors {
    pub celsius: f64,
    pub humidity: f64,
    /// From 0 to 1.
    pub sunshine: f64,
}

/// Each from 0 to 1.
#[derive(Clone, Copy, Debug, Default)]
pub struct Equipment {
    pub heater: f64,
    pub vent: f64,
    pub fan: f64,
    pub fog: f64,
}

#[derive(Clone, Copy, Debug)]
pub struct Greenhouse {
    celsius: f64,
    /// g/m³
    water: f64,
}

/// The g/m³ that air can hold.
fn saturated(celsius: f64) -> f64 {
    1323.5 * (17.27 * celsius / (celsius + 237.3)).exp() / (celsius + 273.15)
}

impl Outdoors {
    fn water(self) -> f64 {
        saturated(self.celsius) * self.humidity.clamp(0.0, 100.0) / 100.0
    }
}

impl Greenhouse {
    /// Full of this air.
    pub fn new(air: Outdoors) -> Self {
        Self { celsius: air.celsius, water: air.water() }
    }

    pub fn celsius(&self) -> f64 {
        self.celsius
    }

    pub fn humidity(&self) -> f64 {
        100.0 * self.water / saturated(self.celsius)
    }

    pub fn advance(&mut self, by: Duration, outdoors: Outdoors, equipment: Equipment) {
        let steps = (by.as_secs_f64() / LONGEST_STEP_SECONDS).ceil();
        let exchange = LEAKS + VENTS * equipment.vent + FANS * equipment.fan;
        let wetness = CROP_IN_DARK + CROP_IN_SUN * outdoors.sunshine + FOG * equipment.fog;
        for _ in 0..steps as u64 {
            let seconds = by.as_secs_f64() / steps;
            let evaporated = wetness * (saturated(self.celsius) - self.water);
            let cover = (self.celsius + 2.0 * outdoors.celsius) / 3.0;
            let condensed = TO_THE_COVER * (self.water - saturated(cover)).max(0.0);
            let gained = SUN * outdoors.sunshine + HEATER * equipment.heater - LATENT_HEAT * evaporated;
            let lost = (COVER_LOSS + AIR_HEAT * exchange) * (self.celsius - outdoors.celsius);
            self.celsius += (gained - lost) * seconds / HEAT_CAPACITY;
            self.water +=
                (evaporated - condensed - exchange * (self.water - outdoors.water())) * seconds / HEIGHT;
            self.water = self.water.min(saturated(self.celsius));
        }
    }
}

//! A simulated site: relays with timers, soil that is watered and dries, flow meters, weather and greenhouses.

pub mod greenhouse;
mod houses;
mod live;
mod weather;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

pub(crate) use live::LiveSimulator;
use weather::{Weather, scatter};

use crate::profile::Protocol;
use crate::profile::simulated::Quantity;
use crate::{Address, Fault, Measurement, Outlet, PointId, Profile, Relay, Switch, Wiring};

const LONGEST_STEP: Duration = Duration::from_mins(10);
/// The soil has forgotten anything older, so a leap of years costs no more than this.
const MEMORY: Duration = Duration::from_hours(60 * 24);
/// How long a relay without a timer stays on.
const FOR_EVER: Duration = Duration::from_hours(100 * 365 * 24);

// Water by volume, in percent.
const DRY: f64 = 8.0;
const FIRST_MOISTURE: f64 = 30.0;
const SATURATED: f64 = 47.0;

// The rates at which the soil closes in on saturated or dry.
const WETTING_PER_MINUTE: f64 = 0.07;
const DRYING_PER_DAY_IN_DARK: f64 = 0.15;
const DRYING_PER_DAY_IN_FULL_SUN: f64 = 1.2;

/// In µmol/m²/s, under glass.
const LIGHT_IN_FULL_SUN: f64 = 1000.0;

const LITRES_PER_MINUTE_PER_VALVE: f64 = 12.0;

/// The model alone. It has no clock, and the same calls always give the same values.
///
/// ```
/// # use std::time::{Duration, SystemTime};
/// # use headgate_hal::*;
/// let (valve, bed) = (PointId(1), PointId(2));
/// let address = Address::Simulated { board: "demo".into() };
/// let [relays, soil] = ["sim-relays", "sim-soil"].map(|name| Profile::named(name).unwrap().clone());
/// let relay = Relay { id: valve, profile: relays, address: address.clone(), channel: 1, polarity: None };
/// let mut simulator = Simulator::new(SystemTime::UNIX_EPOCH);
/// simulator.configure(&Wiring {
///     relays: vec![relay],
///     sensors: vec![Sensor { id: bed, profile: soil, address, every: Duration::from_secs(60) }],
///     outlets: vec![Outlet { valve, pump: None, sensors: vec![bed] }],
///     ..Wiring::default()
/// });
/// let before = simulator.sample(bed)[0].clone()?;
/// simulator.switch(valve, Switch::On { limit: Duration::from_mins(10) });
/// simulator.advance_to(simulator.now() + Duration::from_hours(1));
/// assert!(!simulator.is_on(valve) && simulator.sample(bed)[0].clone()? > before);
/// # Ok::<(), Fault>(())
/// ```
#[derive(Clone, Debug)]
pub struct Simulator {
    now: SystemTime,
    utc_offset_seconds: i32,
    relays: BTreeMap<PointId, SimulatedRelay>,
    sensors: BTreeMap<PointId, SimulatedSensor>,
    outlets: Vec<Outlet>,
    houses: Vec<houses::SimulatedHouse>,
}

#[derive(Clone, Debug)]
struct SimulatedRelay {
    wiring: Relay,
    on_until: Option<SystemTime>,
    percent: u8,
}

#[derive(Clone, Debug)]
struct SimulatedSensor {
    profile: Arc<Profile>,
    moisture: f64,
    /// In mm, since it was wired.
    rain: f64,
}

impl Simulator {
    pub fn new(now: SystemTime) -> Self {
        Self {
            now,
            utc_offset_seconds: 0,
            relays: BTreeMap::new(),
            sensors: BTreeMap::new(),
            outlets: Vec::new(),
            houses: Vec::new(),
        }
    }

    pub fn now(&self) -> SystemTime {
        self.now
    }

    /// Takes the simulated devices of `wiring`. Those that it already has keep their state.
    pub fn configure(&mut self, wiring: &Wiring) {
        let is_simulated = |address: &Address| matches!(address, Address::Simulated { .. });
        let relays = wiring.relays.iter().filter(|relay| is_simulated(&relay.address)).map(|relay| {
            let kept = self.relays.get(&relay.id).filter(|old| old.wiring == *relay);
            (
                relay.id,
                kept.cloned().unwrap_or_else(|| SimulatedRelay {
                    wiring: relay.clone(),
                    on_until: None,
                    percent: 0,
                }),
            )
        });
        self.relays = relays.collect();
        let sensors = wiring.sensors.iter().filter(|sensor| is_simulated(&sensor.address)).map(|sensor| {
            let old = self.sensors.get(&sensor.id);
            let (moisture, rain) = old.map_or((FIRST_MOISTURE, 0.0), |old| (old.moisture, old.rain));
            (sensor.id, SimulatedSensor { profile: sensor.profile.clone(), moisture, rain })
        });
        self.sensors = sensors.collect();
        self.outlets.clone_from(&wiring.outlets);
        self.utc_offset_seconds = wiring.utc_offset_seconds;
        self.configure_houses(&wiring.houses);
    }

    /// A relay that is not simulated is ignored.
    pub fn switch(&mut self, relay: PointId, switch: Switch) {
        if let Some(relay) = self.relays.get_mut(&relay) {
            let timer =
                |limit: Duration| relay.wiring.profile.longest_timer.map_or(FOR_EVER, |most| limit.min(most));
            relay.on_until = switch.limit().map(|limit| self.now + timer(limit));
            relay.percent = switch.percent();
        }
    }

    pub fn is_on(&self, relay: PointId) -> bool {
        self.relays.get(&relay).is_some_and(|relay| relay.on_until > Some(self.now))
    }

    /// In percent: 0 while it is off.
    pub fn level(&self, relay: PointId) -> u8 {
        self.relays.get(&relay).filter(|_| self.is_on(relay)).map_or(0, |relay| relay.percent)
    }

    /// Lets time pass. A moment in the past changes nothing.
    pub fn advance_to(&mut self, moment: SystemTime) {
        self.now = self.now.max(moment.checked_sub(MEMORY).unwrap_or(self.now));
        while self.now < moment {
            let end = (self.now + LONGEST_STEP).min(moment).min(self.next_timer().unwrap_or(moment));
            let seconds = end.duration_since(self.now).unwrap_or_default().as_secs_f64();
            let sunshine = self.weather().sunshine();
            let rain = self.weather().rain_per_hour() * seconds / 3600.0;
            let drying =
                DRYING_PER_DAY_IN_DARK + (DRYING_PER_DAY_IN_FULL_SUN - DRYING_PER_DAY_IN_DARK) * sunshine;
            let watered: Vec<_> = self.flowing().flat_map(|outlet| outlet.sensors.iter().copied()).collect();
            for (id, sensor) in &mut self.sensors {
                let (goal, rate) = if watered.contains(id) {
                    (SATURATED, WETTING_PER_MINUTE / 60.0)
                } else {
                    (DRY, drying * (1.0 + 0.12 * quirk(*id)) / 86_400.0)
                };
                sensor.moisture = goal + (sensor.moisture - goal) * (-rate * seconds).exp();
                sensor.rain += rain;
            }
            self.advance_houses(Duration::from_secs_f64(seconds));
            self.now = end;
        }
    }

    /// As in [`crate::Report::Sample`]. Empty for a sensor that is not simulated.
    pub fn sample(&self, id: PointId) -> Vec<Result<f64, Fault>> {
        let Some(sensor) = self.sensors.get(&id) else { return Vec::new() };
        let Protocol::Simulated(simulated) = &sensor.profile.protocol else { return Vec::new() };
        let weather = self.weather();
        let indoors = self.air_around(id);
        let value = |(measurement, quantity): (&Measurement, &Quantity)| {
            measurement.accept(match quantity {
                Quantity::SoilMoisture => sensor.moisture,
                Quantity::SoilTemperature => weather.soil_temperature() + 0.5 * quirk(id),
                Quantity::AirTemperature => {
                    indoors.map_or(weather.air_temperature() + 0.8 * quirk(id), |air| air.celsius())
                }
                Quantity::AirHumidity => {
                    indoors.map_or(weather.air_humidity() - 2.0 * quirk(id), |air| air.humidity())
                }
                Quantity::Light => LIGHT_IN_FULL_SUN * weather.sunshine(),
                Quantity::Flow => self.flow_past(id),
                Quantity::Raining => f64::from(u8::from(weather.rain_per_hour() > 0.0)),
                Quantity::Rain => sensor.rain,
                Quantity::RainRate => weather.rain_per_hour(),
            })
        };
        sensor.profile.measurements.iter().zip(&simulated.quantities).map(value).collect()
    }

    /// When the first relay that is on will go off by itself.
    fn next_timer(&self) -> Option<SystemTime> {
        self.relays.values().filter_map(|relay| relay.on_until).filter(|&until| until > self.now).min()
    }

    /// A pump that is real equipment cannot be seen from here, and counts as running.
    fn flowing(&self) -> impl Iterator<Item = &Outlet> {
        let gives_pressure = |pump| self.is_on(pump) || !self.relays.contains_key(&pump);
        self.outlets
            .iter()
            .filter(move |outlet| self.is_on(outlet.valve) && outlet.pump.is_none_or(gives_pressure))
    }

    fn flow_past(&self, meter: PointId) -> f64 {
        let outlets = self.flowing().filter(|outlet| outlet.sensors.contains(&meter));
        outlets.map(|outlet| LITRES_PER_MINUTE_PER_VALVE * (1.0 + 0.2 * quirk(outlet.valve))).sum()
    }

    fn weather(&self) -> Weather {
        let utc = self.now.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs_f64();
        Weather::at(utc + f64::from(self.utc_offset_seconds))
    }
}

/// Between -1 and 1, so that no two beds or valves are quite alike.
fn quirk(point: PointId) -> f64 {
    scatter(point.0 as u64)
}

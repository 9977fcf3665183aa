//! Functions that hold a reading where it is wanted.

use std::time::Duration;

use super::{A_CYCLE, AN_AGE, Fallback, Point};
use crate::file::function_options::{Range, options};
use crate::{MeasurementRef, OutputId, Percent, PlaceId, TimeOfDay};

const A_PAUSE: Range = 0.0..=3600.0;
const A_PERIOD: Range = 1.0..=600.0;
const CELSIUS: Range = -20.0..=60.0;
const LIGHT: Range = 0.0..=200_000.0;
const HUMIDITY: Range = 0.0..=100.0;

options! {
    pub struct BangBang {
        /// The reading to hold
        sensor: MeasurementRef,
        /// In the sensor's unit
        setpoint: f64,
        /// An output comes on this far from the setpoint
        hysteresis: f64 = 1.0 => 0.001..=1e6,
        /// The output that raises the reading
        raise: Option<OutputId> = None,
        /// The output that lowers it
        lower: Option<OutputId> = None,
        /// How often it decides
        period: Duration = Duration::from_secs(5) => A_PERIOD,
        /// A relay's shortest time on
        min_on: Duration = Duration::ZERO => A_PAUSE,
        /// And off
        min_off: Duration = Duration::ZERO => A_PAUSE,
        /// When the reading is stale; else the input's own
        max_age: Option<Duration> = None => AN_AGE,
        /// What its outputs do while it is; else off
        fallback: Vec<Fallback> = Vec::new(),
        /// One on and off of a relay that falls back to a share of the time
        cycle: Duration = Duration::from_mins(10) => A_CYCLE,
    }

    pub struct Pid {
        /// The reading to hold
        sensor: MeasurementRef,
        /// In the sensor's unit
        setpoint: f64,
        /// Setpoints through the day, which replace setpoint once the clock is trusted
        schedule: Vec<Point> = Vec::new(),
        /// An error within this counts as none
        band: f64 = 0.0 => 0.0..=1e6,
        /// Percent of output for each unit of error
        p: f64 => 0.0..=1e6,
        /// Percent for each unit of error and minute
        i: f64 = 0.0 => 0.0..=1e6,
        /// Percent for each unit that the reading moves in a minute
        d: f64 = 0.0 => 0.0..=1e6,
        /// The most that the integral may give
        integral_limit: Percent = Percent::FULL,
        /// The output that raises the reading
        raise: Option<OutputId> = None,
        /// The output that lowers it
        lower: Option<OutputId> = None,
        /// How often it decides
        period: Duration = Duration::from_secs(30) => A_PERIOD,
        /// One on and off of a relay
        cycle: Duration = Duration::from_mins(10) => A_CYCLE,
        /// A relay's shortest time on
        min_on: Duration = Duration::from_secs(30) => A_PAUSE,
        /// And off
        min_off: Duration = Duration::from_secs(30) => A_PAUSE,
        /// When the reading is stale; else the input's own
        max_age: Option<Duration> = None => AN_AGE,
        /// What its outputs do while it is; else off
        fallback: Vec<Fallback> = Vec::new(),
    }

    pub struct Coordinator {
        /// The house or bay whose air it keeps
        place: Option<PlaceId> = None,
        /// The air's temperature, in °C
        temperature: MeasurementRef,
        /// Its relative humidity; without it there is no VPD
        humidity: Option<MeasurementRef> = None,
        /// Wind speed, or a wind switch
        wind: Option<MeasurementRef> = None,
        /// Any reading that is above zero while it rains
        rain: Option<MeasurementRef> = None,
        /// The light outdoors, in any unit
        light: Option<MeasurementRef> = None,
        /// The air's CO2, in ppm
        co2: Option<MeasurementRef> = None,
        /// They heat together
        heaters: Vec<OutputId> = Vec::new(),
        /// The first stage of cooling, which also dries the air
        vents: Vec<OutputId> = Vec::new(),
        /// The second stage
        fans: Vec<OutputId> = Vec::new(),
        /// The third stage
        coolers: Vec<OutputId> = Vec::new(),
        /// They moisten the air
        foggers: Vec<OutputId> = Vec::new(),
        /// Curtains, drawn in the dark or against the sun
        screens: Vec<OutputId> = Vec::new(),
        /// Lamps for the crop
        lights: Vec<OutputId> = Vec::new(),
        /// They give CO2, in light and in a shut house
        co2_dosers: Vec<OutputId> = Vec::new(),
        /// The deficit to aim for, in kPa
        vpd: f64 = 0.9 => 0.1..=3.0,
        /// How far it may stray either way
        vpd_band: f64 = 0.4 => 0.05..=2.0,
        /// The lowest temperature to keep
        guide_t_min: f64 = 16.0 => CELSIUS,
        /// The highest
        guide_t_max: f64 = 28.0 => CELSIUS,
        /// The lowest humidity to keep
        guide_rh_min: f64 = 50.0 => HUMIDITY,
        /// The highest
        guide_rh_max: f64 = 85.0 => HUMIDITY,
        /// Hard limit: full heat, and an alarm
        temp_min: f64 = 5.0 => CELSIUS,
        /// Hard limit: full cooling, and an alarm
        temp_max: f64 = 38.0 => CELSIUS,
        /// Hard limit: full fog
        humid_min: f64 = 25.0 => HUMIDITY,
        /// Hard limit: no fog
        humid_max: f64 = 95.0 => HUMIDITY,
        /// Percent of heating or cooling for each degree of error
        gain: f64 = 20.0 => 1.0..=100.0,
        /// The time in which a steady error doubles that
        reset: Duration = Duration::from_mins(10) => 60.0..=14_400.0,
        /// The most points that a demand moves in a minute
        slew: f64 = 20.0 => 1.0..=100.0,
        /// Vents shut above this, in the wind sensor's unit
        wind_max: Option<f64> = None => 0.0..=500.0,
        /// The furthest that vents open in rain
        rain_opening: Percent = Percent::ZERO,
        /// Protection lasts this long after the last gust or drop
        storm_hold: Duration = Duration::from_mins(10) => 60.0..=14_400.0,
        /// Less light is night: screens close, and CO2 needs the lamps
        dark_below: Option<f64> = None => LIGHT,
        /// In more light, screens give shade
        shade_above: Option<f64> = None => LIGHT,
        /// How far drawn screens stay open for air
        screen_gap: Percent = Percent::of_share(0.2),
        /// Lamps may burn from then
        lights_from: Option<TimeOfDay> = None,
        /// Until then
        lights_until: Option<TimeOfDay> = None,
        /// And only in less light than this
        lights_below: Option<f64> = None => LIGHT,
        /// A change of light counts once it has lasted this long
        light_delay: Duration = Duration::from_mins(5) => A_PAUSE,
        /// Dosing ends here, in ppm
        co2_target: f64 = 800.0 => 400.0..=1500.0,
        /// It begins this far below
        co2_band: f64 = 100.0 => 10.0..=300.0,
        /// How often it decides
        period: Duration = Duration::from_secs(30) => A_PERIOD,
        /// One on and off of a relay
        cycle: Duration = Duration::from_mins(7) => A_CYCLE,
        /// The same for a fogger, whose effect is gone within a minute of open vents
        fog_cycle: Duration = Duration::from_secs(80) => A_CYCLE,
        /// A relay's shortest time on
        min_on: Duration = Duration::from_secs(30) => A_PAUSE,
        /// And off
        min_off: Duration = Duration::from_secs(30) => A_PAUSE,
        /// When a reading is stale; else its input's own
        max_age: Option<Duration> = None => AN_AGE,
        /// What its outputs do while the temperature is; else off
        fallback: Vec<Fallback> = Vec::new(),
    }
}

impl Coordinator {
    /// Heating ends at least this many degrees below where cooling begins.
    pub const DEAD_BAND: f64 = 2.0;

    pub fn outputs(&self) -> Vec<OutputId> {
        [&self.groups().concat()[..], &self.screens, &self.lights, &self.co2_dosers].concat()
    }

    /// Those that keep the temperature and the humidity.
    pub fn groups(&self) -> [&[OutputId]; 5] {
        [&self.heaters, &self.vents, &self.fans, &self.coolers, &self.foggers].map(Vec::as_slice)
    }
}

//! What each environment coordinator aims for, reads and asks of its equipment.

use headgate_agronomy::vpd::Air;
use headgate_control::{ClimateStatus, Controller, Mono, Quality};
use headgate_records::map::rounded;
use headgate_site::{Coordinator, Function, FunctionId, MeasurementRef, Name, PlaceId, Rule};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::DemandRow;
use crate::several::given;
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool, resolve};

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct GetControlState {
    pub facility_name: Option<String>,
    pub facility_id: Option<String>,
    pub include_inactive: Option<bool>,
}

#[derive(Debug, Serialize)]
pub struct ControlState {
    pub count: usize,
    pub coordinators: Vec<CoordinatorState>,
}

#[derive(Debug, Serialize)]
pub struct CoordinatorState {
    pub function_id: FunctionId,
    pub function_name: Name,
    pub is_activated: bool,
    pub facility_id: Option<PlaceId>,
    pub facility_name: Option<String>,
    /// Null while it is inactive, or has no temperature.
    pub targets: Option<ClimateStatus>,
    pub safety_range: SafetyRange,
    pub readings: Vec<ClimateReading>,
    pub vpd_kpa: Option<f64>,
    pub demands: Vec<DemandRow>,
    pub latest_cycle_summary: Vec<String>,
}

#[derive(Debug, Serialize)]
pub struct SafetyRange {
    pub temperature: [f64; 2],
    pub humidity: [f64; 2],
}

#[derive(Debug, Serialize)]
pub struct ClimateReading {
    pub sensor: String,
    pub value: Option<f64>,
    pub unit: String,
    pub quality: Quality,
    pub age_seconds: Option<u64>,
}

impl Tool for GetControlState {
    const SPEC: Spec = Spec::new(
        "get_control_state",
        "Show climate control",
        Drawer::Device,
        Class::Read,
        "Each climate coordinator's targets, readings and demands, and why it heats, vents or waits.",
    )
    .hiding(&["detail"]);
    type Output = ControlState;
}

impl ReadTool for GetControlState {
    async fn read(self, context: &Context, _: &Caller) -> Result<ControlState, Failure> {
        let (controller, now) = (context.engine.controller(), context.engine.now().mono);
        let site = controller.site();
        let place = given(self.facility_id).or(given(self.facility_name));
        let place = place.map(|typed| resolve::one("place", &typed, site.places.iter())).transpose()?;
        let listed =
            site.functions.iter().filter(|function| function.active || self.include_inactive == Some(true));
        let states = listed.filter_map(|function| {
            let Rule::Coordinator(own) = &function.rule else { return None };
            let at = own.place.or_else(|| site.input(own.temperature.input)?.place);
            let is_meant = place.is_none_or(|place| {
                site.is_within(at, place.id) || at.is_some_and(|at| site.is_within(Some(place.id), at))
            });
            is_meant.then(|| CoordinatorState::of(&controller, function, own, at, now))?
        });
        let coordinators: Vec<_> = states.collect();
        Ok(ControlState { count: coordinators.len(), coordinators })
    }
}

fn hundredths(value: f64) -> f64 {
    rounded(value, 2)
}

impl CoordinatorState {
    fn of(
        controller: &Controller,
        function: &Function,
        own: &Coordinator,
        place: Option<PlaceId>,
        now: Mono,
    ) -> Option<Self> {
        let (site, status) = (controller.site(), controller.function_status(function.id)?);
        let value = |sensor: &MeasurementRef| controller.reading(sensor, now)?.value;
        let air = value(&own.temperature).zip(own.humidity.as_ref().and_then(value));
        let reading = |sensor: &MeasurementRef| {
            let reading = controller.reading(sensor, now)?;
            Some(ClimateReading {
                sensor: site.measurement_name(sensor),
                value: reading.value,
                unit: reading.measurement.unit.clone(),
                quality: reading.quality,
                age_seconds: reading.taken.map(|(_, age)| age.as_secs()),
            })
        };
        Some(Self {
            function_id: function.id,
            function_name: function.name.clone(),
            is_activated: function.active,
            facility_id: place,
            facility_name: site.path(place),
            targets: status.climate.map(|ClimateStatus { source, vpd, temperature, humidity }| {
                let [vpd, temperature, humidity] =
                    [vpd, temperature, humidity].map(|pair| pair.map(hundredths));
                ClimateStatus { source, vpd, temperature, humidity }
            }),
            safety_range: SafetyRange {
                temperature: [own.temp_min, own.temp_max],
                humidity: [own.humid_min, own.humid_max],
            },
            readings: function.rule.sensors().iter().filter_map(reading).collect(),
            vpd_kpa: air.map(|(celsius, humidity)| hundredths(Air { celsius, humidity }.vpd())),
            demands: DemandRow::all(site, status.demands),
            latest_cycle_summary: status.why,
        })
    }
}

//! The latest values, from memory alone.

use std::future::ready;

use headgate_engine::Engine;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SensorState;
use crate::several::{Answers, Targets};
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool, resolve};

#[derive(Deserialize, JsonSchema)]
pub struct GetSensorReading {
    /// Name or id.
    pub device_id: Option<String>,
    /// Up to 10.
    #[serde(default)]
    pub device_ids: Vec<String>,
}

/// The first measurement that has a good value, beside all of them.
#[derive(Debug, Serialize)]
pub struct SensorReading {
    #[serde(flatten)]
    pub sensor: SensorState,
    pub measurement: String,
    pub value: f64,
    pub unit: String,
    pub timestamp: String,
}

impl Tool for GetSensorReading {
    const SPEC: Spec = Spec::new(
        "get_sensor_reading",
        "Sensor reading",
        Drawer::Measurement,
        Class::Read,
        "A sensor's current values, each with its age and quality. A stale or failed one has no value.",
    );
    type Output = Answers<SensorReading>;
}

impl ReadTool for GetSensorReading {
    async fn read(self, context: &Context, _: &Caller) -> Result<Self::Output, Failure> {
        let targets = Targets::new("device_id", self.device_id, self.device_ids)?;
        targets.answer(|typed| ready(latest(&context.engine, &typed))).await
    }
}

fn latest(engine: &Engine, typed: &str) -> Result<SensorReading, Failure> {
    let site = engine.site();
    let input = resolve::input(&site, typed)?;
    let readings = engine.readings(&site, input);
    let sensor = SensorState::new(&site, input, &readings);
    match readings.iter().find_map(|reading| Some((reading.measurement, reading.value?, reading.taken?.0))) {
        Some((measurement, value, at)) => Ok(SensorReading {
            sensor,
            measurement: measurement.name.clone(),
            value,
            unit: measurement.unit.clone(),
            timestamp: site.local_time(at),
        }),
        None => {
            let trouble = sensor.trouble().unwrap_or_default();
            Err(Failure::failed(format!("There is no current value: {} {trouble}.", sensor.name))
                .with("device_id", sensor.device_id)
                .with("name", sensor.name)
                .with("measurements", sensor.measurements))
        }
    }
}

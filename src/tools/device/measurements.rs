//! What a device measures.

use std::collections::BTreeMap;

use headgate_site::Name;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::resolve::Named;
use crate::thing::Thing;
use crate::{Caller, Class, Context, Drawer, Failure, ReadTool, Spec, Tool};

#[derive(Deserialize, JsonSchema)]
pub struct GetDeviceMeasurements {
    /// Name or id.
    pub device_id: String,
}

#[derive(Debug, Serialize)]
pub struct DeviceMeasurements {
    pub device_id: Uuid,
    pub name: Name,
    pub measurements: Vec<Measured>,
    /// Each measurement's `select_value`.
    pub select_by_type: BTreeMap<String, String>,
}

#[derive(Debug, Serialize)]
pub struct Measured {
    /// Within a device, a measurement's name is its id.
    pub measurement_id: String,
    pub channel: usize,
    pub measurement: String,
    pub unit: String,
    pub name: String,
    /// `<device id>,<measurement id>`
    pub select_value: String,
}

impl Tool for GetDeviceMeasurements {
    const SPEC: Spec = Spec::new(
        "get_device_measurements",
        "What a device measures",
        Drawer::Device,
        Class::Read,
        "The measurements that a sensor has and their units, without values.",
    )
    .working_offline();
    type Output = DeviceMeasurements;
}

impl ReadTool for GetDeviceMeasurements {
    async fn read(self, context: &Context, _: &Caller) -> Result<DeviceMeasurements, Failure> {
        let site = context.engine.site();
        let device = Thing::find(&site, "device", &self.device_id, Thing::devices(&site))?;
        let all = if let Thing::Input(input) = device { site.measurements(input) } else { &[] };
        let measurements = all.iter().enumerate().map(|(channel, measurement)| Measured {
            measurement_id: measurement.name.clone(),
            channel,
            measurement: measurement.name.clone(),
            unit: measurement.unit.clone(),
            name: measurement.name.replace('_', " "),
            select_value: format!("{},{}", device.uuid(), measurement.name),
        });
        let measurements: Vec<_> = measurements.collect();
        Ok(DeviceMeasurements {
            device_id: device.uuid(),
            name: device.name().clone(),
            select_by_type: measurements
                .iter()
                .map(|row| (row.measurement.clone(), row.select_value.clone()))
                .collect(),
            measurements,
        })
    }
}

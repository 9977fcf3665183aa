//! What a sensor last said, as every tool tells it.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::engine::{Engine, Quality, Reading};
use crate::site::{Input, InputId, Name, Site};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SensorState {
    pub device_id: InputId,
    pub name: Name,
    /// Such as `House 1 > Bench A`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub place: Option<String>,
    pub measurements: Vec<MeasurementState>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct MeasurementState {
    pub measurement: Cow<'static, str>,
    /// Set only while the quality is good.
    pub value: Option<f64>,
    pub unit: Cow<'static, str>,
    pub quality: Quality,
    /// Of the latest attempt.
    pub age_sec: Option<u64>,
    /// The end of a sentence that begins with the sensor's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
}

impl From<&Reading> for MeasurementState {
    fn from(reading: &Reading) -> Self {
        Self {
            measurement: Cow::Borrowed(&reading.measurement.name),
            value: reading.value,
            unit: Cow::Borrowed(&reading.measurement.unit),
            quality: reading.quality,
            age_sec: reading.taken.map(|(_, age)| age.as_secs()),
            fault: reading.fault.as_ref().map(ToString::to_string),
        }
    }
}

impl SensorState {
    pub(super) fn new(site: &Site, input: &Input, readings: &[Reading]) -> Self {
        Self {
            device_id: input.id,
            name: input.name.clone(),
            place: site.path(input.place),
            measurements: readings.iter().map(MeasurementState::from).collect(),
        }
    }

    pub(in crate::tools) fn all(engine: &Engine, site: &Site) -> impl Iterator<Item = Self> {
        site.inputs.iter().map(move |input| Self::new(site, input, &engine.readings(site, input)))
    }
}

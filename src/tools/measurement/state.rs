//! What a sensor last said, as every tool tells it.

use std::time::Duration;

use headgate_engine::{Engine, Quality, Reading};
use headgate_site::duration::format;
use headgate_site::{Input, InputId, Name, Site};
use serde::{Deserialize, Serialize};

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
    pub measurement: String,
    /// Set only while the quality is good.
    pub value: Option<f64>,
    pub unit: String,
    pub quality: Quality,
    /// Of the latest attempt.
    pub age_sec: Option<u64>,
    /// The end of a sentence that begins with the sensor's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
}

impl From<&Reading<'_>> for MeasurementState {
    fn from(reading: &Reading) -> Self {
        Self {
            measurement: reading.measurement.name.clone(),
            value: reading.value,
            unit: reading.measurement.unit.clone(),
            quality: reading.quality,
            age_sec: reading.taken.map(|(_, age)| age.as_secs()),
            fault: reading.fault.as_ref().map(ToString::to_string),
        }
    }
}

impl SensorState {
    pub(crate) fn new(site: &Site, input: &Input, readings: &[Reading]) -> Self {
        Self {
            device_id: input.id,
            name: input.name.clone(),
            place: site.path(input.place),
            measurements: readings.iter().map(MeasurementState::from).collect(),
        }
    }

    pub(crate) fn all(engine: &Engine, site: &Site) -> impl Iterator<Item = Self> {
        site.inputs.iter().map(move |input| Self::new(site, input, &engine.readings(site, input)))
    }

    /// What is wrong with its first measurement that is not good, to follow its name in a sentence.
    pub(crate) fn trouble(&self) -> Option<String> {
        self.measurements.iter().find_map(|state| match state.quality {
            Quality::Good => None,
            Quality::Fault => state.fault.clone(),
            Quality::Stale => {
                Some(format!("was last read {} ago", format(Duration::from_secs(state.age_sec?))))
            }
            Quality::Unknown => Some("has not been read yet".to_owned()),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stale_measurement_is_trouble_even_beside_a_good_one() {
        let measured = |value, quality| MeasurementState {
            measurement: "flow".into(),
            value,
            unit: "L/min".into(),
            quality,
            age_sec: Some(150),
            fault: None,
        };
        let measurements = vec![measured(Some(1.0), Quality::Good), measured(None, Quality::Stale)];
        let sensor = SensorState {
            device_id: InputId::random(),
            name: Name::literal("Meter"),
            place: None,
            measurements,
        };
        assert_eq!(sensor.trouble().unwrap(), "was last read 2m 30s ago");
    }
}

//! From the word that someone uses for a quantity to measurements.

use headgate_hal::Measurement;
use headgate_site::{LONGEST_NAME, NameKey};

use crate::Failure;
use crate::several::given;

const SOIL_MOISTURE: &str = "volumetric_water_content";
const TEMPERATURE: &str = "temperature";
const WEATHER: &[&str] = &[
    TEMPERATURE,
    "humidity",
    "pressure",
    "precipitation",
    "rain",
    "rain_rate",
    "wind_speed",
    "wind_direction",
    "speed",
    "direction",
    "light",
    "dewpoint",
    "vapor_pressure_deficit",
];

/// Everyday words as [`squeezed`] leaves them, and the measurements that they mean.
const WORDS: &[(&[&str], Medium, &[&str])] = &[
    (&["온도"], Medium::Any, &[TEMPERATURE]),
    (&["airtemperature", "airtemp", "기온"], Medium::Air, &[TEMPERATURE]),
    (&["soiltemperature", "soiltemp", "지온", "토양온도"], Medium::Soil, &[TEMPERATURE]),
    (&["rh", "relativehumidity", "습도", "상대습도"], Medium::Any, &["humidity"]),
    (&["온습도"], Medium::Air, &[TEMPERATURE, "humidity"]),
    (
        &["moisture", "soilmoisture", "vwc", "수분", "토양수분", "토양습도", "함수율"],
        Medium::Any,
        &[SOIL_MOISTURE],
    ),
    (&["soil", "토양"], Medium::Soil, &[SOIL_MOISTURE, TEMPERATURE]),
    (&["lux", "조도", "광량"], Medium::Any, &["light"]),
    (
        &["battery", "vbat", "배터리", "전압"],
        Medium::Any,
        &["battery", "electrical_potential", "battery_voltage"],
    ),
    (&["carbondioxide", "이산화탄소"], Medium::Any, &["co2"]),
    (
        &["rain", "rainfall", "비", "강수", "강수량", "강우", "강우량"],
        Medium::Any,
        &["precipitation", "rain", "rain_rate"],
    ),
    (&["wind", "바람"], Medium::Any, &["wind", "wind_speed", "wind_direction", "speed", "direction"]),
    (&["windspeed", "풍속"], Medium::Any, &["wind", "wind_speed", "speed"]),
    (&["winddirection", "풍향"], Medium::Any, &["wind_direction", "direction"]),
    (&["vpd", "포차", "수증기압차"], Medium::Any, &["vapor_pressure_deficit"]),
    (&["기압"], Medium::Any, &["pressure"]),
    (&["flowrate", "유량"], Medium::Any, &["flow"]),
    (&["weather", "날씨", "기상"], Medium::Air, WEATHER),
];

/// A soil probe's temperature is no part of the weather.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Medium {
    Any,
    Air,
    Soil,
}

pub(crate) enum MeasurementFilter {
    Meaning(Medium, &'static [&'static str]),
    PartOfName(String),
}

fn squeezed(text: &str) -> String {
    NameKey::new(text).as_str().replace(['_', '-'], "")
}

/// Whether these are the measurements of a soil probe.
pub(super) fn is_in_soil(all: &[Measurement]) -> bool {
    all.iter().any(|measurement| measurement.name == SOIL_MOISTURE)
}

impl MeasurementFilter {
    pub const WEATHER: &'static Self = &Self::Meaning(Medium::Air, WEATHER);
    pub const AIR_TEMPERATURE: &'static Self = &Self::Meaning(Medium::Air, &[TEMPERATURE]);

    pub fn given(typed: Option<String>) -> Result<Option<Self>, Failure> {
        let Some(typed) = given(typed) else { return Ok(None) };
        if typed.chars().count() > LONGEST_NAME {
            return Err(Failure::invalid(format!(
                "A measurement type has {LONGEST_NAME} characters at most."
            )));
        }
        let word = squeezed(&typed);
        let known = WORDS.iter().find(|(words, ..)| words.contains(&word.as_str()));
        Ok(Some(known.map_or(Self::PartOfName(word), |&(_, medium, names)| Self::Meaning(medium, names))))
    }

    /// Among the measurements of one sensor.
    pub fn pick<'a>(&self, all: &'a [Measurement]) -> impl Iterator<Item = &'a Measurement> {
        let found_in = if is_in_soil(all) { Medium::Soil } else { Medium::Air };
        all.iter().filter(move |measurement| match self {
            Self::Meaning(medium, names) => {
                [Medium::Any, found_in].contains(medium) && names.contains(&measurement.name.as_str())
            }
            Self::PartOfName(part) => squeezed(&measurement.name).contains(part),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_everyday_word_does_not_hide_the_measurement_of_that_name() {
        for name in ["battery", "rain", "wind", "wind_speed", "wind_direction"] {
            let filter = MeasurementFilter::given(Some(name.to_owned())).unwrap();
            assert!(
                matches!(filter, Some(MeasurementFilter::Meaning(_, names)) if names.contains(&name)),
                "{name}"
            );
        }
    }
}

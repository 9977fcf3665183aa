//! Open-Meteo's forecast API.

use headgate_site::{ForecastSource, Position};
use jiff::Timestamp;
use serde::Deserialize;

use super::{Conditions, ForecastError, get};

pub const ATTRIBUTION: &str = "Weather data by Open-Meteo.com (https://open-meteo.com/), CC BY 4.0";

const FREE: &str = "https://api.open-meteo.com/v1/forecast";
const FOR_CUSTOMERS: &str = "https://customer-api.open-meteo.com/v1/forecast";
const VARIABLES: &str = "temperature_2m,relative_humidity_2m,precipitation,precipitation_probability,wind_speed_10m,wind_direction_10m,weather_code";

#[derive(Deserialize)]
struct Answer {
    hourly: Hourly,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Hourly {
    time: Vec<i64>,
    temperature_2m: Vec<Option<f64>>,
    relative_humidity_2m: Vec<Option<f64>>,
    precipitation: Vec<Option<f64>>,
    precipitation_probability: Vec<Option<f64>>,
    wind_speed_10m: Vec<Option<f64>>,
    wind_direction_10m: Vec<Option<f64>>,
    weather_code: Vec<Option<f64>>,
}

pub async fn fetch(
    source: &ForecastSource,
    position: Position,
) -> Result<Vec<(Timestamp, Conditions)>, ForecastError> {
    let mut query = vec![
        ("latitude", position.latitude.to_string()),
        ("longitude", position.longitude.to_string()),
        ("hourly", VARIABLES.to_owned()),
        ("wind_speed_unit", "ms".to_owned()),
        ("timeformat", "unixtime".to_owned()),
        // They count from midnight UTC, so this is a week from any hour.
        ("forecast_days", "8".to_owned()),
    ];
    query.extend(source.key.as_ref().map(|key| ("apikey", key.0.clone())));
    let response = get(source, if source.key.is_some() { FOR_CUSTOMERS } else { FREE }, &query).await?;
    let Answer { hourly } = serde_json::from_slice(&response.body).map_err(|_| ForecastError::Unreadable)?;
    let hours = hourly.time.iter().enumerate().filter_map(|(index, second)| {
        let value = |column: &[Option<f64>]| column.get(index).copied().flatten();
        let conditions = Conditions {
            temperature: value(&hourly.temperature_2m),
            humidity: value(&hourly.relative_humidity_2m),
            precipitation: value(&hourly.precipitation),
            precipitation_range: None,
            precipitation_probability: value(&hourly.precipitation_probability),
            wind_speed: value(&hourly.wind_speed_10m),
            wind_direction: value(&hourly.wind_direction_10m),
            sky: value(&hourly.weather_code).and_then(sky),
        };
        Some((Timestamp::from_second(*second).ok()?, conditions))
    });
    Ok(hours.collect())
}

/// From a WMO weather code.
fn sky(code: f64) -> Option<&'static str> {
    Some(match code as u8 {
        0 | 1 => "clear",
        2 => "partly cloudy",
        3 => "overcast",
        45 | 48 => "fog",
        51 | 53 | 55 => "drizzle",
        56 | 57 | 66 | 67 => "freezing rain",
        61 | 63 | 65 => "rain",
        71 | 73 | 75 | 77 | 85 | 86 => "snow",
        80..=82 => "showers",
        95 => "thunderstorm",
        96 | 99 => "thunderstorm with hail",
        _ => return None,
    })
}

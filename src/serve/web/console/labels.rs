//! What the site's own words are called in the visitor's language.

use headgate_site::Weekday;
use jiff::Timestamp;

use super::{Formats, Language};

const MEASUREMENTS: &[(&str, &str, &str)] = &[
    ("battery", "battery", "배터리"),
    ("co2", "CO₂", "CO₂"),
    ("current", "current", "전류"),
    ("daily_volume", "volume today", "오늘 수량"),
    ("dew_point", "dew point", "이슬점"),
    ("electrical_conductivity", "EC", "EC"),
    ("energy", "energy", "전력량"),
    ("flow", "flow", "유량"),
    ("humidity", "humidity", "습도"),
    ("light", "light", "조도"),
    ("ph", "pH", "pH"),
    ("power", "power", "전력"),
    ("pressure", "pressure", "압력"),
    ("radiation", "radiation", "일사"),
    ("rain", "rain", "강우"),
    ("rain_rate", "rain rate", "강우 강도"),
    ("temperature", "temperature", "온도"),
    ("vapor_pressure_deficit", "VPD", "VPD"),
    ("voltage", "voltage", "전압"),
    ("volume", "volume", "수량"),
    ("volumetric_water_content", "soil moisture", "토양 수분"),
];

impl Formats {
    /// A measurement that is not known here keeps its profile's name.
    pub fn measurement(&self, name: &str) -> String {
        match (MEASUREMENTS.iter().find(|(own, ..)| *own == name), self.language) {
            (Some((_, label, _)), Language::English) | (Some((.., label)), Language::Korean) => {
                (*label).to_owned()
            }
            (None, _) => name.replace('_', " "),
        }
    }

    pub fn series(&self, sensor: &str, measurement: &str) -> String {
        format!("{sensor} · {}", self.measurement(measurement))
    }

    pub fn day_name(&self, day: Weekday) -> String {
        self.weekday(jiff::civil::Weekday::Monday.wrapping_add(i64::from(u8::from(day)))).to_owned()
    }

    /// [`Self::when`], for a time as the tools write it.
    pub fn when_local(&self, text: &str) -> String {
        text.parse().map_or_else(|_| text.to_owned(), |at: Timestamp| self.when(at))
    }
}

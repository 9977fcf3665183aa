//! One measurement: its value or why there is none, and its last day.

use std::time::Duration;

use askama::Template;
use headgate_control::Quality;
use headgate_tools::measurement::{MOST_CHARTED, MeasurementState, SensorState};

use super::{Badge, Words, graph};
use crate::web::console::{Language, Person};

pub fn measurement_label(language: Language, name: &str) -> String {
    let known = match (language, name) {
        (Language::English, "volumetric_water_content") => "soil moisture",
        (Language::English, "electrical_conductivity") => "EC",
        (_, "ph") => "pH",
        (_, "co2") => "CO₂",
        (Language::English, _) => return name.replace('_', " "),
        (_, "temperature") => "온도",
        (_, "humidity") => "습도",
        (_, "volumetric_water_content") => "토양 수분",
        (_, "electrical_conductivity") => "전기 전도도",
        (_, "flow") => "유량",
        (_, "volume") => "누적 수량",
        (_, "rain") => "강우",
        (_, "rain_rate") => "강우 강도",
        (_, "light") => "광량",
        (_, "active") => "감지",
        (_, "power") => "전력",
        (_, "energy") => "전력량",
        (_, "voltage") => "전압",
        (_, "current") => "전류",
        (_, "battery") => "배터리",
        _ => return name.replace('_', " "),
    };
    known.to_owned()
}

#[derive(Template)]
#[template(path = "equipment/reading.html")]
pub struct ReadingView {
    /// As `get_chart` names it.
    pub series: String,
    pub heading: String,
    label: String,
    pub number: Option<f64>,
    value: String,
    unit: String,
    pub trouble: Option<Badge>,
    detail: Option<String>,
    sparkline: Option<String>,
    /// How full, from 0 to 100, and the ends of its scale.
    gauge: Option<(u8, String, String)>,
}

impl askama::filters::HtmlSafe for ReadingView {}

impl ReadingView {
    pub fn new(person: &Person, sensor: &SensorState, state: &MeasurementState) -> Self {
        let (t, f) = (Words(person.language()), person.formats());
        let trouble = match state.quality {
            Quality::Good => None,
            Quality::Stale => Some(Badge::new("warning", t.stale())),
            Quality::Fault => Some(Badge::new("bad", t.fault())),
            Quality::Unknown => Some(Badge::new("idle", t.unread())),
        };
        let taken = state.age_sec.and_then(|age| f.now.checked_sub(Duration::from_secs(age)).ok());
        let is_contact = state.measurement == "active";
        let fault = state.fault.as_ref().map(|fault| format!("{} {fault}.", sensor.name));
        Self {
            series: format!("{}.{}", sensor.device_id, state.measurement),
            heading: sensor.name.to_string(),
            label: measurement_label(t.0, &state.measurement),
            number: state.value,
            value: match state.value {
                Some(0.0) if is_contact => t.no(),
                Some(1.0) if is_contact => t.yes(),
                value => f.number(value.unwrap_or(f64::NAN)),
            },
            unit: state.unit.clone(),
            detail: fault.or(taken.map(|at| f.age(at))),
            trouble,
            sparkline: None,
            gauge: None,
        }
    }

    pub fn all(person: &Person, sensor: &SensorState) -> Vec<Self> {
        sensor.measurements.iter().map(|state| Self::new(person, sensor, state)).collect()
    }

    pub fn on_a_scale(self, person: &Person, least: f64, most: f64) -> Self {
        let share = self.number.map_or(0.0, |value| ((value - least) / (most - least)).clamp(0.0, 1.0));
        let f = person.formats();
        Self { gauge: Some(((share * 100.0).round() as u8, f.number(least), f.number(most))), ..self }
    }

    /// A history that cannot be read must not hide the present values.
    pub async fn add_sparklines(person: &Person, readings: &mut [Self]) {
        let (t, f) = (Words(person.language()), person.formats());
        for readings in readings.chunks_mut(MOST_CHARTED) {
            let wanted = readings.iter().map(|reading| reading.series.clone()).collect();
            let Ok(chart) = graph::recent(person, wanted, 24).await else { return };
            for (reading, series) in readings.iter_mut().zip(&chart.series) {
                let Some((least, most)) = graph::extent([series]) else { continue };
                reading.sparkline = Some(graph::path(&chart, series, (least, most), 48));
                if reading.trouble.is_none() {
                    reading.detail = Some(t.range(f.number(least), f.number(most)));
                }
            }
        }
    }
}

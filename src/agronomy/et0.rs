//! Reference evapotranspiration of open-air grass, in millimetres a day, after FAO Irrigation and Drainage Paper 56.

use std::f64::consts::PI;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::SECONDS_A_DAY;
use super::vpd::saturation_pressure;

/// The share of a day for which a sensor must have been read.
const COVERED: f64 = 0.9;

/// One quantity over a day, each sample weighted by the time for which it stood.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    range: Option<(f64, f64)>,
    integral: f64,
    seconds: f64,
}

/// In °C, percent, m/s and W/m².
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct DayWeather {
    pub temperature: Tally,
    pub humidity: Tally,
    pub wind: Tally,
    pub radiation: Tally,
}

/// Degrees north, and metres.
#[derive(Clone, Copy, Debug)]
pub struct Station {
    pub latitude: f64,
    pub elevation: f64,
    pub wind_height: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    PenmanMonteith,
    /// From temperature alone.
    Hargreaves,
}

impl Tally {
    pub fn add(&mut self, value: f64, stood_for: Duration) {
        self.range = Some(self.range.map_or((value, value), |(low, high)| (low.min(value), high.max(value))));
        self.integral += value * stood_for.as_secs_f64();
        self.seconds += stood_for.as_secs_f64();
    }

    fn extremes(&self) -> Option<(f64, f64)> {
        self.range.filter(|_| self.seconds >= COVERED * SECONDS_A_DAY)
    }

    fn mean(&self) -> Option<f64> {
        self.extremes().map(|_| self.integral / self.seconds)
    }
}

impl DayWeather {
    /// `None` if even the temperature has large gaps.
    pub fn et0(&self, station: Station, day_of_year: i16) -> Option<(f64, Method)> {
        let (coldest, warmest) = self.temperature.extremes()?;
        let (mean, above_air) = ((coldest + warmest) / 2.0, extraterrestrial(station.latitude, day_of_year));
        let (Some((driest, dampest)), Some(wind), Some(watts)) =
            (self.humidity.extremes(), self.wind.mean(), self.radiation.mean())
        else {
            let et0 = 0.0023 * (mean + 17.8) * (warmest - coldest).sqrt() * 0.408 * above_air;
            return Some((et0.max(0.0), Method::Hargreaves));
        };
        let slope = 4098.0 * saturation_pressure(mean) / (mean + 237.3).powi(2);
        let saturated = (saturation_pressure(coldest) + saturation_pressure(warmest)) / 2.0;
        let actual = (saturation_pressure(coldest) * dampest + saturation_pressure(warmest) * driest) / 200.0;
        let psychrometric = 0.000665 * 101.3 * ((293.0 - 0.0065 * station.elevation) / 293.0).powf(5.26);
        let wind = wind * 4.87 / (67.8 * station.wind_height - 5.42).ln();

        let solar = watts * SECONDS_A_DAY / 1e6;
        let clear_sky = (0.75 + 0.00002 * station.elevation) * above_air;
        let clearness = (solar / clear_sky.max(1e-9)).clamp(0.3, 1.0);
        let emitted = 4.903e-9 * ((coldest + 273.16).powi(4) + (warmest + 273.16).powi(4)) / 2.0;
        let net = 0.77 * solar - emitted * (0.34 - 0.14 * actual.sqrt()) * (1.35 * clearness - 0.35);

        let drying = psychrometric * 900.0 / (mean + 273.0) * wind * (saturated - actual);
        let et0 = (0.408 * slope * net + drying) / (slope + psychrometric * (1.0 + 0.34 * wind));
        Some((et0.max(0.0), Method::PenmanMonteith))
    }
}

/// Radiation above the atmosphere, in MJ/m² a day.
fn extraterrestrial(latitude: f64, day_of_year: i16) -> f64 {
    let (latitude, season) = (latitude.to_radians(), 2.0 * PI * f64::from(day_of_year) / 365.0);
    let declination = 0.409 * (season - 1.39).sin();
    let sunset = (-latitude.tan() * declination.tan()).clamp(-1.0, 1.0).acos();
    let course =
        sunset * latitude.sin() * declination.sin() + latitude.cos() * declination.cos() * sunset.sin();
    1440.0 / PI * 0.082 * (1.0 + 0.033 * season.cos()) * course
}

#[cfg(test)]
mod tests {
    use headgate_site::Quantity;

    use super::*;

    const BRUSSELS: Station = Station { latitude: 50.8, elevation: 100.0, wind_height: 10.0 };

    fn tally(samples: &[(f64, u64)]) -> Tally {
        let mut tally = Tally::default();
        samples.iter().for_each(|&(value, hours)| tally.add(value, Duration::from_hours(hours)));
        tally
    }

    fn example_18(radiation: &[(f64, u64)]) -> DayWeather {
        DayWeather {
            temperature: tally(&[(12.3, 12), (21.5, 12)]),
            humidity: tally(&[(84.0, 12), (63.0, 12)]),
            wind: tally(&[(10.0 * Quantity::Wind.factor("km/h").unwrap(), 24)]),
            radiation: tally(radiation),
        }
    }

    #[track_caller]
    fn assert_et0(weather: DayWeather, expected: f64, method: Method) {
        let found = weather.et0(BRUSSELS, 187).unwrap();
        assert!((found.0 - expected).abs() <= 0.01 && found.1 == method, "{found:?}");
    }

    #[test]
    fn example_18_gives_3_88_mm_in_either_radiation_unit() {
        for (value, unit) in [(22.07, "MJ/m²/day"), (255.4, "W/m²")] {
            let watts = value * Quantity::Radiation.factor(unit).unwrap();
            assert_et0(example_18(&[(watts, 24)]), 3.88, Method::PenmanMonteith);
        }
    }

    #[test]
    fn uneven_samples_are_weighted_by_time() {
        let bright = [[(766.2, 1); 8].as_slice(), &[(0.0, 16)]].concat();
        assert_et0(example_18(&bright), 3.88, Method::PenmanMonteith);
    }

    #[test]
    fn a_day_with_large_gaps_falls_back() {
        assert_et0(example_18(&[(255.4, 18)]), 4.06, Method::Hargreaves);
        assert_eq!(
            DayWeather { temperature: tally(&[(20.0, 18)]), ..example_18(&[]) }.et0(BRUSSELS, 187),
            None
        );
    }

    #[test]
    fn the_polar_night_has_a_value() {
        let (et0, _) = example_18(&[(0.0, 24)]).et0(Station { latitude: 80.0, ..BRUSSELS }, 355).unwrap();
        assert!(et0.is_finite() && et0 >= 0.0);
    }
}

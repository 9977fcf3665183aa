//! Water in the air, by equation 11 of FAO-56. Temperatures are in °C and pressures in kPa.

const AT_FREEZING: f64 = 0.6108;
const SLOPE: f64 = 17.27;
const OFFSET: f64 = 237.3;

pub fn saturation_pressure(celsius: f64) -> f64 {
    AT_FREEZING * (SLOPE * celsius / (celsius + OFFSET)).exp()
}

fn saturated_at(pressure: f64) -> f64 {
    let log = (pressure.max(f64::MIN_POSITIVE) / AT_FREEZING).ln();
    OFFSET * log / (SLOPE - log)
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Air {
    pub celsius: f64,
    /// Relative, in percent.
    pub humidity: f64,
}

impl Air {
    pub fn vapour_pressure(self) -> f64 {
        saturation_pressure(self.celsius) * self.humidity.clamp(0.0, 100.0) / 100.0
    }

    /// The vapour pressure deficit of the air, not of a leaf.
    pub fn vpd(self) -> f64 {
        saturation_pressure(self.celsius) - self.vapour_pressure()
    }

    /// At which this air would have that deficit, with the water that it holds now.
    pub fn temperature_for(self, vpd: f64) -> f64 {
        saturated_at(self.vapour_pressure() + vpd)
    }

    /// At which this air would have that deficit, at the temperature that it has now.
    pub fn humidity_for(self, vpd: f64) -> f64 {
        (100.0 * (1.0 - vpd / saturation_pressure(self.celsius))).clamp(0.0, 100.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn saturation_agrees_with_example_3_of_fao_56() {
        assert!((saturation_pressure(24.5) - 3.075).abs() < 0.001);
        assert!((saturation_pressure(15.0) - 1.705).abs() < 0.001);
    }

    #[test]
    fn a_deficit_leads_back_to_its_temperature_and_humidity() {
        let air = Air { celsius: 25.0, humidity: 60.0 };
        assert!((air.vpd() - 1.267).abs() < 0.001 && (air.temperature_for(0.0) - 16.7).abs() < 0.05);
        assert!((air.temperature_for(air.vpd()) - 25.0).abs() < 1e-9);
        assert!((air.humidity_for(air.vpd()) - 60.0).abs() < 1e-9);
        assert!(Air { humidity: 0.0, ..air }.temperature_for(0.0).is_finite());
    }
}
